#include "app/hub/choose.h"

#include <stdio.h>
#include <stdlib.h>

#include "app/base/paths.h"
#include "engine/base/buffer.h"

static const char first_part[] = "-00001-of-";

static struct hub_file *find(const struct listing *listing, const char *path)
{
    for (size_t i = 0; i < listing->count; i++) {
        if (strcmp(listing->files[i].path, path) == 0)
            return &listing->files[i];
    }
    return NULL;
}

static bool want(struct listing *listing, const char *path)
{
    struct hub_file *file = find(listing, path);
    if (file)
        file->wanted = true;
    return file != NULL;
}

static bool want_required(struct listing *listing, const char *path, struct error *error)
{
    return want(listing, path) || FAIL(error, "the repository lacks %s", path);
}

/* Wants a file and, if it is NAME-00001-of-0000N.EXT, the other parts. */
static bool want_parts(struct listing *listing, const char *path, struct error *error)
{
    const char *mark = strstr(path, first_part);
    if (!mark)
        return want_required(listing, path, error);
    const char *ending = mark + strlen(first_part);
    unsigned long parts = size_max(strtoul(ending, NULL, 10), 1);
    for (unsigned long part = 1; part <= parts; part++) {
        struct path name;
        if (!path_format(&name, error, "%.*s-%05lu-of-%s", (int)(mark - path), path, part,
                         ending) ||
            !want_required(listing, name.text, error))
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
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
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

/* An empty `quant` finds the first. */
static const struct hub_file *find_gguf(const struct listing *listing, const char *quant)
{
    for (size_t i = 0; i < listing->count; i++) {
        const char *path = listing->files[i].path;
        if (is_gguf_model(path) && (!*quant || names_quant(path, quant)))
            return &listing->files[i];
    }
    return NULL;
}

static const struct hub_file *find_usual_gguf(const struct listing *listing)
{
    static const char *const preferred[] = {"Q4_K_M", "Q8_0", ""};
    const struct hub_file *file = NULL;
    for (size_t i = 0; !file && i < COUNT_OF(preferred); i++)
        file = find_gguf(listing, preferred[i]);
    return file;
}

static const struct hub_file *find_weights(const struct listing *listing)
{
    const struct hub_file *whole = find(listing, "model.safetensors");
    if (whole)
        return whole;
    for (size_t i = 0; i < listing->count; i++) {
        const char *path = listing->files[i].path;
        if (text_after(path, "model-00001-of-") && path_ends_with(path, ".safetensors"))
            return &listing->files[i];
    }
    return NULL;
}

bool choose_has_checkpoint(const struct listing *listing)
{
    return find_weights(listing) != NULL;
}

static bool want_checkpoint(struct listing *listing, const char *weights, struct error *error)
{
    want(listing, "tokenizer_config.json");
    want(listing, "generation_config.json");
    want(listing, "chat_template.jinja");
    return want_required(listing, "config.json", error) &&
           want_required(listing, "tokenizer.json", error) && want_parts(listing, weights, error) &&
           (!is_first_part(weights) ||
            want_required(listing, "model.safetensors.index.json", error));
}

struct span quant_in_name(const char *path)
{
    const char *part = strstr(path, first_part);
    const char *end = part ? part : strrchr(path, '.'), *start = end;
    while (start > path && !strchr("-./", start[-1]))
        start--;
    return (struct span){start, (size_t)(end - start)};
}

uint64_t choose_size(struct listing *listing, const char *inside)
{
    struct error ignored; /* what is missing takes no room */
    const struct hub_file *weights = *inside ? NULL : find_weights(listing);
    if (weights)
        want_checkpoint(listing, weights->path, &ignored);
    if (weights || *inside)
        want_parts(listing, weights ? weights->path : inside, &ignored);
    uint64_t size = 0;
    for (size_t i = 0; i < listing->count; i++) {
        size += listing->files[i].wanted ? listing->files[i].size : 0;
        listing->files[i].wanted = false;
    }
    return size;
}

static void explain_missing_quant(const struct listing *listing, const char *quant,
                                  struct error *error)
{
    struct buffer offered = {0};
    for (size_t i = 0; i < listing->count; i++) {
        if (is_gguf_model(listing->files[i].path))
            buffer_printf(&offered, "%s%.*s", offered.size ? ", " : "",
                          SPAN_ARGUMENTS(quant_in_name(listing->files[i].path)));
    }
    error_set(error, "the repository has no %s file; it has %s", quant, buffer_text(&offered));
    buffer_free(&offered);
}

const char *choose_model(struct listing *listing, const char *quant, struct error *error)
{
    const struct hub_file *gguf = *quant ? find_gguf(listing, quant) : find_usual_gguf(listing);
    const struct hub_file *weights = find_weights(listing);
    if (gguf)
        return want_parts(listing, gguf->path, error) ? gguf->path : NULL;
    if (weights && !*quant)
        return want_checkpoint(listing, weights->path, error) ? "" : NULL;
    if (find_gguf(listing, ""))
        explain_missing_quant(listing, quant, error);
    else if (weights)
        error_set(error,
                  "the repository holds a checkpoint and no GGUF files; leave out :%s, and "
                  "choose the type with --quant",
                  quant);
    else if (find(listing, "adapter_config.json"))
        error_set(error,
                  "the repository holds a LoRA adapter, not a model; merge it into its base model");
    else
        error_set(error, "the repository holds neither a GGUF file nor a safetensors checkpoint");
    return NULL;
}
