#include "engine/import/hf_model.h"

#include <stdlib.h>

#include "engine/gguf/side_file.h"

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
    struct json_file json = {0};
    bool ok = json_file_open(&json, file->path, "tokenizer.json", true, error) &&
              (hf_read_tokenizer(json.root, token_count, file->metadata, error) ||
               json_file_fail(&json, error));
    json_file_close(&json);
    return ok;
}

bool hf_check_config(const char *config_path, struct error *error)
{
    struct json_file config = {0};
    struct metadata metadata = {0};
    struct hf_model checkpoint = {.metadata = &metadata};
    bool ok = json_file_open_path(&config, config_path, error) &&
              (hf_read_config(&checkpoint, config.root, error) || json_file_fail(&config, error));
    metadata_free(&metadata);
    json_file_close(&config);
    return ok;
}

bool hf_read(struct model_file *file, struct error *error)
{
    struct json_file config = {0};
    struct hf_model checkpoint = {.metadata = file->metadata};
    set_name(file);
    /* The weights come before anything that is allocated by a size in config.json: they prove it.
     */
    bool ok = side_file_refuse_folder(file->path, error) &&
              json_file_open(&config, file->path, "config.json", true, error) &&
              (hf_read_config(&checkpoint, config.root, error) || json_file_fail(&config, error)) &&
              hf_read_weights(&checkpoint, file, error) &&
              hf_add_rope_tensors(&checkpoint, file, error) &&
              read_tokenizer(file, checkpoint.tokens, error) &&
              hf_read_chat(file->path, &config, file->metadata, error) &&
              (!file->metadata->failed || FAIL_MEMORY(error));
    json_file_close(&config);
    return ok;
}
