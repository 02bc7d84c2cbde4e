# The sandbox's init is built first and embedded, so that picket is a single file.
ifeq ($(PLATFORM),linux)
INIT_SOURCES := $(filter-out launcher/init/generate/%,$(call sources,launcher/init))

$(BUILD)/picket-init: $(call objects,$(INIT_SOURCES)) $(call archives,netns policy base)
	$(LINK) $(INIT_LDFLAGS) -o $@ $^

EMBEDS_INIT := $(call objects,launcher/linux/memfd.c)
$(EMBEDS_INIT): $(BUILD)/picket-init
$(EMBEDS_INIT): private PLATFORM_CFLAGS += -Wa,-I$(BUILD)
endif
