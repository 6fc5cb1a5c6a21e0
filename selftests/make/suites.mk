# SPDX-License-Identifier: GPL-2.0-only
# What runs things: the unit tests, the guests, the demo and the benchmark. Each target installs
# its packages first and builds in a second make, which then sees the libraries that arrived.

HARNESS := selftests/guest
ALL_GUESTS := x86-6.1 x86-6.12 arm64 debug newest
STOCK_GUESTS := x86-6.1 x86-6.12 arm64

ifneq ($(filter torture,$(MAKECMDGOALS)),)
GUESTS ?= debug
endif
GUESTS ?= $(if $(filter guest demo,$(MAKECMDGOALS)),x86-6.1,$(STOCK_GUESTS))
ifneq ($(filter-out $(ALL_GUESTS),$(GUESTS)),)
$(error No guest is called $(filter-out $(ALL_GUESTS),$(GUESTS)); choose from $(ALL_GUESTS))
endif

# CMD reaches the guest's shell as it was typed, dollar signs and quotes included.
unexport CMD
MAKEOVERRIDES := $(filter-out CMD=%,$(MAKEOVERRIDES))

BUILD_PACKAGES := gcc libc6-dev xz-utils $(LIBRARY_PACKAGES)
# Optional for the tool, but the code that uses them needs checking too.
OPTIONAL_PACKAGES := libcapstone-dev libncurses-dev libpfm4-dev libdebuginfod-dev libcurl4-gnutls-dev
# Programs and libraries that tests run or read. The demo does without them.
TEST_PACKAGES := $(OPTIONAL_PACKAGES) g++ groff-base libxml2-utils libyajl-dev sqlite3 \
	$(WORKLOAD_PACKAGES)
# Only tests on this machine run these.
UNIT_PACKAGES := chromium nodejs tmux g++-aarch64-linux-gnu gcc-arm-linux-gnueabihf \
	libc6-dev-armhf-cross llvm-14 openssl protobuf-compiler
GUEST_PACKAGES = $(BUILD_PACKAGES) busybox-static cpio kmod sqlite3 \
	$(if $(filter x86-% debug newest,$(GUESTS)),qemu-system-x86) \
	$(if $(filter arm64,$(GUESTS)),qemu-system-arm gcc-aarch64-linux-gnu) \
	$(if $(filter debug newest,$(GUESTS)),bc bison flex)
INSTALL := $(HARNESS)/install-packages

CROSS_ARM64 := ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-
FOR_ARM64 := $(CROSS_ARM64) SYSROOT=$(CACHE)/arm64-root BUILD=$(BUILD)/arm64

fetch-%: FORCE
	@$(HARNESS)/fetch $*

FRAME_LIMIT := KSONDE_FRAME_LIMIT=512

# kbuild GUEST,FOLDER. The headers ask for BTF, which takes pahole and which ksonde does not use.
# Warnings are errors for the stock kernels, so that one build serves the lint and the tests.
kbuild = $(MAKE) $(if $(Q),-s) -C $(CACHE)/$(1)/headers M=$(abspath $(2)) \
	$(if $(filter arm64,$(1)),$(CROSS_ARM64)) \
	$(if $(filter $(STOCK_GUESTS),$(1)),KCFLAGS=-Werror $(FRAME_LIMIT)) \
	CONFIG_DEBUG_INFO_BTF_MODULES= modules

# build_modules GUEST,VARIABLES: ksonde.ko, then the tests' own modules.
build_modules = $(Q)$(call kbuild,$(1),$(BUILD)/$(1)/module) $(2) && \
	$(call kbuild,$(1),$(BUILD)/$(1)/module/selftests/module) $(2) \
		KBUILD_EXTRA_SYMBOLS=$(abspath $(BUILD))/$(1)/module/Module.symvers

module-for-%: fetch-% FORCE
	$(Q)$(HARNESS)/mirror-module $(BUILD)/$*/module
	+$(call build_modules,$*)

# install_guest GUEST
install_guest = $(HARNESS)/install-tests $(abspath $(TREES))/$(1)/kselftest $(PROGRAMS) \
	$(addprefix $(PROGRAMS)/,$(call tests_of_guest,$(1))) \
	$$(find $(TREES)/$(1)/module -name '*.ko')
TREES := $(BUILD)

.PHONY: tree-unit $(ALL_GUESTS:%=tree-%) cross-tree
tree-unit: unit-programs fetch-kselftest
	@$(HARNESS)/install-tests $(BUILD)/host/kselftest $(PROGRAMS) $(UNIT_TOOLS) \
		$(UNIT_TESTS:%=$(UNIT_PROGRAMS)/%)

tree-x86-6.1 tree-x86-6.12 tree-debug tree-newest: $(BUILD)/tsc_khz
$(BUILD)/tsc_khz: $(HARNESS)/tsc_khz.c
	@mkdir -p $(@D)
	$(Q)$(CC) -O2 -o $@ $<

tree-x86-6.1 tree-x86-6.12 tree-debug tree-newest: tree-%: guest-programs module-for-% \
		fetch-kselftest
	@$(call install_guest,$*)

tree-arm64: module-for-arm64 fetch-arm64-root fetch-kselftest
	+@$(MAKE) $(FOR_ARM64) TREES=$(BUILD) cross-tree
cross-tree: guest-programs
	@$(call install_guest,arm64)

.PHONY: guest-packages guest-files guest test test-unit test-debug test-newest test-tree demo bench

# A workload may need other packages for arm64 than for this machine.
guest-packages:
	@$(INSTALL) $(GUEST_PACKAGES) $(TEST_PACKAGES) $(if $(filter arm64,$(GUESTS)), \
		$(shell $(MAKE) -s $(CROSS_ARM64) workload-packages))
workload-packages: FORCE
	@echo $(WORKLOAD_PACKAGES)

# Building writes to standard error, which leaves standard output to the guest's command.
guest-files: guest-packages
	+@$(SUBMAKE) $(GUESTS:%=tree-%) >&2

guest: guest-files
	$(if $(value CMD),,$(error Say what to run: make guest CMD='ksonde status'))
	@for guest in $(GUESTS); do \
		$(HARNESS)/run $$guest $(RUN_FLAGS) -- sh -c "$$GUEST_COMMAND" || exit; \
	done
guest demo: export GUEST_COMMAND := $(value CMD)

# The guests start first, so that the short suites run beside the last of them.
test: guest-files
	@$(INSTALL) $(UNIT_PACKAGES)
	+@$(SUBMAKE) tree-unit
	@$(HARNESS)/run-suites $(sort $(GUESTS)) unit

test-unit:
	@$(INSTALL) $(BUILD_PACKAGES) $(TEST_PACKAGES) $(UNIT_PACKAGES)
	+@$(SUBMAKE) tree-unit
	@$(HARNESS)/run-suites unit

.PHONY: test-firefox
test-firefox:
	@$(INSTALL) firefox-esr
	+@KSONDE_IN_FIREFOX=1 $(MAKE) test-unit T=page

test-debug: override GUESTS := debug
test-debug: guest-files
	@$(HARNESS)/run-suites debug

test-newest: override GUESTS := newest
test-newest: guest-files
	@$(INSTALL) gcc-aarch64-linux-gnu
	@$(HARNESS)/build-newest-arm64 $(FRAME_LIMIT)
	@$(HARNESS)/run-suites newest

.PHONY: test-runtimes
test-runtimes: override GUESTS := x86-6.12
test-runtimes: guest-packages
	@$(INSTALL) libpython3.11-testsuite
	+@$(SUBMAKE) tree-unit tree-x86-6.12 T='runtime_walk runtime_chains runtime_python runtime_moments'
	@$(HARNESS)/runtimes $(PARTS)

STACK_TESTS := $(patsubst %,%_test,stacks_chains stacks_kinds stacks_go stacks_mappings stacks_options \
	stacks_steps names_jit)
.PHONY: test-no-module
test-no-module:
	@$(INSTALL) $(BUILD_PACKAGES) $(TEST_PACKAGES)
	+@$(SUBMAKE) siblings $(STACK_TESTS:%=$(PROGRAMS)/%)
	@$(HARNESS)/without-module $(filter $(if $(T),$(T) $(T:%=%_test),%),$(STACK_TESTS))

.PHONY: torture
torture: guest-packages
	+@$(SUBMAKE) tree-$(firstword $(GUESTS)) T='torture stress nmi runtime_python'
	@$(HARNESS)/torture $(firstword $(GUESTS)) $(or $(SEED),$$$$) $(or $(MINUTES),30) $(PARTS)

# Counted tests are left out, since only an emulator counts that way, and those that change a kernel.
test-tree: guest-programs module fetch-kselftest
	+$(Q)$(MAKE) -C '$(KDIR)' M='$(CURDIR)/selftests/module' modules \
		KBUILD_EXTRA_SYMBOLS='$(CURDIR)/Module.symvers'
	@$(HARNESS)/install-tests $(BUILD)/kselftest $(PROGRAMS) ksonde.ko \
		$(addprefix $(PROGRAMS)/,$(filter-out $(call tests_for,arm64-counted|arm64-alone), \
			$(ARCH_TESTS))) \
		$$(find selftests -name '*.ko')

# Without optimisation, since compiling takes far longer than the run.
.PHONY: try
try: export GUEST_COMMAND := $(value CMD)
try:
	+@$(SUBMAKE) -s tool BUILD=$(BUILD)/try CFLAGS=-O0
	@$(HARNESS)/try $(BUILD)/try "$$GUEST_COMMAND"

demo:
	@$(INSTALL) $(GUEST_PACKAGES)
	+@$(SUBMAKE) tool tree-$(firstword $(GUESTS)) ARCH_TESTS= WORKLOADS=
	@$(HARNESS)/demo $(firstword $(GUESTS)) "$$GUEST_COMMAND"

bench: guest-files
	@$(INSTALL) linux-perf bpftrace time
	@selftests/bench/run $(PARTS)
