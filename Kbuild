# SPDX-License-Identifier: GPL-2.0-only
obj-m := ksonde.o

# Asked here, before a compiler's errors could bury the cause. Cleaning reads no configuration.
ifdef CONFIG_MODULES
ksonde-needs := RELAY DEBUG_FS PROC_FS NET KPROBES KRETPROBES KALLSYMS PERF_EVENTS TRACEPOINTS \
	CGROUPS MODULE_UNLOAD $(if $(CONFIG_ARM64),STACKTRACE)
ksonde-lacks := $(strip $(foreach name,$(ksonde-needs),$(if $(CONFIG_$(name)),,CONFIG_$(name))))
ifneq ($(ksonde-lacks),)
$(error This kernel lacks $(ksonde-lacks), which ksonde needs)
endif
ifeq ($(CONFIG_X86_64)$(CONFIG_ARM64),)
$(error ksonde needs a kernel with CONFIG_X86_64 or CONFIG_ARM64)
endif
ifdef CONFIG_PREEMPT_RT
$(error ksonde takes spinlocks in probes, and so needs a kernel without CONFIG_PREEMPT_RT)
endif
# In 6.1.0 to 6.1.35, reading user memory from a handler can deadlock in hardened usercopy.
ifeq ($(shell expr $(VERSION) \* 1000000 + $(PATCHLEVEL) \* 1000 + 0$(SUBLEVEL) \< 6001036),1)
$(error ksonde needs Linux 6.1.36 or later, and this is $(VERSION).$(PATCHLEVEL).$(SUBLEVEL))
endif
endif

# Every source in module/, but of these only the ones for this kernel.
ksonde-for-x86 := stack/kernel_x86.o stack/frameless_x86.o compat/entry_x86.o compat/symbols.o
ksonde-for-orc := stack/orc_cache.o compat/orc.o
ksonde-for-arm64 := stack/kernel_arm64.o
ksonde-on-ftrace := $(addprefix source/kprobe/,attach_ftrace.o ftrace_site.o function_owner.o)
ksonde-on-breakpoints := source/kprobe/attach_kprobe.o
ksonde-left-out := $(if $(CONFIG_X86_64),$(ksonde-for-arm64),$(ksonde-for-x86)) \
	$(if $(CONFIG_UNWINDER_ORC),,$(ksonde-for-orc)) \
	$(if $(CONFIG_KPROBES_ON_FTRACE),$(ksonde-on-breakpoints),$(ksonde-on-ftrace))
ksonde-y := $(filter-out $(addprefix module/,$(ksonde-left-out)), \
	$(patsubst $(src)/%.c,%.o,$(sort $(wildcard $(addprefix $(src)/module/,*.c */*.c */*/*.c)))))

ccflags-y := -I$(src)/module -I$(src)/include -I$(src)/include/uapi
# Handlers must not be traceable, or a tracer could re-enter them before their gate.
ccflags-remove-y := $(CC_FLAGS_FTRACE)
# Handlers run on whatever is left of another context's stack, so the tests set a limit. Users'
# builds have none: another compiler makes larger frames, and a kernel may make warnings errors.
ccflags-y += $(addprefix -Wframe-larger-than=,$(KSONDE_FRAME_LIMIT))

# Distributions backport freely, so ask the headers and not the version number.
ksonde-feature = $(shell grep -qsw '$(2)' $(srctree)/include/$(3) && echo -DKS_HAVE_$(1))
ccflags-y += $(call ksonde-feature,FILE_USER_PATH,file_user_path,linux/fs.h)
ccflags-y += $(call ksonde-feature,INODE_GET_CTIME,inode_get_ctime,linux/fs.h)
ccflags-y += $(call ksonde-feature,INODE_GET_MTIME,inode_get_mtime,linux/fs.h)
ccflags-y += $(call ksonde-feature,GENL_INFO_DUMP,genl_info_dump,net/genetlink.h)
ccflags-y += $(call ksonde-feature,RETHOOK_RETURN_ADDRESS,rethook_handler_t.*unsigned long,linux/rethook.h)
ccflags-y += $(call ksonde-feature,UPROBE_HANDLE,uprobe_unregister_nosync,linux/uprobes.h)
ccflags-y += $(call ksonde-feature,UPROBE_FILTER_CONTEXT,uprobe_filter_ctx,linux/uprobes.h)
ccflags-y += $(call ksonde-feature,UPROBE_SESSION,UPROBE_HANDLER_IGNORE,linux/uprobes.h)
ccflags-y += $(call ksonde-feature,EXIT_GROUP_DEAD,bool group_dead,trace/events/sched.h)
ccflags-y += $(call ksonde-feature,DEFAULT_WORKQUEUE,system_dfl_wq,linux/workqueue.h)
ccflags-y += $(call ksonde-feature,U64_CLONE_FLAGS,u64 clone_flags,trace/events/task.h)
ccflags-y += $(call ksonde-feature,EXEC_STATE,task_exec_state,linux/sched/exec_state.h)
ccflags-y += $(call ksonde-feature,PERF_CONTEXT_ARRAY,perf_event_ctxp.perf_nr_task_contexts,linux/sched.h)
ccflags-y += $(call ksonde-feature,SYSCALL_USER_MASK,user_mask,trace/syscall.h)
