# make run         install what is missing, build, and chat; ARGS='...' passes flags
# make test        the same, then every test that needs no model and no network
# make test-model  the tests that need real weights (a download of 269 MB)
# make test-full   make test, the engine under ThreadSanitizer, and emulated instruction sets
# make oracle      comparisons with Python packages that read the same formats
# make fuzz        every parser under libFuzzer, for ten minutes each
# make bench       PEER=path/to/llama-bench [MODELS=...]: speed, beside another engine's
# make lint        formatting, static analysis, warnings and the order of folders
# make screenshot  the README's picture, from the real program; SCREENSHOT_MODEL=... picks the model
# make install     under PREFIX (/usr/local) and DESTDIR; also uninstall, dist and deb
# make             only build build/vitro

BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

# CFLAGS come later, and so can undo these. Fortifying needs the optimizer, blinds the sanitizers,
# and is left to flags that already speak of it.
FORTIFY = $(if $(SANITIZE)$(findstring _FORTIFY_SOURCE,$(CPPFLAGS) $(CFLAGS)),, \
              $(if $(filter-out -O0,$(lastword $(filter -O%,$(CFLAGS)))),-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2))
HARDENING ?= -fPIE -fstack-protector-strong $(FORTIFY)
LINK_HARDENING := -pie -Wl,-z,relro,-z,now,-z,noexecstack

# With OpenBLAS and libcsv, which pkg-config may not know.
LIBRARIES := ncursesw readline>=8.0 hwloc>=2.4 libpcre2-8 libutf8proc>=2.6 jansson>=2.13 \
             libcurl>=7.68 libcrypto>=1.1 md4c sqlite3>=3.34 libxxhash>=0.8 libmicrohttpd>=0.9.71
include .ci/libraries.mk

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat=2 \
            -Wundef -Wwrite-strings

# Exactness needs -ffp-contract=off, so it comes after the user's flags.
SOURCE_FLAGS = -std=c11 -D_GNU_SOURCE -I. $(LIBRARY_FLAGS) $(WARNINGS) $(CPPFLAGS)
CODE_FLAGS = -pthread -fno-omit-frame-pointer $(HARDENING) $(CFLAGS) $(SANITIZE) $(COVERAGE) \
             -fno-fast-math -fno-math-errno -ffp-contract=off
LINK_LIBRARIES = $(LIBRARY_LINK_FLAGS) $(LDLIBS)

include kernels/kernels.mk

SOURCES := $(sort $(shell find app ui engine -name '*.c' ! -path app/main.c) $(KERNEL_SOURCES))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)

# V=1 shows whole commands. A job's own make uses every core, unless -j was given.
say = $(if $(V),,@printf '  %-5s%s\n' $(1) $(2);)
SUBMAKE = $(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
COMPILE = $(CC) $(SOURCE_FLAGS) $(CODE_FLAGS) $(call isa_flags,$<) -MMD -MP -c $< -o $@

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all run clean
.DEFAULT_GOAL := all

all: $(BUILD)/vitro
	@:

$(BUILD)/%.o: %.c Makefile kernels/kernels.mk .ci/libraries.mk | $(BUILD)/libraries-found
	@mkdir -p $(@D)
	$(call say,CC,$<)$(COMPILE)

# Profiles record how the program was built.
$(BUILD)/engine/backend/setup.o: SOURCE_FLAGS += \
    -DBUILD_FLAGS='"$(strip $(subst \,,$(subst ",,$(subst ',,$(CFLAGS) $(SANITIZE)))))"'

# The scripts that ship are built in.
$(BUILD)/app/session/shipped.o: $(wildcard prompts/*.replay prompts/system/*.txt)

$(BUILD)/libvitro.a: $(OBJECTS)
	$(call say,AR,$@)rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/vitro: $(BUILD)/app/main.o $(BUILD)/libvitro.a
	$(call say,LINK,$@)$(CC) $(CODE_FLAGS) $(LINK_HARDENING) $(LDFLAGS) $^ $(LINK_LIBRARIES) -o $@

# With no terminal there is nobody to chat with, so vitro answers a sample prompt, unless ARGS
# gives it a command or a prompt of its own.
OWN_JOB = $(filter-out -%,$(firstword $(ARGS))) \
          $(filter -p --prompt% -f --file% --plain -h --help --version,$(ARGS))
SAMPLE = -f prompts/sample.txt -n 256 --perf $(ARGS) </dev/null 2>&1

run:
	@.ci/install build
	+@$(SUBMAKE) all >&2
	@[ -t 0 ] && [ -t 1 ] && exec $(BUILD)/vitro $(ARGS); \
	exec $(BUILD)/vitro $(if $(strip $(OWN_JOB)),$(ARGS),$(SAMPLE))

clean:
	rm -rf $(BUILD)

include tests/tests.mk .ci/lint.mk .ci/package.mk .ci/screenshot.mk
include tests/full.mk tests/fuzz/fuzz.mk $(wildcard tests/bench/*.mk tests/soak/*.mk)

-include $(shell find $(BUILD) -name venv -prune -o -type f -name '*.d' -print 2>/dev/null)
