// SPDX-License-Identifier: GPL-2.0-only
/* The commands of <ksonde/bytecode.h>. */
#include "interface/netlink.h"
#include "session/script.h"

/* With its headers, a reply then takes 32 KiB. */
#define ROWS_SIZE 30720

static_assert(sizeof(u64[KSONDE_MAX_ROW_WORDS]) <= ROWS_SIZE);

/* The buffer comes first: rows that have been taken from a map must not fail to be sent. */
static int read_map(struct ks_script *script, struct genl_info *info)
{
	u32 cursor = ks_request_u32(info->attrs, KSONDE_A_CURSOR);
	struct nlattr *rows;
	void *header;
	struct sk_buff *message = ks_reply_begin(info, ROWS_SIZE + 2 * NLA_HDRLEN + 4, &header);
	ssize_t size;

	if (!message)
		return -ENOMEM;
	rows = __nla_reserve(message, KSONDE_A_DATA, 0);
	size = ks_script_read_map(script, ks_request_u32(info->attrs, KSONDE_A_MAP),
				  ks_request_u32(info->attrs, KSONDE_A_MAP_ACTION), &cursor,
				  nla_data(rows), ROWS_SIZE, info->extack);
	if (size < 0)
		return ks_reply_end(info, message, header, size);
	skb_put(message, size);
	rows->nla_len += size;
	return ks_reply_end(info, message, header,
			    cursor ? nla_put_u32(message, KSONDE_A_CURSOR, cursor) : 0);
}

static int get_script(const struct ks_script *script, struct genl_info *info)
{
	struct {
		struct ksonde_script_status status;
		u64 full[];
	} * reply;
	size_t size = struct_size(reply, full, script->vm.image.header->map_count);
	int error;

	reply = kmalloc(size, GFP_KERNEL);
	if (!reply)
		return -ENOMEM;
	ks_script_status(script, &reply->status, reply->full);
	error = ks_reply(info, KSONDE_A_DATA, reply, size);
	kfree(reply);
	return error;
}

static int bind_programs(struct ks_session *session, struct genl_info *info)
{
	const struct nlattr *data = info->attrs[KSONDE_A_DATA];

	if (!data || nla_len(data) % sizeof(struct ksonde_binding))
		return ks_refuse(info->extack, -EINVAL, "the bindings are missing or cut short");
	return ks_session_bind_programs(session, nla_data(data),
					nla_len(data) / sizeof(struct ksonde_binding),
					info->extack);
}

int ks_script_command(struct ks_session *session, struct genl_info *info)
{
	const struct nlattr *data = info->attrs[KSONDE_A_DATA];
	struct ks_script *script = ks_session_script(session);
	struct netlink_ext_ack *why = info->extack;

	if (info->genlhdr->cmd == KSONDE_CMD_LOAD_SCRIPT) {
		if (GENL_REQ_ATTR_CHECK(info, KSONDE_A_DATA))
			return -EINVAL;
		return ks_session_load_script(session, ks_request_u32(info->attrs, KSONDE_A_SIZE),
					      nla_data(data), nla_len(data), why);
	}
	if (!script)
		return ks_refuse(why, -EINVAL, "that session has no script");

	switch (info->genlhdr->cmd) {
	case KSONDE_CMD_BIND_PROGRAMS:
		return bind_programs(session, info);
	case KSONDE_CMD_RUN_PROGRAM:
		return ks_session_run_program(session,
					      ks_request_u32(info->attrs, KSONDE_A_PROGRAM), why);
	case KSONDE_CMD_READ_MAP:
		return read_map(script, info);
	case KSONDE_CMD_GET_SCRIPT:
		return get_script(script, info);
	default:
		return ks_session_detach(session, why);
	}
}
