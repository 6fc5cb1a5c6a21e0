# SPDX-License-Identifier: GPL-2.0-only
# It acts for the tools of this package, which trace_tools_test runs as they are installed.
ifeq ($(ARCH),x86_64)
WORKLOAD_PACKAGES += bpftrace
endif
