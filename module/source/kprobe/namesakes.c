// SPDX-License-Identifier: GPL-2.0-only
#include "source/kprobe/namesakes.h"

#include <linux/ctype.h>
#include <linux/kallsyms.h>
#include <linux/module.h>
#include <linux/slab.h>

struct symbol {
	char name[KSYM_SYMBOL_LEN];
	unsigned long start;
	unsigned long size;
};

static int append(struct ks_namesakes *found, unsigned long address, gfp_t flags)
{
	unsigned long *grown =
		krealloc_array(found->addresses, found->count + 1, sizeof(*grown), flags);

	if (!grown)
		return -ENOMEM;
	found->addresses = grown;
	grown[found->count++] = address;
	return 0;
}

/* False unless @address is in a symbol of the kernel proper. A module's ends with its name. */
static bool look_up(struct symbol *symbol, unsigned long address)
{
	unsigned long offset;
	char *plus;

	sprint_symbol(symbol->name, address);
	plus = strchr(symbol->name, '+');
	if (!plus || strchr(plus, '[') || sscanf(plus, "+%lx/%lx", &offset, &symbol->size) != 2)
		return false;
	*plus = '\0';
	symbol->start = address - offset;
	return offset < symbol->size;
}

/* No iterator is exported, but each symbol's extent leads to its neighbour. */
static int walk_kernel(struct ks_namesakes *names, u32 count, struct symbol *symbol,
		       unsigned long address, bool upwards)
{
	u32 i;

	while (look_up(symbol, address) && strcmp(symbol->name, "_etext")) {
		for (i = 0; i < count; i++)
			if (!strcmp(names[i].name, symbol->name) &&
			    append(&names[i], symbol->start, GFP_KERNEL))
				return -ENOMEM;
		address = upwards ? symbol->start + symbol->size : symbol->start - 1;
		cond_resched();
	}
	return 0;
}

static int search_kernel(struct ks_namesakes *names, u32 count)
{
	struct symbol *symbol = kmalloc(sizeof(*symbol), GFP_KERNEL);
	unsigned long any_function = (unsigned long)sprint_symbol;
	int error = -ENOMEM;

	if (symbol)
		error = walk_kernel(names, count, symbol, any_function, true) ?:
				walk_kernel(names, count, symbol, any_function - 1, false);
	kfree(symbol);
	return error;
}

static int search_module(struct ks_namesakes *found, struct module *module)
{
	const struct mod_kallsyms *table = rcu_dereference_raw(module->kallsyms);
	const char *colon = strchr(found->name, ':'), *function = colon ? colon + 1 : found->name;
	unsigned int i;

	if (colon && str_has_prefix(found->name, module->name) != colon - found->name)
		return 0;
	for (i = 0; i < table->num_symtab; i++) {
		char type = tolower(table->typetab[i]);

		if ((type == 't' || type == 'w') &&
		    !strcmp(table->strtab + table->symtab[i].st_name, function) &&
		    append(found, table->symtab[i].st_value, GFP_ATOMIC))
			return -ENOMEM;
	}
	return 0;
}

/* A module leaves the set behind /sys/module before it is freed. Built-in ones have no module. */
static int search_modules(struct ks_namesakes *found)
{
	struct kset *modules = THIS_MODULE->mkobj.kobj.kset;
	struct module_kobject *entry;
	int error = 0;

	if (!modules)
		return 0;
	rcu_read_lock();
	spin_lock(&modules->list_lock);
	list_for_each_entry(entry, &modules->list, kobj.entry)
		if (!error && entry->mod && entry->mod != THIS_MODULE)
			error = search_module(found, entry->mod);
	spin_unlock(&modules->list_lock);
	rcu_read_unlock();
	return error;
}

int ks_namesakes_find(struct ks_namesakes *names, u32 count)
{
	int error = search_kernel(names, count);
	u32 i;

	for (i = 0; i < count && !error; i++)
		error = search_modules(&names[i]);
	return error;
}
