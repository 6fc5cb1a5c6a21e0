# SPDX-License-Identifier: GPL-2.0-only
NAMES_TWINS := $(addprefix $(WORKLOAD_OUT)/names_twin,_one _two)
WORKLOADS := $(filter-out %/names_twin,$(WORKLOADS)) $(NAMES_TWINS)

$(NAMES_TWINS): WORKLOAD_CFLAGS += -g0 -DOWN_FUNCTION=$(@F:names_twin%=in%)
$(NAMES_TWINS): $(WORKLOAD_SRC)/names_twin.c
	$(build_workload)
