/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What module/compat/portable.h takes from the kernel, for a process. A thread plays a CPU,
 * a signal plays an NMI, and a read lock plays a handler's time with preemption off.
 */
#ifndef LIB_VM_KERNEL_STAND_IN_H
#define LIB_VM_KERNEL_STAND_IN_H

#include <assert.h>
#include <errno.h>
#include <linux/types.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s8 s8;
typedef __s16 s16;
typedef __s32 s32;
typedef __s64 s64;

#define S8_MIN INT8_MIN
#define U32_MAX UINT32_MAX
#define U64_MAX UINT64_MAX
#define BIT_ULL(bit) (1ULL << (bit))
#define noinline __attribute__((__noinline__))
#define fallthrough __attribute__((__fallthrough__))
#define __aligned(size) __attribute__((__aligned__(size)))
#define ____cacheline_aligned
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define min_t(type, one, other)                       \
	({                                            \
		type left_ = (one), right_ = (other); \
		left_ < right_ ? left_ : right_;      \
	})
#define max_t(type, one, other)                       \
	({                                            \
		type left_ = (one), right_ = (other); \
		left_ > right_ ? left_ : right_;      \
	})
#define mul_u64_u32_shr(one, other, shift) ((u64)(((__uint128_t)(one) * (other)) >> (shift)))
#define GOLDEN_RATIO_32 0x61c88647U
#define swab64 __builtin_bswap64
#define hweight64 __builtin_popcountll

/* The memory of the process whose stack is walked. */
bool stand_in_user_word(u64 address, u64 *value);
#define ks_user_word(address, limit, value) ((void)(limit), stand_in_user_word(address, value))
#define ks_user_word_limit() 0
#define ks_open_user_memory() true
#define ks_close_user_memory keep_running

static inline int fls64(u64 word)
{
	return word ? 64 - __builtin_clzll(word) : 0;
}

static inline u64 roundup_pow_of_two(u64 number)
{
	return BIT_ULL(fls64(number - 1));
}

#define READ_ONCE(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define WRITE_ONCE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
/* Keeps the accesses after it behind it. */
#define smp_load_acquire(pointer) __atomic_load_n(pointer, __ATOMIC_ACQUIRE)
/* Keeps the reads before it ahead of those after it. */
#define smp_rmb() __atomic_thread_fence(__ATOMIC_ACQUIRE)
#define xchg(pointer, value) __atomic_exchange_n(pointer, value, __ATOMIC_SEQ_CST)
#define try_cmpxchg(pointer, seen, value)                                          \
	(stand_in_race(), __atomic_compare_exchange_n(pointer, seen, value, false, \
						      __ATOMIC_SEQ_CST, __ATOMIC_ACQUIRE))

static inline void ks_local_add(u64 *word, u64 amount)
{
	__atomic_fetch_add(word, amount, __ATOMIC_RELAXED);
}

/* If set, it runs before each compare-and-swap: the worst moments for an NMI. */
extern __thread void (*stand_in_interrupt)(void);

static inline void stand_in_race(void)
{
	if (stand_in_interrupt)
		stand_in_interrupt();
}

/* The last is for whoever reads maps out. */
#define nr_cpu_ids 5U
#define num_possible_cpus() nr_cpu_ids
#define for_each_possible_cpu(cpu) for ((cpu) = 0; (cpu) < nr_cpu_ids; (cpu)++)
extern __thread unsigned int stand_in_cpu;
#define smp_processor_id() stand_in_cpu

/* A thread has its CPU to itself. */
static inline void keep_running(void)
{
}

#define preempt_disable keep_running
#define preempt_enable keep_running
#define cond_resched keep_running

void stand_in_begin_handler(unsigned int cpu);
void stand_in_end_handler(void);
void synchronize_rcu(void);

struct mutex {
	pthread_mutex_t real;
};

#define mutex_init(mutex) pthread_mutex_init(&(mutex)->real, NULL)
#define mutex_lock(mutex) pthread_mutex_lock(&(mutex)->real)
#define mutex_unlock(mutex) pthread_mutex_unlock(&(mutex)->real)

#define ks_zeroed(size) calloc(1, size)
#define ks_zeroed_near(size, cpu) ((void)(cpu), calloc(1, size))
#define ks_uncleared malloc
#define kvfree free

/* The same in each run, so that a failure can be repeated. */
u64 get_random_u64(void);

#endif
