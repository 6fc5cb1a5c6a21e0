// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds rules for code that nothing describes. Where functions start is not
 * known, but at a return the frame is known to be empty. Undoing instructions
 * from there tells each one where its return address will be taken from. Code
 * that leads to no return, or to returns that disagree, gets no rule.
 */
#include <stdlib.h>

#include "unwind/instruction.h"

#define MAX_SWEEPS 32
#define MAX_DEPTH (1 << 24)
#define NO_NODE UINT32_MAX

enum knowledge {
	UNKNOWN,
	KNOWN,
	CONTRADICTED
};

struct frame {
	enum knowledge knowledge;
	int32_t depth; /* of sp below the CFA */
	int32_t saved[FOLLOWED_COUNT]; /* from the CFA, or KSONDE_SAVED_* */
};

struct node {
	struct instruction instruction;
	uint32_t successors[2];
	struct frame frame; /* before the instruction */
};

struct graph {
	uint16_t machine;
	int32_t empty_depth;
	VECTOR(struct node) nodes;
};

static int compare_position(const void *position, const void *node)
{
	uint32_t wanted = *(const uint32_t *)position;
	uint32_t found = ((const struct node *)node)->instruction.position;

	return (wanted > found) - (wanted < found);
}

static void link_nodes(struct graph *graph)
{
	for (uint32_t i = 0; i < graph->nodes.count; i++) {
		struct node *node = &graph->nodes.items[i];
		const struct instruction *instruction = &node->instruction;
		bool has_next = falls_through(instruction) && i + 1 < graph->nodes.count;
		const struct node *target = NULL;

		if (instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP)
			target = bsearch(&instruction->target, graph->nodes.items,
					 graph->nodes.count, sizeof(*node), compare_position);
		node->successors[0] = has_next ? i + 1 : NO_NODE;
		node->successors[1] = target ? target - graph->nodes.items : NO_NODE;
	}
}

static void decode_piece(const struct piece *piece, struct graph *graph)
{
	bool between_functions = true;

	for (uint32_t position = 0; position < piece->size;) {
		struct instruction instruction;

		/* An odd number of zeros as padding would put the decoder out of step. */
		if (between_functions && piece->machine == KSONDE_MACHINE_X86_64 &&
		    !piece->code[position]) {
			position++;
			continue;
		}
		instruction = decode(piece, position);
		vector_add(&graph->nodes)->instruction = instruction;
		between_functions = !falls_through(&instruction);
		position += instruction.length;
	}
	link_nodes(graph);
}

static bool set_depth(const struct graph *graph, struct frame *frame, int64_t depth)
{
	if (depth < graph->empty_depth || depth > MAX_DEPTH || depth % 8)
		return false;
	frame->depth = (int32_t)depth;
	return true;
}

static int32_t slot_of(const struct instruction *instruction, int followed, int32_t depth)
{
	return rule_saved_at((int64_t)instruction->slots[followed] - depth, INT16_MAX);
}

/* A call that never returns may be followed by another function, whose frame is empty. */
static bool can_follow_call(const struct graph *graph, const struct frame *frame)
{
	if (graph->machine == KSONDE_MACHINE_X86_64)
		return frame->depth % 16 == 0;
	return frame->saved[FOLLOWED_LR] != KSONDE_SAVED_UNCHANGED;
}

static struct frame undo(const struct graph *graph, const struct instruction *instruction,
			 struct frame frame)
{
	if (frame.knowledge == UNKNOWN || instruction->loses_sp ||
	    (instruction->flow == FLOW_CALL && !can_follow_call(graph, &frame)))
		return (struct frame){ .knowledge = UNKNOWN };
	if (frame.knowledge == CONTRADICTED ||
	    !set_depth(graph, &frame, (int64_t)frame.depth + instruction->sp_change))
		return (struct frame){ .knowledge = CONTRADICTED };

	for (int i = 0; i < FOLLOWED_COUNT; i++) {
		int32_t slot = slot_of(instruction, i, frame.depth), *saved = &frame.saved[i];
		enum effect effect = instruction->effects[i];

		if (*saved == KSONDE_SAVED_UNCHANGED) {
			if (effect == EFFECT_LOADED || effect == EFFECT_WRITTEN)
				*saved = effect == EFFECT_LOADED ? slot : KSONDE_SAVED_UNKNOWN;
		} else if (effect == EFFECT_STORED && *saved == slot && slot < 0) {
			*saved = KSONDE_SAVED_UNCHANGED;
		} else if (instruction->sp_change < 0 && *saved < -frame.depth) {
			*saved = KSONDE_SAVED_UNKNOWN;
		}
	}
	return frame;
}

static struct frame frame_from_successors(const struct graph *graph, const struct node *node)
{
	const struct instruction *instruction = &node->instruction;
	struct frame found = node->frame;

	if (instruction->flow == FLOW_RETURN || instruction->flow == FLOW_STUB)
		return undo(graph, instruction,
			    (struct frame){ .knowledge = KNOWN, .depth = graph->empty_depth });
	for (size_t i = 0; i < ARRAY_SIZE(node->successors); i++) {
		struct frame frame;

		if (node->successors[i] == NO_NODE)
			continue;
		frame = undo(graph, instruction, graph->nodes.items[node->successors[i]].frame);
		if (found.knowledge == UNKNOWN)
			found = frame;
		else if (frame.knowledge != UNKNOWN &&
			 (frame.knowledge == CONTRADICTED || frame.depth != found.depth))
			found.knowledge = CONTRADICTED;
	}
	return found;
}

/* Returns whether anything was learnt. */
static bool sweep_backwards(struct graph *graph)
{
	bool changed = false;

	for (size_t i = graph->nodes.count; i--;) {
		struct node *node = &graph->nodes.items[i];
		struct frame frame = frame_from_successors(graph, node);

		changed |= frame.knowledge != node->frame.knowledge;
		node->frame = frame;
	}
	return changed;
}

static bool redo(const struct graph *graph, const struct instruction *instruction,
		 struct frame *frame)
{
	for (int i = 0; i < FOLLOWED_COUNT; i++) {
		int32_t slot = slot_of(instruction, i, frame->depth), *saved = &frame->saved[i];
		enum effect effect = instruction->effects[i];

		if (*saved == KSONDE_SAVED_UNCHANGED && effect != EFFECT_NONE)
			*saved = effect == EFFECT_STORED ? slot : KSONDE_SAVED_UNKNOWN;
		else if (effect == EFFECT_LOADED && *saved == slot && slot < 0)
			*saved = KSONDE_SAVED_UNCHANGED;
	}
	return !instruction->loses_sp && instruction->flow != FLOW_CALL &&
	       set_depth(graph, frame, (int64_t)frame->depth - instruction->sp_change);
}

/* Reaches the paths that end in a tail call, a jump table or a call that does not return. */
static void sweep_forwards(struct graph *graph)
{
	vector_for_each(node, &graph->nodes) {
		struct frame frame = node->frame;

		if (frame.knowledge != KNOWN || !redo(graph, &node->instruction, &frame))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(node->successors); i++) {
			uint32_t next = node->successors[i];

			if (next != NO_NODE && graph->nodes.items[next].frame.knowledge == UNKNOWN)
				graph->nodes.items[next].frame = frame;
		}
	}
}

static void put_rule(const struct piece *piece, const struct node *node, struct spans *spans)
{
	uint64_t start = (uint64_t)piece->start + node->instruction.position;
	const struct frame *frame = &node->frame;
	struct ksonde_rule rule = {
		.kind = KSONDE_RULE_STACK,
		.base = machine_registers(piece->machine).sp,
		.cfa_offset = frame->depth,
		.ra_offset = piece->machine == KSONDE_MACHINE_X86_64 ? -8 :
								       frame->saved[FOLLOWED_LR],
		.fp_offset = frame->saved[FOLLOWED_FP],
		.aux_offset = (int16_t)frame->saved[FOLLOWED_AUX],
	};

	if (frame->knowledge != KNOWN || rule.ra_offset == KSONDE_SAVED_UNKNOWN)
		return;
	if (rule.ra_offset == KSONDE_SAVED_UNCHANGED) {
		rule.kind = KSONDE_RULE_LINK;
		rule.ra_offset = ARM64_LR;
	}
	spans_put(spans, start, start + node->instruction.length, rule);
}

void rules_from_flow(const struct piece *piece, struct spans *spans)
{
	struct graph graph = {
		.machine = piece->machine,
		.empty_depth = piece->machine == KSONDE_MACHINE_X86_64 ? 8 : 0,
	};
	int sweeps = 0;

	decode_piece(piece, &graph);
	while (sweeps < MAX_SWEEPS && sweep_backwards(&graph))
		sweeps++;
	if (sweeps < MAX_SWEEPS) {
		sweep_forwards(&graph);
		vector_for_each(node, &graph.nodes)
			put_rule(piece, node, spans);
	}
	free(graph.nodes.items);
}
