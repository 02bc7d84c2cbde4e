# The system-call filters are compiled during the build. A cross build sets CC_FOR_BUILD,
# PKG_CONFIG_FOR_BUILD, and FILTER_ARCH to libseccomp's name for the target, such as aarch64.
ifeq ($(PLATFORM),linux)
CC_FOR_BUILD ?= $(CC)
PKG_CONFIG_FOR_BUILD ?= $(PKG_CONFIG)

# The command's filter, and those of the init's own processes.
$(BUILD)/generate-filter: launcher/init/generate/filter.c launcher/init/broker/syscall_table.c \
	launcher/init/broker/syscall_table.h launcher/init/broker/filter_variant.h
$(BUILD)/generate-own_filters: launcher/init/generate/own_calls.c launcher/init/own_filter.h
$(BUILD)/generate-filter $(BUILD)/generate-own_filters: launcher/init/generate/bpf.c \
		launcher/init/generate/bpf.h | check-packages
	@mkdir -p $(@D)
	$(CC_FOR_BUILD) -std=c11 -I. -D_GNU_SOURCE $(WARNINGS) -o $@ $(filter %.c,$^) \
		$(shell $(PKG_CONFIG_FOR_BUILD) --cflags --libs libseccomp 2>/dev/null)

FILTERS := $(BUILD)/generated/filter.inc $(BUILD)/generated/own_filters.inc
$(FILTERS): $(BUILD)/generated/%.inc: $(BUILD)/generate-%
	@mkdir -p $(@D)
	$< $(FILTER_ARCH) >$@

$(call objects,launcher/init/broker/filter.c): $(BUILD)/generated/filter.inc
$(call objects,launcher/init/own_filter.c): $(BUILD)/generated/own_filters.inc
GENERATED += $(FILTERS)
endif
