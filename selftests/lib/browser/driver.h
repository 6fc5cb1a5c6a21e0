/* SPDX-License-Identifier: GPL-2.0-only */
/* What differs between browsers. A failure ends the process. */
#ifndef LIB_BROWSER_DRIVER_H
#define LIB_BROWSER_DRIVER_H

#include <stdio.h>
#include <sys/types.h>

#include "lib/browser.h"

/* The button goes down at the first place and up at the last. Each has the JSON members x and y. */
struct gesture {
	const char *places[3];
	int times; /* 2 for a double click */
};

struct browser {
	const struct driver *driver;
	pid_t pid;
	FILE *channel;
	char *session; /* Chromium's: the member that addresses the page, or "" */
	int calls;
};

struct driver {
	void (*start)(struct browser *browser);
	/* Asks it to exit, and does not wait. */
	void (*quit)(struct browser *browser);
	void (*navigate)(struct browser *browser, const char *url);
	void (*resize)(struct browser *browser, int width, int height);
	void (*prefer_dark)(struct browser *browser, bool dark);
	/* @promise is JavaScript that gives a string. */
	char *(*await)(struct browser *browser, const char *promise);
	void (*use_mouse)(struct browser *browser, struct gesture gesture);
	void (*press)(struct browser *browser, const char *key, bool with_alt);
};

extern const struct driver chromium_driver, firefox_driver;

#endif
