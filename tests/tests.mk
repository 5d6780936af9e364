# Each tests/**/test_*.c is one cmocka program, and each tests/support/tools/*.c a program that
# tests run. Both are linked with tests/support/*.c. Python tests are run by tests/run.py.
#
# `make test` runs under sanitizers; check-units and check-e2e are the quick way, without them.
# ONLY=WORD keeps the tests whose path holds WORD.

PYTHON ?= python3
ORACLE_VENV ?= $(BUILD)/venv/oracle
MODEL := HuggingFaceTB/SmolLM2-135M-Instruct
PROMPTS_MODEL := HuggingFaceTB/SmolLM2-360M-Instruct

only = $(foreach path,$(1),$(if $(ONLY),$(if $(findstring $(ONLY),$(path)),$(path)),$(path)))

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(call only,$(sort $(shell find tests -name 'test_*.c'))))
TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/support/tools/*.c))
TINY_MODEL := $(BUILD)/tests/support/tools/tiny_model
SUPPORT_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/support/*.c))
E2E_TESTS := $(call only,$(wildcard tests/e2e/test_*.py))

# Older sanitizers cannot start under the address randomization of newer kernels.
FIXED_ADDRESSES = $(shell setarch -R true 2>/dev/null && echo setarch -R)

# $(call test_environment,BUILD FOLDER) and $(call run_tests,BUILD FOLDER,PYTHON)
test_environment = VITRO=$(abspath $(1)/vitro) TOOLS=$(abspath $(1)/tests/support/tools) \
                   TINY_MODEL=$(abspath $(1)/tests/support/tools/tiny_model) MODEL=$(MODEL) \
                   PROMPTS_MODEL=$(PROMPTS_MODEL) \
                   UNSANITIZED_TINY_MODEL=$(abspath $(TINY_MODEL)) \
                   UNSANITIZED_VITRO=$(abspath $(BUILD)/vitro) UBSAN_OPTIONS=print_stacktrace=1
run_tests = $(call test_environment,$(1)) $(FIXED_ADDRESSES) $(2) tests/run.py
RUN_TESTS = $(call run_tests,$(BUILD),$(PYTHON))

# Tests link a hundred programs and start thousands, so they take the fastest linker that is there,
# and leave out relocations and unused libraries.
FAST_LINKER = $(shell for linker in lld gold; do \
    $(CC) -fuse-ld=$$linker -Wl,--version >/dev/null 2>&1 && echo -fuse-ld=$$linker && break; done)
QUICK_START = HARDENING=-fno-pie LINK_HARDENING=-no-pie \
              LDFLAGS='$(LDFLAGS) $(FAST_LINKER) -Wl,--as-needed'

# These compile faster than the usual flags, and still name lines in a report.
SANITIZED_CFLAGS ?= -O1 -g1
ASAN := BUILD=$(BUILD)/asan CFLAGS='$(SANITIZED_CFLAGS)' \
        SANITIZE='-fsanitize=address,undefined -fno-sanitize-recover=all'
TSAN := BUILD=$(BUILD)/tsan CFLAGS='$(SANITIZED_CFLAGS)' SANITIZE=-fsanitize=thread \
        SOURCES='$(filter kernels/quant/% engine/base/% engine/threads/% engine/profile/%,$(SOURCES))'
ASAN_TESTS := $(UNIT_TESTS:$(BUILD)/%=$(BUILD)/asan/%)
TSAN_TESTS := $(patsubst $(BUILD)/%,$(BUILD)/tsan/%,$(filter $(BUILD)/tests/engine/threads/%,$(UNIT_TESTS)))

MAKE_VENV = $(call say,VENV,$(@D))$(PYTHON) -m venv $(@D) && \
            $(@D)/bin/pip install --quiet --disable-pip-version-check -r $< && touch $@

.PHONY: test test-model oracle tools units check-units check-e2e

test:
	@.ci/install test
	+@$(SUBMAKE) all $(TINY_MODEL)
	+@$(SUBMAKE) $(ASAN) $(QUICK_START) all tools units
	+@$(SUBMAKE) $(TSAN) UNIT_TESTS='$(TSAN_TESTS)' SUPPORT_OBJECTS=$(BUILD)/tsan/tests/support/scratch.o units
	@$(call run_tests,$(BUILD)/asan,$(PYTHON)) $(E2E_TESTS) $(ASAN_TESTS) $(TSAN_TESTS)

test-model:
	@.ci/install test
	+@$(SUBMAKE) all tools
	@$(BUILD)/vitro pull $(MODEL)
	@$(BUILD)/vitro pull $(PROMPTS_MODEL)
	@$(RUN_TESTS) $(call only,$(wildcard tests/model/test_*.py))

oracle:
	@.ci/install oracle
	+@$(SUBMAKE) all tools $(ORACLE_VENV)/installed
	@$(BUILD)/vitro pull $(MODEL)
	@$(call run_tests,$(BUILD),$(ORACLE_VENV)/bin/python) $(call only,$(wildcard tests/oracle/test_*.py))

$(ORACLE_VENV)/installed: tests/oracle/requirements.txt
	$(MAKE_VENV)

$(BUILD)/libsupport.a: $(SUPPORT_OBJECTS)
	$(call say,AR,$@)rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/tests/%: $(BUILD)/tests/%.o $(BUILD)/libsupport.a $(BUILD)/libvitro.a
	$(call say,LINK,$@)$(CC) $(CODE_FLAGS) $(LINK_HARDENING) $(LDFLAGS) \
	    $(filter %.o,$^) $(filter %.a,$^) -lcmocka $(LINK_LIBRARIES) -o $@

SCARCE := malloc calloc realloc reallocarray aligned_alloc strdup strndup mmap pthread_create
$(BUILD)/tests/support/tools/scarce_vitro: $(BUILD)/app/main.o
$(BUILD)/tests/support/tools/scarce_vitro: LINK_LIBRARIES += $(SCARCE:%=-Wl,--wrap=%)

SCALING := $(BUILD)/tests/support/tools/scaling
COUNTED := rope_apply rope_rotations activations_copy_groups topology_bind_memory
$(SCALING): $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/support/scaling/*.c))
$(SCALING): LINK_LIBRARIES += $(COUNTED:%=-Wl,--wrap=%)

tools: $(TOOLS)
	@:

units: $(UNIT_TESTS)
	@:

check-units: units
	@$(RUN_TESTS) $(UNIT_TESTS)

check-e2e: all tools
	@$(RUN_TESTS) $(E2E_TESTS)
