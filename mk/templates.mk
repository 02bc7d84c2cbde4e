# Embeds policy/templates/NAME.jsonc as the NUL-terminated array template_NAME.
#
# The templates hold their part of the lists in full, so that a verdict's line is the file's and a
# copy of one works. `make templates` fills them in, and the build refuses one that is out of date.

TEMPLATES := $(sort $(wildcard policy/templates/*.jsonc))
TEMPLATE_LISTS := policy/fs/credentials.list policy/fs/autorun.c
FILL_TEMPLATE := awk -f mk/fill-template.awk $(TEMPLATE_LISTS)

templates: $(TEMPLATE_LISTS)
	@mkdir -p $(BUILD)
	@for file in $(TEMPLATES); do \
		$(FILL_TEMPLATE) $$file >$(BUILD)/template && mv $(BUILD)/template $$file || exit; \
	done

$(call objects,policy/load/templates.c): $(BUILD)/generated/templates.inc
$(BUILD)/generated/templates.inc: $(TEMPLATES) $(TEMPLATE_LISTS) mk/fill-template.awk
	@mkdir -p $(@D)
	@for file in $(TEMPLATES); do \
		$(FILL_TEMPLATE) $$file | cmp -s - $$file || \
			{ echo "$$file is out of date; run make templates" >&2; exit 1; }; \
		echo "static const unsigned char template_$$(basename $$file .jsonc | tr - _)[] = {"; \
		od -An -v -tu1 $$file | sed 's/[0-9][0-9]*/&,/g'; \
		echo '0};'; \
	done >$@
GENERATED += $(BUILD)/generated/templates.inc

$(call objects,policy/fs/credentials.c): $(BUILD)/generated/credentials.inc
$(BUILD)/generated/credentials.inc: policy/fs/credentials.list
	@mkdir -p $(@D)
	@awk '$$1 != "#" && $$2 ~ /^~/ { \
		print "{CREDENTIAL_" toupper($$1) ", \"" substr($$0, length($$1) + 2) "\"}," }' $< >$@
GENERATED += $(BUILD)/generated/credentials.inc

.PHONY: templates
