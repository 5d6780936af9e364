#include "engine/local/head_drafter.h"

#include <stdlib.h>

/* The state from which a sequence's token at `position` was predicted. */
struct prediction {
    const struct sequence *sequence;
    size_t position;
    float *hidden;
};

struct head_drafter {
    struct runner *runner;
    size_t width;
    bool has_cache;
    struct prediction kept[ENGINE_MAX_SEQUENCES]; /* the main model's, as its runner orders them */
    struct prediction drafted;                    /* the head's latest */
    const float *zeros;
    float *row_states; /* [row of a batch][width] */
    float states[];
};

static const size_t OTHER_STATES = ENGINE_MAX_SEQUENCES + 2;

size_t head_drafter_size(const struct model *model, size_t batch)
{
    return sizeof(struct head_drafter) +
           (OTHER_STATES + batch) * model->target->shape.width * sizeof(float);
}

struct head_drafter *head_drafter_create(struct runner *runner, struct error *error)
{
    struct head_drafter *head = calloc(1, head_drafter_size(runner->model, runner->batch));
    if (!head)
        return FAIL_NULL_MEMORY(error);
    head->runner = runner;
    head->width = runner->model->target->shape.width;
    head->has_cache = runner->model->stateful_layers > 0;
    float *next = head->states;
    for (size_t i = 0; i < ENGINE_MAX_SEQUENCES; i++, next += head->width)
        head->kept[i] = (struct prediction){runner->host->sequences[i], .hidden = next};
    head->drafted.hidden = next;
    head->zeros = next + head->width;
    head->row_states = head->states + OTHER_STATES * head->width;
    return head;
}

void head_drafter_destroy(struct head_drafter *head)
{
    free(head);
}

static struct prediction *kept_for(struct head_drafter *head, const struct sequence *sequence)
{
    struct prediction *kept = head->kept;
    while (kept->sequence != sequence)
        kept++;
    return kept;
}

/* No hidden state is known at the start or after a rewind. Zeros then spoil one position of the
 * head's cache, which lowers its acceptance rate slightly and changes nothing else. */
static const float *hidden_before(struct head_drafter *head, const struct sequence *sequence,
                                  size_t position)
{
    const struct prediction *kept = kept_for(head, sequence);
    return kept->position == position ? kept->hidden : head->zeros;
}

void head_drafter_prepare(struct head_drafter *head, struct batch_row *rows, size_t count)
{
    head->drafted.sequence = NULL;
    for (size_t i = 0; i < count; i++) {
        if (head->has_cache || rows[i].wants_logits)
            rows[i].hidden = head->row_states + i * head->width;
    }
}

void head_drafter_follow(struct head_drafter *head, const struct forward_batch *batch)
{
    if (!head->has_cache)
        return;
    for (size_t i = 0; i < batch->count; i++) {
        const struct batch_row *row = &batch->rows[i];
        bool continues = i > 0 && row[-1].sequence == row->sequence;
        head->runner->rows[i] = (struct batch_row){
            .sequence = row->sequence,
            .position = row->position,
            .token = row->token,
            .previous_hidden =
                continues ? row[-1].hidden : hidden_before(head, row->sequence, row->position)};
    }
    /* The batch is kept by now, so a cancel would leave a gap in the cache. */
    forward_run(head->runner->forward, &(struct forward_batch){head->runner->rows, batch->count,
                                                               .decode_rows = batch->decode_rows});
}

void head_drafter_keep(struct head_drafter *head, const struct batch_row *row)
{
    if (!row->hidden)
        return;
    struct prediction *kept = kept_for(head, row->sequence);
    kept->position = row->position + 1;
    memcpy(kept->hidden, row->hidden, head->width * sizeof(float));
}

bool head_drafter_predict(struct head_drafter *head, struct sequence *sequence,
                          const int32_t *tokens, size_t position, const struct cancel *cancel)
{
    struct prediction *drafted = &head->drafted;
    if (drafted->sequence != sequence) {
        *drafted = (struct prediction){sequence, sequence->length, drafted->hidden};
        memcpy(drafted->hidden, hidden_before(head, sequence, sequence->length),
               head->width * sizeof(float));
    }
    /* Tokens that were drafted from the text pass through the head too, without logits. */
    for (; drafted->position < position; drafted->position++) {
        const struct batch_row row = {.sequence = sequence,
                                      .position = head->has_cache ? drafted->position
                                                                  : sequence->length - 1,
                                      .token = tokens[drafted->position],
                                      .wants_logits = drafted->position + 1 == position,
                                      .hidden = drafted->hidden,
                                      .previous_hidden = drafted->hidden};
        if (!forward_run(head->runner->forward, &(struct forward_batch){&row, 1, 1, cancel, NULL}))
            return false;
    }
    return true;
}
