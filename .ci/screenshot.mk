# `make screenshot` replaces the README's picture. Its figures are real, so use an idle machine.

SCREENSHOT ?= .github/screenshot.svg

.PHONY: screenshot

screenshot:
	@.ci/install test
	+@$(SUBMAKE) all
	@mkdir -p $(dir $(SCREENSHOT))
	@VITRO=$(abspath $(BUILD)/vitro) $(PYTHON) -B .ci/screenshot.py \
	    $(SCREENSHOT) $(SCREENSHOT_MODEL)
