/* SPDX-License-Identifier: GPL-2.0-only */
/* A runtime's file as the loader would lay it out. Addresses are those of its symbols. */
#ifndef RUNTIME_IMAGE_H
#define RUNTIME_IMAGE_H

#include <ksonde/runtime.h>

#include "binary/exports.h"

struct image {
	struct exports exports;
	uint64_t code_bias; /* of its largest code segment: the address less the offset */
	bool is_x86;
	bool is_program;
};

bool image_open(const struct binary *binary, struct image *image);

/* These two give 0 for what is absent. */
uint64_t image_symbol(const struct image *image, const char *name);
uint64_t image_number(const struct image *image, uint64_t address, size_t size);
/* The string at @address, cut to fit @text; "" if there is none. */
void image_string(const struct image *image, uint64_t address, char *text, size_t size);
/* The address of the first copy of the @size @bytes in its constant data, or 0. */
uint64_t image_search(const struct image *image, const void *bytes, size_t size);

/* The rest give addresses as a description has them. A root's route is KSONDE_ROUTES if none is found. */
struct ksonde_root image_variable(const struct image *image, const char *name, int32_t offset);
/* @offset is into the file's TLS block. */
struct ksonde_root image_thread_local(const struct image *image, uint64_t offset);

#endif
