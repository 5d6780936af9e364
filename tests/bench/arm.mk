# make bench-arm [BENCH_ARGS='--cpu V1 --only Q4_K']: the Arm kernels' speed in llvm-mca's models of four
# cores. It needs no Arm machine.

ARM_BUILD := $(BUILD)/bench-arm
ARM_PROGRAM := tests/bench/one_call

.PHONY: bench-arm

bench-arm:
	@.ci/install arm
	+@$(SUBMAKE) BUILD=$(ARM_BUILD) CC=aarch64-linux-gnu-gcc CFLAGS=-O2 LIBRARY_FLAGS= \
	    $(ARM_BUILD)/$(ARM_PROGRAM)
	@$(PYTHON) tests/bench/arm.py $(ARM_BUILD)/$(ARM_PROGRAM) $(BENCH_ARGS)

# Static and not position-independent, so that a trace's addresses are those in the file.
$(BUILD)/$(ARM_PROGRAM): $(BUILD)/$(ARM_PROGRAM).o \
    $(patsubst %.c,$(BUILD)/%.o,$(filter-out kernels/blas.c,$(KERNEL_SOURCES)))
	$(call say,LINK,$@)$(CC) -static $^ -lm -o $@
