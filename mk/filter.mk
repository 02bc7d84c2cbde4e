# The system-call filter is compiled during the build. A cross build sets CC_FOR_BUILD,
# PKG_CONFIG_FOR_BUILD, and FILTER_ARCH to libseccomp's name for the target, such as aarch64.
ifeq ($(PLATFORM),linux)
CC_FOR_BUILD ?= $(CC)
PKG_CONFIG_FOR_BUILD ?= $(PKG_CONFIG)
FILTER_SOURCES := launcher/init/generate/filter.c launcher/init/broker/syscall_table.c

$(BUILD)/generate-filter: $(FILTER_SOURCES) launcher/init/broker/syscall_table.h \
		launcher/init/broker/filter_variant.h | check-packages
	@mkdir -p $(@D)
	$(CC_FOR_BUILD) -std=c11 -I. -D_GNU_SOURCE $(WARNINGS) -o $@ $(FILTER_SOURCES) \
		$(shell $(PKG_CONFIG_FOR_BUILD) --cflags --libs libseccomp 2>/dev/null)

$(BUILD)/generated/filter.inc: $(BUILD)/generate-filter
	@mkdir -p $(@D)
	$< $(FILTER_ARCH) >$@

$(call objects,launcher/init/broker/filter.c): $(BUILD)/generated/filter.inc
GENERATED += $(BUILD)/generated/filter.inc
endif
