// SPDX-License-Identifier: GPL-2.0-only
/* The module's walks of runtimes, run here on real programs that ptrace stops. */
#include "base/text.h"
#include "lib/chains.h"
#include "lib/walk/language_walk.h"

#include "kselftest_harness.h"

#define STOPS 600
#define STOPS_FOR_SEEDS 10
/* A round of Python, which is the longest, takes about half as many. */
#define STEPS 12000
#define MOST_TRIES 8

/* The thread that has run longest; 0 unless it alone is running. */
static pid_t running_thread(pid_t pid)
{
	const char *thread = run_shell("sed 's/(.*)//' /proc/%d/task/*/stat | sort -k 13nr | "
				       "awk '$2 == \"R\" { print NR == 1 ? $1 : 0 }'",
				       pid)
				     .out;

	return count_lines(thread) == 1 ? strtol(thread, NULL, 10) : 0;
}

static pid_t await_working_thread(pid_t pid)
{
	pid_t thread;

	/* By then it has been compiled, and only one thread is at work. */
	usleep(500000);
	while (!(thread = running_thread(pid)))
		usleep(10000);
	return thread;
}

static struct folded stop_often(const char *command)
{
	struct started program = start_shell("%s", command);
	pid_t pid = chain_await(&program), thread = await_working_thread(pid);
	struct language_walker *walker = language_walker_open(pid);
	struct folded folded = {};

	for (int stop = 0; stop < STOPS; stop++, usleep(200))
		*vector_add(&folded.lines) = (struct folded_line){
			xstrdup((stop < STOPS_FOR_SEEDS ? language_walk_for_seeds :
							  language_walk)(walker, thread)),
			1
		};
	started_finish(&program, SIGKILL);
	return folded;
}

FIXTURE(chains){};

FIXTURE_VARIANT(chains)
{
	const struct chain *chain;
};

FIXTURE_VARIANT_ADD(chains, python){ &python_chain };
FIXTURE_VARIANT_ADD(chains, java){ &java_chain };
FIXTURE_VARIANT_ADD(chains, node){ &node_chain };
FIXTURE_VARIANT_ADD(chains, php){ &php_chain };
FIXTURE_VARIANT_ADD(chains, ruby){ &ruby_chain };
FIXTURE_VARIANT_ADD(chains, perl){ &perl_chain };

FIXTURE_SETUP(chains)
{
}

FIXTURE_TEARDOWN(chains)
{
}

TEST_F(chains, are_whole_with_their_lines)
{
	struct folded folded = stop_often(chain_command(variant->chain));

	EXPECT_TRUE(
		chain_holds(&folded, chain_lines(variant->chain->source, variant->chain->frames)));
}

/* The frames that have a line, each with a semicolon in its place. */
static char *functions_of(const char *stack)
{
	char *functions = xcalloc(strlen(stack) + 2, 1), *end = functions, *rest = xstrdup(stack);

	for (char *frame; (frame = strsep(&rest, ";"));) {
		const char *colon = strrchr(frame, ':');

		if (colon && strtol(colon + 1, NULL, 10))
			end += sprintf(end, "%.*s;", (int)(colon - frame), frame);
	}
	return functions;
}

/* Adds to @steps until one is @pattern, and gives its functions. Collecting garbage can fill a try. */
static const char *step_until(const char *pattern, pid_t pid, struct folded *steps)
{
	const char *found = NULL;

	for (int tries = 0; !found && tries < MOST_TRIES; tries++) {
		pid_t thread = await_working_thread(pid);
		struct folded more = language_walk_steps(language_walker_open(pid), thread, STEPS);

		vector_for_each(line, &more.lines) {
			*vector_add(&steps->lines) = *line;
			if (!found && folded_matches(pattern, line))
				found = functions_of(line->stack);
		}
	}
	return found;
}

TEST_F(chains, are_true_at_every_instruction)
{
	struct chain chain = *variant->chain;
	/* Node 26 itself gives a call in a peeled loop the loop's line. */
	const char *to_main = xasprintf("%.*s*", (int)strcspn(chain.frames, "@"), chain.frames);
	const char *in_main = xasprintf("%s;...", to_main);
	char *in_spin = xasprintf(
		"%s%s", to_main, chain_lines(chain.source, strchr(strchr(chain.frames, '@'), ';')));
	struct folded steps = {};
	struct started program;
	const char *whole;
	size_t wrong = 0;

	/* The first compiler gives some instructions a neighbour's methods, and safepoints come by chance. */
	setenv("JAVA_TOOL_OPTIONS",
	       "-XX:-TieredCompilation -XX:+UnlockDiagnosticVMOptions -XX:GuaranteedSafepointInterval=0",
	       true);
	chain.spins = 1;
	*strrchr(in_spin, ';') = '\0';
	program = start_shell("%s", chain_command(&chain));
	whole = step_until(in_spin, chain_await(&program), &steps);
	started_finish(&program, SIGKILL);

	ASSERT_TRUE(whole != NULL) folded_print(&steps, "...");
	vector_for_each(line, &steps.lines) {
		const char *functions = functions_of(line->stack);

		if (starts_with(line->stack, "[root]") ?
			    folded_matches(in_main, line) && starts_with(whole, functions) :
			    !!strstr(whole, functions))
			continue;
		if (wrong++ < 5)
			TH_LOG("%s is no part of %s", line->stack, whole);
	}
	EXPECT_EQ(0, wrong);
	EXPECT_TRUE(chain_holds(&steps, "[root];..."));
}

TEST(interpreted_java_is_followed_through_method_handles)
{
	struct folded folded = stop_often(
		xasprintf("%s -Xint -cp %s Handles", java_chain.program, beside_test("workloads")));

	EXPECT_TRUE(chain_holds(&folded, "[root];...;Handles.main:*;..."));
	EXPECT_GT(folded_count(&folded, "...;*invoke*;...;java.lang.StringConcatHelper.*;..."), 0);
}

FIXTURE(tables){};

FIXTURE_VARIANT(tables)
{
	const char *language;
	const struct chain *chain;
};

#define TABLES_OF(language)                   \
	FIXTURE_VARIANT_ADD(tables, language) \
	{                                     \
#language, &language##_chain  \
	}

TABLES_OF(python);
TABLES_OF(php);
TABLES_OF(ruby);
TABLES_OF(perl);

FIXTURE_SETUP(tables)
{
}

FIXTURE_TEARDOWN(tables)
{
}

TEST_F(tables, agree_with_the_headers)
{
	struct started program = start_shell("%s", chain_command(variant->chain));
	const void *runtime = language_walker_runtime(language_walker_open(chain_await(&program)));
	struct ran facts = run_shell("${KSONDE_LAYOUT:-layout-%s}", variant->language);

	started_finish(&program, SIGKILL);
	ASSERT_TRUE(runtime != NULL);
	ASSERT_STATUS(0, facts);
	ASSERT_GT(count_lines(facts.out), 10);
	for (char *name = strtok(facts.out, " "); name; name = strtok(NULL, " ")) {
		const uint16_t *field = runtime + strtoul(strtok(NULL, " "), NULL, 10);

		EXPECT_EQ(strtoul(strtok(NULL, "\n"), NULL, 10), *field) TH_LOG("of %s", name);
	}
}

TEST_HARNESS_MAIN
