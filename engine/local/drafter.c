#include "engine/local/drafter.h"

#include <math.h>
#include <stdlib.h>

#include "engine/base/clock.h"
#include "engine/model/model_load.h"

/* A repeat this long is taken to be where the reply is copying from. */
static const size_t COPYING_LENGTH = 3;

static bool load_model(struct drafter *drafter, const struct engine_config *main,
                       struct runner *host, const struct tokenizer *tokenizer, struct error *error)
{
    const struct engine_config config = {.model_path = main->draft_path, .isa = main->isa};
    drafter->model = runner_load(&config, host, error);
    if (!drafter->model || !config.model_path)
        return drafter->model != NULL;
    struct tokenizer *own = runner_create_tokenizer(drafter->model, error);
    if (!own)
        return false;
    bool same = tokenizer_same_vocabulary(own, tokenizer);
    tokenizer_destroy(own);
    return same || FAIL(error, "%s cannot draft for %s: their vocabularies differ",
                        config.model_path, host->file->path);
}

struct drafter *drafter_open(const struct engine_config *config, struct runner *host,
                             const struct tokenizer *tokenizer, struct error *error)
{
    struct drafter *drafter = malloc(sizeof *drafter);
    if (!drafter)
        return FAIL_NULL_MEMORY(error);
    *drafter = (struct drafter){.vocabulary = host->model->shape.vocabulary,
                                .acceptance = acceptance_start()};
    bool has_model = config->draft_path || model_has_head(host->model);
    if (!has_model || load_model(drafter, config, host, tokenizer, error))
        return drafter;
    drafter_close(drafter);
    return NULL;
}

bool drafter_allocate(struct drafter *drafter, struct error *error)
{
    if (!drafter->model || !drafter->model->model->target)
        return true;
    drafter->head = head_drafter_create(drafter->model, error);
    return drafter->head != NULL;
}

void drafter_close(struct drafter *drafter)
{
    if (!drafter)
        return;
    head_drafter_destroy(drafter->head);
    runner_close(drafter->model);
    free(drafter);
}

static size_t distance(size_t a, size_t b)
{
    return size_max(a, b) - size_min(a, b);
}

static size_t repeated_length(const int32_t *tokens, size_t count, size_t next)
{
    size_t most = size_min(next, LOOKUP_LENGTH_MAX), length = 0;
    while (length < most && tokens[next - 1 - length] == tokens[count - 1 - length])
        length++;
    return length;
}

/* A scan takes about a nanosecond a token, far less than attention does, so there is no index. */
struct lookup_match lookup_find(const int32_t *tokens, size_t count, size_t near)
{
    if (near < count && repeated_length(tokens, count, near) == LOOKUP_LENGTH_MAX)
        return (struct lookup_match){near, LOOKUP_LENGTH_MAX};
    struct lookup_match best = {0};
    for (size_t next = 1; next < count; next++) {
        if (tokens[next - 1] != tokens[count - 1])
            continue;
        size_t length = repeated_length(tokens, count, next);
        if (length > best.length ||
            (length == best.length && distance(next, near) <= distance(best.next, near)))
            best = (struct lookup_match){next, length};
    }
    return best;
}

/* Whether one more row, which gives a token with this chance, speeds the plan up. */
static bool is_faster(const struct drafter *drafter, const struct draft_plan *plan, double chance,
                      double model_seconds)
{
    double before = pass_cost_seconds(&drafter->cost, plan->rows);
    double added = pass_cost_seconds(&drafter->cost, plan->rows + 1) - before + model_seconds;
    return chance * (before + plan->model_seconds) > plan->tokens * added;
}

/* Two models with one vocabulary may still pad it to different sizes. */
static bool in_vocabulary(const struct runner *model, const int32_t *tokens, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if ((size_t)tokens[i] >= model->model->shape.vocabulary)
            return false;
    }
    return true;
}

/* Leaves the draft model's logits for `position` in its runner. Returns how many tokens it read for
 * that, or zero if it has no logits yet. A recurrent state could not drop rejected draft tokens, so
 * it keeps none, and runs all of them again for each new one. */
static size_t feed_draft_model(struct runner *model, const struct reply *reply, size_t position,
                               size_t most_rows)
{
    struct sequence *sequence = reply->sequences.draft;
    const int32_t *tokens = reply->tokens.ids;
    size_t lasting = sequence->layout.undo_limit < DRAFT_ROWS_MAX ? reply->tokens.count : position;
    size_t kept = sequence_rewind(sequence, tokens, size_min(position - 1, lasting));
    const struct feed feed = {
        .tokens = tokens + kept,
        .count = size_min(lasting - kept, most_rows),
        .logit_rows = lasting == position,
        .phase = PHASE_DECODE,
        .cancel = &reply->task->cancel,
        .checkpoints = reply->checkpoints,
        .checkpoint_count = COUNT_OF(reply->checkpoints),
    };
    if (!in_vocabulary(model, feed.tokens, position - kept) ||
        !runner_feed_sequence(model, sequence, &feed) || sequence->length < lasting)
        return 0;
    const struct feed drafts = {tokens + lasting, position - lasting, 1,
                                PHASE_DECODE,     feed.cancel,        .tentative = true};
    bool fed = drafts.count <= model->batch && runner_feed_sequence(model, sequence, &drafts);
    return fed ? feed.count + drafts.count : 0;
}

/* The draft model draws with the main one's random number, so they agree more than by chance. */
static bool run_draft_model(struct drafter *drafter, const struct reply *reply, size_t position,
                            struct draft_plan *plan, struct draft_token *draft_token)
{
    struct runner *model = drafter->model;
    double began = clock_seconds();
    size_t read = drafter->head
                      ? head_drafter_predict(drafter->head, reply->sequences.own, reply->tokens.ids,
                                             position, &reply->task->cancel)
                      : feed_draft_model(model, reply, position, plan->catch_up_rows);
    struct sample_result sample;
    struct sample_request request = reply_sample_request(reply, position);
    request.logits = forward_logits(model->forward, 0);
    request.zone =
        &(struct profile_zone){.profile = model->profile, .phase = PHASE_DECODE, .op = OP_DRAFT};
    if (read == 0 || !sampler_choose(model->sampler, &request, &sample) ||
        (size_t)sample.chosen.id >= drafter->vocabulary)
        return false;
    /* Catching up with a prompt happens once, so it does not count as the cost of a token. */
    double seconds = clock_seconds() - began, usual = drafter->model_seconds;
    if (read <= 2)
        drafter->model_seconds =
            usual > 0 ? usual + (fmin(seconds, 2 * usual) - usual) / 8 : seconds;
    plan->model_seconds += drafter->model_seconds;
    draft_token->id = sample.chosen.id;
    draft_token->kind = acceptance_model_kind(sample.chosen.probability);
    return true;
}

/* `chance` is the probability that all earlier draft tokens are accepted. The token's
 * `copy_position` is an input too. */
static bool propose_token(struct drafter *drafter, struct reply *reply, size_t position,
                          double chance, struct draft_plan *plan, struct draft_token *draft_token)
{
    const double *rates = drafter->acceptance.rates;
    struct lookup_match match =
        lookup_find(reply->tokens.ids, position, draft_token->copy_position);
    int32_t id = reply->tokens.ids[match.next];
    enum draft_kind kind = acceptance_lookup_kind(match.length);
    double rate = match.length > 0 && constraint_allows(&reply->constraint, id) ? rates[kind] : 0;
    struct constraint_guess guess = constraint_guess(&reply->constraint);
    enum draft_kind guess_kind = guess.is_last ? DRAFT_KIND_GRAMMAR_LAST : DRAFT_KIND_GRAMMAR;
    if (guess.id != TOKEN_NONE && rates[guess_kind] > rate) {
        id = guess.id;
        kind = guess_kind;
        rate = rates[kind];
    }
    if (drafter->model && plan->rows < plan->most_rows && rate < rates[DRAFT_KIND_MODEL_ANY]) {
        if (is_faster(drafter, plan, chance * rates[DRAFT_KIND_MODEL_ANY], drafter->model_seconds))
            return run_draft_model(drafter, reply, position, plan, draft_token);
        if (position == reply->tokens.count)
            acceptance_skip_model(&drafter->acceptance);
    }
    draft_token->id = id;
    draft_token->kind = kind;
    if (match.length >= COPYING_LENGTH)
        draft_token->copy_position = match.next + 1;
    return rate > 0;
}

static void propose_tokens(struct drafter *drafter, struct reply *reply, struct draft_plan *plan,
                           struct draft *draft)
{
    size_t most_rows = size_min(reply_room(reply) - 1, DRAFT_ROWS_MAX);
    struct draft_token draft_token = {.copy_position = reply->copy_position};
    double chance = 1;
    for (*draft = (struct draft){0};; draft->rows++) {
        size_t position = reply->tokens.count + draft->rows;
        if (!propose_token(drafter, reply, position, chance, plan, &draft_token) ||
            !constraint_try(&reply->constraint, draft_token.id))
            return;
        draft->tokens[draft->count++] = draft_token;
        chance *= drafter->acceptance.rates[draft_token.kind];
        if (draft->rows == most_rows || plan->rows == plan->most_rows ||
            !is_faster(drafter, plan, chance, 0))
            return;
        reply->tokens.ids[position] = draft_token.id;
        plan->rows++;
        plan->tokens += chance;
    }
}

void drafter_propose(struct drafter *drafter, struct reply *reply, struct draft_plan *plan,
                     struct draft *draft)
{
    size_t mark = constraint_mark(&reply->constraint);
    propose_tokens(drafter, reply, plan, draft);
    constraint_undo(&reply->constraint, mark);
}

bool drafter_check(struct drafter *drafter, struct reply *reply,
                   const struct draft_token *draft_token, int32_t token)
{
    bool accepted = draft_token->id == token;
    acceptance_count(&drafter->acceptance, draft_token->kind, accepted);
    if (accepted)
        reply->copy_position = draft_token->copy_position;
    return accepted;
}
