// SPDX-License-Identifier: GPL-2.0-only
/*
 * Operands are fixed places and sizes, so each instruction is checked by itself, in one pass.
 * Nothing depends on what the words hold.
 */
#include "map/stacks.h"
#include "vm/image.h"

/* How many words an operand covers. */
enum extent {
	UNUSED,
	ONE,
	TWO,
	N_WORDS,
	M_WORDS,
	KEY,
	VALUE,
	ROW,
	WRITTEN = 0x80
};

/* What else has to be checked. */
enum family {
	UNKNOWN,
	PLAIN,
	JUMP,
	CALL,
	SIZED, /* n is the size of an integer */
	MAP,
	STACK,
	SHAPE,
};

struct rule {
	u8 family;
	u8 a;
	u8 b;
	u8 c;
	u8 price; /* beyond one step, and what its words cost */
};

#define OUT(extent) ((extent) | WRITTEN)

/* clang-format off */
static const struct rule rules[KSONDE_OP_COUNT] = {
	[KSONDE_OP_RETURN] = { PLAIN, UNUSED, ONE },
	[KSONDE_OP_CALL] = { CALL },
	[KSONDE_OP_EXIT] = { PLAIN },
	[KSONDE_OP_JUMP] = { JUMP },
	[KSONDE_OP_JUMP_ZERO ... KSONDE_OP_JUMP_NONZERO] = { JUMP, UNUSED, ONE },
	[KSONDE_OP_JUMP_EQ ... KSONDE_OP_JUMP_SLE] = { JUMP, UNUSED, ONE, ONE },
	[KSONDE_OP_ADD ... KSONDE_OP_SLE] = { PLAIN, OUT(ONE), ONE, ONE },
	[KSONDE_OP_MOVE] = { PLAIN, OUT(ONE), ONE },
	[KSONDE_OP_COPY] = { PLAIN, OUT(N_WORDS), M_WORDS },
	[KSONDE_OP_EXTEND ... KSONDE_OP_SWAP] = { SIZED, OUT(ONE), ONE },
	[KSONDE_OP_EXTRACT] = { SIZED, OUT(ONE), M_WORDS, ONE },
	[KSONDE_OP_PID ... KSONDE_OP_REGISTER] = { PLAIN, OUT(ONE) },
	[KSONDE_OP_COMM] = { PLAIN, OUT(TWO) },
	[KSONDE_OP_SOURCE_NAME] = { PLAIN, OUT(N_WORDS), .price = 4 },
	[KSONDE_OP_KERNEL_STACK ... KSONDE_OP_USER_STACK] = { STACK, OUT(ONE) },
	[KSONDE_OP_USER_SYMBOL] = { STACK, OUT(ONE), ONE, .price = KS_STEPS_PER_FRAME },
	[KSONDE_OP_FIELD ... KSONDE_OP_FIELD_SIGNED] = { SIZED, OUT(ONE) },
	[KSONDE_OP_FIELD_BYTES ... KSONDE_OP_FIELD_DYNAMIC] = { PLAIN, OUT(N_WORDS), .price = 2 },
	[KSONDE_OP_READ ... KSONDE_OP_READ_SIGNED] = { SIZED, OUT(ONE), ONE, .price = 8 },
	[KSONDE_OP_READ_BYTES ... KSONDE_OP_READ_STRING] = { PLAIN, OUT(N_WORDS), ONE, ONE, 8 },
	[KSONDE_OP_READ_JOINED] = { PLAIN, OUT(N_WORDS), ONE, M_WORDS },
	[KSONDE_OP_STRING_COMPARE ... KSONDE_OP_STRING_FIND] = { PLAIN, OUT(ONE), N_WORDS, M_WORDS },
	[KSONDE_OP_STRING_LENGTH] = { PLAIN, OUT(ONE), M_WORDS },
	[KSONDE_OP_STRING_SLICE] = { PLAIN, OUT(N_WORDS), M_WORDS, TWO, 2 },
	[KSONDE_OP_STRING_APPEND] = { PLAIN, OUT(N_WORDS), M_WORDS, .price = 2 },
	[KSONDE_OP_MAP_LOAD] = { MAP, OUT(VALUE), KEY, .price = 2 },
	[KSONDE_OP_MAP_HAS] = { MAP, OUT(ONE), KEY, .price = 2 },
	[KSONDE_OP_MAP_STORE] = { MAP, UNUSED, KEY, VALUE, 3 },
	[KSONDE_OP_MAP_ADD] = { MAP, OUT(ONE), KEY, ONE, 3 },
	[KSONDE_OP_MAP_UPDATE] = { MAP, UNUSED, KEY, ONE, 2 },
	[KSONDE_OP_MAP_DELETE] = { MAP, UNUSED, KEY, .price = 3 },
	[KSONDE_OP_MAP_CLEAR] = { MAP },
	[KSONDE_OP_MAP_NEXT] = { MAP, OUT(ROW), OUT(ONE), OUT(ONE) },
	[KSONDE_OP_OUTPUT] = { PLAIN, OUT(N_WORDS), .price = 8 },
	[KSONDE_OP_OPERAND] = { PLAIN, OUT(ONE), .price = 8 },
	[KSONDE_OP_ASK] = { PLAIN, OUT(ONE), ONE, .price = 4 },
	[KSONDE_OP_FILE_NAME] = { PLAIN, OUT(N_WORDS), ONE, .price = 128 },
	[KSONDE_OP_KEEP] = { SHAPE, UNUSED, M_WORDS, .price = 2 },
	[KSONDE_OP_WEIGH] = { SHAPE, UNUSED, ONE },
	[KSONDE_OP_LASTED] = { SHAPE, UNUSED, ONE, ONE },
	[KSONDE_OP_NO_STACKS] = { SHAPE },
};
/* clang-format on */

struct verifier {
	struct ks_image *image;
	const struct ks_image_limits *limits;
	const char **why;
	u64 *spent; /* for each instruction, the price of all before it */
	u8 *call_depths; /* for each program */
	u32 program;
};

static int refuse(const struct verifier *verifier, int error, const char *reason)
{
	*verifier->why = reason;
	return error;
}

static int malformed(const struct verifier *verifier, const char *reason)
{
	return refuse(verifier, -EINVAL, reason);
}

static int check_header(const struct verifier *verifier, const struct ksonde_script_header *header)
{
	if (header->magic != KSONDE_SCRIPT_MAGIC || header->version != KSONDE_SCRIPT_VERSION ||
	    header->flags & ~KSONDE_SCRIPT_DETACHED)
		return malformed(verifier, "that is not a script of this module's version");
	if (header->map_count > KSONDE_MAX_MAPS || header->program_count > KSONDE_MAX_PROGRAMS ||
	    header->instruction_count > KSONDE_MAX_INSTRUCTIONS ||
	    header->memory_words > KSONDE_MAX_MEMORY_WORDS)
		return refuse(verifier, -ERANGE,
			      "the script has too many maps, programs, instructions or words");
	if (header->stack_bytes > KS_MAX_STACK_BYTES)
		return refuse(verifier, -ERANGE, "the most room for stacks is 1 GiB");
	if (header->constant_words > header->memory_words)
		return malformed(verifier, "the script has more constants than memory");
	if (header->max_steps > verifier->limits->steps)
		return refuse(verifier, -ERANGE,
			      "that is more steps than " KS_PARAMETERS "max_steps allows");
	if (verifier->limits->filter && header->flags)
		return malformed(verifier, "a filter cannot be detached");
	return 0;
}

static int lay_out(const struct verifier *verifier, void *bytes, size_t size)
{
	const struct ksonde_script_header *header = bytes;
	struct ks_image *image = verifier->image;
	size_t programs, code, constants;
	int error;

	if (size < sizeof(*header))
		return malformed(verifier, "the script is cut short");
	error = check_header(verifier, header);
	if (error)
		return error;
	programs = sizeof(*header) + header->map_count * sizeof(*image->maps);
	code = programs + header->program_count * sizeof(*image->programs);
	constants = code + header->instruction_count * sizeof(*image->code);
	if (size != constants + header->constant_words * sizeof(u64))
		return malformed(verifier, "the script's size is not what its header says");
	*image = (struct ks_image){ header, bytes + sizeof(*header), bytes + programs, bytes + code,
				    bytes + constants };
	return 0;
}

static bool is_name(const char *name, size_t room)
{
	size_t i;

	for (i = 0; i < room && name[i]; i++)
		if (name[i] != '_' && (u8)(name[i] - '0') > 9 && (u8)((name[i] | 0x20) - 'a') > 25)
			return false;
	return i < room;
}

static bool parts_fit(const struct ksonde_part *parts, u32 words)
{
	u32 i, covered = 0;

	for (i = 0; i < KSONDE_MAX_PARTS && parts[i].words; i++) {
		u32 type = parts[i].type;

		if (type >= KSONDE_PART_TYPES ||
		    (type != KSONDE_PART_STRING &&
		     parts[i].words != (type == KSONDE_PART_INET ? 3 : 1)))
			return false;
		covered += parts[i].words;
	}
	return covered <= words;
}

static int check_map(const struct verifier *verifier, const struct ksonde_map *map)
{
	struct ks_image *image = verifier->image;
	u32 row = ks_row_key_words(map) + ks_row_value_words(map);

	if (!is_name(map->name, sizeof(map->name)))
		return malformed(verifier, "a map's name must be letters, digits and _");
	if (map->kind >= KSONDE_MAP_KINDS ||
	    map->bits > (map->kind == KSONDE_MAP_HIST ? KSONDE_MAX_HIST_BITS : 0) ||
	    map->flags &
		    ~(KSONDE_MAP_SIGNED | KSONDE_MAP_AVERAGE |
		      (map->key_words && !ks_is_histogram(map->kind) ? KSONDE_MAP_EVICTS : 0)) ||
	    (map->kind == KSONDE_MAP_VALUE) != !!map->value_words)
		return malformed(verifier, "a map is of an unknown kind");
	if (row > KSONDE_MAX_ROW_WORDS)
		return refuse(verifier, -ERANGE, "a map's key and value are too large");
	if (!parts_fit(map->key_parts, map->key_words) ||
	    !parts_fit(map->value_parts, ks_row_value_words(map)))
		return malformed(verifier, "a map's parts do not fit its key or value");
	if (map->key_words && !map->entries)
		return malformed(verifier, "a map needs room for an entry");
	if (map->key_words && map->entries > verifier->limits->map_entries)
		return refuse(verifier, -ERANGE,
			      "that is more entries than " KS_PARAMETERS "max_map_entries allows");
	if (map->kind == KSONDE_MAP_LINEAR && (map->step <= 0 || map->max <= map->min ||
					       ks_linear_buckets(map) > KSONDE_MAX_LINEAR_BUCKETS))
		return refuse(verifier, -ERANGE, "a linear histogram has no buckets, or too many");
	image->scratch_words = max_t(u32, image->scratch_words, row);
	return 0;
}

static bool suits_map(enum ksonde_op op, const struct ksonde_map *map)
{
	switch (op) {
	case KSONDE_OP_MAP_LOAD:
	case KSONDE_OP_MAP_HAS:
		return !ks_is_histogram(map->kind);
	case KSONDE_OP_MAP_STORE:
		return map->kind == KSONDE_MAP_VALUE;
	case KSONDE_OP_MAP_ADD:
		return map->value_words == 1;
	case KSONDE_OP_MAP_UPDATE:
		return map->kind != KSONDE_MAP_VALUE;
	default:
		return true;
	}
}

static u32 words_in(enum extent extent, const struct ksonde_instruction *instruction,
		    const struct ksonde_map *map)
{
	switch (extent) {
	case N_WORDS:
		return instruction->n;
	case M_WORDS:
		return instruction->m;
	case KEY:
		return map->key_words ? ks_row_key_words(map) : 0;
	case VALUE:
		return ks_row_value_words(map);
	case ROW:
		return ks_row_key_words(map) + ks_row_value_words(map);
	default:
		return extent;
	}
}

/* Adds its words to @touched. */
static int check_operand(const struct verifier *verifier, u32 first, u8 use,
			 const struct ksonde_instruction *instruction, const struct ksonde_map *map,
			 u32 *touched)
{
	const struct ksonde_script_header *header = verifier->image->header;
	u32 words = words_in(use & ~WRITTEN, instruction, map), written = first;

	*touched += words;
	if (!words)
		return use & WRITTEN ? malformed(verifier, "an instruction writes no words") : 0;
	if (first + words > header->memory_words)
		return malformed(verifier, "an instruction reaches outside its memory");
	if (use == KEY && ks_is_histogram(map->kind))
		written += map->key_words;
	else if (!(use & WRITTEN))
		return 0;
	return written < header->constant_words ?
		       malformed(verifier, "an instruction writes to a constant") :
		       0;
}

static int check_particulars(const struct verifier *verifier,
			     const struct ksonde_instruction *instruction)
{
	struct ks_image *image = verifier->image;
	u32 imm = instruction->imm, n = instruction->n;

	switch (instruction->op) {
	case KSONDE_OP_LATENCY:
		image->reads_latency = true;
		return 0;
	case KSONDE_OP_ENTRY_ARGUMENT:
	case KSONDE_OP_ARGUMENT:
		if (imm >= KSONDE_MAX_ARGUMENTS)
			return malformed(verifier, "no such argument");
		if (instruction->op == KSONDE_OP_ENTRY_ARGUMENT && imm >= image->entry_arguments)
			image->entry_arguments = imm + 1;
		return 0;
	case KSONDE_OP_REGISTER:
		return imm <= KSONDE_REGISTER_PC ? 0 : malformed(verifier, "no such register");
	case KSONDE_OP_OPERAND:
		return imm < KSONDE_MAX_OPERANDS ? 0 : malformed(verifier, "no such operand");
	case KSONDE_OP_ASK:
		return imm < KSONDE_QUESTIONS ? 0 : malformed(verifier, "no such question");
	case KSONDE_OP_KEEP:
		image->keeps_fields = true;
		if (imm != (u16)imm || n >= KSONDE_FIELD_KINDS ||
		    (n != KSONDE_FIELD_TEXT && instruction->m != 1))
			return malformed(verifier, "a field is of an unknown kind");
		return 0;
	case KSONDE_OP_READ_STRING:
	case KSONDE_OP_FILE_NAME:
	case KSONDE_OP_FIELD_DYNAMIC:
		if ((n - 1) * sizeof(u64) <= verifier->limits->string_bytes)
			return 0;
		return refuse(verifier, -ERANGE,
			      "that is a longer string than " KS_PARAMETERS "max_string allows");
	case KSONDE_OP_READ_JOINED:
		image->scratch_words = max_t(u32, image->scratch_words, n);
		if (instruction->m && instruction->c < instruction->a + n &&
		    instruction->a < instruction->c + instruction->m)
			return malformed(verifier, "a separator overlaps its result");
		return 0;
	case KSONDE_OP_OUTPUT:
		if (image->header->flags & KSONDE_SCRIPT_DETACHED)
			return malformed(verifier, "a detached script has no output");
		if (n < KSONDE_OUTPUT_HEADER_WORDS || n > KSONDE_MAX_OUTPUT_WORDS)
			return refuse(verifier, -ERANGE, "an output is too small or too large");
		fallthrough;
	case KSONDE_OP_EXIT:
		return verifier->limits->filter ? malformed(verifier, "a filter only decides") : 0;
	default:
		return 0;
	}
}

static int check_call(const struct verifier *verifier, u32 callee)
{
	u8 *depth = &verifier->call_depths[verifier->program];

	if (callee >= verifier->program)
		return malformed(verifier, "a program calls one that does not come before it");
	*depth = max_t(u8, *depth, verifier->call_depths[callee] + 1);
	return *depth > KSONDE_MAX_CALL_DEPTH ?
		       refuse(verifier, -ERANGE, "functions call each other too deeply") :
		       0;
}

static int check_family(const struct verifier *verifier, enum family family,
			const struct ksonde_instruction *instruction)
{
	struct ks_image *image = verifier->image;
	const struct ksonde_program *program = &image->programs[verifier->program];
	u32 imm = instruction->imm, n = instruction->n;

	switch (family) {
	case PLAIN:
		return 0;
	case JUMP:
		return imm - program->first < program->count ?
			       0 :
			       malformed(verifier, "a jump leaves its program");
	case CALL:
		return check_call(verifier, imm);
	case SIZED:
		return n == 1 || n == 2 || n == 4 || n == 8 ?
			       0 :
			       malformed(verifier, "an integer has 1, 2, 4 or 8 bytes");
	case MAP:
		return imm < image->header->map_count &&
				       suits_map(instruction->op, &image->maps[imm]) ?
			       0 :
			       malformed(verifier, "an instruction does not suit its map");
	case STACK:
		image->takes_stacks = true;
		if (verifier->limits->filter)
			return malformed(verifier, "a filter takes no stacks");
		return imm <= KSONDE_MAX_FRAMES ? 0 :
						  refuse(verifier, -ERANGE, "a stack is too deep");
	case SHAPE:
		return verifier->limits->filter ? 0 :
						  malformed(verifier, "only a filter has a sample");
	default:
		return malformed(verifier, "an instruction is unknown");
	}
}

/* Work that depends on the data is paid for as it is done. */
static u64 price_of(const struct ksonde_instruction *instruction, const struct ksonde_map *map,
		    u32 touched)
{
	u64 price = 1 + rules[instruction->op].price + touched / 4;

	if (map->flags & KSONDE_MAP_EVICTS)
		price += KS_STEPS_OF_EVICTION + touched;
	switch (instruction->op) {
	case KSONDE_OP_KERNEL_STACK:
	case KSONDE_OP_USER_STACK:
		return KS_STEPS_PER_FRAME * (instruction->imm ?: KS_USUAL_FRAMES);
	case KSONDE_OP_MAP_DELETE:
		return price * ks_bucket_count(map);
	case KSONDE_OP_MAP_LOAD:
	case KSONDE_OP_MAP_NEXT:
		return price + (map->kind == KSONDE_MAP_VALUE ? 0 : num_possible_cpus() / 2);
	default:
		return price;
	}
}

static int check_instruction(const struct verifier *verifier, u32 at)
{
	static const struct ksonde_map no_map;
	const struct ksonde_instruction *instruction = &verifier->image->code[at];
	const struct ksonde_map *map = &no_map;
	struct rule rule = {};
	u32 touched = 0;
	int error;

	if (instruction->op < KSONDE_OP_COUNT)
		rule = rules[instruction->op];
	error = check_family(verifier, rule.family, instruction);
	if (error)
		return error;
	if (rule.family == MAP)
		map = &verifier->image->maps[instruction->imm];
	if (instruction->op == KSONDE_OP_MAP_UPDATE && map->kind == KSONDE_MAP_COUNT)
		rule.c = UNUSED;
	if (instruction->op == KSONDE_OP_MAP_DELETE && instruction->n)
		rule.a = OUT(ONE);
	error = check_operand(verifier, instruction->a, rule.a, instruction, map, &touched);
	error = error ?:
			check_operand(verifier, instruction->b, rule.b, instruction, map, &touched);
	error = error ?:
			check_operand(verifier, instruction->c, rule.c, instruction, map, &touched);
	verifier->spent[at + 1] = verifier->spent[at] + price_of(instruction, map, touched);
	return error ?: check_particulars(verifier, instruction);
}

static u64 price_of_program(const struct verifier *verifier, u32 number)
{
	const struct ksonde_program *program = &verifier->image->programs[number];

	return verifier->spent[program->first + program->count] - verifier->spent[program->first];
}

/* Jumps and calls have no use for n and m. */
static void set_price(const struct verifier *verifier, u32 at)
{
	struct ksonde_instruction *instruction = &verifier->image->code[at];
	u32 family = rules[instruction->op].family, target = instruction->imm, price = 0;

	if (family == CALL)
		price = price_of_program(verifier, target);
	else if (family != JUMP)
		return;
	else if (target <= at)
		price = verifier->spent[at + 1] - verifier->spent[target];
	memcpy((char *)instruction + offsetof(struct ksonde_instruction, n), &price, sizeof(price));
}

static int check_program(const struct verifier *verifier, u32 first)
{
	struct ks_image *image = verifier->image;
	const struct ksonde_program *program = &image->programs[verifier->program];
	u32 at, end = first + program->count;
	int error = 0;
	u64 pass;

	if (program->first != first || !program->count ||
	    program->count > image->header->instruction_count - first)
		return malformed(verifier, "the programs do not follow each other");
	if (image->code[end - 1].op != KSONDE_OP_RETURN &&
	    image->code[end - 1].op != KSONDE_OP_JUMP)
		return malformed(verifier, "a program runs past its end");
	for (at = first; at < end && !error; at++)
		error = check_instruction(verifier, at);
	if (error)
		return error;
	/* The first pass through a probe's program is free, so this is what bounds it. */
	pass = price_of_program(verifier, verifier->program);
	if (pass > verifier->limits->steps)
		return refuse(verifier, -ERANGE,
			      "a program is longer than " KS_PARAMETERS "max_steps allows");
	image->longest_pass = max_t(u32, image->longest_pass, pass);
	for (at = first; at < end; at++)
		set_price(verifier, at);
	return 0;
}

static int check_code(struct verifier *verifier)
{
	const struct ks_image *image = verifier->image;
	u32 first = 0;
	int error;

	for (; verifier->program < image->header->program_count; verifier->program++) {
		error = check_program(verifier, first);
		if (error)
			return error;
		first += image->programs[verifier->program].count;
	}
	return first == image->header->instruction_count ?
		       0 :
		       malformed(verifier, "some code belongs to no program");
}

int ks_image_verify(struct ks_image *image, void *bytes, size_t size,
		    const struct ks_image_limits *limits, const char **why)
{
	struct verifier verifier = { image, limits, why };
	int error = lay_out(&verifier, bytes, size);
	u32 i;

	for (i = 0; !error && i < image->header->map_count; i++)
		error = check_map(&verifier, &image->maps[i]);
	if (error)
		return error;
	verifier.spent = ks_zeroed((image->header->instruction_count + 1) * sizeof(u64));
	verifier.call_depths = ks_zeroed(image->header->program_count + 1);
	error = verifier.spent && verifier.call_depths ? check_code(&verifier) : -ENOMEM;
	kvfree(verifier.spent);
	kvfree(verifier.call_depths);
	return error;
}
