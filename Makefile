# Builds picket. README.md lists the targets; mk/ holds those beyond the program itself.

VERSION := 0.2.0
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
DATADIR ?= $(PREFIX)/share
PKG_CONFIG ?= pkg-config
PLATFORM ?= $(if $(filter Darwin,$(shell uname -s)),darwin,linux)

ifdef SANITIZE
BUILD ?= build/sanitize
CFLAGS ?= -O1 -g1 -fno-inline
MODE_FLAGS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
else
BUILD ?= build
CFLAGS ?= -O2 -g1 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2
MODE_FLAGS := -fstack-protector-strong
endif

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.SUFFIXES:

# pkg-config's names for the libraries. Some are loaded on first use, because few runs need them and
# linking them would slow the start of all.
LINKED := libevent_core json-c libidn2 libmaxminddb libmd yaml-0.1 zlib
LOADED := openssl libnghttp2 libarchive
include mk/platform/$(PLATFORM).mk

WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wvla -Wstrict-prototypes \
	-Wmissing-prototypes -Wno-missing-field-initializers $(if $(WERROR),-Werror)
LIBRARY_CFLAGS := $(patsubst -I%,-isystem %,\
	$(shell $(PKG_CONFIG) --cflags $(LINKED) $(LOADED) 2>/dev/null))
LIBRARY_LIBS := $(shell $(PKG_CONFIG) --libs $(LINKED) 2>/dev/null) $(PLATFORM_LIBS)
SOURCE_FLAGS = -std=c11 -I. -I$(BUILD)/generated -DPICKET_VERSION='"$(VERSION)"' \
	$(PLATFORM_CPPFLAGS) $(LIBRARY_CFLAGS) $(CPPFLAGS)
COMPILE = $(CC) $(SOURCE_FLAGS) $(WARNINGS) -fPIC -fvisibility=hidden -pthread \
	-ffunction-sections -fdata-sections $(MODE_FLAGS) $(PLATFORM_CFLAGS) $(CFLAGS)
LINK = $(CC) -pthread $(MODE_FLAGS) $(CFLAGS) $(PLATFORM_LDFLAGS) $(LDFLAGS)

# The sources in the given folders and below. Code for one platform lives in a folder named for it.
OTHER_PLATFORM := $(filter-out $(PLATFORM),linux darwin)
sources = $(sort $(shell find $(1) -name $(OTHER_PLATFORM) -prune -o -name '*.c' -print))
objects = $(1:%.c=$(BUILD)/obj/%.o)

# Each top folder becomes one archive, linked before those that it may use. The exceptions are the
# entry points, the sandbox's init, which is a program of its own but for its protocol, and the
# programs that mk/proxy_child.mk and mk/gateway.mk build.
PROGRAM_SOURCES := cli/main.c $(call sources,cli/cmd)
folder_sources = $(filter-out $(PROGRAM_SOURCES) $(INIT_FOLDER_SOURCES) netns/linux/child/% \
	launcher/linux/gateway/session/% proxy/service/linux/generate/%,$(call sources,$(1)))
INIT_FOLDER_SOURCES := $(filter-out launcher/init/protocol/%,$(call sources,launcher/init))
FOLDERS := cli launcher netns proxy policy base
archives = $(1:%=$(BUILD)/%.a)
ARCHIVES := $(call archives,$(FOLDERS))

all: $(BUILD)/picket

$(BUILD)/obj/%.o: %.c | check-packages
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

# A build folder of an earlier release must not keep its version.
$(call objects,$(shell grep -rlE --include='*.c' '(PICKET|WIRE)_VERSION' $(FOLDERS) lib docs)): Makefile

$(foreach folder,$(FOLDERS),\
	$(eval $(BUILD)/$(folder).a: $(call objects,$(call folder_sources,$(folder)))))
$(BUILD)/%.a:
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/picket: $(call objects,$(PROGRAM_SOURCES)) $(ARCHIVES)
	$(LINK) -o $@ $^ $(LIBRARY_LIBS)

# Rewritten only when the set of subcommands changes.
$(call objects,cli/main.c): $(BUILD)/generated/subcommands.inc
$(BUILD)/generated/subcommands.inc: FORCE
	@mkdir -p $(@D)
	@list=$$(sed -n 's/^const struct subcommand cmd_\([a-z_]*\) =.*/SUBCOMMAND(\1)/p' cli/cmd/*.c | \
		LC_ALL=C sort); \
		echo "$$list" | cmp -s - $@ || echo "$$list" >$@
GENERATED += $(BUILD)/generated/subcommands.inc

check-packages:
	@PKG_CONFIG='$(PKG_CONFIG)' scripts/packages check $(LINKED) $(LOADED)

install: all
	install -d '$(DESTDIR)$(BINDIR)'
	install -m 755 $(BUILD)/picket '$(DESTDIR)$(BINDIR)/picket'

clean:
	rm -rf build

include $(sort $(wildcard mk/*.mk))
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

.PHONY: all check-packages install clean FORCE
