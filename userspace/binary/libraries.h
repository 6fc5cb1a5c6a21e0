/* SPDX-License-Identifier: GPL-2.0-only */
/* Which files a command will run and map. */
#ifndef BINARY_LIBRARIES_H
#define BINARY_LIBRARIES_H

/*
 * Finds what running @program will map, without running anything: the program or
 * its #! interpreter, ld.so, and the libraries they need. @found borrows the
 * descriptor of each. One that is missed only gets its table later.
 */
void binary_for_each_needed(const char *program,
			    void (*found)(int fd, const char *path, void *context), void *context);
/* The file that a shell would run for @name, as a string to free; or NULL. */
char *binary_find_program(const char *name);

#endif
