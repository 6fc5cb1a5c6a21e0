// SPDX-License-Identifier: GPL-2.0-only
/* The kernel looks up only whole names, but it names any address, with its symbol's extent. */
#include "compat/function_copy.h"

#include <linux/kallsyms.h>
#include <linux/sched.h>
#include <linux/slab.h>

/* In each direction. The largest source file of the kernel has far fewer. */
#define MOST_SYMBOLS 8192

/* Moves @address to the start of its symbol, and leaves the name in @text. */
static bool symbol_at(unsigned long *address, unsigned long *size, char *text)
{
	unsigned long offset;
	char *plus;

	sprint_symbol(text, *address);
	plus = strchr(text, '+');
	if (!plus || sscanf(plus, "+%lx/%lx", &offset, size) != 2)
		return false;
	*plus = '\0';
	*address -= offset;
	return true;
}

/* The pieces that a compiler splits off are not entered by every call. */
static bool is_copy_of(const char *symbol, const char *name)
{
	const char *suffix = symbol + str_has_prefix(symbol, name);

	return suffix != symbol && (!*suffix || *suffix == '.') && !strstr(suffix, ".cold") &&
	       !strstr(suffix, ".part.");
}

int ks_find_function_copy(const char *name, const void *neighbour, unsigned long *address)
{
	unsigned long next[] = { (unsigned long)neighbour, (unsigned long)neighbour }, size;
	char *text = kmalloc(KSYM_SYMBOL_LEN, GFP_KERNEL);
	int step, error = -ENOENT;

	if (!text)
		return -ENOMEM;
	for (step = 0; step < 2 * MOST_SYMBOLS && error; step++) {
		bool upwards = step % 2;

		*address = next[upwards];
		if (!symbol_at(address, &size, text))
			continue;
		if (is_copy_of(text, name))
			error = 0;
		next[upwards] = upwards ? *address + size : *address - 1;
		cond_resched();
	}
	kfree(text);
	return error;
}
