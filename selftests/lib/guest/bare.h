/* SPDX-License-Identifier: GPL-2.0-only */
/* A session driven without the collector. Where these cannot do their job, they abort the case. */
#ifndef LIB_GUEST_BARE_H
#define LIB_GUEST_BARE_H

#include <ksonde/records.h>

#include "control/control.h"

#ifdef __aarch64__
#define SYSCALL_FUNCTION(name) "__arm64_sys_" name
#else
#define SYSCALL_FUNCTION(name) "__x64_sys_" name
#endif

struct bare_cpu {
	int fd;
	uint64_t blocks;
	uint64_t lost; /* as the last block had it */
	void *buffer;
};

struct bare {
	struct control *control;
	uint32_t id;
	uint32_t block_size;
	int directory;
	int cpu_count;
	struct bare_cpu *cpus;
};

typedef void bare_visitor(const struct ksonde_sample *sample, int cpu, void *context);

/* With this process as the target if @only_us, and a cgroup_fd of 0 taken for none. */
struct bare bare_create(struct session_request request, bool only_us);
/* The same, where a refusal is no surprise. Either way, @bare can be closed. */
struct error *bare_open(struct bare *bare, const struct session_request *request) MUST_CHECK;
void bare_close(struct bare *bare);
void bare_add(const struct bare *bare, struct source_request source);
void bare_command(const struct bare *bare, enum ksonde_command command);
struct ksonde_session_status bare_status(const struct bare *bare);
struct ksonde_source_status bare_source(const struct bare *bare, uint32_t source);

/* Reads what one CPU has ready, checks each block and record for sense, and counts samples. */
uint64_t bare_drain(struct bare *bare, int cpu, bare_visitor *visit, void *context);
/* The text of one of the session's files. */
char *bare_text(const struct bare *bare, const char *name);
/* One CPU's row in the session's status file. */
struct ksonde_accounts bare_cpu_accounts(const struct bare *bare, int cpu);

uint64_t all_lost(const struct ksonde_accounts *accounts);
/* Keeps the calling thread on @cpu. */
void pin_to_cpu(int cpu);

#endif
