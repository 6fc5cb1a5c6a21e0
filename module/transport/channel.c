// SPDX-License-Identifier: GPL-2.0-only
/*
 * relay's own writers are not safe from NMI, nor its read() beside a live writer.
 * So each CPU writes through a gate, and the reader takes finished blocks only.
 */
#include "transport/channel.h"

#include <asm/local.h>
#include <linux/cpu.h>
#include <linux/debugfs.h>
#include <linux/mm.h>
#include <linux/relay.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#define FILE_PREFIX "cpu"
#define MIN_BLOCKS 8
#define MAX_BLOCK_SIZE SZ_512K

enum parking {
	PARKING_FREE,
	PARKING_FILLING,
	PARKING_FULL
};

/* One CPU's buffer. */
struct cpu_buffer {
	/* Under the gate. Both are NULL while no block is open. */
	void *cursor;
	void *limit;
	u64 sequence;
	bool gate_held;

	local_t lost;
	/* Holds one record from an NMI that found the gate held, for the holder to write. */
	int parking;
	struct ksonde_record *parked;
	struct ksonde_accounts __percpu *parked_accounts;

	struct rchan_buf *buffer; /* published by the first write, on a CPU that came late */
	struct dentry *file;
	struct mutex read_lock ____cacheline_aligned; /* the reader may be on another CPU */
};

struct ks_channel {
	struct cpu_buffer __percpu *cpus;
	struct rchan *relay;
	u32 block_size;
	u32 block_count;
	bool ended;
} ____cacheline_aligned;

/* Our files exist for all possible CPUs, so a buffer for a new CPU cannot fail for want of one. */
static struct dentry *find_file(const char *name, struct dentry *parent, umode_t mode,
				struct rchan_buf *buffer, int *is_global)
{
	struct ks_channel *channel = buffer->chan->private_data;
	unsigned int cpu;

	if (kstrtouint(name + strlen(FILE_PREFIX), 10, &cpu))
		return NULL;
	return per_cpu_ptr(channel->cpus, cpu)->file;
}

static int keep_file(struct dentry *file)
{
	return 0;
}

static const struct rchan_callbacks relay_callbacks = {
	.create_buf_file = find_file,
	.remove_buf_file = keep_file,
};

static int choose_sizes(struct ks_channel *channel, u64 size, struct netlink_ext_ack *why)
{
	u64 available = (u64)si_mem_available() * PAGE_SIZE;
	unsigned int cpus = num_present_cpus();

	if (!size)
		size = clamp_t(u64, min_t(u64, KSONDE_DEFAULT_BUFFER_TOTAL, available / 16) / cpus,
			       KSONDE_MIN_BUFFER_SIZE, KSONDE_DEFAULT_BUFFER_SIZE);
	/* relay takes its pages one by one, and would call the OOM killer before it failed. */
	if (size * cpus > available / 2)
		return ks_refuse(why, -ENOMEM,
				 "the buffers would take over half of the available memory");
	channel->block_size = min_t(u64, round_down(size / MIN_BLOCKS, 8), MAX_BLOCK_SIZE);
	channel->block_count = size / channel->block_size;
	return 0;
}

static int create_cpu_buffer(struct ks_channel *channel, const struct ks_channel_config *config,
			     unsigned int cpu)
{
	struct cpu_buffer *own = per_cpu_ptr(channel->cpus, cpu);
	struct dentry *file;
	char name[16];

	mutex_init(&own->read_lock);
	own->parked = kvmalloc_node(config->max_record_size, GFP_KERNEL, cpu_to_node(cpu));
	if (!own->parked)
		return -ENOMEM;
	snprintf(name, sizeof(name), FILE_PREFIX "%u", cpu);
	file = debugfs_create_file(name, 0400, config->directory, config->file_data,
				   config->file_operations);
	if (IS_ERR(file))
		return PTR_ERR(file);
	/* relay updates the inode, also after the directory has been removed. */
	own->file = dget(file);
	return 0;
}

static void open_block(const struct ks_channel *channel, struct cpu_buffer *own)
{
	own->cursor = own->buffer->data + sizeof(struct ksonde_block);
	own->limit = own->buffer->data + channel->block_size;
}

static void adopt_buffer(const struct ks_channel *channel, struct cpu_buffer *own, unsigned int cpu)
{
	struct rchan_buf *buffer = *per_cpu_ptr(channel->relay->buf, cpu);

	if (!buffer)
		return;
	/* Pairs with readers, which may be on any CPU. */
	smp_store_release(&own->buffer, buffer);
	open_block(channel, own);
}

struct ks_channel *ks_channel_create(const struct ks_channel_config *config,
				     struct netlink_ext_ack *why)
{
	struct ks_channel *channel = kzalloc(sizeof(*channel), GFP_KERNEL);
	unsigned int cpu;
	int error;

	if (!channel)
		return ERR_PTR(-ENOMEM);
	channel->cpus = alloc_percpu(struct cpu_buffer);
	error = channel->cpus ? choose_sizes(channel, config->buffer_size, why) : -ENOMEM;
	for_each_possible_cpu(cpu)
		error = error ?: create_cpu_buffer(channel, config, cpu);
	if (error)
		goto destroy;

	/* Or a CPU on its way up could be left without a buffer. */
	cpus_read_lock();
	channel->relay = relay_open(FILE_PREFIX, config->directory, channel->block_size,
				    channel->block_count, &relay_callbacks, channel);
	if (channel->relay)
		for_each_online_cpu(cpu)
			adopt_buffer(channel, per_cpu_ptr(channel->cpus, cpu), cpu);
	cpus_read_unlock();
	if (channel->relay)
		return channel;
	error = -ENOMEM;
destroy:
	ks_channel_destroy(channel);
	return ERR_PTR(error);
}

void ks_channel_destroy(struct ks_channel *channel)
{
	unsigned int cpu;

	if (!channel)
		return;
	relay_close(channel->relay);
	if (channel->cpus) {
		for_each_possible_cpu(cpu) {
			dput(per_cpu_ptr(channel->cpus, cpu)->file);
			kvfree(per_cpu_ptr(channel->cpus, cpu)->parked);
		}
	}
	free_percpu(channel->cpus);
	kfree(channel);
}

u32 ks_channel_buffer_size(const struct ks_channel *channel)
{
	return channel->block_size * channel->block_count;
}

u32 ks_channel_block_size(const struct ks_channel *channel)
{
	return channel->block_size;
}

static bool block_has_records(const struct cpu_buffer *own)
{
	return own->cursor && own->cursor != own->buffer->data + sizeof(struct ksonde_block);
}

/* Hands the open block, if any, to the reader, and opens another if one is free. */
static noinline void next_block(const struct ks_channel *channel, struct cpu_buffer *own)
{
	struct rchan_buf *buffer = own->buffer;

	if (!buffer) {
		adopt_buffer(channel, own, smp_processor_id());
		return;
	}
	if (own->cursor) {
		struct ksonde_block *block = buffer->data;

		block->magic = KSONDE_BLOCK_MAGIC;
		block->size = own->cursor - buffer->data;
		block->sequence = own->sequence++;
		block->lost = local_read(&own->lost);
		buffer->offset = block->size;
		/* relay publishes the block before its own barrier. Pairs with the reader. */
		smp_wmb();
	}
	own->cursor = NULL;
	own->limit = NULL;
	if (!relay_switch_subbuf(buffer, sizeof(struct ksonde_block)))
		return;
	/* The reader is done with this memory only once we have seen it say so. */
	smp_mb();
	open_block(channel, own);
}

static __always_inline u32 room_in(const struct cpu_buffer *own)
{
	return own->limit - own->cursor;
}

/* Most records are a few cache lines, where this beats the set-up of a string move. */
static __always_inline void copy_record(void *to, const struct ksonde_record *record)
{
	const u64 *from = (const u64 *)record, *end = (const void *)record + record->size;
	u64 *word = to;

	for (; end - from >= 4; from += 4, word += 4) {
		WRITE_ONCE(word[0], from[0]);
		WRITE_ONCE(word[1], from[1]);
		WRITE_ONCE(word[2], from[2]);
		WRITE_ONCE(word[3], from[3]);
	}
	for (; from < end; from++, word++)
		WRITE_ONCE(*word, *from);
}

void ks_channel_lose(struct ks_channel *channel, enum ksonde_loss cause,
		     struct ksonde_accounts __percpu *accounts)
{
	local_inc(&this_cpu_ptr(channel->cpus)->lost);
	this_cpu_inc(accounts->lost[cause]);
}

/* Moves to an empty block, and says whether there was one with room for @size bytes. */
static bool find_room(struct ks_channel *channel, struct cpu_buffer *own, u32 size)
{
	if (!own->cursor || block_has_records(own))
		next_block(channel, own);
	return own->cursor && size <= room_in(own);
}

static __always_inline bool append(struct ks_channel *channel, struct cpu_buffer *own,
				   const struct ksonde_record *record, const struct ks_tail *tail,
				   struct ksonde_accounts __percpu *accounts)
{
	u32 size = record->size;
	struct ksonde_record *written;

	if (unlikely(size + (tail ? tail->most : 0) > room_in(own))) {
		if (size > channel->block_size - sizeof(struct ksonde_block)) {
			ks_channel_lose(channel, KSONDE_LOSS_TOO_BIG, accounts);
			return false;
		}
		if (!find_room(channel, own, size)) {
			ks_channel_lose(channel, KSONDE_LOSS_FULL, accounts);
			return false;
		}
	}
	written = own->cursor;
	copy_record(written, record);
	own->cursor += size;
	if (unlikely(tail)) {
		size = tail->fill(tail, own->cursor, min(tail->most, room_in(own)));
		written->size += size;
		own->cursor += size;
	}
	this_cpu_inc(accounts->delivered);
	return true;
}

/* Interrupts are off, so only an NMI or a trap gets in, and it ends before we go on. */
static __always_inline void set_gate(struct cpu_buffer *own, bool held)
{
	barrier();
	WRITE_ONCE(own->gate_held, held);
	barrier();
}

static noinline void write_parked(struct ks_channel *channel, struct cpu_buffer *own)
{
	set_gate(own, true);
	/* An NMI just before the gate closed has done it for us. */
	if (READ_ONCE(own->parking) == PARKING_FULL) {
		append(channel, own, own->parked, NULL, own->parked_accounts);
		barrier();
		WRITE_ONCE(own->parking, PARKING_FREE);
	}
	set_gate(own, false);
}

static __always_inline void leave_gate(struct ks_channel *channel, struct cpu_buffer *own)
{
	set_gate(own, false);
	while (unlikely(READ_ONCE(own->parking) == PARKING_FULL))
		write_parked(channel, own);
}

static noinline void park(struct ks_channel *channel, struct cpu_buffer *own,
			  const struct ksonde_record *record,
			  struct ksonde_accounts __percpu *accounts)
{
	if (cmpxchg_local(&own->parking, PARKING_FREE, PARKING_FILLING) != PARKING_FREE) {
		ks_channel_lose(channel, KSONDE_LOSS_NESTED, accounts);
		return;
	}
	copy_record(own->parked, record);
	own->parked_accounts = accounts;
	barrier();
	WRITE_ONCE(own->parking, PARKING_FULL);
}

bool ks_channel_write(struct ks_channel *channel, const struct ksonde_record *record,
		      const struct ks_tail *tail, struct ksonde_accounts __percpu *accounts)
{
	struct cpu_buffer *own = this_cpu_ptr(channel->cpus);
	unsigned long flags;
	bool written;

	if (unlikely(READ_ONCE(own->gate_held))) {
		park(channel, own, record, accounts);
		return false;
	}
	local_irq_save(flags);
	set_gate(own, true);
	written = append(channel, own, record, tail, accounts);
	leave_gate(channel, own);
	local_irq_restore(flags);
	return written;
}

bool ks_channel_offer(struct ks_channel *channel, const struct ksonde_record *record)
{
	struct cpu_buffer *own = this_cpu_ptr(channel->cpus);
	unsigned long flags;
	bool fits;

	if (READ_ONCE(own->gate_held))
		return false;
	local_irq_save(flags);
	set_gate(own, true);
	fits = record->size <= room_in(own) || find_room(channel, own, record->size);
	if (fits) {
		copy_record(own->cursor, record);
		own->cursor += record->size;
	}
	leave_gate(channel, own);
	local_irq_restore(flags);
	return fits;
}

/* In an interrupt, which the holder of the gate keeps out. */
static void flush_this_cpu(void *data)
{
	struct ks_channel *channel = data;
	struct cpu_buffer *own = this_cpu_ptr(channel->cpus);

	set_gate(own, true);
	if (block_has_records(own))
		next_block(channel, own);
	leave_gate(channel, own);
}

void ks_channel_flush(struct ks_channel *channel)
{
	static DEFINE_MUTEX(offline_lock);
	unsigned int cpu;

	cpus_read_lock();
	for_each_possible_cpu(cpu) {
		struct cpu_buffer *own = per_cpu_ptr(channel->cpus, cpu);

		/* Idle and isolated CPUs with nothing to say are left in peace. */
		if (!smp_load_acquire(&own->buffer) || !data_race(block_has_records(own)))
			continue;
		if (cpu_online(cpu)) {
			smp_call_function_single(cpu, flush_this_cpu, channel, true);
			continue;
		}
		mutex_lock(&offline_lock);
		if (block_has_records(own))
			next_block(channel, own);
		mutex_unlock(&offline_lock);
	}
	cpus_read_unlock();
}

void ks_channel_end(struct ks_channel *channel)
{
	unsigned int cpu;

	ks_channel_flush(channel);
	/* Pairs with poll, which must see the last block if it sees the end. */
	smp_store_release(&channel->ended, true);
	for_each_possible_cpu(cpu) {
		struct rchan_buf *buffer = per_cpu_ptr(channel->cpus, cpu)->buffer;

		if (buffer)
			wake_up_interruptible_all(&buffer->read_wait);
	}
}

int ks_channel_cpu_of(const struct ks_channel *channel, const struct file *file)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		if (per_cpu_ptr(channel->cpus, cpu)->file == file->f_path.dentry)
			return cpu;
	return -ENOENT;
}

static bool has_finished_block(struct rchan_buf *buffer)
{
	/* Pairs with the barrier in next_block(). */
	return smp_load_acquire(&buffer->subbufs_produced) != buffer->subbufs_consumed;
}

ssize_t ks_channel_read(struct ks_channel *channel, unsigned int cpu, char __user *to, size_t room)
{
	struct cpu_buffer *own = per_cpu_ptr(channel->cpus, cpu);
	/* Pairs with adopt_buffer(). */
	struct rchan_buf *buffer = smp_load_acquire(&own->buffer);
	ssize_t error = 0;
	size_t done = 0;

	if (room < channel->block_size)
		return -EINVAL;
	if (!buffer)
		return 0;
	if (mutex_lock_interruptible(&own->read_lock))
		return -ERESTARTSYS;
	while (has_finished_block(buffer)) {
		size_t index = buffer->subbufs_consumed % channel->block_count;
		const struct ksonde_block *block = buffer->start + index * channel->block_size;

		if (block->size > room - done)
			break;
		if (copy_to_user(to + done, block, block->size)) {
			error = -EFAULT;
			break;
		}
		done += block->size;
		/* Finish reading before the writer may reuse the block. */
		smp_mb();
		relay_subbufs_consumed(channel->relay, buffer->cpu, 1);
	}
	mutex_unlock(&own->read_lock);
	return done ?: error;
}

__poll_t ks_channel_poll(struct ks_channel *channel, unsigned int cpu, struct file *file,
			 poll_table *wait)
{
	struct cpu_buffer *own = per_cpu_ptr(channel->cpus, cpu);
	/* Pairs with adopt_buffer(). */
	struct rchan_buf *buffer = smp_load_acquire(&own->buffer);
	__poll_t events;

	if (buffer) {
		poll_wait(file, &buffer->read_wait, wait);
		/* relay looks for waiters without their lock, after a barrier of its own. */
		smp_mb();
	}
	/* Pairs with ks_channel_end(). */
	events = smp_load_acquire(&channel->ended) ? EPOLLHUP : 0;
	return buffer && has_finished_block(buffer) ? events | EPOLLIN | EPOLLRDNORM : events;
}
