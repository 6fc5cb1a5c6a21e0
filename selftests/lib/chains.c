// SPDX-License-Identifier: GPL-2.0-only
#include "lib/chains.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/idmap.h"
#include "base/system.h"
#include "recording/folding.h"
#include "recording/reader.h"

/* Between rounds, a true stack is not the chain. So one round outlasts a recording. */
#define SPINS_FOR_GOOD 2000000000
/* Only a new round enters the code in which the small functions are inlined. */
#define SPINS_UNDER_JIT 30000000

const struct chain python_chain = {
	"/usr/bin/python3", "%s/chain.py", "chain.py",
	"[root];...;*run:*;...;main:@main;...;outer:@outer;...;produce:@produce;...;across_c;...;"
	"*innerλ:@inner;[jit]*|;spin:@spin;...",
	SPINS_FOR_GOOD
};
const struct chain java_chain = {
	"/usr/lib/jvm/java-17-openjdk-amd64/bin/java", "-cp %s Chain", "Chain.java",
	"[root];...;Chain.main:@main;Chain.outer:@outer;Chain.leave:@leave;Chain.cross:0;"
	"Java_Chain_cross;across_c;call_java;Chain.inner:@inner;Chain.middle:@middle;Chain.spin:@spin;...",
	SPINS_UNDER_JIT
};
/* The last compiler has to finish before "ready", as Node 24's earlier one keeps too few lines. */
const struct chain node_chain = {
	"node", "--no-concurrent-recompilation %s/chain.js", "chain.js",
	"[root];...;main:@main;outer:@outer;...;cross_from_node;across_c;call_node;...;"
	"inner:@inner;middleλ:@middle;spin:@spin;...",
	SPINS_UNDER_JIT
};
const struct chain php_chain = {
	"php", "%s/chain.php", "chain.php",
	"[root];...;{main}:@main;Chain\\outer:@outer;Generator::current:0;Chain\\produce:@produce;"
	"array_map:0;Chain\\Gauge::inner:@inner;Chain\\spin:@spin;...",
	SPINS_FOR_GOOD
};
const struct chain ruby_chain = {
	"ruby", "%s/chain.rb", "chain.rb",
	"[root];...;block in <main>:*;*main:@main;*outer:@outer;cross_from_ruby;across_c;call_ruby;"
	"block in *outer:@block;*inner:@inner;*spin:@spin;...",
	SPINS_FOR_GOOD
};
const struct chain perl_chain = {
	"perl", "%s/chain.pl", "chain.pl",
	"[root];...;(top level):@main;Chain::outer:@outer;cross_from_perl;across_c;call_perl;"
	"Chain::inner:@inner;Chain::spin:@spin;...",
	SPINS_FOR_GOOD
};

char *chain_command(const struct chain *chain)
{
	const char *folder = strstr(chain->arguments, "%s");

	return xasprintf("%s %.*s%s%s %d", getenv("KSONDE_RUNTIME") ?: chain->program,
			 (int)(folder - chain->arguments), chain->arguments,
			 beside_test("workloads"), folder + strlen("%s"), chain->spins);
}

char *chain_lines(const char *source, const char *frames)
{
	const char *text = system_read("%s/%s", beside_test("workloads"), source), *at;
	char *pattern = "";

	for (; (at = strchr(frames, '@')); frames = at + strcspn(at, ";")) {
		const char *mark =
			strstr(text, xasprintf(" at %.*s\n", (int)strcspn(at + 1, ";"), at + 1));

		pattern = xasprintf("%s%.*s%u", pattern, (int)(at - frames), frames,
				    count_lines(xstrndup(text, strchr(mark, '\n') + 1 - text)));
	}
	return xasprintf("%s%s", pattern, frames);
}

pid_t chain_await(const struct started *started)
{
	/* An emulated JVM under KASAN takes minutes to start. */
	for (int minutes = 0; minutes < 5; minutes++)
		if (started_says(started, "ready "))
			return strtol(strstr(system_read("/proc/self/fd/%d", started->out),
					     "ready ") +
					      strlen("ready "),
				      NULL, 10);
	fprintf(stderr, "# it never got ready: %s\n", started_finish(started, SIGKILL).err);
	abort();
}

struct captured *chain_read(const char *name, bool native)
{
	struct captured *captured = xmalloc(sizeof(*captured));
	struct recording_outcome outcome = {};

	captured_init(captured);
	if (recording_read(scratch_path(name),
			   native ? &captured->sink : folding_create(&captured->sink), &outcome))
		abort();
	return captured;
}

void chain_add(struct folded *folded, bool is_complete, const char *stack)
{
	*vector_add(&folded->lines) = (struct folded_line){
		xasprintf("[%s];%s", is_complete ? "root" : "truncated", stack), 1
	};
}

struct folded chain_stacks(const struct captured *recording, pid_t pid, uint64_t from, uint64_t to)
{
	struct idmap samples = {};
	struct folded folded = {};
	uint32_t busiest = 0;

	vector_for_each(sample, &recording->samples) {
		uint32_t tid = sample->thread.tid;

		if (sample->thread.pid != pid || sample->given.time - from > to - from)
			continue;
		idmap_set(&samples, 0, tid, idmap_get(&samples, 0, tid) + 1);
		if (!busiest || idmap_get(&samples, 0, tid) > idmap_get(&samples, 0, busiest))
			busiest = tid;
	}
	vector_for_each(sample, &recording->samples)
		if (sample->thread.tid == busiest && sample->given.time - from <= to - from)
			chain_add(&folded, sample->given.user_end == KSONDE_END_COMPLETE,
				  sample->stack);
	return folded;
}

struct chain_runs chain_attach(const struct started *recorder, const char *record, bool native)
{
	pid_t pid = chain_await(recorder);
	struct ran ran = run_shell("%s -p %d -o attached", record, pid);
	uint64_t from = UINT64_MAX, to = 0;
	struct captured *attached;

	kill(pid, SIGKILL);
	started_finish(recorder, 0);
	if (ran.status) {
		fprintf(stderr, "# it could not attach: %s\n", ran.err);
		abort();
	}
	attached = chain_read("attached", native);
	/* Before then, the program may have been starting. */
	vector_for_each(sample, &attached->samples) {
		from = sample->given.time < from ? sample->given.time : from;
		to = sample->given.time > to ? sample->given.time : to;
	}
	return (struct chain_runs){ chain_stacks(attached, pid, 0, UINT64_MAX),
				    chain_stacks(chain_read("ksonde.data", native), pid, from,
						 to) };
}

bool chain_holds(const struct folded *folded, const char *pattern)
{
	size_t whole = folded_count(folded, "%s", pattern), all = folded->lines.count;

	fprintf(stderr, "# %zu of %zu stacks have the chain\n", whole, all);
	folded_agree(folded, "...", pattern);
	return all >= 100 && whole * 100 >= all * 99;
}
