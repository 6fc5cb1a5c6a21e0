// SPDX-License-Identifier: GPL-2.0-only
/* The DevTools protocol, over descriptors 3 and 4: JSON messages, each ended by a NUL. */
#include "lib/browser.h"

#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/json.h"
#include "lib/json_path.h"
#include "lib/run.h"

#define PAINTED "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"

struct browser {
	pid_t pid;
	FILE *channel;
	char *session; /* the member that addresses the page, or "" */
	int calls;
};

static char *quoted(const char *text)
{
	char *result;
	size_t size;
	FILE *file = open_memstream(&result, &size);
	struct json *json = json_create_line(file);

	json_string(json, NULL, text);
	json_destroy(json);
	fclose(file);
	return result;
}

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

struct browser *browser_start(void)
{
	struct browser *browser = xcalloc(1, sizeof(*browser));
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
	call(browser, "Emulation.setDeviceMetricsOverride",
	     "\"width\":1400,\"height\":900,\"deviceScaleFactor\":1,\"mobile\":false");
	return browser;
}

void browser_stop(struct browser *browser)
{
	browser->session = "";
	send_call(browser, "Browser.close", "");
	waitpid(browser->pid, NULL, 0);
	fclose(browser->channel);
	free(browser);
}

void browser_open(struct browser *browser, const char *path)
{
	call(browser, "Page.navigate",
	     xasprintf("\"url\":%s", quoted(xasprintf("file://%s", path))));
	browser_value(browser, "new Promise(done => document.readyState == 'complete' ? %s",
		      "done() : addEventListener('load', done))");
	browser_value(browser, PAINTED);
}

void browser_prefer_dark(struct browser *browser, bool dark)
{
	call(browser, "Emulation.setEmulatedMedia",
	     xasprintf("\"features\":[{\"name\":\"prefers-color-scheme\",\"value\":\"%s\"}]",
		       dark ? "dark" : "light"));
	browser_value(browser, PAINTED);
}

uint64_t browser_cpu_ns(struct browser *browser)
{
	call(browser, "Performance.enable", "");
	return (uint64_t)(1e9 * json_number_at(call(browser, "Performance.getMetrics", ""),
					       "result/metrics/name=ProcessTime/value"));
}

char *browser_value(struct browser *browser, const char *format, ...)
{
	AUTO_FREE char *expression = NULL;
	va_list arguments;
	yajl_val reply;

	va_start(arguments, format);
	if (vasprintf(&expression, format, arguments) < 0)
		abort();
	va_end(arguments);
	reply = call(browser, "Runtime.evaluate",
		     xasprintf("\"awaitPromise\":true,\"expression\":%s",
			       quoted(xasprintf("Promise.resolve(%s).then(String)", expression))));
	return xstrdup(json_string_at(reply, "result/result/value"));
}

char *browser_text(struct browser *browser, const char *selector)
{
	return browser_value(browser,
			     "[...document.querySelectorAll(%s)].map(e => e.textContent).join('|')",
			     quoted(selector));
}

static void use_mouse(struct browser *browser, const char *what, const char *selector, double x,
		      double y)
{
	char *place = browser_value(
		browser, "(r => `\"x\":${r.x + r.width * %f},\"y\":${r.y + %f}`)(%s(%s).%s)", x, y,
		"document.querySelector", quoted(selector), "getBoundingClientRect()");

	call(browser, "Input.dispatchMouseEvent",
	     xasprintf("\"type\":\"mouse%s\",%s,\"button\":\"left\",\"clickCount\":1", what,
		       place));
}

void browser_click_at(struct browser *browser, const char *selector, double x, double y)
{
	use_mouse(browser, "Pressed", selector, x, y);
	use_mouse(browser, "Released", selector, x, y);
	browser_value(browser, PAINTED);
}

void browser_click(struct browser *browser, const char *selector)
{
	browser_click_at(browser, selector, 0.5, 10);
}

void browser_drag(struct browser *browser, const char *selector, double from_x, double to_x)
{
	use_mouse(browser, "Pressed", selector, from_x, 10);
	use_mouse(browser, "Moved", selector, (from_x + to_x) / 2, 10);
	use_mouse(browser, "Released", selector, to_x, 10);
	browser_value(browser, PAINTED);
}

void browser_press(struct browser *browser, const char *key)
{
	char *named = xasprintf("\"key\":%s", quoted(key));
	/* The browser's own actions, such as closing a dialog, go by the code. */
	int code = !strcmp(key, "Escape") ? 27 : !strcmp(key, "Tab") ? '\t' : 0;

	call(browser, "Input.dispatchKeyEvent",
	     xasprintf("\"type\":\"keyDown\",%s,\"windowsVirtualKeyCode\":%d,\"text\":%s", named,
		       code, quoted(key[1] ? "" : key)));
	call(browser, "Input.dispatchKeyEvent", xasprintf("\"type\":\"keyUp\",%s", named));
	browser_value(browser, PAINTED);
}

void browser_type(struct browser *browser, const char *text)
{
	for (; *text; text++)
		browser_press(browser, (char[]){ *text, '\0' });
}
