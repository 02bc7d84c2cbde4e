# The program behind bench/cases/verdicts.

$(BUILD)/bench/verdicts: $(call objects,bench/verdicts.c) $(call archives,policy base)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBRARY_LIBS)

bench: $(BUILD)/bench/verdicts
