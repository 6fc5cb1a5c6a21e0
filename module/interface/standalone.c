// SPDX-License-Identifier: GPL-2.0-only
#include "interface/standalone.h"

#include <linux/module.h>
#include <linux/perf_event.h>

#include "session/registry.h"
#include "session/script.h"
#include "source/kprobe/namesakes.h"

#define STACK_BYTES_PER_ENTRY 256
/* High, as nobody is there to be told and to start again. */
#define DEFAULT_OVERHEAD 95

static char *probe;
module_param(probe, charp, 0400);
MODULE_PARM_DESC(probe, "Kernel functions whose calls to count from loading on, with commas");
static unsigned int hz;
module_param(hz, uint, 0400);
MODULE_PARM_DESC(hz, "Samples of kernel stacks to take each second on each CPU, from loading on");
static unsigned int entries = KSONDE_DEFAULT_MAP_ENTRIES;
module_param(entries, uint, 0400);
MODULE_PARM_DESC(entries, "Distinct stacks to keep for probe=, and as many for hz=");
static unsigned int overhead = DEFAULT_OVERHEAD;
module_param(overhead, uint, 0400);
MODULE_PARM_DESC(overhead,
		 "Percent of a CPU above which probe= and hz= are stopped; 100 for never");

/* Only while it is set up: a reference that stayed would keep its maps after `ksonde stop`. */
static struct ks_session *session;
static u32 session_id;

/* As if compiled from these, with the maps that are not asked for kept at one entry:
 *
 *	kprobe:NAME { @hits[probe] = count(); @calls[comm, kstack] = count(); }
 *	profile:hz:HZ { @samples[comm, kstack] = count(); }
 */
enum {
	HITS,
	CALLS,
	SAMPLES,
	MAP_COUNT
};
enum {
	ON_PROBE,
	ON_CLOCK,
	PROGRAM_COUNT
};
#define NAME_WORDS 16
enum {
	PREFIX_WORD,
	COMM_WORD,
	STACK_WORD = COMM_WORD + 2,
	NAME_WORD,
	PROBE_WORD = NAME_WORD + NAME_WORDS,
	WORD_COUNT = PROBE_WORD + NAME_WORDS
};

#define MAP_OF_STACKS(title)                                            \
	{                                                               \
		title, KSONDE_MAP_COUNT, .key_words = 3, .key_parts = { \
			{ KSONDE_PART_STRING, 2 },                      \
			{ KSONDE_PART_STACK, 1 }                        \
		}                                                       \
	}

static const struct image {
	struct ksonde_script_header header;
	struct ksonde_map maps[MAP_COUNT];
	struct ksonde_program programs[PROGRAM_COUNT];
	struct ksonde_instruction code[12];
	char prefix[sizeof(u64)];
} template = {
	.header = { KSONDE_SCRIPT_MAGIC, KSONDE_SCRIPT_VERSION, KSONDE_SCRIPT_DETACHED, MAP_COUNT,
		    PROGRAM_COUNT, ARRAY_SIZE(template.code), .constant_words = 1,
		    .memory_words = WORD_COUNT },
	.maps = { [HITS] = { "hits", KSONDE_MAP_COUNT, .key_words = NAME_WORDS,
			     .key_parts = { { KSONDE_PART_STRING, NAME_WORDS } } },
		  [CALLS] = MAP_OF_STACKS("calls"),
		  [SAMPLES] = MAP_OF_STACKS("samples") },
	.programs = { [ON_PROBE] = { 0, 8 }, [ON_CLOCK] = { 8, 4 } },
	.code = { { KSONDE_OP_SOURCE_NAME, NAME_WORD, .n = NAME_WORDS },
		  { KSONDE_OP_COPY, PROBE_WORD, PREFIX_WORD, .n = NAME_WORDS, .m = 1 },
		  { KSONDE_OP_STRING_APPEND, PROBE_WORD, NAME_WORD, .n = NAME_WORDS,
		    .m = NAME_WORDS },
		  { KSONDE_OP_MAP_UPDATE, .b = PROBE_WORD, .imm = HITS },
		  { KSONDE_OP_COMM, COMM_WORD },
		  { KSONDE_OP_KERNEL_STACK, STACK_WORD },
		  { KSONDE_OP_MAP_UPDATE, .b = COMM_WORD, .imm = CALLS },
		  { KSONDE_OP_RETURN },
		  { KSONDE_OP_COMM, COMM_WORD },
		  { KSONDE_OP_KERNEL_STACK, STACK_WORD },
		  { KSONDE_OP_MAP_UPDATE, .b = COMM_WORD, .imm = SAMPLES },
		  { KSONDE_OP_RETURN } },
	.prefix = "kprobe:",
};

static int load_script(struct netlink_ext_ack *why)
{
	struct image *image = kmemdup(&template, sizeof(template), GFP_KERNEL);
	int error;

	if (!image)
		return -ENOMEM;
	/* Each probe takes two bytes of the parameter, or more. */
	image->maps[HITS].entries = probe ? strlen(probe) + 1 : 1;
	image->maps[CALLS].entries = probe ? entries : 1;
	image->maps[SAMPLES].entries = hz ? entries : 1;
	image->header.stack_bytes = (u64)entries * STACK_BYTES_PER_ENTRY * (!!probe + !!hz);
	error = ks_session_load_script(session, sizeof(*image), image, sizeof(*image), why);
	kfree(image);
	return error;
}

static int add(const struct ks_source_config *config, u32 program, struct netlink_ext_ack *why)
{
	struct ksonde_binding binding = { .program = program };

	return ks_session_add_source(session, config, &binding.source, why) ?:
		       ks_session_bind_programs(session, &binding, 1, why);
}

static int report(int error, const char *what, const char *name, const struct netlink_ext_ack *why)
{
	if (error && why->_msg)
		pr_err("ksonde: %s%s: %s\n", what, name, why->_msg);
	else if (error)
		pr_err("ksonde: %s%s: error %d\n", what, name, error);
	return error;
}

static bool has_source(const char *name)
{
	struct ks_source *source;
	unsigned long number;

	xa_for_each(&session->sources, number, source)
		if (!strcmp(source->name, name))
			return true;
	return false;
}

static int add_function(const char *name, unsigned long address, struct netlink_ext_ack *why)
{
	const struct ks_source_config config = { KSONDE_SOURCE_KPROBE, name, .address = address,
						 .fd = -1 };

	return add(&config, ON_PROBE, why);
}

/* As in a glob, those that cannot be probed are passed over, unless that leaves none. */
static int add_namesakes(const struct ks_namesakes *functions, struct netlink_ext_ack *why)
{
	u32 i, refused = 0;

	for (i = 0; i < functions->count; i++) {
		int error = add_function(functions->name, functions->addresses[i], why);

		if (error && (error != -EINVAL || ++refused == functions->count))
			return error;
	}
	if (refused)
		pr_notice("ksonde: probe=%s: skipped %u of %u functions: %s\n", functions->name,
			  refused, functions->count, why->_msg);
	why->_msg = NULL;
	return 0;
}

static int add_name(const struct ks_namesakes *functions, struct netlink_ext_ack *why)
{
	if (strpbrk(functions->name, "*?["))
		return ks_refuse(why, -EINVAL, "patterns need the tool; name each function");
	if (!*functions->name || has_source(functions->name))
		return 0;
	/* The kernel's own look-up also knows a function's other names. */
	return functions->count > 1 ? add_namesakes(functions, why) :
				      add_function(functions->name, 0, why);
}

static int add_probes(struct netlink_ext_ack *why)
{
	struct ks_namesakes *names = kcalloc(strlen(probe) + 1, sizeof(*names), GFP_KERNEL);
	char *text = kstrdup(probe, GFP_KERNEL), *rest = text;
	int error = names && text ? 0 : -ENOMEM;
	u32 count = 0, i;

	while (!error && rest)
		names[count++].name = strim(strsep(&rest, ","));
	error = error ?: ks_namesakes_find(names, count);
	for (i = 0; i < count; i++) {
		error = error ?: report(add_name(&names[i], why), "probe=", names[i].name, why);
		kfree(names[i].addresses);
	}
	kfree(names);
	kfree(text);
	return error;
}

static int add_clock(struct netlink_ext_ack *why)
{
	const struct ks_source_config config = { KSONDE_SOURCE_PERF, "cpu-clock",
						 PERF_TYPE_SOFTWARE, { PERF_COUNT_SW_CPU_CLOCK },
						 .frequency = hz,    .fd = -1 };

	return report(add(&config, ON_CLOCK, why), "hz=", "", why);
}

static int start(struct netlink_ext_ack *why)
{
	int error = report(load_script(why), "entries=", "", why);

	if (!error && probe)
		error = add_probes(why);
	if (!error && hz)
		error = add_clock(why);
	return error ?:
		       report(ks_session_start(session, why) ?: ks_session_detach(session, why),
			      "cannot start", "", why);
}

int ks_standalone_init(void)
{
	const struct ks_session_config config = {
		KSONDE_MODE_SCRIPT, .max_overhead = min(overhead, 100U), .target.cgroup_fd = -1,
		.unwind = KSONDE_UNWIND_NONE, .buffer_size = KSONDE_MIN_BUFFER_SIZE
	};
	struct netlink_ext_ack why = {};
	int error;

	if (!probe && !hz)
		return 0;
	session = ks_registry_create(NULL, 0, &config, &why);
	if (IS_ERR(session))
		return report(PTR_ERR(session), "cannot make a session", "", &why);
	session_id = session->id;
	error = start(&why);
	ks_session_put(session);
	if (error)
		ks_standalone_exit();
	else
		pr_info("ksonde: results are in /sys/kernel/debug/ksonde/sessions/%u/\n",
			session_id);
	return error;
}

void ks_standalone_exit(void)
{
	struct ks_session *left = session_id ? ks_registry_find(session_id) : NULL;

	if (!left)
		return;
	ks_registry_destroy(left);
	ks_session_put(left);
}
