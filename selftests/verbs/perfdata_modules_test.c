// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 x86-6.12 arm64 newest */
/* A perf.data from an earlier boot of the running kernel, where ksonde.ko lay elsewhere. */
#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include "lib/fakes/perf_file.h"
#include "lib/run.h"

#include "kselftest_harness.h"

#define OLD_KERNEL 0xffff000010000000
#define OLD_MODULE 0xffff000020000000

/* As the newest perf maps kernel code: with its build ID, which the header then lacks. */
static void map_with_build_id(struct perf_file *file, uint64_t start, const char *path,
			      const char *notes_path)
{
	struct perf_file_record record = {
		.type = PERF_RECORD_MMAP2,
		.misc = PERF_RECORD_MISC_KERNEL | PERFDATA_MISC_MMAP_BUILD_ID,
		.ids = { -1 },
		.id_count = 2,
		.words = { start, 1 << 20, start, PERFDATA_BUILD_ID_BYTES },
		.word_count = 7,
		.text = path,
	};
	const Elf64_Nhdr header = { sizeof("GNU"), PERFDATA_BUILD_ID_BYTES, NT_GNU_BUILD_ID };
	AUTO_CLOSE int fd = open(notes_path, O_RDONLY);
	char notes[4096] = {}, *note;

	note = memmem(notes, read(fd, notes, sizeof(notes)) > 0 ? sizeof(notes) : 0, &header,
		      sizeof(header));
	if (!note)
		abort();
	memcpy((char *)&record.words[3] + 4, note + sizeof(header) + sizeof("GNU"),
	       PERFDATA_BUILD_ID_BYTES);
	perf_file_record(file, &record);
}

TEST(a_module_is_named_by_the_build_id_of_its_mapping)
{
	char *name, *line = run_shell("grep -i ' t ks_.*ksonde]' /proc/kallsyms | sort | tail -n 1")
				    .out;
	uint64_t text = strtoull(run_shell("cat /sys/module/ksonde/sections/.text").out, NULL, 16);
	uint64_t chain[] = { PERF_CONTEXT_KERNEL, OLD_MODULE + strtoull(line, &name, 16) - text };
	struct perf_file file = { { { "cycles", .period = 1 } } };

	ASSERT_STRNE("", line);
	name += strlen(" t ");
	perf_file_open(&file, scratch_path("ksonde.data"));
	perf_file_exec(&file, 100, "app");
	map_with_build_id(&file, OLD_KERNEL, "[kernel.kallsyms]_stext", "/sys/kernel/notes");
	map_with_build_id(&file, OLD_MODULE, "/lib/modules/ksonde.ko",
			  "/sys/module/ksonde/notes/.note.gnu.build-id");
	perf_file_sample(&file, &(struct perf_file_sample){ .pid = 100, .ip = chain[1], chain, 2 });
	perf_file_close(&file);
	EXPECT_STREQ(xasprintf("app;%s_[k] 1\n", strsep(&name, "\t")),
		     run_shell("ksonde export -f folded").out);
}

TEST_HARNESS_MAIN
