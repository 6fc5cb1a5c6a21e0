// SPDX-License-Identifier: GPL-2.0-only
/* Firefox, by its Marionette protocol on loopback: JSON arrays, each after its length and a colon. */
#include <err.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/system.h"
#include "lib/browser/driver.h"
#include "lib/json_path.h"
#include "lib/run.h"

#define START_TRIES 1200
#define START_TRY_US 100000

static yajl_val receive(struct browser *browser)
{
	AUTO_FREE char *length = NULL, *text = NULL;
	size_t size = 0;

	if (getdelim(&length, &size, ':', browser->channel) < 0)
		errx(EXIT_FAILURE, "Firefox is gone:\n%s", run_shell("tail firefox.log").out);
	size = strtoul(length, NULL, 10);
	text = xcalloc(size + 1, 1);
	if (fread(text, 1, size, browser->channel) != size || strstr(text, ",{\"error\":"))
		errx(EXIT_FAILURE, "Firefox says: %.2000s", text);
	return json_parse(text);
}

/* The result is the reply's member 3. */
static yajl_val call(struct browser *browser, const char *command, const char *parameters)
{
	AUTO_FREE char *text =
		xasprintf("[0,%d,\"%s\",{%s}]", ++browser->calls, command, parameters);

	dprintf(fileno(browser->channel), "%zu:%s", strlen(text), text);
	return receive(browser);
}

static char *run_script(struct browser *browser, const char *body)
{
	return xstrdup(
		json_string_at(call(browser, "WebDriver:ExecuteScript",
				    xasprintf("\"args\":[],\"script\":%s", json_literal(body))),
			       "3/value"));
}

/* It chooses a free port, and writes that into its profile. */
static int await_port(void)
{
	for (int tries = START_TRIES; tries--; usleep(START_TRY_US)) {
		AUTO_FREE char *text =
			system_read("%s/MarionetteActivePort", scratch_path("firefox"));

		if (text && *text)
			return (int)strtol(text, NULL, 10);
	}
	errx(EXIT_FAILURE, "Firefox did not start:\n%s", run_shell("tail firefox.log").out);
}

static void start(struct browser *browser)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int channel = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	run_shell("mkdir firefox");
	scratch_file("firefox/user.js", "user_pref('marionette.port', 0);\n"
					"user_pref('network.dns.disabled', true);\n"
					"user_pref('network.proxy.type', 0);\n");
	browser->pid =
		start_shell("env HOME=$PWD MOZ_HEADLESS_WIDTH=1920 MOZ_HEADLESS_HEIGHT=1200 "
			    "firefox-esr --headless --marionette --remote-allow-system-access "
			    "--profile firefox >firefox.log 2>&1")
			.pid;
	address.sin_port = htons(await_port());
	if (connect(channel, (struct sockaddr *)&address, sizeof(address)))
		err(EXIT_FAILURE, "cannot reach Firefox");
	browser->channel = fdopen(channel, "r");
	receive(browser);
	call(browser, "WebDriver:NewSession", "");
}

static void quit(struct browser *browser)
{
	call(browser, "Marionette:Quit", "");
}

/* An exception in the page is told by the next await(). */
static void navigate(struct browser *browser, const char *url)
{
	call(browser, "WebDriver:Navigate", xasprintf("\"url\":%s", json_literal(url)));
	run_script(browser,
		   "addEventListener('error', event => window.thrown = event.message); return ''");
}

static char *await(struct browser *browser, const char *promise)
{
	return run_script(browser,
			  xasprintf("if (window.thrown) throw Error(thrown); return %s", promise));
}

/* The window's size includes its toolbars. */
static void resize(struct browser *browser, int width, int height)
{
	call(browser, "WebDriver:SetWindowRect",
	     await(browser, xasprintf("`\"width\":${%d + outerWidth - innerWidth},"
				      "\"height\":${%d + outerHeight - innerHeight}`",
				      width, height)));
}

static void prefer_dark(struct browser *browser, bool dark)
{
	call(browser, "Marionette:SetContext", "\"value\":\"chrome\"");
	run_script(browser, xasprintf("Services.prefs.setIntPref('%s', %d); return ''",
				      "layout.css.prefers-color-scheme.content-override", !dark));
	call(browser, "Marionette:SetContext", "\"value\":\"content\"");
}

static void perform(struct browser *browser, const char *device, const char *actions)
{
	call(browser, "WebDriver:PerformActions",
	     xasprintf("\"actions\":[{\"id\":\"%s\",\"type\":\"%s\",\"actions\":[%s]}]", device,
		       device, actions));
}

static char *move_to(const char *place)
{
	return xasprintf("{\"type\":\"pointerMove\",%s}", place);
}

/* Firefox counts the clicks itself, within one command and without a move. */
static void use_mouse(struct browser *browser, struct gesture gesture)
{
	char *actions = move_to(gesture.places[0]);

	while (gesture.times--) {
		actions = xasprintf("%s,{\"type\":\"pointerDown\",\"button\":0}", actions);
		for (size_t i = 1; i < ARRAY_SIZE(gesture.places) && gesture.places[i]; i++)
			actions = xasprintf("%s,%s", actions, move_to(gesture.places[i]));
		actions = xasprintf("%s,{\"type\":\"pointerUp\",\"button\":0}", actions);
	}
	perform(browser, "pointer", actions);
}

/* WebDriver has private characters for the keys that type none. */
static char *key_action(const char *direction, const char *key)
{
	static const char *const codes[][2] = {
		{ "Tab", "E004" },	  { "Enter", "E006" },	   { "Alt", "E00A" },
		{ "Escape", "E00C" },	  { "ArrowLeft", "E012" }, { "ArrowUp", "E013" },
		{ "ArrowRight", "E014" }, { "ArrowDown", "E015" },
	};
	char *value = json_literal(key);

	for (size_t i = 0; i < ARRAY_SIZE(codes); i++)
		if (!strcmp(key, codes[i][0]))
			value = xasprintf("\"\\u%s\"", codes[i][1]);
	return xasprintf("{\"type\":\"key%s\",\"value\":%s}", direction, value);
}

static void press(struct browser *browser, const char *key, bool with_alt)
{
	char *actions = xasprintf("%s,%s", key_action("Down", key), key_action("Up", key));

	if (with_alt)
		actions = xasprintf("%s,%s,%s", key_action("Down", "Alt"), actions,
				    key_action("Up", "Alt"));
	perform(browser, "key", actions);
}

const struct driver firefox_driver = { start,	    quit,  navigate,  resize,
				       prefer_dark, await, use_mouse, press };
