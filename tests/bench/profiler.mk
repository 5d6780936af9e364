# make bench-profiler GGUF=smollm2-135m-Q8_0.gguf [BENCH_ARGS=--short]
# The profile's unexplained time, its agreement with `perf record`, and what its counters cost.

COUNTER_COST := $(BUILD)/tests/bench/counter_cost

.PHONY: bench-profiler

$(COUNTER_COST): override LDFLAGS += -Wl,--wrap=pool_run

bench-profiler:
	$(if $(GGUF),,$(error name a model with GGUF=FILE; `vitro quantize` writes one))
	@.ci/install test
	+@$(SUBMAKE) all $(COUNTER_COST)
	@$(PYTHON) tests/bench/profiler.py --vitro $(BUILD)/vitro --counter-cost $(COUNTER_COST) \
	    $(BENCH_ARGS) $(GGUF)
