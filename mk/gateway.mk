# The program that serves a session of the SSH gateway is built first and embedded, like the init.
ifeq ($(PLATFORM),linux)
$(BUILD)/picket-ssh: $(call objects,$(call sources,launcher/linux/gateway/session) \
		launcher/init/protocol/ssh_gateway.c) $(call archives,netns proxy policy base)
	$(LINK) $(if $(SANITIZE),,-s) -o $@ $^ $(LIBRARY_LIBS)
$(call objects,launcher/linux/memfd.c): $(BUILD)/picket-ssh
endif
