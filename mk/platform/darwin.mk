# Apple's make is GNU make 3.81, which gives $(shell) no exported variable; hence the script.
ifeq ($(PKG_CONFIG),pkg-config)
PKG_CONFIG := scripts/brew-pkg-config
endif
PLATFORM_CPPFLAGS := -D_DARWIN_C_SOURCE
PLATFORM_LDFLAGS := -Wl,-dead_strip
# The run path is where base/dynload.h finds its libraries. On macOS, iconv is not part of libc.
PLATFORM_LIBS := -liconv $(foreach library,$(LOADED),\
	-Wl,-rpath,$(shell $(PKG_CONFIG) --variable=libdir $(library) 2>/dev/null))
