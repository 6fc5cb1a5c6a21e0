/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds the binaries that a perf.data file names, and never one of another build. */
#ifndef INPUT_IMPORT_FILES_H
#define INPUT_IMPORT_FILES_H

#include "input/import.h"
#include "perfdata/facts.h"
#include "resolve/resolver.h"

struct import_files {
	struct file_source source;
	struct resolver *resolver; /* for the owner to set */
	const struct perfdata_facts *facts;
	const struct import_options *options;
	struct idmap told; /* the files whose notices were given */
	struct sink *sink;
	size_t open;
	uint64_t recorded; /* when, in ns since the epoch; for the owner to set too */
	bool may_be_live; /* the recording comes through a pipe, so it may go on; likewise */
	char *refused; /* the first file that was not used for a sign of being another, or NULL */
	char *unchecked; /* the first file that was used with no sign of being the same, or NULL */
};

void import_files_init(struct import_files *files, const struct perfdata_facts *facts,
		       const struct import_options *options, struct sink *sink);
void import_files_release(struct import_files *files);
/* Whether some should be closed, to stay within the limit on descriptors. */
bool import_files_are_many(const struct import_files *files);

#endif
