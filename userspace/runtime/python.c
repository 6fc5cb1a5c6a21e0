// SPDX-License-Identifier: GPL-2.0-only
/* CPython describes itself from 3.13 on. Older versions have a table each. */
#include <string.h>

#include "runtime/kinds.h"
#include "runtime/loop.h"

#define OLDEST 9
#define NEWEST 14
#define FIRST_SELF_DESCRIBING 13
#define FINAL_RELEASE 0xf0

#define COMMON                                                                                   \
	.thread_next = 8, .object_type = 8, .type_size = 32, .bytes_size = 16, .bytes_data = 32, \
	.string_length = 16, .string_state = 32, .string_kind_shift = 2
#define WITH_FRAME_OBJECTS                                                                      \
	COMMON, .interpreter_threads = 8, .thread_id = 176, .thread_frame = 24,                 \
		.frame_previous = 24, .frame_code = 32, .code_size = 176, .code_name = 112,     \
		.code_file = 104, .code_first_line = 40, .code_lines = 120, .string_ascii = 48, \
		.string_wide = 72
#define WITH_CFRAMES                                                                             \
	COMMON, .thread_frame = 56, .frame_instruction = 56, .code_name = 128, .code_file = 112, \
		.code_lines = 136

static const struct {
	int32_t interpreters; /* in _PyRuntime */
	struct ksonde_python python;
} tables[] = {
	{ 32, { WITH_FRAME_OBJECTS, .frame_instruction = 104 } },
	{ 32, { WITH_FRAME_OBJECTS, .frame_instruction = 96 } },
	{ 40,
	  { WITH_CFRAMES, .interpreter_threads = 16, .thread_id = 152, .cframe_frame = 8,
	    .cframe_previous = 16, .frame_previous = 48, .frame_code = 32, .frame_entry = 68,
	    .code_size = 184, .code_first_line = 72, .code_bytecode = 184, .string_ascii = 48,
	    .string_wide = 72 } },
	{ 40,
	  { WITH_CFRAMES, .interpreter_threads = 72, .thread_id = 136, .cframe_previous = 8,
	    .frame_previous = 8, .frame_entry = 70, .code_size = 192, .code_first_line = 68,
	    .code_bytecode = 192, .string_ascii = 40, .string_wide = 56 } },
};

/* Which word of _Py_DebugOffsets holds a field, in 3.13 and in 3.14; 0 for none. */
#define WORDS(field, ...)                              \
	{                                              \
		offsetof(struct ksonde_python, field), \
		{                                      \
			__VA_ARGS__                    \
		}                                      \
	}
#define FREE_THREADED_WORD 2
#define INTERPRETERS_WORD 5
#define DEBUG_WORDS 81

static const struct {
	size_t field;
	uint8_t words[NEWEST - FIRST_SELF_DESCRIBING + 1];
} described[] = {
	WORDS(interpreter_next, 8, 8), WORDS(interpreter_threads, 9, 9),
	WORDS(thread_next, 21, 24),    WORDS(thread_frame, 23, 26),
	WORDS(thread_id, 24, 27),      WORDS(frame_previous, 29, 32),
	WORDS(frame_code, 30, 33),     WORDS(frame_instruction, 31, 34),
	WORDS(frame_entry, 33, 36),    WORDS(frame_copy, 0, 38),
	WORDS(code_file, 35, 40),      WORDS(code_name, 37, 42),
	WORDS(code_lines, 38, 43),     WORDS(code_first_line, 39, 44),
	WORDS(code_bytecode, 43, 48),  WORDS(code_copies, 0, 49),
	WORDS(object_type, 45, 51),    WORDS(bytes_size, 65, 75),
	WORDS(bytes_data, 66, 76),     WORDS(string_state, 68, 78),
	WORDS(string_length, 69, 79),  WORDS(string_ascii, 70, 80),
};

/* Returns where the interpreters are in _PyRuntime, or 0. */
static int32_t read_debug_offsets(const struct image *image, uint32_t minor,
				  struct ksonde_python *python)
{
	uint64_t words[DEBUG_WORDS];

	if (!binary_read_at(image->exports.binary, image_symbol(image, "_PyRuntime"), words,
			    sizeof(words)) ||
	    memcmp(words, "xdebugpy", sizeof(*words)) != 0)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(described); i++) {
		uint8_t word = described[i].words[minor - FIRST_SELF_DESCRIBING];

		*(uint16_t *)((char *)python + described[i].field) = word ? words[word] : 0;
	}
	python->code_size = python->code_bytecode;
	python->type_size = python->bytes_size + 2 * sizeof(uint64_t);
	python->string_wide = python->string_ascii + 2 * sizeof(uint64_t);
	python->string_kind_shift = minor >= 14 && words[FREE_THREADED_WORD] ? 8 : 2;
	return (int32_t)words[INTERPRETERS_WORD];
}

/* As PY_VERSION_HEX. Before 3.11 only the functions that a version added tell it. */
static uint32_t find_version(const struct image *image, struct runtime *runtime)
{
	uint32_t version = image_number(image, image_symbol(image, "Py_Version"), sizeof(version));
	uint32_t minor = image_symbol(image, "PyIter_Send") ? 10 : 9;

	if (version) {
		runtime_name(runtime, "CPython %u.%u.%u", version >> 24, version >> 16 & 0xff,
			     version >> 8 & 0xff);
		return version;
	}
	if (!image_symbol(image, "PyCMethod_New")) {
		runtime_name(runtime, "CPython 3.8 or older");
		return 0;
	}
	runtime_name(runtime, "CPython 3.%u", minor);
	return 3 << 24 | minor << 16 | FINAL_RELEASE;
}

void describe_python(const struct image *image, struct runtime *runtime)
{
	struct ksonde_runtime *description = &runtime->description;
	uint32_t version = find_version(image, runtime), minor = (version >> 16) - (3 << 8);
	struct ksonde_python *python = &description->python;
	int32_t interpreters;

	if (minor < OLDEST || minor > NEWEST || (uint8_t)version != FINAL_RELEASE) {
		runtime_refuse(runtime, UNKNOWN_VERSION("the final releases of 3.9 to 3.14"));
		return;
	}
	if (minor < FIRST_SELF_DESCRIBING) {
		interpreters = tables[minor - OLDEST].interpreters;
		*python = tables[minor - OLDEST].python;
	} else {
		interpreters = read_debug_offsets(image, minor, python);
	}
	description->version = minor;
	description->root = image_variable(image, "_PyRuntime", interpreters);
	/* A build that traces references has larger objects. */
	if (!interpreters ||
	    image_number(image, image_symbol(image, "PyCode_Type") + python->type_size,
			 sizeof(uint64_t)) != python->code_size ||
	    (minor <= 10 &&
	     !loop_find(image, image_symbol(image, "_PyEval_EvalFrameDefault"), description->loop)))
		runtime_refuse(runtime, UNUSUAL_BUILD);
}
