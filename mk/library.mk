# libpicket, static and shared. `make install` installs it with its header and picket.pc.

INCLUDEDIR ?= $(PREFIX)/include
OBJCOPY ?= objcopy
# Rises when a program built against an older picket.h would break.
LIBRARY_ABI := 0
LIBRARY_OBJECTS := $(call objects,$(call sources,lib))
LIBRARY_ARCHIVES := $(filter-out $(BUILD)/cli.a,$(ARCHIVES))
# What a program needs beside libpicket.a. Only the command line reads YAML.
PRIVATE_LIBS := $(filter-out -lyaml,$(LIBRARY_LIBS)) -pthread

ifeq ($(PLATFORM),darwin)
SHARED_LINK := libpicket.dylib
SHARED_FILE := libpicket.$(LIBRARY_ABI).dylib
SHARED_FLAGS = -dynamiclib -Wl,-install_name,'$(LIBDIR)/$(SHARED_FILE)'
# The linker has made hidden symbols local already.
KEEP_PUBLIC_SYMBOLS := true
else
SHARED_LINK := libpicket.so
SHARED_FILE := libpicket.so.$(LIBRARY_ABI)
SHARED_FLAGS = -shared -Wl,-soname,$(SHARED_FILE),--exclude-libs,ALL
KEEP_PUBLIC_SYMBOLS := $(OBJCOPY) --wildcard --keep-global-symbol='picket_*'
endif

# One object, so that no name of ours but the public ones can clash with a program's.
$(BUILD)/obj/libpicket.o: $(LIBRARY_OBJECTS) $(LIBRARY_ARCHIVES)
	$(CC) -r -nostdlib -o $@ $^
	$(KEEP_PUBLIC_SYMBOLS) $@

$(BUILD)/libpicket.a: $(BUILD)/obj/libpicket.o

$(BUILD)/$(SHARED_FILE): $(LIBRARY_OBJECTS) $(LIBRARY_ARCHIVES)
	$(LINK) $(SHARED_FLAGS) -o $@ $^ $(LIBRARY_LIBS)
	ln -sf $(SHARED_FILE) $(BUILD)/$(SHARED_LINK)

library: $(BUILD)/libpicket.a $(BUILD)/$(SHARED_FILE)
all: library

install-library: library
	install -d '$(DESTDIR)$(INCLUDEDIR)' '$(DESTDIR)$(LIBDIR)/pkgconfig'
	install -m 644 lib/picket.h '$(DESTDIR)$(INCLUDEDIR)'
	install -m 644 $(BUILD)/libpicket.a $(BUILD)/$(SHARED_FILE) '$(DESTDIR)$(LIBDIR)'
	ln -sf $(SHARED_FILE) '$(DESTDIR)$(LIBDIR)/$(SHARED_LINK)'
	printf '%s\n' 'prefix=$(PREFIX)' 'libdir=$(LIBDIR)' 'includedir=$(INCLUDEDIR)' '' \
		'Name: picket' 'Description: Check actions against a policy, and run commands in its sandbox' \
		'Version: $(VERSION)' 'Cflags: -I$${includedir}' 'Libs: -L$${libdir} -lpicket' \
		'Libs.private: $(PRIVATE_LIBS)' >'$(DESTDIR)$(LIBDIR)/pkgconfig/picket.pc'
	chmod 644 '$(DESTDIR)$(LIBDIR)/pkgconfig/picket.pc'
install: install-library

.PHONY: library install-library
