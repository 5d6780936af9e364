#include "engine/local/unsent.h"

#include "engine/model/kv_cache.h"

/* The first typed character may merge with the tokens before it, and so move the start. */
static const size_t START_DRIFT = 4;

static void erase_position(struct kv_head head, const struct kernels *kernels, size_t position)
{
    static const float zeros[QUANT_GROUP];
    size_t size = head.state->block->shape->head_size;
    for (size_t first = 0; first < size; first += QUANT_GROUP)
        kv_cache_store(head, kernels, position, first, zeros, size_min(size - first, QUANT_GROUP));
}

void unsent_erase(struct unsent *unsent, const struct sequence *sequence,
                  const struct kernels *kernels)
{
    for (size_t layer = 0; layer < sequence->layers; layer++) {
        const struct block_state *state = &sequence->states[layer];
        if (state->block->type->state_layout != kv_cache_layout)
            continue;
        /* Past its undo limit, a ring wraps into the window. */
        size_t end = size_min(unsent->written, sequence->length + state->layout.undo_limit);
        for (size_t i = 0; i < state->block->shape->kv_heads * KV_SIDES; i++)
            for (size_t position = sequence->length; position < end; position++)
                erase_position((struct kv_head){state, i / KV_SIDES, i % KV_SIDES}, kernels,
                               position);
    }
    unsent->written = size_min(unsent->written, sequence->length);
}

static struct sequence_checkpoint *find_checkpoint(struct sequence *sequence, size_t length)
{
    for (size_t i = 0; length > 0 && i < sequence->checkpoint_slots; i++)
        if (sequence->checkpoints[i].length == length)
            return &sequence->checkpoints[i];
    return NULL;
}

static void free_slot(struct unsent *unsent, struct sequence *sequence)
{
    struct sequence_checkpoint *checkpoint = find_checkpoint(sequence, unsent->checkpoint);
    if (checkpoint)
        checkpoint->length = checkpoint->size = 0;
    unsent->checkpoint = 0;
}

size_t unsent_plan_checkpoint(struct unsent *unsent, struct sequence *sequence, size_t start)
{
    if (find_checkpoint(sequence, unsent->checkpoint) && unsent->checkpoint + START_DRIFT >= start)
        return unsent->checkpoint;
    free_slot(unsent, sequence);
    size_t length = size_max(start, sequence->length);
    if (!find_checkpoint(sequence, length))
        unsent->checkpoint = length;
    return length;
}

void unsent_release(struct unsent *unsent, struct sequence *sequence)
{
    free_slot(unsent, sequence);
    unsent->written = 0;
}
