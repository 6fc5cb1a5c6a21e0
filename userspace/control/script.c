// SPDX-License-Identifier: GPL-2.0-only
#include "control/script.h"

#include <sys/param.h>

#include "control/request.h"

/* Sends @bytes in as many requests as it takes. Each states the whole size. */
static struct error *send_in_parts(struct control *control, uint32_t session,
				   enum ksonde_command command, const void *bytes, size_t size)
{
	struct error *error;
	size_t sent = 0;

	do {
		size_t part = MIN(size - sent, KSONDE_MAX_CHUNK_SIZE);
		struct nl_msg *request = about(control, session, command, 0, part);

		if (command == KSONDE_CMD_LOAD_SCRIPT)
			nla_put_u32(request, KSONDE_A_SIZE, MIN(size, UINT32_MAX));
		nla_put(request, KSONDE_A_DATA, (int)part, (const char *)bytes + sent);
		error = tell(control, request);
		sent += part;
	} while (!error && sent < size);
	return error;
}

struct error *control_load_script(struct control *control, uint32_t session, const void *image,
				  size_t size)
{
	return send_in_parts(control, session, KSONDE_CMD_LOAD_SCRIPT, image, size);
}

struct error *control_bind_programs(struct control *control, uint32_t session,
				    const struct ksonde_binding *bindings, size_t count)
{
	if (!count)
		return NULL;
	return send_in_parts(control, session, KSONDE_CMD_BIND_PROGRAMS, bindings,
			     count * sizeof(*bindings));
}

struct error *control_run_program(struct control *control, uint32_t session, uint32_t program)
{
	struct nl_msg *request = about(control, session, KSONDE_CMD_RUN_PROGRAM, 0, 0);

	nla_put_u32(request, KSONDE_A_PROGRAM, program);
	return tell(control, request);
}

struct row_reader {
	struct netlink_reader reader;
	word_list *rows;
	uint32_t cursor; /* 0 at the start and at the end */
};

static void read_rows(struct netlink_reader *reader, const struct nlattr *attribute)
{
	struct row_reader *all = container_of(reader, struct row_reader, reader);
	size_t words = nla_len(attribute) / sizeof(uint64_t);

	if (nla_type(attribute) == KSONDE_A_CURSOR)
		all->cursor = nla_get_u32(attribute);
	if (nla_type(attribute) == KSONDE_A_DATA && words)
		nla_memcpy(vector_extend(all->rows, words), attribute,
			   (int)(words * sizeof(uint64_t)));
}

struct error *control_read_map(struct control *control, uint32_t session, uint32_t map,
			       enum ksonde_map_action action, word_list *rows)
{
	struct row_reader reader = { { read_rows }, rows };
	struct error *error;

	rows->count = 0;
	do {
		struct nl_msg *request = about(control, session, KSONDE_CMD_READ_MAP, 0, 0);

		nla_put_u32(request, KSONDE_A_MAP, map);
		nla_put_u32(request, KSONDE_A_MAP_ACTION, action);
		if (reader.cursor)
			nla_put_u32(request, KSONDE_A_CURSOR, reader.cursor);
		reader.cursor = 0;
		error = netlink_exchange(control->socket, request, &reader.reader);
	} while (!error && reader.cursor);
	return error;
}

struct status_reader {
	struct netlink_reader reader;
	struct script_status *figures;
};

static void read_status(struct netlink_reader *reader, const struct nlattr *attribute)
{
	struct script_status *figures = container_of(reader, struct status_reader, reader)->figures;

	if (nla_type(attribute) == KSONDE_A_DATA)
		nla_memcpy(figures, attribute, sizeof(*figures));
}

struct error *control_get_script(struct control *control, uint32_t session,
				 struct script_status *figures)
{
	struct status_reader reader = { { read_status }, figures };

	*figures = (struct script_status){};
	return netlink_exchange(control->socket,
				about(control, session, KSONDE_CMD_GET_SCRIPT, 0, 0),
				&reader.reader);
}
