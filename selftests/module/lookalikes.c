// SPDX-License-Identifier: GPL-2.0-only
/* Reading a parameter spins in code that a walk of the stack could take for something else. */
#include <asm/ibt.h>
#include <linux/module.h>
#include <linux/sched.h>

#define TURNS 100000000UL
#define CALLS 2000000

static noinline void has_returned(void)
{
	cond_resched();
	/* Not a tail call, so that the function has a frame. */
	barrier();
}

/* The remains of a finished call lie on top of the stack. */
static noinline void like_a_prologue(void)
{
	unsigned long turns = TURNS, scratch;

	has_returned();
	/* The constant is the code of a prologue, as the next function would have it. */
	asm volatile("push %[address]; mov %%rbp, %[scratch]; push %[scratch]\n"
		     "1: dec %[turns]; jnz 1b\n"
		     "add $16, %%rsp; mov $0xe5894855, %k[scratch]"
		     : [turns] "+r"(turns), [scratch] "=&r"(scratch)
		     : [address] "r"((unsigned long)has_returned + 2)
		     : "cc", "memory");
}

/* Compilers too store a register on top of the stack and then jump. */
static noinline void like_a_retpoline(void)
{
	unsigned long turns = TURNS, scratch;

	has_returned();
	/* The word that it overwrites points just before the store, as a retpoline's does. */
	asm volatile("push %[address]; push %[address]; lea 1f(%%rip), %[scratch]\n"
		     "1: jmp 2f; 2: mov %[scratch], (%%rsp); %{disp32%} jmp 3f\n"
		     "3: dec %[turns]; jnz 2b\n"
		     "add $16, %%rsp"
		     : [turns] "+r"(turns), [scratch] "=&r"(scratch)
		     : [address] "r"((unsigned long)has_returned + 2)
		     : "cc", "memory");
}

static int spin_in_each(char *text, const struct kernel_param *parameter)
{
	like_a_prologue();
	like_a_retpoline();
	return sysfs_emit(text, "done\n");
}

static const struct kernel_param_ops spin_ops = { .get = spin_in_each };
module_param_cb(spin, &spin_ops, NULL, 0444);

/* The second function starts where the call of the first would return, if it did. */
/* clang-format off */
asm(".pushsection .text\n"
    ".type ends_in_a_call, @function\n"
    "ends_in_a_call: push %rbp; mov %rsp, %rbp; call panic\n"
    ".size ends_in_a_call, . - ends_in_a_call\n"
    ".type like_a_return_address, @function\n"
    "like_a_return_address:" ASM_ENDBR "push %rbp; mov %rsp, %rbp; pop %rbp;" ASM_RET
    ".size like_a_return_address, . - like_a_return_address\n"
    ".popsection");
/* clang-format on */

static int call_by_pointer(char *text, const struct kernel_param *parameter)
{
	void (*target)(void);
	unsigned int i;

	asm("lea like_a_return_address(%%rip), %0" : "=r"(target));
	for (i = 0; i < CALLS; i++)
		target();
	return sysfs_emit(text, "done\n");
}

static const struct kernel_param_ops call_ops = { .get = call_by_pointer };
module_param_cb(call, &call_ops, NULL, 0444);

MODULE_DESCRIPTION("Code that looks like a prologue, a retpoline or a return address");
MODULE_LICENSE("GPL");
