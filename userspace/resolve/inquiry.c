// SPDX-License-Identifier: GPL-2.0-only
#include "resolve/inquiry.h"

#include <stdlib.h>

void inquiries_release(struct inquiries *inquiries)
{
	while (inquiries->due.count)
		inquiry_done(inquiries->due.items[--inquiries->due.count]);
	free(inquiries->due.items);
}

void inquiries_add(struct inquiries *inquiries, struct inquiry *inquiry)
{
	inquiry->is_due_again = inquiry_is_out(inquiry);
	if (inquiry->state != INQUIRY_IDLE)
		return;
	inquiry->inquiries = inquiries;
	if (!inquiries->inquirer) {
		inquiry->ask(inquiry);
		inquiry->answered(inquiry);
		return;
	}
	inquiry->state = INQUIRY_DUE;
	inquiries->awaited++;
	*vector_add(&inquiries->due) = inquiry;
}

void inquiries_send(struct inquiries *inquiries)
{
	vector_for_each(inquiry, &inquiries->due) {
		(*inquiry)->state = INQUIRY_OUT;
		inquiries->inquirer->send(inquiries->inquirer, *inquiry);
	}
	inquiries->due.count = 0;
}

void inquiry_give_up(struct inquiry *inquiry)
{
	inquiry->inquiries->awaited -= inquiry->state != INQUIRY_OVERDUE;
	inquiry->inquiries->has_news = true;
	inquiry->state = INQUIRY_OVERDUE;
}

void inquiry_done(struct inquiry *inquiry)
{
	inquiry_give_up(inquiry);
	inquiry->state = INQUIRY_IDLE;
	if (inquiry->is_due_again)
		inquiries_add(inquiry->inquiries, inquiry);
	inquiry->answered(inquiry);
}
