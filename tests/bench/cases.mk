# make bench-cases MODELS=350m-Q8_0.gguf  200 cases in one run, against a run for each

.PHONY: bench-cases

bench-cases:
	+@$(SUBMAKE) all
	@$(PYTHON) tests/bench/cases.py --vitro $(BUILD)/vitro $(BENCH_ARGS) $(MODELS)
