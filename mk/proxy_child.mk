# The program that serves a run's network is built first and embedded, like the init. It shares its
# system-call filter with the service's workers; mk/filter.mk says how to cross-build that.
ifeq ($(PLATFORM),linux)
$(BUILD)/picket-net: $(call objects,$(call sources,netns/linux/child)) \
		$(call archives,netns proxy policy base)
	$(LINK) $(if $(SANITIZE),,-s) -o $@ $^ $(LIBRARY_LIBS)
$(call objects,launcher/linux/memfd.c): $(BUILD)/picket-net

$(BUILD)/generate-worker-filter: proxy/service/linux/generate/filter.c | check-packages
	@mkdir -p $(@D)
	$(CC_FOR_BUILD) -std=c11 -I. -D_GNU_SOURCE $(if $(SANITIZE),-DFOR_SANITIZERS) $(WARNINGS) \
		-o $@ $< $(shell $(PKG_CONFIG_FOR_BUILD) --cflags --libs libseccomp 2>/dev/null)

$(BUILD)/generated/worker_filter.inc: $(BUILD)/generate-worker-filter
	@mkdir -p $(@D)
	$< $(FILTER_ARCH) >$@

$(call objects,proxy/service/linux/confinement.c): $(BUILD)/generated/worker_filter.inc
GENERATED += $(BUILD)/generated/worker_filter.inc
endif
