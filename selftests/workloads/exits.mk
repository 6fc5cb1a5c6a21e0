# SPDX-License-Identifier: GPL-2.0-only
# Programs whose functions are left in every way that there is.
EXITS_CXX := $(addprefix $(WORKLOAD_OUT)/exits_,unwound bare)
WORKLOADS += $(EXITS_CXX) $(addprefix $(WORKLOAD_OUT)/exits_,go rust)
WORKLOAD_PACKAGES += golang-go rustc g++-aarch64-linux-gnu

$(WORKLOAD_OUT)/exits_%: WORKLOAD_CFLAGS += -foptimize-sibling-calls -fno-ipa-cp -fno-ipa-sra \
	-fno-ipa-icf -fno-partial-inlining -rdynamic
$(WORKLOAD_OUT)/exits_bare: WORKLOAD_CFLAGS += -s \
	$(if $(filter arm64,$(ARCH)),-mbranch-protection=standard,-fcf-protection)
$(EXITS_CXX): $(WORKLOAD_SRC)/exits_unwound.cc
	$(call say,CXX)
	$(Q)$(CXX) $(WORKLOAD_CFLAGS) -o $@ $<

# Without call-frame information, no exit of its functions can be found.
WORKLOADS += $(WORKLOAD_OUT)/exits_undescribed
$(WORKLOAD_OUT)/exits_undescribed: WORKLOAD_CFLAGS += -g0 -fno-asynchronous-unwind-tables \
	-fno-unwind-tables
$(WORKLOAD_OUT)/exits_undescribed: $(WORKLOAD_SRC)/exits_jumps.c
	$(build_workload)

# The same in a library, which has even main(). Its jumps to e_pong() go through its PLT.
WORKLOADS += $(addprefix $(WORKLOAD_OUT)/,libexits.so exits_shared)
$(WORKLOAD_OUT)/libexits.so: $(WORKLOAD_SRC)/exits_jumps.c
	$(call say,CC)
	$(Q)$(CC) $(WORKLOAD_CFLAGS) -foptimize-sibling-calls -shared -fPIC -o $@ $<
$(WORKLOAD_OUT)/exits_shared: $(WORKLOAD_OUT)/libexits.so
	$(call say,LD)
	$(Q)$(CC) -o $@ -L$(@D) -lexits -Wl,-rpath,'$$ORIGIN'

$(WORKLOAD_OUT)/exits_go: $(WORKLOAD_SRC)/exits_go.go
	$(call say,GO)
	$(Q)GOCACHE=$(CACHE)/go GOARCH=$(subst x86_64,amd64,$(ARCH)) CGO_ENABLED=0 \
		go build -o $@ $< && touch $@

# Debian's compiler, since the arm64 root has that one's standard library.
$(WORKLOAD_OUT)/exits_rust: $(WORKLOAD_SRC)/exits_rust.rs
	$(call say,RUSTC)
	$(Q)/usr/bin/rustc -O -Cstrip=debuginfo -o $@ $< $(if $(SYSROOT),--sysroot $(SYSROOT)/usr \
		--target aarch64-unknown-linux-gnu -Clinker=$(CROSS_COMPILE)gcc)
