// SPDX-License-Identifier: GPL-2.0-only
/* Steps through the code that HotSpot 11 to 25 generates on x86-64. It keeps no frame pointers. */
#include "stack/runtime/hotspot.h"

#define FRAME_COST 6
#define MAX_SEGMENT_HOPS 64
#define FREE_SEGMENT 0xff
/* Code may push a few words below its frame for a moment. */
#define MAX_PUSHED_WORDS 6
#define MAX_ARGUMENT_BYTES 0x10000
/* A stub with a larger frame saves all registers in it. */
#define MAX_PLAIN_STUB_FRAME 512

/* An interpreted frame, in bytes below its frame pointer. */
#define CALLER_SP 8
#define METHOD 24
#define BYTECODE_POINTER 64

#define PUSH_RBP 0x55
#define POP_RBP 0x5d
#define RET 0xc3

#define RAX 0
#define RBX 3
#define R13 13

/* The top of a frame. */
struct link {
	u64 fp;
	u64 return_address;
};

static u64 read_variable(struct ks_walk *walk, enum ksonde_hotspot_fact fact)
{
	return ks_read(walk, walk->jvm.facts[fact]);
}

static void learn_heaps(struct ks_walk *walk)
{
	u64 array = read_variable(walk, KSONDE_JVM_HEAPS);
	u64 items = ks_read(walk, array + JVM(walk, ARRAY_DATA));
	u32 i, count = ks_read_part(walk, array + JVM(walk, ARRAY_LENGTH));

	memset(walk->jvm.heaps, 0, sizeof(walk->jvm.heaps));
	for (i = 0; i < count && i < KS_JVM_HEAPS; i++) {
		u64 heap = ks_read(walk, items + i * sizeof(u64));
		u64 memory = heap + JVM(walk, HEAP_MEMORY);

		walk->jvm.heaps[i] = (struct ks_jvm_heap){
			{ ks_read(walk, memory + JVM(walk, SPACE_LOW)),
			  ks_read(walk, memory + JVM(walk, SPACE_HIGH)) },
			ks_read(walk, heap + JVM(walk, HEAP_SEGMENTS) + JVM(walk, SPACE_LOW)),
			ks_read_part(walk, heap + JVM(walk, HEAP_SHIFT)) % 32,
		};
	}
}

/* Each process says this for itself, so one that lies misleads no walk but its own. */
static noinline void learn(struct ks_walk *walk)
{
	const u32 *facts = walk->runtime->hotspot.facts;
	struct ks_jvm *jvm = &walk->jvm;
	u32 i, faults = walk->faults;
	u64 queue;

	for (i = 0; i < KSONDE_JVM_FACTS; i++)
		jvm->facts[i] = facts[i] ? ks_read(walk, walk->bias + facts[i]) : 0;
	jvm->code.start = read_variable(walk, KSONDE_JVM_LOW_BOUND);
	jvm->code.end = read_variable(walk, KSONDE_JVM_HIGH_BOUND);
	jvm->call_stub_return = read_variable(walk, KSONDE_JVM_CALL_STUB_RETURN);
	learn_heaps(walk);
	queue = read_variable(walk, KSONDE_JVM_INTERPRETER);
	jvm->interpreter.start = ks_read(walk, queue + JVM(walk, QUEUE_BUFFER));
	jvm->interpreter.end = jvm->interpreter.start +
			       (u32)ks_read_part(walk, queue + JVM(walk, QUEUE_LIMIT));
	/* A JVM that is starting has yet to set some of it. */
	jvm->seed = walk->faults == faults ? walk->seed : 0;
}

static __always_inline u64 peek_blob_address(struct ks_walk *walk, u64 pc)
{
	const struct ks_jvm_heap *heap = walk->jvm.heaps;
	u64 segment;
	u32 hops;

	while (!ksonde_span_has(heap->code, pc))
		if (++heap == walk->jvm.heaps + KS_JVM_HEAPS)
			return 0;
	/* Each segment's byte says how many segments to go back. */
	segment = (pc - heap->code.start) >> heap->shift;
	for (hops = 0; hops < MAX_SEGMENT_HOPS; hops++) {
		u8 back = ks_peek_part(walk, heap->segments + segment);

		if (!back)
			return heap->code.start + (segment << heap->shift) +
			       JVM(walk, SIZEOF_BLOCK);
		if (back == FREE_SEGMENT)
			break;
		segment -= back;
		walk->budget -= hops & 1;
	}
	return 0;
}

static __always_inline bool peek_blob(struct ks_walk *walk, const struct ks_bare_frame *frame,
				      struct ks_jvm_blob *blob)
{
	u64 address = peek_blob_address(walk, frame->pc - !frame->is_interrupted);

	if (!address)
		return false;
	blob->address = address;
	blob->pc = frame->pc;
	blob->frame_size = sizeof(u64) *
			   max_t(s32, ks_peek_part(walk, address + JVM(walk, BLOB_FRAME_SIZE)), 0);
	blob->is_method = (u16)ks_peek_part(walk, address + JVM(walk, BLOB_HEADER_SIZE)) ==
			  JVM(walk, SIZEOF_NMETHOD);
	if (!blob->is_method)
		return true;
	blob->id = ks_peek_part(walk, address + JVM(walk, NMETHOD_ID));
	if (unlikely(frame->pc == ks_jvm_peek_pointer(walk, address,
						      address + JVM(walk, NMETHOD_DEOPT)) ||
		     frame->pc == ks_jvm_peek_pointer(walk, address,
						      address + JVM(walk, NMETHOD_DEOPT_HANDLE))))
		blob->pc = ks_peek(
			walk, frame->sp + (s32)ks_peek_part(
						  walk, address + JVM(walk, NMETHOD_ORIGINAL_PC)));
	return true;
}

static bool is_generated(const struct ks_walk *walk, u64 address)
{
	return ksonde_span_has(walk->jvm.code, address);
}

static bool is_near_above(const struct ks_bare_frame *frame, u64 address)
{
	return address - frame->sp < MAX_ARGUMENT_BYTES;
}

static bool is_after_call(struct ks_walk *walk, u64 address)
{
	u64 code = ks_read(walk, address - sizeof(code));

	/* A direct call, and one through a register, or memory at no, a short or a long offset. */
	return (u8)(code >> 24) == 0xe8 || (code >> 48 & 0xf8ff) == 0xd0ff ||
	       (code >> 48 & 0xf8ff) == 0x10ff || (code >> 40 & 0xf8ff) == 0x50ff ||
	       (code >> 16 & 0x38ff) == 0x10ff;
}

/* The interpreter pushes its own return addresses, and makes no call. */
static bool holds_return_address(struct ks_walk *walk, u64 slot)
{
	u64 address = ks_read(walk, slot);

	return is_generated(walk, address) &&
	       (ksonde_span_has(walk->jvm.interpreter, address) || is_after_call(walk, address));
}

/* The next two give the bytes between the stack pointer and the return address, or this. */
#define WHOLE_FRAME U64_MAX

static u64 pushed_in_prologue(struct ks_walk *walk, u64 code, u64 pc)
{
	u64 at;

	/* "sub $N,%rsp" makes the frame. Before it, "push %rbp" may be followed by a move. */
	for (at = pc - 4; at >= code && pc - at < 64; at--) {
		u32 bytes = ks_read(walk, at) & 0xffffff;

		if (bytes == 0xec8348 || (bytes == 0xec8148 && at + 7 <= pc))
			return WHOLE_FRAME;
	}
	at = ks_read(walk, pc - sizeof(at));
	return at >> 56 == PUSH_RBP || at >> 32 == 0xec8b4855 || at >> 32 == 0xe5894855 ? 8 : 0;
}

/* A native method's wrapper has "leave", in Java 25 "testb; je", and "cmpq $0,8(%r15); jne; ret". */
static bool has_left_wrapper(struct ks_walk *walk, u64 pc, u64 before, u64 after)
{
	const u32 leave_testb = 0x47f641c9, short_cmpq = 0x087f8349, long_cmpq = 0x087f8149;

	if ((u32)after == short_cmpq || (u32)after == long_cmpq)
		return (u8)ks_read_part(walk, pc + ((u32)after == short_cmpq ? 11 : 14)) == RET;
	return (u32)(after << 8 | before >> 56) == leave_testb ||
	       (u32)(before >> 16) == leave_testb;
}

/* An epilogue is "add $N,%rsp; pop %rbp", a poll for a safepoint, and "ret". */
static u64 pushed_in_epilogue(struct ks_walk *walk, u64 pc)
{
	u64 before = ks_read(walk, pc - sizeof(before)), after = ks_read(walk, pc);
	bool has_popped = before >> 56 == POP_RBP && ((before >> 24 & 0xffffff) == 0xc48348 ||
						      (before & 0xffffff) == 0xc48148);

	if ((u8)after == POP_RBP)
		return 8;
	if (has_popped || (u8)after == RET || (u32)after == 0xc3028541 ||
	    (after & 0xff00000000f0ff) == 0xc300000000800f ||
	    has_left_wrapper(walk, pc, before, after))
		return 0;
	return WHOLE_FRAME;
}

static int leave_by_size(struct ks_walk *walk, struct ks_bare_frame *frame,
			 const struct ks_jvm_blob *blob)
{
	u64 slot = frame->sp + blob->frame_size - sizeof(u64);
	u64 address = ks_read(walk, slot);
	u32 pushed = 0;

	/* Only a stub is ever called from C. */
	if (unlikely(!is_generated(walk, address)) &&
	    (blob->is_method || ks_walk_code_at(walk, address) == KS_NO_CODE)) {
		do {
			if (++pushed > MAX_PUSHED_WORDS)
				return KSONDE_END_RUNTIME;
			slot += sizeof(u64);
		} while (!holds_return_address(walk, slot));
	}
	ks_restore_fp(walk, frame, slot - sizeof(u64));
	return ks_return_through(walk, frame, slot);
}

/* A stub that saves all registers builds its frame in steps, and may store its return address last. */
static int leave_saving_stub(struct ks_walk *walk, struct ks_bare_frame *frame,
			     const struct ks_jvm_blob *blob)
{
	if (frame->fp + sizeof(struct link) != frame->sp + blob->frame_size ||
	    ks_walk_code_at(walk, ks_read(walk, frame->fp + sizeof(u64))) == KS_NO_CODE)
		return KSONDE_END_RUNTIME;
	return ks_leave_frame(walk, frame);
}

static noinline int leave_interrupted(struct ks_walk *walk, struct ks_bare_frame *frame,
				      const struct ks_jvm_blob *blob)
{
	u64 code = ks_jvm_read_pointer(walk, blob->address, blob->address + JVM(walk, BLOB_CODE));
	s16 complete = ks_read_part(walk, blob->address + JVM(walk, BLOB_FRAME_COMPLETE));
	u64 pushed = (s64)(frame->pc - code) < complete ?
			     pushed_in_prologue(walk, code, frame->pc) :
			     pushed_in_epilogue(walk, frame->pc);
	u32 next = ks_read(walk, frame->pc);

	if (pushed == WHOLE_FRAME && !blob->is_method && blob->frame_size > MAX_PLAIN_STUB_FRAME)
		return leave_saving_stub(walk, frame, blob);
	/* "mov %rbp,N(%rsp)" has yet to save it. */
	if (pushed == WHOLE_FRAME && (next == 0x246c8948 || next == 0x24ac8948))
		return ks_return_through(walk, frame, frame->sp + blob->frame_size - sizeof(u64));
	if (pushed == WHOLE_FRAME)
		return leave_by_size(walk, frame, blob);
	if (pushed)
		ks_restore_fp(walk, frame, frame->sp);
	return ks_return_through(walk, frame, frame->sp + pushed);
}

/* C calls some stubs too. */
static bool returns_from_stub(struct ks_walk *walk, u64 slot)
{
	u64 address = ks_read(walk, slot);

	if (is_generated(walk, address))
		return holds_return_address(walk, slot);
	return ks_walk_code_at(walk, address) != KS_NO_CODE && is_after_call(walk, address);
}

static int leave_frameless_stub(struct ks_walk *walk, struct ks_bare_frame *frame, u32 most_pushed)
{
	u32 pushed;

	for (pushed = 0; pushed <= most_pushed; pushed++) {
		u64 slot = frame->sp + pushed * sizeof(u64);

		if (!returns_from_stub(walk, slot))
			continue;
		if (frame->fp + sizeof(u64) == slot)
			ks_restore_fp(walk, frame, frame->fp);
		return ks_return_through(walk, frame, slot);
	}
	return KS_FOREIGN;
}

/* The routines for copying, hashing and the like make a frame. Dispatch stubs and adapters do not. */
static noinline int leave_unsized_stub(struct ks_walk *walk, struct ks_bare_frame *frame, u64 name)
{
	bool is_routine = (u8)ks_read_part(walk, name) == 'S';
	u64 slot = frame->fp + sizeof(u64);
	u8 next = ks_read_part(walk, frame->pc);
	int end = KS_FOREIGN;

	/* A virtual thread's older frames are in the heap, behind a barrier that no call set. */
	if (!frame->is_interrupted && !is_after_call(walk, frame->pc))
		return KSONDE_END_STACK_SWITCH;
	if (frame->is_interrupted && !is_routine)
		end = leave_frameless_stub(walk, frame, MAX_PUSHED_WORDS);
	else if (frame->is_interrupted && (next == PUSH_RBP || next == RET))
		end = leave_frameless_stub(walk, frame, 0);
	else if (frame->is_interrupted && ks_read(walk, frame->sp) == frame->fp)
		end = leave_frameless_stub(walk, frame, 1);
	if (end != KS_FOREIGN)
		return end;
	/* The barrier at a method's entry pushes a word before it makes its frame. */
	if (ks_read(walk, slot) == U64_MAX)
		slot += sizeof(u64);
	if (!is_near_above(frame, frame->fp) || !returns_from_stub(walk, slot))
		return KSONDE_END_RUNTIME;
	frame->is_guessed |= !is_routine;
	ks_restore_fp(walk, frame, frame->fp);
	return ks_return_through(walk, frame, slot);
}

static noinline u64 add_stub(struct ks_walk *walk, u64 blob)
{
	u64 name = ks_read(walk, blob + JVM(walk, BLOB_NAME));

	ks_place_begin(walk);
	ks_place_add_mapped(walk, KSONDE_TEXT_STUB, (struct ksonde_absent_text){ name });
	ks_add_frame(walk, ks_place_end(walk, 0));
	return name;
}

static __always_inline struct link peek_link(struct ks_walk *walk, u64 place)
{
	return (struct link){ ks_peek(walk, place), ks_peek(walk, place + sizeof(u64)) };
}

static __always_inline int resume(struct ks_bare_frame *frame, u64 pc, u64 sp)
{
	frame->pc = pc;
	frame->sp = sp;
	frame->is_interrupted = false;
	frame->has_registers = false;
	return KSONDE_END_NONE;
}

static __always_inline int follow_link(struct ks_bare_frame *frame, struct link link, u64 place)
{
	frame->fp = link.fp;
	frame->fp_place = place;
	return resume(frame, link.return_address, place + sizeof(link));
}

static int step_compiled(struct ks_walk *walk, struct ks_bare_frame *frame)
{
	u64 *first = walk->frame;
	struct ks_jvm_blob blob;
	struct link link = {};
	bool is_found;
	u64 key;

	if (!ks_open_user_memory())
		return KSONDE_END_UNREADABLE;
	is_found = peek_blob(walk, frame, &blob);
	if (is_found && !frame->is_interrupted && blob.frame_size >= sizeof(link))
		link = peek_link(walk, frame->sp + blob.frame_size - sizeof(link));
	ks_close_user_memory();
	if (!is_found)
		return KSONDE_END_RUNTIME;
	if (unlikely(!blob.is_method)) {
		u64 name = add_stub(walk, blob.address);

		if (!blob.frame_size)
			return leave_unsized_stub(walk, frame, name);
	} else {
		key = ks_mix(walk->seed + blob.pc, (u64)blob.id << 32 | frame->is_interrupted);
		if (!ks_recall_frames(walk, key)) {
			ks_jvm_add_compiled(walk, &blob, frame->is_interrupted);
			ks_remember_frames(walk, key, first);
		}
	}
	if (likely(link.return_address && is_generated(walk, link.return_address)))
		return follow_link(frame, link, frame->sp + blob.frame_size - sizeof(link));
	return frame->is_interrupted ? leave_interrupted(walk, frame, &blob) :
				       leave_by_size(walk, frame, &blob);
}

/*
 * Before a method has its frame, r13 holds its caller's stack pointer, and after that has gone
 * rbx does. The frame pointer is then the caller's, in which compiled code keeps anything.
 */
static noinline int leave_frameless_method(struct ks_walk *walk, struct ks_bare_frame *frame)
{
	u64 r13 = ks_walk_register(walk, R13), rbx = ks_walk_register(walk, RBX);
	u64 caller_sp = is_near_above(frame, r13) ? r13 : rbx;
	u64 top = ks_read(walk, frame->sp);

	if (!is_near_above(frame, caller_sp) || frame->fp - frame->sp < caller_sp - frame->sp)
		return KS_FOREIGN;
	if (is_generated(walk, r13))
		return resume(frame, r13, caller_sp);
	if (top == frame->fp)
		top = ks_read(walk, frame->sp + sizeof(u64));
	if (!is_generated(walk, top) && caller_sp == r13)
		top = ks_walk_register(walk, RAX);
	return is_generated(walk, top) ? resume(frame, top, caller_sp) : KS_FOREIGN;
}

static void add_interpreted(struct ks_walk *walk, const struct ks_bare_frame *frame,
			    const struct ks_jvm_method *method, u64 saved_pointer)
{
	u64 at = frame->has_registers ? ks_walk_register(walk, R13) : 0;

	/* The register is saved only before a call. */
	if (!ksonde_span_has(method->bytecode, at))
		at = saved_pointer;
	ks_jvm_add_method(walk, method,
			  ksonde_span_has(method->bytecode, at) ?
				  (s32)(at - method->bytecode.start) :
				  KS_JVM_NO_INDEX);
}

static int step_interpreted(struct ks_walk *walk, struct ks_bare_frame *frame)
{
	int end = frame->has_registers ? leave_frameless_method(walk, frame) : KS_FOREIGN;
	u64 fp = frame->fp, size = fp - frame->sp, caller_sp = 0, saved_pointer = 0;
	struct ks_jvm_method method = {};
	struct link link;

	if (end != KS_FOREIGN)
		return end;
	if (fp < frame->sp || fp % sizeof(u64) || !ks_open_user_memory())
		return KSONDE_END_RUNTIME;
	link = peek_link(walk, fp);
	/* The method's locals lie between its return address and its caller's frame. */
	if (size >= CALLER_SP)
		caller_sp = ks_peek(walk, fp - CALLER_SP);
	if (size >= BYTECODE_POINTER) {
		method = ks_jvm_peek_method(walk, ks_peek(walk, fp - METHOD));
		saved_pointer = ks_peek(walk, fp - BYTECODE_POINTER);
	}
	ks_close_user_memory();

	if (method.bytecode.start)
		add_interpreted(walk, frame, &method, saved_pointer);
	else if (size >= BYTECODE_POINTER)
		return KSONDE_END_RUNTIME;
	else if (size < CALLER_SP && frame->has_registers)
		caller_sp = ks_walk_register(walk, R13);
	if (!link.return_address)
		return KSONDE_END_RUNTIME;
	follow_link(frame, link, fp);
	/* A method handle's adapter drops the last argument, so the return address may lie there. */
	if (caller_sp + sizeof(u64) == frame->sp)
		return KSONDE_END_NONE;
	if (!is_near_above(frame, caller_sp))
		return KSONDE_END_RUNTIME;
	frame->sp = caller_sp;
	return KSONDE_END_NONE;
}

static int step(struct ks_walk *walk, struct ks_bare_frame *frame)
{
	int end;

	if (walk->jvm.seed != walk->seed)
		learn(walk);
	if (!is_generated(walk, frame->pc))
		return KS_FOREIGN;
	do {
		if (ksonde_span_has(walk->jvm.interpreter, frame->pc))
			end = step_interpreted(walk, frame);
		else if (frame->pc == walk->jvm.call_stub_return)
			end = ks_leave_frame(walk, frame);
		else
			end = step_compiled(walk, frame);
	} while (!end && !ks_walk_is_spent(walk, FRAME_COST) && is_generated(walk, frame->pc));
	return end;
}

const struct ks_runtime_type ks_hotspot = { .step = step };
