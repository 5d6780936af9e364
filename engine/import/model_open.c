#include "engine/import/model_open.h"

#include <sys/stat.h>

#include "engine/gguf/gguf.h"
#include "engine/gguf/storage.h"
#include "engine/import/hf_model.h"
#include "engine/import/ollama.h"
#include "engine/import/recipe.h"

static bool read_gguf(struct model_file *file, struct error *error)
{
    if (!gguf_read(file, error))
        return false;
    if (ollama_standardize(file, error))
        return true;
    error_prefix(error, "%s", file->path);
    return false;
}

struct model_file *model_file_open(const char *path, struct error *error)
{
    struct model_file *file = storage_create(path, error);
    if (!file)
        return NULL;
    struct stat status;
    file->is_checkpoint = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    if ((file->is_checkpoint ? hf_read : read_gguf)(file, error) &&
        storage_index_tensors(file, error))
        return file;
    model_file_close(file);
    return NULL;
}

struct model_file *model_file_open_head(struct span head, bool *is_short, struct error *error)
{
    *is_short = false;
    struct model_file *file = storage_create("", error);
    if (file && gguf_read_head(file, head, is_short, error) && ollama_standardize(file, error) &&
        storage_index_tensors(file, error))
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
    struct error ignored; /* the key is only a label */
    metadata_get_u32(file->metadata, "general.file_type", &file_type, &ignored);
    const char *name = recipe_name_of(file_type);
    return name ? name : quant_type_name(commonest);
}
