#include "tests/support/exercise.h"

#include <stdlib.h>

#include "engine/import/convert.h"
#include "engine/local/runner.h"
#include "tests/support/scratch.h"

enum {
    BATCH = 5,
    CONTEXT = BATCH + 1,
};

/* Its pool is all that a guest needs, and is slow to make. */
static struct runner host;

static void run_tokens(struct runner *runner)
{
    int32_t tokens[CONTEXT];
    for (size_t i = 0; i < CONTEXT; i++)
        tokens[i] = (int32_t)((runner->model->shape.vocabulary - 1) * i / (CONTEXT - 1));
    if (!runner_feed(runner, &(struct feed){.tokens = tokens, .count = CONTEXT, .logit_rows = 1}))
        abort();
}

/* Gives the new file, or null. */
static const char *run_conversion(const struct model_file *file)
{
    static const char *path;
    if (!path)
        path = scratch_path("converted.gguf");
    struct error error;
    const struct recipe *recipe = recipe_find("Q4_K_M", &error);
    return convert_model(file, recipe, path, host.pool, NULL, &error) ? path : NULL;
}

void exercise_model(const char *path, bool convert)
{
    struct error error;
    if (!host.pool)
        host.pool = pool_create(1, &error);
    const struct engine_config config = {
        .model_path = path, .context = CONTEXT, .batch = BATCH, .value_type = convert};
    struct runner *runner = runner_load(&config, &host, &error);
    if (!runner)
        return;
    tokenizer_destroy(runner_create_tokenizer(runner, &error));
    host.profile = profile_create(1, runner->model->shape.layers);
    if (runner_allocate(runner, NULL, &config, 1, &error))
        run_tokens(runner);
    const char *converted = convert ? run_conversion(runner->file) : NULL;
    runner_close(runner);
    profile_destroy(host.profile);
    if (converted)
        exercise_model(converted, false);
}
