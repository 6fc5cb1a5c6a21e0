// SPDX-License-Identifier: GPL-2.0-only
#include "collect/collector.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/signalfd.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/signals.h"
#include "collect/accounts.h"
#include "collect/drain.h"
#include "collect/perf_feed.h"
#include "collect/preamble.h"
#include "control/script.h"
#include "loader/inquirer.h"
#include "recording/folding.h"
#include "symbolize/kallsyms.h"

#ifdef __aarch64__
#define THIS_MACHINE KSONDE_MACHINE_ARM64
#else
#define THIS_MACHINE KSONDE_MACHINE_X86_64
#endif

/* So that a crash costs less than a second, even if a tick comes late. */
#define TICKS_PER_SAVE (750 / WORKERS_WATCH_MS)
/* With what comes and goes on top, this keeps the process under 64 MB. */
#define HEAP_BUDGET (36 << 20)

struct collector {
	struct collector_options options;
	struct control *control;
	struct ksonde_session_status session;
	bool follows_tasks;
	int signal_fd; /* for the waits before and after the target's own */
	int input_fd;
	struct store *store;
	struct symbols kernel_variables;
	struct sink *sink;
	struct sink *folding; /* or NULL */
	struct notices notices;
	struct accounts accounts;
	struct drain drain;
	struct perf_feed feed;
	bool has_gaps; /* that the accounts do not show */
	struct worker_inquirer inquirer;
	struct collector_summary summary;
	uint64_t start_time;
	/* The CPU time of this process at the start, and when the elapsed time was last read. */
	uint64_t cpu_ns_at_start;
	uint64_t cpu_ns_at_elapsed;
	uint64_t ticks;
};

static struct error *command(struct collector *collector, enum ksonde_command what)
{
	return control_command(collector->control, collector->session.session, what);
}

static struct error *open_signals(int *fd)
{
	sigset_t signals = signals_that_end();

	*fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	return *fd < 0 ? error_new(errno, "cannot watch for signals: %m") : NULL;
}

static int take_signal(const struct collector *collector)
{
	struct signalfd_siginfo info;

	return read(collector->signal_fd, &info, sizeof(info)) > 0 ? (int)info.ssi_signo : 0;
}

static struct error *bind_programs(struct collector *collector)
{
	const struct events *events = collector->options.events;
	AUTO_FREE struct ksonde_binding *bindings =
		xcalloc(events->event_of_source.count + 1, sizeof(*bindings));
	uint32_t *const *programs = collector->options.script->programs_of_events.items;
	size_t count = 0;

	for (uint32_t source = 0; source < events->event_of_source.count; source++) {
		uint32_t program = programs[events->event_of_source.items[source]]
					   [events->request_of_source.items[source]];

		if (program != NO_PROGRAM)
			bindings[count++] = (struct ksonde_binding){ source, program };
	}
	return control_bind_programs(collector->control, collector->session.session, bindings,
				     count);
}

static struct error *add_sources(struct collector *collector)
{
	const struct script *script = collector->options.script;
	struct error *error = NULL;

	if (script)
		error = control_load_script(collector->control, collector->session.session,
					    script->image, script->image_size);
	error = error ?:
			events_add(collector->options.events, collector->control,
				   &collector->session);
	return error || !script ? error : bind_programs(collector);
}

static struct error *create_session(struct collector *collector)
{
	struct session_request request = collector->options.session;
	struct error *error;

	target_request(collector->options.target, &request);
	request.uses |= events_uses(collector->options.events);
	collector->follows_tasks = request.pids.count || request.tids.count;
	error = route_open(&collector->options.route, collector->options.events, &collector->control) ?:
			control_create(collector->control, &request, &collector->session);
	if (error)
		return error;
	collector->drain.perf = perf_session_of(collector->control);
	collector->summary.without_module = collector->drain.perf;
	if (!collector->drain.perf)
		error = buffers_open(&collector->session, &collector->drain.buffers);
	else if (request.unwind == KSONDE_UNWIND_TABLES)
		collector->options.session.unwind = KSONDE_UNWIND_COPY;
	return error ?: add_sources(collector);
}

static struct error *open_store(struct collector *collector)
{
	AUTO_FREE char *directory = store_default_directory();

	return store_create(directory, STORE_DEFAULT_LIMIT, &collector->store);
}

struct error *collector_create(const struct collector_options *options, struct collector **created)
{
	struct collector *collector = xcalloc(1, sizeof(*collector));
	struct error *error;

	collector->options = *options;
	/* This cannot fail, nor wait for entropy at boot. */
	(void)!getrandom(&collector->summary.id, sizeof(collector->summary.id), GRND_INSECURE);
	collector->summary.cpus = get_nprocs();
	collector->notices =
		(struct notices){ .tell = options->notice, .context = options->context };
	collector->drain.notices = &collector->notices;
	collector->accounts.events = options->events;
	error = open_signals(&collector->signal_fd) ?: create_session(collector);
	if (!error && options->keep_binaries)
		error = open_store(collector);
	if (!error)
		error = workers_create(&collector->drain.workers);
	if (!error && collector->drain.perf)
		workers_avoid_module(collector->drain.workers);
	if (error)
		collector_destroy(TAKE(collector));
	*created = collector;
	return error;
}

static void end_session(struct collector *collector)
{
	buffers_close(TAKE(collector->drain.buffers));
	/* Closing the socket would end it too, but not before the next command can see it. */
	if (collector->session.session)
		error_free(command(collector, KSONDE_CMD_DESTROY));
	collector->session.session = 0;
}

void collector_destroy(struct collector *collector)
{
	struct drain *drain;

	if (!collector)
		return;
	drain = &collector->drain;
	end_session(collector);
	if (drain->loader) {
		loader_stop(drain->loader);
		namer_close(drain->namer);
	}
	/* A worker that is left behind may use any of these. */
	if (workers_destroy(drain->workers)) {
		resolver_destroy(drain->resolver);
		loader_destroy(drain->loader);
		namer_destroy(drain->namer);
		store_destroy(collector->store);
	}
	drain_release(drain);
	perf_feed_release(&collector->feed);
	symbols_release(&collector->kernel_variables);
	folding_destroy(collector->folding);
	notices_release(&collector->notices);
	accounts_release(&collector->accounts);
	control_close(collector->control);
	cleanup_close(&collector->signal_fd);
	free(collector);
}

static bool samples_the_kernel(const struct events *events)
{
	vector_for_each(event, &events->list)
		vector_for_each(request, &event->requests)
			if (!(request->exclude & KSONDE_EXCLUDE_KERNEL))
				return true;
	return false;
}

static bool interrupts_the_kernel(const struct events *events)
{
	vector_for_each(event, &events->list)
		vector_for_each(request, &event->requests)
			if (request->kind == KSONDE_SOURCE_PERF &&
			    !(request->exclude & KSONDE_EXCLUDE_KERNEL))
				return true;
	return false;
}

static bool is_trace(const struct collector *collector)
{
	return collector->session.mode == KSONDE_MODE_SCRIPT;
}

static void load_kernel_symbols(struct collector *collector)
{
	CLEANUP(error_free_cleanup) struct error *error = NULL;
	struct events *events = collector->options.events;

	if (is_trace(collector) && !collector->options.script->names_kernel_code)
		return;
	if (!events->kernel && (is_trace(collector) || samples_the_kernel(events)))
		error = kernel_symbols_load_running("", NULL, &events->kernel);
	if (error)
		notice(&collector->notices, "kernel frames will have no names: %s", error->message);
	if (events->kernel && kernel_symbols_hidden(events->kernel))
		notice(&collector->notices,
		       "the kernel hides its addresses, so its frames will have no names; run sysctl kernel.kptr_restrict=1");
}

static void connect_stages(struct collector *collector)
{
	const struct collector_options *options = &collector->options;
	/* A script's stacks are of no event, and some are of no source. */
	static uint32_t no_events[KSONDE_NO_SOURCE + 1];
	const id_list events = is_trace(collector) ? (id_list){ no_events, ARRAY_SIZE(no_events) } :
						     options->events->event_of_source;
	const struct script *script = options->script ?: &(const struct script){};
	struct drain *drain = &collector->drain;

	if (script->names_variables)
		collector->kernel_variables = kallsyms_read_variables("/proc/kallsyms");
	collector->inquirer = inquirer_on(drain->workers);
	drain->namer = namer_create(collector->sink, drain->workers);
	drain->loader = loader_create(&(struct loader_options){
		.control = drain->perf ? NULL : collector->control,
		.workers = drain->workers,
		.namer = drain->namer,
		.notices = &collector->notices,
		.debug_directories = options->debug_directories,
		.debug_directory_count = options->debug_directory_count,
		.session = collector->session.session,
		.use_tables = options->session.unwind == KSONDE_UNWIND_TABLES,
		.finds_runtimes = options->session.unwind == KSONDE_UNWIND_TABLES &&
				  !options->ignores_runtimes,
		.reads_variables = script->names_variables,
		.store = collector->store,
		.read_ahead = collector->follows_tasks && !collector->store,
	});
	drain->resolver = resolver_create(&(struct resolver_options){
		.sink = namer_sink(drain->namer),
		.files = loader_source(drain->loader),
		.inquirer = &collector->inquirer.inquirer,
		.kernel = options->events->kernel,
		.event_of_source = events.items,
		.sources = events.count,
		.field_names = script->field_names.items,
		.field_name_count = script->field_names.count,
		.kernel_variables = &collector->kernel_variables,
		.machine = THIS_MACHINE,
		.max_frames = options->session.max_frames,
		.lbr_size = options->events->lbr_size,
		.live = true,
	});
	loader_serve(drain->loader, drain->resolver);
	if (drain->perf)
		perf_feed_connect(&collector->feed, drain);
}

static struct error *check_interruption(struct collector *collector)
{
	collector->summary.interruption = take_signal(collector);
	if (collector->summary.interruption)
		return error_new(EINTR, "interrupted before anything was recorded");
	return NULL;
}

static struct error *scan(struct collector *collector)
{
	for (;;) {
		struct error *error = command(collector, KSONDE_CMD_SCAN);

		if (!error || error->code != EAGAIN)
			return error;
		error_free(error);
		error = drain_journal(&collector->drain) ?: check_interruption(collector);
		if (error)
			return error;
	}
}

static struct error *await_loader(struct collector *collector)
{
	struct error *error = drain_journal(&collector->drain);
	struct wake wake;

	while (!error) {
		error = check_interruption(collector);
		if (error || !loader_is_busy(collector->drain.loader))
			break;
		error = drain_wait(&collector->drain, collector->signal_fd, &wake);
	}
	return error;
}

/* Gives the module a table for every file that is known, so that the first stack is whole. */
static struct error *prepare(struct collector *collector)
{
	const struct launch *launch = target_launch(collector->options.target);
	struct loader *loader = collector->drain.loader;
	struct error *error;

	if (collector->options.session.unwind == KSONDE_UNWIND_NONE)
		return NULL;
	loader_preload(loader, launch ? launch_program(launch) : NULL);
	error = await_loader(collector);
	/* What a held COMMAND has mapped is this program, which it is about to leave. */
	if (launch)
		loader_end_read_ahead(loader);
	error = error ?: scan(collector);
	if (!error)
		error = drain_journal(&collector->drain);
	loader_end_preparation(loader);
	return error ?: await_loader(collector);
}

static void mark_start(struct collector *collector)
{
	collector->cpu_ns_at_start = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	collector->cpu_ns_at_elapsed = collector->cpu_ns_at_start;
	collector->start_time = clock_ns(CLOCK_MONOTONIC);
}

static struct error *start(struct collector *collector)
{
	struct error *error = command(collector, KSONDE_CMD_START);

	collector->summary.measuring = !error;
	mark_start(collector);
	return error;
}

static void update_summary(struct collector *collector)
{
	struct collector_summary *summary = &collector->summary;

	if (summary->measuring) {
		collector->cpu_ns_at_elapsed = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
		summary->elapsed_ns = clock_ns(CLOCK_MONOTONIC) - collector->start_time;
	}
	summary->counts = resolver_counts(collector->drain.resolver);
	summary->awaits_names = resolver_waiting_bytes(collector->drain.resolver);
	summary->lost = accounts_lost(&collector->accounts);
}

static struct error *update_accounts(struct collector *collector)
{
	return accounts_update(&collector->accounts, collector->control, collector->session.session,
			       collector->sink);
}

static struct error *save(struct collector *collector)
{
	struct sink *named = namer_sink(collector->drain.namer);
	struct mallinfo2 heap = mallinfo2();

	if (heap.uordblks + heap.hblkhd > HEAP_BUDGET)
		resolver_save_memory(collector->drain.resolver);
	return update_accounts(collector) ?: named->flush(named);
}

static struct error *tick(struct collector *collector)
{
	bool drained = false;
	struct error *error = command(collector, KSONDE_CMD_FLUSH) ?:
				      drain_flushed(&collector->drain, &drained);

	if (drained)
		resolver_tick(collector->drain.resolver);
	if (!error && ++collector->ticks % TICKS_PER_SAVE == 0)
		error = save(collector);
	update_summary(collector);
	if (collector->options.progress)
		collector->options.progress(collector->options.context, &collector->summary);
	return error;
}

void collector_watch(struct collector *collector, int fd)
{
	collector->input_fd = fd;
	collector->drain.input_fd = &collector->input_fd;
}

static struct error *follow_target(struct collector *collector)
{
	struct target *target = collector->options.target;
	struct wake wake = { .readable = true };
	struct error *error = NULL;

	while (!error && !collector->drain.session_stopped) {
		if (wake.readable) {
			enum target_phase phase = target_phase(target);

			if (phase == TARGET_OVER)
				return NULL;
			if (phase == TARGET_MEASURING && !collector->summary.measuring)
				error = start(collector);
		}
		error = error ?: drain_wait(&collector->drain, target_fd(target), &wake);
		if (!error && wake.tick)
			error = tick(collector);
		if (!error && (wake.tick || wake.input) && collector->options.attend)
			error = collector->options.attend(collector->options.context,
							  &collector->summary);
	}
	collector->summary.cut_short = !error;
	return error;
}

static struct error *begin(struct collector *collector)
{
	struct error *error;

	preamble_give(&collector->options, &collector->summary,
		      clock_ns(CLOCK_MONOTONIC) + collector->options.delay_ns, collector->sink);
	error = collector->sink->flush(collector->sink);
	if (!error && !collector->options.delay_ns)
		error = start(collector);
	if (!error)
		error = target_begin(collector->options.target);
	if (error)
		return error;
	collector->summary.began = true;
	target_tell_to(collector->options.target, &collector->notices);
	collector->options.began(collector->options.context);
	notices_open(&collector->notices, collector->sink);
	return NULL;
}

/* The last samples may need files that are still being read. A signal ends the wait. */
static struct error *drain_rest(struct collector *collector)
{
	struct drain *drain = &collector->drain;
	bool drained = false, impatient = false;
	struct error *error = NULL;
	struct wake wake;

	drain->session_stopped = true;
	drain->input_fd = NULL;
	while (!error) {
		if (!drained)
			error = drain_flushed(drain, &drained);
		if (error || (drained && (impatient ? !resolver_waiting_bytes(drain->resolver) :
						      !drain_is_waiting(drain) &&
							      !loader_is_busy(drain->loader))))
			break;
		if (impatient) {
			resolver_give_up(drain->resolver);
			namer_settle(drain->namer);
		} else {
			error = drain_wait(drain, collector->signal_fd, &wake);
		}
		impatient = impatient || take_signal(collector);
	}
	return error;
}

static void explain_early_end(struct collector *collector)
{
	const struct ksonde_session_status *session = &collector->session;

	if (session->state == KSONDE_STATE_OVERLOADED)
		notice(&collector->notices,
		       "recording stopped after %s, as handling events took %u%% of a CPU; record fewer, or raise --max-overhead from %u",
		       units_duration(collector->summary.elapsed_ns).text, session->overhead,
		       session->max_overhead);
	else if (collector->summary.cut_short)
		notice(&collector->notices, "another process stopped session %u after %s",
		       session->session, units_duration(collector->summary.elapsed_ns).text);
}

static uint32_t end_flags(const struct collector *collector)
{
	const struct target *target = collector->options.target;
	bool crashed = target_is_command(target_options_of(target)) &&
		       !target_interruption(target) && launch_fatal_signal(target_launch(target));

	return (collector->summary.cut_short ? SINK_END_STOPPED : 0) |
	       (collector->has_gaps ||
				accounts_have_gaps(&collector->accounts, &collector->session) ?
			SINK_END_GAPS :
			0) |
	       (crashed ? SINK_END_CRASHED : 0);
}

static struct error *end_stream(struct collector *collector)
{
	struct collector_summary *summary = &collector->summary;
	/* At a cut, the time since the tick is the next stream's. */
	uint64_t cpu_ns = summary->measuring ? collector->cpu_ns_at_elapsed :
					       clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	struct sink *named = namer_sink(collector->drain.namer);
	struct rusage usage = {};

	namer_settle(collector->drain.namer);
	getrusage(RUSAGE_SELF, &usage);
	summary->end = (struct sink_end){
		.time = collector->start_time + summary->elapsed_ns,
		.collector_cpu_ns = cpu_ns,
		.collector_peak_bytes = usage.ru_maxrss * 1024ULL,
		.handler_ns = collector->session.handler_ns,
		.has_phases = true,
		.measured_ns = summary->elapsed_ns,
		.preparing_cpu_ns = collector->cpu_ns_at_start,
		.finishing_cpu_ns = cpu_ns - collector->cpu_ns_at_elapsed,
		.flags = end_flags(collector),
	};
	named->end(named, &summary->end);
	return named->flush(named);
}

struct error *collector_cut(struct collector *collector)
{
	struct error *error = update_accounts(collector) ?:
							   control_get_session(collector->control,
									       collector->session.session,
									       &collector->session);

	error = error ?: end_stream(collector);
	if (error)
		return error;
	preamble_give(&collector->options, &collector->summary,
		      collector->start_time + collector->summary.elapsed_ns, collector->sink);
	resolver_start_window(collector->drain.resolver);
	return collector->sink->flush(collector->sink);
}

static struct error *finish(struct collector *collector)
{
	const struct events *events = collector->options.events;
	struct error *error;

	if (!collector->summary.measuring) {
		notice(&collector->notices, "the run ended during the delay; shorten --delay");
		mark_start(collector);
	}
	update_summary(collector);
	collector->summary.measuring = false;
	/* The last samples are named after the stop, and may have interrupted the module's hooks. */
	if (events->kernel && interrupts_the_kernel(events))
		kernel_symbols_note_trampolines(events->kernel);
	error = command(collector, KSONDE_CMD_STOP) ?: drain_rest(collector);
	error = error ?: update_accounts(collector);
	error = error ?:
			control_get_session(collector->control, collector->session.session,
					    &collector->session);
	if (!error && collector->options.script)
		error = accounts_explain_script(collector->control, collector->session.session,
						collector->options.script, &collector->notices);
	if (error)
		return error;
	update_summary(collector);
	explain_early_end(collector);
	if (collector->drain.perf)
		collector->has_gaps =
			perf_session_explain(collector->drain.perf, &collector->notices);
	accounts_explain(&collector->accounts, &collector->session,
			 collector->summary.counts.samples, &collector->notices);
	return end_stream(collector);
}

struct error *collector_prepare(struct collector *collector, struct sink *sink,
				struct collector_parts *parts)
{
	struct events *events = collector->options.events;
	struct error *error;

	*parts = (struct collector_parts){ collector->control, &collector->session,
					   &collector->drain, &collector->notices };
	collector->folding = collector->options.folds_runtimes ? folding_create(sink) : NULL;
	collector->sink = collector->folding ?: sink;
	load_kernel_symbols(collector);
	connect_stages(collector);
	error = prepare(collector) ?:
				     events_attach(events, collector->control, &collector->session);
	vector_for_each(line, &events->notices)
		notice(&collector->notices, "%s", *line);
	return error;
}

struct error *collector_run(struct collector *collector, struct sink *sink,
			    struct collector_summary *summary)
{
	struct collector_parts parts;
	struct error *error = collector_prepare(collector, sink, &parts);

	error = error ?: begin(collector);
	error = error ?: follow_target(collector);
	error = error ?: finish(collector);
	/* Whatever went wrong, what has been resolved is kept. */
	if (error && collector->summary.began) {
		namer_settle(collector->drain.namer);
		error_free(sink->flush(sink));
	}
	end_session(collector);
	/* Jobs may still finish, and the sink is the caller's again. */
	notices_close(&collector->notices);
	target_tell_to(collector->options.target, NULL);
	*summary = collector->summary;
	return error;
}
