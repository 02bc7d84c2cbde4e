# Embeds policy/templates/NAME.jsonc as the NUL-terminated array template_NAME.

TEMPLATES := $(sort $(wildcard policy/templates/*.jsonc))

$(call objects,policy/load/templates.c): $(BUILD)/generated/templates.inc
$(BUILD)/generated/templates.inc: $(TEMPLATES)
	@mkdir -p $(@D)
	@for file in $(TEMPLATES); do \
		echo "static const unsigned char template_$$(basename $$file .jsonc | tr - _)[] = {"; \
		od -An -v -tu1 $$file | sed 's/[0-9][0-9]*/&,/g'; \
		echo '0};'; \
	done >$@
GENERATED += $(BUILD)/generated/templates.inc
