// SPDX-License-Identifier: GPL-2.0-only
#include "vm/text.h"

#include "vm/env.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a word's first byte is its lowest");

#define SMALLEST_PAGE 4096
#define FIRST_READ 64
#define STEPS_PER_JOINED 16

/* The lowest bit that is set is the top one of the first NUL. */
static __always_inline u64 nul_marks(u64 word)
{
	return (word - 0x0101010101010101ULL) & ~word & 0x8080808080808080ULL;
}

static __always_inline u64 up_to_nul(u64 word)
{
	u64 marks = nul_marks(word);

	return word & (((marks & -marks) >> 7) - 1);
}

static __always_inline u64 first_bytes(u64 word, u32 count)
{
	return count < 8 ? word & (BIT_ULL(8 * count) - 1) : word;
}

static u32 room_in(struct ks_text text)
{
	return text.count * sizeof(u64);
}

u32 ks_text_length(struct ks_text text)
{
	u32 i;

	for (i = 0; i < text.count; i++)
		if (nul_marks(text.words[i]))
			return 8 * i + __builtin_ctzll(nul_marks(text.words[i])) / 8;
	return room_in(text);
}

void ks_text_pad(struct ks_text text, u32 length)
{
	u32 i = length / 8;

	if (i < text.count)
		text.words[i] = first_bytes(text.words[i], length % 8);
	while (++i < text.count)
		WRITE_ONCE(text.words[i], 0);
}

void ks_text_set(struct ks_text text, const void *bytes, u64 size)
{
	size = min_t(u64, size, room_in(text));
	memmove(text.words, bytes, size);
	ks_text_pad(text, size);
}

int ks_text_compare(struct ks_text left, struct ks_text right, u32 most)
{
	u32 i;

	for (i = 0; 8 * i < most; i++) {
		u64 one = i < left.count ? up_to_nul(left.words[i]) : 0;
		u64 other = i < right.count ? up_to_nul(right.words[i]) : 0;

		if (first_bytes(one ^ other, most - 8 * i))
			return swab64(one) < swab64(other) ? -1 : 1;
		if (!(one >> 56))
			break;
	}
	return 0;
}

s64 ks_text_find(struct ks_vm_run *run, struct ks_text text, struct ks_text part)
{
	const char *bytes = (const char *)text.words, *wanted = (const char *)part.words;
	u32 length = ks_text_length(text), size = ks_text_length(part), at, same;

	run->steps_left -= length / 4;
	for (at = 0; at + size <= length && run->steps_left >= 0; at++) {
		for (same = 0; same < size && bytes[at + same] == wanted[same]; same++)
			;
		if (same == size)
			return at;
		run->steps_left -= same / 2;
	}
	return -1;
}

void ks_text_slice(struct ks_text to, struct ks_text from, u64 start, u64 length)
{
	u32 whole = ks_text_length(from);

	start = min_t(u64, start, whole);
	ks_text_set(to, (const char *)from.words + start, min_t(u64, length, whole - start));
}

/* Moves @length on, and does not pad. */
static int append_at(struct ks_text to, u32 *length, struct ks_text more)
{
	u32 wanted = ks_text_length(more), size = min_t(u32, wanted, room_in(to) - *length);

	memmove((char *)to.words + *length, more.words, size);
	*length += size;
	return size < wanted ? KSONDE_FAULT_STRING_CUT : KS_NO_FAULT;
}

int ks_text_append(struct ks_text to, struct ks_text more)
{
	u32 length = ks_text_length(to);
	int fault = append_at(to, &length, more);

	ks_text_pad(to, length);
	return fault;
}

int ks_text_read_bytes(const struct ks_vm_run *run, struct ks_text to, u64 address, u64 size)
{
	bool failed;

	size = min_t(u64, size, room_in(to));
	failed = size && !ks_env_read(run, to.words, address, size);
	ks_text_pad(to, failed ? 0 : size);
	return failed ? KSONDE_FAULT_READ : KS_NO_FAULT;
}

/* Returns the length, or -1. No read crosses a page: the string may end before one that is absent. */
static int read_unpadded(const struct ks_vm_run *run, u64 *to, u64 address, u32 most)
{
	u32 done = 0, size, length;

	while (done < most) {
		size = min_t(u32, most - done, done ?: FIRST_READ);
		size = min_t(u32, size, ks_env_readable(run, address + done, SMALLEST_PAGE));
		if (!ks_env_read(run, (char *)to + done, address + done, size))
			return -1;
		done += size;
		length = ks_text_length((struct ks_text){ to, (done + 7) / 8 });
		if (length < done)
			return length;
	}
	return most;
}

static bool goes_on(const struct ks_vm_run *run, u64 address)
{
	char next;

	return ks_env_read(run, &next, address, 1) && next;
}

int ks_text_read(const struct ks_vm_run *run, struct ks_text to, u64 address, u64 most,
		 bool cut_is_fault)
{
	int length;

	cut_is_fault |= most > room_in(to);
	most = min_t(u64, most, room_in(to));
	length = read_unpadded(run, to.words, address, most);
	ks_text_pad(to, max_t(int, length, 0));
	if (length < 0)
		return KSONDE_FAULT_READ;
	return cut_is_fault && length == most && goes_on(run, address + most) ?
		       KSONDE_FAULT_STRING_CUT :
		       KS_NO_FAULT;
}

static int append_from(struct ks_vm_run *run, struct ks_text to, u32 *length, u64 address)
{
	u32 room = room_in(to) - *length;
	int size = read_unpadded(run, run->scratch, address, room);

	if (size < 0)
		return KSONDE_FAULT_READ;
	memmove((char *)to.words + *length, run->scratch, size);
	*length += size;
	return size == room && goes_on(run, address + room) ? KSONDE_FAULT_STRING_CUT : KS_NO_FAULT;
}

int ks_text_read_joined(struct ks_vm_run *run, struct ks_text to, u64 array,
			struct ks_text separator)
{
	int fault = KS_NO_FAULT;
	u64 index, address;
	u32 length = 0;

	for (index = 0; fault == KS_NO_FAULT && run->steps_left >= 0; index++) {
		if (!ks_env_read(run, &address, array + index * sizeof(u64), sizeof(u64))) {
			fault = KSONDE_FAULT_READ;
			break;
		}
		if (!address)
			break;
		run->steps_left -= STEPS_PER_JOINED;
		if (index)
			fault = append_at(to, &length, separator);
		if (fault == KS_NO_FAULT)
			fault = append_from(run, to, &length, address);
	}
	ks_text_pad(to, length);
	return fault;
}
