// SPDX-License-Identifier: GPL-2.0-only
/* What the recorder makes of files that change or are slow, which needs no module. */
#include <errno.h>
#include <fcntl.h>
#include <ksonde/file_head.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "collect/drain.h"
#include "lib/fakes/resolving.h"
#include "lib/run.h"
#include "loader/file_jobs.h"

#include "kselftest_harness.h"

/* A copy of /bin/true, with or without its build ID, and a twin that differs in one byte. */
#define WITH_ID "cp /bin/true built"
#define WITHOUT_ID "objcopy -R .note.gnu.build-id /bin/true built"
#define TWIN_AT(offset) "cp built twin; printf '\\252' | dd of=twin bs=1 conv=notrunc seek=" offset
#define COPY_TWIN "touch -r prog twin; cp -p twin prog"

/* As the module and the job that opens the file make it. */
static struct file_stamp stamp_of(int fd)
{
	__u64 head[KSONDE_HEAD_WORDS];
	struct file_stamp stamp;
	struct stat status;

	if (fstat(fd, &status) || pread(fd, head, sizeof(head), 0) != sizeof(head))
		abort();
	stamp = (struct file_stamp){ status.st_size, 1000500000000,
				     status.st_ctim.tv_sec * NS_PER_SECOND + status.st_ctim.tv_nsec,
				     ksonde_head_hash(head, sizeof(head)) };
	file_stamp_complete(&stamp, fd);
	/* So that any change gets a later ctime. */
	while (clock_ns(CLOCK_REALTIME_COARSE) <= (uint64_t)stamp.changed)
		usleep(1000);
	return stamp;
}

/* The error code of reading the program that @build makes, if @change has run since its mapping. */
static int read_after(const char *build, const char *change)
{
	static const struct names_options options = { .recording = true };
	struct file_job job = { .file = KSONDE_FILE_FIRST, .path = "prog", .names = &options };

	if (run_shell("%s && rm -f prog && cp built prog && touch -d @1000.5 prog", build).status)
		abort();
	job.fd = open(scratch_path("prog"), O_RDONLY | O_CLOEXEC);
	job.stamp = stamp_of(job.fd);
	run_shell("%s", change);
	file_job_read(&job.job, NULL);
	if (!job.error == !job.reader)
		abort();
	return job.error ? job.error->code : 0;
}

TEST(a_file_is_read_unless_it_was_overwritten_in_place)
{
	EXPECT_EQ(0, read_after(WITH_ID, "chmod 700 prog; mv prog other"));
	EXPECT_EQ(0, read_after(WITHOUT_ID, "chmod 700 prog; mv prog other"));
	EXPECT_EQ(0, read_after(WITH_ID, "rm prog; cp /bin/sh prog"));
	EXPECT_EQ(ESTALE, read_after(WITH_ID, "cp /bin/true prog"));
	EXPECT_EQ(ESTALE, read_after(WITH_ID, "cp /bin/sh prog; touch -d @1000.5 prog"));
	EXPECT_EQ(ESTALE, read_after(WITH_ID, "true >prog"));
}

TEST(another_build_of_the_same_size_and_mtime_is_not_read)
{
	EXPECT_EQ(ESTALE, read_after(WITH_ID, TWIN_AT("4000") ";" COPY_TWIN));
	EXPECT_EQ(ESTALE, read_after(WITHOUT_ID, TWIN_AT("20000") ";" COPY_TWIN));
	EXPECT_EQ(ESTALE, read_after(WITHOUT_ID, TWIN_AT("20000") ";" COPY_TWIN "; rm prog"));
}

TEST(giving_up_on_a_file_brings_a_notice)
{
	struct buffers buffers = { .journal_fd = -1 };
	struct notices notices = {};
	struct drain drain = { .buffers = &buffers, .notices = &notices };
	struct resolving it;
	struct wake wake;

	resolving_start(&it, (struct resolver_options){});
	it.slow = true;
	drain.resolver = it.resolver;
	ASSERT_EQ(NULL, workers_create(&drain.workers));
	drain.namer = namer_create(&it.out.sink, drain.workers);
	feed_space(it.resolver, 1, 0);
	resolving_map(&it, 1, 1, FILE_A, 0x10000, 0x1000, 0);
	while (resolver_waiting_bytes(it.resolver) < 12 << 20)
		resolving_sample(&it, 1, 1, 0x10010);
	while (resolver_waiting_bytes(it.resolver))
		ASSERT_EQ(NULL, drain_wait(&drain, -1, &wake));
	EXPECT_STREQ("a+0x10", resolving_last(&it));
	ASSERT_EQ(1, notices.held.count);
	EXPECT_CONTAINS(notices.held.items[0], "too many samples waited for a to be read");
}

TEST_HARNESS_MAIN
