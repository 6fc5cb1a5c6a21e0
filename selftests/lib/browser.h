/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Headless Chromium, or Firefox if KSONDE_IN_FIREFOX is set, driven by mouse and keys as a user
 * would. It can reach no network.
 * A failure, or an exception in the page, aborts the case. Results need not be freed.
 */
#ifndef LIB_BROWSER_H
#define LIB_BROWSER_H

#include <stdbool.h>
#include <stdint.h>

struct browser;

/* Its window is 1394 by 900. Its files go in the scratch directory. */
struct browser *browser_start(void);
void browser_stop(struct browser *browser);
/* Returns when the page is loaded and painted. */
void browser_open(struct browser *browser, const char *path);
void browser_resize(struct browser *browser, int width, int height);
void browser_prefer_dark(struct browser *browser, bool dark);
/* The CPU time of the process that renders the page, since it started. Only in Chromium. */
uint64_t browser_cpu_ns(struct browser *browser);

/* The value of a JavaScript expression, as a string. */
char *browser_value(struct browser *browser, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* The text of each element that matches, with "|" between them. */
char *browser_text(struct browser *browser, const char *selector);

/* @x is a fraction of the element's width, and @y is in pixels from its top. */
void browser_click_at(struct browser *browser, const char *selector, double x, double y);
void browser_double_click_at(struct browser *browser, const char *selector, double x, double y);
void browser_click(struct browser *browser, const char *selector);
void browser_drag(struct browser *browser, const char *selector, double from_x, double to_x);
/* A character, or a name such as "Enter", "ArrowDown" or "Alt+ArrowLeft". */
void browser_press(struct browser *browser, const char *key);
void browser_type(struct browser *browser, const char *text);

#endif
