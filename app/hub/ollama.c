#include "app/hub/ollama.h"

#include "app/hub/listing.h"
#include "engine/format/json_file.h"

#define DEFAULT_HOST "registry.ollama.ai/"
#define DEFAULT_NAMESPACE "library/"
#define DIGEST_PREFIX "sha256:"

enum {
    NAME_SLASHES = 2, /* in HOST/NAMESPACE/NAME */
    ROOTS_MAX = 2,
};

/* OLLAMA_MODELS, or else the user's store and that of the system's service. */
static size_t find_roots(struct path roots[static ROOTS_MAX])
{
    struct error ignored;
    if (setting("OLLAMA_MODELS"))
        return path_format(roots, &ignored, "%s", setting("OLLAMA_MODELS"));
    size_t count =
        setting("HOME") && path_format(roots, &ignored, "%s/.ollama/models", setting("HOME"));
    return count + path_format(&roots[count], &ignored, "/usr/share/ollama/.ollama/models");
}

static size_t count_slashes(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == '/';
    return count;
}

bool ollama_find(const char *name, struct path *manifest)
{
    static const char *const defaults[] = {DEFAULT_HOST DEFAULT_NAMESPACE, DEFAULT_HOST, ""};
    size_t slashes = count_slashes(name);
    const char *colon = strchr(slashes > 0 ? strrchr(name, '/') : name, ':');
    bool means_hub = slashes == 1 && !colon;
    if (slashes > NAME_SLASHES || means_hub || (colon && !colon[1]))
        return false;
    int size = (int)(colon ? (size_t)(colon - name) : strlen(name));
    struct path roots[ROOTS_MAX];
    struct error ignored;
    for (size_t i = 0, count = find_roots(roots); i < count; i++) {
        if (path_format(manifest, &ignored, "%s/manifests/%s%.*s/%s", roots[i].text,
                        defaults[slashes], size, name, colon ? colon + 1 : "latest") &&
            path_is_present(manifest->text))
            return true;
    }
    return false;
}

/* Empty unless the manifest has a layer of weights with a well-formed digest. */
static const char *find_hash(const json_t *manifest)
{
    const json_t *layers = json_field(manifest, "layers");
    for (size_t i = 0; i < json_array_size(layers); i++) {
        const json_t *layer = json_array_get(layers, i);
        const char *hash = text_after(json_text_field(layer, "digest"), DIGEST_PREFIX);
        if (strcmp(json_text_field(layer, "mediaType"), "application/vnd.ollama.image.model") ==
                0 &&
            hash && is_hex_digits(hash, SHA256_DIGITS))
            return hash;
    }
    return "";
}

bool ollama_weights(const struct path *manifest, struct path *model, struct error *error)
{
    const char *root_end = strchr(manifest->text, '\0');
    for (int parts = 0; parts < NAME_SLASHES + 3; parts++) /* with TAG and "manifests" */
        root_end = memrchr(manifest->text, '/', (size_t)(root_end - manifest->text));
    struct json_file file = {0};
    bool ok = json_file_open_path(&file, manifest->text, error);
    const char *hash = find_hash(file.root);
    if (ok && !*hash)
        ok = FAIL(error, "%s: ollama keeps no GGUF file of this model", manifest->text);
    ok = ok && path_format(model, error, "%.*s/blobs/sha256-%s", (int)(root_end - manifest->text),
                           manifest->text, hash);
    json_file_close(&file);
    return ok;
}

/* `inside` is HOST/NAMESPACE/NAME/TAG. A damaged manifest is listed too, under its own path. */
static bool add_model(struct catalog *catalog, const char *inside, struct error *error)
{
    const char *tag = strrchr(inside, '/') + 1;
    const char *start = text_after(inside, DEFAULT_HOST DEFAULT_NAMESPACE);
    start = start ? start : text_after(inside, DEFAULT_HOST);
    start = start ? start : inside;
    struct path name, manifest, model;
    struct error ignored;
    if (!path_format(&name, &ignored, "%.*s:%s", (int)(tag - 1 - start), start, tag) ||
        !ollama_find(name.text, &manifest))
        return true;
    const char *path = ollama_weights(&manifest, &model, &ignored) ? model.text : manifest.text;
    return catalog_add(catalog, STORE_OLLAMA, name.text, path, path_size(path), error);
}

bool ollama_list(struct catalog *catalog, struct error *error)
{
    struct path roots[ROOTS_MAX], folder;
    struct listing manifests = {0};
    bool ok = true;
    for (size_t i = 0, count = find_roots(roots); ok && i < count; i++)
        ok = path_format(&folder, error, "%s/manifests", roots[i].text) &&
             listing_add_folder(&manifests, folder.text, error);
    for (size_t i = 0; ok && i < manifests.count; i++)
        if (count_slashes(manifests.files[i].path) == NAME_SLASHES + 1)
            ok = add_model(catalog, manifests.files[i].path, error);
    listing_free(&manifests);
    return ok;
}
