# make bench-screen: how soon the full screen answers a key, Enter and Ctrl-C, and what a frame costs.

TYPING_MODEL ?= HuggingFaceTB/SmolLM2-360M-Instruct
PREFILL_MODEL ?= bartowski/Meta-Llama-3.1-8B-Instruct-GGUF

.PHONY: bench-screen

bench-screen: all $(BUILD)/tests/bench/frames
	@$(PYTHON) tests/bench/screen.py $(BUILD)/vitro $(BUILD)/tests/bench/frames \
	    --typing-model $(TYPING_MODEL) --prefill-model $(PREFILL_MODEL) $(BENCH_ARGS)
