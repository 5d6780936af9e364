# make bench-scale                 what ten times the attachment, script, chat and store cost
# make bench-crowding [MODEL=...]  the speed with four threads on each core, beside that with one

.PHONY: bench-scale bench-crowding

bench-scale: all tools
	@$(PYTHON) tests/bench/scale.py $(BUILD)/vitro $(BUILD)/tests/support/tools/tiny_model

bench-crowding: all
	@$(BUILD)/vitro bench -m $(MODEL) -p 256 -n 64 -t $$(nproc),$$((4 * $$(nproc)))
