#include "engine/model/sequence.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

/* With huge pages, writing a chunk's first position makes the whole chunk resident. */
static const size_t HUGE_PAGE_CHUNK_MAX = 64 << 20;

/* A chat needs two checkpoints, for /retry and for /edit. It gets more if they fit in the larger of
 * CHECKPOINT_BUDGET and 1 / CHECKPOINT_SHARE of the weights. */
static const size_t CHECKPOINT_BUDGET = 256 << 20;
static const size_t CHECKPOINT_SHARE = 16;

static size_t state_count(const struct model *model)
{
    return model->stateful_layers + (model->head ? model->head->stateful_layers : 0);
}

static const struct block *mixer_of(const struct model *model, size_t state)
{
    size_t own = model->stateful_layers;
    return state < own ? &model->layers[state].mixer : &model->head->layers[state - own].mixer;
}

static struct state_layout total_layout(const struct model *model, struct sequence_config config)
{
    struct state_layout total = {.undo_limit = CONTEXT_MAX};
    for (size_t i = 0; i < state_count(model); i++) {
        const struct block *mixer = mixer_of(model, i);
        struct state_layout layout = mixer->type->state_layout(mixer, &config);
        assert(layout.chunk_size % CACHE_LINE == 0 && layout.fixed_size % CACHE_LINE == 0);
        total.chunk_size += layout.chunk_size;
        total.fixed_size += layout.fixed_size;
        total.checkpoint_size += layout.checkpoint_size;
        total.undo_limit = size_min(total.undo_limit, layout.undo_limit);
    }
    return total;
}

/* Returns the memory for the fixed state. */
static uint8_t *take_memory(struct sequence *sequence, const struct model *model)
{
    struct arena *arena = &sequence->arena;
    size_t capacity = sequence->config.capacity, size = sequence->layout.checkpoint_size;
    sequence->chunks =
        arena_take(arena, size_divide_up(capacity, ATTENTION_CHUNK), sequence->layout.chunk_size);
    sequence->tokens = arena_take(arena, capacity, sizeof *sequence->tokens);
    size_t budget = size_max(CHECKPOINT_BUDGET, model->weight_bytes / CHECKPOINT_SHARE);
    if (size > 0)
        sequence->checkpoint_slots = size_min(size_max(budget / size, 2), CHECKPOINTS_MAX);
    for (size_t i = 0; i < sequence->checkpoint_slots; i++)
        sequence->checkpoints[i].bytes = arena_take(arena, 1, size);
    return arena_take(arena, 1, sequence->layout.fixed_size);
}

uint64_t sequence_size(const struct model *model, struct sequence_config config)
{
    struct sequence unreserved = {config, .layout = total_layout(model, config)};
    take_memory(&unreserved, model);
    return unreserved.arena.used;
}

static bool reserve(struct sequence *sequence, const struct model *model, struct error *error)
{
    const struct sequence_config *config = &sequence->config;
    take_memory(sequence, model);
    if (!arena_reserve(&sequence->arena, sequence->layout.chunk_size <= HUGE_PAGE_CHUNK_MAX,
                       "the context (-c sets a smaller one)", error))
        return false;
    uint8_t *fixed = take_memory(sequence, model), *chunks = sequence->chunks;
    bool quantized = config->key_type != CACHE_F16 || config->value_type != CACHE_F16;
    for (size_t i = 0; i < sequence->layers; i++) {
        const struct block *mixer = mixer_of(model, i);
        if (quantized && mixer->shape->head_size % QUANT_GROUP != 0)
            return FAIL(error,
                        "a q8_0 cache needs a head size that is a multiple of %d, not %zu; use f16",
                        QUANT_GROUP, mixer->shape->head_size);
        struct state_layout layout = mixer->type->state_layout(mixer, config);
        sequence->states[i] =
            (struct block_state){mixer, config, layout, chunks, fixed, sequence->layout.chunk_size};
        chunks += layout.chunk_size;
        fixed += layout.fixed_size;
    }
    return true;
}

struct sequence *sequence_create(const struct model *model, struct sequence_config config,
                                 struct error *error)
{
    size_t layers = state_count(model);
    struct sequence *sequence = malloc(sizeof *sequence + layers * sizeof *sequence->states);
    if (!sequence)
        return FAIL_NULL_MEMORY(error);
    *sequence = (struct sequence){config, .layout = total_layout(model, config), .layers = layers};
    if (reserve(sequence, model, error))
        return sequence;
    sequence_destroy(sequence);
    return NULL;
}

void sequence_destroy(struct sequence *sequence)
{
    if (sequence)
        arena_release(&sequence->arena);
    free(sequence);
}

size_t sequence_used_size(const struct sequence *sequence)
{
    size_t size = sequence->length * sequence->layout.chunk_size / ATTENTION_CHUNK;
    for (size_t i = 0; i < sequence->checkpoint_slots; i++)
        size += sequence->checkpoints[i].size;
    return sequence->length > 0 ? size + sequence->layout.fixed_size : 0;
}

void sequence_commit(struct sequence *sequence, size_t rows)
{
    assert(rows <= sequence->pending);
    for (size_t i = 0; rows > 0 && i < sequence->layers; i++) {
        const struct block_state *state = &sequence->states[i];
        if (state->block->type->commit)
            state->block->type->commit(
                state, (struct state_commit){sequence->length, sequence->pending, rows});
    }
    /* Dropped rows have overwritten old positions of a ring too. */
    size_t written = sequence->length + sequence->pending;
    size_t shortest = written - size_min(written, sequence->layout.undo_limit);
    sequence->length += rows;
    sequence->pending = 0;
    sequence->shortest = size_max(sequence->shortest, size_min(shortest, sequence->length));
}

static void copy_state(const struct sequence *sequence, struct sequence_checkpoint *checkpoint,
                       bool restore)
{
    checkpoint->size = 0;
    for (size_t i = 0; i < sequence->layers; i++) {
        const struct block_state *state = &sequence->states[i];
        if (state->layout.fixed_size > 0)
            checkpoint->size += state->block->type->copy_state(
                state, checkpoint->length, checkpoint->bytes + checkpoint->size, restore);
    }
    assert(checkpoint->size <= sequence->layout.checkpoint_size);
}

/* The length of the last checkpoint at or before `limit`, or zero. */
static size_t last_checkpoint(const struct sequence *sequence, size_t limit)
{
    size_t last = 0;
    for (size_t i = 0; i < sequence->checkpoint_slots; i++) {
        if (sequence->checkpoints[i].length <= limit)
            last = size_max(last, sequence->checkpoints[i].length);
    }
    return last;
}

/* The expected cost of losing the checkpoint at `length`: the tokens that a rewind would have to
 * recompute, times the chance of that rewind. The chance is taken as the span of positions that the
 * checkpoint serves, divided by its distance from `end`. */
static double expected_loss(const struct sequence *sequence, size_t length, size_t end)
{
    size_t next = end;
    for (size_t i = 0; i < sequence->checkpoint_slots; i++) {
        if (sequence->checkpoints[i].length > length)
            next = size_min(next, sequence->checkpoints[i].length);
    }
    return (double)(length - last_checkpoint(sequence, length - 1)) * (double)(next - length) /
           (double)(end - length);
}

/* A free slot, or else the one with the least expected loss. The latest checkpoint is always
 * kept. */
static struct sequence_checkpoint *choose_slot(struct sequence *sequence, size_t end,
                                               const size_t *wanted, size_t wanted_count)
{
    struct sequence_checkpoint *best = sequence->checkpoints;
    double least = INFINITY;
    for (size_t i = 0; i < sequence->checkpoint_slots; i++) {
        struct sequence_checkpoint *slot = &sequence->checkpoints[i];
        if (slot->length == 0)
            return slot;
        if (slot->length == last_checkpoint(sequence, SIZE_MAX))
            continue;
        bool is_wanted = false;
        for (size_t j = 0; j < wanted_count; j++)
            is_wanted |= last_checkpoint(sequence, wanted[j]) == slot->length;
        /* Every loss is below `end`, so wanted checkpoints are replaced last. */
        double loss = expected_loss(sequence, slot->length, end) + (is_wanted ? (double)end : 0);
        if (loss < least) {
            least = loss;
            best = slot;
        }
    }
    return best;
}

void sequence_checkpoint(struct sequence *sequence, size_t length, const size_t *wanted,
                         size_t wanted_count)
{
    assert(sequence->pending == 0 && length <= sequence->length);
    if (sequence->checkpoint_slots == 0 || length < sequence->shortest ||
        length <= last_checkpoint(sequence, SIZE_MAX))
        return;
    struct sequence_checkpoint *slot = choose_slot(sequence, length, wanted, wanted_count);
    slot->length = length;
    copy_state(sequence, slot, false);
}

size_t sequence_reusable(const struct sequence *sequence, const int32_t *tokens, size_t count)
{
    size_t common = 0;
    while (common < size_min(count, sequence->length) && sequence->tokens[common] == tokens[common])
        common++;
    return common >= sequence->shortest ? common : last_checkpoint(sequence, common);
}

size_t sequence_rewind(struct sequence *sequence, const int32_t *tokens, size_t count)
{
    assert(sequence->pending == 0);
    size_t length = sequence->length = sequence_reusable(sequence, tokens, count);
    for (size_t i = 0; i < sequence->checkpoint_slots; i++) {
        struct sequence_checkpoint *checkpoint = &sequence->checkpoints[i];
        if (checkpoint->length > length)
            checkpoint->length = checkpoint->size = 0;
        else if (checkpoint->length == length && length > 0 && length < sequence->shortest)
            copy_state(sequence, checkpoint, true);
    }
    sequence->shortest = size_min(sequence->shortest, length);
    return length;
}

/* Fills the checkpoint with the state of `from` at its length, live or from a checkpoint there. */
static void copy_checkpoint(const struct sequence *from, struct sequence_checkpoint *checkpoint)
{
    if (checkpoint->length >= from->shortest) {
        copy_state(from, checkpoint, false);
        return;
    }
    const struct sequence_checkpoint *source = from->checkpoints;
    while (source->length != checkpoint->length)
        source++;
    checkpoint->size = source->size;
    memcpy(checkpoint->bytes, source->bytes, source->size);
}

void sequence_copy(struct sequence *to, const struct sequence *from, size_t length)
{
    assert(from->pending == 0 && length <= from->length);
    size_t kept = sequence_rewind(to, from->tokens, length), size = to->layout.chunk_size;
    assert(kept < length);
    size_t first = kept / ATTENTION_CHUNK, end = size_divide_up(length, ATTENTION_CHUNK);
    memcpy(to->chunks + first * size, from->chunks + first * size, (end - first) * size);
    if (to->checkpoint_slots > 0) {
        struct sequence_checkpoint *slot = choose_slot(to, length, NULL, 0);
        slot->length = length;
        copy_checkpoint(from, slot);
    }
    sequence_resume(to, from->tokens, length);
}

void sequence_resume(struct sequence *sequence, const int32_t *tokens, size_t length)
{
    assert(length <= sequence->config.capacity);
    memcpy(sequence->tokens, tokens, length * sizeof *tokens);
    sequence->length = length;
    sequence->shortest = sequence->checkpoint_slots > 0 ? SIZE_MAX : 0;
    sequence_rewind(sequence, tokens, length);
    assert(sequence->length == length);
}
