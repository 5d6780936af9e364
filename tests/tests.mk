# Each tests/**/test_*.c is one cmocka program, linked with tests/support/*.c.

UNIT_SOURCES := $(sort $(shell find tests -name 'test_*.c'))
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
SUPPORT_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/support/*.c))

.PHONY: test-units

$(BUILD)/libsupport.a: $(SUPPORT_OBJECTS)
	rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/tests/%: $(BUILD)/tests/%.o $(BUILD)/libsupport.a $(BUILD)/libvitro.a
	$(CC) $(CODE_FLAGS) $(LDFLAGS) $^ -lcmocka $(LINK_LIBRARIES) -o $@

test-units: $(UNIT_TESTS)
	@set -e; for program in $^; do echo "$$program"; "$$program"; done
