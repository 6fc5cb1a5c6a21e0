// SPDX-License-Identifier: GPL-2.0-only
#include "cli/cli.h"

#include <argp.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"

void cli_notice(const char *format, ...)
{
	AUTO_FREE char *text = NULL;
	AUTO_FREE char *safe = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = text_format(format, arguments);
	va_end(arguments);
	safe = text_safe(text);
	fprintf(stderr, "ksonde: %s\n", safe);
}

int cli_fail(struct error *error, int status)
{
	cli_notice("%s", error->message);
	error_free(error);
	return status;
}

void cli_check_option(const char *option, struct error *error)
{
	if (error)
		exit(cli_fail(error_context(error, "%s", option), argp_err_exit_status));
}

uint64_t cli_parse_count(const char *option, const char *text, uint64_t most)
{
	uint64_t count;

	cli_check_option(option, units_parse_count(text, &count));
	if (!count)
		cli_check_option(option, error_new(ERANGE, "0 is too little; use 1 or more"));
	if (count > most)
		cli_check_option(option, error_new(ERANGE, "%s is too much; use at most %s", text,
						   units_count(most).text));
	return count;
}

uint32_t cli_parse_overhead(const char *text)
{
	double percent;

	cli_check_option("--max-overhead", units_parse_percent(text, &percent));
	if (percent < 1 || percent != (uint32_t)percent)
		cli_check_option("--max-overhead",
				 error_new(ERANGE, "use a whole number from 1 to 100, not %s",
					   text));
	return (uint32_t)percent;
}

unsigned int cli_choose(const char *option, const char *typed, const char *const *choices)
{
	AUTO_FREE char *list = xstrdup(choices[0]);

	for (unsigned int i = 0; choices[i]; i++)
		if (!strcmp(typed, choices[i]))
			return i;
	for (unsigned int i = 1; choices[i]; i++) {
		AUTO_FREE char *head = list;

		list = xasprintf("%s%s%s", head, choices[i + 1] ? ", " : " or ", choices[i]);
	}
	cli_notice("%s: '%s' is unknown; use %s", option, typed, list);
	exit(argp_err_exit_status);
}

unsigned int cli_terminal_width(FILE *file)
{
	struct winsize size;

	if (ioctl(fileno(file), TIOCGWINSZ, &size))
		return 0;
	/* A serial console does not know its size. */
	return size.ws_col ?: 80;
}

bool cli_wants_colour(FILE *file)
{
	return isatty(fileno(file)) && !*(getenv("NO_COLOR") ?: "") &&
	       strcmp(getenv("TERM") ?: "dumb", "dumb") != 0;
}
