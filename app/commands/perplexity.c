/* vitro perplexity: how well a model predicts a text, chunk by chunk, and with --kl-base, how far
 * its predictions are from another model's. */
#include <stdio.h>
#include <stdlib.h>

#include "app/commands/commands.h"
#include "app/hub/locate.h"
#include "engine/base/file.h"
#include "engine/bench/divergence.h"
#include "engine/import/model_open.h"

enum { DEFAULT_CONTEXT = 512 };

struct scoring {
    struct runner *runner;
    struct runner *base; /* null without --kl-base */
    struct tokenizer *tokenizer;
    struct tokens tokens;
    int32_t bos;
    size_t length, chunks; /* the tokens in a chunk, and how many are scored */
};

static void scoring_free(struct scoring *scoring)
{
    tokens_free(&scoring->tokens);
    tokenizer_destroy(scoring->tokenizer);
    runner_close(scoring->base);
    runner_close(scoring->runner);
}

static struct runner *load_model(const char *name, const char *quant, struct engine_config config,
                                 struct runner *host, struct error *error)
{
    char *path = locate_runnable(name, quant, error);
    config.model_path = path;
    struct runner *runner = path ? runner_load(&config, host, error) : NULL;
    free(path);
    return runner;
}

static bool cut_text(struct scoring *scoring, const struct options *options, struct span text,
                     struct error *error)
{
    scoring->tokenizer = runner_create_tokenizer(scoring->runner, error);
    if (!scoring->tokenizer)
        return false;
    scoring->bos = tokenizer_added_bos(scoring->tokenizer);
    if ((scoring->bos != TOKEN_NONE && !tokens_append(&scoring->tokens, scoring->bos, error)) ||
        !tokenizer_encode(scoring->tokenizer, text, false, &scoring->tokens, error))
        return false;
    size_t count = scoring->tokens.count, length = scoring->length;
    scoring->chunks = size_min(count / length,
                               options->perplexity.chunks ? options->perplexity.chunks : SIZE_MAX);
    return count >= 2 * length ||
           FAIL(error, "%s%s: the text has %zu tokens, and -c %zu needs at least %zu",
                options->prompt.files.values[0],
                options->prompt.files.count > 1 ? " and the rest" : "", count, length, 2 * length);
}

/* Special tokens may differ between the two, unless the text has them. */
static bool check_vocabulary(const struct scoring *scoring, struct error *error)
{
    const struct runner *base = scoring->base;
    if (base->model->target)
        return FAIL(error, "%s is a drafting head, not a model", base->file->path);
    struct tokenizer *own = runner_create_tokenizer(base, error);
    if (!own)
        return false;
    bool same = tokenizer_same_vocabulary(own, scoring->tokenizer);
    for (size_t i = 0; same && i < scoring->tokens.count; i++)
        same = (size_t)scoring->tokens.ids[i] < tokenizer_size(own);
    if (!same)
        error_set(error,
                  "%s and %s have different vocabularies, so their predictions cannot be "
                  "compared; give the same model in a finer format",
                  base->file->path, scoring->runner->file->path);
    tokenizer_destroy(own);
    return same;
}

/* The base is as exact as it can be: a checkpoint keeps its floats, and its cache is in F16. Every
 * check comes before the slow reading of the weights. */
static bool prepare(struct scoring *scoring, const struct options *options,
                    struct engine_config config, struct span text, struct error *error)
{
    scoring->runner =
        load_model(options->model.name, model_choice_quant(&options->model), config, NULL, error);
    if (!scoring->runner || !cut_text(scoring, options, text, error))
        return false;
    if (options->perplexity.base) {
        scoring->base =
            load_model(options->perplexity.base, "none", config, scoring->runner, error);
        if (!scoring->base || !check_vocabulary(scoring, error))
            return FAIL_IN(error, "--kl-base");
    }
    if (!runner_allocate(scoring->runner, NULL, &config, PERPLEXITY_LOGIT_ROWS, error))
        return false;
    config.key_type = config.value_type = CACHE_F16;
    return !scoring->base ||
           runner_allocate(scoring->base, NULL, &config, PERPLEXITY_LOGIT_ROWS, error);
}

static bool print_perplexity(struct scoring *scoring, struct error *error)
{
    struct perplexity perplexity = {0};
    for (size_t i = 0; i < scoring->chunks; i++) {
        if (!perplexity_add_chunk(&perplexity, scoring->runner,
                                  scoring->tokens.ids + i * scoring->length, scoring->bos, error))
            return false;
        printf("[%zu/%zu] %.4f\n", i + 1, scoring->chunks, perplexity_value(&perplexity));
        fflush(stdout);
    }
    printf("PPL = %.4f\n", perplexity_value(&perplexity));
    return true;
}

static void print_summary(const struct scoring *scoring, struct divergence *divergence)
{
    static const struct {
        const char *name;
        double share;
    } percentiles[] = {{"median", 0.5}, {"90%", 0.9}, {"99%", 0.99}, {"99.9%", 0.999}, {"max", 1}};
    printf("%s against %s, over %zu tokens\n", model_file_format_name(scoring->runner->file),
           model_file_format_name(scoring->base->file), divergence->kl.count);
    printf("KLD = %.6f ± %.6f\n", divergence->kl.mean, moments_error(divergence->kl));
    divergence_sort(divergence);
    for (size_t i = 0; i < COUNT_OF(percentiles); i++)
        printf("KLD %s = %.6f\n", percentiles[i].name,
               divergence_percentile(divergence, percentiles[i].share));
    printf("Same top token = %.3f%% ± %.3f%%\n", divergence->agreement.mean * 100,
           moments_error(divergence->agreement) * 100);
    printf("Base PPL = %.4f\n", perplexity_value(&divergence->of_base));
    printf("PPL = %.4f\n", perplexity_value(&divergence->of_model));
}

static bool print_divergence(struct scoring *scoring, struct error *error)
{
    SCOPED(divergence_free) struct divergence divergence = {0};
    for (size_t i = 0; i < scoring->chunks; i++) {
        if (!divergence_add_chunk(&divergence, scoring->runner, scoring->base,
                                  scoring->tokens.ids + i * scoring->length, scoring->bos, error))
            return false;
        printf("[%zu/%zu] %.4f, base %.4f, KLD %.6f, same top token %.3f%%\n", i + 1,
               scoring->chunks, perplexity_value(&divergence.of_model),
               perplexity_value(&divergence.of_base), divergence.kl.mean,
               divergence.agreement.mean * 100);
        fflush(stdout);
    }
    print_summary(scoring, &divergence);
    return true;
}

enum status command_perplexity(const struct options *options, struct error *error)
{
    struct engine_config config = model_choice_config(&options->model);
    config.context = config.context ? config.context : DEFAULT_CONTEXT;
    if (options->prompt.files.count == 0)
        return FAIL_USAGE(error, "perplexity needs a text: -f FILE");
    if (config.context < PERPLEXITY_LEAST_CONTEXT)
        return FAIL_USAGE(error, "perplexity needs -c to be at least %d", PERPLEXITY_LEAST_CONTEXT);

    SCOPED_BUFFER text = {0};
    SCOPED(scoring_free) struct scoring scoring = {.length = config.context};
    bool scored = text_list_join(&options->prompt.files, file_read_message, "\n", &text, error) &&
                  prepare(&scoring, options, config, buffer_span(&text), error) &&
                  (scoring.base ? print_divergence : print_perplexity)(&scoring, error);
    return scored ? STATUS_DONE : STATUS_FAILED;
}
