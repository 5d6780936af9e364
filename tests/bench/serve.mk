# make bench-serve [SERVE_MODEL=model.gguf] [PEER='path/to/llama-batched-bench path/to/llama-server']
# Eight clients against one, one against vitro -p, and eight against each peer. A peer needs a GGUF
# file, and should be a native build of llama.cpp or of a fork.

SERVE_MODEL ?= $(PROMPTS_MODEL)

.PHONY: bench-serve

bench-serve: all
	@$(PYTHON) tests/bench/serve.py $(BUILD)/vitro $(SERVE_MODEL) $(PEER:%=--peer %) $(BENCH_ARGS)
