# What can be checked of the macOS back end on Linux.
ifeq ($(PLATFORM),linux)

check-macos:
	@scripts/packages install build test lint
	+scripts/check-macos

# picket with launcher/darwin/ in place of launcher/linux/, and stand-ins for what macOS provides.
STAND_IN := $(BUILD)/stand-in
STAND_IN_SOURCES := $(filter-out launcher/darwin/host.c,$(wildcard launcher/darwin/*.c)) \
	policy/fs/darwin/fs_platform.c tests/stand_in/host.c

$(STAND_IN)/picket: $(call objects,$(PROGRAM_SOURCES) $(STAND_IN_SOURCES)) $(ARCHIVES)
$(STAND_IN)/sandbox-exec: $(call objects,tests/stand_in/sandbox_exec.c tests/support/sbpl.c) \
	$(call archives,policy base)
$(STAND_IN)/picket $(STAND_IN)/sandbox-exec:
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBRARY_LIBS)

test-programs: $(STAND_IN)/picket $(STAND_IN)/sandbox-exec

.PHONY: check-macos
endif
