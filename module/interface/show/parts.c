// SPDX-License-Identifier: GPL-2.0-only
/* The parts of keys and values: numbers, strings, symbols and stacks. */
#include <linux/kallsyms.h>
#include <linux/socket.h>

#include "interface/show/show.h"

u64 ks_name_function(char *name, u64 address)
{
	unsigned long offset = 0;
	char *plus;

	sprint_symbol(name, address);
	plus = strchr(name, '+');
	if (!plus || sscanf(plus, "+%lx/", &offset) != 1)
		return 0;
	*plus = '\0';
	return offset;
}

/* See struct ksonde_link. */
static bool link_is_a_frame(struct ks_listing *listing, const u64 *frames, u32 count, u64 link)
{
	return (count < 2 || link != frames[1]) &&
	       link - ks_name_function(listing->symbol, link) !=
		       frames[0] - ks_name_function(listing->symbol, frames[0]);
}

u32 ks_listing_frames(struct ks_listing *listing, const struct ks_stack *stack)
{
	u32 count = stack->kind.words - stack->kind.part_words;
	const struct ksonde_sample_part *part = (const void *)(stack->frames + count);
	enum ksonde_sample_part_type type = stack->kind.part_words ? part->type : 0;
	u64 *to = listing->frames, last = stack->frames[stack->kind.words - 1];

	if (type == KSONDE_SAMPLE_PART_RETURN)
		*to++ = last;
	*to++ = stack->frames[0];
	if (type == KSONDE_SAMPLE_PART_LINK &&
	    link_is_a_frame(listing, stack->frames, count, last)) {
		*to++ = last;
		count -= stack->kind.end == KSONDE_END_DEPTH && count > 1;
	}
	memcpy(to, stack->frames + 1, (count - 1) * sizeof(u64));
	return to - listing->frames + count - 1;
}

/* Any process chooses its name and its paths, and these go to a terminal. */
static void show_text(struct seq_file *out, const char *text, size_t most)
{
	const struct ks_listing *listing = out->private;
	size_t i;

	for (i = 0; i < most && text[i]; i++) {
		u8 byte = text[i];

		if (byte < ' ' || byte > '~' || byte == '\\' || (listing->folded && byte == ';'))
			seq_printf(out, "\\x%02x", byte);
		else
			seq_putc(out, byte);
	}
}

static void show_user_frame(struct seq_file *out, u64 place)
{
	const struct ks_listing *listing = out->private;
	const struct ks_spaces *spaces = listing->script->pipeline->spaces;
	const char *path = spaces ? ks_path_of_place(&spaces->files.paths, &place) : NULL;

	if (path) {
		show_text(out, path, PATH_MAX);
		seq_putc(out, '+');
	}
	seq_printf(out, "0x%llx", place);
}

static bool is_truncated(const struct ks_stack *stack)
{
	return stack->kind.end != KSONDE_END_COMPLETE;
}

static void show_stack(struct seq_file *out, u64 number)
{
	struct ks_listing *listing = out->private;
	const struct ks_stack *stack = ks_stacks_find(listing->stacks, number);
	u32 count = stack ? ks_listing_frames(listing, stack) : 0, i;

	for (i = 0; i < count; i++) {
		seq_puts(out, "\n    ");
		if (stack->kind.user) {
			show_user_frame(out, listing->frames[i]);
		} else {
			u64 offset = ks_name_function(listing->symbol, listing->frames[i]);

			seq_printf(out, "%s+%llu", listing->symbol, offset);
		}
	}
	if (stack)
		seq_puts(out, is_truncated(stack) ? "\n    [truncated]\n" : "\n");
}

static void show_folded_stack(struct seq_file *out, const struct ks_stack *stack)
{
	struct ks_listing *listing = out->private;
	u32 count = ks_listing_frames(listing, stack);

	if (is_truncated(stack))
		seq_puts(out, "[truncated];");
	while (count--) {
		if (stack->kind.user) {
			show_user_frame(out, listing->frames[count]);
			seq_putc(out, ';');
		} else {
			ks_name_function(listing->symbol, listing->frames[count]);
			seq_printf(out, "%s_[k];", listing->symbol);
		}
	}
}

static void show_part(struct seq_file *out, const struct ksonde_part *part, const u64 *words)
{
	const struct ks_listing *listing = out->private;

	switch (part->type) {
	case KSONDE_PART_UNSIGNED:
		seq_printf(out, "%llu", *words);
		break;
	case KSONDE_PART_SIGNED:
		seq_printf(out, "%lld", *words);
		break;
	case KSONDE_PART_STRING:
		show_text(out, (const char *)words, part->words * sizeof(u64));
		break;
	case KSONDE_PART_SYMBOL:
		ks_name_function(listing->symbol, *words);
		seq_puts(out, listing->symbol);
		break;
	case KSONDE_PART_STACK:
		show_stack(out, *words);
		break;
	case KSONDE_PART_INET:
		if (*words == AF_INET6)
			seq_printf(out, "%pI6c", words + 1);
		else
			seq_printf(out, "%pI4", words + 1);
		break;
	default:
		seq_printf(out, "0x%llx", *words);
	}
}

void ks_show_parts(struct seq_file *out, const struct ksonde_part *parts, const u64 *words,
		   u32 count)
{
	const struct ksonde_part *part;
	u32 done = 0;

	ks_for_each_part(part, parts) {
		seq_puts(out, done ? ", " : "");
		show_part(out, part, words + done);
		done += part->words;
	}
	for (; done < count; done++)
		seq_printf(out, "%s0x%llx", done ? ", " : "", words[done]);
}

void ks_show_folded_parts(struct seq_file *out, const struct ksonde_part *parts, const u64 *words)
{
	enum {
		OTHERS,
		USER_STACKS,
		KERNEL_STACKS
	} pass;
	const struct ks_listing *listing = out->private;
	const struct ksonde_part *part;
	const struct ks_stack *stack;
	const u64 *word;

	for (pass = OTHERS; pass <= KERNEL_STACKS; pass++) {
		word = words;
		ks_for_each_part(part, parts) {
			if (part->type == KSONDE_PART_STACK) {
				stack = ks_stacks_find(listing->stacks, *word);
				if (stack &&
				    pass == (stack->kind.user ? USER_STACKS : KERNEL_STACKS))
					show_folded_stack(out, stack);
			} else if (pass == OTHERS) {
				show_part(out, part, word);
				seq_putc(out, ';');
			}
			word += part->words;
		}
	}
}
