// SPDX-License-Identifier: GPL-2.0-only
#include "top/screen.h"

#include <errno.h>

#ifdef HAVE_NCURSES
#include <ncurses.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "top/state.h"

#define ESCAPE 27
#define DELETE 127
#define ESCAPE_DELAY_MS 25
#define NOTICE_NS (5 * NS_PER_SECOND)

struct top_screen {
	SCREEN *terminal;
	struct top_state state;
	struct top_name followed; /* the cursor stays on it as rows move; empty at the top */
	char list_filter[TOP_FILTER_SIZE]; /* put aside while callers are shown */
	enum top_order list_order;
	uint64_t notice_until;
};

static void clear_name(struct top_name *name)
{
	free(TAKE(name->name));
	free(TAKE(name->path));
}

static struct top_name name_of(const struct top_row *row)
{
	return (struct top_name){ xstrdup(row->name), xstrdup(row->path) };
}

static void show(struct top_screen *screen)
{
	struct top_state *state = &screen->state;
	size_t room = top_draw_room();

	if (state->view)
		top_rows_make(&state->rows, &state->view->selection, &state->chain, state->filter,
			      state->options.order);
	vector_for_each(row, &state->rows)
		if (screen->followed.name && !strcmp(row->name, screen->followed.name) &&
		    !strcmp(row->path, screen->followed.path))
			state->cursor = row - state->rows.items;
	state->cursor = MIN(state->cursor, MAX(state->rows.count, 1) - 1);
	state->first_row = MIN(state->first_row, MAX(state->rows.count, room) - room);
	state->first_row = MAX(MIN(state->first_row, state->cursor) + room, state->cursor + 1) -
			   room;
	top_draw(state);
}

static void take_view(struct top_state *state)
{
	state->view = moving_view(state->options.moving, state->event, state->options.with_idle);
}

static void move_to_top(struct top_screen *screen)
{
	clear_name(&screen->followed);
	screen->state.cursor = 0;
}

static void move_by(struct top_screen *screen, long rows)
{
	struct top_state *state = &screen->state;
	long wanted = MIN((long)state->cursor + rows, (long)state->rows.count - 1);

	move_to_top(screen);
	if (wanted <= 0)
		return;
	state->cursor = wanted;
	screen->followed = name_of(&state->rows.items[wanted]);
}

static void enter(struct top_screen *screen)
{
	struct top_state *state = &screen->state;

	if (!state->rows.count || !*state->rows.items[state->cursor].path)
		return;
	if (!state->chain.count) {
		memcpy(screen->list_filter, state->filter, TOP_FILTER_SIZE);
		screen->list_order = state->options.order;
		state->options.order = TOP_BY_TOTAL;
	}
	*state->filter = '\0';
	*vector_add(&state->chain) = name_of(&state->rows.items[state->cursor]);
	move_to_top(screen);
}

static void go_back(struct top_screen *screen)
{
	struct top_state *state = &screen->state;

	if (*state->filter) {
		*state->filter = '\0';
		return;
	}
	if (!state->chain.count)
		return;
	clear_name(&screen->followed);
	screen->followed = state->chain.items[--state->chain.count];
	if (!state->chain.count) {
		memcpy(state->filter, screen->list_filter, TOP_FILTER_SIZE);
		state->options.order = screen->list_order;
	}
}

/* False if the key is not for the filter. */
static bool type_filter(struct top_screen *screen, int key)
{
	struct top_state *state = &screen->state;
	size_t length = strlen(state->filter);

	if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
		/* A character's later bytes go with it. */
		while (length && (state->filter[--length] & 0xc0) == 0x80)
			;
	} else if (key >= ' ' && key <= UINT8_MAX) {
		state->filter[length] = (char)key;
		length += length < TOP_FILTER_SIZE - 1;
	} else {
		state->typing = key == KEY_RESIZE;
		if (key == ESCAPE)
			*state->filter = '\0';
		return key == ESCAPE || key == '\n' || key == KEY_ENTER;
	}
	state->filter[length] = '\0';
	move_to_top(screen);
	return true;
}

static long rows_for(const struct top_state *state, int key)
{
	switch (key) {
	case KEY_UP:
	case 'k':
		return -1;
	case KEY_DOWN:
	case 'j':
		return 1;
	case KEY_PPAGE:
		return -(long)top_draw_room();
	case KEY_NPAGE:
		return (long)top_draw_room();
	case KEY_HOME:
		return -(long)state->rows.count;
	case KEY_END:
		return (long)state->rows.count;
	default:
		return 0;
	}
}

static void obey(struct top_screen *screen, int key)
{
	struct top_state *state = &screen->state;

	switch (key) {
	case '\n':
	case KEY_ENTER:
	case KEY_RIGHT:
		enter(screen);
		break;
	case ESCAPE:
	case KEY_LEFT:
	case KEY_BACKSPACE:
	case DELETE:
		go_back(screen);
		break;
	case '/':
		state->typing = true;
		break;
	case 's':
		state->options.order = (state->options.order + 1) % TOP_ORDERS;
		move_to_top(screen);
		break;
	case ' ':
	case 'p':
		state->paused = !state->paused;
		break;
	case 'e':
	case 'i':
		state->event += key == 'e';
		state->options.with_idle ^= key == 'i';
		state->paused = false;
		take_view(state);
		break;
	case 'L' & 0x1f:
		clearok(curscr, TRUE);
		break;
	default:
		if (rows_for(state, key))
			move_by(screen, rows_for(state, key));
	}
}

bool top_screen_read_keys(struct top_screen *screen)
{
	for (int key; (key = getch()) != ERR; show(screen)) {
		free(TAKE(screen->state.notice));
		if (screen->state.typing && type_filter(screen, key))
			continue;
		if (key == 'q')
			return false;
		obey(screen, key);
	}
	return true;
}

void top_screen_update(struct top_screen *screen, uint64_t lost, bool awaits_names)
{
	if (screen->state.paused)
		return;
	if (clock_ns(CLOCK_MONOTONIC) > screen->notice_until)
		free(TAKE(screen->state.notice));
	screen->state.lost = lost;
	screen->state.awaits_names = awaits_names;
	take_view(&screen->state);
	clearok(curscr, screen->state.options.shares_terminal);
	show(screen);
}

void top_screen_notice(struct top_screen *screen, const char *text)
{
	free(screen->state.notice);
	screen->state.notice = xstrdup(text);
	screen->notice_until = clock_ns(CLOCK_MONOTONIC) + NOTICE_NS;
	show(screen);
}

struct error *top_screen_open(const struct top_options *options, struct top_screen **opened)
{
	SCREEN *terminal = newterm(NULL, stdout, stdin);

	if (!terminal)
		return error_new(ENOENT, "the terminal '%s' is not known here; try TERM=xterm",
				 getenv("TERM") ?: "");
	cbreak();
	noecho();
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	set_escdelay(ESCAPE_DELAY_MS);
	if (options->colour)
		top_draw_start();
	*opened = xcalloc(1, sizeof(**opened));
	**opened = (struct top_screen){ terminal, .state.options = *options };
	show(*opened);
	return NULL;
}

void top_screen_close(struct top_screen *screen)
{
	if (!screen)
		return;
	endwin();
	delscreen(screen->terminal);
	vector_for_each(name, &screen->state.chain)
		clear_name(name);
	clear_name(&screen->followed);
	free(screen->state.chain.items);
	free(screen->state.rows.items);
	free(screen->state.notice);
	free(screen);
}
#else
struct error *top_screen_open(const struct top_options *options, struct top_screen **opened)
{
	return error_new(ENOTSUP, "this build has no full screen; build it with libncurses-dev");
}

/* No screen is ever opened. */
void top_screen_close(struct top_screen *screen)
{
}

void top_screen_update(struct top_screen *screen, uint64_t lost, bool awaits_names)
{
}

void top_screen_notice(struct top_screen *screen, const char *text)
{
}

bool top_screen_read_keys(struct top_screen *screen)
{
	return true;
}
#endif
