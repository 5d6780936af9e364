# make bench-scale [WORKS=...]     the CPU time and memory of ten times each input
# make bench-crowding [MODEL=...]  the speed with four threads on each core, beside that with one

.PHONY: bench-scale bench-crowding

bench-scale: all tools
	@$(PYTHON) tests/bench/scale.py $(BUILD)/vitro $(BUILD)/tests/support/tools/tiny_model $(WORKS)

bench-crowding: all
	@$(BUILD)/vitro bench -m $(MODEL) -p 256 -n 64 -t $$(nproc),$$((4 * $$(nproc)))
