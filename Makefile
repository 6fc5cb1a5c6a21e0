# SPDX-License-Identifier: GPL-2.0-only
# Entry points. The module's own rules are in Kbuild, which the kernel's build reads instead.

define HELP
Build
  make                  ksonde.ko for the running kernel (or KDIR=, ARCH=, CROSS_COMPILE=), and the tool;
                        without kernel headers, the tool alone
  make try              a quick build that profiles the compiler here; CMD='...' picks another command
  make tool             build/ksonde alone; STATIC=1 for one file to copy to a target
  make module           ksonde.ko alone
  make static           the static tool for x86-64 and for arm64, in build/static (Debian only)
  make clean

Install (these take PREFIX= and DESTDIR=)
  make install          the tool with its manual, completion and services, and the module
  make install-tool     or install-module, or install-dkms for the module's sources: one part
  make uninstall
  make deb              Debian packages of the tool and for DKMS, in build/deb

Try and test (these install what they lack from Debian's packages)
  make demo             profile sqlite3 in a guest; CMD='...' picks another command
  make test             unit tests, then each guest's tests; GUESTS='...' and T=name narrow it
  make test-unit        the tests that need no module, on this machine; T=name for one
  make test-firefox     the tests of the page, in Firefox instead of Chromium
  make test-fuzz        a few seconds of each fuzzer, from a fixed seed
  make test-debug       the kernel-facing tests under KASAN, lockdep and kmemleak
  make test-newest      the guest tests on Debian's newest kernel, and a build of the module for arm64
  make test-runtimes    each language in many versions, from conda-forge; PARTS='...' for only some
  make test-no-module   the tests of known stacks through perf_event_open, as root on this machine
  make torture          about 90 minutes of abuse on the debug kernel; SEED=, MINUTES=, PARTS=
  make guest CMD='...'  run a command beside the module; GUESTS='...', RUN_FLAGS='...'
  make test-install     install, use and remove ksonde in guests: slow
  make test-tree        the tests for a real target, in build/kselftest
  make fuzz             fuzz the parsers; FUZZERS='...' and FUZZ_SECONDS= narrow it
  make bench            measure ksonde beside its peers; PARTS='...' for only some

Style
  make lint
  make format           FILES='...' for only some

Guests: x86-6.1 x86-6.12 arm64 debug newest. See docs/testing.md.
endef

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.PHONY: all module no-module clean help FORCE

BUILD := build
KDIR ?= /lib/modules/$(shell uname -r)/build

# A recipe that says $(SUBMAKE) starts with + so that it shares the caller's job slots.
SUBMAKE = $(MAKE) $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

ifeq ($(V),1)
say = @:
else
Q := @
say = @printf '  %-7s %s\n' '$(1)' '$(or $(2),$@)'
endif

# The tool is of use without the module.
all: tool $(if $(wildcard $(KDIR)/Makefile)$(filter-out file,$(origin KDIR)),module,no-module)

include userspace/tool.mk
include userspace/packaging/install.mk
include selftests/make/programs.mk
include selftests/make/sanitize.mk
include selftests/make/suites.mk
include selftests/install/install.mk
include selftests/fuzz/fuzz.mk
include selftests/make/lint.mk

NO_HEADERS = No kernel headers in $(KDIR). Install linux-headers-$$(uname -r) \
	(kernel-devel on Fedora and SUSE), or set KDIR=.

no-module: tool
	@echo "Skipped the module; record, top and stat work without it. $(NO_HEADERS)" >&2

module:
	@test -f '$(KDIR)/Makefile' || { echo "$(NO_HEADERS)" >&2; exit 1; }
	$(Q)$(MAKE) -C '$(KDIR)' M='$(CURDIR)' modules

clean:
	$(Q)rm -rf $(BUILD)
	$(Q)find . -type f ! -path './.git/*' ! -path './selftests/data/*' -regextype posix-extended \
		-regex '.*(\.(o|o\.d|ko|mod|mod\.c|cmd)|/Module\.symvers|/modules\.order)' -delete

help:
	@:$(info $(HELP))
