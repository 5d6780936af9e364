# make bench-noise [BENCH_ARGS=--judge]: how often vitro bench and vitro report claim a difference
# that is not there, and how often they find a real one. About three minutes.
# The files stay in NOISE_FOLDER, and --judge compares them again without timing anything.

NOISE_FOLDER ?= $(BUILD)/bench/noise

.PHONY: bench-noise

bench-noise: all
	@$(PYTHON) -B tests/bench/noise.py $(BUILD)/vitro $(NOISE_FOLDER) $(BENCH_ARGS)
