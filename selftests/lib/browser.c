// SPDX-License-Identifier: GPL-2.0-only
#include "lib/browser.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "base/memory.h"
#include "lib/browser/driver.h"
#include "lib/json_path.h"

#define PAINTED "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"

struct browser *browser_start(void)
{
	struct browser *browser = xcalloc(1, sizeof(*browser));

	browser->driver = getenv("KSONDE_IN_FIREFOX") ? &firefox_driver : &chromium_driver;
	browser->driver->start(browser);
	/* Firefox has the mouse on whole pixels, and the timeline is then 1,100 of them wide. */
	browser_resize(browser, 1394, 900);
	return browser;
}

void browser_stop(struct browser *browser)
{
	browser->driver->quit(browser);
	waitpid(browser->pid, NULL, 0);
	fclose(browser->channel);
	free(browser);
}

void browser_open(struct browser *browser, const char *path)
{
	browser->driver->navigate(browser, xasprintf("file://%s", path));
	browser_value(browser, "new Promise(done => document.readyState == 'complete' ? %s",
		      "done() : addEventListener('load', done))");
	browser_value(browser, PAINTED);
}

void browser_resize(struct browser *browser, int width, int height)
{
	browser->driver->resize(browser, width, height);
	browser_value(browser, PAINTED);
}

void browser_prefer_dark(struct browser *browser, bool dark)
{
	browser->driver->prefer_dark(browser, dark);
	browser_value(browser, PAINTED);
}

char *browser_value(struct browser *browser, const char *format, ...)
{
	AUTO_FREE char *expression = NULL;
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&expression, format, arguments) < 0)
		abort();
	va_end(arguments);
	return browser->driver->await(browser,
				      xasprintf("Promise.resolve(%s).then(String)", expression));
}

char *browser_text(struct browser *browser, const char *selector)
{
	return browser_value(browser,
			     "[...document.querySelectorAll(%s)].map(e => e.textContent).join('|')",
			     json_literal(selector));
}

static char *place_in(struct browser *browser, const char *selector, double x, double y)
{
	return browser_value(browser,
			     "(r => `\"x\":${r.x + r.width * %f},\"y\":${r.y + %f}`)(%s(%s).%s)", x,
			     y, "document.querySelector", json_literal(selector),
			     "getBoundingClientRect()");
}

static void use_mouse(struct browser *browser, struct gesture gesture)
{
	browser->driver->use_mouse(browser, gesture);
	browser_value(browser, PAINTED);
}

void browser_click_at(struct browser *browser, const char *selector, double x, double y)
{
	use_mouse(browser, (struct gesture){ { place_in(browser, selector, x, y) }, 1 });
}

void browser_double_click_at(struct browser *browser, const char *selector, double x, double y)
{
	use_mouse(browser, (struct gesture){ { place_in(browser, selector, x, y) }, 2 });
}

void browser_click(struct browser *browser, const char *selector)
{
	browser_click_at(browser, selector, 0.5, 10);
}

void browser_drag(struct browser *browser, const char *selector, double from_x, double to_x)
{
	use_mouse(browser, (struct gesture){ { place_in(browser, selector, from_x, 10),
					       place_in(browser, selector, (from_x + to_x) / 2, 10),
					       place_in(browser, selector, to_x, 10) },
					     1 });
}

void browser_press(struct browser *browser, const char *key)
{
	bool with_alt = !strncmp(key, "Alt+", strlen("Alt+"));

	browser->driver->press(browser, with_alt ? key + strlen("Alt+") : key, with_alt);
	browser_value(browser, PAINTED);
}

void browser_type(struct browser *browser, const char *text)
{
	for (; *text; text++)
		browser_press(browser, (char[]){ *text, '\0' });
}
