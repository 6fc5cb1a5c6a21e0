// SPDX-License-Identifier: GPL-2.0-only
#include "control/modprobe.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/shell.h"
#include "base/system.h"

#define NOT_LOADED "the ksonde module is not loaded"

static struct error *not_installed(void)
{
	return error_new(
		ENOENT, NOT_LOADED
		", nor installed for this kernel; build it with 'make', then run 'sudo make install' or 'sudo insmod ksonde.ko'");
}

/* @complaint is modprobe's last line. SUSE's gives its true reason in the lines before. */
static struct error *explain(const char *complaint, bool is_unsupported)
{
	const char *remedy = "dmesg may tell more";

	if (strstr(complaint, "not found") || strstr(complaint, "No such file"))
		return not_installed();
	if (is_unsupported)
		remedy =
			"this system loads only modules that its vendor supports; put 'allow_unsupported_modules 1' in /etc/modprobe.d/10-unsupported-modules.conf";
	else if (strstr(complaint, "ey was rejected") || strstr(complaint, "key not available"))
		remedy = "sign it with a key that this machine trusts, as docs/security.md shows";
	else if (strstr(complaint, "not permitted"))
		remedy = "load it as the host's root, and signed if the kernel is locked down";
	else if (strstr(complaint, "format") || strstr(complaint, "Invalid argument"))
		remedy = "build and install it again for this kernel";
	return error_new(ENOENT, "the ksonde module does not load (%s); %s", complaint, remedy);
}

struct error *modprobe_ksonde(void)
{
	/* The kernel's own choice of program, which no user's PATH can change. */
	AUTO_FREE char *program = system_read("/proc/sys/kernel/modprobe");
	AUTO_FREE char *command = NULL;
	AUTO_FREE char *quoted = NULL;
	char complaint[256] = "", line[256];
	bool is_unsupported = false;
	FILE *output;

	if (geteuid())
		return error_new(ENOENT, NOT_LOADED "; run this with sudo, which loads it");
	if (!program || access(program, X_OK))
		return error_new(ENOENT, NOT_LOADED
				 ", and there is no modprobe; run 'sudo insmod ksonde.ko'");
	quoted = shell_quote(program);
	command = xasprintf("LC_ALL=C %s ksonde 2>&1 </dev/null", quoted);
	output = popen(command, "re");
	if (!output)
		return error_new(ENOENT, NOT_LOADED "; run 'sudo modprobe ksonde'");
	while (fgets(line, sizeof(line), output)) {
		is_unsupported |= !!strstr(line, "allow_unsupported_modules");
		snprintf(complaint, sizeof(complaint), "%.*s", (int)strcspn(line, "\n"), line);
	}
	/* With SIGCHLD ignored there is no status, but silence is success too. */
	return pclose(output) && *complaint ? explain(complaint, is_unsupported) : NULL;
}
