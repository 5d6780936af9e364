#include "engine/local/draft_candidates.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/gguf/gguf.h"
#include "engine/import/model_open.h"
#include "engine/model/model_load.h"
#include "engine/tokenizer/vocabulary.h"

#define TOKENS_KEY "tokenizer.ggml.tokens"

/* The bytes that a draft model reads per token, as a share of the main model's. A larger one has a
 * higher acceptance rate, but above the ideal size that does not make up for its cost. */
static const double IDEAL_SHARE = 1.0 / 20, MOST_SHARE = 1.0 / 4;

/* A penalty of one is as bad as twice or half the ideal size. */
static const double OTHER_TUNING_PENALTY = 1.5, OTHER_ARCHITECTURE_PENALTY = 1, COARSE_PENALTY = 1;
static const double COARSE_BITS = 4;
static const double HEAD_PENALTY = -1;

/* The metadata before the token list nearly always fits in this; the list itself takes
 * megabytes. */
enum { PEEK_SIZE = 16 << 10 };

/* Padding and special tokens make the vocabularies of a family differ by less than this share. */
static const double TOKEN_COUNT_TOLERANCE = 1.0 / 64;

static double size_penalty(double bytes, const struct model *model)
{
    return fabs(log2(bytes / (double)model->token_bytes / IDEAL_SHARE));
}

/* False if the first bytes show that it is not a GGUF file with about this many tokens. */
static bool may_have_tokens(const char *path, size_t wanted)
{
    char start[PEEK_SIZE];
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    ssize_t size = read(descriptor, start, sizeof start);
    close(descriptor);
    if (size < (ssize_t)strlen(GGUF_MAGIC) || memcmp(start, GGUF_MAGIC, strlen(GGUF_MAGIC)) != 0)
        return false;
    static const char array_of_texts[] = TOKENS_KEY "\x09\0\0\0\x08\0\0\0";
    const size_t key_size = sizeof array_of_texts - 1;
    const char *key = memmem(start, (size_t)size, array_of_texts, key_size);
    uint64_t count;
    if (!key || (size_t)(start + size - key) < key_size + sizeof count)
        return true;
    memcpy(&count, key + key_size, sizeof count);
    return fabs((double)count - (double)wanted) <= TOKEN_COUNT_TOLERANCE * (double)wanted;
}

/* Inserts a candidate in order, after any that are as good. A full list drops its worst. */
static void add(struct draft_candidates *candidates, struct draft_candidate candidate)
{
    struct draft_candidate *items = candidates->items;
    size_t place = candidates->count;
    while (place > 0 && items[place - 1].penalty > candidate.penalty)
        place--;
    if (place == DRAFT_CANDIDATES_MAX)
        return;
    candidates->count = size_min(candidates->count + 1, DRAFT_CANDIDATES_MAX);
    memmove(items + place + 1, items + place, (candidates->count - 1 - place) * sizeof *items);
    items[place] = candidate;
}

/* Ranks the listed files by their sizes alone. */
static void add_listed(struct draft_candidates *candidates, const struct model *model)
{
    const struct metadata_entry *tokens = metadata_find(model->file->metadata, TOKENS_KEY);
    const char *path = buffer_text(&candidates->paths), *end = path + candidates->paths.size;
    for (; tokens && path < end; path += strlen(path) + 1) {
        struct stat status;
        if (stat(path, &status) == 0 && may_have_tokens(path, tokens->count))
            add(candidates,
                (struct draft_candidate){path, size_penalty((double)status.st_size, model)});
    }
}

static bool has_template(const struct model_file *file)
{
    return metadata_has(file->metadata, "tokenizer.chat_template");
}

/* Infinite if the file is too large to speed up decoding. */
static double weights_penalty(const struct model_file *file, const struct model *model)
{
    const struct tensor *embedding = model_file_find(file, "token_embd.weight");
    bool tied = !model_file_find(file, "output.weight");
    double bytes = 0, weights = 0;
    for (const struct tensor *tensor = file->tensors; tensor < file->tensors + file->tensor_count;
         tensor++) {
        if (tied || tensor != embedding) {
            bytes += (double)tensor->size;
            weights += (double)tensor_weights(tensor);
        }
    }
    if (bytes > MOST_SHARE * (double)model->token_bytes)
        return INFINITY;
    return size_penalty(bytes, model) + (8 * bytes < COARSE_BITS * weights ? COARSE_PENALTY : 0);
}

/* Infinite if the file cannot draft for the model. A base model and its chat model end a text with
 * different tokens, and often only one has a template. */
static double penalty_of(const struct model_file *file, const struct model *model,
                         const struct vocabulary *vocabulary)
{
    double penalty = model_file_is_head(file) ? HEAD_PENALTY : weights_penalty(file, model);
    SCOPED(vocabulary_free) struct vocabulary own = {0};
    if (isinf(penalty) || !vocabulary_load(&own, file->metadata, IGNORED_ERROR) ||
        !vocabulary_same_tokens(&own, vocabulary))
        return INFINITY;
    if (penalty == HEAD_PENALTY)
        return penalty;
    if (own.eos != vocabulary->eos || has_template(file) != has_template(model->file))
        penalty += OTHER_TUNING_PENALTY;
    if (!metadata_text_is(file->metadata, "general.architecture", model->shape.architecture->name))
        penalty += OTHER_ARCHITECTURE_PENALTY;
    return penalty;
}

void draft_candidates_find(struct draft_candidates *candidates, const struct engine_config *config,
                           const struct model *model)
{
    /* A file may hold an embedding or experts that a token does not read, so this is generous. */
    config->list_draft_files(model->file->path, model->weight_bytes / 2, &candidates->paths);
    add_listed(candidates, model);
    const struct draft_candidates listed = *candidates;
    candidates->count = 0;
    SCOPED(vocabulary_free) struct vocabulary vocabulary = {0};
    if (listed.count == 0 || !vocabulary_load(&vocabulary, model->file->metadata, IGNORED_ERROR))
        return;
    for (size_t i = 0; i < listed.count; i++) {
        struct model_file *file = model_file_open(listed.items[i].path, IGNORED_ERROR);
        double penalty = file ? penalty_of(file, model, &vocabulary) : INFINITY;
        model_file_close(file);
        if (isfinite(penalty))
            add(candidates, (struct draft_candidate){listed.items[i].path, penalty});
    }
}

void draft_candidates_free(struct draft_candidates *candidates)
{
    buffer_free(&candidates->paths);
}
