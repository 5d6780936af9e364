# make bench-kill                  what the store holds after kill -9 at 50 random moments
# make bench-resume [MODEL=...]    the first token of a resumed chat, with and without its cache

.PHONY: bench-kill bench-resume

bench-kill: all tools
	@$(PYTHON) tests/bench/chats.py kill $(BUILD)/vitro $(BUILD)/tests/support/tools/tiny_model

bench-resume: all
	@$(PYTHON) tests/bench/chats.py resume $(BUILD)/vitro "$$($(BUILD)/vitro pull $(MODEL))"
