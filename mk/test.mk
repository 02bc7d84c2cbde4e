# Unit tests, the programs that end-to-end tests run, and the fuzzers.

UNIT_SOURCES := $(call sources,tests/unit)
TOOL_SOURCES := $(call sources,tests/tools)
FUZZ_SOURCES := $(call sources,tests/fuzz)
SUPPORT_SOURCES := $(call sources,tests/support)
TEST_SOURCES := $(UNIT_SOURCES) $(TOOL_SOURCES) $(FUZZ_SOURCES) $(SUPPORT_SOURCES)
TEST_ARCHIVES := $(call archives,support lib) $(ARCHIVES)
TEST_LIBS = $(LIBRARY_LIBS) $(shell $(PKG_CONFIG) --libs cmocka openssl)
program = $(addprefix $(BUILD)/$(1)/,$(basename $(notdir $(2))))

$(BUILD)/support.a: $(call objects,$(SUPPORT_SOURCES))
$(BUILD)/lib.a: $(call objects,$(call sources,lib))
$(call objects,$(TEST_SOURCES)): CPPFLAGS += $(shell $(PKG_CONFIG) --cflags cmocka)

# Tools run inside sandboxes, under limits and filters that break the sanitizers' run-time library.
$(call objects,$(TOOL_SOURCES)) $(call program,tools,$(TOOL_SOURCES)): MODE_FLAGS :=

$(foreach source,$(UNIT_SOURCES),\
	$(eval $(call program,unit,$(source)): $(call objects,$(source)) $(TEST_ARCHIVES)))
$(foreach source,$(TOOL_SOURCES),\
	$(eval $(call program,tools,$(source)): $(call objects,$(source))))
$(call program,unit,$(UNIT_SOURCES)) $(call program,tools,$(TOOL_SOURCES)):
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(TEST_LIBS)

$(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/%.o $(call archives,netns proxy policy base)
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LIBRARY_LIBS)

# What tests/fuzz/reporting.h calls.
$(addprefix $(BUILD)/fuzzers/,child_requests init_records judge_messages): \
	$(call objects,cli/ask/question.c cli/grant_flags.c \
	$(addprefix cli/report/,denial_counts.c lines.c notices.c summary.c))
$(BUILD)/fuzzers/judge_messages: $(call objects,launcher/init/exec/judge_protocol.c)
$(BUILD)/fuzzers/journal: $(call objects,$(patsubst %,launcher/history/linux/%.c,\
	change_set file_state journal key_marks outcome packed parent_cache store write_times))

test-programs: all $(call program,unit,$(UNIT_SOURCES)) $(call program,tools,$(TOOL_SOURCES))

test-objects: $(call objects,$(TEST_SOURCES))

FUZZ_CC ?= clang
FUZZERS ?= $(basename $(notdir $(FUZZ_SOURCES)))
fuzzers:
	$(MAKE) SANITIZE=1 BUILD=build/fuzz CC='$(FUZZ_CC)' \
		CFLAGS='-O1 -g1 -fno-inline -fsanitize=fuzzer-no-link' $(FUZZERS:%=build/fuzz/fuzzers/%)

# What a folder of tests/npm depends on, fetched here because the tests have no network. After
# changing a package.json, run this beside it, which writes a lock file that names no registry:
#     npm install --package-lock-only --omit-lockfile-registry-resolved
NPM_MANIFESTS := $(wildcard tests/npm/*/package.json)
build/npm/%/node_modules: tests/npm/%/package.json tests/npm/%/package-lock.json
	@echo "Installing the npm packages of $<"
	@mkdir -p $(@D)
	cp $^ $(@D)
	cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund --loglevel error
	@touch $@
npm-packages: $(NPM_MANIFESTS:tests/%/package.json=build/%/node_modules) build/tools.d/nodejs \
	build/tools.d/package-managers

# Pi needs Node.js 22. Where there is neither that nor micromamba, its tests skip.
build/tools.d/nodejs:
	@if node -e 'process.exit(+(parseInt(process.versions.node) >= 22))' && \
		command -v micromamba >/dev/null; then \
		micromamba create --yes --quiet --prefix "$(CURDIR)/$@" --channel conda-forge nodejs=22; fi

# Debian 12 has no uv or Bun, and its cargo can't read a sparse index. Without them their tests skip.
build/tools.d/package-managers:
	@if command -v micromamba >/dev/null; then \
		micromamba create --yes --quiet --prefix "$(CURDIR)/$@" --channel conda-forge uv bun rust; fi

JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

# What the unit tests and the core suites run, beyond a base system and what picket itself needs.
CHECK_PROGRAMS := bats curl git jq openssl perl python3 ssh \
	$(if $(filter linux,$(PLATFORM)),busybox ip node ps)

# The quick tests. Unlike `test`, it installs nothing, and so only names what is missing.
check:
	@missing=$$(PATH=$$PATH:/usr/sbin:/sbin; \
		$(PKG_CONFIG) --exists cmocka || echo cmocka; \
		for name in $(CHECK_PROGRAMS); do command -v $$name >/dev/null || echo $$name; done); \
	[ -z "$$missing" ] || { echo "Error: make check needs these:" $$missing; \
		echo "Install them, or on Debian and Ubuntu run: scripts/packages install build test"; \
		exit 1; } >&2
	$(MAKE) -s -j$(JOBS) test-programs
	tests/run --core

test:
	@scripts/packages install build test
	$(MAKE) -s -j$(JOBS) test-programs npm-packages $(if $(filter linux,$(PLATFORM)),fuzzers)
	$(MAKE) -s -j$(JOBS) SANITIZE=1 test-programs
	tests/run --all

demo:
	@scripts/packages install build demo
	$(MAKE) -s -j$(JOBS) all
	tests/isolate scripts/demo

.PHONY: npm-packages test-objects test-programs fuzzers check test demo
