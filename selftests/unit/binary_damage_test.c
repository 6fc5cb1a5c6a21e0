// SPDX-License-Identifier: GPL-2.0-only
/*
 * Damaged and odd files: each gives a valid table or an error, and never a crash or a hang.
 * These are a few fixed rounds; "make fuzz" searches further.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "lib/run.h"
#include "unwind/table.h"
#include "unwind/walk.h"

#include "kselftest_harness.h"

#define STACK_WORDS 256

struct image {
	uint8_t *bytes;
	size_t size;
	VECTOR(GElf_Shdr) parts; /* that the unwinder reads */
};

static struct image load_image(const char *path)
{
	static const char *const names[] = { ".eh_frame",  ".eh_frame_hdr", ".debug_frame",
					     ".gopclntab", ".dynamic",	    ".plt",
					     ".text",	   ".shstrtab" };
	CLEANUP(binary_close_cleanup) struct binary *binary = NULL;
	struct image image = {};
	GElf_Shdr header;

	if (binary_open(open(path, O_RDONLY), path, &binary))
		abort();
	image.size = binary_size(binary);
	image.bytes = binary_load(binary, 0, image.size, SIZE_MAX);
	*vector_add(&image.parts) = (GElf_Shdr){ .sh_size = 1024 };
	header.sh_offset = binary_header(binary)->e_shoff;
	header.sh_size = image.size - header.sh_offset;
	*vector_add(&image.parts) = header;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (gelf_getshdr(binary_section(binary, names[i]), &header))
			*vector_add(&image.parts) = header;
	}
	return image;
}

static int file_of(const struct image *image)
{
	int fd = memfd_create("image", 0);

	if (write(fd, image->bytes, image->size) != (ssize_t)image->size)
		abort();
	return fd;
}

/* Returns the errno of the failure, or 0. */
static int compile(int fd, struct binary **binary, struct unwind_table **table)
{
	CLEANUP(error_free_cleanup) struct error *error = binary_open(fd, "image", binary);
	struct cache_key key;

	error = error ?: unwind_table_key(*binary, NULL, &key);
	error = error ?: unwind_table_get(*binary, &key, NULL, table);
	return error ? error->code : 0;
}

static bool locate(void *context, uint64_t address, struct unwinder **unwinder, uint64_t *offset)
{
	*unwinder = context;
	*offset = address;
	return true;
}

/* Walks a stack of addresses of rows, with every register pointing into it. */
static void walk_at_random(struct binary *binary, const struct ksonde_table_parts *parts)
{
	AUTO_FREE struct ksonde_copy *copy = xcalloc(1, sizeof(*copy) + 8UL * STACK_WORDS);
	struct walk_request request = {
		.copy = copy,
		.machine = binary_header(binary)->e_machine,
		.max_frames = 16,
		.locate = locate,
		.context = unwinder_create(binary),
	};
	uint64_t frames[16];

	*copy = (struct ksonde_copy){ .code_mask = UINT64_MAX, .size = 8UL * STACK_WORDS };
	for (size_t i = 0; i < ARRAY_SIZE(copy->registers); i++)
		copy->registers[i] = 64;
	for (int i = 0; i < STACK_WORDS; i++)
		((uint64_t *)copy->bytes)[i] = parts->starts[lrand48() % parts->row_count] + 1;
	for (int i = 0; i < 64; i++) {
		copy->pc = parts->starts[lrand48() % parts->row_count];
		unwind_copy(&request, frames);
	}
	unwinder_destroy(request.context);
}

static int damaged_file(const struct image *image)
{
	static const uint64_t extremes[] = { 0, UINT64_MAX, INT64_MAX, INT32_MAX, 1ULL << 63 };
	int fd = file_of(image);

	for (long left = 1 + lrand48() % 8; left; left--) {
		const GElf_Shdr *part = &image->parts.items[lrand48() % image->parts.count];
		uint64_t reach = lrand48() % 2 ? part->sh_size : MIN(part->sh_size, 128);
		uint64_t value = lrand48() % 3 ? lrand48() : extremes[lrand48() % 5];

		if (pwrite(fd, &value, 1 << lrand48() % 4,
			   (off_t)(part->sh_offset + lrand48() % reach)) < 0)
			abort();
	}
	if (lrand48() % 16 == 0 && ftruncate(fd, lrand48() % (off_t)image->size))
		abort();
	return fd;
}

/* clang-format off */
FIXTURE(damaged) {};
FIXTURE_VARIANT(damaged) { const char *path; int rounds; };
FIXTURE_SETUP(damaged) {}
FIXTURE_TEARDOWN(damaged) {}

FIXTURE_VARIANT_ADD(damaged, program) { "workloads/walk_tour", 800 };
FIXTURE_VARIANT_ADD(damaged, debug_frame) { "workloads/walk_tour-debug-frame", 400 };
FIXTURE_VARIANT_ADD(damaged, static_program) { "workloads/walk_tour-static", 30 };
FIXTURE_VARIANT_ADD(damaged, go) { "workloads/walk_go-stripped", 30 };
#ifdef __x86_64__
FIXTURE_VARIANT_ADD(damaged, arm64) { "/usr/aarch64-linux-gnu/lib/ld-linux-aarch64.so.1", 80 };
#endif
/* clang-format on */

TEST_F_TIMEOUT(damaged, file_gives_a_valid_table_or_a_named_error, 300)
{
	struct image image =
		load_image(*variant->path == '/' ? variant->path : beside_test(variant->path));
	int compiled = 0;

	for (int seed = 0; seed < variant->rounds; seed++) {
		CLEANUP(unwind_table_destroy_cleanup) struct unwind_table *table = NULL;
		CLEANUP(binary_close_cleanup) struct binary *binary = NULL;
		int code;

		srand48(seed);
		code = compile(damaged_file(&image), &binary, &table);
		EXPECT_TRUE(!code || code == ENOEXEC || code == EBADMSG || code == EFBIG)
		{
			TH_LOG("seed %d: %s", seed, strerror(code));
		}
		if (!code)
			walk_at_random(binary, &table->parts);
		compiled += !code;
	}
	EXPECT_GT(compiled, variant->rounds / 2);
}

TEST(eh_frame_is_found_without_section_headers)
{
	struct image image = load_image(beside_test("workloads/walk_tour"));
	Elf64_Ehdr *header = (Elf64_Ehdr *)image.bytes;
	struct unwind_table *whole, *bare;
	unsigned int compared = 0;
	struct binary *binary;

	ASSERT_EQ(0, compile(file_of(&image), &binary, &whole));
	header->e_shoff = 0;
	header->e_shnum = 0;
	header->e_shstrndx = 0;
	ASSERT_EQ(0, compile(file_of(&image), &binary, &bare));
	for (uint32_t i = 0; i < whole->parts.row_count; i++) {
		const struct ksonde_rule *rule = &whole->parts.rules[whole->parts.row_rules[i]];

		if (rule->kind == KSONDE_RULE_FRAME_POINTER)
			continue;
		EXPECT_EQ(0, memcmp(rule, ksonde_table_find(&bare->parts, whole->parts.starts[i]),
				    sizeof(*rule)));
		compared++;
	}
	EXPECT_GT(compared, 40);
}

TEST(other_machines_and_other_files_are_not_executable)
{
	struct image image = load_image(beside_test("workloads/walk_tour"));
	struct unwind_table *table;
	struct binary *binary;

	((Elf64_Ehdr *)image.bytes)->e_machine = EM_RISCV;
	EXPECT_EQ(ENOEXEC, compile(file_of(&image), &binary, &table));
	image.bytes[0] = '#';
	EXPECT_EQ(ENOEXEC, compile(file_of(&image), &binary, &table));
	EXPECT_EQ(ENOEXEC, compile(open("/", O_RDONLY), &binary, &table));
}

TEST(a_sparse_file_cannot_claim_millions_of_sections)
{
	struct image image = load_image(beside_test("workloads/walk_tour"));
	Elf64_Ehdr *header = (Elf64_Ehdr *)image.bytes;
	struct unwind_table *table;
	struct binary *binary;
	int fd;

	header->e_shnum = 0;
	((Elf64_Shdr *)(image.bytes + header->e_shoff))->sh_size = 1 << 26;
	fd = file_of(&image);
	ASSERT_EQ(0, ftruncate(fd, 1LL << 33));
	EXPECT_EQ(EBADMSG, compile(fd, &binary, &table));
}

TEST_HARNESS_MAIN
