# make bench-drafting [PROMPTS='a.txt b.txt']: what drafting gains with no flag, by wall time.
# The model's files, 3 GB, stay in DRAFTING_FOLDER for the next run.

PROMPTS ?= $(wildcard prompts/drafting/*.txt)
DRAFTING_MODELS ?= --model HuggingFaceTB/SmolLM2-1.7B-Instruct --drafter $(MODEL)
DRAFTING_FOLDER ?= $(BUILD)/bench/drafting

.PHONY: bench-drafting

bench-drafting: all
	@$(PYTHON) tests/bench/drafting.py $(BUILD)/vitro $(PROMPTS) $(DRAFTING_MODELS) \
	    --folder $(DRAFTING_FOLDER) $(BENCH_ARGS)
