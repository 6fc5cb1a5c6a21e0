/* SPDX-License-Identifier: GPL-2.0-only */
/* Each runtime's file gives its name, and its description or a refusal. */
#ifndef RUNTIME_KINDS_H
#define RUNTIME_KINDS_H

#include <stdio.h>

#include "runtime/image.h"
#include "runtime/runtime.h"

void describe_python(const struct image *image, struct runtime *runtime);
void describe_hotspot(const struct image *image, struct runtime *runtime);
void describe_v8(const struct image *image, struct runtime *runtime);
void describe_php(const struct image *image, struct runtime *runtime);
void describe_ruby(const struct image *image, struct runtime *runtime);
void describe_perl(const struct image *image, struct runtime *runtime);

#define runtime_name(runtime, ...) snprintf((runtime)->name, sizeof((runtime)->name), __VA_ARGS__)
#define runtime_refuse(runtime, ...) \
	snprintf((runtime)->refusal, sizeof((runtime)->refusal), __VA_ARGS__)

#define UNKNOWN_VERSION(known) "ksonde knows only " known "; use one of those, or a newer ksonde"
#define UNUSUAL_BUILD "it is built in a way that ksonde does not know; use a standard build"
#define ONLY_ON_X86 "ksonde can read its frames only on x86-64; have it write /tmp/perf-PID.map"

#endif
