/* vitro quantize: a checkpoint or a GGUF file, written as a GGUF file of another type. */
#include <stdio.h>
#include <stdlib.h>

#include "app/base/console.h"
#include "app/base/output_file.h"
#include "app/base/paths.h"
#include "app/commands/commands.h"
#include "app/hub/locate.h"
#include "engine/base/clock.h"
#include "engine/base/text.h"
#include "engine/import/convert.h"
#include "engine/import/model_open.h"

static bool is_quantized(const struct model_file *file)
{
    for (size_t i = 0; i < file->tensor_count; i++)
        if (!quant_is_float(file->tensors[i].format))
            return true;
    return false;
}

static bool convert_with_bar(const struct model_file *source, const struct recipe *recipe,
                             const char *path, struct pool *pool, struct error *error)
{
    char label[64];
    snprintf(label, sizeof label, "converting %s to %s", model_file_format_name(source),
             recipe->name);
    struct console_bar bar;
    console_bar_begin(&bar, label);
    bool ok = convert_model(source, recipe, path, pool, &bar.progress, error);
    console_bar_end(&bar);
    return ok;
}

static bool quantize(const struct model_file *source, const struct recipe *recipe, const char *path,
                     size_t threads, struct error *error)
{
    double started = clock_seconds();
    struct pool *pool = pool_create(threads, error);
    bool ok = pool && convert_with_bar(source, recipe, path, pool, error);
    pool_destroy(pool);
    if (!ok)
        return false;
    console_note("wrote %s (%s) in %.1f s", path, text_of_size(path_size(path)).text,
                 clock_seconds() - started);
    if (!source->is_checkpoint && is_quantized(source))
        console_note("the source was already quantized, and its losses carry over; a checkpoint or "
                     "an F16 file gives a better result");
    return true;
}

enum status command_quantize(const struct options *options, struct error *error)
{
    const char *target = options->operands.values[1];
    const struct recipe *recipe = recipe_find(options->operands.values[2], error);
    if (!recipe)
        return STATUS_USAGE;
    /* Checked before a download, and again once the source's files are known. */
    if (!output_check(target, OUTPUT_MODEL, error))
        return STATUS_FAILED;
    char *path = locate_source(options->model.name, error);
    struct model_file *source = path ? model_file_open(path, error) : NULL;
    bool ok = source && output_check(target, OUTPUT_MODEL, error) &&
              quantize(source, recipe, target, options->model.engine.threads, error);
    model_file_close(source);
    free(path);
    return ok ? STATUS_DONE : STATUS_FAILED;
}
