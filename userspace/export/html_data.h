/* SPDX-License-Identifier: GPL-2.0-only */
/* A selection as the page's script reads it; page_profile.js is the other side. */
#ifndef EXPORT_HTML_DATA_H
#define EXPORT_HTML_DATA_H

#include "base/json.h"
#include "export/tracks.h"
#include "export/varint.h"
#include "profile/source_files.h"

/* Adds the tables of names to the open object, and the nodes, stacks and samples to @numbers. */
void html_data(struct json *json, byte_list *numbers, const struct selection *selection,
	       const struct tracks *tracks, struct source_files *sources);

#endif
