/* SPDX-License-Identifier: GPL-2.0-only */
/* Where a verb's results go and in which form: -o, --json, and what a terminal allows. */
#ifndef CLI_DESTINATION_H
#define CLI_DESTINATION_H

#include <argp.h>

#include "report/report.h"

/* The key of --json. Each verb has the rows of both options in its own help. */
#define OPTION_JSON 0x7500

struct destination {
	const char *path; /* for output_open() */
	bool json;
};

/* For the keys that a verb's own parser does not know. */
error_t destination_parse(struct destination *destination, int key, const char *text);
/* Whether a COMMAND's output has to make way. */
bool destination_claims_stdout(const struct destination *destination);
struct page destination_page(FILE *file);

#endif
