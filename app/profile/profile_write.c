#include "app/profile/profile_file.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/base/launcher.h"
#include "app/base/output_file.h"
#include "app/base/version.h"
#include "app/profile/fields.h"
#include "engine/profile/advice.h"

bool profile_file_take(struct profile_file *record, const struct profile *profile, uint64_t seed,
                       struct error *error)
{
    struct launch launch = launcher_read();
    *record = (struct profile_file){
        .origin = {.vitro = VITRO_VERSION,
                   .launched = launch.launched,
                   .rank = launch.rank,
                   .size = launch.size},
        .view = profile_view_take(profile, PROFILE_WHOLE_RUN),
    };
    snprintf(record->origin.seed, sizeof record->origin.seed, "%" PRIu64, seed);
    if (launch.launched)
        gethostname(record->origin.host, sizeof record->origin.host - 1);
    return record->view || FAIL_MEMORY(error);
}

void profile_file_free(struct profile_file *record)
{
    profile_view_destroy(record->view);
    record->view = NULL;
}

static json_t *object_of(const struct field *fields, const void *from)
{
    return fields_add(json_object(), fields, from);
}

static json_t *kernels_json(const struct phase_summary *summary)
{
    json_t *rows = json_array();
    for (const struct kernel_row *row = summary->rows; row < summary->rows + summary->row_count;
         row++) {
        json_t *item = fields_add(json_pack("{ss}", "name", row->name), kernel_fields, row);
        rows = fields_append(rows,
                             fields_put(item, "roof", json_string(profile_roof_name(row->roof))));
    }
    return rows;
}

static json_t *threads_json(const struct thread_row *threads, size_t count)
{
    json_t *rows = json_array();
    for (const struct thread_row *row = threads; row < threads + count; row++) {
        json_t *item =
            json_pack("{so}", "cpu", row->cpu < 0 ? json_null() : json_integer(row->cpu));
        rows = fields_append(rows, fields_add(item, thread_fields, row));
    }
    return rows;
}

static json_t *layer_json(const struct layer_row *layer)
{
    json_t *times = json_object();
    for (enum profile_op op = 0; op < OP_COUNT; op++) {
        if (layer->seconds[op] > 0)
            times = fields_put(times, profile_op_name(op), json_real(layer->seconds[op]));
    }
    return fields_put(times, PROFILE_WAIT, json_real(layer->wait_seconds));
}

static json_t *phase_json(const struct profile_view *view, enum profile_phase phase)
{
    const struct phase_summary *summary = &view->phases[phase];
    json_t *layers = json_array();
    for (size_t layer = 1; layer <= view->setup.layers; layer++)
        layers = fields_append(layers, layer_json(&view->layers[phase][layer]));
    json_t *object = object_of(phase_fields, summary);
    object = fields_put(object, "kernels", kernels_json(summary));
    object = fields_put(object, "threads", threads_json(view->threads[phase], view->setup.threads));
    object = fields_put(object, "metrics", object_of(metric_fields, summary));
    object = fields_put(object, "layers", layers);
    return fields_put(object, "outside_layers", layer_json(&view->layers[phase][0]));
}

static json_t *tokens_json(const struct token_summary *tokens)
{
    json_t *parts = json_object();
    for (enum first_token_part part = 0; part < FIRST_PART_COUNT; part++)
        parts = fields_put(parts, profile_first_token_part_name(part),
                           json_real(tokens->first_token_parts[part]));
    json_t *bands = json_array();
    for (size_t band = 0; band < tokens->band_count; band++)
        bands = fields_append(bands, object_of(latency_fields, &tokens->bands[band]));
    json_t *object = fields_put(object_of(token_fields, tokens), "first_token_parts", parts);
    object = fields_put(object, "latency", object_of(latency_fields, &tokens->latency));
    return fields_put(object, "latency_by_depth", bands);
}

static json_t *advice_json(const struct profile_view *view)
{
    struct advice advice[ADVICE_MAX];
    size_t count = profile_advise(view, advice);
    json_t *items = json_array();
    for (const struct advice *item = advice; item < advice + count; item++)
        items =
            fields_append(items, json_pack("{ss ss ss ss}", "id", item->id, "title", item->title,
                                           "evidence", item->evidence, "remedy", item->remedy));
    return items;
}

bool profile_file_write(const struct profile_file *record, const char *path, struct error *error)
{
    const struct profile_view *view = record->view;
    json_t *root = json_pack(
        "{ss si so sf s{so so} so so so so}", "format", PROFILE_FILE_FORMAT, "version",
        PROFILE_FILE_VERSION, "run",
        fields_add(object_of(origin_fields, &record->origin), setup_fields, &view->setup),
        "total_seconds", view->total_seconds, "phases", "prefill", phase_json(view, PHASE_PREFILL),
        "decode", phase_json(view, PHASE_DECODE), "tokens", tokens_json(&view->tokens), "ceilings",
        object_of(ceilings_fields, &view->ceilings), "system",
        object_of(system_fields, &view->system), "advice", advice_json(view));
    char *json = json_dumps(root, JSON_INDENT(2) | JSON_REAL_PRECISION(12) | JSON_ENSURE_ASCII);
    json_decref(root);
    struct buffer text = {.failed = !json};
    buffer_printf(&text, "%s\n", json ? json : "");
    free(json);
    bool written = output_write(path, OUTPUT_PROFILE, &text, error);
    buffer_free(&text);
    return written;
}
