/* The values of the flags, grouped by who uses them. option_table.c describes the flags. */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "app/base/table.h"
#include "engine/base/buffer.h"
#include "engine/engine.h"

#define DEFAULT_MODEL "ibm-granite/granite-4.0-350m"

enum command {
    COMMAND_CHAT, /* or one answer, when there is a prompt */
    COMMAND_REPLAY,
    COMMAND_SERVE,
    COMMAND_CHATS,
    COMMAND_TOP,
    COMMAND_REPORT,
    COMMAND_MODELS,
    COMMAND_PULL,
    COMMAND_QUANTIZE,
    COMMAND_BENCH,
    COMMAND_TUNE,
    COMMAND_PERPLEXITY,
    COMMAND_INSPECT,
    COMMAND_TOKENIZE,
    COMMAND_TEMPLATE,
    COMMAND_COMPLETION,
    COMMAND_COUNT,
};

enum {
    OPTION_LIST_MAX = 32,
    OPTION_ROWS_MAX = 192,
    OPTION_WORD_MAX = 16,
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

struct operand_list {
    char **values;
    size_t count;
};

/* Where a value came from, weakest first. Tuned settings count as defaults, and a role has the
 * source of --role. */
enum option_source {
    SOURCE_DEFAULT,
    SOURCE_MODEL, /* the parameters of a model in ollama's store */
    SOURCE_CONFIG,
    SOURCE_SAVED_CHAT,
    SOURCE_USER, /* a flag, or /set */
};

/* The first member of each group of options. Read it with option_source_of. */
struct option_sources {
    uint8_t by_row[OPTION_ROWS_MAX];
};

/* Which model to run, and how. It owns its strings and is copied by assignment. An empty string is
 * one that was not given. */
struct model_choice {
    struct option_sources sources;
    char name[PATH_MAX]; /* as typed; the default model unless `given` */
    bool given;
    bool on_hub; /* named by -hf, so it is not a server's name for a model */
    char quant[PATH_MAX], draft[PATH_MAX], template_path[PATH_MAX], api_url[PATH_MAX];
    char isa[OPTION_WORD_MAX];
    struct engine_config engine; /* without its strings; model_choice_config adds them */
};

/* How replies are generated: what /set changes. */
struct generation_settings {
    struct option_sources sources;
    struct sampling sampling; /* only the fields that have a source apply */
    enum thinking reasoning;
    int64_t reasoning_budget;               /* negative: no limit */
    char reasoning_effort[OPTION_WORD_MAX]; /* empty unless given */
    char template_kwargs[PATH_MAX];         /* a JSON object on one line; empty unless given */
    struct stop_list stops;
    int64_t max_tokens; /* negative: no limit */
    uint64_t seed;      /* random unless given; 0 in a replay */
    bool always_seeded; /* a server is sent the seed even if it was not given */
};

/* A text that is given directly or in files. Each repetition of a flag adds a part. */
struct text_option {
    struct text_list texts, files;
};

/* The form of the answers. At most one is given; the others are null or false. */
struct schema_options {
    const char *json_schema, *json_schema_path, *regex;
    bool any_object;
};

struct tool_options {
    char built_in[OPTION_WORD_MAX]; /* files or none; empty unless given */
    struct text_list mcp_configs;
    struct text_list allowed; /* the names of tools that run unasked */
};

/* For every command that opens a session. */
struct session_options {
    struct text_option system;
    const char *role;                /* null unless given */
    const struct role *applied_role; /* set by role_apply_flag */
    struct schema_options schema;
    struct tool_options tools;
    const char *profile_path, *trace_path;
    bool timed; /* the run is a benchmark, even if no profile is asked for */
    bool perf;  /* print the kernel table at the end */
    bool no_save;
    bool no_tuned;
};

struct chat_options {
    const char *resume; /* a chat's id; empty to pick one; null unless given */
    bool resume_latest, plain;
    bool single_turn, interactive;
    bool no_idle_prefill;
    char color[OPTION_WORD_MAX];            /* on, off or auto; empty unless given */
    char reasoning_format[OPTION_WORD_MAX]; /* empty unless given */
    size_t saved_cache_megabytes;
};

/* An empty list takes its default. */
struct bench_options {
    struct text_list models;
    struct number_list prompts, generations, depths, threads, batches;
    size_t repetitions;
    enum table_format output;
    bool kernels, bandwidth, no_warmup;
    const char *baseline; /* null unless given */
};

struct replay_options {
    struct text_list models; /* if empty, the default model */
    const char *junit_path, *csv_path, *html_path;
    const char *cases_path, *min_pass; /* null unless given */
    size_t repeats;                    /* zero unless given */
    bool watch, record;
};

enum { SERVE_QUEUE_MAX = 256 };

struct serve_options {
    const char *host;
    size_t port;
    const char *alias, *key_path; /* null unless given */
    struct text_list hosts, origins;
    size_t queue; /* the requests that may wait */
    size_t shutdown_seconds;
};

/* Outside `model`, strings point into the arguments or the config file's text. */
struct options {
    struct option_sources sources;
    enum command command;
    bool help, version;
    struct operand_list operands; /* their number suits the command */
    char output[OPTION_WORD_MAX]; /* the word after -o, except for bench; or empty */
    struct text_option prompt;
    const char *hub_file; /* null unless given; the model's name then ends with it */
    bool escape;          /* the texts of -p and -sys had their escapes decoded */
    bool wants_gpu;
    const char *projector; /* null unless given */

    struct model_choice model;
    struct generation_settings generation;
    struct session_options session;

    struct chat_options chat;
    struct {
        const char *path; /* null unless given */
        bool read_only;
    } prompt_cache;
    struct {
        bool code, all_code;
    } answer;
    struct bench_options bench;
    struct replay_options replay;
    struct serve_options serve;
    struct {
        bool suggest;
    } models;
    struct {
        bool ids, no_bos;
    } tokenize;
    struct {
        const char *bos, *eos, *tools_path;
    } template;
    struct {
        size_t chunks;    /* 0: all */
        const char *base; /* null unless given */
    } perplexity;
    struct {
        size_t seconds; /* 0 unless given */
        bool save, list, forget;
    } tune;
    struct {
        const char *html_path;
    } report;
};

static inline bool text_option_given(const struct text_option *option)
{
    return option->texts.count > 0 || option->files.count > 0;
}
