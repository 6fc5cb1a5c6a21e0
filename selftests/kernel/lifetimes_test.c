// SPDX-License-Identifier: GPL-2.0-only
/* Suites: x86-6.1 x86-6.12-hardened arm64-hardened debug newest */
/*
 * Processes, code and files that come and go during a recording. The cases of a variant share one
 * recording of workloads/life_scenes.
 */
#include "lib/guest/marks.h"
#include "lib/run.h"

#include "kselftest_harness.h"

FIXTURE(scenes)
{
	struct captured run;
};

FIXTURE_VARIANT(scenes)
{
	const char *name;
	bool tables_ready;
	size_t brief_pairs;
};

/* The programs are new to the recording, so their first stacks are finished from copies. */
FIXTURE_VARIANT_ADD(scenes, command){ "command", false, 100 };
/* The programs are running already, so the kernel has their tables from the start. */
FIXTURE_VARIANT_ADD(scenes, machine){ "machine", true, 5 };

static void keep_running(const char *program)
{
	char *path = xasprintf("%s/%s", beside_test("workloads"), program);
	struct started keeper = start_shell("%s open %s.so await never", path, path);

	if (!started_says(&keeper, "waiting"))
		abort();
}

FIXTURE_SETUP(scenes)
{
	char *path = xasprintf("%s/ksonde.data", scratch_path(variant->name));

	if (access(path, F_OK)) {
		struct ran ran;

		if (variant->tables_ready) {
			keep_running("life_first");
			keep_running("life_second");
		}
		ran = run_shell("mkdir %s && cd %s && " RECORD_MARKS
				" -e kprobe:gcd %s -- sh -e %s %zu && rmmod latecomer",
				variant->name, variant->name, variant->tables_ready ? "-a" : "",
				beside_test("workloads/life_scenes"), variant->brief_pairs);
		ASSERT_STATUS(0, ran);
	}
	ASSERT_TRUE(captured_read(&self->run, path));
}

FIXTURE_TEARDOWN(scenes)
{
	captured_clear(&self->run);
}

/* For a scene whose files are all among those that are kept running. */
#define ASSERT_KNOWN_MARKS(expected, comm, pattern)                                      \
	({                                                                               \
		struct marks known_ = ASSERT_MARKS(expected, &self->run, comm, pattern); \
		if (variant->tables_ready)                                               \
			EXPECT_EQ(expected, known_.in_kernel);                           \
		known_.last->thread;                                                     \
	})

TEST_F(scenes, every_brief_process_has_its_stack_and_names)
{
	ASSERT_KNOWN_MARKS(variant->brief_pairs, "brief", MARK(first));
	ASSERT_KNOWN_MARKS(variant->brief_pairs, "brief", MARK(second));
}

TEST_F(scenes, forked_child_has_the_code_of_its_parent)
{
	struct captured_thread parent = ASSERT_KNOWN_MARKS(1, "parent", MARK(first));
	struct captured_thread child = ASSERT_KNOWN_MARKS(1, "child", MARK(first));

	ASSERT_KNOWN_MARKS(1, "child", CALL(second));
	EXPECT_NE(parent.pid, child.pid);
}

TEST_F(scenes, exec_changes_the_program_at_the_same_addresses)
{
	struct captured_thread before = ASSERT_KNOWN_MARKS(1, "exec", MARK(first));
	struct captured_thread after = ASSERT_KNOWN_MARKS(1, "exec", MARK(second));

	EXPECT_EQ(before.pid, after.pid);
}

TEST_F(scenes, reused_pid_is_another_program)
{
	struct captured_thread before = ASSERT_KNOWN_MARKS(1, "reused", MARK(first));
	struct captured_thread after = ASSERT_KNOWN_MARKS(1, "reused", MARK(second));

	EXPECT_EQ(before.pid, after.pid);
}

TEST_F(scenes, thread_that_outlives_the_main_one_keeps_its_code_and_gains_more)
{
	struct captured_thread survivor =
		ASSERT_KNOWN_MARKS(1, "survivor", IN_SURVIVOR "step_mark;" PART(first));

	ASSERT_KNOWN_MARKS(1, "survivor", IN_SURVIVOR "step_call;" PART(second));
	EXPECT_NE(survivor.pid, survivor.tid);
}

TEST_F(scenes, exec_by_another_thread_than_the_main_one_is_followed)
{
	struct captured_thread usurper = ASSERT_KNOWN_MARKS(1, "usurper", MARK(second));

	EXPECT_EQ(usurper.pid, usurper.tid);
}

TEST_F(scenes, samples_bear_the_name_that_the_thread_had_then)
{
	struct captured_thread before = ASSERT_KNOWN_MARKS(1, "before", MARK(first));
	struct captured_thread after = ASSERT_KNOWN_MARKS(2, "after", MARK(first));

	EXPECT_EQ(before.tid, after.tid);
}

TEST_F(scenes, library_at_the_address_of_a_closed_one_has_its_own_names)
{
	ASSERT_KNOWN_MARKS(3, "reopened", CALL(first));
	ASSERT_KNOWN_MARKS(2, "reopened", CALL(second));
}

TEST_F(scenes, code_moved_by_mremap_is_followed)
{
	ASSERT_KNOWN_MARKS(2, "moved", CALL(second));
}

TEST_F(scenes, code_moved_over_other_code_has_its_own_names)
{
	ASSERT_KNOWN_MARKS(1, "moved-over", CALL(first));
	ASSERT_KNOWN_MARKS(1, "moved-over", CALL(second));
}

TEST_F(scenes, deleted_program_has_names)
{
	ASSERT_MARKS(1, &self->run, "deleted", MARK(first));
}

TEST_F(scenes, replaced_program_and_its_replacement_have_their_own_names)
{
	ASSERT_MARKS(1, &self->run, "old-version", MARK(first));
	ASSERT_MARKS(1, &self->run, "new-version", MARK(second));
}

TEST_F(scenes, program_in_a_memfd_has_names)
{
	ASSERT_MARKS(1, &self->run, "memfd", MARK(second));
}

#define NAMELESS_IN(file) "[^;]*/" file "\\+0x[0-9a-f]+;"
#define NAMELESS_CALL(file) IN_MAIN "step_call;" NAMELESS_IN(file) NAMELESS_IN(file) "getppid;"

TEST_F(scenes, damaged_library_loses_its_names_and_nothing_else)
{
	ASSERT_MARKS(1, &self->run, "damaged", NAMELESS_CALL("astray.so"));
	ASSERT_MARKS(1, &self->run, "damaged", NAMELESS_CALL("garbled.so"));
	ASSERT_MARKS(1, &self->run, "damaged", MARK(first));
	ASSERT_MARKS(1, &self->run, "damaged", CALL(second));
}

TEST_F(scenes, programs_on_the_overlays_of_containers_that_are_gone_have_names)
{
	struct marks first = ASSERT_MARKS(1, &self->run, "boxed-first", MARK(first));
	struct marks second = ASSERT_MARKS(1, &self->run, "boxed-second", MARK(second));

	ASSERT_MARKS(1, &self->run, "boxed-first", CALL(second));
	/* Each knew itself as pid 1. */
	EXPECT_GT(first.last->thread.pid, 1);
	EXPECT_NE(first.last->thread.pid, second.last->thread.pid);
}

TEST_F(scenes, kernel_module_loaded_during_the_run_has_names)
{
	ASSERT_MARKS(1, &self->run, "insmod", ";latecomer_arrives;gcd$");
}

int main(int argc, char **argv)
{
	/* Made before the cases fork, it is the same for all of them. */
	scratch_directory();
	return test_harness_run(argc, argv);
}
