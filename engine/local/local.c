#include "engine/local/local.h"

#include <stdlib.h>

#include "engine/backend/setup.h"
#include "engine/base/buffer.h"
#include "engine/base/thinking.h"
#include "engine/local/describe.h"
#include "engine/local/saved_cache.h"

static struct local *local_of(struct backend *backend)
{
    return (struct local *)backend;
}

void local_count_cache_use(const struct local *local)
{
    const struct runner *runner = local->runner;
    size_t bytes = 0;
    for (size_t i = 0; i < local->backend.info.sequences; i++)
        bytes += sequence_used_size(runner->sequences[i]);
    profile_set_cache_use(runner->profile, bytes);
}

bool local_is_far_too_long(const struct local *local, const struct engine_request *request)
{
    struct prompt_bound bound = {local->tokenizer, .limit = local->backend.info.context};
    if (request->text)
        prompt_bound_add(&bound, span_of(request->text));
    for (size_t i = 0; !request->text && i < request->message_count; i++)
        prompt_bound_add_message(&bound, &request->messages[i]);
    return bound.tokens > bound.limit;
}

static void enter(struct backend *backend)
{
    pool_place_caller(local_of(backend)->runner->pool);
}

static void begin(struct backend *backend, const struct task *task)
{
    prefill_begin(local_of(backend), task);
}

static void step(struct backend *backend)
{
    decode_step(local_of(backend));
}

static bool count_tokens(const struct backend *backend, const char *text, size_t *count)
{
    const struct local *local = (const struct local *)backend;
    struct tokens tokens = {0};
    struct error ignored;
    bool counted =
        tokenizer_encode_continuation(local->tokenizer, span_of(text), &tokens, &ignored);
    *count = tokens.count;
    tokens_free(&tokens);
    return counted;
}

static bool count_prompt(const struct backend *backend, const struct engine_request *request,
                         size_t *count)
{
    const struct local *local = (const struct local *)backend;
    *count = local->backend.info.context + 1;
    if (local_is_far_too_long(local, request))
        return true;
    const struct chat_request chat = {request->messages, request->message_count, request->date,
                                      request->thinking};
    struct tokens tokens = {0};
    struct error ignored;
    bool opens_thinking;
    bool counted = chat_format_prompt(local->format, &chat, &tokens, &opens_thinking, &ignored);
    *count = tokens.count;
    tokens_free(&tokens);
    return counted;
}

static void close_local(struct backend *backend)
{
    struct local *local = local_of(backend);
    for (size_t i = 0; local->replies && i < backend->info.sequences; i++)
        tokens_free(&local->replies[i].tokens);
    free(local->replies);
    drafter_close(local->drafter);
    tokens_free(&local->thinking_end);
    chat_format_destroy(local->format);
    tokenizer_destroy(local->tokenizer);
    runner_close(local->runner);
    free(local);
}

static bool load_text(struct local *local, const struct engine_config *config, struct error *error)
{
    local->tokenizer = runner_create_tokenizer(local->runner, error);
    if (!local->tokenizer ||
        !tokenizer_encode_continuation(local->tokenizer, span_of("\n" THINKING_CLOSE "\n\n"),
                                       &local->thinking_end, error))
        return false;
    if (config->completion_only)
        return true;
    local->format = chat_format_create(local->runner->file->metadata, local->tokenizer,
                                       config->template_path, error);
    return local->format != NULL;
}

/* Drafting rests on exactness, which a model in floats lacks. */
static bool allocate(struct local *local, const struct engine_config *config, struct error *error)
{
    struct runner *runner = local->runner;
    bool drafts = config->drafting == DRAFT_AUTO && runner->model->quantized;
    if (config->draft_path && !runner->model->quantized)
        return FAIL(error, "%s is not quantized, so -md would change its replies",
                    runner->file->path);
    size_t rows = local->backend.info.sequences;
    if (drafts)
        rows = size_max(2 * rows, rows + DRAFT_ROWS_MAX);
    local->drafter = drafts ? drafter_open(config, runner, local->tokenizer, error) : NULL;
    if ((drafts && !local->drafter) ||
        !runner_allocate(runner, drafts ? local->drafter->model : NULL, config, rows, error))
        return false;
    local->decode_rows = size_min(rows, runner->batch);
    return true;
}

static bool create_replies(struct local *local, struct error *error)
{
    const struct runner *draft_model = local->drafter ? local->drafter->model : NULL;
    local->replies = calloc(local->backend.info.sequences, sizeof *local->replies);
    if (!local->replies)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < local->backend.info.sequences; i++) {
        struct reply *reply = &local->replies[i];
        reply->sequences.own = local->runner->sequences[i];
        reply->sequences.draft = draft_model ? draft_model->sequences[i] : NULL;
        reply->tokens.ids =
            array_reserve(NULL, &reply->tokens.capacity, reply->sequences.own->config.capacity + 1,
                          sizeof(int32_t));
        if (!reply->tokens.ids)
            return FAIL_MEMORY(error);
    }
    return true;
}

static void publish(struct local *local, const struct engine_config *config)
{
    const struct runner *runner = local->runner;
    struct engine_info *info = &local->backend.info;
    describe_runner(runner, info);
    local->backend.profile = runner->profile;
    setup_publish(runner->profile,
                  &(struct run_parts){info, config, runner->model, runner->pool,
                                      runner->forward->arena.size,
                                      info->sequences * runner->sequence->arena.size});
}

/* What can be refused is looked at before the weights are laid out, which takes a while. */
static bool load(struct local *local, const struct engine_config *config, struct error *error)
{
    struct engine_info *info = &local->backend.info;
    info->sequences = size_max(config->sequences, 1);
    local->runner = runner_load(config, NULL, error);
    if (!local->runner || !load_text(local, config, error) ||
        !describe_model(local->runner->file, info, error) || !allocate(local, config, error))
        return false;
    publish(local, config);
    local->saved_cache_key =
        saved_cache_key(local->runner->model, local->runner->sequence, info->identity);
    return create_replies(local, error);
}

struct backend *local_open(const struct engine_config *config, struct backend_host host,
                           struct error *error)
{
    static const struct backend_methods methods = {enter,        begin,        step,
                                                   count_tokens, count_prompt, close_local};
    struct local *local = malloc(sizeof *local);
    if (!local) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    *local = (struct local){.backend = {.methods = &methods, .host = host}};
    if (load(local, config, error))
        return &local->backend;
    close_local(&local->backend);
    return NULL;
}
