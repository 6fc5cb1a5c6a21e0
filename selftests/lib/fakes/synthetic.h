/* SPDX-License-Identifier: GPL-2.0-only */
/* Recordings with known contents, by the real writer. A relative name is in the scratch folder. */
#ifndef LIB_FAKES_SYNTHETIC_H
#define LIB_FAKES_SYNTHETIC_H

#include "recording/writer.h"

/* The objects that each window starts with. */
enum {
	SYNTHETIC_APP = 1,
	SYNTHETIC_LIBC,
	SYNTHETIC_KERNEL,
	SYNTHETIC_JIT,
	SYNTHETIC_UNKNOWN
};

#define SYNTHETIC_MS 1000000ULL

struct synthetic {
	struct recording_writer *writer;
	struct sink *sink;
	int fd;
	uint32_t frames;
	uint32_t nodes;
	uint32_t threads;
	/* The pattern of the next sample: at first event 0, with a complete user stack. */
	struct sink_sample next;
};

/* Gives the run, the event cpu-clock and a thread named "app". */
struct synthetic synthetic_start(const char *name);
struct synthetic synthetic_start_target(const char *name, const char *target);
struct synthetic synthetic_start_host(const char *name, const char *host);
void synthetic_window(struct synthetic *recording);
/* Later samples are this thread's. */
void synthetic_thread(struct synthetic *recording, const char *comm, const char *cgroup);
void synthetic_task(struct synthetic *recording, const struct sink_thread *thread);
uint32_t synthetic_frame(struct synthetic *recording, uint32_t object, const char *function);
uint32_t synthetic_node(struct synthetic *recording, uint32_t caller, uint32_t frame);
void synthetic_sample_at(struct synthetic *recording, uint32_t node, uint64_t weight);

/*
 * @stack has frames from the root, between spaces. A frame is in the app, unless it starts with
 * c: (libc), k: (kernel), j: (JIT) or u: (no mapping). "f>g" has g inlined into f, "f@12" is
 * at line 12 of app.c and not 7, and "0x1234" is an unnamed address, in a function that starts
 * at the multiple of 0x100 below it.
 */
void synthetic_sample(struct synthetic *recording, const char *stack, uint64_t weight);
/* A sample of the second event, which ends @ns after the sample before. */
void synthetic_wait(struct synthetic *recording, const char *stack, uint64_t ns,
		    struct ksonde_wait wait);

/* Closes a chunk, and returns the size of the file. */
uint64_t synthetic_flush(struct synthetic *recording);
uint64_t synthetic_finish(struct synthetic *recording);

/* Stacks of 25 frames that part at their fourth, in 5,000 functions. @rank may be NULL. */
void synthetic_large(const char *name, size_t samples, size_t stacks, const uint32_t *rank);

#endif
