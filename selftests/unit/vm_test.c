// SPDX-License-Identifier: GPL-2.0-only
/* The verifier and the interpreter, by instruction. vm_maps_test.c has the maps. */
#include "kselftest_harness.h"
#include "lib/vm/assembly.h"
#include "lib/vm/fuzz.h"
#include "lib/vm/host.h"

#define V FIRST_VARIABLE
#define K(value) assembly_constant(&self->assembly, value)
#define S(text, words) assembly_string(&self->assembly, text, words)
#define DO(...) EMIT(&self->assembly, __VA_ARGS__)
#define RESULT_WORDS 8

FIXTURE(vm)
{
	struct assembly assembly;
	struct vm_host_hit hit;
	struct ksonde_script_status status;
	vm_host_words records;
	vm_host_words stacks;
	char message[200];
	union {
		uint64_t words[RESULT_WORDS];
		char text[8 * RESULT_WORDS];
	};
};

FIXTURE_SETUP(vm)
{
}

FIXTURE_TEARDOWN(vm)
{
}

/* Ends the program, runs it and starts another. Keeps the first variables; gives an errno. */
static int run(FIXTURE_DATA(vm) * self)
{
	CLEANUP(vm_host_free_cleanup) struct vm_host *host = NULL;
	CLEANUP(error_free_cleanup) struct error *error = NULL;
	struct assembly *assembly = &self->assembly;
	uint32_t program;

	DO(COPY, V + 103, V, .n = RESULT_WORDS, .m = RESULT_WORDS);
	DO(OUTPUT, V + 100, .n = 3 + RESULT_WORDS, .imm = 7);
	program = assembly_return(assembly, 0);
	assembly_finish(assembly);
	error = vm_host_load(assembly->image.items, assembly->image.count, &host);
	assembly_clear(assembly);
	if (error) {
		snprintf(self->message, sizeof(self->message), "%s", error->message);
		return error->code;
	}
	vm_host_run(host, program, &self->hit);
	vm_host_status(host, &self->status, NULL);
	vm_host_take_records(host, &self->records);
	vm_host_take_stacks(host, &self->stacks);
	memset(self->words, 0xee, sizeof(self->words));
	if (self->records.count >= RESULT_WORDS)
		memcpy(self->words, self->records.items + self->records.count - RESULT_WORDS,
		       sizeof(self->words));
	return 0;
}

static uint64_t result(FIXTURE_DATA(vm) * self)
{
	return run(self) ? 0xbad : self->words[0];
}

/* Also checks the padding, without which equal strings would be different keys. */
static bool gives_text(FIXTURE_DATA(vm) * self, const char *text, size_t words)
{
	char padded[sizeof(self->text)] = {};

	memcpy(padded, text, strlen(text) + 1);
	return !run(self) && !memcmp(padded, self->text, 8 * words);
}

TEST_F(vm, arithmetic_is_that_of_c_without_its_traps)
{
#define CASE(op, left, right, value)               \
	{                                          \
		KSONDE_OP_##op, left, right, value \
	}
	static const struct {
		uint16_t op;
		int64_t left, right, value;
	} cases[] = {
		CASE(ADD, -1, 3, 2),
		CASE(SUB, 1, 3, -2),
		CASE(MUL, -4, 3, -12),
		CASE(DIV, -2, 2, INT64_MAX),
		CASE(MOD, -1, 10, 5),
		CASE(SDIV, -7, 2, -3),
		CASE(SMOD, -7, 2, -1),
		CASE(SDIV, INT64_MIN, -1, INT64_MIN),
		CASE(SMOD, INT64_MIN, -1, 0),
		CASE(DIV, 5, 0, 0),
		CASE(SMOD, 5, 0, 0),
		CASE(AND, 6, 3, 2),
		CASE(OR, 6, 3, 7),
		CASE(XOR, 6, 3, 5),
		CASE(SHL, 1, 65, 2),
		CASE(SHR, -1, 63, 1),
		CASE(SAR, -8, 2, -2),
		CASE(EQ, 4, 4, 1),
		CASE(NE, 4, 4, 0),
		CASE(LT, -1, 1, 0),
		CASE(LE, 1, 1, 1),
		CASE(SLT, -1, 1, 1),
		CASE(SLE, 1, -1, 0),
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		DO(ADD, V, K(cases[i].left), K(cases[i].right));
		self->assembly.code.items[0].op = cases[i].op;
		EXPECT_EQ(cases[i].value, result(self)) TH_LOG("case %zu", i);
		EXPECT_EQ(!cases[i].right, self->status.faults[KSONDE_FAULT_DIVISION]);
	}
	DO(EXTEND, V, K(0x1280), .n = 1);
	DO(SWAP, V + 1, K(0xaa11223344), .n = 4);
	DO(EXTRACT, V + 2, S("0123456789", 2), K(7), .n = 2, .m = 2);
	DO(EXTRACT, V + 3, S("0123456789", 2), K(15), .n = 2, .m = 2);
	EXPECT_EQ(-128, result(self));
	EXPECT_EQ(0x44332211, self->words[1]);
	EXPECT_EQ('7' | '8' << 8, self->words[2]);
	EXPECT_EQ(1, self->status.faults[KSONDE_FAULT_RANGE]);
	EXPECT_EQ(3, self->status.fault_at[KSONDE_FAULT_RANGE]);
}

static void count_to(FIXTURE_DATA(vm) * self, uint64_t end)
{
	DO(ADD, V, V, K(1));
	DO(JUMP_LT, 0, V, K(end), .imm = self->assembly.code.count - 2);
}

TEST_F(vm, loops_and_calls_end_when_their_steps_are_spent)
{
	self->assembly.header.max_steps = 200;
	count_to(self, 101);
	EXPECT_EQ(101, result(self));
	self->assembly.header.max_steps = 199;
	count_to(self, 101);
	ASSERT_EQ(0, run(self));
	EXPECT_EQ(1, self->status.faults[KSONDE_FAULT_STEPS]);
	EXPECT_EQ(0, self->records.count);

	/* Without a loop, 16 levels of 8 calls would take 2^48 steps. */
	for (int level = 0; level <= KSONDE_MAX_CALL_DEPTH; level++) {
		if (level)
			assembly_return(&self->assembly, 0);
		for (int i = 0; level && i < 8; i++)
			DO(CALL, .imm = level - 1);
	}
	ASSERT_EQ(0, run(self));
	EXPECT_EQ(1, self->status.faults[KSONDE_FAULT_STEPS]);

	count_to(self, 0);
	assembly_return(&self->assembly, 0);
	DO(CALL, .imm = 0);
	DO(CALL, .imm = 0);
	EXPECT_EQ(2, result(self));
}

static void random_text(char *text, size_t most)
{
	size_t length = random() % (most + 1);

	for (size_t i = 0; i < length; i++)
		text[i] = "aaab\xfe"[random() % 5];
	text[length] = 0;
}

TEST_F(vm, strings_behave_as_in_the_c_library)
{
	srandom(1);
	for (int round = 0; round < 400; round++) {
		int most = random() % 26 - 1, start = random() % 28, size = random() % 28, order;
		char one[25], other[17], both[42];
		const char *found;

		random_text(one, 24);
		random_text(other, round % 2 ? 16 : 2);
		if (round % 5 == 0)
			snprintf(other, sizeof(other), "%.16s", one);
		DO(STRING_COMPARE, V, S(one, 3), S(other, 2), 3, 2, most);
		DO(STRING_FIND, V + 1, S(one, 3), S(other, 2), 3, 2);
		DO(STRING_LENGTH, V + 2, S(one, 3), .m = 3);
		order = strncmp(one, other, most < 0 ? 99 : most);
		found = strstr(one, other);
		ASSERT_EQ((order > 0) - (order < 0), result(self));
		ASSERT_EQ(found ? found - one : -1, self->words[1]);
		ASSERT_EQ(strlen(one), self->words[2]);

		DO(COPY, V, S(one, 3), .n = 4, .m = 3);
		DO(STRING_APPEND, V, S(other, 2), .n = 4, .m = 2);
		snprintf(both, sizeof(both), "%s%s", one, other);
		order = strlen(both) > 32;
		both[32] = 0;
		ASSERT_TRUE(gives_text(self, both, 4));
		ASSERT_EQ(order, self->status.faults[KSONDE_FAULT_STRING_CUT]);

		DO(COPY, V, S(one, 3), .n = 3, .m = 3);
		DO(STRING_SLICE, V, V, K(start), 3, 3);
		K(size);
		snprintf(both, sizeof(both), "%.*s", size, start < strlen(one) ? one + start : "");
		ASSERT_TRUE(gives_text(self, both, 3));
	}
}

TEST_F(vm, a_read_gives_the_bytes_or_zeros_and_a_fault)
{
	static const char text[] = "sixteen bytes ok\0after";
	static const char *const array[] = { "", text + 8, text + 17, NULL };
	const uint64_t *faults = (uint64_t *)self->status.faults, at = (uintptr_t)text;
	const int16_t number = -2;

	self->hit.readable[0] = (struct vm_host_range){ text, sizeof(text) };
	self->hit.readable[1] = (struct vm_host_range){ array, sizeof(array) };
	self->hit.readable[2] = (struct vm_host_range){ array[0], 1 };
	self->hit.readable[3] = (struct vm_host_range){ &number, sizeof(number) };
	DO(READ, V, K((uintptr_t)&number + 4), .n = 2, .imm = -4);
	DO(READ_SIGNED, V + 1, K((uintptr_t)&number), .n = 2);
	DO(MOVE, V + 2, K((uintptr_t)&number));
	DO(READ, V + 2, V + 2, .n = 4);
	EXPECT_EQ(0xfffe, result(self));
	EXPECT_EQ(-2, self->words[1]);
	EXPECT_EQ(0, self->words[2]);
	EXPECT_EQ(1, faults[KSONDE_FAULT_READ]);

	DO(READ_STRING, V, K(at), K(-1), 4, 1);
	EXPECT_TRUE(gives_text(self, "sixteen bytes ok", 4));
	DO(READ_STRING, V, K(at), K(16), 4, 1);
	EXPECT_TRUE(gives_text(self, "sixteen bytes ok", 4));
	EXPECT_EQ(0, faults[KSONDE_FAULT_STRING_CUT]);
	DO(READ_STRING, V, K(at), K(15), 4, 1);
	EXPECT_TRUE(gives_text(self, "sixteen bytes o", 4));
	EXPECT_EQ(1, faults[KSONDE_FAULT_STRING_CUT]);
	DO(READ_BYTES, V, K(at), K(3), 2, .imm = 8);
	EXPECT_TRUE(gives_text(self, "byt", 2));
	DO(READ_JOINED, V, K((uintptr_t)array), S(", ", 1), 4, 1);
	EXPECT_TRUE(gives_text(self, ", bytes ok, after", 4));
	DO(READ_JOINED, V, K((uintptr_t)array), S(", ", 1), 2, 1);
	EXPECT_TRUE(gives_text(self, ", bytes ok, afte", 2));
	EXPECT_EQ(1, faults[KSONDE_FAULT_STRING_CUT]);

	self->hit.readable[0].size = 12;
	DO(READ_STRING, V, K(at), K(-1), 4, 1);
	EXPECT_TRUE(gives_text(self, "", 4));
	EXPECT_EQ(1, faults[KSONDE_FAULT_READ]);
}

TEST_F(vm, fields_stay_inside_their_record)
{
	static const char record[] = "\x0c\0\5\0\xff\xffname\0xpath\0\x10\0\x10\0";

	self->hit.fields = (struct vm_host_range){ record, 21 };
	DO(FIELD_SIGNED, V, .n = 2, .imm = 4);
	DO(FIELD, V + 1, .n = 8, .imm = 14);
	DO(FIELD, V + 2, .n = 1, .imm = -1);
	DO(FIELD_DYNAMIC, V + 3, .n = 1, .imm = 17);
	EXPECT_EQ(-1, result(self));
	EXPECT_EQ(0, self->words[1] | self->words[2] | self->words[3]);
	EXPECT_EQ(3, self->status.faults[KSONDE_FAULT_RANGE]);
	DO(FIELD_STRING, V, .n = 2, .m = 6, .imm = 6);
	EXPECT_TRUE(gives_text(self, "name", 2));
	DO(FIELD_DYNAMIC, V, .n = 2);
	EXPECT_TRUE(gives_text(self, "path", 2));
}

TEST_F(vm, a_stack_is_stored_and_given_once)
{
	static const uint64_t frames[] = { 1, 2, 3 };
	struct ksonde_sample newest;

	self->hit.kernel_stack = (struct vm_host_range){ frames, sizeof(frames) };
	self->hit.user_stack = self->hit.kernel_stack;
	self->assembly.header.stack_bytes = 184;
	DO(KERNEL_STACK, V);
	DO(KERNEL_STACK, V + 1);
	DO(USER_STACK, V + 2);
	DO(KERNEL_STACK, V + 3, .imm = 2);
	DO(USER_SYMBOL, V + 4, K(9));
	ASSERT_EQ(0, run(self));
	EXPECT_EQ(self->words[0], self->words[1]);
	EXPECT_LT(self->words[1], self->words[2]);
	EXPECT_LT(self->words[2], self->words[3]);
	EXPECT_EQ(0, self->words[4]);
	EXPECT_EQ(1, self->status.faults[KSONDE_FAULT_STACKS_FULL]);
	EXPECT_EQ(1, self->status.records);
	ASSERT_EQ(3 * sizeof(newest) / 8 + 3 + 3 + 2, self->stacks.count);
	memcpy(&newest, self->stacks.items, sizeof(newest));
	EXPECT_EQ(self->words[3], newest.weight);
	EXPECT_EQ(2, newest.kernel_frames);
	EXPECT_EQ(KSONDE_END_DEPTH, newest.kernel_end);
}

TEST_F(vm, a_deep_stack_pays_for_each_frame)
{
	static const uint64_t frames[1000];

	for (size_t depth = 100; depth <= ARRAY_SIZE(frames); depth *= 10) {
		self->hit.user_stack = (struct vm_host_range){ frames, depth * sizeof(*frames) };
		self->assembly.header.stack_bytes = 2 * sizeof(frames);
		self->assembly.header.max_steps = 2000;
		DO(USER_STACK, V);
		ASSERT_EQ(0, run(self));
		EXPECT_EQ(depth == 1000, self->status.faults[KSONDE_FAULT_STEPS]);
	}
}

TEST_F(vm, the_verifier_names_what_it_refuses)
{
	/* Program 0 is a bare RETURN; map 0 is a histogram with a key, and map 1 holds values. */
#define CASE_OF(reason, op, ...)                    \
	{                                           \
		reason,                             \
		{                                   \
			KSONDE_OP_##op, __VA_ARGS__ \
		}                                   \
	}
	static const struct {
		const char *reason;
		struct ksonde_instruction instruction;
	} cases[] = {
		CASE_OF("unknown", COUNT),
		CASE_OF("constant", MOVE, V - 1),
		CASE_OF("constant", MAP_UPDATE, .b = V - 2),
		CASE_OF("constant", MAP_NEXT, V, 0, V),
		CASE_OF("constant", OUTPUT, V - 1, .n = 3),
		CASE_OF("outside", MOVE, V, ASSEMBLY_WORDS),
		CASE_OF("outside", COMM, ASSEMBLY_WORDS - 1),
		CASE_OF("outside", COPY, V, V, .n = 1, .m = 65535),
		CASE_OF("outside", STRING_SLICE, V, V, ASSEMBLY_WORDS - 1, 1, 1),
		CASE_OF("outside", MAP_UPDATE, .b = ASSEMBLY_WORDS - 1),
		CASE_OF("outside", MAP_NEXT, ASSEMBLY_WORDS - 2, V, V),
		CASE_OF("no words", READ_STRING, V),
		CASE_OF("leaves", JUMP, .imm = 0),
		CASE_OF("leaves", JUMP_ZERO, .imm = 5),
		CASE_OF("leaves", JUMP, .imm = -1),
		CASE_OF("before it", CALL, .imm = 1),
		CASE_OF("1, 2, 4 or 8", READ, V, .n = 3),
		CASE_OF("suit", MAP_LOAD, V, .imm = 0),
		CASE_OF("suit", MAP_UPDATE, .imm = 1),
		CASE_OF("suit", MAP_CLEAR, .imm = 2),
		CASE_OF("argument", ARGUMENT, V, .imm = KSONDE_MAX_ARGUMENTS),
		CASE_OF("register", REGISTER, V, .imm = -1),
		CASE_OF("too deep", USER_STACK, V, .imm = -1),
		CASE_OF("max_string", READ_STRING, V, .n = 514),
		CASE_OF("overlaps", READ_JOINED, V, 0, V + 1, 2, 1),
		CASE_OF("too small", OUTPUT, V, .n = 2),
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assembly_map(&self->assembly, KSONDE_MAP_HIST, 1, 1);
		assembly_map(&self->assembly, KSONDE_MAP_VALUE, 1, 1);
		assembly_return(&self->assembly, 0);
		*vector_add(&self->assembly.code) = cases[i].instruction;
		EXPECT_NE(0, run(self)) TH_LOG("case %zu", i);
		EXPECT_NE(NULL, strstr(self->message, cases[i].reason)) TH_LOG("case %zu", i);
	}
	for (int level = 0; level <= KSONDE_MAX_CALL_DEPTH; level++) {
		assembly_return(&self->assembly, 0);
		DO(CALL, .imm = level);
	}
	EXPECT_EQ(ERANGE, run(self));
	self->assembly.header.flags = KSONDE_SCRIPT_DETACHED;
	EXPECT_EQ(EINVAL, run(self));
	self->assembly.header.max_steps = UINT32_MAX;
	EXPECT_EQ(ERANGE, run(self));
	assembly_map(&self->assembly, KSONDE_MAP_COUNT, 1, UINT32_MAX);
	EXPECT_EQ(ERANGE, run(self));
	assembly_map(&self->assembly, KSONDE_MAP_COUNT, 2000, 1000000);
	EXPECT_EQ(EDQUOT, run(self));
	assembly_map(&self->assembly, KSONDE_MAP_LINEAR, 0, 0);
	EXPECT_EQ(ERANGE, run(self));
}

/* Operands lie near both ends of the variables, so that about half of the programs pass. */
static uint16_t random_word(void)
{
	return random() % 150 ? V + random() % 12 : V - 3 + random() % 26;
}

static void add_random_instruction(struct assembly *assembly, uint32_t first, uint32_t count)
{
	uint16_t op = random() % KSONDE_OP_COUNT, size = 1 << random() % 4;
	int32_t imm = random() % 8;

	if (op >= KSONDE_OP_JUMP && op <= KSONDE_OP_JUMP_SLE)
		imm = first + random() % count;
	else if (op == KSONDE_OP_CALL)
		imm = 0;
	else if (op >= KSONDE_OP_MAP_LOAD && op <= KSONDE_OP_MAP_ADD)
		imm = op <= KSONDE_OP_MAP_HAS ? random() % KSONDE_MAP_HIST : 0;
	*vector_add(&assembly->code) = (struct ksonde_instruction){
		op, random_word(), random_word(), random_word(), size, random() % 4, imm
	};
}

TEST(random_programs_are_refused_or_keep_to_their_memory)
{
	int passed = 0, rounds = 6000;

	srandom(2);
	for (int round = 0; round < rounds; round++) {
		struct assembly assembly = {
			.header = { .memory_words = V + 20, .max_steps = 2000, .stack_bytes = 256 }
		};

		for (int kind = 0; kind < KSONDE_MAP_KINDS; kind++) {
			assembly_map(&assembly, kind, 1 + random() % 2 - !(random() % 9), 3);
			assembly.maps.items[kind].max = 10;
			assembly.maps.items[kind].step = 3;
		}
		assembly.maps.items[0].value_words += !(random() % 3);
		for (int program = 0; program < 2; program++) {
			uint32_t first = assembly.code.count;

			EMIT(&assembly, ARGUMENT, V + random() % 4, .imm = random() % 4);
			for (int i = 0; i < 10; i++)
				add_random_instruction(&assembly, first, 12);
			assembly_return(&assembly, 0);
		}
		assembly_finish(&assembly);
		if (round % 3 == 0)
			assembly.image.items[random() % (round % 2 ? 300 : assembly.image.count)] ^=
				1 << random() % 8;
		passed += vm_fuzz((uint8_t *)assembly.image.items,
				  round % 50 ? assembly.image.count : random() % 3000);
		assembly_clear(&assembly);
	}
	TH_LOG("%d of %d passed the verifier", passed, rounds);
	EXPECT_GT(passed, rounds / 5);
	EXPECT_LT(passed, rounds * 4 / 5);
}

TEST_HARNESS_MAIN
