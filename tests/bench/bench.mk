# make bench PEER='path/to/llama-bench ...' [MODELS='a.gguf b.gguf'] [BENCH_ARGS='-d 4096']
# Alternates vitro with each peer and prints the ratios. With no PEER, it times vitro's kernels.

.PHONY: bench

bench:
	@.ci/install test
	+@$(SUBMAKE) all
ifeq ($(strip $(PEER)),)
	@$(BUILD)/vitro bench --kernels $(BENCH_ARGS)
else
	@$(PYTHON) tests/bench/compare.py --vitro $(BUILD)/vitro $(PEER:%=--peer %) $(BENCH_ARGS) $(MODELS)
endif
