// SPDX-License-Identifier: GPL-2.0-only
#include "lib/walk/language_walk.h"

#include <ksonde/unwind_step.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "lib/seed.h"
#include "lib/walk/walk_env.h"
#include "resolve/places.h"
#include "runtime/runtime.h"
#include "stack/runtime/cursor.h"
#include "stack/runtime/walk.h"
#include "symbolize/names.h"

#define MAX_FRAMES KSONDE_DEFAULT_FRAMES

struct language_walker {
	struct walk_env env;
	struct live_process *process;
	struct spaces spaces;
	struct places places;
	struct idmap names; /* by binary */
	bool keeps_seeds;
	FILE *tape; /* while a seed is being written */
	char *seed;
	size_t seed_size;
	char *text;
	__u64 frames[MAX_FRAMES], sps[MAX_FRAMES], merged[MAX_FRAMES];
	struct ksonde_runs *runs;
};

static struct language_walker *walker_of(const struct walk_env *env)
{
	return container_of(env, struct language_walker, env);
}

static u64 answer(struct walk_env *env, u64 value)
{
	if (walker_of(env)->tape)
		fwrite(&value, sizeof(value), 1, walker_of(env)->tape);
	return value;
}

static void begin_seed(struct language_walker *walker, struct ks_bare_frame frame)
{
	struct ks_walk *walk = &walker->env.walk;
	struct walk_tape tape = { *walk->loaded->is,
				  walk->loaded->bias,
				  walk->thread_pointer,
				  .pc = frame.pc,
				  frame.sp,
				  frame.fp,
				  frame.is_interrupted * TAPE_INTERRUPTED |
					  frame.has_registers * TAPE_HAS_REGISTERS };

	if (!walker->keeps_seeds)
		return;
	memcpy(tape.registers, walker->env.registers, sizeof(tape.registers));
	walk->space++;
	walk_env_begin(&walker->env);
	walker->tape = open_memstream(&walker->seed, &walker->seed_size);
	fwrite(&tape, sizeof(tape), 1, walker->tape);
}

static void end_seed(struct language_walker *walker)
{
	if (!walker->tape)
		return;
	fclose(TAKE(walker->tape));
	if (walker->seed_size > sizeof(struct walk_tape))
		seed_keep(walker->seed, walker->seed_size, "runtime");
	free(walker->seed);
}

static bool read_word(struct walk_env *env, u64 address, u64 *value)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	struct iovec here = { value, sizeof(*value) }, there = { (void *)address, sizeof(*value) };
	struct language_walker *walker = walker_of(env);

	if (process_vm_readv(walker->process->pid, &here, 1, &there, 1, 0) != sizeof(*value))
		*value = TAPE_FAULT;
	return answer(env, *value) != TAPE_FAULT;
}

static enum ks_code find_code(struct walk_env *env, u64 address)
{
	struct live_process *process = walker_of(env)->process;
	const struct live_mapping *mapping = live_mapping_at(process, address);
	struct binary *binary = mapping ? mapping->binary : NULL;

	if (!binary)
		return mapping ? KS_GENERATED_CODE : KS_NO_CODE;
	mapping = live_mapping_at(process, env->walk.loaded->code.start);
	return mapping && !strcmp(binary_path(mapping->binary), binary_path(binary)) ?
		       KS_RUNTIME_CODE :
		       KS_OTHER_CODE;
}

static enum ks_code code_at(struct walk_env *env, u64 address)
{
	return answer(env, find_code(env, address));
}

static bool send_place(struct walk_env *env)
{
	if (!places_add(&walker_of(env)->places, &env->walk.place))
		abort();
	return true;
}

static void load_runtimes(struct language_walker *walker)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/maps", walker->process->pid);
	struct ks_walk *walk = &walker->env.walk;
	FILE *maps = fopen(path, "re");
	char line[1024];

	while (maps && fgets(line, sizeof(line), maps)) {
		const struct live_mapping *mapping =
			strstr(line, " r-xp ") ?
				live_mapping_at(walker->process, strtoull(line, NULL, 16)) :
				NULL;
		struct runtime *runtime =
			mapping && mapping->binary ? runtime_find(mapping->binary, NULL) : NULL;

		if (!runtime || *runtime->refusal || ks_runtime_fault(&runtime->description) ||
		    mapping->end - mapping->start <
			    walk->loaded->code.end - walk->loaded->code.start)
			continue;
		*walk->loaded = (struct ks_loaded_runtime){ &runtime->description,
							    { mapping->start, mapping->end },
							    mapping->start - mapping->offset };
		walk->loaded_count = 1;
	}
	if (maps)
		fclose(maps);
}

struct language_walker *language_walker_open(pid_t pid)
{
	struct language_walker *walker = xcalloc(1, sizeof(*walker));

	walk_env_init(&walker->env);
	walker->env.read = read_word;
	walker->env.code_at = code_at;
	walker->env.send_place = send_place;
	walker->process = live_open(pid);
	walker->places.spaces = &walker->spaces;
	walker->runs = xmalloc(sizeof(*walker->runs) + sizeof(walker->frames));
	load_runtimes(walker);
	return walker;
}

const struct ksonde_runtime *language_walker_runtime(const struct language_walker *walker)
{
	return walker->env.walk.loaded->is;
}

struct ksonde_thread {
	struct walk_env *env;
};

static __always_inline bool ksonde_thread_read(const struct ksonde_thread *thread, __u64 address,
					       __u64 *value)
{
	return read_word(thread->env, address, value);
}

static __always_inline __u64 ksonde_thread_register(const struct ksonde_thread *thread,
						    unsigned int number)
{
	return thread->env->registers[number];
}

static int step_in_runtime(struct language_walker *walker, struct ksonde_cursor *cursor,
			   u64 **frame)
{
	const struct ksonde_thread thread = { &walker->env };
	struct ks_bare_frame bare = ks_bare_frame_at(cursor);
	int end;

	if (ksonde_cursor_register(cursor, &thread, LIVE_MACHINE, KSONDE_FP(LIVE_MACHINE),
				   &bare.fp))
		bare.fp = 0;
	begin_seed(walker, bare);
	end = ks_walk_step(&walker->env.walk, &bare, frame, walker->frames + MAX_FRAMES);
	end_seed(walker);
	if (end != KS_FOREIGN)
		ks_cursor_take(cursor, &bare);
	return end;
}

static struct ksonde_native_stack walk_native(struct language_walker *walker)
{
	struct live_process *process = walker->process;
	struct ksonde_cursor cursor =
		ksonde_cursor_at(process->copy->pc, live_sp(process), process->copy->code_mask);
	const struct ksonde_thread thread = { &walker->env };
	u64 *frame = walker->frames;
	int end = KSONDE_STEPPED;

	while (!end && frame != walker->frames + MAX_FRAMES) {
		const struct ksonde_rule *rule = live_rule_at(process, cursor.pc);
		u64 *added = frame, sp = cursor.sp;

		end = rule ? KS_FOREIGN : KSONDE_END_BAD_FRAME;
		if (rule && rule->kind == KSONDE_RULE_FRAME_POINTER)
			end = step_in_runtime(walker, &cursor, &frame);
		if (end == KS_FOREIGN) {
			*frame++ = ksonde_frame_address(&cursor, rule);
			end = ksonde_step(&cursor, rule, &thread, LIVE_MACHINE);
		}
		for (; added != frame; added++)
			walker->sps[added - walker->frames] = sp;
	}
	return (struct ksonde_native_stack){ walker->frames, walker->sps, frame - walker->frames,
					     end ?: KSONDE_END_DEPTH };
}

static void print_native(struct language_walker *walker, FILE *file, uint64_t address)
{
	static const struct names_options options = { .recording = true };
	const struct live_mapping *mapping = live_mapping_at(walker->process, address);
	struct names *names;
	struct name name;

	if (!mapping || !mapping->binary) {
		fputs(";[jit]", file);
		return;
	}
	names = (struct names *)idmap_get(&walker->names, 0, (uintptr_t)mapping->binary) ?:
			names_create(mapping->binary, &options);
	idmap_set(&walker->names, 0, (uintptr_t)mapping->binary, (uintptr_t)names);
	name = names_find(names, address - mapping->start + mapping->offset);
	fprintf(file, ";%s",
		name.place_count && *name.places->function ? name.places->function : "?");
}

static void print_frame(struct language_walker *walker, FILE *file, uint64_t frame)
{
	const struct place *place = places_find(&walker->places, frame);

	if (!ksonde_kind_of_frame(frame)) {
		if (code_at(&walker->env, frame) != KS_RUNTIME_CODE)
			print_native(walker, file, frame);
	} else if (!place || !place->name.function) {
		fputs(";[unnamed]", file);
	} else if (!place->is_stub) {
		fprintf(file, ";%s:%u", place->name.function, place->line);
	}
}

static void stop(pid_t thread)
{
	int status;

	if (ptrace(PTRACE_SEIZE, thread, NULL, NULL) ||
	    ptrace(PTRACE_INTERRUPT, thread, NULL, NULL))
		abort();
	/* A runtime may need a signal that comes first. */
	while (waitpid(thread, &status, __WALL) == thread && WIFSTOPPED(status) &&
	       !(status >> 16)) {
		ptrace(PTRACE_CONT, thread, NULL, WSTOPSIG(status));
		ptrace(PTRACE_INTERRUPT, thread, NULL, NULL);
	}
}

static void take_registers(struct language_walker *walker, pid_t thread)
{
	struct iovec pointer = { &walker->env.walk.thread_pointer, sizeof(u64) };

	live_take_registers(walker->process, thread);
	memcpy(walker->env.registers, walker->process->copy->registers,
	       sizeof(walker->env.registers));
#ifdef __x86_64__
	*(long *)pointer.iov_base =
		ptrace(PTRACE_PEEKUSER, thread, offsetof(struct user_regs_struct, fs_base), NULL);
#else
	ptrace(PTRACE_GETREGSET, thread, NT_ARM_TLS, &pointer);
#endif
}

static const char *walk_stopped(struct language_walker *walker, pid_t thread)
{
	struct ksonde_native_stack native;
	const __u64 *frames = walker->frames;
	uint32_t count;
	uint8_t end;
	size_t size;
	FILE *file;

	take_registers(walker, thread);
	walk_env_begin(&walker->env);
	native = walk_native(walker);
	count = native.count;
	end = native.end;
	begin_seed(walker, (struct ks_bare_frame){});
	if (ks_walk_list(&walker->env.walk, &native, walker->runs, MAX_FRAMES)) {
		count = ksonde_merge_runs(walker->runs, &native, walker->merged, MAX_FRAMES, &end);
		frames = walker->merged;
	} else if (end == KSONDE_END_COMPLETE) {
		end = walker->runs->end;
	}
	end_seed(walker);

	free(walker->text);
	file = open_memstream(&walker->text, &size);
	fputs(end == KSONDE_END_COMPLETE ? "[root]" : "[truncated]", file);
	while (count)
		print_frame(walker, file, frames[--count]);
	fclose(file);
	return walker->text;
}

const char *language_walk(struct language_walker *walker, pid_t thread)
{
	stop(thread);
	walk_stopped(walker, thread);
	ptrace(PTRACE_DETACH, thread, NULL, NULL);
	return walker->text;
}

/* As a signal's handler may. Else a variable that is not yet set holds the last round's value. */
static void clear_below_stack(const struct live_process *process)
{
	static char zeros[512];
	const struct iovec here = { zeros, sizeof(zeros) };
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const struct iovec there = { (char *)live_sp(process) - RED_ZONE - sizeof(zeros),
				     sizeof(zeros) };

	if (process_vm_writev(process->pid, &here, 1, &there, 1, 0) != sizeof(zeros))
		abort();
}

struct folded language_walk_steps(struct language_walker *walker, pid_t thread, size_t count)
{
	struct folded folded = {};
	int status = 0;

	for (stop(thread); count--;) {
		*vector_add(&folded.lines) =
			(struct folded_line){ xstrdup(walk_stopped(walker, thread)), 1 };
		clear_below_stack(walker->process);
		ptrace(PTRACE_SINGLESTEP, thread, NULL,
		       WSTOPSIG(status) == SIGTRAP ? 0L : WSTOPSIG(status));
		if (waitpid(thread, &status, __WALL) != thread || !WIFSTOPPED(status))
			abort();
	}
	ptrace(PTRACE_DETACH, thread, NULL, NULL);
	return folded;
}

const char *language_walk_for_seeds(struct language_walker *walker, pid_t thread)
{
	walker->keeps_seeds = true;
	language_walk(walker, thread);
	walker->keeps_seeds = false;
	return walker->text;
}
