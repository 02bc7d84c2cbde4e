# Linters and benchmarks.

lint:
	@scripts/packages install build test lint
	scripts/lint

bench:
	@scripts/packages install build test bench
	$(MAKE) -s -j$(JOBS) test-programs
	bench/run $(CASES)

# The compiler's flags, for scripts/lint. The generated headers can't be prerequisites, because
# files that are read after this one still add to GENERATED, so a second make builds them.
source-flags:
	@$(MAKE) -s $(GENERATED) >&2
	@printf '%s\n' $(SOURCE_FLAGS) $(WARNINGS)

.PHONY: lint bench source-flags
