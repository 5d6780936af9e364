# Each tests/**/test_*.c is one cmocka program, and each tests/support/tools/*.c a program that
# tests run. Both are linked with tests/support/*.c. Python tests are run by tests/run.py.
#
# The check-* targets test whatever $(BUILD) holds. ONLY=WORD keeps the tests whose path holds WORD.

PYTHON ?= python3

only = $(foreach path,$(1),$(if $(ONLY),$(if $(findstring $(ONLY),$(path)),$(path)),$(path)))

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(call only,$(sort $(shell find tests -name 'test_*.c'))))
TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/support/tools/*.c))
SUPPORT_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/support/*.c))
E2E_TESTS := $(call only,$(wildcard tests/e2e/test_*.py))

TEST_ENVIRONMENT = VITRO=$(abspath $(BUILD)/vitro) TOOLS=$(abspath $(BUILD)/tests/support/tools) \
                   TINY_MODEL=$(abspath $(BUILD)/tests/support/tools/tiny_model)
RUN_TESTS = $(TEST_ENVIRONMENT) $(PYTHON) tests/run.py

.PHONY: tools check-units check-e2e

$(BUILD)/libsupport.a: $(SUPPORT_OBJECTS)
	rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/tests/%: $(BUILD)/tests/%.o $(BUILD)/libsupport.a $(BUILD)/libvitro.a
	$(CC) $(CODE_FLAGS) $(LDFLAGS) $^ -lcmocka $(LINK_LIBRARIES) -o $@

tools: $(TOOLS)

check-units: $(UNIT_TESTS)
	@$(RUN_TESTS) $(UNIT_TESTS)

check-e2e: $(BUILD)/vitro $(TOOLS)
	@$(RUN_TESTS) $(E2E_TESTS)
