/* vitro models --suggest: good models that fit this machine, and how fast each should write. */
#include "app/base/console.h"
#include "app/base/table.h"
#include "app/base/write.h"
#include "app/commands/commands.h"
#include "app/profile/ceilings.h"
#include "engine/base/quota.h"
#include "engine/base/text.h"

enum {
    LIST_VERSION = 1,
    WORKING_MB = 400, /* for scratch, the tokenizer and the cache of a short chat */
};

static const uint64_t MB = 1000000;

/* The part of the measured bandwidth that decoding reaches; see vitro-performance(7). */
static const double BANDWIDTH_SHARE = 0.8;

/* Downloads have their published sizes; the other two figures follow from the models' shapes. */
static const struct suggestion {
    const char *name, *architecture;
    uint64_t download_mb;
    uint64_t weights_mb; /* kept in memory: not Gemma's per-layer embeddings */
    uint64_t token_mb;   /* read per token: without idle experts or an untied embedding */
} suggestions[] = {
    /* The smallest comes first. */
    {DEFAULT_MODEL, "granite", 712, 375, 375},
    {"unsloth/Qwen3.5-2B-GGUF:Q4_K_M", "qwen35", 1281, 1270, 1270},
    {"ggml-org/SmolLM3-3B-GGUF:Q4_K_M", "smollm3", 1915, 1910, 1910},
    {"unsloth/Qwen3.5-4B-GGUF:Q4_K_M", "qwen35", 2741, 2730, 2730},
    {"unsloth/gemma-4-E2B-it-GGUF:Q4_K_M", "gemma4", 3107, 1470, 1470},
    {"unsloth/gemma-4-E4B-it-GGUF:Q4_K_M", "gemma4", 4977, 2990, 2990},
    {"unsloth/Qwen3.5-9B-GGUF:Q4_K_M", "qwen35", 5681, 5670, 5100},
    {"ggml-org/gpt-oss-20b-GGUF:MXFP4", "gpt-oss", 12110, 12100, 2580},
    {"unsloth/gemma-4-26B-A4B-it-GGUF:UD-Q4_K_M", "gemma4", 16948, 16930, 3550},
    {"unsloth/Qwen3.6-35B-A3B-GGUF:UD-Q4_K_M", "qwen35moe", 22135, 22120, 2730},
};

struct machine_budget {
    struct headroom headroom;
    uint64_t bandwidth; /* bytes a second; zero if unknown */
};

static uint64_t available_memory(const struct machine_budget *machine)
{
    return size_min(machine->headroom.resident, machine->headroom.reservable);
}

static uint64_t needed_memory(const struct suggestion *model)
{
    return (model->weights_mb + WORKING_MB) * MB;
}

/* The whole file takes address space, even what is never read. */
static bool fits(const struct suggestion *model, const struct machine_budget *machine)
{
    return needed_memory(model) <= machine->headroom.resident &&
           (model->download_mb + WORKING_MB) * MB <= machine->headroom.reservable;
}

static double tokens_per_second(const struct suggestion *model,
                                const struct machine_budget *machine)
{
    return BANDWIDTH_SHARE * (double)machine->bandwidth / (double)(model->token_mb * MB);
}

static void add_row(struct table *table, const struct suggestion *model,
                    const struct machine_budget *machine)
{
    TABLE_CELLS(table, model->name, text_of_size(model->download_mb * MB).text,
                text_of_size(needed_memory(model)).text);
    double speed = tokens_per_second(model, machine);
    if (machine->bandwidth > 0)
        table_cell(table, "~%.*f", speed < 2 ? 1 : 0, speed);
    else
        table_cell(table, "?");
}

static void append_explanation(struct buffer *out, const struct machine_budget *machine)
{
    buffer_printf(out,
                  "\nThese fit the %s of memory available. Larger ones tend to know more.\n"
                  "Give a name to vitro -hf to chat, or to vitro pull to download it.\n",
                  text_of_size(available_memory(machine)).text);
    if (machine->bandwidth > 0)
        buffer_printf(out,
                      "TOK/S is an estimate for a short chat, from the %s/s of memory bandwidth\n"
                      "measured here; vitro bench -m NAME gives the real speed.\n",
                      text_of_size(machine->bandwidth).text);
    else
        buffer_append_text(out,
                           "The memory bandwidth could not be measured, so speed is unknown.\n");
}

static void append_table(struct buffer *out, const struct machine_budget *machine)
{
    if (!fits(&suggestions[0], machine)) {
        console_note("no model to suggest fits the %s of memory available",
                     text_of_size(available_memory(machine)).text);
        return;
    }
    struct table table = {0};
    TABLE_CELLS(&table, "NAME", "DOWNLOAD", "MEMORY", "TOK/S");
    table_end_headings(&table);
    for (size_t i = 0; i < COUNT_OF(suggestions); i++)
        if (fits(&suggestions[i], machine))
            add_row(&table, &suggestions[i], machine);
    table_append_text(&table, (struct table_layout){.gap = 2, .left_columns = 1}, out);
    append_explanation(out, machine);
}

static json_t *json_of_suggestion(const struct suggestion *model,
                                  const struct machine_budget *machine)
{
    uint64_t size = model->download_mb * MB, token_bytes = model->token_mb * MB;
    double speed = tokens_per_second(model, machine);
    return json_pack("{ss ss sI sI sI so}", "name", model->name, "architecture",
                     model->architecture, "size", (json_int_t)size, "memory",
                     (json_int_t)needed_memory(model), "bytes_per_token", (json_int_t)token_bytes,
                     "estimated_tokens_per_second",
                     machine->bandwidth > 0 ? json_real(speed) : json_null());
}

static void append_json(struct buffer *out, const struct machine_budget *machine)
{
    json_t *models = json_array();
    for (size_t i = 0; i < COUNT_OF(suggestions); i++)
        if (fits(&suggestions[i], machine))
            models = json_with_item(models, json_of_suggestion(&suggestions[i], machine));
    json_t *bandwidth =
        machine->bandwidth > 0 ? json_integer((json_int_t)machine->bandwidth) : json_null();
    write_json(out,
               json_pack("{ss si sI so so}", "format", "vitro-suggestions", "version", LIST_VERSION,
                         "memory", (json_int_t)available_memory(machine), "bandwidth", bandwidth,
                         "models", models),
               LAYOUT_INDENTED);
}

enum status command_suggest(const struct options *options, struct error *error)
{
    if (options->operands.count > 0)
        return FAIL_USAGE(error, "unexpected argument '%s' after vitro models --suggest",
                          options->operands.values[0]);
    struct machine_budget machine = {.headroom = quota_headroom()};
    machine.bandwidth = ceilings_memory_bandwidth();
    struct buffer out = {0};
    if (strcmp(options->output, "json") == 0)
        append_json(&out, &machine);
    else
        append_table(&out, &machine);
    return write_buffer(&out, error) ? STATUS_DONE : STATUS_FAILED;
}
