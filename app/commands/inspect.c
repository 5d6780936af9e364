/* vitro inspect: what a model file holds and what running it takes, then its keys, its tensors and
 * its chat template. */
#include <stdio.h>
#include <stdlib.h>

#include "app/commands/commands.h"
#include "app/hub/fitness.h"
#include "app/hub/locate.h"
#include "app/one_line.h"
#include "app/report/ceilings.h"
#include "engine/base/text.h"
#include "engine/model/cache.h"

enum {
    LABEL_COLUMNS = 14,
    VALUE_SIZE_MAX = 60, /* bytes of a long text that are shown */
};

static void append_cell(struct buffer *out, const char *text, size_t columns)
{
    buffer_append_text(out, "  ");
    one_line_append(out, span_of(text));
    buffer_printf(out, "%*s  ", (int)(columns - strlen(text)), "");
}

static void append_value(struct buffer *out, const struct metadata_entry *entry)
{
    struct buffer value = {0};
    metadata_describe(entry, &value);
    struct span shown = buffer_span(&value);
    if (shown.size > VALUE_SIZE_MAX)
        shown.size = text_valid_length((struct span){shown.data, VALUE_SIZE_MAX});
    one_line_append(out, shown);
    if (shown.size < value.size)
        buffer_printf(out, "... (%zu bytes)", value.size);
    buffer_append_text(out, "\n");
    out->failed |= value.failed;
    buffer_free(&value);
}

static void append_label(struct buffer *out, const char *label)
{
    buffer_printf(out, "%-*s", LABEL_COLUMNS, label);
}

static void append_labelled_key(struct buffer *out, const char *label,
                                const struct model_file *file, const char *key)
{
    const struct metadata_entry *entry = metadata_find(file->metadata, key);
    if (!entry)
        return;
    append_label(out, label);
    append_value(out, entry);
}

static void append_totals(struct buffer *out, const struct model_file *file)
{
    size_t counts[QUANT_TYPE_LIMIT] = {0}, sizes[QUANT_TYPE_LIMIT] = {0}, weights = 0, size = 0;
    for (size_t i = 0; i < file->tensor_count; i++) {
        const struct tensor *tensor = &file->tensors[i];
        counts[tensor->format->type]++;
        sizes[tensor->format->type] += tensor->size;
        weights += tensor_weights(tensor);
        size += tensor->size;
    }
    if (weights == 0)
        return;
    append_label(out, "weights");
    buffer_printf(out, "%zu in %s, %.2f bits each\n", weights, text_of_size(size).text,
                  8 * (double)size / (double)weights);
    for (uint32_t type = 0; type < QUANT_TYPE_LIMIT; type++)
        if (counts[type] > 0)
            buffer_printf(out, "  %-*s%s in %zu tensor%s\n", LABEL_COLUMNS - 2,
                          quant_type_name(type), text_of_size(sizes[type]).text, counts[type],
                          counts[type] == 1 ? "" : "s");
}

static void append_summary(struct buffer *out, const struct model_file *file)
{
    append_label(out, "path");
    one_line_append(out, span_of(file->path));
    buffer_append_text(out, "\n");
    append_labelled_key(out, "name", file, "general.name");
    append_labelled_key(out, "architecture", file, "general.architecture");
    append_label(out, "format");
    buffer_printf(out, "%s, %s\n", file->is_checkpoint ? "safetensors checkpoint" : "GGUF",
                  model_file_format_name(file));
    append_totals(out, file);
}

static void append_verdict(struct buffer *out, const struct model_file *file)
{
    static const char *const answers[] = {
        [FIT_NOT] = "no: ", [FIT_FOR_TEXT] = "not as a chat: ", [FIT_FOR_CHAT] = "yes"};
    struct error reason = {0};
    enum fitness fitness = fitness_judge(file, &reason);
    append_label(out, "runs");
    buffer_append_text(out, answers[fitness]);
    one_line_append(out, span_of(reason.message));
    buffer_append_text(out, "\n");
}

static void append_shape(struct buffer *out, const struct shape *shape)
{
    append_label(out, "shape");
    buffer_printf(out, "%zu layers, width %zu, %zu heads of %zu (%zu for KV), %zu tokens\n",
                  shape->layers, shape->width, shape->heads, shape->head_size, shape->kv_heads,
                  shape->vocabulary);
    if (shape->experts > 0) {
        append_label(out, "experts");
        buffer_printf(out, "%zu of %zu for each token\n", shape->experts_used, shape->experts);
    }
    if (shape->window > 0) {
        append_label(out, "window");
        buffer_printf(out, "%zu tokens\n", shape->window);
    }
}

static void append_memory(struct buffer *out, uint64_t weights, uint64_t cache)
{
    uint64_t memory = fitness_memory();
    append_label(out, "memory");
    buffer_printf(out, "%s: %s of weights, and %s of cache when it is full\n",
                  text_of_size(weights + cache).text, text_of_size(weights).text,
                  text_of_size(cache).text);
    append_label(out, "");
    bool fits = weights + cache <= memory;
    buffer_printf(out, "%s the %s here%s\n", fits ? "fits in" : "more than",
                  text_of_size(memory).text,
                  !fits && weights < memory ? "; lower -c, or give -ctk q8_0 -ctv q8_0" : "");
}

static void append_ceiling(struct buffer *out, uint64_t token_bytes)
{
    uint64_t bandwidth = ceilings_memory_bandwidth();
    append_label(out, "decode");
    buffer_printf(out, "%s read for each token", text_of_size(token_bytes).text);
    if (bandwidth > 0)
        buffer_printf(out, ": at most %.1f tokens/s at the %s/s here",
                      (double)bandwidth / (double)token_bytes, text_of_size(bandwidth).text);
    buffer_append_text(out, "\n");
}

static void append_needs(struct buffer *out, const struct model_file *file,
                         const struct engine_config *config)
{
    struct model_facts facts;
    struct error ignored; /* the verdict has it */
    if (!model_check(file, &facts, &ignored))
        return;
    append_shape(out, &facts.shape);
    size_t context = config->context ? config->context : facts.shape.trained_context;
    append_label(out, "context");
    buffer_printf(out, "%zu tokens (trained for %zu)\n", context, facts.shape.trained_context);
    append_memory(out, fitness_weights_size(file),
                  cache_size(&facts.shape, context, config->key_type, config->value_type));
    append_ceiling(out, facts.token_bytes);
}

static void append_template(struct buffer *out, const struct metadata *metadata)
{
    struct span source = {0};
    struct error ignored; /* the verdict has it */
    if (!metadata_get_text(metadata, "tokenizer.chat_template", &source, &ignored) ||
        source.size == 0)
        return;
    buffer_append_text(out, "\nchat template\n");
    text_append_printable(out, source);
    if (source.data[source.size - 1] != '\n')
        buffer_append_text(out, "\n");
}

static void append_keys(struct buffer *out, const struct metadata *metadata)
{
    size_t columns = 0;
    for (size_t i = 0; i < metadata->count; i++)
        columns = size_max(columns, strlen(metadata->entries[i].key));
    buffer_printf(out, "\nmetadata (%zu)\n", metadata->count);
    for (size_t i = 0; i < metadata->count; i++) {
        append_cell(out, metadata->entries[i].key, columns);
        append_value(out, &metadata->entries[i]);
    }
}

static void append_tensors(struct buffer *out, const struct model_file *file)
{
    size_t columns = 0;
    for (size_t i = 0; i < file->tensor_count; i++)
        columns = size_max(columns, strlen(file->tensors[i].name));
    buffer_printf(out, "\ntensors (%zu)\n", file->tensor_count);
    for (size_t i = 0; i < file->tensor_count; i++) {
        const struct tensor *tensor = &file->tensors[i];
        append_cell(out, tensor->name, columns);
        buffer_printf(out, "%-6s  %6s  %zu", tensor->format->name, text_of_size(tensor->size).text,
                      tensor->dims[0]);
        for (size_t dim = 1; dim < tensor->rank; dim++)
            buffer_printf(out, " x %zu", tensor->dims[dim]);
        buffer_append_text(out, "\n");
    }
}

static bool print_model(const struct model_file *file, const struct engine_config *config,
                        struct error *error)
{
    struct buffer out = {0};
    append_summary(&out, file);
    append_verdict(&out, file);
    append_needs(&out, file, config);
    append_keys(&out, file->metadata);
    append_tensors(&out, file);
    append_template(&out, file->metadata);
    bool ok = !out.failed || FAIL_MEMORY(error);
    if (ok)
        fputs(buffer_text(&out), stdout);
    buffer_free(&out);
    return ok;
}

enum status command_inspect(const struct options *options, struct error *error)
{
    char *path = locate_source(options->model, error);
    struct model_file *file = path ? model_file_open(path, error) : NULL;
    bool ok = file && print_model(file, &options->engine, error);
    model_file_close(file);
    free(path);
    return ok ? STATUS_DONE : STATUS_FAILED;
}
