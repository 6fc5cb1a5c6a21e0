/* SPDX-License-Identifier: GPL-2.0-only */
/* Has workers ask the resolver's questions about live processes. */
#ifndef LOADER_INQUIRER_H
#define LOADER_INQUIRER_H

#include "loader/workers.h"
#include "resolve/inquiry.h"

struct worker_inquirer {
	struct inquirer inquirer;
	struct workers *workers;
};

struct worker_inquirer inquirer_on(struct workers *workers);

#endif
