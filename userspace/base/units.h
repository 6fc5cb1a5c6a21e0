/* SPDX-License-Identifier: GPL-2.0-only */
/* Numbers as people read and type them. */
#ifndef BASE_UNITS_H
#define BASE_UNITS_H

#include "base/error.h"

#define NS_PER_US 1000 /* signed, as differences of times are divided by it */
#define NS_PER_MS 1000000ULL
#define NS_PER_SECOND 1000000000ULL

/* Returned by value, for use within one statement: printf("%s", units_count(n).text). */
struct units_text {
	char text[32];
};

/* 1,234,567 */
struct units_text units_count(uint64_t count);
/* 1.23 M */
struct units_text units_rounded(uint64_t count);
/* 512 B, 1.50 MiB */
struct units_text units_size(uint64_t bytes);
/* 850 ns, 1.23 ms, 12.3 s */
struct units_text units_duration(uint64_t ns);
/* 12.3%. Only none is 0.0%, and only all is 100.0%. */
struct units_text units_percent(uint64_t part, uint64_t whole);

/* 1000, 1,000, 10k, 1.5M, 2G */
struct error *units_parse_count(const char *text, uint64_t *count) MUST_CHECK;
/* 4096, 64k, 8M, 1GiB; in powers of 1,024 */
struct error *units_parse_size(const char *text, uint64_t *bytes) MUST_CHECK;
/* 100ns, 20us, 5ms, 1.5s, 2m, 1h; a bare number is in seconds */
struct error *units_parse_duration(const char *text, uint64_t *ns) MUST_CHECK;
/* 0.5 or 0.5%, up to 100 */
struct error *units_parse_percent(const char *text, double *percent) MUST_CHECK;

#endif
