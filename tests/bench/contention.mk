# make bench-contention GGUF=smollm2-360m-Q8_0.gguf: the first advice, alone and beside other
# programs. It needs a quiet machine with two cores or more.

.PHONY: bench-contention

bench-contention: all
	$(if $(GGUF),,$(error name a model with GGUF=FILE; `vitro quantize` writes one))
	@$(PYTHON) tests/bench/contention.py $(BUILD)/vitro $(GGUF) $(BENCH_ARGS)
