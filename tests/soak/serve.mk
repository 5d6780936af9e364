# make soak-serve [SOAK_REQUESTS=5000] [SOAK_SEED=0]: a server under good, bad and abandoned
# requests, and a tenth as many under ThreadSanitizer.

SOAK_REQUESTS ?= 5000
SOAK_SERVE = $(FIXED_ADDRESSES) $(PYTHON) -B tests/soak/soak_serve.py \
             $(BUILD)/tests/support/tools/tiny_model --seed $(SOAK_SEED)

.PHONY: soak-serve

soak-serve:
	@.ci/install test
	+@$(SUBMAKE) all tools
	+@$(SUBMAKE) BUILD=$(BUILD)/races SANITIZE=-fsanitize=thread all
	@$(SOAK_SERVE) $(BUILD)/vitro --requests $(SOAK_REQUESTS)
	@$(SOAK_SERVE) $(BUILD)/races/vitro --requests $$(($(SOAK_REQUESTS) / 10)) --sanitized
