// SPDX-License-Identifier: GPL-2.0-only
#include "collect/preamble.h"

#include <sys/utsname.h>

#include "base/clock.h"

void preamble_give(const struct collector_options *options, const struct collector_summary *run,
		   uint64_t start_time, struct sink *sink)
{
	struct utsname machine = {};

	uname(&machine);
	sink->run(sink, &(struct sink_run){
				.wall_time = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC) +
					     start_time,
				.start_time = start_time,
				.command_line = options->command_line,
				.target = target_description(options->target),
				.host = machine.nodename,
				.kernel_release = machine.release,
				.machine = machine.machine,
				.tool_release = KSONDE_RELEASE,
				.cpus = run->cpus,
				.unwind = options->session.unwind,
				.labels = options->labels,
				.label_count = options->label_count,
				.id = run->id,
			});
	vector_for_each(event, &options->events->list)
		sink->event(sink, &(struct sink_event){
					  .name = event->name,
					  .unit = event->unit,
					  .frequency = event->frequency,
					  .period = event->period,
				  });
}
