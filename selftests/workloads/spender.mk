# SPDX-License-Identifier: GPL-2.0-only
WORKLOAD_PACKAGES += systemtap-sdt-dev libjemalloc2 libtcmalloc-minimal4
# Debian keeps <sys/sdt.h> with the build machine's own headers, though it serves every CPU.
$(WORKLOAD_OUT)/marked: WORKLOAD_CFLAGS += -idirafter /usr/include/x86_64-linux-gnu
$(WORKLOAD_OUT)/regions: WORKLOAD_CFLAGS += -Iinclude
$(WORKLOAD_OUT)/regions: include/ksonde/counters.h
$(WORKLOAD_OUT)/spender $(WORKLOAD_OUT)/spender_musl: WORKLOAD_CFLAGS += -fno-builtin

WORKLOADS += $(WORKLOAD_OUT)/spender_musl
$(WORKLOAD_OUT)/spender_musl: WORKLOAD_CFLAGS += -nostdinc -nostdlib \
	-isystem $(SYSROOT)/usr/include/$(MUSL_NAME)-linux-musl $(MUSL)/Scrt1.o $(MUSL)/crti.o
$(WORKLOAD_OUT)/spender_musl: WORKLOAD_LDLIBS = -L$(MUSL) -lc -lgcc $(MUSL)/crtn.o \
	-Wl,--dynamic-linker=/lib/ld-musl-$(MUSL_NAME).so.1
$(WORKLOAD_OUT)/spender_musl: $(WORKLOAD_SRC)/spender.c
	$(build_workload)

WORKLOADS += $(WORKLOAD_OUT)/spender_cxx
$(WORKLOAD_OUT)/spender_cxx: $(WORKLOAD_SRC)/spender_cxx.cc
	$(call say,CXX)
	$(Q)$(CXX) $(WORKLOAD_CFLAGS) -o $@ $<
