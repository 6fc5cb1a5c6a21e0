// SPDX-License-Identifier: GPL-2.0-only
/* Has a tracepoint of its own, which a write to the parameter "ring" passes once. */
#include <linux/module.h>
#include <linux/tracepoint.h>

/* Newer kernels' DECLARE_TRACE adds a suffix to the name, and this form never does. */
DEFINE_EVENT(none, doorbell_rings, TP_PROTO(int number), TP_ARGS(number));
DEFINE_TRACE(doorbell_rings, TP_PROTO(int number), TP_ARGS(number));

static int ring(const char *text, const struct kernel_param *parameter)
{
	int number, error = kstrtoint(text, 0, &number);

	if (!error)
		trace_doorbell_rings(number);
	return error;
}
module_param_call(ring, ring, NULL, NULL, 0200);

MODULE_DESCRIPTION("A module with a tracepoint to hook");
MODULE_LICENSE("GPL");
