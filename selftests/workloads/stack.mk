# SPDX-License-Identifier: GPL-2.0-only
# Each function stays whole, under its own name, and starts where the one before it ends.
STACK_CFLAGS := -fno-ipa-cp -fno-ipa-sra -fno-ipa-icf -fno-partial-inlining \
	-fno-reorder-blocks-and-partition -falign-functions=1
$(WORKLOAD_OUT)/stack_%: WORKLOAD_CFLAGS += $(STACK_CFLAGS) $(STACK_FLAGS_$(@F))
$(WORKLOAD_OUT)/sampling_%: WORKLOAD_CFLAGS += $(STACK_CFLAGS)

# A cross compiler looks for lld under a name that Debian does not give it.
STACK_LLD := -fuse-ld=lld -B/usr/lib/llvm-14/bin
STACK_FLAGS_stack_fixed := -no-pie
STACK_FLAGS_stack_static := -static
STACK_FLAGS_stack_staticpie := -static-pie
STACK_FLAGS_stack_gold := -fuse-ld=gold
STACK_FLAGS_stack_goldfixed := -fuse-ld=gold -no-pie
STACK_FLAGS_stack_lld := $(STACK_LLD)
STACK_FLAGS_stack_lldfixed := $(STACK_LLD) -no-pie
STACK_FLAGS_stack_debug := -fno-asynchronous-unwind-tables -fno-unwind-tables
STACK_FLAGS_stack_fp := -fno-omit-frame-pointer
STACK_FLAGS_stack_signed := -mbranch-protection=standard
STACK_KINDS := fixed static staticpie gold goldfixed lld lldfixed debug fp

STACK_FLAGS_stack_steps := -Wl,-z,lazy
STACK_FLAGS_stack_steps_gold := -Wl,-z,lazy -fuse-ld=gold
STACK_FLAGS_stack_steps_lld := -Wl,-z,lazy $(STACK_LLD)
STACK_FLAGS_stack_steps_guarded := -Wl,-z,lazy $(if $(filter arm64,$(ARCH)), \
	-mbranch-protection=standard, \
	-fcf-protection -Xlinker -z -Xlinker ibtplt)
STACK_STEPS := gold lld guarded

STACK_FLAGS_stack_32_bit := -m32 -static -nostdlib -fno-pie -fno-omit-frame-pointer -Wl,-e,main
STACK_FLAGS_stack_go_bare := -ldflags='-s -w'

ifeq ($(ARCH),arm64)
STACK_KINDS += signed
WORKLOADS := $(filter-out %/stack_32_bit,$(WORKLOADS))
endif

STACK_KINDS := $(STACK_KINDS:%=$(WORKLOAD_OUT)/stack_%)
STACK_STEPS := $(STACK_STEPS:%=$(WORKLOAD_OUT)/stack_steps_%)
STACK_GO := $(addprefix $(WORKLOAD_OUT)/stack_go,_bare _faked) $(WORKLOAD_OUT)/stack_go
WORKLOADS += $(STACK_KINDS) $(STACK_STEPS) $(STACK_GO)
WORKLOAD_PACKAGES += golang-go lld

$(STACK_KINDS): $(WORKLOAD_SRC)/stack_kinds.c
	$(build_workload)
$(STACK_STEPS): $(WORKLOAD_SRC)/stack_steps.c
	$(build_workload)
$(WORKLOAD_OUT)/stack_go $(WORKLOAD_OUT)/stack_go_bare: $(WORKLOAD_SRC)/stack_go.go
$(WORKLOAD_OUT)/stack_go_faked: $(WORKLOAD_SRC)/stack_go_faked.go
$(STACK_GO):
	$(call say,GO)
	$(Q)GOCACHE=$(CACHE)/go GOARCH=$(subst x86_64,amd64,$(ARCH)) CGO_ENABLED=0 \
		go build $(STACK_FLAGS_$(@F)) -o $@ $(filter %.go,$^) && touch $@
