LINKED += libcares libseccomp
PLATFORM_CPPFLAGS := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64
PLATFORM_CFLAGS := -fstack-clash-protection -fno-plt
PLATFORM_LDFLAGS := -Wl,--gc-sections,--as-needed,-z,relro,-z,now,-z,noexecstack
PLATFORM_LIBS := -ldl
# Static, so that it starts fast and needs nothing of the sandbox's filesystem. The sanitizers
# can't be linked so.
INIT_LDFLAGS ?= $(if $(SANITIZE),,-static-pie -s)
