// SPDX-License-Identifier: GPL-2.0-only
#include "lib/run.h"
#include "symbolize/kernel.h"
#include "symbolize/kernel_history.h"

#include "kselftest_harness.h"

#define CORE                                      \
	"0000000000000000 A fixed_percpu_data\n"  \
	"ffffffff81000000 T startup_64\n"         \
	"ffffffff81000000 T _stext\n"             \
	"ffffffff81000000 T _text\n"              \
	"ffffffff810000f0 T __pfx_schedule\n"     \
	"ffffffff81000100 T __sched_text_start\n" \
	"ffffffff81000100 T schedule\n"           \
	"ffffffff81000200 t __do_sys_getppid\n"   \
	"ffffffff81000200 T __x64_sys_getppid\n"  \
	"ffffffff81000200 T __ia32_sys_getppid\n" \
	"ffffffff81000300 W arch_cpu_idle\n"      \
	"ffffffff81000340 t $x\n"                 \
	"ffffffff81000400 T _etext\n"             \
	"ffffffff81001000 R linux_banner\n"       \
	"ffffffff82000000 T start_kernel\n"       \
	"ffffffff82000100 D init_data\n"
#define LOOP                                      \
	"ffffffffc0000100 t loop_last\t[loop]\n"  \
	"ffffffffc0000000 t loop_first\t[loop]\n" \
	"ffffffffc0000040 t $x\t[loop]\n"         \
	"ffffffffc0002000 d loop_data\t[loop]\n"
#define GENERATED                                                     \
	"ffffffffc0100000 t ftrace_trampoline\t[__builtin__ftrace]\n" \
	"ffffffffc0200000 t bpf_prog_6deef7357e7b4530_filter\t[bpf]\n"

static struct kernel_symbols *load(const char *text)
{
	struct kernel_symbols *symbols = NULL;

	error_free(kernel_symbols_load(scratch_file("kallsyms", text), &symbols));
	return symbols;
}

static char *at(const struct kernel_symbols *symbols, uint64_t address)
{
	struct kernel_symbol symbol;

	if (!kernel_symbols_find(symbols, address, &symbol))
		return "";
	return xasprintf("%s+%lx[%s]", symbol.name, address - symbol.start, symbol.module);
}

TEST(freed_init_code_does_not_name_the_module_that_took_its_place)
{
	struct kernel_symbols *symbols = load(CORE LOOP
					      "ffffffffc0010000 t ovl_open\t[overlay]\n"
					      "ffffffffc0000000 t ovl_init\t[overlay]\n"
					      "ffffffffc0000080 t ovl_setup\t[overlay]\n"
					      "ffffffffc0020000 t ovl_early\t[overlay]\n");

	EXPECT_STREQ("loop_first+4[loop]", at(symbols, 0xffffffffc0000004));
	EXPECT_STREQ("loop_first+84[loop]", at(symbols, 0xffffffffc0000084));
	EXPECT_STREQ("ovl_early+4[overlay]", at(symbols, 0xffffffffc0020004));
}

TEST(the_most_telling_alias_names_an_address)
{
	struct kernel_symbols *symbols = load(CORE);

	EXPECT_FALSE(kernel_symbols_hidden(symbols));
	EXPECT_STREQ("startup_64+0[]", at(symbols, 0xffffffff81000000));
	EXPECT_STREQ("schedule+ff[]", at(symbols, 0xffffffff810001ff));
	EXPECT_STREQ("__x64_sys_getppid+1[]", at(symbols, 0xffffffff81000201));
}

TEST(padding_and_mapping_symbols_name_nothing)
{
	struct kernel_symbols *symbols = load(CORE LOOP);

	EXPECT_STREQ("startup_64+f8[]", at(symbols, 0xffffffff810000f8));
	EXPECT_STREQ("arch_cpu_idle+50[]", at(symbols, 0xffffffff81000350));
	EXPECT_STREQ("loop_first+50[loop]", at(symbols, 0xffffffffc0000050));
}

TEST(every_alias_of_a_function_is_listed_and_no_data)
{
	struct kernel_symbols *symbols = load(CORE LOOP);
	char *all = " ";

	for (size_t i = 0; i < kernel_symbols_count(symbols); i++)
		all = xasprintf("%s%s ", all, kernel_symbols_at(symbols, i).name);
	EXPECT_CONTAINS(all, " __do_sys_getppid __x64_sys_getppid __ia32_sys_getppid ");
	EXPECT_CONTAINS(all, " start_kernel loop_first loop_last ");
	EXPECT_EQ(13, kernel_symbols_count(symbols));
}

TEST(an_address_outside_all_text_has_no_name)
{
	struct kernel_symbols *symbols = load(CORE LOOP GENERATED);

	EXPECT_STREQ("", at(symbols, 0x10));
	EXPECT_STREQ("", at(symbols, 0xffffffff81000400));
	EXPECT_STREQ("", at(symbols, 0xffffffff81001008));
	EXPECT_STREQ("", at(symbols, 0xffffffff82000100));
	EXPECT_STREQ("", at(symbols, 0xffffffffc0002000));
	EXPECT_STREQ("", at(symbols, 0xffffffffc0101000));
	EXPECT_STREQ("", at(symbols, 0xffffffffc0300000));
}

TEST(the_last_function_of_a_module_ends_with_the_module)
{
	struct kernel_symbols *symbols;

	scratch_file("modules", "big 12288 0 - Live 0xffffffffc0000000 (OE)\n");
	symbols = load(CORE "ffffffffc0000100 t big_last\t[big]\n");
	EXPECT_STREQ("big_last+2eff[big]", at(symbols, 0xffffffffc0002fff));
	EXPECT_STREQ("", at(symbols, 0xffffffffc0003000));
}

TEST(a_trampoline_keeps_its_tag_and_a_bpf_program_of_unknown_size_names_nothing)
{
	struct kernel_symbols *symbols = load(CORE GENERATED);

	EXPECT_STREQ("ftrace_trampoline+8[__builtin__ftrace]", at(symbols, 0xffffffffc0100008));
	EXPECT_STREQ("", at(symbols, 0xffffffffc0200008));
}

TEST(an_unloaded_module_keeps_its_names_until_its_addresses_are_reused)
{
	struct kernel_symbols *symbols = load(CORE LOOP);

	scratch_file("kallsyms", CORE);
	ASSERT_EQ(NULL, kernel_symbols_refresh(symbols));
	ASSERT_EQ(NULL, kernel_symbols_refresh(symbols));
	EXPECT_STREQ("loop_first+0[loop]", at(symbols, 0xffffffffc0000000));
	scratch_file("kallsyms", CORE "ffffffffc0000080 t tun_open\t[tun]");
	ASSERT_EQ(NULL, kernel_symbols_refresh(symbols));
	EXPECT_STREQ("tun_open+80[tun]", at(symbols, 0xffffffffc0000100));
	EXPECT_STREQ("", at(symbols, 0xffffffffc0000000));
	EXPECT_STREQ("schedule+0[]", at(symbols, 0xffffffff81000100));
}

TEST(a_module_names_no_sample_from_before_its_loading_or_after_its_unloading)
{
	struct kernel_symbols *symbols = load(CORE LOOP);
	struct period period = ALL_TIME, ignored = ALL_TIME;
	struct kernel_symbol found;

	kernel_symbols_note_module(symbols, "loop", true, 100);
	kernel_symbols_note_module(symbols, "loop", false, 200);
	EXPECT_FALSE(kernel_symbols_find_at(symbols, 0xffffffffc0000000, 99, &found, &ignored));
	EXPECT_FALSE(kernel_symbols_find_at(symbols, 0xffffffffc0000000, 200, &found, &ignored));
	EXPECT_TRUE(kernel_symbols_find_at(symbols, 0xffffffffc0000000, 150, &found, &period));
	EXPECT_EQ(100, period.from);
	EXPECT_EQ(199, period.until);
}

static const char *generated_at(const struct kernel_history *history, uint64_t address,
				uint64_t time)
{
	struct kernel_symbol found = { .name = "" };
	struct period period = ALL_TIME;

	kernel_history_find_at(history, address, time, &found, &period);
	return period_has(period, time) ? found.name : "outside its period";
}

TEST(generated_code_is_named_within_its_size_and_its_life)
{
	const struct generated_code old = { 0x1000, 0x100, .name = "old" };
	const struct generated_code new = { 0x1080, 0x100, .name = "new" };
	struct kernel_history history = { .known_since = 10 };

	kernel_history_unload(&history, old, 20);
	kernel_history_load(&history, new, 30);
	kernel_history_add_present(&history, new);
	EXPECT_STREQ("old", generated_at(&history, 0x1090, 19));
	EXPECT_STREQ("", generated_at(&history, 0x1090, 25));
	EXPECT_STREQ("new", generated_at(&history, 0x1090, 30));
	EXPECT_STREQ("", generated_at(&history, 0x1100, 19));
	EXPECT_STREQ("", generated_at(&history, 0x1180, 30));

	kernel_history_miss(&history, (struct period){ 40, 50 });
	EXPECT_STREQ("", generated_at(&history, 0x1090, 55));
	kernel_history_add_present(&history, new);
	EXPECT_STREQ("", generated_at(&history, 0x1090, 45));
	EXPECT_STREQ("new", generated_at(&history, 0x1090, 55));
}

TEST(hidden_addresses_leave_the_names_listed)
{
	struct kernel_symbols *symbols =
		load("0000000000000000 T schedule\n0000000000000000 t loop_first\t[loop]\n");

	EXPECT_TRUE(kernel_symbols_hidden(symbols));
	EXPECT_EQ(2, kernel_symbols_count(symbols));
	EXPECT_STREQ("", at(symbols, 0));
}

TEST(a_missing_file_is_an_error)
{
	struct kernel_symbols *symbols;
	struct error *error = kernel_symbols_load(scratch_path("none"), &symbols);

	ASSERT_NE(NULL, error);
	EXPECT_EQ(ENOENT, error->code);
}

static struct kernel_symbols *load_running(void)
{
	struct kernel_symbols *symbols = NULL;

	error_free(kernel_symbols_load_running(scratch_path("."), scratch_path("cache"), &symbols));
	return symbols;
}

static bool comes_from_cache_after(const char *command)
{
	load_running();
	return !run_shell("%s", command).status && kernel_symbols_lack_fleeting(load_running());
}

TEST(the_cache_serves_until_the_kernel_or_a_module_is_another)
{
	struct kernel_symbols *symbols;

	run_shell("mkdir -p proc/sys/kernel/random sys/module/loop");
	scratch_file("proc/sys/kernel/random/boot_id", "first\n");
	scratch_file("proc/modules", "loop 12288 0 - Live 0xffffffffc0000000\n");
	scratch_file("proc/kallsyms", CORE LOOP GENERATED);
	EXPECT_FALSE(kernel_symbols_lack_fleeting(load_running()));

	symbols = load_running();
	ASSERT_TRUE(kernel_symbols_lack_fleeting(symbols));
	EXPECT_CONTAINS(at(symbols, 0xffffffff81000101), "schedule");
	EXPECT_CONTAINS(at(symbols, 0xffffffffc0000101), "loop_last");
	EXPECT_EQ(NULL, strstr(at(symbols, 0xffffffffc0100001), "ftrace_trampoline"));
	ASSERT_EQ(NULL, kernel_symbols_refresh(symbols));
	EXPECT_CONTAINS(at(symbols, 0xffffffffc0100001), "ftrace_trampoline");

	EXPECT_TRUE(comes_from_cache_after("sed -i 's/ 0 - / 1 - /' proc/modules"));
	EXPECT_FALSE(comes_from_cache_after("cd sys/module && mv loop old && mkdir loop"));
	EXPECT_FALSE(comes_from_cache_after("echo second >proc/sys/kernel/random/boot_id"));
	EXPECT_FALSE(comes_from_cache_after("truncate -s -1 cache/table-*"));
	EXPECT_FALSE(comes_from_cache_after("sed -i 's/^ffffffff......../0/' proc/kallsyms"));
}

TEST(a_trampoline_is_named_without_reading_all_symbols_again)
{
	struct kernel_symbols *symbols;
	struct kernel_symbol found;

	run_shell("mkdir -p proc/sys/kernel/random sys/kernel/tracing");
	scratch_file("proc/sys/kernel/random/boot_id", "first\n");
	scratch_file("proc/modules", "");
	scratch_file("proc/kallsyms", CORE GENERATED);
	scratch_file("sys/kernel/tracing/enabled_functions",
		     "copy_vma (1) R\ttramp: 0xffffffffc0900000 (handler+0x0/0x1c0)\n");
	load_running();
	symbols = load_running();

	ASSERT_TRUE(kernel_symbols_find_anew(symbols, 0xffffffffc0900040, &found));
	EXPECT_STREQ("ftrace_trampoline", found.name);

	scratch_file("sys/kernel/tracing/enabled_functions", "f (1)\ttramp: 0xffffffffc0a00000\n");
	kernel_symbols_note_trampolines(symbols);
	scratch_file("sys/kernel/tracing/enabled_functions", "");
	EXPECT_TRUE(kernel_symbols_find_anew(symbols, 0xffffffffc0a00040, &found));
	EXPECT_TRUE(kernel_symbols_lack_fleeting(symbols));

	ASSERT_TRUE(kernel_symbols_find_anew(symbols, 0xffffffffc0100001, &found));
	EXPECT_STREQ("ftrace_trampoline", found.name);
	EXPECT_FALSE(kernel_symbols_lack_fleeting(symbols));
}

TEST_HARNESS_MAIN
