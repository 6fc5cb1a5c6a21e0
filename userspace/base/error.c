// SPDX-License-Identifier: GPL-2.0-only
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/text.h"

static char *format_message(int code, const char *format, va_list arguments)
{
	errno = code;
	return text_format(format, arguments);
}

struct error *error_new(int code, const char *format, ...)
{
	struct error *error = xmalloc(sizeof(*error));
	va_list arguments;

	va_start(arguments, format);
	error->code = code;
	error->message = format_message(code, format, arguments);
	va_end(arguments);
	return error;
}

struct error *error_context(struct error *error, const char *format, ...)
{
	AUTO_FREE char *cause = error->message;
	AUTO_FREE char *context = NULL;
	va_list arguments;

	va_start(arguments, format);
	context = format_message(error->code, format, arguments);
	va_end(arguments);
	error->message = xasprintf("%s: %s", context, cause);
	return error;
}

struct error *error_remedy(struct error *error, const char *format, ...)
{
	AUTO_FREE char *cause = error->message;
	AUTO_FREE char *remedy = NULL;
	va_list arguments;

	va_start(arguments, format);
	remedy = format_message(error->code, format, arguments);
	va_end(arguments);
	error->message = xasprintf("%s; %s", cause, remedy);
	return error;
}

void error_free(struct error *error)
{
	if (!error)
		return;
	free(error->message);
	free(error);
}
