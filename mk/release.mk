# The source tarball, the Debian packages, the Homebrew formula and the arm64 build.

DIST := build/picket-$(VERSION).tar.gz

# Of the last commit, so that no stray file of a checkout is published.
dist:
	@test -e .git || { echo 'Error: make dist needs a git checkout' >&2; exit 1; }
	@git diff --quiet HEAD || echo 'Warning: changes that are not committed are left out' >&2
	@mkdir -p build
	git -c tar.umask=022 archive --prefix=picket-$(VERSION)/ -o $(DIST) HEAD

# Where Homebrew fetches the tarball from.
DIST_URL ?= file://$(CURDIR)/$(DIST)
formula: dist
	sed -e 's|@URL@|$(DIST_URL)|' \
		-e "s|@SHA256@|$$(shasum -a 256 $(DIST) | cut -d ' ' -f 1)|" \
		contrib/homebrew/picket.rb.in >build/picket.rb

deb:
	@scripts/packages install build deb
	$(MAKE) -s -j$(JOBS) all $(BUILD)/loaded.so
	scripts/make-deb $(VERSION) $(BUILD)

# Links the libraries that picket loads on first use, so that dpkg can tell which packages hold them.
$(BUILD)/loaded.so: FORCE
	$(CC) -shared -o $@ -x c /dev/null -Wl,--no-as-needed $(shell $(PKG_CONFIG) --libs $(LOADED))

SYSROOT := build/arm64-sysroot
ARM64_BUILD ?= build/arm64
ARM64_GOALS ?= $(ARM64_BUILD)/picket library
ARM64_LIBS := $(SYSROOT)/usr/lib/aarch64-linux-gnu

$(SYSROOT)/complete: scripts/packages.d/build.txt
	scripts/make-sysroot arm64 $(SYSROOT)
	touch $@

arm64: $(SYSROOT)/complete
	@scripts/packages install build arm64
	$(MAKE) -s -j$(JOBS) BUILD=$(ARM64_BUILD) DATA=build/data FILTER_ARCH=aarch64 \
		CC='aarch64-linux-gnu-gcc --sysroot=$(SYSROOT)' CC_FOR_BUILD='$(CC)' \
		AR=aarch64-linux-gnu-ar OBJCOPY=aarch64-linux-gnu-objcopy \
		PKG_CONFIG=$(SYSROOT)/pkg-config PKG_CONFIG_FOR_BUILD='$(PKG_CONFIG)' \
		LDFLAGS='-Wl,-rpath-link,$(ARM64_LIBS) $(LDFLAGS)' $(ARM64_GOALS)

# What the checks of other platforms fetch.
cross-tools: $(SYSROOT)/complete
	@scripts/check-macos --fetch

# Unoptimised, to be quick.
check-arm64:
	@scripts/packages install qemu
	$(MAKE) -s arm64 ARM64_BUILD=build/arm64-quick CFLAGS=-O0
	qemu-aarch64 -L $(SYSROOT) build/arm64-quick/picket check -t code command 'git status'

check-packaging: deb dist
	@scripts/packages install lintian
	lintian --fail-on error,warning --tag-display-limit 0 $(BUILD)/deb/*.deb
	scripts/check-deb $(BUILD)/deb/picket_*.deb
	scripts/check-dist $(DIST) $(BUILD)

.PHONY: dist formula deb arm64 cross-tools check-arm64 check-packaging
