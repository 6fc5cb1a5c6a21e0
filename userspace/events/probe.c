// SPDX-License-Identifier: GPL-2.0-only
/* What the probes of kernel and user code share: their syntax, their limit and their listing. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/units.h"
#include "events/family.h"

static const char *const prefixes[] = {
	[EVENT_KPROBE] = "kprobe:",
	[EVENT_KRETPROBE] = "kretprobe:",
	[EVENT_UPROBE] = "uprobe:",
	[EVENT_URETPROBE] = "uretprobe:",
};

/* EVENT_HARDWARE if it is no probe. */
static enum event_kind kind_of(const char *text)
{
	for (enum event_kind kind = EVENT_KPROBE; kind <= EVENT_URETPROBE; kind++)
		if (starts_with(text, prefixes[kind]))
			return kind;
	return EVENT_HARDWARE;
}

bool is_probe(const char *text)
{
	return kind_of(text) != EVENT_HARDWARE;
}

static bool is_user(enum event_kind kind)
{
	return kind == EVENT_UPROBE || kind == EVENT_URETPROBE;
}

/* A comma belongs to a path, and to a C++ name while a bracket is open. */
size_t probe_uprobe_length(const char *text)
{
	static const char keyword[] = "operator";
	const char *at;
	int depth = 0;

	if (!is_user(kind_of(text)))
		return 0;
	for (at = strchrnul(strchr(text, ':') + 1, ':'); *at && (depth > 0 || *at != ','); at++) {
		if (starts_with(at, keyword)) {
			at += strlen(keyword);
			at += strspn(at, "<>-=") - 1;
		} else {
			depth += !!strchr("(<[", *at) - !!strchr(")>]", *at);
		}
	}
	return at - text;
}

void probe_add(struct event *event, struct source_request request, struct probe probe)
{
	*vector_add(&event->requests) = request;
	*vector_add(&event->probes) = probe;
}

void probe_clear(struct probe *probe)
{
	free(probe->function);
	free(probe->place);
	free(probe->refusal);
	free(probe->sites);
}

/* A part is not among them: it is entered from its function, or from where that was inlined. */
static const char *const copy_suffixes[] = { ".isra.", ".constprop.", ".lto_priv.", ".llvm." };

bool probe_is_copy(const char *suffix)
{
	for (size_t i = 0; i < ARRAY_SIZE(copy_suffixes); i++)
		if (starts_with(suffix, copy_suffixes[i]))
			return !strstr(suffix, ".cold") && !strstr(suffix, ".part.");
	return false;
}

static const char *earlier(const char *best, const char *found)
{
	return found && found < best ? found : best;
}

const char *probe_suffix_of(const char *name)
{
	const char *suffix = name + strlen(name);

	if (!strchr(name, '.'))
		return suffix;
	for (size_t i = 0; i < ARRAY_SIZE(copy_suffixes); i++)
		suffix = earlier(suffix, strstr(name, copy_suffixes[i]));
	return earlier(earlier(suffix, strstr(name, ".cold")), strstr(name, ".part."));
}

void probe_notice_copy(struct events *events, const char *function, const char *copy,
		       bool stands_in)
{
	if (stands_in)
		events_notice(
			events,
			"the compiler left %s only as %s, which is probed and may take other arguments",
			function, copy);
	else
		events_notice(events,
			      "some calls of %s go to its copy %s; '%s.*' probes the copies",
			      function, copy, function);
}

void event_drop_request(struct event *event, size_t index)
{
	size_t later = --event->requests.count - index;
	struct source_request *request = &event->requests.items[index];

	free((char *)request->name);
	free(request->cpus.items);
	memmove(request, request + 1, later * sizeof(*request));
	event->repeats++;
	if (event->probes.count) {
		struct probe *probe = &event->probes.items[index];

		probe_clear(probe);
		memmove(probe, probe + 1, later * sizeof(*probe));
		event->probes.count--;
	}
}

/* Two probes on one function would each take the other for its callee. */
static void drop_repeats(struct events *events, struct event *event)
{
	size_t kept = 0;

	for (size_t i = 0; i < event->probes.count; i++) {
		struct source_request *request = &event->requests.items[i];
		struct probe *probe = &event->probes.items[i];
		uint64_t place = probe->address ?:
						  XXH3_64bits(request->name, strlen(request->name));
		struct stat file = {};

		if (is_user(event->kind))
			fstat(request->fd, &file);
		file.st_ino ^= (uint64_t)file.st_dev << 40;
		if (idmap_get(&events->probed, file.st_ino, place)) {
			free((char *)request->name);
			probe_clear(probe);
			event->repeats++;
			continue;
		}
		if (!probe->refusal)
			idmap_set(&events->probed, file.st_ino, place, true);
		event->requests.items[kept] = *request;
		event->probes.items[kept++] = *probe;
	}
	event->requests.count = event->probes.count = kept;
}

static struct error *check_matches(const struct event *event)
{
	const struct probe *first = event->probes.items;

	if (event->probes.count > KSONDE_MAX_SOURCES)
		return error_new(ERANGE, "%s functions match, and the limit is %s; narrow the glob",
				 units_count(event->probes.count).text,
				 units_count(KSONDE_MAX_SOURCES).text);
	vector_for_each(probe, &event->probes)
		if (!probe->refusal)
			return NULL;
	if (event->probes.count == 1)
		return error_new(EINVAL, "%s", first->refusal);
	return error_new(EINVAL, "all %s matches are refused, such as %s: %s",
			 units_count(event->probes.count).text, first->function, first->refusal);
}

struct error *probe_parse(struct events *events, struct event *event, const char *text)
{
	const char *rest = strchr(text, ':') + 1;
	struct error *error;

	event->kind = kind_of(text);
	error = is_user(event->kind) ? uprobe_parse(events, event, rest) :
				       kprobe_parse(events, event, rest);
	if (!error && !events->is_listing)
		error = check_matches(event);
	if (!error && events->merges_repeats)
		drop_repeats(events, event);
	return error;
}

/* Sources are checked as they are added, and nothing is probed before they are attached. */
static struct error *ask_module(struct events *events, struct control *control)
{
	struct session_request request = {
		.mode = KSONDE_MODE_CALLS,
		.cgroup_fd = -1,
		.uses = events_uses(events),
	};
	struct ksonde_session_status session;

	return control_create(control, &request, &session) ?: events_add(events, control, &session);
}

static void list_probes(const struct event *event, event_catalog *catalog)
{
	const struct probe *listed = NULL;

	vector_for_each(probe, &event->probes) {
		if (listed && !strcmp(listed->function, probe->function) &&
		    !strcmp(listed->place, probe->place) && !listed->refusal == !probe->refusal)
			continue;
		listed = probe;
		catalog_add(catalog, CATALOG_PROBE,
			    xasprintf("%s%s%s%s", prefixes[event->kind], probe->place,
				      *probe->place ? ":" : "", probe->function),
			    NULL, NULL);
		if (probe->refusal)
			catalog->items[catalog->count - 1].refusal = xstrdup(probe->refusal);
	}
}

struct error *catalog_try_probes(struct events *events, const char *pattern,
				 struct control *control, event_catalog *catalog)
{
	struct event *event;
	struct error *error;
	const char *rest = "";

	if (!is_probe(pattern))
		return error_new(EINVAL, "only probes are checked; write it like 'kprobe:vfs_*'");
	/* With no function named, all of them. */
	if (pattern[strlen(pattern) - 1] == ':')
		rest = "*";
	else if (is_user(kind_of(pattern)) && strchr(pattern, ':') == strrchr(pattern, ':'))
		rest = ":*";
	events->is_listing = true;
	event = vector_add(&events->list);
	event->name = xasprintf("%s%s", pattern, rest);
	error = probe_parse(events, event, event->name);
	if (!error && control)
		error = event->probes.count > KSONDE_MAX_SOURCES ? check_matches(event) :
								   ask_module(events, control);
	if (error)
		return error_context(error, "%s", pattern);
	list_probes(event, catalog);
	return NULL;
}
