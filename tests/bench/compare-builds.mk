# make compare-builds [COMPILERS='gcc clang'] [LEVELS='-O2 -O3'] [MODEL=...] [BENCH_ARGS='-n 64']
# One report on every build with every instruction set of this CPU, held against the first build's
# portable kernels. The profiles and report.html are left in build/compare/.

COMPILERS ?= gcc clang
LEVELS ?= -O2 -O3

.PHONY: compare-builds

compare-builds:
	@.ci/install build
	@for cc in $(COMPILERS); do command -v $$cc >/dev/null || \
	    { echo "$$cc is not installed; name your compilers in COMPILERS" >&2; exit 1; }; done
	+@for cc in $(COMPILERS); do for level in $(LEVELS); do \
	    $(SUBMAKE) BUILD=$(BUILD)/compare/$${cc##*/}$$level CC=$$cc CFLAGS="$$level -g" all >&2 || exit; \
	done; done
	@$(PYTHON) tests/bench/compare_builds.py \
	    $(foreach cc,$(notdir $(COMPILERS)),$(LEVELS:%=--build $(BUILD)/compare/$(cc)%)) \
	    -m $(MODEL) $(BENCH_ARGS)
