#include "engine/import/model_open.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "engine/gguf/gguf.h"
#include "engine/gguf/side_file.h"
#include "engine/import/dialects.h"
#include "engine/import/hf_model.h"
#include "engine/import/recipe.h"

/* The folder's name; in the hub's cache, models--OWNER--NAME/snapshots/COMMIT, the repository's. */
static void set_name(struct model_file *file)
{
    char *path = realpath(file->path, NULL);
    if (!path)
        return;
    char *name = strrchr(path, '/') + 1;
    char *repository = strstr(path, "/models--");
    char *snapshots = repository ? strstr(repository, "/snapshots/") : NULL;
    if (snapshots) {
        *snapshots = '\0';
        for (name = repository; strstr(name, "--");)
            name = strstr(name, "--") + strlen("--");
    }
    metadata_set_text(file->metadata, "general.name", span_of(name));
    free(path);
}

static bool read_tokenizer(struct model_file *file, size_t token_count, struct error *error)
{
    SCOPED(json_file_close) struct json_file json = {0};
    return json_file_open(&json, file->path, "tokenizer.json", true, error) &&
           (hf_read_tokenizer(json.root, token_count, file->metadata, error) ||
            json_file_fail(&json, error));
}

static bool read_checkpoint(struct model_file *file, struct error *error)
{
    SCOPED(json_file_close) struct json_file config = {0};
    struct hf_model checkpoint = {.metadata = file->metadata};
    set_name(file);
    /* The weights are read first, to verify config.json's sizes before any is allocated. */
    return side_file_refuse_folder(file->path, error) &&
           (json_file_open(&config, file->path, "config.json", true, error) ||
            hf_explain_unread_config(&config, error)) &&
           (hf_read_config(&checkpoint, config.root, error) || json_file_fail(&config, error)) &&
           hf_read_weights(&checkpoint, file, error) &&
           hf_add_rope_tensors(&checkpoint, file, error) &&
           read_tokenizer(file, checkpoint.tokens, error) &&
           hf_read_chat(file->path, &config, file->metadata, error) &&
           (!file->metadata->failed || FAIL_MEMORY(error));
}

static bool read_gguf(struct model_file *file, struct error *error)
{
    if (!gguf_read(file, error))
        return false;
    return dialect_translate(file, error) || FAIL_IN(error, "%s", file->path);
}

struct model_file *model_file_open(const char *path, struct error *error)
{
    struct model_file *file = model_file_create(path, error);
    if (!file)
        return NULL;
    struct stat status;
    file->is_checkpoint = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    if ((file->is_checkpoint ? read_checkpoint : read_gguf)(file, error) &&
        model_file_index_tensors(file, error))
        return file;
    model_file_close(file);
    return NULL;
}

struct model_file *model_file_open_head(struct span head, bool *is_short, struct error *error)
{
    *is_short = false;
    struct model_file *file = model_file_create("", error);
    if (file && gguf_read_head(file, head, is_short, error) && dialect_translate(file, error) &&
        model_file_index_tensors(file, error))
        return file;
    model_file_close(file);
    return NULL;
}

const char *model_file_format_name(const struct model_file *file)
{
    size_t weights[QUANT_TYPE_LIMIT] = {0};
    enum quant_type commonest = QUANT_F32;
    for (size_t i = 0; i < file->tensor_count; i++) {
        enum quant_type type = file->tensors[i].format->type;
        weights[type] += tensor_weights(&file->tensors[i]);
        commonest = weights[type] > weights[commonest] ? type : commonest;
    }
    if (file->tensor_count == 0)
        return "no weights";
    uint32_t file_type = UINT32_MAX;
    /* The key is only a label. */
    metadata_get_u32(file->metadata, "general.file_type", &file_type, IGNORED_ERROR);
    const char *name = recipe_name_of(file_type);
    /* Every recipe leaves MXFP4 experts as they are, so its name says little about such a model. */
    if (name && commonest == QUANT_MXFP4)
        return "MXFP4_MOE";
    return name ? name : quant_type_name(commonest);
}
