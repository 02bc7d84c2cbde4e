# The loader searches DT_RPATH before LD_LIBRARY_PATH, also for dlopen and for the libraries' own
# dependencies. Recording the system's folders there keeps a library in a project that is on
# LD_LIBRARY_PATH from being loaded outside the sandbox. A build against libraries from elsewhere
# gets none, since it would then find the system's instead. `make RPATH=` leaves it out.
ifeq ($(PLATFORM),linux)
LIBRARY_FOLDERS = $(sort $(patsubst $(abspath $(SYSROOT))/%,/%,\
	$(foreach name,$(LINKED) $(LOADED),$(shell $(PKG_CONFIG) --variable=libdir $(name)))))
only_if_system = $(if $(filter-out /usr/lib% /lib%,$(1)),,$(1))
RPATH ?= $(call only_if_system,$(LIBRARY_FOLDERS))
$(BUILD)/picket $(BUILD)/picket-net $(BUILD)/picket-ssh: private PLATFORM_LDFLAGS += \
	$(foreach folder,$(RPATH),-Wl,--disable-new-dtags,-rpath,$(folder))
endif
