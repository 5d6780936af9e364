/* The command line, parsed. Flags are spelled as llama.cpp spells them. */
#pragma once

#include <stdint.h>

#include "engine/base/error.h"
#include "engine/config.h"
#include "engine/sample/sampling.h"

enum command {
    COMMAND_CHAT, /* or one answer, when there is a prompt */
    COMMAND_PULL,
    COMMAND_QUANTIZE,
    COMMAND_BENCH,
    COMMAND_PERPLEXITY,
    COMMAND_INSPECT,
    COMMAND_TOKENIZE,
    COMMAND_TEMPLATE,
    COMMAND_COUNT,
};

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
    enum command command;
    bool help, version;
    struct text_list operands; /* their number suits the command */
    const char *model;         /* as typed; the default model unless given */
    bool model_given;
    const char *quant;           /* null unless given */
    struct engine_config engine; /* all but model_path; `isa` is a name that vitro knows */
    struct sampling sampling;
    uint64_t seed;      /* drawn at random unless given */
    int64_t max_tokens; /* negative: no limit */
    const char *prompt, *prompt_file;
    const char *system, *system_file;
    const char *profile_path;
    bool plain;
    bool perf;             /* print the kernel table at the end */
    bool ids, no_bos;      /* tokenize */
    const char *bos, *eos; /* template */
    size_t chunks;         /* perplexity; 0: all */
    struct bench_options bench;
};

/* Fills `options` from the arguments after the program's name, which end with a null. It points
 * into them, and splits some in place. False means wrong usage. */
bool options_parse(struct options *options, char **arguments, struct error *error);

/* Sets one numeric flag of the chat, such as "--temp", with the checks of the command line. On
 * failure `options` is untouched, and the error does not name the flag. */
bool options_set(struct options *options, const char *flag, const char *value, struct error *error);
