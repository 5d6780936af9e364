#include "engine/reply.h"

#include "engine/base/clock.h"
#include "engine/text/utf8_stream.h"

struct reply {
    struct replier *replier;
    struct runner *runner;
    const struct engine_request *request;
    const struct cancel *cancel;
    struct engine_event event; /* its counts carry over from one to the next */
    struct utf8_stream stream;
    double latest; /* when the request began, then when each token came */
    bool encoded;
    struct error error;
};

static void emit(struct reply *reply, enum engine_event_kind kind)
{
    reply->event.kind = kind;
    reply->replier->emit(reply->replier->context, &reply->event);
}

static void emit_text(struct reply *reply, size_t size)
{
    reply->event.text[size] = '\0';
    if (size > 0)
        emit(reply, EVENT_TEXT);
}

static void emit_piece(struct reply *reply, struct span piece)
{
    size_t size = 0;
    for (size_t i = 0; i < piece.size; i++) {
        if (size + UTF8_STREAM_OUTPUT_MAX >= sizeof reply->event.text) {
            emit_text(reply, size);
            size = 0;
        }
        size += utf8_stream_push(&reply->stream, (unsigned char)piece.data[i],
                                 reply->event.text + size);
    }
    emit_text(reply, size);
}

static void emit_token(struct reply *reply, const struct sample *sample)
{
    double now = clock_seconds();
    reply->event.reply_tokens++;
    emit_piece(reply, tokenizer_piece(reply->replier->tokenizer, sample->chosen.id));
    reply->event.token.chosen =
        (struct engine_token){.id = sample->chosen.id, .probability = sample->chosen.probability};
    reply->event.token.latency = now - reply->latest;
    reply->latest = now;
    emit(reply, EVENT_TOKEN);
}

static bool report_prefill(void *context, uint64_t done, uint64_t total)
{
    struct reply *reply = context;
    reply->event.prefilled = (double)done / (double)total;
    emit(reply, EVENT_PREFILL);
    return true;
}

static bool encode(struct replier *replier, const struct engine_request *request,
                   struct error *error)
{
    struct tokens *prompt = &replier->prompt;
    prompt->count = 0;
    if (!request->text)
        return chat_format_encode(replier->format, request->messages, request->message_count,
                                  request->date, prompt, error);
    int32_t bos = tokenizer_added_bos(replier->tokenizer);
    if (bos != TOKEN_NONE && !tokens_append(prompt, bos, error))
        return false;
    /* With no template, the text is its own: whoever wrote it means its control tokens. */
    return tokenizer_encode(replier->tokenizer, span_of(request->text), true, prompt, error);
}

static void encode_item(void *context, size_t item, size_t worker)
{
    (void)item;
    (void)worker;
    struct reply *reply = context;
    reply->encoded = encode(reply->replier, reply->request, &reply->error);
}

static struct profile_zone zone_of(const struct reply *reply, enum profile_phase phase,
                                   enum profile_role role)
{
    return (struct profile_zone){.profile = reply->runner->profile, .phase = phase, .role = role};
}

/* The last token is always run, since its logits are needed. */
static bool prefill(struct reply *reply)
{
    const struct tokens *prompt = &reply->replier->prompt;
    size_t kept = cache_keep(reply->runner->cache, prompt->ids, prompt->count - 1);
    const struct progress progress = {report_prefill, reply};
    reply->event.reused_tokens = kept;
    report_prefill(reply, 0, 1);
    return runner_feed(reply->runner, &(struct feed){prompt->ids + kept, prompt->count - kept, 1,
                                                     PHASE_PREFILL, reply->cancel, &progress});
}

static bool choose(struct reply *reply, enum profile_phase phase, struct sample *sample)
{
    const struct runner *runner = reply->runner;
    struct profile_zone zone = zone_of(reply, phase, ROLE_SAMPLE);
    const struct sample_request request = {
        .logits = forward_logits(runner->forward, 0),
        .settings = &reply->request->sampling,
        .history = runner->cache->tokens,
        .history_count = runner->cache->length,
        .seed = reply->request->seed,
        .index = reply->event.reply_tokens,
        .zone = &zone,
    };
    return sampler_choose(runner->sampler, &request, sample) ||
           FAIL(&reply->error, "%s: " SAMPLER_NOT_NUMBERS, runner->file->path);
}

static enum engine_stop generate(struct reply *reply)
{
    struct runner *runner = reply->runner;
    for (enum profile_phase phase = PHASE_PREFILL;; phase = PHASE_DECODE) {
        struct sample sample;
        if (!choose(reply, phase, &sample))
            return STOP_FAILED;
        if (tokenizer_ends_turn(reply->replier->tokenizer, sample.chosen.id))
            return STOP_END_OF_TURN;
        if (phase == PHASE_PREFILL)
            profile_resume(runner->profile, PHASE_DECODE);
        emit_token(reply, &sample);
        if ((int64_t)reply->event.reply_tokens == reply->request->max_tokens)
            return STOP_MAX_TOKENS;
        if (runner->cache->length == runner->cache->capacity)
            return STOP_CONTEXT_FULL;
        if (!runner_feed(
                runner, &(struct feed){&sample.chosen.id, 1, 1, PHASE_DECODE, reply->cancel, NULL}))
            return STOP_CANCELLED;
    }
}

static enum engine_stop answer(struct reply *reply)
{
    struct runner *runner = reply->runner;
    struct profile_zone zone = zone_of(reply, PHASE_PREFILL, ROLE_TOKENIZE);
    profile_resume(runner->profile, PHASE_PREFILL);
    if (!pool_run(runner->pool, &(struct pool_job){encode_item, reply, 1, &zone, reply->cancel}))
        return STOP_CANCELLED;
    if (!reply->encoded)
        return STOP_FAILED;
    size_t count = reply->event.prompt_tokens = reply->replier->prompt.count;
    if (count == 0) {
        error_set(&reply->error, "the prompt is empty");
        return STOP_FAILED;
    }
    if (count > runner->cache->capacity) {
        error_set(&reply->error,
                  "the prompt has %zu tokens, but the context holds %zu; shorten it or raise -c",
                  count, runner->cache->capacity);
        return STOP_PROMPT_TOO_LONG;
    }
    if (!prefill(reply))
        return STOP_CANCELLED;
    return reply->request->max_tokens == 0 ? STOP_MAX_TOKENS : generate(reply);
}

void reply_run(struct replier *replier, const struct engine_request *request,
               const struct cancel *cancel)
{
    struct reply reply = {
        .replier = replier,
        .runner = replier->runner,
        .request = request,
        .cancel = cancel,
        .event.request = cancel->request,
        .latest = clock_seconds(),
    };
    enum engine_stop stop = answer(&reply);
    emit_text(&reply, utf8_stream_finish(&reply.stream, reply.event.text));
    reply.event.done.stop = stop;
    reply.event.done.error = reply.error;
    emit(&reply, EVENT_DONE);
}
