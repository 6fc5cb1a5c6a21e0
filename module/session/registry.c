// SPDX-License-Identifier: GPL-2.0-only
#include "session/registry.h"

#include <linux/cpuhotplug.h>
#include <linux/module.h>

static struct ks_session_host *session_host;
/* A listed session has a reference from the list and, if a socket made it, one on the module. */
static LIST_HEAD(sessions);
static DEFINE_MUTEX(sessions_lock);
static atomic_t session_count;
static atomic_t last_id;

static void tear_down(struct ks_session *session)
{
	ks_session_shut_down(session);
	ks_session_put(session);
	atomic_dec(&session_count);
}

static void tear_down_orphan(struct work_struct *work)
{
	tear_down(container_of(work, struct ks_session, orphan_work));
}

/* Unloading waits for our callers, and drains the workqueue. */
static void unlist(struct ks_session *session)
{
	lockdep_assert_held(&sessions_lock);
	list_del_init(&session->list);
	if (session->owner_net)
		module_put(THIS_MODULE);
}

/* Every netlink socket's close passes through here, so the slow part is left to a work. */
static int on_socket_close(struct notifier_block *notifier, unsigned long event, void *data)
{
	const struct netlink_notify *socket = data;
	struct ks_session *session, *next;

	if (event != NETLINK_URELEASE || socket->protocol != NETLINK_GENERIC)
		return NOTIFY_DONE;
	mutex_lock(&sessions_lock);
	list_for_each_entry_safe(session, next, &sessions, list) {
		if (session->owner_net != socket->net || session->owner_port != socket->portid ||
		    READ_ONCE(session->detached))
			continue;
		unlist(session);
		queue_work(session_host->workqueue, &session->orphan_work);
	}
	mutex_unlock(&sessions_lock);
	return NOTIFY_DONE;
}

static struct notifier_block socket_notifier = { .notifier_call = on_socket_close };

int ks_registry_init(struct ks_session_host *host)
{
	int error;

	session_host = host;
	host->workqueue = alloc_workqueue("ksonde", WQ_UNBOUND, 0);
	if (!host->workqueue)
		return -ENOMEM;
	error = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "ksonde:online", ks_session_cpu_online,
					NULL);
	if (error < 0)
		goto destroy_workqueue;
	host->hotplug_state = error;
	error = netlink_register_notifier(&socket_notifier);
	if (!error)
		return 0;

	cpuhp_remove_multi_state(host->hotplug_state);
destroy_workqueue:
	destroy_workqueue(host->workqueue);
	return error;
}

void ks_registry_exit(void)
{
	netlink_unregister_notifier(&socket_notifier);
	/* Not drain: that forbids the works which a live hook may still queue. */
	flush_workqueue(session_host->workqueue);
	destroy_workqueue(session_host->workqueue);
	cpuhp_remove_multi_state(session_host->hotplug_state);
}

struct ks_session *ks_registry_create(const struct net *net, u32 port,
				      const struct ks_session_config *config,
				      struct netlink_ext_ack *why)
{
	struct ks_session *session;

	if (net && !try_module_get(THIS_MODULE))
		return ERR_PTR(ks_refuse(why, -ENODEV, "the module is being unloaded"));
	if (atomic_inc_return(&session_count) > KSONDE_MAX_SESSIONS)
		session = ERR_PTR(
			ks_refuse(why, -ERANGE,
				  KS_LIMIT("the most at once", KSONDE_MAX_SESSIONS, "sessions")));
	else
		session = ks_session_create(session_host, atomic_inc_return(&last_id), config, why);
	if (IS_ERR(session)) {
		atomic_dec(&session_count);
		if (net)
			module_put(THIS_MODULE);
		return session;
	}

	/* The socket cannot close meanwhile: we are in its sendmsg(). */
	session->owner_net = net;
	session->owner_port = port;
	INIT_WORK(&session->orphan_work, tear_down_orphan);
	ks_session_get(session);
	mutex_lock(&sessions_lock);
	list_add_tail(&session->list, &sessions);
	mutex_unlock(&sessions_lock);
	return session;
}

struct ks_session *ks_registry_next(u32 id)
{
	struct ks_session *session, *found = NULL;

	mutex_lock(&sessions_lock);
	list_for_each_entry(session, &sessions, list)
		if (session->id > id && (!found || session->id < found->id))
			found = session;
	if (found)
		ks_session_get(found);
	mutex_unlock(&sessions_lock);
	return found;
}

struct ks_session *ks_registry_find(u32 id)
{
	struct ks_session *session = ks_registry_next(id - 1);

	if (!session || session->id == id)
		return session;
	ks_session_put(session);
	return NULL;
}

void ks_registry_destroy(struct ks_session *session)
{
	bool listed;

	mutex_lock(&sessions_lock);
	listed = !list_empty(&session->list);
	if (listed)
		unlist(session);
	mutex_unlock(&sessions_lock);
	if (listed)
		tear_down(session);
}
