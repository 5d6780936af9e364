#include "app/base/file_kind.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/base/file_name.h"
#include "app/base/paths.h"
#include "engine/base/common.h"
#include "engine/base/text.h"
#include "engine/gguf/gguf.h"

#define JSON_BLANKS " \t\r\n"

enum { SAMPLE_BYTES = 1 << 15 };

/* Both ends are terminated. The tail is there for JSON whose keys a tool has sorted. */
struct file_sample {
    char head[SAMPLE_BYTES + 1], tail[SAMPLE_BYTES + 1];
    size_t head_size;
};

static bool read_sample(const char *path, struct file_sample *sample)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return false;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    off_t tail_start = status.st_size > SAMPLE_BYTES ? status.st_size - SAMPLE_BYTES : 0;
    ssize_t head_size = pread(descriptor, sample->head, SAMPLE_BYTES, 0);
    ssize_t tail_size = pread(descriptor, sample->tail, SAMPLE_BYTES, tail_start);
    close(descriptor);
    if (head_size < 0 || tail_size < 0)
        return false;
    sample->head[head_size] = sample->tail[tail_size] = '\0';
    sample->head_size = (size_t)head_size;
    return true;
}

static enum file_kind kind_by_magic(const struct file_sample *sample)
{
    // clang-format off
    static const struct {
        size_t offset, size;
        const char *bytes;
        enum file_kind kind;
    } magics[] = {
        {0, 16, "SQLite format 3",  FILE_DATABASE},
        {0, 3,  "\x37\x7F\x06",     FILE_DATABASE},   /* SQLite's write-ahead log */
        {4, 6,  "\0\0\0\0{\"",      FILE_CHECKPOINT}, /* safetensors: a 64-bit length, then JSON */
    };
    // clang-format on
    /* The version that follows has zero bytes, which a text that starts with "GGUF" has not. */
    if (text_after(sample->head, "GGUF") && strlen(sample->head) < size_min(sample->head_size, 8))
        return FILE_GGUF;
    for (size_t i = 0; i < COUNT_OF(magics); i++) {
        if (sample->head_size >= magics[i].offset + magics[i].size &&
            memcmp(sample->head + magics[i].offset, magics[i].bytes, magics[i].size) == 0)
            return magics[i].kind;
    }
    return FILE_OTHER;
}

static bool is_beside_safetensors(const char *path)
{
    char *copy = strdup(path);
    DIR *folder = copy ? opendir(dirname(copy)) : NULL;
    free(copy);
    if (!folder)
        return false;
    const struct dirent *entry;
    while ((entry = readdir(folder)) && !path_ends_with(entry->d_name, ".safetensors"))
        continue;
    bool found = entry != NULL;
    closedir(folder);
    return found;
}

static bool is_checkpoint_file(const char *path)
{
    return file_name_matches(path,
                             "*.safetensors *.safetensors.index.json *.pt *.pth *.ckpt *.onnx") ||
           (file_name_matches(path, "config.json *_config.json tokenizer.* *_tokens.json "
                                    "*_tokens_map.json vocab.json merges.txt chat_template.*") &&
            is_beside_safetensors(path));
}

/* Quotes inside a JSON string are escaped, so only a real field matches. */
static enum file_kind kind_by_format_field(const char *json)
{
    static const struct {
        const char *value;
        enum file_kind kind;
    } formats[] = {
        {"\"vitro-chats\"", FILE_CHAT},
        {"\"vitro-recording\"", FILE_RECORDING},
        {"\"vitro-profile\"", FILE_PROFILE},
        {"\"vitro-trace\"", FILE_TRACE},
    };
    while ((json = strstr(json, "\"format\""))) {
        json += strlen("\"format\"");
        json += strspn(json, ":" JSON_BLANKS);
        for (size_t i = 0; i < COUNT_OF(formats); i++) {
            if (text_after(json, formats[i].value))
                return formats[i].kind;
        }
    }
    return FILE_OTHER;
}

static const char *next_line(const char *text)
{
    text += strcspn(text, "\r\n");
    return text + strspn(text, "\r\n");
}

static bool has_check(const char *text)
{
    for (; *text; text = next_line(text)) {
        if (text_after(text + strspn(text, " \t"), "/expect"))
            return true;
    }
    return false;
}

/* An export starts with its title as "# TITLE", and the next line identifies its format. */
static bool is_export_with(const char *text, const char *second_line)
{
    return text_after(text, "# ") && text_after(next_line(text), second_line);
}

static enum file_kind kind_of_text(const struct file_sample *sample, bool named_as_script)
{
    const char *after_mark = text_after(sample->head, "\uFEFF");
    const char *text = after_mark ? after_mark : sample->head;
    char first = text[strspn(text, JSON_BLANKS)];
    if (first == '{') {
        enum file_kind kind = kind_by_format_field(text);
        if (kind != FILE_OTHER || (kind = kind_by_format_field(sample->tail)) != FILE_OTHER)
            return kind;
    }
    if (!named_as_script && (is_export_with(text, "## You") || is_export_with(text, "## System")))
        return FILE_CHAT;
    /* JUnit XML quotes a script's checks. */
    bool checks = first != '<' && (has_check(text) || has_check(sample->tail));
    if (!checks && (is_export_with(text, "# The model was ") || is_export_with(text, "/set ")))
        return FILE_CHAT_SCRIPT;
    return checks || named_as_script ? FILE_SCRIPT : FILE_OTHER;
}

enum file_kind file_kind_of(const char *path)
{
    struct file_sample sample;
    struct path real;
    if (!read_sample(path, &sample))
        return FILE_OTHER;
    const char *target = realpath(path, real.text) ? real.text : path;
    enum file_kind kind = kind_by_magic(&sample);
    if (kind != FILE_OTHER)
        return kind;
    if (is_checkpoint_file(path) || is_checkpoint_file(target))
        return FILE_CHECKPOINT;
    kind = kind_of_text(&sample, file_name_matches(path, "*.replay") ||
                                     file_name_matches(target, "*.replay"));
    return kind == FILE_OTHER && file_name_matches(target, "*.recording") ? FILE_RECORDING : kind;
}

const char *file_kind_name(enum file_kind kind)
{
    static const char *const names[] = {
        [FILE_OTHER] = "a file",
        [FILE_GGUF] = "a model",
        [FILE_CHECKPOINT] = "a model's file",
        [FILE_DATABASE] = "a database",
        [FILE_CHAT] = "an exported chat",
        [FILE_CHAT_SCRIPT] = "an exported chat",
        [FILE_SCRIPT] = "a script",
        [FILE_RECORDING] = "a recording",
        [FILE_PROFILE] = "a profile",
        [FILE_TRACE] = "a trace",
    };
    return names[kind];
}

/* As in owner/repo:FILE.gguf, where FILE may have folders. */
static bool names_hub_file(const char *name)
{
    const char *slash = strchr(name, '/');
    return slash && slash[1 + strcspn(slash + 1, "/:")] == ':';
}

bool is_model_path(const char *name)
{
    return *name == '/' || text_after(name, "./") || text_after(name, "../") ||
           text_after(name, "~/") || (path_ends_with(name, ".gguf") && !names_hub_file(name)) ||
           path_ends_with(name, ".safetensors");
}

static bool is_gguf_file(const char *path)
{
    char magic[sizeof GGUF_MAGIC] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return true; /* loading it will report why it cannot be read */
    bool matches = fgets(magic, sizeof magic, file) && strcmp(magic, GGUF_MAGIC) == 0;
    fclose(file);
    return matches;
}

static bool folder_has(const char *folder, const char *name)
{
    struct path path;
    return path_format(&path, IGNORED_ERROR, "%s/%s", folder, name) && access(path.text, F_OK) == 0;
}

bool is_local_model_name(const char *name)
{
    struct stat status;
    return is_model_path(name) || folder_has(name, "config.json") ||
           folder_has(name, "adapter_config.json") ||
           (stat(name, &status) == 0 && S_ISREG(status.st_mode) && is_gguf_file(name));
}
