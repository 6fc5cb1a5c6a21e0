// SPDX-License-Identifier: GPL-2.0-only
/* Arguments and results have their declared types, whatever else their registers hold. */
#include "kselftest_harness.h"
#include "lib/run.h"
#include "lib/vm/scripted.h"

#define JUNK 0x5a5a5a5a00000000ULL
#define INT_REGISTER(number) ((uint64_t)(uint32_t)(number))

static const char *output_after(const char *text, const char *source, struct vm_host_hit hit)
{
	struct scripted *scripted = xcalloc(1, sizeof(*scripted));

	scripted_begin(scripted, text);
	scripted_hit(scripted, source, hit);
	return scripted_end(scripted);
}

static const char *printed(const char *function, const char *expression, uint64_t retval)
{
	return output_after(xasprintf("kretprobe:%s { print(%s); }", function, expression),
			    xasprintf("<%s", function), (struct vm_host_hit){ .retval = retval });
}

static const char *mistake_in(const char *text)
{
	return scripted_compile(xcalloc(1, sizeof(struct scripted)), text) ?: "no mistake";
}

TEST(a_result_has_the_width_and_sign_of_its_type)
{
	EXPECT_STREQ("(-2, 1)\n", printed("gives_int", "(retval, retval < 0)", INT_REGISTER(-2)));
	EXPECT_STREQ("-70000\n", printed("gives_int", "retval", JUNK | INT_REGISTER(-70000)));
	EXPECT_STREQ("4294967294\n", printed("gives_unsigned", "retval", -2));
	EXPECT_STREQ("1\n", printed("gives_unsigned", "retval == -2", INT_REGISTER(-2)));
	EXPECT_STREQ("4294967294\n", printed("gives_long", "retval", INT_REGISTER(-2)));
	EXPECT_STREQ("0\n", printed("gives_long", "retval == -2", INT_REGISTER(-2)));
	EXPECT_STREQ("18446744073709551614\n", printed("gives_size", "retval", -2));
	EXPECT_STREQ("0\n", printed("gives_bool", "retval", 0xffffff00));
	EXPECT_STREQ("4294967294\n", printed("fs:twin", "retval", -2));
	EXPECT_STREQ("5000000000\n",
		     output_after("kr:gives_long { printf(\"%d\\n\", retval); }", "<gives_long",
				  (struct vm_host_hit){ .retval = 5000000000 }));
}

TEST(a_pointer_has_its_members_and_shows_an_error_as_negative)
{
	struct scripted_task task = { .pid = 41 };

	EXPECT_STREQ("(41, 41, 8)\n",
		     output_after("kr:gives_task { $t = 0; $t = retval;"
				  "print((retval->pid, $t->pid, retval + 8 - retval)); }",
				  "<gives_task",
				  (struct vm_host_hit){ .retval = (uintptr_t)&task,
							.readable = { { &task, sizeof(task) } } }));
	EXPECT_STREQ("(-12, 1)\n", printed("gives_task", "(retval, retval < 0)", -12));
	EXPECT_CONTAINS(mistake_in("kr:gives_task, kr:gives_pair { @ = retval; @->pid; }"),
			"no members");
}

TEST(a_result_of_unknown_type_shows_an_error_as_negative_unless_it_is_cast)
{
	EXPECT_STREQ("(-1, 1)\n", printed("vfs_read", "(retval, retval < 0)", INT_REGISTER(-1)));
	EXPECT_STREQ("-4095\n", printed("vfs_read", "retval", INT_REGISTER(-4095)));
	EXPECT_STREQ("4294963200\n", printed("vfs_read", "retval", INT_REGISTER(-4096)));
	EXPECT_STREQ("4294967296\n", printed("vfs_read", "retval", 1ULL << 32));
	EXPECT_STREQ("-1\n", printed("vfs_read", "retval", -1));
	EXPECT_STREQ("4294967295\n", printed("vfs_read", "(uint64)retval", INT_REGISTER(-1)));
	EXPECT_STREQ("1\n", printed("vfs_read", "retval == -70000", INT_REGISTER(-70000)));
}

TEST(namesakes_do_not_get_the_one_prototype_that_btf_has)
{
	EXPECT_STREQ("4294967296\n4294967296\n", printed("twin", "retval", 1ULL << 32));
}

TEST(each_function_of_a_glob_has_its_own_type)
{
	static const char *const names[] = { "int",  "unsigned", "long",    "size",
					     "bool", "task",	 "nothing", "pair" };
	struct scripted scripted = {};

	scripted_begin(&scripted, "kr:gives_* { @[func] = retval; @least = min(retval); }");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		scripted_hit(&scripted, xasprintf("<gives_%s", names[i]),
			     (struct vm_host_hit){ .retval = INT_REGISTER(-2) });
	EXPECT_STREQ("@[gives_int]: -2\n@[gives_nothing]: 0\n@[gives_bool]: 254\n"
		     "@[gives_long]: 4294967294\n@[gives_pair]: 4294967294\n"
		     "@[gives_size]: 4294967294\n@[gives_task]: 4294967294\n"
		     "@[gives_unsigned]: 4294967294\n@least: -2\n",
		     scripted_end(&scripted));
}

TEST(a_filter_has_the_same_types)
{
	const struct vm_host_hit hit = { .retval = INT_REGISTER(-70000) };
	struct scripted scripted = { .filter_event = "kretprobe:gives_*" };

	scripted_begin(&scripted, "retval < 0");
	EXPECT_EQ(1, scripted_hit(&scripted, "<gives_int", hit));
	EXPECT_EQ(0, scripted_hit(&scripted, "<gives_long", hit));
	EXPECT_EQ(0, scripted_hit(&scripted, "<gives_nothing", hit));
}

TEST(integer_arguments_have_their_types_up_to_one_that_takes_two_registers)
{
	const struct vm_host_hit hit = {
		.arguments = { INT_REGISTER(-100), -3, JUNK | 7, -1 },
		.entry_arguments = { INT_REGISTER(-100) },
	};

	EXPECT_STREQ("(-100, -3, 7, 18446744073709551615)\n",
		     output_after("k:gives_int { print((arg0, arg1, arg2, arg3)); }", "gives_int",
				  hit));
	EXPECT_STREQ("-100\n",
		     output_after("kr:gives_int { print(entry(arg0)); }", "<gives_int", hit));
	EXPECT_STREQ("18446744073709551613\n",
		     output_after("k:gives_unsigned { print(arg1); }", "gives_unsigned", hit));
	EXPECT_STREQ("(1, 1, 0, 0)\n",
		     output_after("k:vfs_read { print((arg0 == -100, -3 == arg1, arg0 != -100,"
				  "arg0 == -3)); }",
				  "vfs_read", hit));
}

TEST(a_test_that_the_type_decides_is_a_mistake)
{
	EXPECT_CONTAINS(mistake_in("kr:gives_size /retval < 0/ {}"), "1:16: this is unsigned in");
	EXPECT_CONTAINS(mistake_in("kr:gives_bool /0 <= retval/ {}"), "never below 0");
	EXPECT_CONTAINS(mistake_in("k:vfs_read /arg0 < 0/ {}"), "cast it to int32 or int64");
	EXPECT_CONTAINS(mistake_in("kr:gives_nothing { @ = retval; }"), "returns nothing");
	EXPECT_STREQ("no mistake", mistake_in("kr:gives_size /(int64)retval < 0/ {}"));
	EXPECT_STREQ("no mistake", mistake_in("kr:gives_size /retval > 0/ {}"));
}

TEST_HARNESS_MAIN
