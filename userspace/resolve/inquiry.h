/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Questions about a live process, whose answers lie in /proc or in its own files. A process that is
 * stuck can keep one waiting for ever, so another thread asks.
 */
#ifndef RESOLVE_INQUIRY_H
#define RESOLVE_INQUIRY_H

#include "base/memory.h"

enum inquiry_state {
	INQUIRY_IDLE,
	INQUIRY_DUE, /* it goes out with the next batch */
	INQUIRY_OUT, /* what ask() uses is another thread's */
	INQUIRY_OVERDUE, /* still out, but no sample waits for it any more */
};

/* An owner embeds this, and sets the first two. */
struct inquiry {
	void (*ask)(struct inquiry *inquiry);
	/* On the owner's thread, even if ask() never ran. It may free the inquiry. */
	void (*answered)(struct inquiry *inquiry);

	struct inquiries *inquiries;
	enum inquiry_state state;
	bool is_due_again;
};

/* Has another thread call ask(), and then calls inquiry_done(). A provider embeds this. */
struct inquirer {
	void (*send)(struct inquirer *inquirer, struct inquiry *inquiry);
};

/* Set @inquirer and zero the rest. */
struct inquiries {
	struct inquirer *inquirer; /* NULL: each is asked and answered as it is added */
	VECTOR(struct inquiry *) due;
	size_t awaited; /* due or out */
	bool has_news; /* one has been answered or has become overdue */
	bool is_impatient; /* no sample waits for any */
};

/* Answers those that are due, unasked. None may be out. */
void inquiries_release(struct inquiries *inquiries);
/* If @inquiry is out, it is asked again afterwards. */
void inquiries_add(struct inquiries *inquiries, struct inquiry *inquiry);
void inquiries_send(struct inquiries *inquiries);

void inquiry_done(struct inquiry *inquiry);
void inquiry_give_up(struct inquiry *inquiry);

static inline bool inquiry_is_out(const struct inquiry *inquiry)
{
	return inquiry->state >= INQUIRY_OUT;
}

/* Whether a sample that needs the answer should wait. */
static inline bool inquiry_is_awaited(const struct inquiry *inquiry)
{
	return (inquiry->state == INQUIRY_DUE || inquiry->state == INQUIRY_OUT) &&
	       !inquiry->inquiries->is_impatient;
}

#endif
