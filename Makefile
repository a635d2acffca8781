# SPDX-License-Identifier: GPL-2.0

KDIR ?= /lib/modules/$(shell uname -r)/build
PREFIX ?= /usr/local
INSTALL_MOD_PATH ?= $(DESTDIR)

RELEASE = $(or $(shell cut -sd'"' -f2 "$(KDIR)/include/generated/utsrelease.h"), \
	$(error No kernel headers in $(KDIR): install them, or give KDIR=))
MODULE_ROOT = $(if $(word 2,$(abspath $(INSTALL_MOD_PATH))), \
	$(error kbuild cannot install to a path with a space),$(abspath $(INSTALL_MOD_PATH)))
MODULE_DIR = $(MODULE_ROOT)/lib/modules/$(RELEASE)
BIN_DIR = $(abspath $(or $(DESTDIR),$(INSTALL_MOD_PATH)))$(strip $(PREFIX))/bin
TOOLS := objpool-advise objpool-apply objpool-top

# A module must be built by the kernel's own compiler, and kbuild would take gcc unless told.
CONFIGURED = $(shell sed -n 's/^CONFIG_$(1)=//p' "$(KDIR)/.config" 2>/dev/null)
CLANG_SUFFIX = $(shell suffix=-$$(($(call CONFIGURED,CLANG_VERSION) / 10000)); \
	command -v clang$$suffix >/dev/null && echo $$suffix)
CLANG = $(if $(call CONFIGURED,LD_IS_LLD),LLVM=$(or $(CLANG_SUFFIX),1), \
	$(if $(filter command,$(origin CC)),,CC=clang$(CLANG_SUFFIX)))
KBUILD = -C "$(KDIR)" M="$(CURDIR)" $(if $(call CONFIGURED,CC_IS_CLANG),$(if $(LLVM),,$(CLANG)))

# Steps that concern this machine. Whoever installs a staged tree sees to them.
UNLESS_STAGED = $(if $(INSTALL_MOD_PATH),,$(1))
# The modules that objpool-apply has converted follow objpool in and out.
IF_APPLIED = $(if $(wildcard /var/lib/objpool/applied),$(call UNLESS_STAGED,$(1)))
define BEFORE_CHANGE
@$(call UNLESS_STAGED,scripts/install/only-copy.sh make $(RELEASE))
$(call IF_APPLIED,/etc/kernel/preinst.d/dkms-objpool-apply $(RELEASE))
endef
define AFTER_CHANGE
$(call UNLESS_STAGED,depmod $(RELEASE))
$(call IF_APPLIED,scripts/objpool-apply --refresh --kernel $(RELEASE))
endef

RIG_TARGETS := demo test shell
RIG_TARGETS += bench bench-docs compare
RIG_TARGETS += clients bench-clients test-dropin
RIG_TARGETS += deb docs lint test-advise test-builds test-install
RIG_TARGETS += test-porting test-samples test-top
RIG_TARGETS += test-all test-faults test-ordering torture

.PHONY: modules install uninstall clean help $(RIG_TARGETS)

modules:
	@test -d "$(KDIR)" || { echo "No kernel headers in $(KDIR): install them, or give KDIR="; exit 1; }
	$(MAKE) $(KBUILD) modules

install: modules
	$(BEFORE_CHANGE)
	$(MAKE) $(KBUILD) INSTALL_MOD_PATH="$(MODULE_ROOT)" \
		INSTALL_MOD_DIR=updates/objpool DEPMOD=true modules_install
	scripts/install/headers.sh "$(MODULE_DIR)/objpool"
	install -D -t "$(BIN_DIR)" $(addprefix scripts/,$(TOOLS))
	$(AFTER_CHANGE)
	@$(call UNLESS_STAGED,scripts/install/name-clients.sh $(RELEASE))

uninstall:
	$(BEFORE_CHANGE)
	rm -rf "$(MODULE_DIR)/updates/objpool" "$(MODULE_DIR)/objpool" \
		$(foreach tool,$(TOOLS),"$(BIN_DIR)/$(tool)")
	$(AFTER_CHANGE)

clean:
	rm -rf build
	test ! -d "$(KDIR)" || $(MAKE) $(KBUILD) clean

$(RIG_TARGETS):
	@command -v python3 >/dev/null || { echo "Installing packages: python3"; \
		as_root=$$([ "$$(id -u)" = 0 ] || echo sudo); \
		$$as_root apt-get -q update && $$as_root apt-get -qy install python3; }
	@PYTHONPATH=scripts python3 -B -m rig $@

define HELP
To build and install:
make                build the modules for the running kernel, or for the headers in KDIR=
                      OBJPOOL_WITH="samples bench"   build the modules in these folders too
make install        install the modules, their headers and the tools (DESTDIR=, PREFIX=)
make uninstall      remove them again
make deb            build the Debian package, in build/deb/
make clean          remove what was built

On Debian, make deb and all targets below install the packages that they need, with sudo.
They load modules only in guests.

To try objpool:
make demo           boot Debian's kernel, run two samples, and print their statistics
make shell          open a prompt in a guest that has the modules

To measure it (docs/performance.md explains these and their settings):
make bench          compare its instructions and times with those of the kernel's allocators
                      ROWS=one,held  SIZES=8,64  CELLS=header,remote   measure only these
                      WALL=0  COUNT=0  PEERS=0   skip the times, the counts, or the further peers
make bench-clients  count the instructions that real modules save (CLIENT=name,name  ROUNDS=5)
make compare        check that objpool costs a stressed machine no more than slab (ONLY=name,name)
make bench-docs     copy the figures of the last full "make bench" runs into the manual

To test it (docs/contributing.md has more):
make test           run the KUnit suites, on a plain kernel and under KASAN
                      SUITE=name or SUITE=name.case         run only this
                      ZEROING=alloc, free or off            boot only with this way of zeroing
                      STORES=all or slab,pages,custom,opaque  try these stores in every boot
                      SEED=N                                seed the random test
make lint           run the static checks (ONLY=name)
make clients        run twenty real modules on objpool, and check their data (CLIENT=name,name)
make torture        race tasks, interrupts and NMIs on every kind of cache
                      OPS=N  IRQS=N  ROUNDS=N               how long to run
                      MODE=parallel or icount  SEED=N  CMDLINE=<kernel arguments>
make test-advise    test objpool-advise
make test-builds    compile for the kernels and architectures that no guest boots (ONLY=name)
make test-dropin    test every kind of slab call through the drop-in (ONLY=name)
make test-faults    test the reports, the sanitizers, failing allocations and scale (ONLY=name)
make test-install   test each way of installing, objpool-apply and the manual's examples
make test-ordering  prove the memory barriers with herd7, and three protocols with Spin
make test-porting   test the Coccinelle rule, and that the manual shows the example port as it is
make test-samples   load each sample, and a module that uses the whole API
make test-top       test objpool-top
make test-all       run all tests on all kernels, which takes hours. A second run goes on where
                    the first has stopped. KERNEL=name,name runs only the tests of those kernels.
make docs           update docs/api.md from the comments in objpool.h

Settings for any target that boots a guest:
KERNEL=             one of Debian's:  6.1 6.12 6.12-rt 7.2 7.3 arm64 i386
                    one built here:   plain debug debug-rt clang tiny random partitioned kcsan
                                      kmsan uml 6.18
                    your own:         a built tree, or an image together with KDIR=<its headers>
KVM=1               use KVM, and not emulation
TIMEOUT=            stop a guest after so many seconds
OBJPOOL_CACHE_DIR=  where kernels are kept (default: ~/.cache/objpool)

An unknown name after CLIENT= or ONLY= gets a list of the known ones.
endef

help:
	@: $(info $(HELP))
