# make bench-drafting [PROMPTS='a.txt b.txt']: what drafting gains, by wall time.

PROMPTS ?= $(wildcard prompts/drafting/*.txt)
DRAFTING_MODELS ?= --model HuggingFaceTB/SmolLM2-1.7B-Instruct --drafter $(MODEL)

.PHONY: bench-drafting

bench-drafting: all
	@$(PYTHON) tests/bench/drafting.py $(BUILD)/vitro $(PROMPTS) $(DRAFTING_MODELS) $(BENCH_ARGS)
