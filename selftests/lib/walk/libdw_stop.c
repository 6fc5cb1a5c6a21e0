// SPDX-License-Identifier: GPL-2.0-only
#include "lib/walk/libdw_stop.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/clock.h"

/* Frame pointers may lead in a circle. */
#define MOST_FRAMES 1024

struct walk {
	uint64_t addresses[MOST_FRAMES];
	size_t count;
};

enum caller {
	CALLER_NOT_DESCRIBED,
	CALLER_DESCRIBED,
	CALLER_UNDEFINED
};

char *libdw_frame_text(const char *path, uint64_t offset)
{
	return xasprintf("%s+0x%jx", path, (uintmax_t)offset);
}

static char *read_maps(pid_t tid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/maps", tid);
	FILE *file = fopen(path, "re");
	char *text = NULL;
	size_t size = 0;

	if (!file)
		return NULL;
	if (getdelim(&text, &size, '\0', file) <= 0)
		free(TAKE(text));
	fclose(file);
	return text;
}

static int no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			 const char *path, const char *link, GElf_Word checksum, char **found)
{
	return -1;
}

static bool learn_mappings(struct libdw_process *process, pid_t pid)
{
	static const Dwfl_Callbacks callbacks = {
		.find_elf = dwfl_linux_proc_find_elf,
		.find_debuginfo = no_debug_file,
	};
	char *maps = read_maps(pid);
	bool same = maps && process->pid == pid && !strcmp(maps, process->maps);

	free(process->maps);
	process->maps = maps;
	if (same)
		return true;
	dwfl_end(process->dwfl);
	process->dwfl = dwfl_begin(&callbacks);
	process->pid = 0;
	if (!maps || !process->dwfl || dwfl_linux_proc_report(process->dwfl, pid) ||
	    dwfl_report_end(process->dwfl, NULL, NULL) ||
	    dwfl_linux_proc_attach(process->dwfl, pid, true))
		return false;
	process->pid = pid;
	return true;
}

static int take_frame(Dwfl_Frame *frame, void *context)
{
	struct walk *walk = context;
	bool interrupted;
	Dwarf_Addr pc;

	if (walk->count == MOST_FRAMES || !dwfl_frame_pc(frame, &pc, &interrupted))
		return DWARF_CB_ABORT;
	walk->addresses[walk->count++] = pc - !interrupted;
	return DWARF_CB_OK;
}

static enum caller caller_in(Dwarf_CFI *cfi, Dwarf_Addr address)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Op room[3], *operations;
	size_t count;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) ||
	    dwarf_frame_register(frame, dwarf_frame_info(frame, NULL, NULL, NULL), room,
				 &operations, &count))
		return CALLER_NOT_DESCRIBED;
	return !count && operations ? CALLER_UNDEFINED : CALLER_DESCRIBED;
}

static enum caller caller_at(Dwfl *dwfl, uint64_t address)
{
	Dwfl_Module *module = dwfl_addrmodule(dwfl, address);
	Dwarf_Addr bias = 0;
	enum caller caller;
	Dwarf_CFI *cfi;

	if (!module)
		return CALLER_NOT_DESCRIBED;
	cfi = dwfl_module_eh_cfi(module, &bias);
	caller = caller_in(cfi, address - bias);
	if (caller != CALLER_NOT_DESCRIBED)
		return caller;
	cfi = dwfl_module_dwarf_cfi(module, &bias);
	return caller_in(cfi, address - bias);
}

/* A line is "START-END RIGHTS OFFSET DEVICE INODE PATH". */
static char *locate(const char *maps, uint64_t address)
{
	for (const char *line = maps; *line; line = strchr(line, '\n') + 1) {
		AUTO_FREE char *path = NULL;
		char *at;
		uint64_t start = strtoull(line, &at, 16), end = strtoull(at + 1, &at, 16), offset;

		if (address < start || address >= end)
			continue;
		offset = strtoull(at + strlen(" r-xp "), &at, 16);
		at += strcspn(at, "/[\n");
		if (*at == '\n')
			break;
		path = xstrndup(at, strcspn(at, "\n"));
		return libdw_frame_text(path, address - start + offset);
	}
	return libdw_frame_text("[jit]", address);
}

static bool unwind(struct libdw_process *process, pid_t pid, struct libdw_stop *stop)
{
	struct walk walk = {};
	size_t size;
	FILE *text;

	if (!learn_mappings(process, pid))
		return false;
	/* Its result does not tell the root from a frame that could not be left. */
	dwfl_getthread_frames(process->dwfl, stop->tid, take_frame, &walk);
	if (!walk.count)
		return false;
	text = open_memstream(&stop->stack, &size);
	for (size_t at = walk.count; at--;) {
		AUTO_FREE char *frame = locate(process->maps, walk.addresses[at]);
		enum caller caller = caller_at(process->dwfl, walk.addresses[at]);

		if (at == walk.count - 1)
			stop->rooted = caller == CALLER_UNDEFINED;
		else
			stop->guessed |= caller == CALLER_NOT_DESCRIBED;
		fprintf(text, "%s%s", frame, at ? ";" : "");
	}
	return !fclose(text);
}

bool libdw_stop(struct libdw_process *process, pid_t pid, pid_t tid, struct libdw_stop *stop)
{
	long due_signal;
	bool unwound;
	int status;

	*stop = (struct libdw_stop){ .tid = tid, .from = clock_ns(CLOCK_MONOTONIC) };
	if (ptrace(PTRACE_SEIZE, tid, NULL, NULL))
		return false;
	ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
	if (waitpid(tid, &status, __WALL) != tid || !WIFSTOPPED(status))
		return false;
	/* A stop for a signal that came first serves as well, and the signal is passed on. */
	due_signal = status >> 16 ? 0 : WSTOPSIG(status);
	unwound = unwind(process, pid, stop);
	stop->until = clock_ns(CLOCK_MONOTONIC);
	/* Only a thread that was killed meanwhile cannot be let go. */
	if (!ptrace(PTRACE_DETACH, tid, NULL, due_signal))
		return unwound;
	waitpid(tid, NULL, __WALL);
	return false;
}
