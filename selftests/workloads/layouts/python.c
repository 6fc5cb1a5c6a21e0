// SPDX-License-Identifier: GPL-2.0-only
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include "fact.h"

static size_t kind_shift(void)
{
	PyASCIIObject string = { .state.kind = 1 };
	unsigned int state;

	memcpy(&state, &string.state, sizeof(state));
	return __builtin_ctz(state);
}

static void print_frames(void)
{
#if PY_MINOR_VERSION <= 10
	MEMBER(python.interpreter_threads, PyInterpreterState, tstate_head);
	MEMBER(python.thread_frame, PyThreadState, frame);
	MEMBER(python.frame_previous, PyFrameObject, f_back);
	MEMBER(python.frame_code, PyFrameObject, f_code);
	MEMBER(python.frame_instruction, PyFrameObject, f_lasti);
	MEMBER(python.code_name, PyCodeObject, co_name);
#else
	MEMBER(python.interpreter_threads, PyInterpreterState, threads.head);
	MEMBER(python.frame_previous, _PyInterpreterFrame, previous);
	MEMBER(python.code_name, PyCodeObject, co_qualname);
	MEMBER(python.code_bytecode, PyCodeObject, co_code_adaptive);
#endif
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
	MEMBER(python.thread_frame, PyThreadState, cframe);
	MEMBER(python.cframe_frame, _PyCFrame, current_frame);
	MEMBER(python.cframe_previous, _PyCFrame, previous);
	MEMBER(python.frame_code, _PyInterpreterFrame, f_code);
	MEMBER(python.frame_instruction, _PyInterpreterFrame, prev_instr);
#elif PY_MINOR_VERSION >= 13
	MEMBER(python.thread_frame, PyThreadState, current_frame);
	MEMBER(python.frame_code, _PyInterpreterFrame, f_executable);
	MEMBER(python.frame_instruction, _PyInterpreterFrame, instr_ptr);
#endif
#if PY_MINOR_VERSION == 11
	MEMBER(python.frame_entry, _PyInterpreterFrame, is_entry);
#elif PY_MINOR_VERSION >= 12
	MEMBER(python.frame_entry, _PyInterpreterFrame, owner);
#endif
#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
	MEMBER(python.frame_copy, _PyInterpreterFrame, tlbc_index);
	MEMBER(python.code_copies, PyCodeObject, co_tlbc);
#endif
}

int main(void)
{
	MEMBER(root.offset, _PyRuntimeState, interpreters.head);
	MEMBER(python.interpreter_next, PyInterpreterState, next);
	MEMBER(python.thread_next, PyThreadState, next);
	MEMBER(python.thread_id, PyThreadState, thread_id);
	print_frames();
	MEMBER(python.object_type, PyObject, ob_type);
	MEMBER(python.type_size, PyTypeObject, tp_basicsize);
	MEMBER(python.code_file, PyCodeObject, co_filename);
	MEMBER(python.code_first_line, PyCodeObject, co_firstlineno);
#if PY_MINOR_VERSION == 9
	MEMBER(python.code_lines, PyCodeObject, co_lnotab);
#else
	MEMBER(python.code_lines, PyCodeObject, co_linetable);
#endif
	MEMBER(python.bytes_size, PyVarObject, ob_size);
	MEMBER(python.bytes_data, PyBytesObject, ob_sval);
	MEMBER(python.string_length, PyASCIIObject, length);
	MEMBER(python.string_state, PyASCIIObject, state);
	FACT(python.string_ascii, sizeof(PyASCIIObject));
	FACT(python.string_wide, sizeof(PyCompactUnicodeObject));
	FACT(python.string_kind_shift, kind_shift());
}
