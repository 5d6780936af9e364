# make bench-scaling [BENCH_ARGS='--least --machines v1-64']
# The modelled time of forward passes on 16, 64 and 192 cores, against the ideal.

.PHONY: bench-scaling

bench-scaling: $(SCALING)
	@$(PYTHON) -B tests/bench/scaling.py $(SCALING) $(BENCH_ARGS)
