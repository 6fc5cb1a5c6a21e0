/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The generic netlink interface of ksonde.ko.
 *
 * Every command needs CAP_SYS_ADMIN in the initial user namespace (EPERM) and
 * works from any network namespace. A refusal carries an extended-ack message.
 * Pids are those of the caller's pid namespace.
 *
 * A session belongs to the socket that created it and ends when that socket
 * closes. Other sockets of the same process may drive it too; anyone else gets
 * EACCES, except from GET_SOURCES and STOP. A detached session belongs to nobody,
 * and any caller may drive it. An unknown session is ESRCH.
 *
 * A profile goes: CREATE, ADD_SOURCE..., SCAN, give tables to the files that
 * the journal names, START, (FLUSH and read)..., STOP, read the rest, DESTROY.
 * records.h describes what is read.
 *
 * Numbers are never reused, and structs only grow at their end.
 */
#ifndef _UAPI_KSONDE_CONTROL_H
#define _UAPI_KSONDE_CONTROL_H

#include <linux/types.h>

#define KSONDE_RELEASE "0.1.0"
#define KSONDE_FAMILY_NAME "ksonde"
/* The family's version. It changes only if an older tool could no longer work. */
#define KSONDE_INTERFACE_VERSION 2

/* Limits. A request beyond one gets ERANGE and a message that names it. */
#define KSONDE_MAX_SESSIONS 64
#define KSONDE_MAX_SOURCES 16384
#define KSONDE_MAX_TARGET_IDS 4096
#define KSONDE_MAX_FRAMES 4096
#define KSONDE_MAX_COPY_SIZE 1048576
#define KSONDE_MIN_BUFFER_SIZE 16384
#define KSONDE_MAX_BUFFER_SIZE 1073741824
#define KSONDE_MAX_FREQUENCY 25000
#define KSONDE_MIN_CLOCK_PERIOD 40000
#define KSONDE_MIN_BUSY_PERIOD 10000 /* a hardware event that could come every cycle */
#define KSONDE_MIN_PMU_PERIOD 100 /* cache and branch misses, by their generic names */
#define KSONDE_MAX_ACTIVE_RETURNS 1048576
#define KSONDE_MAX_SITES 1024 /* of one user function */
#define KSONDE_MAX_SESSION_SITES 262144
#define KSONDE_MAX_RETURN_SITES 65536 /* that a session watches after tail calls */
#define KSONDE_MAX_OPERANDS 12
#define KSONDE_MAX_OPEN_SPANS 64 /* in one thread; beyond that the oldest is unwound, or missed */
#define KSONDE_MAX_CALL_COUNTERS 4
#define KSONDE_MAX_CALL_PATHS 1048576
#define KSONDE_MAX_SWITCH_COUNTERS 16
#define KSONDE_MAX_CHUNK_SIZE 32768
#define KSONDE_NAME_SIZE 576

#define KSONDE_DEFAULT_FRAMES 1024
#define KSONDE_DEFAULT_COPY_SIZE 131072
#define KSONDE_DEFAULT_BUFFER_SIZE (8 << 20) /* per CPU, while the total allows */
#define KSONDE_DEFAULT_BUFFER_TOTAL (128 << 20)
#define KSONDE_DEFAULT_TABLE_QUOTA (128 << 20)
#define KSONDE_DEFAULT_MAX_OVERHEAD 50
#define KSONDE_DEFAULT_ACTIVE_RETURNS 8192

enum ksonde_command {
	KSONDE_CMD_UNSPEC,
	/* Replies RELEASE and ABILITIES. */
	KSONDE_CMD_GET_INFO,
	/* Dump: one SESSION_STATUS for each session. */
	KSONDE_CMD_GET_SESSIONS,
	/* Dump of SESSION: NAME and SOURCE_STATUS for each source; of one CPU if given. */
	KSONDE_CMD_GET_SOURCES,
	/* Dump of a counting SESSION: a COUNT for each source and row, since START. */
	KSONDE_CMD_GET_COUNTS,
	/*
	 * Takes MODE, a target, and optionally UNWIND, MAX_FRAMES, COPY_SIZE,
	 * BUFFER_SIZE, TABLE_QUOTA, MAX_OVERHEAD, USES, ACTIVE_RETURNS,
	 * SLOWER_THAN, ONLY_ERRORS and CALL_PATHS. Replies SESSION_STATUS.
	 *
	 * The target is one of PIDS, TIDS and CGROUP_FD, or else the whole
	 * machine; CPUS narrows any of them. PIDS includes every thread and
	 * process that they start from now on. With ON_EXEC, a task counts only
	 * from its next exec. Tasks that have ended are skipped. ESRCH: none is
	 * left. ENOMEM: the buffers would take too much of the free memory.
	 */
	KSONDE_CMD_CREATE,
	/*
	 * Takes SESSION, SOURCE_KIND, NAME and the attributes of that kind, before
	 * ATTACH and START. Replies SOURCE; sources are numbered from 0 in the order
	 * added, and a refusal leaves the session as it was.
	 * EOPNOTSUPP: this machine lacks the event, or cannot sample it.
	 * ENOENT: no such function, or its module is loading or unloading.
	 * EINVAL: unsafe to probe.
	 */
	KSONDE_CMD_ADD_SOURCE,
	/*
	 * Describes the target's running processes in the journal of SESSION.
	 * EAGAIN: the journal is full; read it and ask again.
	 */
	KSONDE_CMD_SCAN,
	/* Starts the events of SESSION, once. ENOSPC: more events than counters. */
	KSONDE_CMD_START,
	/* Makes everything that SESSION has written so far readable. */
	KSONDE_CMD_FLUSH,
	/* Ends the events of SESSION for good, and flushes. Its accounts and data remain. */
	KSONDE_CMD_STOP,
	/* Stops SESSION and removes it. */
	KSONDE_CMD_DESTROY,
	/*
	 * Ends the hold on FILE of SESSION and replies FD, an O_PATH descriptor with
	 * close-on-exec. Open it again through /proc/self/fd to read the file.
	 * ENOENT: the file is not held, or no longer.
	 */
	KSONDE_CMD_OPEN_FILE,
	/*
	 * Replies the FILE that mappings of the regular file at FD will have, so that
	 * it can get its table before it runs. It is journalled like any other.
	 */
	KSONDE_CMD_ADD_FILE,
	/*
	 * Gives FILE its TABLE, once (EEXIST). Without TABLE it says that the file has
	 * no call-frame information, and its code is walked by frame pointer. Until
	 * then, a walk that reaches the file falls back to a stack copy. DATA describes
	 * the language runtime that the file holds, as runtime.h tells (EINVAL).
	 * For moved text, ADDRESS is an address in it less its offset in the file.
	 */
	KSONDE_CMD_BIND_FILE,
	/* Makes room for a table of SIZE bytes and replies TABLE. EDQUOT: over quota. */
	KSONDE_CMD_BEGIN_TABLE,
	/* Appends DATA to TABLE. */
	KSONDE_CMD_WRITE_TABLE,
	/* Validates TABLE (EINVAL), after which it can be bound to any number of files. */
	KSONDE_CMD_COMMIT_TABLE,
	/* Forgets TABLE. Its memory returns to the quota with the last file bound to it. */
	KSONDE_CMD_DROP_TABLE,
	/*
	 * Puts probes of SESSION in place for about a tenth of a second, with no events
	 * yet. Replies SOURCE, the number of sources done. START does what is left, so
	 * this only serves to show progress and to stop half way.
	 */
	KSONDE_CMD_ATTACH,
	/* Takes the probe SOURCE of a running SESSION away for good. Its accounts remain. */
	KSONDE_CMD_MUTE_SOURCE,
	/*
	 * Dump of a SESSION that times calls: a FUNCTION for each source that has been
	 * called. With DETAIL, then each BUCKET and each PATH, in no order.
	 */
	KSONDE_CMD_GET_CALLS,
	/* bytecode.h describes these six. Each takes SESSION. */
	KSONDE_CMD_LOAD_SCRIPT,
	KSONDE_CMD_BIND_PROGRAMS,
	KSONDE_CMD_RUN_PROGRAM,
	KSONDE_CMD_READ_MAP,
	KSONDE_CMD_GET_SCRIPT,
	KSONDE_CMD_DETACH,
	__KSONDE_CMD_COUNT
};

enum ksonde_attribute {
	KSONDE_A_UNSPEC,
	KSONDE_A_RELEASE, /* string */
	KSONDE_A_ABILITIES, /* u32, enum ksonde_ability */
	KSONDE_A_SESSION, /* u32 */
	KSONDE_A_SESSION_STATUS, /* struct ksonde_session_status */
	KSONDE_A_SOURCE_STATUS, /* struct ksonde_source_status */
	KSONDE_A_COUNT, /* struct ksonde_count */
	KSONDE_A_CPU, /* u32 */

	KSONDE_A_MODE, /* u32, enum ksonde_mode */
	KSONDE_A_PIDS, /* array of u32 */
	KSONDE_A_TIDS, /* array of u32 */
	KSONDE_A_CGROUP_FD, /* u32, a directory of the cgroup v2 hierarchy */
	KSONDE_A_CPUS, /* array of u32; in ADD_SOURCE, the CPUs that have this PMU */
	KSONDE_A_ON_EXEC, /* flag */
	KSONDE_A_UNWIND, /* u32, enum ksonde_unwind */
	KSONDE_A_MAX_FRAMES, /* u32, for the kernel and the user stack each */
	KSONDE_A_COPY_SIZE, /* u32, most stack bytes in one fallback */
	KSONDE_A_BUFFER_SIZE, /* u32, bytes per CPU */
	KSONDE_A_TABLE_QUOTA, /* u64, bytes */
	KSONDE_A_MAX_OVERHEAD, /* u32, percent of one CPU; 100 turns the guard off */

	KSONDE_A_SOURCE, /* u32 */
	KSONDE_A_SOURCE_KIND, /* u32, enum ksonde_source_kind */
	KSONDE_A_NAME, /* string, printable; a probe's function, or MODULE:FUNCTION */
	KSONDE_A_PERF_TYPE, /* u32, as in struct perf_event_attr */
	KSONDE_A_PERF_CONFIG, /* u64 */
	KSONDE_A_PERF_CONFIG1, /* u64 */
	KSONDE_A_PERF_CONFIG2, /* u64 */
	KSONDE_A_PERF_EXCLUDE, /* u32, enum ksonde_exclude */
	KSONDE_A_PERIOD, /* u64; a sampled counter takes this or FREQUENCY */
	KSONDE_A_FREQUENCY, /* u32, Hz */
	KSONDE_A_ADDRESS, /* u64, picks among functions that share a NAME */
	KSONDE_A_ACTIVE_RETURNS, /* u32, calls followed at once: kernel ones, and as many user ones */

	KSONDE_A_FILE, /* u32 */
	KSONDE_A_FD, /* u32 */
	KSONDE_A_TABLE, /* u32 */
	KSONDE_A_SIZE, /* u32 */
	KSONDE_A_DATA, /* bytes, at most KSONDE_MAX_CHUNK_SIZE */

	KSONDE_A_OFFSET, /* u64, of a uprobe's instruction in the file at FD */
	KSONDE_A_USES, /* u32, enum ksonde_use */
	KSONDE_A_SLOWER_THAN, /* u64, ns; shorter returns and waits are filtered */
	KSONDE_A_ONLY_ERRORS, /* flag; returns are filtered unless -4095 to -1, as long or int */
	KSONDE_A_CALL_PATHS, /* u32, the most paths to keep; none by default */
	KSONDE_A_DETAIL, /* flag */
	KSONDE_A_FUNCTION, /* struct ksonde_calls */
	KSONDE_A_PATH, /* struct ksonde_calls */
	KSONDE_A_BUCKET, /* struct ksonde_bucket */

	KSONDE_A_PROGRAM, /* u32 */
	KSONDE_A_MAP, /* u32 */
	KSONDE_A_MAP_ACTION, /* u32, enum ksonde_map_action */
	KSONDE_A_CURSOR, /* u32 */

	KSONDE_A_SITES, /* array of struct ksonde_site */
	KSONDE_A_IN_GO, /* flag; the function has its goroutine in a register, and its stack moves */
	KSONDE_A_IS_CALLED, /* flag; OFFSET is the first instruction after a call */
	KSONDE_A_SEMAPHORE, /* u64, the offset at FD of a 16-bit count, raised while the probe is in */
	KSONDE_A_OPERANDS, /* array of struct ksonde_operand */
	KSONDE_A_FAMILY, /* u32; a uretprobe passes over the calls made by those of its own family */
	KSONDE_A_OPENS_SPAN, /* u32, the source that first opened this span; it may be the new one */
	KSONDE_A_CLOSES_SPAN, /* u32, likewise */
	__KSONDE_A_COUNT
};

#define KSONDE_A_MAX (__KSONDE_A_COUNT - 1)

enum ksonde_ability {
	KSONDE_CAN_PERF = 1 << 0,
	KSONDE_CAN_KPROBE = 1 << 1,
	KSONDE_CAN_KRETPROBE = 1 << 2,
	KSONDE_CAN_UNWIND_TABLES = 1 << 3,
	KSONDE_CAN_COUNT = 1 << 4,
	KSONDE_CAN_UPROBE = 1 << 5,
	KSONDE_CAN_OFF_CPU = 1 << 6,
	KSONDE_CAN_TIME_CALLS = 1 << 7,
	KSONDE_CAN_RUN_SCRIPTS = 1 << 8,
};

/* Sources that need room with each thread. A session has to name them when it is created. */
enum ksonde_use {
	KSONDE_USE_URETPROBES = 1 << 0, /* also for a uprobe that has SITES */
	KSONDE_USE_OFF_CPU = 1 << 1,
	KSONDE_USE_CALL_COUNTERS = 1 << 2,
	KSONDE_USE_SPANS = 1 << 3,
};

/*
 * Counting sessions take perf sources without a period, and have no buffers.
 * Counts per thread, of a cgroup, or of tasks per CPU are accounted at each
 * context switch. They cannot be multiplexed, and there are at most
 * KSONDE_MAX_SWITCH_COUNTERS of them.
 *
 * A session that times calls has no buffers either. Its return probes are timed,
 * and its entry probes and tracepoints only counted. Other perf sources, without
 * a period, are the counters that each timed call is charged with.
 */
enum ksonde_mode {
	KSONDE_MODE_SAMPLE,
	KSONDE_MODE_COUNT,
	KSONDE_MODE_COUNT_PER_CPU,
	KSONDE_MODE_COUNT_PER_THREAD,
	KSONDE_MODE_CALLS,
	KSONDE_MODE_SCRIPT, /* has buffers and sources as sampling does, but a hit runs a program */
};

enum ksonde_unwind {
	KSONDE_UNWIND_TABLES, /* with the stack copy as fallback */
	KSONDE_UNWIND_COPY,
	KSONDE_UNWIND_FRAME_POINTER,
	KSONDE_UNWIND_NONE, /* no user stacks, address spaces or files */
	KSONDE_UNWIND_LBR, /* the CPU's own call stack; only for its counters, on threads */
};

/*
 * Any probe or tracepoint can open or close a span. A hit that closes one is handled as the return
 * of a call that began at the thread's latest hit that opened it. Its sample is that of the closing
 * source, and its time goes to the span's first source.
 */
enum ksonde_source_kind {
	KSONDE_SOURCE_PERF, /* a tracepoint takes no period: it records every hit */
	KSONDE_SOURCE_KPROBE,
	KSONDE_SOURCE_KRETPROBE,
	KSONDE_SOURCE_UPROBE, /* takes FD, which may be O_PATH, and OFFSET; NAME is a label */
	KSONDE_SOURCE_URETPROBE, /* both also take SITES, IN_GO, IS_CALLED, SEMAPHORE and OPERANDS */
	KSONDE_SOURCE_OFF_CPU, /* a sample for each time that a thread was switched out */
	KSONDE_SOURCE_RAW_TRACEPOINT, /* for a script; NAME is EVENT or MODULE:EVENT */
};

enum ksonde_site_role {
	KSONDE_SITE_RETURN = 1 << 0, /* a plain return instruction */
	KSONDE_SITE_TAIL_CALL = 1 << 1, /* a jump that may hand the call to another function */
	KSONDE_SITE_LAST_SEEN = 1 << 2, /* with TAIL_CALL: that function's exits are not given */
	KSONDE_SITE_LOOP = 1 << 3, /* a jump back to the function's first instruction */
	KSONDE_SITE_LOOP_END = 1 << 4, /* what follows such a jump if it is not taken */
};

/*
 * An instruction that belongs to a probed user function. Returns are seen by probes on such
 * sites, and the stack is never written to. After a site that is LAST_SEEN, the module probes the
 * instruction that the call will return to, in that process alone. If a function's exits are not
 * known, its entry is such a site. A uretprobe without SITES gets just that one.
 */
struct ksonde_site {
	__u32 offset; /* in the function's file */
	__u32 target; /* of a tail call: the OFFSET that a probe on its function would have, or 0 */
	__u32 roles; /* enum ksonde_site_role; none at the entry of a function that never returns */
};

#define KSONDE_OPERAND_SIGNED (1 << 0)
#define KSONDE_OPERAND_IN_MEMORY (1 << 1)
#define KSONDE_REGISTER_PC 32
#define KSONDE_NO_REGISTER 0xff

/* Where an argument is at a probed instruction: offset + base + (index << shift), or at that address. */
struct ksonde_operand {
	__s64 offset;
	__u8 base; /* a DWARF number, or one of the two above */
	__u8 index;
	__u8 shift;
	__u8 size; /* 1, 2, 4 or 8 bytes */
	__u32 flags;
};

enum ksonde_exclude {
	KSONDE_EXCLUDE_USER = 1 << 0,
	KSONDE_EXCLUDE_KERNEL = 1 << 1,
	KSONDE_EXCLUDE_HYPERVISOR = 1 << 2,
	KSONDE_EXCLUDE_IDLE = 1 << 3,
	KSONDE_EXCLUDE_HOST = 1 << 4,
	KSONDE_EXCLUDE_GUEST = 1 << 5,
};

enum ksonde_state {
	KSONDE_STATE_READY,
	KSONDE_STATE_RUNNING,
	KSONDE_STATE_STOPPED,
	KSONDE_STATE_OVERLOADED, /* stopped by the overhead guard */
};

enum ksonde_loss {
	KSONDE_LOSS_FULL, /* the reader fell behind */
	KSONDE_LOSS_NESTED, /* interrupted too many other events on its CPU */
	KSONDE_LOSS_TOO_BIG, /* larger than a sub-buffer */
	KSONDE_LOSS_IDLE, /* hit in idle code, where the kernel allows no tracing */
	KSONDE_LOSS_CAUSES
};

/* Once a session has stopped, hits = delivered + filtered + lost, on each CPU. */
struct ksonde_accounts {
	__u64 hits;
	__u64 delivered;
	__u64 filtered; /* outside the target, or by SLOWER_THAN or ONLY_ERRORS */
	__u64 lost[8]; /* by enum ksonde_loss */
};

#define KSONDE_SOURCE_GONE (1 << 0) /* the probed module was unloaded, or the file overwritten */
#define KSONDE_SOURCE_MUTED (1 << 1)
#define KSONDE_SOURCE_REFUSED (1 << 2) /* the kernel cannot probe that user instruction */

struct ksonde_source_status {
	__u32 source;
	__u16 kind;
	__u16 flags;
	__u64 missed; /* skipped inside a probe's handler; for all CPUs */
	__u64 missed_returns; /* calls beyond ACTIVE_RETURNS; for all CPUs */
	__u64 throttled; /* times the kernel paused the counter until its next tick */
	struct ksonde_accounts accounts;
	__u64 unseen_returns; /* user calls that were entered and then lost sight of; for all CPUs */
};

#define KSONDE_NO_OWNER 0xffffffff

struct ksonde_session_status {
	__u32 session;
	__u32 state;
	__u32 mode;
	__u32 unwind;
	__u32 owner_pid; /* KSONDE_NO_OWNER once detached */
	__u32 sources;
	__u32 buffer_size; /* per CPU */
	__u32 block_size; /* the least that a read of a cpuK file must ask for */
	__u32 max_overhead;
	__u32 overhead; /* percent of a CPU that tripped the guard */
	__u64 age_ns;
	__u64 handler_ns; /* in event handlers on all CPUs, estimated from every few hits */
	__u64 table_bytes;
	__u64 table_quota;
	__u64 spaces; /* address spaces followed now */
	__u64 stale_spaces; /* times one had to be read again */
	__u64 files_dropped; /* not held, or let go before the tool asked */
	__u64 tasks_dropped; /* left out for want of memory */
	__u64 setuid_execs; /* the kernel took the counters from a target */
	__u64 cpus_dropped; /* came online, and a counter could not be put there */
	struct ksonde_accounts accounts; /* of all sources */
};

#define KSONDE_COUNT_ALL_CPUS 0xffffffff
#define KSONDE_COUNT_FINAL (1 << 0) /* the thread is gone; its row is sent this once */

/* The counter was multiplexed if running_ns < enabled_ns; value is not scaled. */
struct ksonde_count {
	__u64 value;
	__u64 enabled_ns;
	__u64 running_ns;
	__u64 thread; /* per thread: unique in the session, unlike a tid; else 0 */
	__u32 source;
	__u32 cpu; /* per CPU; else KSONDE_COUNT_ALL_CPUS */
	__u32 pid;
	__u32 tid;
	__u32 flags;
	__u32 reserved;
	char comm[16];
};

#define KSONDE_NO_PATH 0xffffffff

/* Nanoseconds, or a counter's events while the thread ran, of the calls that returned. */
struct ksonde_cost {
	__u64 inclusive; /* of a function: what it spent inside itself again counts once */
	__u64 exclusive; /* less the timed calls that it made */
};

/*
 * The calls of a function, or of a path: a function with its chain of timed callers.
 * Missed calls are not among them. A call in an interrupt starts a chain of its own.
 */
struct ksonde_calls {
	__u32 source;
	__u32 path; /* its number; KSONDE_NO_PATH for a function */
	__u32 caller; /* the caller's path, or KSONDE_NO_PATH */
	__u32 reserved;
	__u64 calls;
	__u64 returns; /* the others are unwound, unseen, under way or ended with their thread */
	/* The next five are 0 for a path. */
	__u64 total_ns; /* of each call by itself, for a mean */
	__u64 min_ns;
	__u64 max_ns;
	__u64 without_bucket; /* returns for which the histograms had no room */
	__u64 without_path; /* calls beyond CALL_PATHS */
	struct ksonde_cost time;
	struct ksonde_cost counters[KSONDE_MAX_CALL_COUNTERS]; /* in the order added */
	__u64 unwound; /* left by an exception, a panic or a longjmp; 0 for a path */
};

/* The returns of a function that took from low_ns to high_ns. Each power of two has 16. */
struct ksonde_bucket {
	__u32 source;
	__u32 reserved;
	__u64 low_ns;
	__u64 high_ns; /* included */
	__u64 returns;
};

_Static_assert(sizeof(struct ksonde_calls) == 160, "fixed layout");
_Static_assert(sizeof(struct ksonde_bucket) == 32, "fixed layout");
_Static_assert(sizeof(struct ksonde_source_status) == 128, "fixed layout");
_Static_assert(sizeof(struct ksonde_session_status) == 208, "fixed layout");
_Static_assert(sizeof(struct ksonde_count) == 72, "fixed layout");

#endif
