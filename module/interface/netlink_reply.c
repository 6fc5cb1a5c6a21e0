// SPDX-License-Identifier: GPL-2.0-only
/* The family's identity, and the replies that bear it. */
#include <linux/module.h>

#include "interface/netlink.h"

struct genl_family ks_family __ro_after_init = {
	.name = KSONDE_FAMILY_NAME,
	.version = KSONDE_INTERFACE_VERSION,
	.maxattr = KSONDE_A_MAX,
	.module = THIS_MODULE,
	.netnsok = true,
	/* Arming probes is slow, and must not hold up every other family. */
	.parallel_ops = true,
};

struct sk_buff *ks_reply_begin(struct genl_info *info, size_t size, void **header)
{
	struct sk_buff *message = genlmsg_new(size, GFP_KERNEL);

	*header = message ? genlmsg_put_reply(message, info, &ks_family, 0, info->genlhdr->cmd) :
			    NULL;
	if (*header)
		return message;
	nlmsg_free(message);
	return NULL;
}

int ks_reply_end(struct genl_info *info, struct sk_buff *message, void *header, int error)
{
	if (error) {
		nlmsg_free(message);
		return error;
	}
	genlmsg_end(message, header);
	return genlmsg_reply(message, info);
}

int ks_reply(struct genl_info *info, enum ksonde_attribute type, const void *data, int size)
{
	void *header;
	struct sk_buff *message = ks_reply_begin(info, nla_total_size(size), &header);

	return message ? ks_reply_end(info, message, header, nla_put(message, type, size, data)) :
			 -ENOMEM;
}
