# SPDX-License-Identifier: GPL-2.0-only
# These two are made of the tool's and the tests' own parts.
VIEWERS := $(WORKLOAD_OUT)/page_time $(WORKLOAD_OUT)/top_replay
$(VIEWERS): $(WORKLOAD_OUT)/%: $(WORKLOAD_SRC)/%.c $(TEST_ARCHIVE) $(TOOL_ARCHIVE)
	$(call say,CC)
	$(Q)$(COMPILE) $(TEST_CPPFLAGS) -o $@ $< $(TEST_ARCHIVE) $(TOOL_ARCHIVE) $(TOOL_LIBS) $(TEST_LIBS)
