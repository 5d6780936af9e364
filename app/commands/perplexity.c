/* vitro perplexity: how well a model predicts a text, chunk by chunk. */
#include <stdio.h>
#include <stdlib.h>

#include "app/commands/commands.h"
#include "app/hub/locate.h"
#include "engine/base/file.h"
#include "engine/bench/perplexity.h"

enum { DEFAULT_CONTEXT = 512 };

static bool score_chunks(const struct options *options, struct runner *runner,
                         const struct tokens *tokens, int32_t bos, struct error *error)
{
    size_t length = runner->sequence->config.capacity;
    if (tokens->count < 2 * length)
        return FAIL(error, "%s%s: the text has %zu tokens, and -c %zu needs at least %zu",
                    options->prompt.files.values[0],
                    options->prompt.files.count > 1 ? " and the rest" : "", tokens->count, length,
                    2 * length);
    size_t chunks = size_min(tokens->count / length,
                             options->perplexity.chunks ? options->perplexity.chunks : SIZE_MAX);
    struct perplexity perplexity = {0};
    for (size_t i = 0; i < chunks; i++) {
        if (!perplexity_add_chunk(&perplexity, runner, tokens->ids + i * length, bos, error))
            return false;
        printf("[%zu/%zu] %.4f\n", i + 1, chunks, perplexity_value(&perplexity));
        fflush(stdout);
    }
    printf("PPL = %.4f\n", perplexity_value(&perplexity));
    return true;
}

static bool score_text(const struct options *options, struct runner *runner, struct span text,
                       struct error *error)
{
    struct tokenizer *tokenizer = runner_create_tokenizer(runner, error);
    if (!tokenizer)
        return false;
    SCOPED(tokens_free) struct tokens tokens = {0};
    int32_t bos = tokenizer_added_bos(tokenizer);
    bool scored = (bos == TOKEN_NONE || tokens_append(&tokens, bos, error)) &&
                  tokenizer_encode(tokenizer, text, false, &tokens, error) &&
                  score_chunks(options, runner, &tokens, bos, error);
    tokenizer_destroy(tokenizer);
    return scored;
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
    char *path =
        text_list_join(&options->prompt.files, file_read_message, "\n", &text, error)
            ? locate_runnable(options->model.name, model_choice_quant(&options->model), error)
            : NULL;
    config.model_path = path;
    struct runner *runner = path ? runner_open(&config, PERPLEXITY_LOGIT_ROWS, error) : NULL;
    bool scored = runner && score_text(options, runner, buffer_span(&text), error);
    runner_close(runner);
    free(path);
    return scored ? STATUS_DONE : STATUS_FAILED;
}
