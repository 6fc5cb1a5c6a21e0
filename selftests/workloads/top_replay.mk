# SPDX-License-Identifier: GPL-2.0-only
# It is made of the tool's and the tests' own parts.
$(WORKLOAD_OUT)/top_replay: $(WORKLOAD_SRC)/top_replay.c $(TEST_ARCHIVE) $(TOOL_ARCHIVE)
	$(call say,CC)
	$(Q)$(COMPILE) $(TEST_CPPFLAGS) -o $@ $< $(TEST_ARCHIVE) $(TOOL_ARCHIVE) $(TOOL_LIBS) $(TEST_LIBS)
