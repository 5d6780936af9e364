#include "engine/base/json_file.h"

#include <errno.h>
#include <float.h>
#include <stdlib.h>

#include "engine/base/utf8_stream.h"

/* When an allocation fails, Jansson's parser reports a syntax error or drops a character. */
static _Thread_local bool out_of_memory;

static void *allocate(size_t size)
{
    void *memory = malloc(size);
    out_of_memory |= !memory;
    return memory;
}

__attribute__((constructor)) static void watch_allocations(void)
{
    json_set_alloc_funcs(allocate, free);
}

json_t *json_parse(struct span text, size_t flags, struct error *error)
{
    json_error_t cause;
    out_of_memory = false;
    json_t *root = json_loadb(text.data, text.size, flags, &cause);
    if (root && !out_of_memory)
        return root;
    json_decref(root);
    if (out_of_memory)
        error_set(error, "out of memory");
    else if (json_error_code(&cause) == json_error_null_character)
        error_set(error, "line %d: a string holds a NUL character", cause.line);
    else
        error_set(error, "line %d is not valid JSON: %s", cause.line, cause.text);
    errno = out_of_memory ? ENOMEM : EINVAL;
    return NULL;
}

static bool load(struct json_file *file, struct error *error)
{
    SCOPED_BUFFER text = {0};
    if (!file_read_text(file->path.data, &text, error))
        return false;
    file->root = json_parse(buffer_span(&text), JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, error);
    if (!file->root)
        return json_file_fail(file, error);
    return json_is_object(file->root) ||
           FAIL(error, "%s: should hold a JSON object", file->path.data);
}

bool json_file_open_path(struct json_file *file, const char *path, struct error *error)
{
    buffer_append_text(&file->path, path);
    return file->path.failed ? FAIL_MEMORY(error) : load(file, error);
}

bool json_file_open(struct json_file *file, const char *folder, const char *name, bool is_required,
                    struct error *error)
{
    if (!folder_path(folder, name, &file->path, error))
        return false;
    if (!path_is_present(file->path.data))
        return !is_required ||
               FAIL(error, "%s: not a whole checkpoint: it has no %s", folder, name);
    return load(file, error);
}

void json_file_close(struct json_file *file)
{
    json_decref(file->root);
    file->root = NULL;
    buffer_free(&file->path);
}

bool json_file_fail(const struct json_file *file, struct error *error)
{
    return FAIL_IN(error, "%s", buffer_text(&file->path));
}

json_t *json_field(const json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

const char *json_text_field(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_field(object, key));
    return text ? text : "";
}

bool json_whole(const json_t *value, uint64_t limit, uint64_t *number)
{
    double real = json_is_number(value) ? json_number_value(value) : -1;
    if (real < 0 || real > (double)limit)
        return false;
    *number = (uint64_t)real;
    return (double)*number == real;
}

bool json_count_field(const json_t *object, const char *key, uint32_t *value, struct error *error)
{
    const json_t *field = json_field(object, key);
    if (!field)
        return *value > 0 || FAIL(error, "%s is missing", key);
    uint64_t number;
    if (!json_whole(field, INT32_MAX, &number) || number == 0)
        return FAIL(error, "%s should be a whole number from 1 to %d", key, INT32_MAX);
    *value = (uint32_t)number;
    return true;
}

bool json_real_field(const json_t *object, const char *key, double *value, struct error *error)
{
    const json_t *field = json_field(object, key);
    if (!field)
        return *value > 0 || FAIL(error, "%s is missing", key);
    *value = json_number_value(field);
    return (*value >= FLT_MIN && *value <= FLT_MAX) ||
           FAIL(error, "%s should be a positive number", key);
}

json_t *json_of_span(struct span text)
{
    struct buffer valid = utf8_repair(text);
    json_t *string = valid.failed ? NULL : json_string_nocheck(buffer_text(&valid));
    buffer_free(&valid);
    return string;
}
