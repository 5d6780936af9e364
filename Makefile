# Builds build/vitro. `make run` and `make test` are the two commands to know.

BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

LIBRARIES := ncursesw readline hwloc openblas libpcre2-8 libutf8proc jansson libcurl libcrypto
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat=2 \
            -Wundef -Wwrite-strings

# Exactness needs -ffp-contract=off, so it comes after the user's flags.
LIBRARY_FLAGS = $(patsubst -I%,-isystem %,$(filter -I%,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES))))
SOURCE_FLAGS = -std=c11 -D_GNU_SOURCE -I. $(LIBRARY_FLAGS) $(WARNINGS) $(CPPFLAGS)
CODE_FLAGS = -pthread -fno-omit-frame-pointer $(CFLAGS) $(SANITIZE) -fno-fast-math \
             -fno-math-errno -ffp-contract=off
LINK_LIBRARIES = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -lm $(LDLIBS)

include kernels/kernels.mk

SOURCES := $(sort $(shell find app ui engine -name '*.c' ! -path app/main.c) $(KERNEL_SOURCES))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean

all: $(BUILD)/vitro

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(CODE_FLAGS) $(call isa_flags,$<) -MMD -MP -c $< -o $@

$(BUILD)/libvitro.a: $(OBJECTS)
	rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/vitro: $(BUILD)/app/main.o $(BUILD)/libvitro.a
	$(CC) $(CODE_FLAGS) $(LDFLAGS) $^ $(LINK_LIBRARIES) -o $@

clean:
	rm -rf $(BUILD)

include tests/tests.mk
-include tests/full.mk tests/bench/bench.mk

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
