# The programs in each language, chain.*, cross this library.
WORKLOADS := $(filter-out $(WORKLOAD_OUT)/bridge,$(WORKLOADS)) $(WORKLOAD_OUT)/bridge.so
$(WORKLOAD_OUT)/bridge.so: WORKLOAD_CFLAGS += -shared -fPIC
$(WORKLOAD_OUT)/bridge.so: $(WORKLOAD_SRC)/bridge.c
	$(build_workload)

ifeq ($(ARCH),x86_64)
WORKLOAD_PACKAGES += python3 openjdk-17-jdk-headless php-cli php-fpm ruby perl
WORKLOADS += $(WORKLOAD_OUT)/Chain.class
$(WORKLOAD_OUT)/Chain.class: $(wildcard $(WORKLOAD_SRC)/*.java)
	$(call say,JAVAC)
	$(Q)javac --release 11 -d $(@D) $^
endif
