/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef EXPORT_FILE_TEXT_H
#define EXPORT_FILE_TEXT_H

#include "base/text.h"

/* A file's name or path as safe text, without the kernel's mark of a deleted file. Free it. */
static inline char *file_text(const char *name)
{
	static const char mark[] = " (deleted)";
	char *text = text_safe(name);
	size_t length = strlen(text);

	if (length > strlen(mark) && !strcmp(text + length - strlen(mark), mark))
		text[length - strlen(mark)] = '\0';
	return text;
}

#endif
