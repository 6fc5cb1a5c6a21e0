# SPDX-License-Identifier: GPL-2.0-only
# Test programs and workloads for one architecture, side by side in $(PROGRAMS).

CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/ksonde
KSELFTEST := $(CACHE)/kselftest
PROGRAMS := $(BUILD)/programs

# Not exported: an ARCH in the environment would steer the kernel's build too.
ifndef ARCH
ARCH := $(subst aarch64,arm64,$(shell uname -m))
endif

GUEST_TEST_SOURCES := $(wildcard $(patsubst %,selftests/%/*_test.c,kernel stacks verbs torture))
# T=name picks name_test.
test_names = $(filter $(if $(T),$(T) $(T:%=%_test),%),$(basename $(notdir $(1))))
UNIT_TESTS := $(call test_names,$(wildcard selftests/unit/*_test.c))

# tests_for GUEST_PATTERN: a guest test's second line lists the suites that run it.
tests_for = $(call test_names,$(shell grep -lE '^/. Suites:.* ($(1))[ -]' $(GUEST_TEST_SOURCES)))
ARCH_TESTS := $(call tests_for,$(if $(filter arm64,$(ARCH)),arm64,x86$(if $(T),|torture|runtimes)))
# T= also takes a test to a guest that does not usually run it.
tests_of_guest = $(if $(T),$(ARCH_TESTS),$(filter $(ARCH_TESTS),$(call tests_for,$(1))))
UNLISTED_TESTS := $(shell grep -L '^/. Suites: ' $(GUEST_TEST_SOURCES))
ifneq ($(UNLISTED_TESTS),)
$(error No suite runs $(UNLISTED_TESTS); add a line as docs/testing.md shows)
endif

# The parts of the module that also build in user space, for unit tests and fuzzers.
PORTABLE_SOURCES := $(wildcard module/map/*.c module/vm/*.c module/stack/runtime/*.c)
TEST_LIB_SOURCES := $(wildcard selftests/lib/*.c selftests/lib/*/*.c) $(PORTABLE_SOURCES)
BENCH_TOOL_SOURCES := $(wildcard selftests/bench/tools/*.c)
TEST_ARCHIVE := $(OBJ)/libtests.a
TEST_SOURCES := $(TEST_LIB_SOURCES) $(GUEST_TEST_SOURCES) \
	$(wildcard selftests/unit/*_test.c) $(BENCH_TOOL_SOURCES)
TEST_CPPFLAGS := -Iselftests -Imodule -isystem $(KSELFTEST)
# The tests read JSON with another library than the tool writes it with.
TEST_LIBS := -lyajl

$(TEST_SOURCES:%.c=$(OBJ)/%.o): OBJECT_FLAGS := $(TEST_CPPFLAGS)
$(PORTABLE_SOURCES:%.c=$(OBJ)/%.o) $(OBJ)/selftests/lib/vm/host.o: OBJECT_FLAGS += -fno-strict-aliasing
$(TEST_SOURCES:%.c=$(OBJ)/%.o): | fetch-kselftest
$(TEST_ARCHIVE): $(TEST_LIB_SOURCES:%.c=$(OBJ)/%.o)

# Unit and guest tests have a folder each, since one of either kind may bear the same name.
UNIT_PROGRAMS := $(BUILD)/unit
define link_test
$(call say,LD)
@mkdir -p $(@D)
$(Q)$(LINK) $(TEST_LIBS)
endef
$(foreach source,$(GUEST_TEST_SOURCES),$(eval \
	$(PROGRAMS)/$(notdir $(source:.c=)): $(OBJ)/$(source:.c=.o) $(TEST_ARCHIVE) $(TOOL_ARCHIVE)))
$(addprefix $(PROGRAMS)/,$(notdir $(GUEST_TEST_SOURCES:.c=))):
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

# The benchmarks' own programs link as the tests do, and lie among the workloads.
BENCH_TOOLS := $(BENCH_TOOL_SOURCES:selftests/bench/tools/%.c=$(WORKLOAD_OUT)/%)
$(BENCH_TOOLS): $(WORKLOAD_OUT)/%: $(OBJ)/selftests/bench/tools/%.o $(TEST_ARCHIVE) $(TOOL_ARCHIVE)
	$(link_test)
# It has to keep its frames, as a workload does.
$(OBJ)/selftests/bench/tools/bench_loops.o: OBJECT_FLAGS += $(WORKLOAD_CFLAGS)
WORKLOADS += $(BENCH_TOOLS)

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
guest-programs: siblings $(ARCH_TESTS:%=$(PROGRAMS)/%)
	@:

-include $(TEST_SOURCES:%.c=$(OBJ)/%.d)
