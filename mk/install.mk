# What `make install` puts beside the program and the library, and `make uninstall`.

MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/picket
UNITDIR ?= $(PREFIX)/lib/systemd/system
# picket prints these files itself, so a cross build names the folder of a native one.
DATA ?= $(BUILD)/data

$(call objects,docs/man/generate.c): $(BUILD)/generated/subcommands.inc
$(BUILD)/generate-manual: $(call objects,docs/man/generate.c $(call sources,cli/cmd)) $(ARCHIVES)
	$(LINK) -o $@ $^ $(LIBRARY_LIBS)

$(BUILD)/data/picket.1: $(BUILD)/generate-manual docs/man/picket.1.in
	@mkdir -p $(@D)
	$< <docs/man/picket.1.in >$@

$(BUILD)/data/fence.jsonc.5: PRINT := config schema --format man
$(BUILD)/data/fence.schema.json: PRINT := config schema
$(BUILD)/data/picket: PRINT := completion bash
$(BUILD)/data/_picket: PRINT := completion zsh
$(BUILD)/data/picket.fish: PRINT := completion fish
PRINTED := fence.jsonc.5 fence.schema.json picket _picket picket.fish
$(PRINTED:%=$(BUILD)/data/%): $(BUILD)/picket
	@mkdir -p $(@D)
	$< $(PRINT) >$@

data: $(addprefix $(DATA)/,picket.1 $(PRINTED))

# Calls $(1) with each folder and the files that belong in it. The manual keeps the layout of the
# source, so that its links work.
define each_data_folder
$(call $(1),$(MANDIR)/man1,$(DATA)/picket.1)
$(call $(1),$(MANDIR)/man5,$(DATA)/fence.jsonc.5)
$(call $(1),$(DATADIR)/bash-completion/completions,$(DATA)/picket)
$(call $(1),$(DATADIR)/zsh/$(ZSH_FOLDER),$(DATA)/_picket)
$(call $(1),$(DATADIR)/fish/vendor_completions.d,$(DATA)/picket.fish)
$(call $(1),$(DATADIR)/picket,$(DATA)/fence.schema.json)
$(call $(1),$(DOCDIR)/docs,$(wildcard docs/*.md))
$(call $(1),$(DOCDIR)/docs/guides,$(wildcard docs/guides/*))
$(call $(1),$(DOCDIR)/docs/reference,$(wildcard docs/reference/*))
$(call $(1),$(DOCDIR)/policy/templates,$(wildcard policy/templates/*.jsonc))
$(call $(1),$(DOCDIR)/contrib/proxy,$(wildcard contrib/proxy/*))
$(call $(1),$(DOCDIR),$(wildcard README.md SECURITY.md CONTRIBUTING.md) LICENSE)
endef
ZSH_FOLDER ?= site-functions
put_files = install -d '$(DESTDIR)$(1)' && install -m 644 $(2) '$(DESTDIR)$(1)'
remove_files = rm -f $(foreach file,$(notdir $(2)),'$(DESTDIR)$(1)/$(file)')

all: data
install: install-data
install-data: data
	$(call each_data_folder,put_files)

ifeq ($(PLATFORM),linux)
install: install-unit
install-unit:
	install -d '$(DESTDIR)$(UNITDIR)'
	sed 's|^ExecStart=/usr/bin/env picket|ExecStart="$(BINDIR)/picket"|' \
		contrib/proxy/picket-proxy.service >'$(DESTDIR)$(UNITDIR)/picket-proxy.service'
	chmod 644 '$(DESTDIR)$(UNITDIR)/picket-proxy.service'
endif

# Folders that other programs share stay, as does one of ours that holds someone's files.
uninstall:
	$(call remove_files,$(BINDIR),picket)
	if [ "$$(readlink '$(DESTDIR)$(BINDIR)/fence')" = picket ]; then \
		$(call remove_files,$(BINDIR),fence); fi
	$(call remove_files,$(INCLUDEDIR),picket.h)
	$(call remove_files,$(LIBDIR),libpicket.a $(SHARED_FILE) $(SHARED_LINK))
	$(call remove_files,$(LIBDIR)/pkgconfig,picket.pc)
	$(call remove_files,$(UNITDIR),picket-proxy.service)
	$(call each_data_folder,remove_files)
	@rmdir $(foreach folder,/docs/guides /docs/reference /docs /policy/templates /policy \
		/contrib/proxy /contrib /,\
		'$(DESTDIR)$(DOCDIR)$(folder)') '$(DESTDIR)$(DATADIR)/picket' 2>/dev/null || true

.PHONY: data install-data install-unit uninstall
