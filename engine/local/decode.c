/* One forward pass for all the running replies: each one's latest token, and the guesses after it.
 * Every token is still drawn from the model's own logits, which do not depend on the batch. A guess
 * only decides whether the next row's logits are of any use, so drafting changes no byte. */
#include "engine/base/clock.h"
#include "engine/local/local.h"

struct pass {
    struct reply *replies[ENGINE_MAX_SEQUENCES];
    struct draft drafts[ENGINE_MAX_SEQUENCES];
    size_t count;
    const struct cancel *cancel; /* the latest request's: once it is cancelled, they all are */
};

static void finish_replies(struct local *local)
{
    for (size_t i = 0; i < local->backend.info.sequences; i++) {
        struct reply *reply = &local->replies[i];
        if (reply->task && !reply->over && cancel_requested(&reply->task->cancel))
            reply_stop(reply, STOP_CANCELLED);
        if (reply->task && reply->over)
            reply_finish(local, reply);
    }
}

/* Where a batch is too small for all of them, they take turns. */
static void gather_replies(struct local *local, struct pass *pass)
{
    size_t sequences = local->backend.info.sequences;
    pass->count = 0;
    pass->cancel = NULL;
    for (size_t i = 0; i < sequences && pass->count < local->decode_rows; i++) {
        struct reply *reply = &local->replies[local->next_turn];
        local->next_turn = (local->next_turn + 1) % sequences;
        if (!reply->task)
            continue;
        pass->drafts[pass->count] = (struct draft){0};
        pass->replies[pass->count++] = reply;
        if (!pass->cancel || reply->task->cancel.request > pass->cancel->request)
            pass->cancel = &reply->task->cancel;
    }
}

static void count_since(const struct local *local, enum profile_op op, uint64_t began)
{
    profile_count_serial(
        &(struct profile_zone){.profile = local->runner->profile, .phase = PHASE_DECODE, .op = op},
        began);
}

static void add_drafts(const struct local *local, struct pass *pass)
{
    struct draft_plan plan = {
        .rows = pass->count,
        .most_rows =
            pass_cost_wants_plain(&local->drafter->cost) ? pass->count : local->decode_rows,
        .tokens = (double)pass->count,
    };
    for (size_t i = 0; i < pass->count; i++)
        drafter_propose(local->drafter, pass->replies[i], &plan, &pass->drafts[i]);
}

static size_t lay_out_rows(const struct pass *pass, struct batch_row *rows)
{
    size_t count = 0;
    for (size_t i = 0; i < pass->count; i++) {
        const struct reply *reply = pass->replies[i];
        size_t first = reply->tokens.count - 1;
        for (size_t at = first; at <= first + pass->drafts[i].rows; at++)
            rows[count++] =
                (struct batch_row){reply->sequences.own, at, reply->tokens.ids[at], true};
    }
    return count;
}

/* Takes tokens for as long as the guesses were right, and says how many of their rows were used. */
static size_t take_tokens(const struct local *local, struct reply *reply, const struct draft *draft,
                          size_t first_row)
{
    struct decision decisions[DRAFT_ROWS_MAX + 1];
    size_t decided = 0, accepted = 0;
    while (reply_decide(local, reply, forward_logits(local->runner->forward, first_row + accepted),
                        PHASE_DECODE, &decisions[decided])) {
        int32_t token = decisions[decided++].sample.chosen.id;
        bool right = accepted < draft->count &&
                     drafter_check(local->drafter, reply, &draft->tokens[accepted], token);
        if (!right || accepted == draft->rows || reply->over)
            break;
        accepted++;
    }
    sequence_commit(reply->sequences.own, 1 + accepted);
    uint64_t began = clock_nanoseconds();
    reply_emit(local, reply, decisions, decided);
    count_since(local, OP_EMIT, began);
    return accepted;
}

static void run_pass(const struct local *local, struct pass *pass)
{
    struct runner *runner = local->runner;
    double guessing_began = clock_seconds();
    if (local->drafter)
        add_drafts(local, pass);
    size_t rows = lay_out_rows(pass, runner->rows);
    double began = clock_seconds();
    if (!forward_run(runner->forward,
                     &(struct forward_batch){runner->rows, rows, PHASE_DECODE, pass->cancel, NULL}))
        return;
    double ended = clock_seconds();
    size_t accepted = 0;
    for (size_t i = 0, row = 0; i < pass->count; row += 1 + pass->drafts[i++].rows)
        accepted += take_tokens(local, pass->replies[i], &pass->drafts[i], row);
    if (!local->drafter)
        return;
    struct pass_cost *cost = &local->drafter->cost;
    size_t drafted = rows - pass->count;
    double plain_token = pass_cost_seconds(cost, pass->count) / (double)pass->count;
    double saved =
        drafted > 0 ? (double)(pass->count + accepted) * plain_token - (ended - began) : 0;
    profile_count_drafts(runner->profile, drafted, accepted, saved - (began - guessing_began));
    pass_cost_count(cost, rows, drafted, ended - began);
}

void decode_step(struct local *local)
{
    struct pass pass;
    gather_replies(local, &pass);
    run_pass(local, &pass);
    local_count_cache_use(local);
    finish_replies(local);
}
