# SPDX-License-Identifier: GPL-2.0-only
# The fuzzers. A second make builds them, and all that they link, with clang in a folder of its own.

ALL_FUZZERS := $(patsubst selftests/fuzz/%_fuzz.c,%,$(wildcard selftests/fuzz/*_fuzz.c))
FUZZERS ?= $(ALL_FUZZERS)
FUZZ_SECONDS ?= 600
ifneq ($(filter-out $(ALL_FUZZERS),$(FUZZERS)),)
$(error No fuzzer is called $(filter-out $(ALL_FUZZERS),$(FUZZERS)); choose from $(ALL_FUZZERS))
endif

# clang counts it as an overflow to add 0 to a null pointer, as each loop over an empty vector does.
GUIDED_CFLAGS := -O1 -gline-tables-only -fsanitize=address,undefined,fuzzer-no-link \
	-fno-sanitize=pointer-overflow
FUZZ_CFLAGS := $(GUIDED_CFLAGS) -fprofile-instr-generate -fcoverage-mapping
FUZZ_LDFLAGS := -fsanitize=address,undefined,fuzzer -no-pie -Wl,--wrap=open,--wrap=fopen
FUZZ_PACKAGES := clang libclang-rt-dev
FUZZ_OBJECTS := $(patsubst %.c,$(OBJ)/%.o,$(wildcard selftests/fuzz/*.c))
$(FUZZ_OBJECTS): OBJECT_FLAGS := $(TEST_CPPFLAGS)

# The unit tests whose inputs become seeds.
SEED_TESTS_recording := recording_format report_analysis info
SEED_TESTS_perfdata := $(filter perfdata% stitch% lbr%,$(UNIT_TESTS:_test=))
SEED_TESTS_runtime := runtime_walk
SEED_TESTS_vm := vm vm_maps
SEED_TESTS_script := $(filter script%,$(UNIT_TESTS:_test=))
SEED_TESTS := $(sort $(foreach fuzzer,$(FUZZERS),$(SEED_TESTS_$(fuzzer))))

$(BUILD)/%_fuzz: $(OBJ)/selftests/fuzz/%_fuzz.o $(filter-out %_fuzz.o,$(FUZZ_OBJECTS)) \
		$(OBJ)/selftests/lib/sanitizer.o $(TEST_ARCHIVE) $(TOOL_ARCHIVE)
	$(call say,LD)
	$(Q)$(LINK) $(TEST_LIBS) $(FUZZ_LDFLAGS)

.PHONY: fuzz fuzzers fuzz-seeds test-fuzz
fuzzers:
	@$(INSTALL) $(BUILD_PACKAGES) $(TEST_PACKAGES) $(FUZZ_PACKAGES) llvm nodejs
	+@$(SUBMAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(FUZZ_CFLAGS)' \
		$(FUZZERS:%=$(BUILD)/fuzz/%_fuzz)

fuzz-seeds:
	+@$(SUBMAKE) tree-unit T='$(SEED_TESTS)' $(if $(SEED_TESTS),,UNIT_TESTS=)
	@selftests/fuzz/make-seeds $(FUZZERS)

fuzz: fuzzers
	+@$(MAKE) fuzz-seeds
	@selftests/fuzz/run $(FUZZ_SECONDS) $(FUZZERS)

# For the brief run, clang compiles only the code whose coverage is to guide it. The rest is the
# unit tests' build, which has the same sanitizers.
BRIEF := $(BUILD)/fuzz/brief
GUIDING_OBJECTS := $(patsubst %.c,$(BRIEF)/%.o,userspace/recording/reader.c \
	userspace/recording/decoder.c $(filter-out %_fuzz.c,$(wildcard selftests/fuzz/*.c \
	module/vm/*.c module/stack/runtime/*.c \
	$(patsubst %,userspace/%/*.c,perfdata script unwind))))

$(BRIEF)/%.o: %.c $(OBJ)/%.o
	$(call say,FUZZ,$<)
	@mkdir -p $(@D)
	$(Q)clang -std=gnu11 -pthread $(TOOL_CPPFLAGS) $(TEST_CPPFLAGS) $(GUIDED_CFLAGS) \
		-fno-strict-aliasing -w -c -o $@ $<

$(BRIEF)/%_fuzz: $(BRIEF)/selftests/fuzz/%_fuzz.o $(GUIDING_OBJECTS) $(UNIT_LINKED)
	$(call say,LD)
	$(Q)clang -pthread -o $@ $^ $(TOOL_LIBS) $(TEST_LIBS) $(FUZZ_LDFLAGS)

.SECONDARY: $(GUIDING_OBJECTS) $(ALL_FUZZERS:%=$(BRIEF)/selftests/fuzz/%_fuzz.o)

test-fuzz:
	@$(INSTALL) $(BUILD_PACKAGES) $(TEST_PACKAGES) $(FUZZ_PACKAGES) gcc-aarch64-linux-gnu nodejs
	+@$(SUBMAKE) $(FUZZERS:%=$(BRIEF)/%_fuzz)
	+@$(MAKE) fuzz-seeds
	@selftests/fuzz/run brief $(FUZZERS)

-include $(FUZZ_OBJECTS:.o=.d)
