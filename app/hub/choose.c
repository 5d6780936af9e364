#include "app/hub/choose.h"

#include <stdlib.h>

#include "app/base/paths.h"
#include "engine/base/buffer.h"
#include "engine/base/text.h"

static const char first_part[] = "-00001-of-";

static struct hub_file *find_file(const struct hub_listing *listing, const char *path)
{
    for (size_t i = 0; i < listing->count; i++) {
        if (strcmp(listing->files[i].path, path) == 0)
            return &listing->files[i];
    }
    return NULL;
}

static bool select_file(struct hub_listing *listing, const char *path)
{
    struct hub_file *file = find_file(listing, path);
    if (file)
        file->selected = true;
    return file != NULL;
}

static bool select_required(struct hub_listing *listing, const char *path, struct error *error)
{
    return select_file(listing, path) || FAIL(error, "the repository lacks %s", path);
}

/* Selects a file and, if it is NAME-00001-of-0000N.EXT, the other parts. The checkpoints of
 * gpt-oss have a part 0 too. */
static bool select_parts(struct hub_listing *listing, const char *path, struct error *error)
{
    const char *mark = strstr(path, first_part);
    if (!mark)
        return select_required(listing, path, error);
    const char *suffix = mark + strlen(first_part);
    unsigned long parts = size_max(strtoul(suffix, NULL, 10), 1);
    for (unsigned long part = 0; part <= parts; part++) {
        struct path name;
        if (!path_format(&name, error, "%.*s-%05lu-of-%s", (int)(mark - path), path, part, suffix))
            return false;
        if (part == 0)
            select_file(listing, name.text);
        else if (!select_required(listing, name.text, error))
            return false;
    }
    return true;
}

bool is_first_part(const char *path)
{
    return strstr(path, first_part) != NULL;
}

bool is_gguf_model(const char *path)
{
    const char *name = basename(path);
    return path_ends_with(name, ".gguf") && (!strstr(name, "-of-0") || is_first_part(name));
}

/* As a whole word, so that F16 does not find BF16, nor Q4_K find Q4_K_S. */
static bool names_quant(const char *path, const char *quant)
{
    for (const char *at = path; (at = strcasestr(at, quant)); at++) {
        char after = at[strlen(quant)];
        if ((at == path || strchr("-._/", at[-1])) && (after == '.' || after == '-' || !after))
            return true;
    }
    return false;
}

/* Of the files whose names start with `prefix`. An empty `quant` finds the first. */
static const struct hub_file *find_prefixed(const struct hub_listing *listing, const char *prefix,
                                            const char *quant)
{
    for (size_t i = 0; i < listing->count; i++) {
        const char *path = listing->files[i].path;
        if (is_gguf_model(path) && text_after(basename(path), prefix) &&
            (!*quant || names_quant(path, quant)))
            return &listing->files[i];
    }
    return NULL;
}

/* llama.cpp names a drafting head mtp-MODEL-QUANT.gguf, which "mtp" or "mtp-QUANT" asks for. */
static const struct hub_file *find_gguf(const struct hub_listing *listing, const char *quant)
{
    const char *format = strcmp(quant, "mtp") == 0 ? "" : text_after(quant, "mtp-");
    const struct hub_file *head = format ? find_prefixed(listing, "mtp-", format) : NULL;
    return head ? head : find_prefixed(listing, "", quant);
}

static const struct hub_file *find_default_gguf(const struct hub_listing *listing)
{
    static const char *const preferred[] = {"Q4_K_M", "Q8_0", ""};
    const struct hub_file *file = NULL;
    for (size_t i = 0; !file && i < COUNT_OF(preferred); i++)
        file = find_gguf(listing, preferred[i]);
    return file;
}

static const struct hub_file *find_weights(const struct hub_listing *listing)
{
    const struct hub_file *whole = find_file(listing, "model.safetensors");
    if (whole)
        return whole;
    for (size_t i = 0; i < listing->count; i++) {
        const char *path = listing->files[i].path;
        bool is_first = text_after(path, "model-00001-of-") ||
                        text_after(path, "model.safetensors-00001-of-"); /* Qwen3.5's spelling */
        if (is_first && path_ends_with(path, ".safetensors"))
            return &listing->files[i];
    }
    return NULL;
}

bool choose_has_checkpoint(const struct hub_listing *listing)
{
    return find_weights(listing) != NULL;
}

static bool select_checkpoint(struct hub_listing *listing, const char *weights, struct error *error)
{
    select_file(listing, "tokenizer_config.json");
    select_file(listing, "generation_config.json");
    select_file(listing, "chat_template.jinja");
    return select_required(listing, "config.json", error) &&
           select_required(listing, "tokenizer.json", error) &&
           select_parts(listing, weights, error) &&
           (!is_first_part(weights) ||
            select_required(listing, "model.safetensors.index.json", error));
}

struct span quant_in_name(const char *path)
{
    const char *part = strstr(path, first_part);
    const char *end = part ? part : strrchr(path, '.'), *start = end;
    while (start > path && !strchr("-./", start[-1]))
        start--;
    return (struct span){start, (size_t)(end - start)};
}

uint64_t choose_size(struct hub_listing *listing, const char *inside)
{
    const struct hub_file *weights = *inside ? NULL : find_weights(listing);
    /* A missing part counts as zero bytes. */
    if (weights)
        select_checkpoint(listing, weights->path, IGNORED_ERROR);
    if (weights || *inside)
        select_parts(listing, weights ? weights->path : inside, IGNORED_ERROR);
    uint64_t size = 0;
    for (size_t i = 0; i < listing->count; i++) {
        size += listing->files[i].selected ? listing->files[i].size : 0;
        listing->files[i].selected = false;
    }
    return size;
}

static void explain_missing_quant(const struct hub_listing *listing, const char *quant,
                                  struct error *error)
{
    SCOPED_BUFFER available = {0};
    for (size_t i = 0; i < listing->count; i++) {
        if (is_gguf_model(listing->files[i].path))
            buffer_printf(&available, "%s%.*s", available.size ? ", " : "",
                          SPAN_ARGUMENTS(quant_in_name(listing->files[i].path)));
    }
    error_set(error, "the repository has no %s file; it has %s", quant, buffer_text(&available));
}

/* The file with exactly this path, else with this name in any folder, else with this word. */
static const struct hub_file *find_requested(const struct hub_listing *listing, const char *quant)
{
    const struct hub_file *file = find_file(listing, quant);
    for (size_t i = 0; !file && i < listing->count; i++)
        if (strcmp(basename(listing->files[i].path), quant) == 0)
            file = &listing->files[i];
    return file && is_gguf_model(file->path) ? file : find_gguf(listing, quant);
}

const char *choose_model(struct hub_listing *listing, const char *quant, struct error *error)
{
    const struct hub_file *gguf =
        *quant ? find_requested(listing, quant) : find_default_gguf(listing);
    const struct hub_file *weights = find_weights(listing);
    if (gguf)
        return select_parts(listing, gguf->path, error) ? gguf->path : NULL;
    if (weights && !*quant)
        return select_checkpoint(listing, weights->path, error) ? "" : NULL;
    if (find_gguf(listing, ""))
        explain_missing_quant(listing, quant, error);
    else if (weights)
        error_set(error,
                  "the repository holds a checkpoint and no GGUF files; leave out :%s, and "
                  "choose the type with --quant",
                  quant);
    else if (find_file(listing, "adapter_config.json"))
        error_set(error,
                  "the repository holds a LoRA adapter, not a model; merge it into its base model");
    else
        error_set(error, "the repository holds neither a GGUF file nor a safetensors checkpoint");
    return NULL;
}
