// SPDX-License-Identifier: GPL-2.0-only
/* Only the header for Ruby's first JIT has these. The compiler is told to read it first. */
#include "fact.h"

typedef struct rb_iseq_constant_body body;

_Static_assert(VM_FRAME_FLAG_FINISH == 0x20 && VM_FRAME_FLAG_CFRAME == 0x80 &&
		       VM_ENV_FLAG_LOCAL == 2 && VM_FRAME_MAGIC_DUMMY == 0x79990001 &&
		       RSTRING_NOEMBED == 1 << 13 && RARRAY_EMBED_FLAG == 1 << 13,
	       "as the module has them");

int main(void)
{
	MEMBER(ruby.context_stack, rb_execution_context_t, vm_stack);
	MEMBER(ruby.context_stack_size, rb_execution_context_t, vm_stack_size);
	MEMBER(ruby.context_frame, rb_execution_context_t, cfp);
	MEMBER(ruby.context_thread, rb_execution_context_t, thread_ptr);
	MEMBER(ruby.thread_context, rb_thread_t, ec);
	FACT(ruby.frame_size, sizeof(rb_control_frame_t));
	MEMBER(ruby.frame_pc, rb_control_frame_t, pc);
	MEMBER(ruby.frame_iseq, rb_control_frame_t, iseq);
	MEMBER(ruby.frame_environment, rb_control_frame_t, ep);
	MEMBER(ruby.iseq_body, rb_iseq_t, body);
	MEMBER(ruby.body_size, body, iseq_size);
	MEMBER(ruby.body_code, body, iseq_encoded);
	MEMBER(ruby.body_path, body, location.pathobj);
	MEMBER(ruby.body_label, body, location.label);
	MEMBER(ruby.body_lines, body, insns_info.body);
	MEMBER(ruby.body_line_count, body, insns_info.size);
	MEMBER(ruby.body_line_index, body, insns_info.succ_index_table);
	MEMBER(ruby.method_owner, rb_callable_method_entry_t, owner);
}
