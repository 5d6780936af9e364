# make fuzz [ONLY=WORD] [FUZZ_SECONDS=600]: each parser under libFuzzer, ASan and UBSan.
# make fuzz-coverage [ONLY=WORD]: the functions that its inputs reach only in part, or not at all.
#
# A target is fuzz_NAME.c. seed_NAME.py writes its first inputs into the folder that it is given,
# and NAME.dict, if there is one, lists its words. Inputs and findings are kept in build/fuzz.

FUZZ_SECONDS ?= 600
FUZZ_CC ?= clang-14

FUZZ_NAMES := $(patsubst tests/fuzz/fuzz_%.c,%,$(call only,$(wildcard tests/fuzz/fuzz_*.c)))
FUZZ_BUILD := BUILD=$(BUILD)/fuzz CC=$(FUZZ_CC) CFLAGS='-O1 -g' \
              SANITIZE='-fsanitize=address,undefined -fno-sanitize-recover=all' \
              COVERAGE=-fsanitize=fuzzer-no-link LDFLAGS=-fsanitize=fuzzer
FUZZ_RUN = $(FIXED_ADDRESSES) $(BUILD)/fuzz/tests/fuzz/fuzz_$* $(BUILD)/fuzz/inputs/$* -timeout=20 \
           -artifact_prefix=$(BUILD)/fuzz/$*- $(addprefix -dict=,$(wildcard tests/fuzz/$*.dict))

# The kernels branch on sizes alone, and tracing them would only slow the search.
$(BUILD)/kernels/%.o: override COVERAGE :=

.PHONY: fuzz fuzz-coverage fuzz-build

fuzz: $(FUZZ_NAMES:%=fuzz-run-%)
fuzz-coverage: $(FUZZ_NAMES:%=fuzz-coverage-%)

fuzz-build:
	@.ci/install fuzz
	+@$(SUBMAKE) all tools
	+@$(SUBMAKE) $(FUZZ_BUILD) $(FUZZ_NAMES:%=$(BUILD)/fuzz/tests/fuzz/fuzz_%)

fuzz-seed-%: fuzz-build
	@mkdir -p $(BUILD)/fuzz/inputs/$*
	@$(call test_environment,$(BUILD)) PYTHONPATH=tests/e2e $(PYTHON) -B tests/fuzz/seed_$*.py \
	    $(BUILD)/fuzz/inputs/$*

fuzz-run-%: fuzz-seed-%
	$(call say,FUZZ,$*)$(FUZZ_RUN) -max_total_time=$(FUZZ_SECONDS) >$(BUILD)/fuzz/$*.log 2>&1 || \
	    { tail -n 60 $(BUILD)/fuzz/$*.log; exit 1; }
	@grep DONE $(BUILD)/fuzz/$*.log

fuzz-coverage-%: fuzz-seed-%
	@$(FUZZ_RUN) -runs=0 -print_coverage=1 2>&1 | awk '/COVERED_FUNC/ && \
	    split($$5, edges, "/") && edges[1] < edges[2] { print $$7, $$6, $$5 }' | sort -V
