# SPDX-License-Identifier: GPL-2.0-only
WALK_GO := $(WORKLOAD_OUT)/walk_go-stripped $(WORKLOAD_OUT)/walk_go-pie
WORKLOADS += $(WALK_GO)
WORKLOAD_PACKAGES += golang-go

$(WORKLOAD_OUT)/walk_go-pie: GO_FLAGS := -buildmode=pie
$(WALK_GO): $(WORKLOAD_SRC)/walk_go.go
	$(call say,GO)
	$(Q)GOARCH=$(subst x86_64,amd64,$(ARCH)) CGO_ENABLED=0 GOCACHE=$(CACHE)/go \
		go build $(GO_FLAGS) -ldflags='-s -w' -o $@ $<

# Unit tests read its tables on any machine.
WORKLOADS += $(WORKLOAD_OUT)/walk_go-arm64
$(WORKLOAD_OUT)/walk_go-arm64: $(WORKLOAD_SRC)/stack_go_faked.go
	$(call say,GO)
	$(Q)GOARCH=arm64 CGO_ENABLED=0 GOCACHE=$(CACHE)/go go build -o $@ $<
