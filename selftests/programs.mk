# SPDX-License-Identifier: GPL-2.0-only
# Test programs and workloads for one architecture, side by side in $(PROGRAMS).

CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/ksonde
KSELFTEST := $(CACHE)/kselftest
PROGRAMS := $(BUILD)/programs

# Not exported: an ARCH in the environment would steer the kernel's build too.
ifndef ARCH
ARCH := $(subst aarch64,arm64,$(shell uname -m))
endif

# T=name picks name_test, with or without its suffixes.
T_PATTERNS := $(foreach suffix,_test _x86_test _arm64_test _counted_test _alone_test, \
	$(addsuffix $(suffix),$(T))) $(T)
tests_in = $(filter $(if $(T),$(T_PATTERNS),%),$(basename $(notdir $(wildcard $(1)/*_test.c))))
FOREIGN_TESTS := $(if $(filter arm64,$(ARCH)),%_x86_test,%_arm64_test %_counted_test %_alone_test)
UNIT_TESTS := $(call tests_in,selftests/unit)
GUEST_TESTS := $(filter-out $(FOREIGN_TESTS) $(if $(T),,%_long_test),$(call tests_in,selftests))

# The parts of the module that also build in user space, for unit tests and fuzzers.
PORTABLE_SOURCES := $(wildcard module/map/*.c module/vm/*.c)
TEST_LIB_SOURCES := $(wildcard selftests/lib/*.c) $(PORTABLE_SOURCES)
TEST_ARCHIVE := $(OBJ)/libtests.a
TEST_SOURCES := $(TEST_LIB_SOURCES) $(wildcard selftests/*_test.c selftests/unit/*_test.c)
TEST_CPPFLAGS := -Iselftests -Imodule -isystem $(KSELFTEST)
# The tests read JSON with another library than the tool writes it with.
TEST_LIBS := -lyajl

$(TEST_SOURCES:%.c=$(OBJ)/%.o): OBJECT_FLAGS := $(TEST_CPPFLAGS)
$(PORTABLE_SOURCES:%.c=$(OBJ)/%.o) $(OBJ)/selftests/lib/vm_host.o: OBJECT_FLAGS += -fno-strict-aliasing
$(TEST_SOURCES:%.c=$(OBJ)/%.o): | fetch-kselftest
$(TEST_ARCHIVE): $(TEST_LIB_SOURCES:%.c=$(OBJ)/%.o)

# Unit and guest tests have a folder each, since one of either kind may bear the same name.
UNIT_PROGRAMS := $(BUILD)/unit
define link_test
$(call say,LD)
@mkdir -p $(@D)
$(Q)$(LINK) $(TEST_LIBS)
endef
$(PROGRAMS)/%_test: $(OBJ)/selftests/%_test.o $(TEST_ARCHIVE) $(TOOL_ARCHIVE)
	$(link_test)

# What selftests/workloads/NAME.mk may use; docs/testing.md has an example.
#   WORKLOAD_SRC, WORKLOAD_OUT   the source and output folders
#   CC, CXX, CROSS_COMPILE       the compilers, set up for ARCH (x86_64 or arm64)
#   WORKLOAD_CFLAGS, _LDLIBS     the default flags; set them for one target
#   WORKLOADS                    every file to build, with its folder; append or filter
#   WORKLOAD_PACKAGES            Debian packages that the build machine needs; append
#   $(build_workload)            a recipe that compiles the rule's .c, .S and .o prerequisites
WORKLOAD_SRC := selftests/workloads
WORKLOAD_OUT := $(PROGRAMS)/workloads
WORKLOAD_CFLAGS := -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls -pthread -D_GNU_SOURCE
WORKLOADS := $(patsubst $(WORKLOAD_SRC)/%.c,$(WORKLOAD_OUT)/%,$(wildcard $(WORKLOAD_SRC)/*.c))
WORKLOAD_PACKAGES :=
WORKLOAD_FRAGMENTS := $(wildcard $(WORKLOAD_SRC)/*.mk)

define build_workload
$(call say,CC)
$(Q)$(CC) $(WORKLOAD_CFLAGS) -o $@ $(filter %.c %.S %.o,$^) $(WORKLOAD_LDLIBS)
endef

$(WORKLOAD_OUT)/%: $(WORKLOAD_SRC)/%.c
	$(build_workload)

include $(WORKLOAD_FRAGMENTS)

$(WORKLOADS): .EXTRA_PREREQS := $(WORKLOAD_FRAGMENTS) $(wildcard $(WORKLOAD_SRC)/*.h)
$(WORKLOADS): | $(WORKLOAD_OUT)
$(WORKLOAD_OUT):
	@mkdir -p $@

COPIED := $(patsubst selftests/%,$(PROGRAMS)/%,$(filter-out %.c %.h %.mk, \
	$(shell find $(wildcard selftests/data $(WORKLOAD_SRC)) /dev/null -type f)))
$(COPIED): $(PROGRAMS)/%: selftests/%
	@mkdir -p $(@D)
	$(Q)cp -f $< $@

PACKAGING_COPIES := $(patsubst userspace/%,$(PROGRAMS)/data/%, \
	$(wildcard $(PACKAGING)/manual* $(PACKAGING)/*.bash $(PACKAGING)/kernel-hook $(PACKAGING)/dkms.conf))
$(PACKAGING_COPIES): $(PROGRAMS)/data/%: userspace/%
	@mkdir -p $(@D)
	$(Q)cp -f $< $@

$(PROGRAMS)/ksonde: $(TOOL)
	@mkdir -p $(@D)
	$(Q)ln -f $< $@

# NO_TOOL=1 lets tests of one part run while the tool as a whole does not link.
SIBLINGS := $(WORKLOADS) $(COPIED) $(PACKAGING_COPIES) \
	$(if $(NO_TOOL),,$(if $(CLI_OBJECTS),$(PROGRAMS)/ksonde))

.PHONY: siblings unit-programs guest-programs
siblings: $(SIBLINGS) | $(WORKLOAD_OUT)
	@:
unit-programs: siblings $(UNIT_TESTS:%=$(UNIT_PROGRAMS)/%)
	@:
guest-programs: siblings $(GUEST_TESTS:%=$(PROGRAMS)/%)
	@:

-include $(TEST_SOURCES:%.c=$(OBJ)/%.d)
