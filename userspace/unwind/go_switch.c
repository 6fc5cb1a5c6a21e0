// SPDX-License-Identifier: GPL-2.0-only
/*
 * The way from Go's system stack back to the goroutine. The runtime's records differ between
 * releases, so the offsets are read from the code that takes that way itself.
 */
#include "unwind/instruction.h"

/* Go code keeps the running g in these. */
#define X86_64_G_REGISTER 14
#define ARM64_G_REGISTER 28
/* asmcgocall keeps the stack pointer in these, until it has stored it. */
#define X86_64_OLD_SP 1
#define ARM64_OLD_SP 2

/* A load or store of 64 bits on arm64, without its offset. */
#define ARM64_WITHOUT_OFFSET 0xffc003ff

/* These move @at past what they find, and return false if they find nothing. */

static bool skip_bytes(const struct piece *piece, uint32_t *at, const char *bytes)
{
	const uint8_t *found = memmem(piece->code + *at, piece->size - *at, bytes, strlen(bytes));

	if (found)
		*at = found + strlen(bytes) - piece->code;
	return found;
}

static bool skip_word(const struct piece *piece, uint32_t *at, uint32_t mask, uint32_t wanted)
{
	struct cursor code = piece_cursor(piece, *at);

	while (cursor_left(&code) >= 4) {
		*at += 4;
		if ((cursor_uint(&code, 4) & mask) == wanted)
			return true;
	}
	return false;
}

/* Of the arm64 load or store that ends at @end. */
static int32_t offset_before(const struct piece *piece, uint32_t end)
{
	return (int32_t)(piece_word(piece, end - 4) >> 10 & 0xfff) * 8;
}

static struct ksonde_rule goroutine_rule(uint16_t machine, uint32_t goroutine_offset)
{
	return (struct ksonde_rule){
		.kind = KSONDE_RULE_GOROUTINE,
		.base = machine == KSONDE_MACHINE_X86_64 ? X86_64_G_REGISTER : ARM64_G_REGISTER,
		.cfa_offset = (int32_t)goroutine_offset,
	};
}

bool go_switch_in_systemstack(const struct piece *piece, struct span *away)
{
	uint32_t at = 0, start, offset;
	bool found;

	if (piece->machine == KSONDE_MACHINE_X86_64) {
		found = skip_bytes(piece, &at, "\x48\x89\xdc"); /* mov %rbx, %rsp */
		start = at;
		/* mov 48(%rax), %rbx; mov OFFSET(%rbx), %rax */
		found &= skip_bytes(piece, &at, "\x48\x8b\x58\x30\x48\x8b\x83");
		offset = piece_word(piece, at);
		found &= skip_bytes(piece, &at, "\x48\x8b\x60\x38"); /* mov 56(%rax), %rsp */
	} else {
		found = skip_word(piece, &at, ~0U, 0x9100007f); /* mov sp, x3 */
		start = at;
		found &= skip_word(piece, &at, ~0U, 0xf9401b83); /* ldr x3, [x28, #48] */
		/* ldr x28, [x3, #OFFSET] */
		found &= skip_word(piece, &at, ARM64_WITHOUT_OFFSET, 0xf940007c);
		offset = offset_before(piece, at);
		found &= skip_word(piece, &at, ~0U, 0xf9401f80); /* ldr x0, [x28, #56] */
		found &= skip_word(piece, &at, ~0U, 0x9100001f); /* mov sp, x0 */
	}
	*away = (struct span){ piece->start + start, piece->start + at,
			       goroutine_rule(piece->machine, offset) };
	return found;
}

/*
 * It never comes back. On arm64 no rule can tell where its caller's link register is until it has
 * changed stacks, so this one covers all of it, and at first finds that the stack does not fit.
 */
bool go_switch_in_morestack(const struct piece *piece, uint32_t goroutine_offset, struct span *away)
{
	uint32_t at = 0;

	*away = (struct span){ piece->start, piece->start + piece->size,
			       goroutine_rule(piece->machine, goroutine_offset) };
	if (piece->machine == KSONDE_MACHINE_X86_64) {
		skip_bytes(piece, &at, "\x48\x8b\x63\x38"); /* mov 56(%rbx), %rsp */
		away->start += at;
		return goroutine_offset;
	}
	/* str x3, [x28, #OFFSET]: its caller has no frame yet, and passes its link register. */
	if (!skip_word(piece, &at, ARM64_WITHOUT_OFFSET, 0xf9000383))
		return false;
	away->rule.ra_offset = offset_before(piece, at);
	return goroutine_offset;
}

/* Of "mov %rdi, N(%rsp)". Without N it is a byte shorter, and has another ModRM byte. */
static int32_t x86_store_offset(const struct piece *piece, uint32_t position)
{
	uint32_t word = piece_word(piece, position);

	return word == 0x247c8948 ? (uint8_t)piece_word(piece, position + 4) :
	       word == 0x243c8948 ? 0 :
				    -1;
}

/* It stores the g, works out the frame's distance from the top of that stack, and stores that. */
static bool find_cgo_slots(const struct piece *piece, struct ksonde_rule *rule)
{
	uint32_t at = 0;

	if (piece->machine == KSONDE_MACHINE_X86_64) {
		/* mov 8(%rdi), %rdi; sub %rdx, %rdi */
		if (!skip_bytes(piece, &at, "\x48\x8b\x7f\x08\x48\x29\xd7"))
			return false;
		rule->fp_offset = x86_store_offset(piece, at - 12);
		rule->aux_offset = (int16_t)x86_store_offset(piece, at);
		return rule->fp_offset >= 0 && rule->aux_offset >= 0;
	}
	/* str x4, [sp, #N], twice */
	if (!skip_word(piece, &at, ARM64_WITHOUT_OFFSET, 0xf90003e4))
		return false;
	rule->fp_offset = offset_before(piece, at);
	if (!skip_word(piece, &at, ARM64_WITHOUT_OFFSET, 0xf90003e4))
		return false;
	rule->aux_offset = (int16_t)offset_before(piece, at);
	return true;
}

/* "mov %rsp, %rdx" or "mov x2, sp". */
static bool keeps_old_sp(const struct piece *piece, uint32_t position)
{
	uint32_t word = piece_word(piece, position);

	return piece->machine == KSONDE_MACHINE_X86_64 ? (word & 0xffffff) == 0xe28948 :
							 word == 0x910003e2;
}

/* It has two ways, each of which moves the stack pointer, makes the call and moves it back. */
void go_switch_in_cgo_call(const struct piece *piece, struct ksonde_rule at_home,
			   struct spans *spans)
{
	struct ksonde_rule by_register = at_home, by_slots = at_home;
	const struct ksonde_rule *away = NULL;
	struct instruction instruction;
	bool may_leave = false;

	by_register.kind = KSONDE_RULE_SWITCH;
	by_register.base = piece->machine == KSONDE_MACHINE_X86_64 ? X86_64_OLD_SP : ARM64_OLD_SP;
	by_register.fp_offset = KSONDE_SAVED_UNKNOWN;
	by_slots.kind = KSONDE_RULE_CGO_CALL;
	if (!find_cgo_slots(piece, &by_slots)) {
		spans_put(spans, piece->start, piece->start + piece->size,
			  rule_of_kind(KSONDE_RULE_OTHER_STACK));
		return;
	}
	for (uint32_t at = 0; at < piece->size; at += instruction.length) {
		instruction = decode(piece, at);
		if (away && instruction.flow == FLOW_CALL)
			away = &by_slots;
		if (away)
			spans_put(spans, piece->start + at, piece->start + at + instruction.length,
				  *away);
		may_leave |= keeps_old_sp(piece, at);
		if (away == &by_slots && instruction.loses_sp)
			away = NULL;
		else if (!away && may_leave && (instruction.loses_sp || instruction.sp_change < 0))
			away = &by_register;
	}
}
