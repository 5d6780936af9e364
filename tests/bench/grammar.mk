# make bench-grammar [CHECKPOINT=folder]: the cost of a mask and of compiling a schema, against
# llguidance's, on one vocabulary and the real schemas in ../shared/data/schemas.

CHECKPOINT ?= $$($(BUILD)/vitro pull ibm-granite/granite-4.0-350m)

.PHONY: bench-grammar

bench-grammar:
	+@$(SUBMAKE) all tools $(ORACLE_VENV)/installed
	@$(call test_environment,$(BUILD)) PYTHONPATH=tests/oracle $(ORACLE_VENV)/bin/python -B \
	    tests/bench/grammar.py $(CHECKPOINT)
