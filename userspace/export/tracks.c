// SPDX-License-Identifier: GPL-2.0-only
#include "export/tracks.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/text.h"

/* More than the kernel's highest pid. */
#define IDS_PER_HOST 10000000

/* For each run, what is added to its pids. */
static uint64_t *survey_runs(const struct profile *profile, struct tracks *tracks)
{
	uint64_t *bases = xcalloc(profile->runs.count, sizeof(*bases));
	struct idmap hosts CLEANUP(idmap_clear) = {};

	tracks->first_run = profile->runs.items;
	vector_for_each(run, &profile->runs) {
		uintptr_t host = (uintptr_t)run->facts.host;

		if (!idmap_get(&hosts, 0, host))
			idmap_set(&hosts, 0, host, ++tracks->hosts);
		bases[run - profile->runs.items] = (idmap_get(&hosts, 0, host) - 1) * IDS_PER_HOST;
		if (run->facts.wall_time < tracks->first_run->facts.wall_time)
			tracks->first_run = run;
		tracks->end = MAX(tracks->end, run->facts.wall_time + profile_duration(run));
	}
	return bases;
}

static void name_processes(const struct profile *profile, struct tracks *tracks)
{
	struct idmap leaders CLEANUP(idmap_clear) = {};

	vector_for_each(track, &tracks->list)
		if (track->pid == track->tid || !idmap_get(&leaders, 0, track->pid))
			idmap_set(&leaders, 0, track->pid, track - tracks->list.items + 1);
	vector_for_each(track, &tracks->list) {
		const struct profile_thread *leader =
			tracks->list.items[idmap_get(&leaders, 0, track->pid) - 1].thread;
		const char *host = profile->runs.items[leader->run].facts.host;
		AUTO_FREE char *rank = leader->rank == PROFILE_NO_RANK ?
					       NULL :
					       xasprintf(", rank %u", leader->rank);
		AUTO_FREE char *name = xasprintf("%s%s%s%s", leader->comm, rank ?: "",
						 tracks->hosts > 1 ? " on " : "",
						 tracks->hosts > 1 ? host : "");

		track->process = text_safe(name);
	}
}

struct tracks tracks_make(const struct selection *selection)
{
	const struct profile *profile = selection->profile;
	AUTO_FREE uint32_t *track_of = xcalloc(profile->threads.count, sizeof(*track_of));
	struct idmap index CLEANUP(idmap_clear) = {};
	struct tracks tracks = {};
	AUTO_FREE uint64_t *bases = survey_runs(profile, &tracks);

	vector_extend(&tracks.list, 0);
	vector_for_each(pick, &selection->picks) {
		const struct profile_sample *sample = &profile->samples.items[*pick];
		const struct profile_thread *thread = &profile->threads.items[sample->thread];
		uint64_t pid = bases[thread->run] + thread->process.number,
			 tid = bases[thread->run] + thread->task.number;
		/* Every CPU's idle task has tid 0, and so have the interrupts. */
		uint64_t key = thread->tid ? tid : (uintptr_t)thread->comm;
		uint32_t *known = &track_of[sample->thread];

		*known = *known ?: idmap_get(&index, pid, key);
		if (!*known) {
			*vector_add(&tracks.list) = (struct track){ .pid = pid, .tid = tid };
			*known = tracks.list.count;
			idmap_set(&index, pid, key, *known);
			if (!thread->tid)
				tracks.list.items[*known - 1].tid += IDS_PER_HOST - *known;
		}
		tracks.list.items[*known - 1].thread = thread;
		*vector_add(&tracks.list.items[*known - 1].picks) = *pick;
		tracks.end = MAX(tracks.end, sample->time);
	}
	name_processes(profile, &tracks);
	return tracks;
}

void tracks_release(struct tracks *tracks)
{
	vector_for_each(track, &tracks->list) {
		free(track->process);
		free(track->picks.items);
	}
	free(tracks->list.items);
}
