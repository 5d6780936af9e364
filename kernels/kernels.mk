# Which kernel folders the target's architecture has, and the flags that each is compiled with.
# Only these folders get instruction-set flags, so the binary starts on any CPU of its kind.

ARCHITECTURE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))

FLAGS_kernels/avx2/ := -mavx2 -mfma -mf16c
FLAGS_kernels/avxvnni/ := $(FLAGS_kernels/avx2/) -mavxvnni
FLAGS_kernels/avx512/ := $(FLAGS_kernels/avx2/) -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni
FLAGS_kernels/neon/ := -march=armv8.2-a+dotprod
FLAGS_kernels/i8mm/ := $(FLAGS_kernels/neon/)+i8mm
FOLDERS_x86_64 := avx2 avxvnni avx512
FOLDERS_aarch64 := neon i8mm

KERNEL_SOURCES := $(wildcard kernels/*.c \
    $(foreach folder,quant portable $(FOLDERS_$(ARCHITECTURE)),kernels/$(folder)/*.c))

# $(call isa_flags,FILE)
isa_flags = $(FLAGS_$(dir $(1)))
