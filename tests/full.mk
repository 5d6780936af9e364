# `make test-full`, on x86-64: everything in `make test`, the engine under ThreadSanitizer, and the
# instruction sets that this CPU may lack. The tests pin the logits' bits, so passing everywhere means
# the same bits everywhere.

ENGINE_TESTS := tests/engine/model/test_forward tests/engine/test_engine \
                $(basename $(wildcard tests/engine/local/test_*.c))
KERNEL_TESTS := tests/kernels/test_exactness tests/kernels/test_accuracy

SYSROOT := $(abspath $(BUILD)/aarch64/sysroot)
CROSS := BUILD=$(BUILD)/aarch64 CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar \
         PKG_CONFIG='env PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/aarch64-linux-gnu/pkgconfig:$(SYSROOT)/usr/share/pkgconfig pkg-config' \
         CFLAGS='-O2 -Werror --sysroot=$(SYSROOT)' \
         LDFLAGS='-Wl,-rpath-link,$(SYSROOT)/usr/lib/aarch64-linux-gnu/openblas-pthread'
QEMU := qemu-aarch64 -L $(SYSROOT) -E LD_LIBRARY_PATH=$(SYSROOT)/usr/lib/aarch64-linux-gnu/openblas-pthread

EMULATED := BUILD=$(BUILD)/emulated CFLAGS='-O1 -Wno-psabi' \
            isa_flags='-isystem tests/support/emulated -DKERNELS_COMPACT' \
            SOURCES='$(filter-out kernels/dispatch.c,$(filter kernels/% engine/base/%,$(SOURCES))) tests/support/emulated/dispatch.c' \
            SUPPORT_OBJECTS=$(BUILD)/emulated/tests/support/noise.o

.PHONY: test-full test-races test-aarch64 test-emulated

test-full:
	+@for job in test test-races test-emulated test-aarch64; do \
	    $(MAKE) --no-print-directory $$job || exit; done

test-races:
	+@$(SUBMAKE) BUILD=$(BUILD)/races SANITIZE=-fsanitize=thread $(ENGINE_TESTS:%=$(BUILD)/races/%)
	@$(RUN_TESTS) $(ENGINE_TESTS:%=$(BUILD)/races/%)

test-emulated:
	@.ci/install full
	+@$(SUBMAKE) $(EMULATED) $(BUILD)/emulated/tests/kernels/test_exactness
	@for vendor in intel amd; do \
	    EMULATED_VENDOR=$$vendor $(RUN_TESTS) $(BUILD)/emulated/tests/kernels/test_exactness || exit; done

# qemu's "max" has i8mm, and a Neoverse N1 only the dot-product extension. A Cortex-A72 lacks both,
# and must still start.
test-aarch64: $(SYSROOT)/unpacked
	+@$(SUBMAKE) $(CROSS) all $(addprefix $(BUILD)/aarch64/,$(ENGINE_TESTS) $(KERNEL_TESTS))
	@TEST_LAUNCHER='$(QEMU) -cpu neoverse-n1' $(RUN_TESTS) \
	    $(addprefix $(BUILD)/aarch64/,$(ENGINE_TESTS) $(KERNEL_TESTS))
	@TEST_LAUNCHER='$(QEMU) -cpu max' $(RUN_TESTS) \
	    $(addprefix $(BUILD)/aarch64/,tests/engine/model/test_forward $(KERNEL_TESTS))
	@TEST_LAUNCHER='$(QEMU) -cpu cortex-a72' $(RUN_TESTS) $(BUILD)/aarch64/tests/engine/test_engine
	+@$(SUBMAKE) all tools
	@OTHER_VITRO='$(QEMU) -cpu neoverse-n1 $(abspath $(BUILD)/aarch64/vitro)' $(RUN_TESTS) \
	    tests/cross/test_recording.py

$(SYSROOT)/unpacked: tests/support/make-sysroot
	@.ci/install full
	$(call say,ROOT,$(@D))$< $(@D) && touch $@
