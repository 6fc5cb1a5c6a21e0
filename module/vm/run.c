// SPDX-License-Identifier: GPL-2.0-only
/* The interpreter. The verifier has checked every operand, so nothing here checks one again. */
#include "vm/env.h"
#include "vm/maps.h"
#include "vm/text.h"

/* The operands of the instruction @at. */
#define A run->words[at->a]
#define B run->words[at->b]
#define C run->words[at->c]
#define TEXT(first, count) ((struct ks_text){ run->words + at->first, at->count })
#define MAP (&run->vm->maps[at->imm])

static noinline void count_fault(struct ks_vm_run *run, const struct ksonde_instruction *at,
				 enum ksonde_fault fault)
{
	WRITE_ONCE(run->fault_at[fault], at - run->vm->image.code);
	WRITE_ONCE(run->faults[fault], run->faults[fault] + 1);
	if (fault == KSONDE_FAULT_MAP_FULL)
		WRITE_ONCE(run->full[at->imm], run->full[at->imm] + 1);
}

static __always_inline u64 extend(u64 value, u32 bytes)
{
	return (s64)(value << (64 - 8 * bytes)) >> (64 - 8 * bytes);
}

static __always_inline u64 load_unaligned(const void *from, u32 bytes)
{
	union {
		u64 whole;
		u32 half;
		u16 quarter;
	} value = {};

	if (bytes == 8)
		__builtin_memcpy(&value.whole, from, 8);
	else if (bytes == 4)
		__builtin_memcpy(&value.half, from, 4);
	else if (bytes == 2)
		__builtin_memcpy(&value.quarter, from, 2);
	else
		return *(const u8 *)from;
	return value.whole;
}

static int divide(struct ks_vm_run *run, const struct ksonde_instruction *at)
{
	u64 left = B, right = C;

	if (!right) {
		A = 0;
		return KSONDE_FAULT_DIVISION;
	}
	if (at->op == KSONDE_OP_DIV || at->op == KSONDE_OP_MOD)
		A = at->op == KSONDE_OP_DIV ? left / right : left % right;
	else if (right == U64_MAX) /* the one signed division that can trap */
		A = at->op == KSONDE_OP_SDIV ? -left : 0;
	else
		A = at->op == KSONDE_OP_SDIV ? (s64)left / (s64)right : (s64)left % (s64)right;
	return KS_NO_FAULT;
}

static int extract(struct ks_vm_run *run, const struct ksonde_instruction *at)
{
	u64 size = at->m * sizeof(u64), offset = C;
	bool inside = offset < size && at->n <= size - offset;

	A = inside ? load_unaligned((const char *)(run->words + at->b) + offset, at->n) : 0;
	return inside ? KS_NO_FAULT : KSONDE_FAULT_RANGE;
}

/* A counter passed through a hash. */
static u32 next_random(struct ks_vm_run *run)
{
	u64 once;

	run->random++;
	once = ks_hash_words(0, &run->random, 1);
	return ks_hash_words(0, &once, 1) >> 16;
}

/* NULL unless the tracepoint's record has these bytes. */
static __always_inline const char *field_at(const struct ks_vm_run *run, u32 offset, u32 size)
{
	u32 record_size;
	const char *record = ks_env_record(run, &record_size);

	return offset < record_size && size <= record_size - offset ? record + offset : NULL;
}

static __always_inline int load_field(struct ks_vm_run *run, const struct ksonde_instruction *at,
				      bool with_sign)
{
	const char *field = field_at(run, at->imm, at->n);
	u64 value = field ? load_unaligned(field, at->n) : 0;

	A = with_sign ? extend(value, at->n) : value;
	return field ? KS_NO_FAULT : KSONDE_FAULT_RANGE;
}

static int copy_field(struct ks_vm_run *run, const struct ksonde_instruction *at)
{
	u32 size = at->op == KSONDE_OP_FIELD_DYNAMIC ? sizeof(u32) : at->m, length;
	const char *field = field_at(run, at->imm, size);
	struct ks_text to = TEXT(a, n);

	if (field && at->op == KSONDE_OP_FIELD_DYNAMIC) {
		size = load_unaligned(field + 2, 2);
		field = size ? field_at(run, load_unaligned(field, 2), size) : "";
	}
	if (!field) {
		ks_text_pad(to, 0);
		return KSONDE_FAULT_RANGE;
	}
	ks_text_set(to, field, size);
	if (at->op == KSONDE_OP_FIELD_BYTES)
		return KS_NO_FAULT;
	length = ks_text_length(to);
	ks_text_pad(to, length);
	return length < size && field[length] ? KSONDE_FAULT_STRING_CUT : KS_NO_FAULT;
}

static __always_inline int read_integer(struct ks_vm_run *run, const struct ksonde_instruction *at,
					bool with_sign)
{
	u64 address = B + at->imm;

	A = 0;
	if (unlikely(!ks_env_read(run, &A, address, at->n))) {
		A = 0;
		return KSONDE_FAULT_READ;
	}
	if (with_sign)
		A = extend(A, at->n);
	return KS_NO_FAULT;
}

static __always_inline u64 output_time(struct ks_vm_run *run)
{
	if (!run->output_time)
		run->output_time = ks_env_fact(run, KSONDE_OP_NSECS, 0);
	return run->output_time;
}

static __always_inline void output(struct ks_vm_run *run, const struct ksonde_instruction *at)
{
	struct ksonde_output *record = (struct ksonde_output *)&A;

	record->header = (struct ksonde_record){ at->n * sizeof(u64), KSONDE_RECORD_OUTPUT };
	record->time = output_time(run);
	record->id = at->imm;
	record->source = ks_env_fact(run, KSONDE_OP_SOURCE, 0);
	record->reserved = 0;
	ks_env_write(run, &record->header);
}

static noinline int take_stack(struct ks_vm_run *run, const struct ksonde_instruction *at)
{
	struct ks_stacks *stacks = &run->vm->stacks;
	struct ksonde_sample *sample = run->sample;
	struct ks_stack_kind kind;

	*sample = (struct ksonde_sample){};
	ks_env_walk(run, at->op, at->op == KSONDE_OP_USER_SYMBOL ? B : at->imm, sample);
	kind = (struct ks_stack_kind){ sample->space,
				       sample->generation,
				       sample->kernel_frames + sample->user_frames,
				       sample->kernel_end + sample->user_end,
				       sample->user_frames,
				       sample->header.flags };
	if (unlikely(kind.words > KS_USUAL_FRAMES) && !at->imm)
		run->steps_left -= (s64)KS_STEPS_PER_FRAME * (kind.words - KS_USUAL_FRAMES);
	if (unlikely(at->n)) {
		A = kind.words;
		return KS_NO_FAULT;
	}
	if (unlikely(sample->header.size) && kind.words) {
		kind.part_words = (sample->header.size - ksonde_frames_end(sample)) / sizeof(u64);
		kind.words += kind.part_words;
	}
	A = 0;
	if (!kind.words)
		return KS_NO_FAULT;
	A = ks_stacks_search(stacks, &kind, sample->frames) ?:
		    ks_stacks_add(stacks, &kind, sample->frames, output_time(run));
	return A ? KS_NO_FAULT : KSONDE_FAULT_STACKS_FULL;
}

static __always_inline void count(struct ks_vm_run *run, const struct ksonde_instruction *at,
				  u32 key_words)
{
	struct ks_map *table = &MAP->table;
	u32 number = ks_map_get(table, &B, key_words);

	if (likely(number))
		ks_local_add(ks_map_values(table, number), 1);
	else
		count_fault(run, at, KSONDE_FAULT_MAP_FULL);
}

static void load_from_map(struct ks_vm_run *run, const struct ksonde_instruction *at)
{
	struct ks_vm_map *map = MAP;

	ks_vm_map_note_use(run, map, &B);
	if (ks_vm_map_load(map, &B, run->scratch))
		ks_copy_words(&A, run->scratch, map->value_words);
	else
		ks_text_pad((struct ks_text){ &A, map->value_words }, 0);
}

static int write_to_map(struct ks_vm_run *run, const struct ksonde_instruction *at)
{
	struct ks_vm_map *map = MAP;
	u64 sum = 0;
	bool fits = at->op == KSONDE_OP_MAP_STORE ?
			    ks_map_store(&map->table, &B, &C, run->depth) :
			    ks_map_add(&map->table, &B, C, &sum, run->depth);

	ks_vm_map_note_use(run, map, &B);
	if (at->op == KSONDE_OP_MAP_ADD)
		A = sum;
	return fits ? KS_NO_FAULT : KSONDE_FAULT_MAP_FULL;
}

static void delete_from_map(struct ks_vm_run *run, const struct ksonde_instruction *at)
{
	bool was_there = ks_vm_map_delete(run, MAP, &B);

	if (at->n)
		A = was_there;
}

static int keep(struct ks_vm_run *run, const struct ksonde_instruction *at)
{
	struct ks_vm_shape *shape = &run->shape;
	struct ksonde_field *field = shape->fields + shape->fields_size;
	u32 room = (KSONDE_MAX_FIELD_BYTES - shape->fields_size) / sizeof(u64), wanted = 1, words;

	if (room < 2)
		return KSONDE_FAULT_STRING_CUT;
	if (at->n == KSONDE_FIELD_TEXT)
		wanted = (ks_text_length(TEXT(b, m)) + sizeof(u64) - 1) / sizeof(u64);
	words = min_t(u32, wanted, room - 1);
	*field = (struct ksonde_field){ at->imm, at->n, words * sizeof(u64) };
	ks_copy_words((u64 *)field->words, &B, words);
	shape->fields_size += sizeof(*field) + field->size;
	return words < wanted ? KSONDE_FAULT_STRING_CUT : KS_NO_FAULT;
}

static int name_file(struct ks_vm_run *run, const struct ksonde_instruction *at)
{
	u32 room = at->n * sizeof(u64), length = ks_env_name_file(run, B, at->m, (char *)&A, room);

	ks_text_pad(TEXT(a, n), min_t(u32, length, room));
	return length > room ? KSONDE_FAULT_STRING_CUT : KS_NO_FAULT;
}

/* Instructions that cost far more than it does to reach them. */
static noinline int execute_slow(struct ks_vm_run *run, const struct ksonde_instruction *at)
{
	const char *name;

	switch (at->op) {
	case KSONDE_OP_EXIT:
		WRITE_ONCE(run->vm->exited, true);
		ks_env_exit(run);
		break;
	case KSONDE_OP_DIV ... KSONDE_OP_SMOD:
		return divide(run, at);
	case KSONDE_OP_COPY:
		ks_text_set(TEXT(a, n), &B, at->m * sizeof(u64));
		break;
	case KSONDE_OP_SWAP:
		A = swab64(B) >> (64 - 8 * at->n);
		break;
	case KSONDE_OP_EXTRACT:
		return extract(run, at);
	case KSONDE_OP_RANDOM:
		A = next_random(run);
		break;
	case KSONDE_OP_SOURCE_NAME:
		name = ks_env_source_name(run);
		ks_text_set(TEXT(a, n), name, strnlen(name, at->n * sizeof(u64)));
		break;
	case KSONDE_OP_KERNEL_STACK ... KSONDE_OP_USER_SYMBOL:
		return take_stack(run, at);
	case KSONDE_OP_FIELD_BYTES ... KSONDE_OP_FIELD_DYNAMIC:
		return copy_field(run, at);
	case KSONDE_OP_READ_BYTES:
		return ks_text_read_bytes(run, TEXT(a, n), B + at->imm, C);
	case KSONDE_OP_READ_STRING:
		return ks_text_read(run, TEXT(a, n), B + at->imm, C, at->m == 1);
	case KSONDE_OP_READ_JOINED:
		return ks_text_read_joined(run, TEXT(a, n), B + at->imm, TEXT(c, m));
	case KSONDE_OP_STRING_COMPARE:
		A = (s64)ks_text_compare(TEXT(b, n), TEXT(c, m), at->imm < 0 ? U32_MAX : at->imm);
		break;
	case KSONDE_OP_STRING_FIND:
		A = ks_text_find(run, TEXT(b, n), TEXT(c, m));
		break;
	case KSONDE_OP_STRING_LENGTH:
		A = ks_text_length(TEXT(b, m));
		break;
	case KSONDE_OP_STRING_SLICE:
		ks_text_slice(TEXT(a, n), TEXT(b, m), C, run->words[at->c + 1]);
		break;
	case KSONDE_OP_STRING_APPEND:
		return ks_text_append(TEXT(a, n), TEXT(b, m));
	case KSONDE_OP_MAP_LOAD:
		load_from_map(run, at);
		break;
	case KSONDE_OP_MAP_STORE:
	case KSONDE_OP_MAP_ADD:
		return write_to_map(run, at);
	case KSONDE_OP_MAP_HAS:
		ks_vm_map_note_use(run, MAP, &B);
		A = ks_map_has(&MAP->table, &B);
		break;
	case KSONDE_OP_MAP_DELETE:
		delete_from_map(run, at);
		break;
	case KSONDE_OP_MAP_CLEAR:
		ks_vm_map_clear(run, MAP);
		break;
	case KSONDE_OP_MAP_NEXT:
		C = ks_vm_map_next(run, MAP, &B, &A);
		break;
	case KSONDE_OP_OPERAND:
		return ks_env_operand(run, at->imm, &A) ? KS_NO_FAULT : KSONDE_FAULT_READ;
	case KSONDE_OP_ASK:
		A = ks_env_ask(run, at->imm, B);
		break;
	case KSONDE_OP_FILE_NAME:
		return name_file(run, at);
	case KSONDE_OP_KEEP:
		return keep(run, at);
	case KSONDE_OP_WEIGH:
		run->shape.weight = B;
		break;
	case KSONDE_OP_LASTED:
		run->shape.has_lasted = true;
		run->shape.duration = B;
		run->shape.value = C;
		break;
	case KSONDE_OP_NO_STACKS:
		run->shape.has_no_stacks = true;
		break;
	default:
		A = ks_env_fact(run, at->op, at->imm);
	}
	return KS_NO_FAULT;
}

/* clang-format off */
#define COMPUTE(op, value) case KSONDE_OP_##op: A = (value); continue
#define FACT(op) COMPUTE(op, ks_env_fact(run, KSONDE_OP_##op, at->imm))
#define JUMP_IF(op, condition) case KSONDE_OP_##op: if (condition) goto jump; continue

/*
 * A kernel with retpolines has no jump tables, so a switch is a tree of comparisons. This one
 * keeps the commonest instructions near its root, and leaves the others to a second tree.
 */
u64 ks_vm_execute(struct ks_vm_run *run, const struct ksonde_instruction *at)
{
	const struct ksonde_instruction *target;
	u32 calls = 0;
	int fault;

	run->steps_left = run->vm->max_steps;
	run->output_time = 0;
	for (;; at++) {
dispatch:
		switch (at->op) {
		case KSONDE_OP_RETURN:
			if (likely(!calls))
				return B;
			at = run->callers[--calls];
			continue;
		JUMP_IF(JUMP_ZERO, !B);
		COMPUTE(SUB, B - C);
		FACT(PID);
		FACT(TID);
		FACT(NSECS);
		case KSONDE_OP_COMM:
			ks_env_comm(run, &A);
			continue;
		case KSONDE_OP_MAP_UPDATE:
			if (unlikely(!ks_vm_map_update(run, MAP, &B, &C)))
				count_fault(run, at, KSONDE_FAULT_MAP_FULL);
			continue;
		case KSONDE_OP_OUTPUT:
			output(run, at);
			continue;
		case KS_OP_COUNT_WORD:
			count(run, at, 1);
			continue;
		case KS_OP_COUNT_TWO_WORDS:
			count(run, at, 2);
			continue;
		case KS_OP_LOAD_WORD:
			A = ks_map_load_word(&MAP->table, B);
			continue;
		case KS_OP_STORE_WORD:
			if (unlikely(!ks_map_store_word(&MAP->table, B, C, run->depth)))
				count_fault(run, at, KSONDE_FAULT_MAP_FULL);
			continue;
		case KS_OP_DELETE_WORD:
			ks_map_remove_word(&MAP->table, B);
			continue;
		default:
			break;
		}
		/* Read anew, or the compiler makes one tree of the two. */
		switch (READ_ONCE(at->op)) {
		case KSONDE_OP_CALL:
			run->callers[calls++] = at;
			target = ks_vm_program(run->vm, at->imm);
			goto pay;
		case KSONDE_OP_JUMP:
			goto jump;
		JUMP_IF(JUMP_NONZERO, B);
		JUMP_IF(JUMP_EQ, B == C);
		JUMP_IF(JUMP_NE, B != C);
		JUMP_IF(JUMP_LT, B < C);
		JUMP_IF(JUMP_LE, B <= C);
		JUMP_IF(JUMP_SLT, (s64)B < (s64)C);
		JUMP_IF(JUMP_SLE, (s64)B <= (s64)C);
		COMPUTE(ADD, B + C);
		COMPUTE(MUL, B * C);
		COMPUTE(AND, B & C);
		COMPUTE(OR, B | C);
		COMPUTE(XOR, B ^ C);
		COMPUTE(SHL, B << C % 64);
		COMPUTE(SHR, B >> C % 64);
		COMPUTE(SAR, (s64)B >> C % 64);
		COMPUTE(EQ, B == C);
		COMPUTE(NE, B != C);
		COMPUTE(LT, B < C);
		COMPUTE(LE, B <= C);
		COMPUTE(SLT, (s64)B < (s64)C);
		COMPUTE(SLE, (s64)B <= (s64)C);
		COMPUTE(MOVE, B);
		COMPUTE(EXTEND, extend(B, at->n));
		FACT(ARGUMENT);
		FACT(RETVAL);
		FACT(LATENCY);
		case KSONDE_OP_ENTRY_ARGUMENT:
			fault = ks_env_entry_argument(run, at->imm, &A) ? KS_NO_FAULT : KSONDE_FAULT_READ;
			break;
		case KSONDE_OP_READ ... KSONDE_OP_READ_SIGNED:
			fault = read_integer(run, at, at->op == KSONDE_OP_READ_SIGNED);
			break;
		case KSONDE_OP_FIELD:
			fault = load_field(run, at, false);
			break;
		case KSONDE_OP_FIELD_SIGNED:
			fault = load_field(run, at, true);
			break;
		default:
			fault = execute_slow(run, at);
			if (unlikely(run->steps_left < 0))
				goto spent;
		}
		if (unlikely(fault != KS_NO_FAULT))
			count_fault(run, at, fault);
	}

jump:
	target = run->vm->image.code + at->imm;
pay:
	run->steps_left -= ks_instruction_price(at);
	if (likely(run->steps_left >= 0)) {
		at = target;
		goto dispatch;
	}
spent:
	count_fault(run, at, KSONDE_FAULT_STEPS);
	return 0;
}
/* clang-format on */
