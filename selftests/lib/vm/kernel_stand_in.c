// SPDX-License-Identifier: GPL-2.0-only
#include "lib/vm/kernel_stand_in.h"

__thread void (*stand_in_interrupt)(void);
__thread unsigned int stand_in_cpu;

static pthread_rwlock_t handlers = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

void stand_in_begin_handler(unsigned int cpu)
{
	stand_in_cpu = cpu;
	pthread_rwlock_rdlock(&handlers);
}

void stand_in_end_handler(void)
{
	pthread_rwlock_unlock(&handlers);
}

void synchronize_rcu(void)
{
	pthread_rwlock_wrlock(&handlers);
	pthread_rwlock_unlock(&handlers);
}

u64 get_random_u64(void)
{
	static u64 last;

	return __atomic_add_fetch(&last, 0x6a09e667f3bcc909, __ATOMIC_RELAXED);
}
