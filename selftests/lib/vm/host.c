// SPDX-License-Identifier: GPL-2.0-only
#include "lib/vm/host.h"

#include <ksonde/control.h>
#include <stdio.h>

#include "lib/seed.h"
#include "lib/vm/env.h"

static_assert(VM_HOST_CPUS + 1 == nr_cpu_ids, "one more CPU reads the maps");

struct vm_host {
	struct ks_vm vm;
	void *image;
	pthread_mutex_t lock; /* of the records */
	vm_host_words records;
	u64 record_count;
};

static const struct vm_host_hit *hit_of(const struct ks_vm_run *run)
{
	return (const struct vm_host_hit *)run->hit;
}

struct error *vm_host_load_within(const void *image, size_t size,
				  const struct vm_host_limits *limits, struct vm_host **host)
{
	struct ks_image_limits ceilings = { KS_DEFAULT_MAX_MAP_ENTRIES, limits->steps,
					    KS_DEFAULT_MAX_STRING };
	CLEANUP(vm_host_free_cleanup) struct vm_host *loaded = xcalloc(1, sizeof(*loaded));
	const char *why = "out of memory";
	int error;

	seed_keep(image, size, "vm");
	loaded->image = memcpy(xmalloc(size ?: 1), image, size);
	loaded->vm.frame_room = KSONDE_DEFAULT_FRAMES;
	pthread_mutex_init(&loaded->lock, NULL);
	error = ks_image_verify(&loaded->vm.image, loaded->image, size, &ceilings, &why);
	if (!error && ks_vm_bytes(&loaded->vm) > limits->bytes)
		return error_new(EDQUOT, "%s", KS_OVER_QUOTA);
	error = error ?: ks_vm_init(&loaded->vm);
	if (error)
		return error_new(-error, "%s", why);
	*host = TAKE(loaded);
	return NULL;
}

struct error *vm_host_load(const void *image, size_t size, struct vm_host **host)
{
	static const struct vm_host_limits limits = { (u64)KS_DEFAULT_MAX_SCRIPT_MB << 20,
						      KS_DEFAULT_MAX_STEPS };

	return vm_host_load_within(image, size, &limits, host);
}

void vm_host_free(struct vm_host *host)
{
	if (!host)
		return;
	ks_vm_release(&host->vm);
	free(host->records.items);
	free(host->image);
	free(host);
}

uint64_t vm_host_run(struct vm_host *host, uint32_t program, const struct vm_host_hit *hit)
{
	struct ks_vm_run *run;
	u64 verdict;

	assert(program < host->vm.image.header->program_count && hit->cpu < VM_HOST_CPUS);
	stand_in_begin_handler(hit->cpu);
	run = ks_vm_run_at(&host->vm, 0);
	run->hit = (const struct ks_hit *)hit;
	verdict = ks_vm_execute(run, ks_vm_program(&host->vm, program));
	stand_in_end_handler();
	if (READ_ONCE(host->vm.recycling_due))
		ks_vm_recycle(&host->vm);
	return verdict;
}

static void append_words(vm_host_words *list, const void *words, size_t count)
{
	if (count)
		memcpy(vector_extend(list, count), words, count * sizeof(u64));
}

void vm_host_take_records(struct vm_host *host, vm_host_words *records)
{
	pthread_mutex_lock(&host->lock);
	records->count = 0;
	append_words(records, host->records.items, host->records.count);
	host->records.count = 0;
	pthread_mutex_unlock(&host->lock);
}

void vm_host_read_map(struct vm_host *host, uint32_t map, enum ksonde_map_action action,
		      vm_host_words *rows)
{
	struct ks_rows found;

	assert(map < host->vm.image.header->map_count);
	stand_in_cpu = VM_HOST_CPUS;
	if (ks_vm_read_map(&host->vm, map, action, &found))
		abort();
	rows->count = 0;
	append_words(rows, found.words, found.count * found.row_words);
	kvfree(found.words);
}

void vm_host_take_stacks(struct vm_host *host, vm_host_words *samples)
{
	struct ks_rows batch;

	samples->count = 0;
	do {
		if (ks_vm_read_new_stacks(&host->vm, &batch))
			abort();
		append_words(samples, batch.words, batch.count);
		kvfree(batch.words);
	} while (batch.count * sizeof(u64) >= KSONDE_STACK_BATCH_SIZE);
}

void vm_host_status(struct vm_host *host, struct ksonde_script_status *status, uint64_t *full)
{
	ks_vm_status(&host->vm, status, (u64 *)full);
	status->records = READ_ONCE(host->record_count);
}

bool vm_host_constants_are_intact(const struct vm_host *host)
{
	const struct ks_image *image = &host->vm.image;

	for (u32 cpu = 0; cpu < VM_HOST_CPUS; cpu++)
		if (!ks_same_words(host->vm.runs[cpu * KS_DEPTHS]->words, image->constants,
				   image->header->constant_words))
			return false;
	return true;
}

u64 ks_env_fact(const struct ks_vm_run *run, enum ksonde_op op, u32 number)
{
	const struct vm_host_hit *hit = hit_of(run);
	const u64 facts[KSONDE_OP_REGISTER] = {
		[KSONDE_OP_PID] = hit->pid,	      [KSONDE_OP_TID] = hit->tid,
		[KSONDE_OP_UID] = hit->uid,	      [KSONDE_OP_GID] = hit->gid,
		[KSONDE_OP_CPU] = hit->cpu,	      [KSONDE_OP_CGROUP] = hit->cgroup,
		[KSONDE_OP_TASK] = hit->task,	      [KSONDE_OP_NSECS] = hit->nsecs,
		[KSONDE_OP_ELAPSED] = hit->nsecs,     [KSONDE_OP_SOURCE] = hit->source,
		[KSONDE_OP_FUNCTION] = hit->function, [KSONDE_OP_RETVAL] = hit->retval,
		[KSONDE_OP_LATENCY] = hit->latency,
	};

	if (op == KSONDE_OP_ARGUMENT)
		return hit->arguments[number];
	return op == KSONDE_OP_REGISTER ? hit->registers[number] : facts[op];
}

void ks_env_comm(const struct ks_vm_run *run, u64 *to)
{
	memcpy(to, hit_of(run)->comm, sizeof(hit_of(run)->comm));
}

const char *ks_env_source_name(const struct ks_vm_run *run)
{
	return hit_of(run)->source_name ?: "";
}

bool ks_env_entry_argument(const struct ks_vm_run *run, u32 number, u64 *value)
{
	*value = hit_of(run)->entry_arguments[number];
	return true;
}

bool ks_env_operand(const struct ks_vm_run *run, u32 number, u64 *value)
{
	*value = number < KSONDE_MAX_ARGUMENTS ? hit_of(run)->arguments[number] : 0;
	return number < KSONDE_MAX_ARGUMENTS;
}

u64 ks_env_ask(const struct ks_vm_run *run, enum ksonde_question question, u64 about)
{
	return 1000 * question + about;
}

u32 ks_env_name_file(struct ks_vm_run *run, u64 file, bool is_path, char *to, u32 room)
{
	char name[32];
	u32 length = sprintf(name, "/%s/%llu", is_path ? "path" : "fd", (unsigned long long)file);

	memcpy(to, name, min_t(u32, length, room));
	return length;
}

const void *ks_env_record(const struct ks_vm_run *run, u32 *size)
{
	*size = hit_of(run)->fields.size;
	return hit_of(run)->fields.start;
}

/* How many bytes can be read from @address on, and where they are. */
static size_t readable_from(const struct ks_vm_run *run, u64 address, const char **bytes)
{
	const struct vm_host_hit *hit = hit_of(run);

	for (size_t i = 0; i < ARRAY_SIZE(hit->readable); i++) {
		u64 offset = address - (uintptr_t)hit->readable[i].start;

		if (offset < hit->readable[i].size) {
			*bytes = (const char *)hit->readable[i].start + offset;
			return hit->readable[i].size - offset;
		}
	}
	return 0;
}

bool ks_env_read(const struct ks_vm_run *run, void *to, u64 address, u32 size)
{
	const char *bytes = NULL;

	if (size > readable_from(run, address, &bytes) || !bytes)
		return false;
	memcpy(to, bytes, size);
	return true;
}

/* The end of a range plays the end of a page. */
u32 ks_env_readable(const struct ks_vm_run *run, u64 address, u32 page)
{
	const char *bytes;

	return min_t(size_t, readable_from(run, address, &bytes) ?: 1, page - address % page);
}

void ks_env_walk(struct ks_vm_run *run, enum ksonde_op op, u64 operand,
		 struct ksonde_sample *sample)
{
	bool kernel = op == KSONDE_OP_KERNEL_STACK;
	struct vm_host_range stack = kernel ? hit_of(run)->kernel_stack : hit_of(run)->user_stack;
	size_t most = min_t(u64, operand ?: U32_MAX, run->vm->frame_room), count;
	u8 end;

	if (op == KSONDE_OP_USER_SYMBOL) {
		stack = (struct vm_host_range){ &operand, sizeof(operand) };
		most = 1;
	}
	count = min_t(size_t, stack.size / sizeof(u64), most);
	if (!count)
		return;
	memcpy(sample->frames, stack.start, count * sizeof(u64));
	end = count < stack.size / sizeof(u64) ? KSONDE_END_DEPTH : KSONDE_END_COMPLETE;
	*(kernel ? &sample->kernel_frames : &sample->user_frames) = count;
	*(kernel ? &sample->kernel_end : &sample->user_end) = end;
}

void ks_env_write(const struct ks_vm_run *run, const struct ksonde_record *record)
{
	struct vm_host *host = container_of(run->vm, struct vm_host, vm);

	pthread_mutex_lock(&host->lock);
	append_words(&host->records, record, record->size / sizeof(u64));
	host->record_count++;
	pthread_mutex_unlock(&host->lock);
}
