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
make               build objpool.ko against KDIR (default: the running kernel's headers)
make install       install the modules, their headers and the tools (DESTDIR=, PREFIX=)
make uninstall     remove them
make clean         remove what was built

These set themselves up, and load modules only in guests:
make demo          run a sample on a stock kernel, and print the table
make test          run the KUnit suites, on the inline path and under KASAN; SUITE=name or
                   SUITE=name.case picks one, ZEROING=alloc, free or off picks one boot,
                   STORES=all or slab,pages,custom,opaque picks the stores of every boot,
                   and SEED= gives the random test another seed
make bench         compare with the kernel's allocators, in instructions and at native speed;
                   fails on a missed count. ROWS=one,held and SIZES=8,64 pick some, and WALL=0,
                   COUNT=0, PEERS=0 skip times, counts, further peers. ROWS=main is a quick
                   choice, ROWS=corners has the paths that are easily made slow, and ROWS=matrix
                   every kind, call, mask and context, of which CELLS=header,remote picks some
make bench-docs    put the last full runs' figures and charts in docs/
make compare       run the same loads on slab and on objpool, and check that objpool costs
                   the machine no more; ONLY=name,name picks some
make clients       run twenty real modules on objpool, each with a workload that checks its data;
                   CLIENT=name,name picks some, and an unknown name lists them
make bench-clients count what objpool saves those modules, in ROUNDS= turns each
make test-dropin   test every form of slab's interface through the header; ONLY= names parts
make torture       race tasks, interrupts and NMIs on every kind of cache; SEED=, how long with
                   OPS=, IRQS= and ROUNDS=, MODE=parallel or icount, CMDLINE= for the kernel
make test-faults   check reports, sanitizers, knobs, failing allocations and scale; ONLY=name
make test-ordering check each barrier with a litmus test, and three protocols with Spin models
make test-all      run every test on every kernel (hours), going on where it stopped;
                   KERNEL=name,name picks some of the parts
make test-samples  load each sample and a client of the whole API, and check their results
make test-top      test objpool-top
make test-install  try the package, DKMS, make install, objpool-apply and the docs' examples in a
                   throwaway root
make lint          run the static checks; ONLY=name picks one
make docs          update docs/api.md from objpool.h
make deb           build the DKMS package, in build/deb/
make shell         open a prompt in a guest, with the modules at hand

KERNEL=            Debian's own: 6.1 6.12 6.12-rt 7.2 7.3 arm64 i386
                   built here:   plain debug debug-rt clang tiny random partitioned kcsan kmsan
                                 uml
                   yours:        a built tree, or an image with KDIR=<its headers>
KVM=1              use KVM instead of emulation
TIMEOUT=           seconds after which a guest is stopped
OBJPOOL_CACHE_DIR= where kernels are kept (default: ~/.cache/objpool)
endef

help:
	@: $(info $(HELP))
