/* SPDX-License-Identifier: GPL-2.0-only */
/* The sizes of the BPF programs that are loaded, which /proc/kallsyms lacks. */
#ifndef SYMBOLIZE_BPF_SIZES_H
#define SYMBOLIZE_BPF_SIZES_H

#include "base/idmap.h"

/* The bytes of each function, by 0 and its address. Clear it after use. */
struct idmap bpf_sizes_read(void);

#endif
