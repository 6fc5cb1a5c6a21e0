// SPDX-License-Identifier: GPL-2.0-only
/* Chromium, by the DevTools protocol on descriptors 3 and 4: JSON messages, each ended by a NUL. */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/memory.h"
#include "lib/browser/driver.h"
#include "lib/json_path.h"
#include "lib/run.h"

static yajl_val receive(struct browser *browser)
{
	AUTO_FREE char *text = NULL;
	size_t size;

	if (getdelim(&text, &size, '\0', browser->channel) < 0)
		errx(EXIT_FAILURE, "Chromium is gone:\n%s", run_shell("tail chromium.log").out);
	if (strstr(text, "\"exceptionDetails\":") ||
	    !strncmp(strchrnul(text, ','), ",\"error\":", 9))
		errx(EXIT_FAILURE, "Chromium says: %.2000s", text);
	return json_parse(text);
}

static void send_call(struct browser *browser, const char *method, const char *parameters)
{
	dprintf(fileno(browser->channel), "{\"id\":%d,%s\"method\":\"%s\",\"params\":{%s}}%c",
		++browser->calls, browser->session, method, parameters, '\0');
}

static yajl_val call(struct browser *browser, const char *method, const char *parameters)
{
	send_call(browser, method, parameters);
	for (;;) {
		yajl_val message = receive(browser);

		if (json_find(message, "id") && json_integer_at(message, "id") == browser->calls)
			return message;
	}
}

static void run_chromium(int channel)
{
	int log = open(scratch_path("chromium.log"), O_WRONLY | O_CREAT | O_CLOEXEC, 0644);

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	channel = fcntl(channel, F_DUPFD_CLOEXEC, 5);
	dup2(log, STDOUT_FILENO);
	dup2(log, STDERR_FILENO);
	dup2(channel, 3);
	dup2(channel, 4);
	setenv("HOME", scratch_directory(), true);
	/* Its sandbox refuses root, and the pages are the tests' own. */
	execlp("chromium", "chromium", "--headless", "--no-sandbox", "--disable-gpu",
	       "--disable-dev-shm-usage", "--disable-background-networking", "--no-proxy-server",
	       "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe",
	       xasprintf("--user-data-dir=%s", scratch_path("chromium")), "about:blank", NULL);
	warn("cannot run chromium");
	_exit(EXIT_FAILURE);
}

static void start(struct browser *browser)
{
	yajl_val reply;
	int ends[2];

	scratch_directory();
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		err(EXIT_FAILURE, "socketpair");
	browser->pid = fork();
	if (!browser->pid)
		run_chromium(ends[1]);
	close(ends[1]);
	browser->channel = fdopen(ends[0], "r");
	browser->session = "";
	reply = call(browser, "Target.createTarget", "\"url\":\"about:blank\"");
	reply = call(browser, "Target.attachToTarget",
		     xasprintf("\"targetId\":\"%s\",\"flatten\":true",
			       json_string_at(reply, "result/targetId")));
	browser->session =
		xasprintf("\"sessionId\":\"%s\",", json_string_at(reply, "result/sessionId"));
	call(browser, "Runtime.enable", "");
	call(browser, "Page.enable", "");
	call(browser, "Emulation.setFocusEmulationEnabled", "\"enabled\":true");
}

static void quit(struct browser *browser)
{
	browser->session = "";
	send_call(browser, "Browser.close", "");
}

static void navigate(struct browser *browser, const char *url)
{
	call(browser, "Page.navigate", xasprintf("\"url\":%s", json_literal(url)));
}

static void resize(struct browser *browser, int width, int height)
{
	call(browser, "Emulation.setDeviceMetricsOverride",
	     xasprintf("\"width\":%d,\"height\":%d,\"deviceScaleFactor\":1,\"mobile\":false", width,
		       height));
}

static void prefer_dark(struct browser *browser, bool dark)
{
	call(browser, "Emulation.setEmulatedMedia",
	     xasprintf("\"features\":[{\"name\":\"prefers-color-scheme\",\"value\":\"%s\"}]",
		       dark ? "dark" : "light"));
}

static char *await(struct browser *browser, const char *promise)
{
	yajl_val reply =
		call(browser, "Runtime.evaluate",
		     xasprintf("\"awaitPromise\":true,\"expression\":%s", json_literal(promise)));

	return xstrdup(json_string_at(reply, "result/result/value"));
}

static void send_mouse(struct browser *browser, const char *what, const char *place, int clicks)
{
	call(browser, "Input.dispatchMouseEvent",
	     xasprintf("\"type\":\"mouse%s\",%s,\"button\":\"left\",\"clickCount\":%d", what, place,
		       clicks));
}

static void use_mouse(struct browser *browser, struct gesture gesture)
{
	for (int clicks = 1; clicks <= gesture.times; clicks++) {
		size_t at = 0;

		send_mouse(browser, "Pressed", gesture.places[at], clicks);
		while (at + 1 < ARRAY_SIZE(gesture.places) && gesture.places[at + 1])
			send_mouse(browser, "Moved", gesture.places[++at], clicks);
		send_mouse(browser, "Released", gesture.places[at], clicks);
	}
}

static void press(struct browser *browser, const char *key, bool with_alt)
{
	char *named = xasprintf("\"key\":%s,\"modifiers\":%d", json_literal(key), with_alt);
	/* The browser's own actions, such as closing a dialog, go by the code. */
	int code = !strcmp(key, "Escape") ? 27 : !strcmp(key, "Tab") ? '\t' : 0;

	call(browser, "Input.dispatchKeyEvent",
	     xasprintf("\"type\":\"keyDown\",%s,\"windowsVirtualKeyCode\":%d,\"text\":%s", named,
		       code, json_literal(key[1] ? "" : key)));
	call(browser, "Input.dispatchKeyEvent", xasprintf("\"type\":\"keyUp\",%s", named));
}

const struct driver chromium_driver = { start,	     quit,  navigate,  resize,
					prefer_dark, await, use_mouse, press };

uint64_t browser_cpu_ns(struct browser *browser)
{
	call(browser, "Performance.enable", "");
	return (uint64_t)(1e9 * json_number_at(call(browser, "Performance.getMetrics", ""),
					       "result/metrics/name=ProcessTime/value"));
}
