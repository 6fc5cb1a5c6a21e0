// SPDX-License-Identifier: GPL-2.0-only
#include <EXTERN.h>
#include <perl.h>

#include "fact.h"

_Static_assert(CXTYPEMASK == 15 && CXt_SUB == 9 && CXt_FORMAT == 10 && CXt_EVAL == 11 &&
		       CXp_SUB_RE_FAKE == 0x80 && SVf_OOK == 1 << 25 &&
		       offsetof(HEK, hek_len) == 4 && offsetof(HEK, hek_key) == 8 &&
		       HVhek_UTF8 == 1,
	       "as the module has them");

int main(void)
{
	MEMBER(perl.interpreter_statement, PerlInterpreter, Icurcop);
	MEMBER(perl.interpreter_stack, PerlInterpreter, Icurstackinfo);
	MEMBER(perl.stack_contexts, PERL_SI, si_cxstack);
	MEMBER(perl.stack_top, PERL_SI, si_cxix);
	MEMBER(perl.stack_previous, PERL_SI, si_prev);
	FACT(perl.context_size, sizeof(PERL_CONTEXT));
	MEMBER(perl.context_statement, PERL_CONTEXT, blk_oldcop);
	MEMBER(perl.context_return, PERL_CONTEXT, blk_sub.retop);
	MEMBER(perl.context_sub, PERL_CONTEXT, blk_sub.cv);
#ifdef CXp_EVALBLOCK
	FACT(perl.block_flags, CXp_EVALBLOCK | CXp_TRY);
#else
	FACT(perl.block_flags, CXp_TRYBLOCK);
#endif
	MEMBER(perl.statement_line, COP, cop_line);
	MEMBER(perl.statement_file, COP, cop_file);
	MEMBER(perl.sub_stash, XPVCV, xcv_stash);
	MEMBER(perl.sub_glob, XPVCV, xcv_gv_u);
	MEMBER(perl.sub_flags, XPVCV, xcv_flags);
	FACT(perl.named_flag, CVf_NAMED);
	MEMBER(perl.glob_name, XPVGV, xiv_u);
	MEMBER(perl.glob_stash, XPVGV, xnv_u);
	MEMBER(perl.stash_max, XPVHV, xhv_max);
#if PERL_VERSION >= 36
	MEMBER(perl.stash_extra, struct xpvhv_with_aux, xhv_aux);
#endif
	MEMBER(perl.extra_name, struct xpvhv_aux, xhv_name_u);
	MEMBER(perl.extra_name_count, struct xpvhv_aux, xhv_name_count);
}
