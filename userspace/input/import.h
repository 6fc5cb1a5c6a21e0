/* SPDX-License-Identifier: GPL-2.0-only */
/* Runs a perf.data file through the resolver, with names from the files at hand. */
#ifndef INPUT_IMPORT_H
#define INPUT_IMPORT_H

#include "recording/reader.h"
#include "symbolize/names.h"

struct import_options {
	const struct names_options *names;
	const char *kallsyms; /* or NULL */
	const char *build_id_cache; /* perf's; or NULL */
};

/* Where perf keeps that cache for this user, as a string to free; or NULL. */
char *import_default_cache(void);

/* As recording_read_from(), for an input that perfdata_recognise() accepts. */
struct error *import_perfdata(const struct recording_input *input,
			      const struct import_options *options, struct sink *sink,
			      struct recording_outcome *outcome) MUST_CHECK;

#endif
