/* SPDX-License-Identifier: GPL-2.0-only */
/* The session that the parameters probe= and hz= ask for, on a machine without the tool. */
#ifndef KS_INTERFACE_STANDALONE_H
#define KS_INTERFACE_STANDALONE_H

int ks_standalone_init(void);
void ks_standalone_exit(void);

#endif
