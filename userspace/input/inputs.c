// SPDX-License-Identifier: GPL-2.0-only
#include "input/inputs.h"

#include "input/add_names.h"
#include "perfdata/reader.h"
#include "recording/folding.h"
#include "stitch/stitch.h"

void inputs_release(struct inputs *inputs)
{
	add_names_destroy(inputs->adding_names);
	folding_destroy(inputs->folding);
	overlap_destroy(inputs->overlap);
}

struct error *inputs_read(struct inputs *inputs, const char *path,
			  struct recording_outcome *outcome)
{
	struct sink *stitching CLEANUP(stitch_destroy_cleanup) = NULL;
	struct recording_input input CLEANUP(recording_close);
	struct error *error = recording_open(path, &input);
	struct sink *sink = inputs->sink;

	*outcome = (struct recording_outcome){};
	if (error)
		return error;
	if (!perfdata_recognise(&input)) {
		if (!inputs->shows_native && !inputs->folding)
			inputs->folding = folding_create(sink);
		sink = inputs->adding_names ?:
			       add_names_create(inputs->folding ?: sink, inputs->options.names);
		inputs->adding_names = sink;
	}
	if (inputs->stitches) {
		stitching = stitch_create(sink);
		sink = stitching;
	}
	inputs->overlap = inputs->overlap ?: overlap_create();
	sink = overlap_sink(inputs->overlap, sink);
	if (perfdata_recognise(&input))
		return import_perfdata(&input, &inputs->options, sink, outcome);
	return recording_read_from(&input, sink, outcome);
}
