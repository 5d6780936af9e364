# make bench-tokenizer [VOCABULARIES='checkpoint-folder sentencepiece.gguf']: vitro against the
# tokenizers package on one thread, and how its time grows on runs of one character.

VOCABULARIES ?= $$($(BUILD)/vitro pull $(MODEL)) $(wildcard ../shared/data/vocab/*-spm.gguf)

.PHONY: bench-tokenizer

bench-tokenizer: all
	+@$(SUBMAKE) $(ORACLE_VENV)/installed
	@PYTHONPATH=tests/oracle $(ORACLE_VENV)/bin/python tests/bench/tokenizer.py $(BUILD)/vitro $(VOCABULARIES)
