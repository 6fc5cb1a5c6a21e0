// SPDX-License-Identifier: GPL-2.0-only
/* Replies of many messages. A dump can pause for ever, so it keeps ids and never a session. */
#include <linux/slab.h>

#include "compat/netlink.h"
#include "interface/netlink.h"
#include "session/registry.h"
#include "session/status.h"

struct progress {
	u32 session;
	u32 cpu;
	unsigned long next;
	struct ks_counts *counts;
	u32 table; /* of calls, by its attribute */
	bool detail;
};

static struct progress *progress_of(struct netlink_callback *dump)
{
	BUILD_BUG_ON(sizeof(struct progress) > sizeof(dump->ctx));
	return (struct progress *)dump->ctx;
}

/* False if @message is full. */
static bool put_entry(struct sk_buff *message, struct netlink_callback *dump,
		      enum ksonde_attribute type, const void *data, int size, const char *name)
{
	const struct genlmsghdr *request = nlmsg_data(dump->nlh);
	void *header = genlmsg_put(message, NETLINK_CB(dump->skb).portid, dump->nlh->nlmsg_seq,
				   &ks_family, NLM_F_MULTI, request->cmd);

	if (!header)
		return false;
	if (nla_put(message, type, size, data) ||
	    (name && nla_put_string(message, KSONDE_A_NAME, name))) {
		genlmsg_cancel(message, header);
		return false;
	}
	genlmsg_end(message, header);
	return true;
}

int ks_dump_sessions(struct sk_buff *message, struct netlink_callback *dump)
{
	int error = ks_request_check_privilege(dump->skb, dump->extack);
	struct progress *progress = progress_of(dump);
	struct ksonde_session_status status;
	struct ks_session *session;

	if (error)
		return error;
	while ((session = ks_registry_next(progress->session))) {
		ks_session_status(session, &status);
		ks_session_put(session);
		if (!put_entry(message, dump, KSONDE_A_SESSION_STATUS, &status, sizeof(status),
			       NULL))
			break;
		progress->session = status.session;
	}
	return message->len;
}

int ks_dump_sources_start(struct netlink_callback *dump)
{
	struct nlattr **attributes = ks_dump_attributes(dump);
	struct ks_session *session = ks_request_session(dump->skb, attributes, dump->extack);
	struct progress *progress = progress_of(dump);

	if (IS_ERR(session))
		return PTR_ERR(session);
	progress->session = session->id;
	progress->cpu = attributes[KSONDE_A_CPU] ? ks_request_u32(attributes, KSONDE_A_CPU) :
						   KSONDE_COUNT_ALL_CPUS;
	ks_session_put(session);
	return 0;
}

int ks_dump_sources(struct sk_buff *message, struct netlink_callback *dump)
{
	struct progress *progress = progress_of(dump);
	struct ks_session *session = ks_registry_find(progress->session);
	struct ksonde_source_status status;
	struct ks_source *source;

	if (!session)
		return -ESRCH;
	for (; (source = xa_load(&session->sources, progress->next)); progress->next++) {
		ks_source_status(source, progress->cpu, &status);
		if (!put_entry(message, dump, KSONDE_A_SOURCE_STATUS, &status, sizeof(status),
			       source->name))
			break;
	}
	ks_session_put(session);
	return message->len;
}

int ks_dump_counts_start(struct netlink_callback *dump)
{
	struct ks_session *session =
		ks_request_session(dump->skb, ks_dump_attributes(dump), dump->extack);
	struct ks_counts *counts;

	if (IS_ERR(session))
		return PTR_ERR(session);
	/* Reading takes the rows of threads that are gone, so it is for the owner alone. */
	if (!ks_session_is_callers(session))
		counts = ERR_PTR(ks_refuse(dump->extack, -EACCES, "that session is another's"));
	else if (!ks_mode_only_counts(session->context.mode))
		counts = ERR_PTR(ks_refuse(dump->extack, -EINVAL, "that session does not count"));
	else
		counts = ks_session_counts(session);
	ks_session_put(session);
	if (IS_ERR(counts))
		return PTR_ERR(counts);
	progress_of(dump)->counts = counts;
	return 0;
}

int ks_dump_counts(struct sk_buff *message, struct netlink_callback *dump)
{
	struct progress *progress = progress_of(dump);

	while (progress->next < progress->counts->count &&
	       put_entry(message, dump, KSONDE_A_COUNT, &progress->counts->rows[progress->next],
			 sizeof(struct ksonde_count), NULL))
		progress->next++;
	return message->len;
}

int ks_dump_counts_done(struct netlink_callback *dump)
{
	kvfree(progress_of(dump)->counts);
	return 0;
}

int ks_dump_calls_start(struct netlink_callback *dump)
{
	struct nlattr **attributes = ks_dump_attributes(dump);
	struct ks_session *session = ks_request_session(dump->skb, attributes, dump->extack);
	int error = 0;

	if (IS_ERR(session))
		return PTR_ERR(session);
	*progress_of(dump) = (struct progress){
		.session = session->id,
		.table = KSONDE_A_FUNCTION,
		/* Pairs with the session's start, which makes the maps. */
		.detail = attributes[KSONDE_A_DETAIL] && smp_load_acquire(&session->started),
	};
	if (!ks_session_is_callers(session))
		error = ks_refuse(dump->extack, -EACCES, "that session is another's");
	else if (!session->pipeline.calls)
		error = ks_refuse(dump->extack, -EINVAL, "that session does not time calls");
	ks_session_put(session);
	return error;
}

static u32 rows_in(const struct ks_session *session, u32 table)
{
	const struct ks_calls *calls = session->pipeline.calls;

	if (table == KSONDE_A_FUNCTION)
		return READ_ONCE(session->source_count);
	return ks_map_used(table == KSONDE_A_PATH ? &calls->paths : &calls->buckets);
}

/* False if @message is full. */
static bool put_row(struct sk_buff *message, struct netlink_callback *dump,
		    struct ks_session *session, u32 table, u32 index)
{
	const struct ks_calls *calls = session->pipeline.calls;
	const struct ks_source *source;
	struct ksonde_bucket bucket;
	struct ksonde_calls row;
	bool found;

	if (table == KSONDE_A_BUCKET)
		return !ks_calls_of_bucket(calls, index + 1, &bucket) ||
		       put_entry(message, dump, table, &bucket, sizeof(bucket), NULL);
	if (table == KSONDE_A_PATH) {
		found = ks_calls_of_path(calls, index + 1, &row);
	} else {
		source = xa_load(&session->sources, index);
		found = source && ks_calls_of_function(source->origin.totals, index, &row);
	}
	return !found || put_entry(message, dump, table, &row, sizeof(row), NULL);
}

int ks_dump_calls(struct sk_buff *message, struct netlink_callback *dump)
{
	struct progress *progress = progress_of(dump);
	struct ks_session *session = ks_registry_find(progress->session);
	u32 last = progress->detail ? KSONDE_A_BUCKET : KSONDE_A_FUNCTION;

	if (!session)
		return -ESRCH;
	while (progress->table <= last) {
		if (progress->next >= rows_in(session, progress->table)) {
			progress->table++;
			progress->next = 0;
		} else if (put_row(message, dump, session, progress->table, progress->next)) {
			progress->next++;
		} else {
			break;
		}
		cond_resched();
	}
	ks_session_put(session);
	return message->len;
}
