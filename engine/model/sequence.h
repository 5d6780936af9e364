/* Tokens, and each layer's state after them. The memory is reserved at once and touched only as it
 * fills. Only the thread that runs the forward pass may use a sequence. */
#pragma once

#include "engine/model/model.h"

/* A copy of every layer's fixed state. */
struct sequence_checkpoint {
    size_t length; /* zero if the slot is free */
    size_t size;   /* of the bytes in use */
    uint8_t *bytes;
};

struct sequence {
    struct sequence_config config;
    int32_t *tokens;
    size_t length;
    size_t pending;  /* rows after `length` that a forward pass has written */
    size_t shortest; /* the least length that it can return to without a checkpoint */

    struct state_layout layout; /* of all layers together */
    uint8_t *chunks;            /* [chunk][layer] */
    struct sequence_checkpoint checkpoints[CHECKPOINTS_MAX];
    size_t checkpoint_slots; /* zero if no layer has fixed state */
    struct arena arena;
    size_t layers;
    struct block_state states[]; /* [layer that has one] */
};

/* The model must outlive the sequence. */
struct sequence *sequence_create(const struct model *model, struct sequence_config config,
                                 struct error *error);
void sequence_destroy(struct sequence *sequence);

/* The bytes that a full sequence takes, with its checkpoints. */
uint64_t sequence_size(const struct model *model, struct sequence_config config);

size_t sequence_used_size(const struct sequence *sequence);

/* Keeps the first `rows` pending rows and drops the others. If more than PARTIAL_COMMIT_ROWS are
 * pending, all or none must be kept. */
void sequence_commit(struct sequence *sequence, size_t rows);

/* Lets later rewinds return to `length`, which is at most the sequence's. Does nothing if that
 * state is already overwritten, or if there is a checkpoint at or after it. The checkpoints that
 * serve the `wanted` lengths are the last to be replaced. */
void sequence_checkpoint(struct sequence *sequence, size_t length, const size_t *wanted,
                         size_t wanted_count);

/* The length that sequence_rewind would reach. */
size_t sequence_reusable(const struct sequence *sequence, const int32_t *tokens, size_t count);

/* Returns to the longest prefix of `tokens` whose state it has, which may be shorter than the
 * common prefix, and returns that length. */
size_t sequence_rewind(struct sequence *sequence, const int32_t *tokens, size_t count);

/* Makes `to` a copy of the first `length` tokens of `from`, which has the same model and
 * configuration. `length` must be a result of sequence_reusable for `from`, and exceed its result
 * for `to`. */
void sequence_copy(struct sequence *to, const struct sequence *from, size_t length);

/* Continues from `length` tokens whose chunks the caller has filled in, and, if the sequence has
 * checkpoint slots, a checkpoint at that length. */
void sequence_resume(struct sequence *sequence, const int32_t *tokens, size_t length);
