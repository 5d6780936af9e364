# make soak [SOAK_TURNS=2000] [SOAK_SEED=0]: a long chat with random keys, resizes and cancels, and
# one a tenth as long under ThreadSanitizer.

SOAK_TURNS ?= 2000
SOAK_SEED ?= 0
SOAK = $(FIXED_ADDRESSES) $(PYTHON) -B tests/soak/soak.py $(BUILD)/tests/support/tools/tiny_model \
       --seed $(SOAK_SEED)

.PHONY: soak

soak:
	@.ci/install test
	+@$(SUBMAKE) all tools
	+@$(SUBMAKE) BUILD=$(BUILD)/races SANITIZE=-fsanitize=thread all
	@$(SOAK) $(BUILD)/vitro --turns $(SOAK_TURNS)
	@$(SOAK) $(BUILD)/races/vitro --turns $$(($(SOAK_TURNS) / 10)) --sanitized
