# SPDX-License-Identifier: GPL-2.0-only
$(WORKLOAD_OUT)/page_end: WORKLOAD_CFLAGS += $(STACK_CFLAGS)
