# `make install`, `uninstall`, `dist` and `deb`.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man

VERSION := $(shell sed -n 's/.*VITRO_VERSION "\(.*\)"/\1/p' app/base/version.h)

# Each is MODE:SOURCE:VARIABLE:PATH, for a path under the folder in that variable.
INSTALLED = 755:$(BUILD)/vitro:BINDIR:vitro \
    644:$(BUILD)/completion.bash:DATADIR:bash-completion/completions/vitro \
    644:$(BUILD)/completion.zsh:DATADIR:zsh/site-functions/_vitro \
    644:$(BUILD)/completion.fish:DATADIR:fish/vendor_completions.d/vitro.fish \
    644:README.md:DATADIR:doc/vitro/README.md 644:LICENSE:DATADIR:doc/vitro/copyright \
    $(foreach page,$(wildcard man/*),644:$(page):MANDIR:man$(subst .,,$(suffix $(page)))/$(notdir $(page))) \
    $(foreach prompt,$(shell find prompts -type f),644:$(prompt):DATADIR:vitro/$(prompt))

field = $(word $(1),$(subst :, ,$(2)))
destination = '$(DESTDIR)$($(call field,3,$(1)))/$(call field,4,$(1))'

.PHONY: install uninstall dist deb

$(BUILD)/completion.%: $(BUILD)/vitro
	@$< completion $* >$@

install: $(foreach item,$(INSTALLED),$(call field,2,$(item)))
	@$(foreach item,$(INSTALLED),install -D -m $(call field,1,$(item)) $(call field,2,$(item)) $(call destination,$(item)) &&) \
	    echo 'Installed $(DESTDIR)$(BINDIR)/vitro'

uninstall:
	@rm -f $(foreach item,$(INSTALLED),$(call destination,$(item)))
	@for folder in '$(DESTDIR)$(DATADIR)/vitro' '$(DESTDIR)$(DATADIR)/doc/vitro'; do \
	    [ ! -d "$$folder" ] || find "$$folder" -type d -empty -delete; done

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=vitro-$(VERSION)/ -o $(BUILD)/vitro-$(VERSION).tar.gz HEAD

deb:
	@.ci/install deb
	@rm -rf $(BUILD)/deb
	+@$(SUBMAKE) install PREFIX=/usr DESTDIR=$(BUILD)/deb/root
	@.ci/make-deb $(BUILD)/deb $(VERSION) $(BUILD)
