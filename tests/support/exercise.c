#include "tests/support/exercise.h"

#include <stdlib.h>

#include "engine/format/convert.h"
#include "engine/runner.h"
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

static void run_conversion(const struct model_file *file)
{
    static const char *path;
    if (!path)
        path = scratch_path("converted.gguf");
    struct error error;
    if (convert_model(file, recipe_find("Q4_K_M", &error), path, host.pool, NULL, &error))
        exercise_model(path, false);
}

void exercise_model(const char *path, bool convert)
{
    struct error error;
    if (!host.pool)
        host.pool = pool_create(1, &error);
    const struct engine_config config = {
        .model_path = path, .context = CONTEXT, .batch = BATCH, .value_type = convert};
    struct runner *runner = runner_load(&config, &error);
    if (!runner)
        return;
    tokenizer_destroy(runner_create_tokenizer(runner, &error));
    host.profile = profile_create(1, runner->model->shape.layers);
    if (runner_equip(runner, &config, 1, &host, &error))
        run_tokens(runner);
    if (convert)
        run_conversion(runner->file);
    runner_close(runner);
    profile_destroy(host.profile);
}
