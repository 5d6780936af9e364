#include "engine/local/prefix_cache.h"

#include <stdlib.h>

#include "engine/local/echo.h"
#include "engine/local/prefill.h"

/* Prefilling a token takes about as long as copying the weights that it reads, divided by this. */
static const size_t COPY_SHARE = 64;

/* The most that is copied between two passes, so that other replies do not stall. A sequence with
 * fixed state must be copied at once. */
static const size_t COPY_STEP_BYTES = 64 << 20;

/* A shorter shared prefix is not worth a wait or a checkpoint. */
static const size_t LEAST_SHARED = 64;

static bool continues(const struct reply_sequences *idle, size_t kept)
{
    return idle->last_exchange > 0 && kept >= idle->last_exchange;
}

/* The tokens that the reply would reuse from an idle sequence, or zero if it should copy them to
 * another instead. A shared system prompt alone is no reason to evict a conversation, unless it is
 * most of that conversation and no sequence is empty. Length alone is no guide, since the last
 * exchange may have reasoning that is longer than everything before it. */
static size_t reuse_score(const struct reply_sequences *idle, const struct reply *reply,
                          bool has_empty)
{
    size_t kept = sequence_reusable(idle->own, reply->tokens.ids, reply->tokens.count);
    bool is_most = kept == idle->own->length || (!has_empty && 2 * kept > idle->own->length);
    return continues(idle, kept) || is_most ? kept : 0;
}

/* Takes the best score, and among equals the least recently used. */
void prefix_cache_choose(struct reply *replies, size_t count, struct reply *reply)
{
    bool has_empty = false;
    for (const struct reply *other = replies; other < replies + count; other++)
        has_empty |= (other == reply || !other->task) && other->sequences.last_used == 0;
    size_t best_score = reuse_score(&reply->sequences, reply, has_empty);
    for (struct reply *other = replies; other < replies + count; other++) {
        if (other->task)
            continue;
        const struct reply_sequences best = reply->sequences;
        size_t score = reuse_score(&other->sequences, reply, has_empty);
        if (score > best_score ||
            (score == best_score && other->sequences.last_used < best.last_used)) {
            reply->sequences = other->sequences;
            other->sequences = best;
            best_score = score;
        }
    }
}

/* The length from which the reply could go on, if it had the state after these tokens. Scoring the
 * first token that differs takes the logits of the one before. */
static size_t fork_length(const struct reply *reply, const int32_t *tokens, size_t count)
{
    size_t common = 0, most = size_min(count, reply->tokens.count);
    while (common < most && tokens[common] == reply->tokens.ids[common])
        common++;
    return size_min(common - (common > 0 && echo_is_scored(reply)), reply->tokens.count - 1);
}

static int ascending(const void *left, const void *right)
{
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return (a > b) - (a < b);
}

/* Sorting loses the checkpoints' kinds, which a reply no longer needs once it has started. */
static void add_checkpoint(struct reply *reply, size_t length)
{
    size_t *lengths = reply->checkpoints;
    qsort(lengths, CHECKPOINT_KINDS, sizeof *lengths, ascending);
    if (lengths[0] == 0 && !bsearch(&length, lengths, CHECKPOINT_KINDS, sizeof *lengths, ascending))
        lengths[0] = length;
    qsort(lengths, CHECKPOINT_KINDS, sizeof *lengths, ascending);
}

/* Whether `other` is computing a prefix far longer than the `kept` tokens of the reply's own
 * sequence, and longer than the `longest` of any. */
static bool awaits(const struct reply *reply, struct reply *other, size_t kept, size_t longest)
{
    if (!other->task || !other->started || other->prefilled ||
        (echo_is_scored(reply) && !echo_is_scored(other)))
        return false;
    size_t shared = fork_length(reply, other->tokens.ids, other->tokens.count);
    if (shared < kept + LEAST_SHARED || shared <= longest || shared <= other->sequences.own->length)
        return false;
    add_checkpoint(other, shared);
    return true;
}

/* Takes the sequence from `kept` tokens towards `length`. False if there is more to copy. */
static bool copy_prefix(struct reply *reply, const struct sequence *from, size_t kept,
                        size_t length)
{
    struct sequence *own = reply->sequences.own;
    size_t first = kept / ATTENTION_CHUNK, chunk_size = own->layout.chunk_size;
    size_t bytes = (size_divide_up(length, ATTENTION_CHUNK) - first) * chunk_size +
                   2 * own->layout.checkpoint_size;
    if (bytes / (length - kept) > reply->model->runner->model->token_bytes / COPY_SHARE)
        return true;
    size_t end = length;
    if (own->checkpoint_slots == 0)
        end =
            size_min(end, (first + size_divide_up(COPY_STEP_BYTES, chunk_size)) * ATTENTION_CHUNK);
    sequence_copy(own, from, end);
    return end == length;
}

bool prefix_cache_gather(struct reply *replies, size_t count, struct reply *reply)
{
    struct reply *end = replies + count;
    for (const struct reply *other = replies; echo_is_scored(reply) && other < end; other++)
        echo_adopt_scores(reply, &other->sequences.scores);
    const struct sequence *best = reply->sequences.own;
    size_t most = prefill_reusable_count(reply);
    size_t kept = sequence_reusable(best, reply->tokens.ids, most), longest = kept;
    for (const struct reply *other = replies; other < end; other++) {
        size_t length = sequence_reusable(other->sequences.own, reply->tokens.ids, most);
        best = length > longest ? other->sequences.own : best;
        longest = size_max(longest, length);
    }
    for (struct reply *other = replies; other < end; other++)
        if (awaits(reply, other, kept, longest))
            return false;
    return longest == kept || copy_prefix(reply, best, kept, longest);
}

/* Where one client's prompt diverges from another's, the next is likely to as well, so fixed state
 * gets a checkpoint there. With one sequence, the request's own checkpoints are enough. */
void prefix_cache_start(const struct reply *replies, size_t count, struct reply *reply)
{
    const struct sequence *own = reply->sequences.own;
    size_t fork = 0;
    for (const struct reply *other = replies; other < replies + count; other++) {
        const struct sequence *sequence = other->sequences.own;
        fork = size_max(fork, fork_length(reply, sequence->tokens, sequence->length));
    }
    prefill_reuse(reply);
    reply->started = true;
    if (count > 1 && fork >= own->length + LEAST_SHARED)
        add_checkpoint(reply, fork);
}
