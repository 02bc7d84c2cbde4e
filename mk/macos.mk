# What can be checked of the macOS back end on Linux.
ifeq ($(PLATFORM),linux)

check-macos:
	@scripts/packages install build test lint
	+scripts/check-macos

# picket with launcher/darwin/ in place of launcher/linux/, and fakes of what macOS provides.
FAKE_MACOS := $(BUILD)/fake-macos
FAKE_SOURCES := $(filter-out launcher/darwin/host.c,$(wildcard launcher/darwin/*.c)) \
	launcher/named/darwin/unsupported.c policy/fs/darwin/fs_platform.c proxy/dial/darwin/dns.c \
	base/darwin/path_alias.c $(addprefix tests/fakes/,host.c kernel_path.c kqueue.c)

$(FAKE_MACOS)/picket: $(call objects,$(PROGRAM_SOURCES) $(FAKE_SOURCES)) $(ARCHIVES)
$(FAKE_MACOS)/picket: private LIBRARY_LIBS += -Wl,--wrap=event_add,--wrap=event_del,--wrap=kill
$(FAKE_MACOS)/sandbox-exec: $(call objects,tests/fakes/sandbox_exec.c tests/support/sbpl.c) \
	$(call archives,policy base)
$(FAKE_MACOS)/picket $(FAKE_MACOS)/sandbox-exec:
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBRARY_LIBS)

test-programs: $(FAKE_MACOS)/picket $(FAKE_MACOS)/sandbox-exec

.PHONY: check-macos
endif
