// SPDX-License-Identifier: GPL-2.0-only
#include <php.h>

#include "fact.h"

/* NOLINTNEXTLINE(misc-redundant-expression) */
_Static_assert(ZEND_CALL_TOP == 1 << 17 && ZEND_CALL_GENERATOR == 1 << 24 &&
		       ZEND_INTERNAL_FUNCTION == 1,
	       "as the module has them");

int main(void)
{
	MEMBER(root.offset, zend_executor_globals, current_execute_data);
	MEMBER(php.frame_opline, zend_execute_data, opline);
	MEMBER(php.frame_function, zend_execute_data, func);
	MEMBER(php.frame_flags, zend_execute_data, This.u1.type_info);
	MEMBER(php.frame_previous, zend_execute_data, prev_execute_data);
	MEMBER(php.function_name, zend_op_array, function_name);
	MEMBER(php.function_scope, zend_op_array, scope);
	MEMBER(php.function_file, zend_op_array, filename);
	MEMBER(php.function_ops, zend_op_array, opcodes);
	MEMBER(php.function_op_count, zend_op_array, last);
	FACT(php.op_size, sizeof(zend_op));
	MEMBER(php.op_line, zend_op, lineno);
	MEMBER(php.class_name, zend_class_entry, name);
	MEMBER(php.string_length, zend_string, len);
	MEMBER(php.string_data, zend_string, val);
}
