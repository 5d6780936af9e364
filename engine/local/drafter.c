#include "engine/local/drafter.h"

#include <math.h>
#include <stdlib.h>

#include "engine/base/clock.h"
#include "engine/model/model_load.h"

/* A repeat this long is taken to be where the reply is copying from. */
static const size_t COPYING_LENGTH = 3;

/* The cost of a prefilled token, and the time that drafting saves per generated token, each as a
 * share of one decode step. */
static const double PREFILL_ROW_COST = 0.2, SAVING_PER_TOKEN = 0.3;
static const size_t LEAST_TO_COME = 8;

static bool load_model(struct drafter *drafter, const struct engine_config *main,
                       struct runner *host, const struct tokenizer *tokenizer, struct error *error)
{
    const struct engine_config config = {.model_path = main->draft_path, .isa = main->isa};
    drafter->model = runner_load(&config, host, error);
    if (!drafter->model || !config.model_path)
        return drafter->model != NULL;
    if (2 * drafter->model->model->token_bytes > host->model->token_bytes)
        acceptance_expect_copy(&drafter->acceptance);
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

void drafter_pair(struct drafter *drafter, const struct engine_config *config, struct runner *host)
{
    if (drafter->model)
        return;
    drafter->pairing = pairing_find(config, host);
    drafter->model = drafter->pairing.draft;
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

/* Whether one more row, accepted with this probability, raises the plan's tokens per second. */
static bool is_faster(const struct drafter *drafter, const struct draft_plan *plan, double chance,
                      double model_seconds)
{
    double before = pass_cost_seconds(&drafter->cost, plan->rows);
    double added = pass_cost_seconds(&drafter->cost, plan->rows + 1) - before + model_seconds;
    return chance * (before + plan->model_seconds) > plan->tokens * added;
}

/* What a draft model that is not a head reads of a reply. */
struct draft_input {
    struct draft_text text;
    struct draft_window window;
    struct draft_window *last_window; /* of the reply's sequence */
};

static struct draft_input input_for(struct drafter *drafter, const struct reply *reply,
                                    size_t position)
{
    size_t index = 0;
    while (drafter->model->sequences[index] != reply->sequences.draft)
        index++;
    struct draft_input input = {{reply->tokens.ids, reply->tokens.count, position},
                                .last_window = &drafter->windows[index]};
    if (drafter->pairing.draft)
        input.window = draft_window_choose(reply->sequences.draft, *input.last_window, input.text,
                                           drafter->windowed);
    size_t skipped = input.window.skipped;
    if (skipped > 0)
        input.text =
            (struct draft_text){drafter->windowed, input.text.count - skipped, position - skipped};
    return input;
}

/* A paired model prefills a prompt only once the reply is likely to be long enough to repay the
 * cost. The reply's length so far is the only estimate of what remains. */
static bool is_worth_reading(const struct drafter *drafter, const struct reply *reply,
                             struct draft_text text)
{
    size_t unread = text.count - sequence_reusable(reply->sequences.draft, text.tokens, text.count);
    if (!drafter->pairing.draft || unread <= DRAFT_ROWS_MAX)
        return true;
    const struct runner *model = drafter->model;
    double step = (double)model->model->token_bytes / (double)model->host->model->token_bytes;
    size_t written = reply->tokens.count - reply->prompt_count;
    size_t to_come = size_min(written + LEAST_TO_COME, reply_room(reply));
    return (double)unread * step * PREFILL_ROW_COST <= (double)to_come * SAVING_PER_TOKEN;
}

/* Leaves the draft model's logits for the text's end in its runner. Returns how many tokens it read
 * for that, or zero if it has no logits yet. A recurrent state could not drop rejected draft
 * tokens, so it keeps none, and runs all of them again for each new one. */
static size_t feed_draft_model(struct runner *model, const struct reply *reply,
                               const struct draft_input *input, size_t most_rows)
{
    struct sequence *sequence = reply->sequences.draft;
    const int32_t *tokens = input->text.tokens;
    size_t end = input->text.end, checkpoints[CHECKPOINT_KINDS];
    if (end > sequence->config.capacity)
        return 0;
    *input->last_window = input->window;
    for (size_t i = 0; i < CHECKPOINT_KINDS; i++)
        checkpoints[i] = draft_window_length(input->window, reply->checkpoints[i]);
    size_t lasting = sequence->layout.undo_limit < DRAFT_ROWS_MAX ? input->text.count : end;
    size_t kept = sequence_rewind(sequence, tokens, size_min(end - 1, lasting));
    const struct feed feed = {
        .tokens = tokens + kept,
        .count = size_min(lasting - kept, most_rows),
        .logit_rows = lasting == end,
        .phase = PHASE_DECODE,
        .cancel = &reply->task->cancel,
        .checkpoints = checkpoints,
        .checkpoint_count = CHECKPOINT_KINDS,
    };
    if (!runner_has_tokens(model, feed.tokens, end - kept) ||
        !runner_feed_sequence(model, sequence, &feed) || sequence->length < lasting)
        return 0;
    const struct feed drafts = {tokens + lasting, end - lasting, 1,
                                PHASE_DECODE,     feed.cancel,   .tentative = true};
    bool fed = drafts.count <= model->batch && runner_feed_sequence(model, sequence, &drafts);
    return fed ? feed.count + drafts.count : 0;
}

/* Returns how many tokens the draft model read, or zero if it has no logits for `position`. */
static size_t predict(struct drafter *drafter, const struct reply *reply, size_t position,
                      size_t most_rows)
{
    if (drafter->head)
        return head_drafter_predict(drafter->head, reply->sequences.own, reply->tokens.ids,
                                    position, &reply->task->cancel);
    const struct draft_input input = input_for(drafter, reply, position);
    return is_worth_reading(drafter, reply, input.text)
               ? feed_draft_model(drafter->model, reply, &input, most_rows)
               : 0;
}

/* The draft model samples with the main model's random number, so a close copy samples the same
 * token. For a weaker model, the likeliest token is accepted more often. If the two differ, either
 * gets half the confidence. */
static bool run_draft_model(struct drafter *drafter, const struct reply *reply, size_t position,
                            struct draft_plan *plan, struct draft_token *draft_token)
{
    struct runner *model = drafter->model;
    double began = clock_seconds();
    size_t read = predict(drafter, reply, position, plan->catch_up_rows);
    if (read == 0)
        return false;
    struct sample_result sample;
    struct sample_request request = reply_sample_request(reply, position);
    request.logits = forward_logits(model->forward, 0);
    request.zone =
        &(struct profile_zone){.profile = model->profile, .phase = PHASE_DECODE, .op = OP_DRAFT};
    bool sampled = sampler_choose(model->sampler, &request, &sample);
    /* Catching up with a prompt happens once, so it does not count as the cost of a token. */
    double seconds = clock_seconds() - began, usual = drafter->model_seconds;
    if (read <= 2)
        drafter->model_seconds =
            usual > 0 ? usual + (fmin(seconds, 2 * usual) - usual) / 8 : seconds;
    plan->model_seconds += drafter->model_seconds;
    const struct token_choice *proposed =
        drafter->acceptance.draw_advantage > 0 ? &sample.chosen : &sample.likeliest[0];
    if (!sampled || (size_t)proposed->id >= drafter->vocabulary) {
        acceptance_count(&drafter->acceptance, acceptance_model_kind(0), false);
        return false;
    }
    draft_token->id = proposed->id;
    bool agree = sample.chosen.id == sample.likeliest[0].id;
    draft_token->kind =
        acceptance_model_kind(agree ? proposed->probability : proposed->probability / 2);
    draft_token->draw = sample.chosen.id;
    draft_token->likeliest = sample.likeliest[0].id;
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
    struct constraint_prediction predicted = constraint_predict(&reply->constraint);
    enum draft_kind predicted_kind =
        predicted.is_last ? DRAFT_KIND_GRAMMAR_LAST : DRAFT_KIND_GRAMMAR;
    if (predicted.id != TOKEN_NONE && rates[predicted_kind] > rate) {
        id = predicted.id;
        kind = predicted_kind;
        rate = rates[kind];
    }
    if (drafter->model && plan->rows < plan->most_rows && rate < rates[DRAFT_KIND_MODEL_ANY]) {
        bool pays =
            is_faster(drafter, plan, chance * rates[DRAFT_KIND_MODEL_ANY], drafter->model_seconds);
        if (pays && run_draft_model(drafter, reply, position, plan, draft_token))
            return true;
        /* Its time may have been measured on a busy machine, so a retry lowers that too. */
        if (!pays && position == reply->tokens.count && acceptance_skip_model(&drafter->acceptance))
            drafter->model_seconds /= 2;
    }
    draft_token->id = draft_token->draw = draft_token->likeliest = id;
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
    if (draft_token->draw != draft_token->likeliest)
        acceptance_count_draw(&drafter->acceptance, draft_token->draw == token,
                              draft_token->likeliest == token);
    if (accepted)
        reply->copy_position = draft_token->copy_position;
    return accepted;
}
