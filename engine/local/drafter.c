#include "engine/local/drafter.h"

#include <math.h>
#include <stdlib.h>

#include "engine/base/clock.h"
#include "engine/local/lookup.h"
#include "engine/local/reply.h"

/* A repeat this long is taken to be where the reply is copying from. */
static const size_t COPYING_LENGTH = 3;

static bool load_model(struct drafter *drafter, const struct engine_config *main,
                       const struct runner *host, const struct tokenizer *tokenizer,
                       struct error *error)
{
    const struct engine_config config = {.model_path = main->draft_path, .isa = main->isa};
    drafter->model = runner_load(&config, host, error);
    struct tokenizer *own = drafter->model ? runner_create_tokenizer(drafter->model, error) : NULL;
    if (!own)
        return false;
    bool same = tokenizer_same_vocabulary(own, tokenizer);
    tokenizer_destroy(own);
    return same || FAIL(error, "%s cannot draft for %s: their vocabularies differ",
                        config.model_path, host->file->path);
}

struct drafter *drafter_open(const struct engine_config *config, const struct runner *host,
                             const struct tokenizer *tokenizer, struct error *error)
{
    struct drafter *drafter = malloc(sizeof *drafter);
    if (!drafter) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    *drafter = (struct drafter){.vocabulary = host->model->shape.vocabulary,
                                .acceptance = acceptance_start()};
    if (!config->draft_path || load_model(drafter, config, host, tokenizer, error))
        return drafter;
    drafter_close(drafter);
    return NULL;
}

void drafter_close(struct drafter *drafter)
{
    if (drafter)
        runner_close(drafter->model);
    free(drafter);
}

/* Whether one more row, which gives a token with this chance, speeds the plan up. */
static bool pays(const struct drafter *drafter, const struct plan *plan, double chance,
                 double model_seconds)
{
    double before = pass_cost_seconds(&drafter->cost, plan->rows);
    double added = pass_cost_seconds(&drafter->cost, plan->rows + 1) - before + model_seconds;
    return chance * (before + plan->model_seconds) > plan->tokens * added;
}

/* Two models with one vocabulary may still pad it to different sizes. */
static bool are_known(const struct runner *model, const int32_t *tokens, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if ((size_t)tokens[i] >= model->model->shape.vocabulary)
            return false;
    }
    return true;
}

/* The draft model draws with the main one's random number, so they agree more than by chance. */
static bool ask_model(struct drafter *drafter, const struct reply *reply, size_t position,
                      struct plan *plan, struct guess *guess)
{
    struct runner *model = drafter->model;
    double began = clock_seconds();
    size_t kept = sequence_rewind(reply->sequences.draft, reply->tokens.ids, position - 1);
    const struct feed feed = {
        .tokens = reply->tokens.ids + kept,
        .count = position - kept,
        .logit_rows = 1,
        .phase = PHASE_DECODE,
        .cancel = &reply->task->cancel,
        .checkpoints = reply->checkpoints,
        .checkpoint_count = COUNT_OF(reply->checkpoints),
    };
    struct sample sample;
    struct sample_request request = reply_sample_request(reply, position);
    request.logits = forward_logits(model->forward, 0);
    request.zone =
        &(struct profile_zone){.profile = model->profile, .phase = PHASE_DECODE, .op = OP_DRAFT};
    if (!are_known(model, feed.tokens, feed.count) ||
        !runner_feed_sequence(model, reply->sequences.draft, &feed) ||
        !sampler_choose(model->sampler, &request, &sample) ||
        (size_t)sample.chosen.id >= drafter->vocabulary)
        return false;
    /* Catching up with a prompt happens once, so it is no part of a guess's price. */
    double seconds = clock_seconds() - began, usual = drafter->model_seconds;
    if (feed.count <= 2)
        drafter->model_seconds =
            usual > 0 ? usual + (fmin(seconds, 2 * usual) - usual) / 8 : seconds;
    plan->model_seconds += drafter->model_seconds;
    guess->token = sample.chosen.id;
    guess->kind = acceptance_model_kind(sample.chosen.probability);
    return true;
}

/* `chance` is that of the guesses before this one all being right. `guess->copying` is read too. */
static bool make_guess(struct drafter *drafter, const struct reply *reply, size_t position,
                       double chance, struct plan *plan, struct guess *guess)
{
    const double *rates = drafter->acceptance.rates;
    struct lookup_match match = lookup_find(reply->tokens.ids, position, guess->copying);
    enum guess_kind kind = acceptance_lookup_kind(match.length);
    double rate = match.length > 0 ? rates[kind] : 0;
    if (drafter->model && plan->rows < plan->most_rows && rate < rates[GUESS_MODEL_ANY]) {
        if (pays(drafter, plan, chance * rates[GUESS_MODEL_ANY], drafter->model_seconds))
            return ask_model(drafter, reply, position, plan, guess);
        if (position == reply->tokens.count)
            acceptance_skip_model(&drafter->acceptance);
    }
    guess->token = reply->tokens.ids[match.next];
    guess->kind = kind;
    if (match.length >= COPYING_LENGTH)
        guess->copying = match.next + 1;
    return match.length > 0;
}

void drafter_guess(struct drafter *drafter, struct reply *reply, struct plan *plan,
                   struct draft *draft)
{
    size_t most_rows = size_min(reply_room(reply) - 1, DRAFT_ROWS_MAX);
    struct guess guess = {.copying = reply->copying};
    double chance = 1;
    for (*draft = (struct draft){0};; draft->rows++) {
        size_t position = reply->tokens.count + draft->rows;
        if (!make_guess(drafter, reply, position, chance, plan, &guess))
            return;
        draft->guesses[draft->count++] = guess;
        chance *= drafter->acceptance.rates[guess.kind];
        if (draft->rows == most_rows || plan->rows == plan->most_rows ||
            !pays(drafter, plan, chance, 0))
            return;
        reply->tokens.ids[position] = guess.token;
        plan->rows++;
        plan->tokens += chance;
    }
}

bool drafter_check(struct drafter *drafter, struct reply *reply, const struct guess *guess,
                   int32_t token)
{
    bool right = guess->token == token;
    acceptance_count(&drafter->acceptance, guess->kind, right);
    if (right)
        reply->copying = guess->copying;
    return right;
}
