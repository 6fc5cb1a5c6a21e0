/* SPDX-License-Identifier: GPL-2.0-only */
/* Numbers the nodes of a window. They are what a window mostly holds, so each is one word. */
#ifndef RESOLVE_NODES_H
#define RESOLVE_NODES_H

#include "recording/sink.h"

/* Of the number of a node or a frame. */
#define NODE_BITS 21

/* Empty when zeroed. */
struct nodes {
	uint64_t *slots; /* caller, frame and node; 0 if free */
	unsigned int capacity_bits;
	uint32_t count;
	uint32_t most; /* before it grows */
};

/* For a new window, or to free the memory. */
void nodes_forget(struct nodes *nodes);
/* Gives @sink the node if it is new. */
uint32_t nodes_number(struct nodes *nodes, struct sink *sink, uint32_t caller, uint32_t frame);

#endif
