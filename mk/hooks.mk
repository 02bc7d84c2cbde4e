# Embeds OpenCode's plugin, as the bytes of a NUL-terminated array.

$(call objects,cli/agents/settings_plugin.c): $(BUILD)/generated/opencode_plugin.inc
$(BUILD)/generated/opencode_plugin.inc: contrib/opencode/picket.js
	@mkdir -p $(@D)
	@{ od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g'; echo 0; } >$@
GENERATED += $(BUILD)/generated/opencode_plugin.inc
