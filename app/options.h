/* The command line, parsed. Flags are spelled as llama.cpp spells them. */
#pragma once

#include <stdint.h>

#include "engine/base/error.h"
#include "engine/config.h"
#include "engine/sample/sampling.h"

enum {
    OPTION_LIST_MAX = 32
};

/* "1,2,4", or the flag given several times. */
struct number_list {
    size_t values[OPTION_LIST_MAX];
    size_t count;
};

struct text_list {
    const char *values[OPTION_LIST_MAX];
    size_t count;
};

enum output_format {
    OUTPUT_MARKDOWN,
    OUTPUT_CSV,
    OUTPUT_JSON,
};

/* An empty list takes its default. */
struct bench_options {
    struct text_list models;
    struct number_list prompts, generations, depths, threads, batches;
    size_t repetitions; /* 5 unless given */
    enum output_format output;
    bool kernels;
    bool no_warmup;
};

struct options {
    struct text_list operands;   /* their number suits the command */
    const char *model;           /* as typed; the default model unless given */
    const char *quant;           /* null unless given */
    struct engine_config engine; /* all but model_path; `isa` is a name that vitro knows */
    struct sampling sampling;
    uint64_t seed;      /* drawn at random unless given */
    int64_t max_tokens; /* negative: no limit */
    const char *prompt, *prompt_file;
    const char *system, *system_file;
    const char *profile_path;
    bool plain;
    bool ids, no_bos;      /* tokenize */
    const char *bos, *eos; /* template */
    size_t chunks;         /* perplexity; 0: all */
    struct bench_options bench;
};
