# Apple's make is GNU make 3.81, which gives $(shell) no exported variable; hence the script.
ifeq ($(PKG_CONFIG),pkg-config)
PKG_CONFIG := scripts/brew-pkg-config
endif
PLATFORM_CPPFLAGS := -D_DARWIN_C_SOURCE
PLATFORM_LDFLAGS := -Wl,-dead_strip
# Where base/dynload.h finds the libraries that are loaded on first use.
LOADED_FOLDERS := $(sort $(foreach module,$(LOADED),\
	$(shell $(PKG_CONFIG) --variable=libdir $(module) 2>/dev/null)))
comma := ,
PLATFORM_LIBS := $(addprefix -Wl$(comma)-rpath$(comma),$(LOADED_FOLDERS))
