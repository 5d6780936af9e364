/* The command line, parsed. Flags are spelled as llama.cpp spells them. */
#pragma once

#include <stdint.h>

#include "app/base/table.h"
#include "engine/base/buffer.h"
#include "engine/engine.h"

#define DEFAULT_MODEL "HuggingFaceTB/SmolLM2-360M-Instruct"

enum command {
    COMMAND_CHAT, /* or one answer, when there is a prompt */
    COMMAND_REPLAY,
    COMMAND_CHATS,
    COMMAND_TOP,
    COMMAND_REPORT,
    COMMAND_MODELS,
    COMMAND_PULL,
    COMMAND_QUANTIZE,
    COMMAND_BENCH,
    COMMAND_PERPLEXITY,
    COMMAND_INSPECT,
    COMMAND_TOKENIZE,
    COMMAND_TEMPLATE,
    COMMAND_COMPLETION,
    COMMAND_COUNT,
};

enum {
    OPTION_LIST_MAX = 32,
    OPTION_ROWS_MAX = 128,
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

/* An empty list takes its default. */
struct bench_options {
    struct text_list models;
    struct number_list prompts, generations, depths, threads, batches;
    size_t repetitions; /* 5 unless given */
    enum output_format output;
    bool kernels;
    bool no_warmup;
};

struct replay_options {
    struct text_list models; /* if empty, `model` */
    const char *junit_path;
    bool watch, record;
};

/* Where a setting came from. Each yields to those after it. */
enum option_source {
    SOURCE_DEFAULT,
    SOURCE_MODEL, /* the parameters of a model in ollama's store */
    SOURCE_CONFIG,
    SOURCE_SAVED_CHAT,
    SOURCE_USER, /* a flag, or /set */
};

struct operand_list {
    char **values;
    size_t count;
};

struct options {
    enum command command;
    bool help, version;
    bool model_given;
    bool model_on_hub;            /* -hf named it, so it is no server's name for a model */
    struct operand_list operands; /* their number suits the command */

    const char *model;           /* as typed; the default model unless given */
    const char *quant;           /* null unless given */
    const char *draft_model;     /* as typed; null unless given */
    struct engine_config engine; /* all but paths of models and the key; `isa` is a known name */

    struct sampling sampling; /* a request takes options_sampling's */
    enum thinking thinking;
    int64_t thinking_budget;                /* negative: no limit */
    uint64_t seed;                          /* drawn at random unless given; 0 in a replay */
    int64_t max_tokens;                     /* negative: no limit */
    struct text_list prompts, prompt_files; /* each repetition of the flag adds one */
    struct text_list systems, system_files;

    const char *profile_path, *trace_path;
    size_t saved_cache_megabytes;
    const char *resume; /* a chat's id; empty to pick one; null unless given */
    bool resume_latest;
    bool no_save;
    bool plain;
    bool perf; /* print the kernel table at the end */

    bool ids, no_bos;      /* tokenize */
    const char *bos, *eos; /* template */
    size_t chunks;         /* perplexity; 0: all */
    const char *html_path; /* report */
    const char *output;    /* one of the words of -o, outside bench; null unless given */
    struct bench_options bench;
    struct replay_options replay;

    uint8_t sources[OPTION_ROWS_MAX]; /* for options_source */
};

/* Fills `options` from the arguments after the program's name, which end with a null. It points
 * into them, and splits and moves some in place. False means wrong usage. */
bool options_parse(struct options *options, char **arguments, struct error *error);

/* Sets one of the chat's flags that take a number or a choice, such as "--temp", with the checks of
 * the command line. On failure `options` is untouched, and the error does not name the flag. */
bool options_set(struct options *options, const char *flag, const char *value, struct error *error);

/* The same for any of the chat's flags, but the value is only checked if a stronger source has set
 * one. It is null for a switch, and `options` may point into it. */
bool options_offer(struct options *options, enum option_source source, const char *flag,
                   char *value, struct error *error);

/* Takes back what `source` has set, so that another model's defaults can be offered. */
void options_withdraw(struct options *options, enum option_source source);

/* False for a switch of the chat. */
bool options_takes_value(const char *flag);

typedef bool text_reader(const char *path, struct buffer *text, struct error *error);

/* Appends the values of a repeated flag with `separator` between them. If `read` is not null, they
 * name the files whose texts are joined. */
bool options_join(const struct text_list *list, text_reader *read, const char *separator,
                  struct buffer *out, struct error *error);

static inline bool options_have_prompt(const struct options *options)
{
    return options->prompts.count > 0 || options->prompt_files.count > 0;
}

static inline bool options_have_system_prompt(const struct options *options)
{
    return options->systems.count > 0 || options->system_files.count > 0;
}

/* Where the value of one of the command's flags came from. */
enum option_source options_source(const struct options *options, const char *flag);

/* The settings that were made, and for the rest the model's own. */
struct sampling options_sampling(const struct options *options, const struct engine_info *model);

/* A request with the sampling, seed, length and thinking that the options ask for. */
struct engine_request options_request(const struct options *options,
                                      const struct engine_info *model);
