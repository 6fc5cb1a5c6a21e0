// SPDX-License-Identifier: GPL-2.0-only
/* Suites: torture */
/* Torture that takes a guest of its own kind, or long. selftests/guest/torture runs each case. */
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/mman.h>
#include <xxhash.h>

#include "base/idmap.h"
#include "kselftest_harness.h"
#include "lib/guest/faults.h"
#include "lib/guest/torture.h"
#include "lib/guest/trial.h"
#include "symbolize/kernel.h"

#define BATCH 2000

FIXTURE(stress)
{
	struct trial_plan plan;
	struct kernel_symbols *kernel;
};

FIXTURE_SETUP(stress)
{
	ASSERT_EQ(NULL, kernel_symbols_load("/proc/kallsyms", &self->kernel));
	trial_prepare();
	self->plan.storm = start_storm().pid;
	torture_begin(0);
}

FIXTURE_TEARDOWN(stress)
{
	EXPECT_TRUE(no_session_is_left());
}

/*
 * Only allocations with the module on the stack. That leaves out arming and disarming a
 * kprobe, where the kernel itself cannot cope with a failure and says so with a warning. The
 * debug kernel's own bookkeeping is spared too: no caller sees it fail.
 */
static struct ran aim_faults(const struct kernel_symbols *kernel)
{
	uint64_t first = UINT64_MAX, last = 0, spared = 0, after_spared = 0;

	for (size_t i = 0; i < kernel_symbols_count(kernel); i++) {
		struct kernel_symbol symbol = kernel_symbols_at(kernel, i);

		if (spared && !after_spared)
			after_spared = symbol.start;
		if (!strcmp(symbol.name, "ftrace_set_filter_ip"))
			spared = symbol.start;
		if (!strcmp(symbol.module, "ksonde")) {
			first = symbol.start < first ? symbol.start : first;
			last = symbol.start > last ? symbol.start : last;
		}
	}
	return run_shell(
		"set -e; cd /sys/kernel/debug; echo 1 >fail_usercopy/require-end;"
		"for cache in /sys/kernel/slab/*; do case $cache in *kmemleak*|*debug_objects*) ;;"
		" *) echo 1 >$cache/failslab;; esac; done; echo Y >failslab/cache-filter;"
		"echo 0 >fail_page_alloc/min-order; for kind in failslab fail_page_alloc; do"
		" echo 0 >$kind/verbose; echo N >$kind/ignore-gfp-wait;"
		" echo %#lx >$kind/require-start; echo %#lx >$kind/require-end;"
		" echo %#lx >$kind/reject-start; echo %#lx >$kind/reject-end; done",
		first, last + 4096, spared, after_spared);
}

TEST_F_TIMEOUT(stress, each_allocation_fails_in_turn, 7200)
{
	ASSERT_STATUS(0, aim_faults(self->kernel));
	/* Each pass then has the same threads and mappings to allocate for. */
	ASSERT_EQ(0, kill(self->plan.storm, SIGSTOP));
	self->plan.small = true;
	for (self->plan.mode = 0; self->plan.mode <= KSONDE_MODE_SCRIPT; self->plan.mode++) {
		uint64_t failures = 0, in_pass, passes = 0;

		do {
			torture_begin(self->plan.mode);
			faults_begin_pass();
			trial_perform(self->plan);
			in_pass = faults_end_pass();
			failures += in_pass;
			passes++;
		} while (in_pass);
		printf("# mode %u: %lu allocations failed in %lu sessions\n", self->plan.mode,
		       failures, passes);
		fflush(stdout);
		EXPECT_GT(failures, 20);
	}
}

/* The hooks allocate in the storm's threads and in workers, where no count can be kept. */
TEST_F_TIMEOUT(stress, allocations_fail_at_random_in_running_sessions, 7200)
{
	static const char *const failslab = "/sys/kernel/debug/failslab";
	const long plenty = 1000000000;
	uint64_t hits = 0, failures;

	ASSERT_STATUS(0, aim_faults(self->kernel));
	ASSERT_STATUS(0, run_shell("echo %ld >%s/times", plenty, failslab));
	while (torture_goes_on()) {
		struct trial trial = trial_begin(self->plan);

		ASSERT_STATUS(0, run_shell("echo 20 >%s/probability; storm once", failslab));
		trial_poke(&trial);
		ASSERT_STATUS(0, run_shell("echo 0 >%s/probability", failslab));
		trial_poke(&trial);
		hits += trial_end(&trial);
	}
	failures = plenty - strtol(run_shell("cat %s/times", failslab).out, NULL, 10);
	torture_end("sessions", hits, "hits accounted for");
	printf("# %lu allocations failed\n", failures);
	EXPECT_GT(failures, 0);
}

/* One of the limit, the default and something between. */
static uint32_t up_to(uint32_t limit)
{
	return pick(2) ? limit >> pick(2) * pick(12) : 0;
}

TEST_F_TIMEOUT(stress, the_largest_settings_work_or_are_refused, 7200)
{
	static const struct source_request sources[] = {
		{ KSONDE_SOURCE_PERF, "clock", PERF_TYPE_SOFTWARE,
		  .frequency = KSONDE_MAX_FREQUENCY },
		{ KSONDE_SOURCE_KRETPROBE, "_raw_spin_lock" },
		{ KSONDE_SOURCE_KRETPROBE, "handle_mm_fault" },
	};
	const void *zeros = mmap(NULL, 1 << 30, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t started = 0;

	while (torture_goes_on()) {
		struct session_request request = {
			.mode = pick(3) ? KSONDE_MODE_SAMPLE : KSONDE_MODE_CALLS,
			.cgroup_fd = -1,
			.unwind = pick(KSONDE_UNWIND_NONE),
			.max_frames = up_to(KSONDE_MAX_FRAMES),
			.copy_size = up_to(KSONDE_MAX_COPY_SIZE),
			.buffer_size = up_to(KSONDE_MAX_BUFFER_SIZE),
			.table_quota = pick(2) ? UINT64_MAX : 0,
			.uses = pick(2) ? KSONDE_USE_URETPROBES : 0,
			.active_returns = up_to(KSONDE_MAX_ACTIVE_RETURNS),
			.call_paths = up_to(KSONDE_MAX_CALL_PATHS),
		};
		struct error *error;
		struct bare bare;
		uint32_t number;

		error = bare_open(&bare, &request);
		if (!error) {
			error_free(control_add_source(bare.control, bare.id, &pick_from(sources),
						      &number));
			error_free(control_load_table(bare.control, bare.id, zeros, up_to(1 << 30),
						      &number));
			error = control_command(bare.control, bare.id, KSONDE_CMD_START);
		}
		if (!error) {
			started++;
			usleep(pick(3000000));
			bare_command(&bare, KSONDE_CMD_STOP);
		}
		error_free(error);
		bare_close(&bare);
		ASSERT_TRUE(no_session_is_left());
		/* Scripts ask for their memory in another way. */
		run_shell(
			"ksonde trace -D entries=%u -D stacks=%u -e 'kprobe:kfree { @[kstack] = hist(arg0); }' -c true",
			1 << (10 + pick(16)), 1 << (16 + pick(15)));
	}
	torture_end("sessions", started, "started");
	EXPECT_GT(started, 0);
	EXPECT_EQ(0, run_shell("dmesg | grep -e oom-killer -e 'allocation failure'").out[0]);
}

static uint64_t hash_of(const char *name)
{
	return XXH3_64bits(name, strcspn(name, " \n"));
}

/* Returns the functions that the module allowed. */
static uint64_t probe_batch(const struct kernel_symbols *kernel, const struct idmap *traceable,
			    pid_t storm, size_t *next, uint64_t *hits)
{
	struct session_request request = { pick(2) ? KSONDE_MODE_CALLS : KSONDE_MODE_SAMPLE,
					   .max_frames = 4, .call_paths = 1024 };
	struct bare bare = bare_create(request, false);
	struct ksonde_accounts accounts;
	uint64_t allowed = 0;
	uint32_t number;

	/* An emulator's CPUs take turns, so it would halve the speed of this. */
	kill(storm, SIGSTOP);
	for (; *next < kernel_symbols_count(kernel) && allowed < BATCH; ++*next) {
		struct kernel_symbol symbol = kernel_symbols_at(kernel, *next);
		struct source_request source = { KSONDE_SOURCE_KRETPROBE, symbol.name,
						 .address = symbol.start };
		struct error *error;

		if (!idmap_get(traceable, hash_of(symbol.name), 0))
			continue;
		if (!allowed)
			printf("# from %s\n", symbol.name);
		/* A return probe runs at the entry too, so the other kind is the exception. */
		error = control_add_source(bare.control, bare.id, &source, &number);
		if (error || !pick(8)) {
			error_free(error);
			source.kind = KSONDE_SOURCE_KPROBE;
			error = control_add_source(bare.control, bare.id, &source, &number);
		}
		allowed += !error;
		error_free(error);
	}
	fflush(stdout);
	bare_command(&bare, KSONDE_CMD_START);
	kill(storm, SIGCONT);
	set_second_cpu_online(false);
	set_second_cpu_online(true);
	/* Another session's kprobes, counters and uprobes come and go under them. */
	trial_perform((struct trial_plan){ getpid(), .small = true });
	bare_command(&bare, KSONDE_CMD_STOP);
	accounts = bare_status(&bare).accounts;
	insist(accounts.hits == accounts.delivered + accounts.filtered + all_lost(&accounts),
	       "the accounts do not balance");
	*hits += accounts.hits;
	bare_close(&bare);
	return allowed;
}

TEST_F_TIMEOUT(stress, every_allowed_function_is_probed, 7200)
{
	char *names = system_read("/sys/kernel/tracing/available_filter_functions");
	uint64_t functions = 0, hits = 0;
	struct idmap traceable = {};

	ASSERT_NE(NULL, names);
	for (char *name; (name = strsep(&names, "\n"));)
		idmap_set(&traceable, hash_of(name), 0, 1);
	for (size_t next = 0; next < kernel_symbols_count(self->kernel);)
		functions += probe_batch(self->kernel, &traceable, self->plan.storm, &next, &hits);
	printf("# %lu functions probed, %lu hits accounted for\n", functions, hits);
	EXPECT_GT(functions, 5000);
}

TEST_HARNESS_MAIN
