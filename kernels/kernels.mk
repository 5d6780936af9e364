# Which kernel folders the target's architecture has, and the flags that each is compiled with.
# Only these folders get instruction-set flags, so the binary starts on any CPU of its kind.

ARCHITECTURE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))

FLAGS_kernels/avx2/ := -mavx2 -mfma -mf16c
FOLDERS_x86_64 := avx2

KERNEL_SOURCES := $(wildcard kernels/*.c \
    $(foreach folder,quant portable $(FOLDERS_$(ARCHITECTURE)),kernels/$(folder)/*.c))

# $(call isa_flags,FILE)
isa_flags = $(FLAGS_$(dir $(1)))
