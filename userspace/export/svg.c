// SPDX-License-Identifier: GPL-2.0-only
/* The picture is whole without its script, which sites that host images strip. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <xxhash.h>

#include "base/embed.h"
#include "base/text.h"
#include "export/base64.h"
#include "export/export.h"
#include "profile/calltree.h"

EMBED_TEXT(flame_shared, "userspace/export/shared.js");
EMBED_TEXT(flame_script, "userspace/export/flame.js");
EMBED_TEXT(flame_style, "userspace/export/flame.css");

/* In pixels. flame.js has the same measures of text. */
#define WIDTH 1200
#define MARGIN 16
#define GRAPH_WIDTH (WIDTH - 2 * MARGIN)
#define HEADER_HEIGHT 84
#define FOOTER_HEIGHT 16
#define ROW_HEIGHT 18
#define CHARACTER_WIDTH 6.7
#define LABEL_PADDING 4

#define MIN_LABEL_COLUMNS 5
#define TITLE_COLUMNS 90
/* About a tenth of a pixel, until it is zoomed. */
#define MIN_PERCENT 0.01
/* Browsers crawl beyond this. */
#define MAX_FRAMES 50000

enum shade {
	SHADE_USER,
	SHADE_INLINED,
	SHADE_KERNEL,
	SHADE_JIT,
	SHADE_LANGUAGE,
	SHADE_WAITING,
	SHADE_TRUNCATED,
	SHADE_COMM,
	SHADE_GREW,
	SHADE_SHRANK,
	SHADE_SAME
};

/* A name picks a colour between the two, so that neighbours differ. A change does by its size. */
static const struct {
	const char *name;
	uint8_t from[3], to[3];
} shades[] = {
	[SHADE_USER] = { "user", { 244, 132, 88 }, { 252, 196, 96 } },
	[SHADE_INLINED] = { "inlined", { 250, 214, 160 }, { 252, 232, 176 } },
	[SHADE_KERNEL] = { "kernel", { 116, 170, 228 }, { 160, 208, 236 } },
	[SHADE_JIT] = { "JIT", { 124, 198, 140 }, { 178, 220, 140 } },
	[SHADE_WAITING] = { "waiting", { 170, 208, 208 }, { 196, 222, 220 } },
	[SHADE_TRUNCATED] = { "truncated", { 236, 160, 178 }, { 236, 160, 178 } },
	[SHADE_LANGUAGE] = { "language", { 214, 190, 240 }, { 190, 160, 232 } },
	[SHADE_COMM] = { "thread name", { 206, 208, 214 }, { 220, 222, 226 } },
	[SHADE_GREW] = { "grew", { 250, 206, 196 }, { 240, 104, 88 } },
	[SHADE_SHRANK] = { "shrank", { 200, 220, 246 }, { 96, 154, 232 } },
	[SHADE_SAME] = { "within noise", { 224, 225, 229 }, { 224, 225, 229 } },
};

struct drawing {
	FILE *file;
	const struct selection *selection;
	const struct comparison *comparison; /* or NULL; else @selection is its sum */
	const char *unit_suffix;
	uint32_t rows;
	const struct call *calls;
	const struct change *changes; /* of a comparison, one for each call */
};

static const struct change *change_of(const struct drawing *drawing, const struct call *call)
{
	return &drawing->changes[call - drawing->calls];
}

static void put_escaped(FILE *file, const char *safe)
{
	for (; *safe; safe++) {
		if (strchr("&<>\"", *safe))
			fprintf(file, "&#%d;", *safe);
		else
			fputc_unlocked(*safe, file);
	}
}

static void put_shortened(FILE *file, const char *safe, size_t columns)
{
	AUTO_FREE char *shown = text_shorten(safe, columns);

	put_escaped(file, shown);
}

static enum shade shade_of(const struct drawing *drawing, const struct call *call)
{
	if (drawing->comparison) {
		if (!change_is_real(change_of(drawing, call)))
			return SHADE_SAME;
		return change_of(drawing, call)->amount > 0 ? SHADE_GREW : SHADE_SHRANK;
	}
	if (!call->file)
		return call->kind == CALL_COMM ? SHADE_COMM : SHADE_TRUNCATED;
	if (call->file->kind == OBJECT_KERNEL)
		return SHADE_KERNEL;
	if (call->file->kind == OBJECT_STATE)
		return SHADE_WAITING;
	if (call->file->kind == OBJECT_LANGUAGE)
		return SHADE_LANGUAGE;
	if (call->kind == CALL_INLINED)
		return SHADE_INLINED;
	return call->file->kind == OBJECT_JIT ? SHADE_JIT : SHADE_USER;
}

static unsigned int colour_of(enum shade shade, int mix)
{
	unsigned int colour = 0;

	for (size_t i = 0; i < 3; i++) {
		int from = shades[shade].from[i], to = shades[shade].to[i];

		colour = colour << 8 | (from + (to - from) * mix / UINT8_MAX);
	}
	return colour;
}

/* A change is deepest when one side has twice the other's cost. */
static int mix_of(const struct drawing *drawing, const struct call *call, const char *name)
{
	if (!drawing->comparison)
		return (uint8_t)XXH3_64bits(name, strlen(name));
	return (int)(UINT8_MAX *
		     fmin(1, 3 * fabs(change_of(drawing, call)->amount) / (double)call->total));
}

static char *describe(const struct drawing *drawing, const struct call *call)
{
	const struct selection *selection = drawing->selection;
	AUTO_FREE char *file = text_safe(call->file ? call->file->name : "");

	if (drawing->comparison)
		return change_describe(drawing->comparison, change_of(drawing, call));
	return xasprintf("%s%s (%s), self %s%s%s%s", selection_amount(selection, call->total).text,
			 drawing->unit_suffix, units_percent(call->total, selection->weight).text,
			 units_percent(call->self, selection->weight).text,
			 call->kind == CALL_INLINED ? ", inlined" : "", *file ? ", in " : "", file);
}

static void put_tooltip(const struct drawing *drawing, const struct call *call, const char *name)
{
	AUTO_FREE char *facts = describe(drawing, call);
	AUTO_FREE char *text = xasprintf("%s\n%s", name, facts);

	fputs("<title>", drawing->file);
	put_escaped(drawing->file, text);
	fputs("</title>", drawing->file);
}

static void put_frame(const struct drawing *drawing, const struct call *call, uint32_t row,
		      uint64_t start)
{
	double whole = (double)drawing->selection->weight;
	double left = (double)start / whole, width = (double)call->total / whole;
	double columns = (width * GRAPH_WIDTH - 2 * LABEL_PADDING) / CHARACTER_WIDTH;
	uint32_t top = (drawing->rows - 1 - row) * ROW_HEIGHT;
	AUTO_FREE char *name = text_safe(call->name);
	FILE *file = drawing->file;

	fputs("<g>", file);
	put_tooltip(drawing, call, name);
	fprintf(file,
		"<rect x=\"%.6f%%\" y=\"%u\" width=\"%.6f%%\" height=\"%d\" rx=\"2\" fill=\"#%06x\"/>",
		100 * left, top, 100 * width, ROW_HEIGHT - 1,
		colour_of(shade_of(drawing, call), mix_of(drawing, call, name)));
	fprintf(file, "<text x=\"%.3f%%\" dx=\"%d\" y=\"%u\">", 100 * left, LABEL_PADDING,
		top + ROW_HEIGHT - 6);
	if (columns >= (double)MIN(MIN_LABEL_COLUMNS, text_width(name)))
		put_shortened(file, name, (size_t)columns);
	fputs("</text></g>\n", file);
}

static void put_frames(const struct drawing *drawing, const struct calltree *tree)
{
	const struct call all = { .name = "all", .total = drawing->selection->weight };
	/* Where the next frame of each depth starts. */
	AUTO_FREE uint64_t *starts = xcalloc(drawing->rows, sizeof(*starts));

	fprintf(drawing->file, "<svg id=\"frames\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%u\">\n",
		MARGIN, HEADER_HEIGHT, GRAPH_WIDTH, drawing->rows * ROW_HEIGHT);
	if (all.total) {
		/* A comparison has one comm, which stands for all. */
		if (!drawing->comparison)
			put_frame(drawing, &all, 0, 0);
		vector_for_each(call, &tree->calls) {
			put_frame(drawing, call, call->depth + !drawing->comparison,
				  starts[call->depth]);
			starts[call->depth + 1] = starts[call->depth];
			starts[call->depth] += call->total;
		}
	}
	fputs("</svg>\n", drawing->file);
}

/* The number of a name among those written so far, one on each line. */
static uint64_t put_name(FILE *file, struct idmap *names, const char *name)
{
	if (!idmap_get(names, 0, (uintptr_t)name)) {
		AUTO_FREE char *safe = text_safe(name);

		put_escaped(file, safe);
		fputc_unlocked('\n', file);
		idmap_set(names, 0, (uintptr_t)name, names->count + 1);
	}
	return idmap_get(names, 0, (uintptr_t)name) - 1;
}

/* Numbers the nodes of the selected stacks from 1, callers first. Returns how many there are. */
static uint32_t number_nodes(const struct selection *selection, uint32_t *numbers)
{
	const struct profile *profile = selection->profile;
	uint32_t count = 0;

	vector_for_each(stack, &selection->stacks)
		for (uint32_t node = stack->node; node && !numbers[node];
		     node = profile->nodes.items[node].caller)
			numbers[node] = true;
	for (size_t node = 1; node < profile->nodes.count; node++)
		if (numbers[node])
			numbers[node] = ++count;
	return count;
}

/* Every stack, drawn or not, for the search. share() in flame.js reads this. */
static void put_stacks(const struct drawing *drawing)
{
	const struct selection *selection = drawing->selection;
	const struct profile *profile = selection->profile;
	AUTO_FREE uint32_t *numbers = xcalloc(profile->nodes.count, sizeof(*numbers));
	struct idmap names CLEANUP(idmap_clear) = {};
	FILE *file = drawing->file;
	byte_list data = {};

	fputs("<metadata id=\"names\">", file);
	varint_add(&data, number_nodes(selection, numbers));
	vector_for_each(node, &profile->nodes) {
		uint32_t number = numbers[node - profile->nodes.items];

		if (!number)
			continue;
		varint_add(&data, number - numbers[node->caller]);
		varint_add(&data,
			   put_name(file, &names, profile->functions.items[node->function].name));
	}
	varint_add(&data, selection->stacks.count);
	vector_for_each(stack, &selection->stacks) {
		/* A comparison's one comm stands for all, which no search finds. */
		varint_add(&data, put_name(file, &names, drawing->comparison ? "" : stack->comm));
		varint_add(&data, put_name(file, &names, stack->truncated ? TRUNCATED_NAME : ""));
		varint_add(&data, numbers[stack->node]);
		varint_add(&data, stack->weight);
	}
	fputs("</metadata>\n<metadata id=\"stacks\">", file);
	put_base64(file, &data);
	fputs("</metadata>\n", file);
	free(data.items);
}

static void put_legend(const struct drawing *drawing, const struct calltree *tree)
{
	FILE *file = drawing->file;
	unsigned int used = 0;
	double left = MARGIN;

	vector_for_each(call, &tree->calls)
		used |= 1 << shade_of(drawing, call);
	fputs("<g id=\"legend\">", file);
	for (enum shade shade = 0; shade < ARRAY_SIZE(shades); shade++) {
		if (!(used & 1 << shade))
			continue;
		fprintf(file, "<rect x=\"%.0f\" y=\"60\" width=\"11\" height=\"11\" rx=\"2\"",
			left);
		fprintf(file, " fill=\"#%06x\"/>", colour_of(shade, UINT8_MAX / 2));
		fprintf(file, "<text x=\"%.0f\" y=\"70\">%s</text>", left + 16, shades[shade].name);
		left += 32 + CHARACTER_WIDTH * (double)strlen(shades[shade].name);
	}
	fputs("</g>\n", file);
}

static void put_header(const struct drawing *drawing, const struct calltree *tree,
		       const char *title, const char *summary)
{
	FILE *file = drawing->file;

	fprintf(file, "<g id=\"header\"><rect class=\"paper\" width=\"100%%\" height=\"%d\"/>\n",
		HEADER_HEIGHT - 4);
	fprintf(file, "<text id=\"title\" x=\"%d\" y=\"28\">", MARGIN);
	put_shortened(file, title, TITLE_COLUMNS);
	fprintf(file, "</text>\n<text x=\"%d\" y=\"48\">", MARGIN);
	put_escaped(file, summary);
	fprintf(file, "</text>\n<text id=\"details\" x=\"%d\" y=\"70\"/>\n", MARGIN);
	put_legend(drawing, tree);
	fputs("</g>\n", file);
}

static void draw(FILE *file, const struct selection *selection, const struct comparison *comparison,
		 const char *title, const char *summary, const char *footnote)
{
	const struct calltree_options options = { MIN_PERCENT, MAX_FRAMES, .by_name = true };
	struct calltree tree CLEANUP(calltree_release) = calltree_make(selection, &options);
	AUTO_FREE char *unit_suffix = selection_unit_suffix(selection);
	AUTO_FREE struct change *changes = comparison ? comparison_of_calls(comparison, &tree) :
							NULL;
	struct drawing drawing = { file,
				   selection,
				   comparison,
				   unit_suffix,
				   .rows = 1,
				   .calls = tree.calls.items,
				   .changes = changes };

	vector_for_each(call, &tree.calls)
		drawing.rows = MAX(drawing.rows, call->depth + 2);
	fprintf(file,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\">\n"
		"<style><![CDATA[\n%s]]></style>\n"
		"<rect class=\"paper\" width=\"100%%\" height=\"100%%\"/>\n",
		WIDTH, HEADER_HEIGHT + drawing.rows * ROW_HEIGHT + FOOTER_HEIGHT, flame_style);
	put_frames(&drawing, &tree);
	if (footnote) {
		fprintf(file, "<text id=\"footnote\" x=\"%d\" y=\"%u\">", MARGIN,
			HEADER_HEIGHT + drawing.rows * ROW_HEIGHT + FOOTER_HEIGHT - 4);
		put_escaped(file, footnote);
		fputs("</text>\n", file);
	}
	put_header(&drawing, &tree, title, summary);
	put_stacks(&drawing);
	fprintf(file, "<script><![CDATA[\n%s%s]]></script>\n</svg>\n", flame_shared, flame_script);
}

void export_svg(FILE *file, const struct selection *selection)
{
	AUTO_FREE char *title = selection_title(selection), *summary = selection_summary(selection);
	AUTO_FREE char *others = selection_other_events(selection);

	draw(file, selection, NULL, title, summary, others);
}

void export_svg_changes(FILE *file, const struct comparison *comparison)
{
	AUTO_FREE char *before = text_safe(comparison_path(comparison, BEFORE));
	AUTO_FREE char *after = text_safe(comparison_path(comparison, AFTER));
	AUTO_FREE char *event = text_safe(comparison->sum.event->setup.name);
	AUTO_FREE char *change = change_describe(comparison, &comparison->total);
	AUTO_FREE char *title = comparison->sum.title ? text_safe(comparison->sum.title) :
							xasprintf("%s → %s", before, after);
	AUTO_FREE char *summary =
		xasprintf("%s: %s. A frame is as wide as both runs together.", event,
			  comparison->options.relative ? "shares of each run" : change);

	draw(file, &comparison->sum, comparison, title, summary, NULL);
}
