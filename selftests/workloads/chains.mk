# The programs in each language, chain.*, cross the first of these libraries.
CHAIN_LIBRARIES := $(WORKLOAD_OUT)/bridge.so $(WORKLOAD_OUT)/scribbler.so
WORKLOADS := $(filter-out $(CHAIN_LIBRARIES:.so=),$(WORKLOADS)) $(CHAIN_LIBRARIES)
$(CHAIN_LIBRARIES): WORKLOAD_CFLAGS += -shared -fPIC
$(CHAIN_LIBRARIES): $(WORKLOAD_OUT)/%.so: $(WORKLOAD_SRC)/%.c
	$(build_workload)

# layout_flags LANGUAGE
layout_flags = $(shell $(WORKLOAD_SRC)/layouts/flags $(1) /usr/bin/$(1:python=python3))
LAYOUT_PACKAGES := python3-dev php-dev ruby-dev perl

ifeq ($(ARCH),x86_64)
WORKLOAD_PACKAGES += $(LAYOUT_PACKAGES) openjdk-17-jdk-headless php-cli php-fpm ruby
WORKLOADS += $(addprefix $(WORKLOAD_OUT)/,Chain.class debian-node layout-python layout-php \
	layout-ruby layout-perl)

$(WORKLOAD_OUT)/Chain.class: $(wildcard $(WORKLOAD_SRC)/*.java)
	$(call say,JAVAC)
	$(Q)javac --release 11 -d $(@D) $^

$(WORKLOAD_OUT)/debian-node: $(WORKLOAD_SRC)/debian-node.in | fetch-bench-programs
	$(Q)sed 's,@UNPACKED@,$(CACHE)/bench-programs,' $< >$@ && chmod +x $@

$(WORKLOAD_OUT)/layout-%: WORKLOAD_CFLAGS += -w -Iinclude/uapi $(call layout_flags,$*)
$(WORKLOAD_OUT)/layout-%: $(WORKLOAD_SRC)/layouts/%.c include/uapi/ksonde/runtime.h
	$(build_workload)
endif
