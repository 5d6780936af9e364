# `make lint`. The clang tools are pinned, since each release formats and warns differently.

CLANG_FORMAT ?= clang-format-14
CLANG_TIDY ?= clang-tidy-14
LINT_VENV ?= $(BUILD)/venv/lint

C_FILES = $(shell find app ui engine kernels tests -name '*.[ch]')
COMPILED_FILES = app/main.c $(SOURCES) $(shell find tests -name '*.c')
PYTHON_FILES = $(shell find .ci tests -name '*.py')
PYTHON_SCRIPTS = $(filter-out tests/cross/% tests/e2e/% tests/fuzz/% tests/model/% tests/oracle/%,$(PYTHON_FILES))
SHELL_SCRIPTS = $(shell grep -rlE '^.!.*\b(ba)?sh$$' .ci tests)

ARM_LINTS := $(FOLDERS_aarch64:%=lint-%)
LINTS := lint-format lint-structure lint-shell lint-python lint-manual $(ARM_LINTS) \
         lint-warnings lint-tidy
.PHONY: lint lint-product-warnings $(LINTS)

lint:
	@.ci/install lint
	+@$(SUBMAKE) --keep-going $(LINTS)
	@echo "lint: clean"

lint-format:
	@$(CLANG_FORMAT) --dry-run --Werror $(C_FILES)

lint-structure: lint-warnings
	@$(PYTHON) .ci/check_structure.py $(BUILD)/lint

lint-shell:
	@shellcheck $(SHELL_SCRIPTS)

$(LINT_VENV)/installed: .ci/requirements.txt
	$(MAKE_VENV)

lint-python: $(LINT_VENV)/installed
	@$(LINT_VENV)/bin/ruff check --quiet $(PYTHON_FILES)
	@$(LINT_VENV)/bin/ruff format --quiet --diff $(PYTHON_FILES)
	@$(LINT_VENV)/bin/mypy --strict --no-error-summary --cache-dir $(BUILD)/mypy $(PYTHON_SCRIPTS)

# groff succeeds whatever it warns of.
lint-manual:
	@for page in man/*; do groff -k -t -man -ww -Tutf8 -z "$$page" 2>&1; done | { ! grep .; }

# Some of the compiler's warnings come only from its optimizer, so this builds a real object.
$(BUILD)/lint/%.o: %.c Makefile .ci/libraries.mk
	@mkdir -p $(@D)
	$(call say,CC,$<)$(COMPILE) -g0 -Werror

$(BUILD)/lint/%.tidy: %.c $(BUILD)/lint/%.o .clang-tidy
	$(call say,TIDY,$<)$(CLANG_TIDY) --quiet $< -- $(SOURCE_FLAGS) $(call isa_flags,$<) \
	    -fno-caret-diagnostics && touch $@

lint-product-warnings: $(patsubst %.c,$(BUILD)/lint/%.o,app/main.c $(SOURCES))
lint-warnings: $(COMPILED_FILES:%.c=$(BUILD)/lint/%.o)
lint-tidy: $(COMPILED_FILES:%.c=$(BUILD)/lint/%.tidy)

# clang reads code for any architecture, given its C library's headers.
$(ARM_LINTS): lint-%:
	@$(CLANG_TIDY) --quiet --checks='clang-diagnostic-*' kernels/$*/kernels.c -- -std=c11 -I. \
	    $(WARNINGS) --target=aarch64-linux-gnu -isystem /usr/aarch64-linux-gnu/include \
	    $(FLAGS_kernels/$*/) -fno-caret-diagnostics
