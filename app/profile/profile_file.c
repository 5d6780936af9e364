#include "app/profile/profile_file.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/base/launcher.h"
#include "app/base/output_file.h"
#include "app/base/version.h"
#include "app/base/write.h"
#include "app/profile/fields.h"
#include "engine/base/clock.h"
#include "engine/base/json_file.h"
#include "engine/profile/advice.h"

#define PROFILE_FILE_FORMAT "vitro-profile"

enum { PROFILE_FILE_VERSION = 1 };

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
    if (!record->view)
        return FAIL_MEMORY(error);
    const struct token_summary *tokens = &record->view->tokens;
    record->noise = measurement_of_latencies(tokens->recent, tokens->recent_count);
    record->noise.time_ms = clock_unix_milliseconds();
    return true;
}

void profile_file_free(struct profile_file *record)
{
    profile_view_destroy(record->view);
    record->view = NULL;
}

static json_t *object_of(const struct profile_field *fields, const void *from)
{
    return fields_add(json_object(), fields, from);
}

static json_t *kernels_json(const struct phase_summary *summary)
{
    json_t *rows = json_array();
    for (const struct kernel_row *row = summary->rows; row < kernel_rows_end(summary); row++) {
        json_t *item = fields_add(json_pack("{ss}", "name", row->name), kernel_fields, row);
        rows = json_with_item(
            rows, json_with_member(item, "roof", json_string(profile_roof_name(row->roof))));
    }
    return rows;
}

static json_t *threads_json(const struct thread_row *threads, size_t count)
{
    json_t *rows = json_array();
    for (const struct thread_row *row = threads; row < threads + count; row++) {
        json_t *item =
            json_pack("{so}", "cpu", row->cpu < 0 ? json_null() : json_integer(row->cpu));
        rows = json_with_item(rows, fields_add(item, thread_fields, row));
    }
    return rows;
}

static json_t *layer_json(const struct layer_row *layer)
{
    json_t *times = json_object();
    for (enum profile_op op = 0; op < OP_COUNT; op++) {
        if (layer->seconds[op] > 0)
            times = json_with_member(times, profile_op_name(op), json_real(layer->seconds[op]));
    }
    return json_with_member(times, PROFILE_WAIT, json_real(layer->wait_seconds));
}

static json_t *phase_json(const struct profile_view *view, enum profile_phase phase)
{
    const struct phase_summary *summary = &view->phases[phase];
    json_t *layers = json_array();
    for (size_t layer = 1; layer <= view->setup.layers; layer++)
        layers = json_with_item(layers, layer_json(&view->layers[phase][layer]));
    json_t *object = object_of(phase_fields, summary);
    object = json_with_member(object, "kernels", kernels_json(summary));
    object = json_with_member(object, "threads",
                              threads_json(view->threads[phase], view->setup.threads));
    object = json_with_member(object, "metrics", object_of(metric_fields, summary));
    object = json_with_member(object, "layers", layers);
    return json_with_member(object, "outside_layers", layer_json(&view->layers[phase][0]));
}

static json_t *tokens_json(const struct token_summary *tokens)
{
    json_t *parts = json_object();
    for (enum first_token_part part = 0; part < FIRST_PART_COUNT; part++)
        parts = json_with_member(parts, profile_first_token_part_name(part),
                                 json_real(tokens->first_token_parts[part]));
    json_t *bands = json_array();
    for (size_t band = 0; band < tokens->band_count; band++)
        bands = json_with_item(bands, object_of(latency_fields, &tokens->bands[band]));
    json_t *object = json_with_member(object_of(token_fields, tokens), "first_token_parts", parts);
    object = json_with_member(object, "latency", object_of(latency_fields, &tokens->latency));
    return json_with_member(object, "latency_by_depth", bands);
}

static json_t *advice_json(const struct profile_view *view)
{
    struct advice advice[ADVICE_MAX];
    size_t count = profile_advise(view, advice);
    json_t *items = json_array();
    for (const struct advice *item = advice; item < advice + count; item++)
        items =
            json_with_item(items, json_pack("{ss ss ss ss}", "id", item->id, "title", item->title,
                                            "evidence", item->evidence, "remedy", item->remedy));
    return items;
}

bool profile_file_write(const struct profile_file *record, const char *path, struct error *error)
{
    const struct profile_view *view = record->view;
    json_t *root = json_pack(
        "{ss si so sf s{so so} so so so so so}", "format", PROFILE_FILE_FORMAT, "version",
        PROFILE_FILE_VERSION, "run",
        fields_add(object_of(origin_fields, &record->origin), setup_fields, &view->setup),
        "total_seconds", view->total_seconds, "phases", "prefill", phase_json(view, PHASE_PREFILL),
        "decode", phase_json(view, PHASE_DECODE), "tokens", tokens_json(&view->tokens), "ceilings",
        object_of(ceilings_fields, &view->ceilings), "system",
        object_of(system_fields, &view->system), "noise", object_of(noise_fields, &record->noise),
        "advice", advice_json(view));
    char *json = json_dumps(root, JSON_INDENT(2) | JSON_REAL_PRECISION(12) | JSON_ENSURE_ASCII);
    json_decref(root);
    SCOPED_BUFFER text = {.failed = !json};
    buffer_printf(&text, "%s\n", json ? json : "");
    free(json);
    return output_write(path, OUTPUT_PROFILE, &text, error);
}

static bool read_part(const json_t *parent, const char *key, const struct profile_field *fields,
                      void *to, struct error *error)
{
    return fields_read(json_field(parent, key), fields, to, error) || FAIL_IN(error, "%s", key);
}

/* Null, with an error, unless it is a list of a length within these bounds. */
static const json_t *list_field(const json_t *parent, const char *key, size_t least, size_t most,
                                struct error *error)
{
    const json_t *list = json_field(parent, key);
    size_t size = json_array_size(list);
    if (json_is_array(list) && size >= least && size <= most)
        return list;
    return FAIL_NULL(error, "%s should be a list of %s%zu", key, least == most ? "" : "at most ",
                     most);
}

static bool set_row_op(struct kernel_row *row, const char *name)
{
    for (row->op = 0; row->op < OP_COUNT; row->op++) {
        row->name = profile_op_name(row->op);
        if (strcmp(name, row->name) == 0)
            return true;
    }
    row->name = strcmp(name, PROFILE_WAIT) == 0 ? PROFILE_WAIT : PROFILE_OTHER;
    return strcmp(name, row->name) == 0;
}

static bool read_kernels(const json_t *phase, struct phase_summary *summary, struct error *error)
{
    const json_t *rows = list_field(phase, "kernels", 0, PROFILE_ROW_MAX, error);
    if (!rows)
        return false;
    double total = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *name = json_text_field(json_array_get(rows, i), "name");
        struct kernel_row *row = &summary->rows[i];
        *row = (struct kernel_row){.least_seconds = NAN, .deviation_seconds = NAN};
        if (!fields_read(json_array_get(rows, i), kernel_fields, row, error))
            return FAIL_IN(error, "kernels");
        if (!set_row_op(row, name))
            return FAIL(error, "this vitro knows no kernel named \"%.40s\"; a newer one might",
                        name);
        if (profile_find_row(summary, name))
            return FAIL(error, "the kernel \"%s\" is there twice", name);
        summary->row_count++;
        total += row->seconds;
    }
    return summary->row_count == 0 || fabs(total - summary->seconds) <= summary->seconds * 0.01 ||
           FAIL(error, "the kernels add up to %g s, not to its %g s", total, summary->seconds);
}

static const struct thread_row UNKNOWN_THREAD = {.node = PROFILE_UNKNOWN,
                                                 .migrations = PROFILE_UNKNOWN,
                                                 .preemptions = PROFILE_UNKNOWN,
                                                 .spin_seconds = NAN,
                                                 .sleep_seconds = NAN,
                                                 .queued_seconds = NAN,
                                                 .finished_last = NAN};

static bool read_threads(const json_t *phase, struct thread_row *threads, size_t count,
                         struct error *error)
{
    const json_t *rows = list_field(phase, "threads", count, count, error);
    for (size_t i = 0; rows && i < count; i++) {
        const json_t *row = json_array_get(rows, i);
        uint64_t cpu = 0;
        threads[i] = UNKNOWN_THREAD;
        threads[i].cpu = json_whole(json_field(row, "cpu"), INT32_MAX, &cpu) ? (int)cpu : -1;
        if (!fields_read(row, thread_fields, &threads[i], error))
            return FAIL_IN(error, "threads");
    }
    return rows != NULL;
}

static bool read_layer(const json_t *times, struct layer_row *layer, struct error *error)
{
    bool read = fields_read_real(times, PROFILE_WAIT, &layer->wait_seconds, error);
    for (enum profile_op op = 0; read && op < OP_COUNT; op++)
        read = fields_read_real(times, profile_op_name(op), &layer->seconds[op], error);
    return read || FAIL_IN(error, "layers");
}

static bool read_phase(const json_t *phases, struct profile_view *view, enum profile_phase phase,
                       struct error *error)
{
    const json_t *object = json_field(phases, profile_phase_name(phase));
    struct phase_summary *summary = &view->phases[phase];
    bool read = fields_read(object, phase_fields, summary, error) &&
                read_part(object, "metrics", metric_fields, summary, error) &&
                read_kernels(object, summary, error) &&
                read_threads(object, view->threads[phase], view->setup.threads, error) &&
                read_layer(json_field(object, "outside_layers"), &view->layers[phase][0], error);
    for (size_t layer = 0; read && layer < view->setup.layers; layer++)
        read = read_layer(json_array_get(json_field(object, "layers"), layer),
                          &view->layers[phase][layer + 1], error);
    return read || FAIL_IN(error, "%s", profile_phase_name(phase));
}

static bool read_tokens(const json_t *object, struct token_summary *tokens, struct error *error)
{
    const json_t *bands = json_field(object, "latency_by_depth");
    tokens->band_count = size_min(json_array_size(bands), PROFILE_DEPTH_BANDS);
    bool read = fields_read(object, token_fields, tokens, error) &&
                read_part(object, "latency", latency_fields, &tokens->latency, error);
    for (size_t band = 0; read && band < tokens->band_count; band++)
        read =
            fields_read(json_array_get(bands, band), latency_fields, &tokens->bands[band], error);
    for (enum first_token_part part = 0; read && part < FIRST_PART_COUNT; part++)
        read = fields_read_real(json_field(object, "first_token_parts"),
                                profile_first_token_part_name(part),
                                &tokens->first_token_parts[part], error);
    return read || FAIL_IN(error, "tokens");
}

static bool read_body(struct profile_file *record, const json_t *root, struct error *error)
{
    struct profile_setup setup = {0};
    if (!read_part(root, "run", setup_fields, &setup, error) ||
        !read_part(root, "run", origin_fields, &record->origin, error))
        return false;
    for (size_t i = 0; setup_fields[i].key; i++)
        if (!json_field(json_field(root, "run"), setup_fields[i].key))
            record->absent_settings |= (uint64_t)1 << i;
    if (setup.threads > PROFILE_THREAD_MAX || setup.layers > PROFILE_LAYER_MAX)
        return FAIL(error, "run: there can be at most %d threads and %d layers", PROFILE_THREAD_MAX,
                    PROFILE_LAYER_MAX);
    struct profile_view *view = record->view = profile_view_create(setup.threads, setup.layers);
    if (!view)
        return FAIL_MEMORY(error);
    view->setup = setup;
    const json_t *phases = json_field(root, "phases");
    if (!read_phase(phases, view, PHASE_PREFILL, error) ||
        !read_phase(phases, view, PHASE_DECODE, error) ||
        !read_tokens(json_field(root, "tokens"), &view->tokens, error) ||
        !read_part(root, "ceilings", ceilings_fields, &view->ceilings, error) ||
        !read_part(root, "system", system_fields, &view->system, error) ||
        !read_part(root, "noise", noise_fields, &record->noise, error) ||
        !fields_read_real(root, "total_seconds", &view->total_seconds, error))
        return false;
    profile_view_derive(view);
    return true;
}

static bool read_root(struct profile_file *record, const json_t *root, struct error *error)
{
    uint64_t version = 0;
    if (strcmp(json_text_field(root, "format"), PROFILE_FILE_FORMAT) != 0)
        return FAIL(error, "not a profile; `vitro --profile FILE` writes one");
    if (!json_whole(json_field(root, "version"), UINT32_MAX, &version) || version == 0)
        return FAIL(error, "damaged profile: version should be a whole number from 1");
    if (version > PROFILE_FILE_VERSION)
        return FAIL(error, "a profile of version %u needs a newer vitro; this one reads version %d",
                    (unsigned)version, PROFILE_FILE_VERSION);
    return read_body(record, root, error) || FAIL_IN(error, "damaged profile");
}

bool profile_file_parse(struct profile_file *record, struct span text, struct error *error)
{
    json_auto_t *root = json_parse(text, JSON_DECODE_INT_AS_REAL, error);
    return root ? read_root(record, root, error) : FAIL_IN(error, "no profile can be read");
}
