// SPDX-License-Identifier: GPL-2.0-only
#include <argp.h>
#include <stdlib.h>

#include "base/output.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/destination.h"
#include "cli/status_checks.h"
#include "report/parts.h"

#define LABEL_COLUMNS 17

static const char *const mode_names[] = {
	[KSONDE_MODE_SAMPLE] = "sample",
	[KSONDE_MODE_COUNT] = "count",
	[KSONDE_MODE_COUNT_PER_CPU] = "count-per-cpu",
	[KSONDE_MODE_COUNT_PER_THREAD] = "count-per-thread",
	[KSONDE_MODE_CALLS] = "calls",
	[KSONDE_MODE_SCRIPT] = "script",
};

static const char *const state_names[] = {
	[KSONDE_STATE_READY] = "ready",
	[KSONDE_STATE_RUNNING] = "running",
	[KSONDE_STATE_STOPPED] = "stopped",
	[KSONDE_STATE_OVERLOADED] = "overloaded",
};

/* A later module may know more than this tool. */
#define NAME_OF(names, value) ((value) < ARRAY_SIZE(names) ? (names)[value] : "unknown")

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	return destination_parse(state->input, key, text);
}

static const struct argp status_argp = {
	.options =
		(const struct argp_option[]){
			{ "json", OPTION_JSON, NULL, 0, "Write JSON" },
			{ "output", 'o', "FILE", 0, "Write to FILE rather than standard output" },
			{},
		},
	.parser = parse_option,
	.doc = "Show the sessions, and what the module or the machine lacks, with remedies.\n"
	       "It loads the module if that is installed. The exit status is 1 if the\n"
	       "module is out of reach.\n"
	       "\n"
	       "Examples:\n"
	       "  sudo ksonde status\n"
	       "  sudo ksonde status --json | jq .sessions",
};

static uint64_t lost_by(const struct ksonde_session_status *session)
{
	uint64_t lost = 0;

	for (size_t cause = 0; cause < ARRAY_SIZE(session->accounts.lost); cause++)
		lost += session->accounts.lost[cause];
	return lost;
}

static void put_session(struct json *json, const struct ksonde_session_status *session)
{
	json_object(json, NULL);
	json_uint(json, "id", session->session);
	if (session->owner_pid == KSONDE_NO_OWNER)
		json_string(json, "owner_pid", NULL);
	else
		json_uint(json, "owner_pid", session->owner_pid);
	json_string(json, "mode", NAME_OF(mode_names, session->mode));
	json_string(json, "state", NAME_OF(state_names, session->state));
	json_uint(json, "age_ns", session->age_ns);
	json_uint(json, "sources", session->sources);
	json_uint(json, "hits", session->accounts.hits);
	json_uint(json, "delivered", session->accounts.delivered);
	json_uint(json, "filtered", session->accounts.filtered);
	json_uint(json, "lost", lost_by(session));
	json_uint(json, "handler_ns", session->handler_ns);
	json_uint(json, "buffer_size", session->buffer_size);
	json_uint(json, "table_bytes", session->table_bytes);
	json_uint(json, "table_quota", session->table_quota);
	json_object_end(json);
}

static void write_json(FILE *file, const struct machine_status *status)
{
	CLEANUP(json_destroy_cleanup) struct json *json = json_create(file);

	json_object(json, NULL);
	json_string(json, "tool_release", KSONDE_RELEASE);
	json_string(json, "module_release", status->reached ? status->module.release : NULL);
	json_array(json, "abilities");
	vector_for_each(ability, &status->abilities)
		json_string(json, NULL, *ability);
	json_array_end(json);
	json_array(json, "checks");
	vector_for_each(check, &status->checks) {
		json_object(json, NULL);
		json_string(json, "name", check->name);
		json_bool(json, "ok", !check->problem);
		json_string(json, "value", check->value);
		json_string(json, "problem", check->problem);
		json_object_end(json);
	}
	json_array_end(json);
	json_array(json, "sessions");
	vector_for_each(session, &status->sessions)
		put_session(json, session);
	json_array_end(json);
	json_object_end(json);
}

static void print_check(const struct page *page, const struct status_check *check)
{
	AUTO_FREE char *value = text_safe(check->value ?: "none");
	AUTO_FREE char *problem = check->problem ? text_safe(check->problem) : NULL;

	fprintf(page->file, "%-*s", LABEL_COLUMNS, check->name);
	page_wrap(page, LABEL_COLUMNS, STYLE_BOLD, value);
	if (!problem)
		return;
	fprintf(page->file, "%*s", LABEL_COLUMNS, "! ");
	page_wrap(page, LABEL_COLUMNS, STYLE_WARM, problem);
}

static char *describe_owner(uint32_t pid)
{
	AUTO_FREE char *comm = system_read("/proc/%u/comm", pid);

	if (pid == KSONDE_NO_OWNER)
		return xstrdup("detached");
	return xasprintf("of pid %u (%s)", pid, comm ?: "not in sight");
}

static void print_session(const struct page *page, const struct ksonde_session_status *session)
{
	const struct ksonde_accounts *accounts = &session->accounts;
	AUTO_FREE char *owner = describe_owner(session->owner_pid);
	AUTO_FREE char *label = xasprintf("session %u", session->session);
	AUTO_FREE char *head = xasprintf(
		"%s, %s, %s old, %s source%s, %s", NAME_OF(mode_names, session->mode),
		NAME_OF(state_names, session->state), units_duration(session->age_ns).text,
		units_count(session->sources).text, session->sources == 1 ? "" : "s", owner);
	AUTO_FREE char *sums = xasprintf(
		"%s hits: %s delivered, %s filtered, %s lost; %s in handlers, %s of tables",
		units_count(accounts->hits).text, units_count(accounts->delivered).text,
		units_count(accounts->filtered).text, units_count(lost_by(session)).text,
		units_duration(session->handler_ns).text, units_size(session->table_bytes).text);

	print_check(page, &(struct status_check){ label, head });
	if (session->mode != KSONDE_MODE_SAMPLE && session->mode < KSONDE_MODE_CALLS)
		return;
	fprintf(page->file, "%*s", LABEL_COLUMNS, "");
	page_wrap(page, LABEL_COLUMNS, lost_by(session) ? STYLE_WARM : STYLE_PLAIN, sums);
}

static void write_text(FILE *file, const struct machine_status *status)
{
	struct page page = destination_page(file);

	print_check(&page, &(struct status_check){ "tool", (char[]){ "release " KSONDE_RELEASE } });
	vector_for_each(check, &status->checks)
		print_check(&page, check);
	if (status->reached && !status->sessions.count)
		print_check(&page, &(struct status_check){ "sessions" });
	vector_for_each(session, &status->sessions)
		print_session(&page, session);
}

int verb_status(int argc, char **argv)
{
	CLEANUP(machine_status_clear) struct machine_status status = {};
	struct destination destination = {};
	struct output output;
	struct error *error;

	argp_parse(&status_argp, argc, argv, 0, NULL, &destination);
	error = output_open(&output, destination.path, 0);
	if (error)
		return cli_fail(error, EXIT_FAILURE);
	machine_status_load(&status);
	if (destination.json)
		write_json(output.file, &status);
	else
		write_text(output.file, &status);
	error = output_close(&output);
	if (error)
		return cli_fail(error, EXIT_FAILURE);
	if (status.reached)
		return EXIT_SUCCESS;
	cli_notice("%s", status.checks.items[0].problem);
	return EXIT_FAILURE;
}
