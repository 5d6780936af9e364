# make bench-monitor [BENCH_ARGS='--rounds 20' or --short]: what the visible monitor and an idle chat cost.

MONITOR_MODEL ?= $(MODEL)

.PHONY: bench-monitor

bench-monitor: all
	@$(PYTHON) tests/bench/monitor.py $(BUILD)/vitro $(MONITOR_MODEL) $(BENCH_ARGS)
