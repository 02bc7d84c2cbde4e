# The sandbox's init is built first and embedded, so that picket is a single file.
ifeq ($(PLATFORM),linux)
INIT_SOURCES := $(filter-out launcher/init/generate/%,$(call sources,launcher/init))

# All else that the init links. It is trusted with the host's root, so nothing joins it unseen: code
# that needs another file fails to link until that file is listed here.
INIT_SOURCES += \
	$(patsubst %,base/%.c,arena buffer clock cursor error fd file path path_resolve strvec \
		table text linux/capabilities linux/close_range linux/fd_open linux/landlock \
		linux/no_links linux/path_alias) \
	$(patsubst %,launcher/history/linux/%.c,file_state journal key_marks recorder run_writer \
		write_times) \
	$(patsubst %,netns/linux/%.c,channel netlink protocol sock_diag socket_owner socket_server) \
	$(patsubst %,policy/core/%.c,policy record verdict) \
	$(patsubst %,policy/fs/%.c,fs_bloom fs_glob fs_index fs_lapse fs_match fs_set fs_verdict \
		git_checkout git_config_change git_config_parse git_index temporary_name \
		linux/fs_platform linux/fs_times)

# These parse commands. They run in the judge and in the ssh helper, never in the init's own process.
INIT_SOURCES += policy/net/address.c \
	$(patsubst %,policy/exec/command_%.c,check find match options pattern rules views) \
	$(patsubst %,policy/exec/shell/%.c,shell_grammar shell_reader shell_redirect shell_unwrap \
		shell_word wrappers) \
	$(patsubst %,policy/exec/ssh/ssh_%.c,check config outcome remote request rules transfer)

$(BUILD)/picket-init: $(call objects,$(INIT_SOURCES))
	$(LINK) $(INIT_LDFLAGS) -o $@ $^

EMBEDS_INIT := $(call objects,launcher/linux/memfd.c)
$(EMBEDS_INIT): $(BUILD)/picket-init
$(EMBEDS_INIT): private PLATFORM_CFLAGS += -Wa,-I$(BUILD)
endif
