// SPDX-License-Identifier: GPL-2.0-only
#include "cli/destination.h"

#include <string.h>

#include "cli/cli.h"

error_t destination_parse(struct destination *destination, int key, const char *text)
{
	if (key == OPTION_JSON)
		destination->json = true;
	else if (key == 'o')
		destination->path = text;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

bool destination_claims_stdout(const struct destination *destination)
{
	return destination->json || (destination->path && !strcmp(destination->path, "-"));
}

struct page destination_page(FILE *file)
{
	return (struct page){ file, cli_terminal_width(file), cli_wants_colour(file) };
}
