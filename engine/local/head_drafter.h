/* Drafts with a head: a few layers that predict the next token from the main model's last hidden
 * state. An MTP head keeps a cache in the main model's sequences; Gemma's assistant reads that
 * model's own cache. */
#pragma once

#include "engine/local/runner_state.h"

struct head_drafter;

/* For an allocated runner whose model is a head. It must outlive the result. */
struct head_drafter *head_drafter_create(struct runner *runner, struct error *error);
void head_drafter_destroy(struct head_drafter *head);

/* The bytes that it takes beside its runner. */
size_t head_drafter_size(const struct model *model, size_t batch);

/* Before each pass of the main model: asks the rows for the states that the head needs. */
void head_drafter_prepare(struct head_drafter *head, struct batch_row *rows, size_t count);

/* After that pass: brings the head's cache up to date. */
void head_drafter_follow(struct head_drafter *head, const struct forward_batch *batch);

/* After the commit: saves the hidden state of the last row that a sequence kept. */
void head_drafter_keep(struct head_drafter *head, const struct batch_row *row);

/* Computes the head's logits for the token at `position`, which is past the sequence's length, and
 * leaves them in its runner. Between two passes, positions must rise. False if cancelled. */
bool head_drafter_predict(struct head_drafter *head, struct sequence *sequence,
                          const int32_t *tokens, size_t position, const struct cancel *cancel);
