# make bench-parallel MODELS=1.7b-Q8_0.gguf  decoding eight scripts at once, against one at a time
# make bench-ranks MODELS=8b-Q8_0.gguf       the memory of six Open MPI ranks, and their report

.PHONY: bench-parallel bench-ranks

bench-parallel bench-ranks: bench-%:
	+@$(SUBMAKE) all
	@$(PYTHON) tests/bench/$*.py --vitro $(BUILD)/vitro $(BENCH_ARGS) $(MODELS)
