#include "engine/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/base/inputs.h"
#include "engine/base/text.h"

bool folder_path(const char *folder, const char *name, struct buffer *path, struct error *error)
{
    size_t size = strlen(folder);
    buffer_printf(path, "%s%s%s", folder, size > 0 && folder[size - 1] == '/' ? "" : "/", name);
    return !path->failed || FAIL_MEMORY(error);
}

bool path_is_present(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 || errno != ENOENT;
}

static bool is_standard_input(const char *path)
{
    return strcmp(path, "-") == 0;
}

static const char *shown_name(const char *path)
{
    return is_standard_input(path) ? "standard input" : path;
}

static bool read_within(const char *path, size_t limit, struct buffer *bytes, struct error *error)
{
    int descriptor = is_standard_input(path) ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL(error, "%s: %s", shown_name(path), strerror(errno));
    struct stat status;
    bool regular = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    bool fits = !regular || (size_t)status.st_size <= limit;
    char piece[1 << 16];
    ssize_t size = 0;
    while (fits && !bytes->failed && (size = read(descriptor, piece, sizeof piece)) > 0) {
        fits = (size_t)size <= limit - bytes->size;
        buffer_append(bytes, piece, fits ? (size_t)size : 0);
    }
    int cause = bytes->failed ? ENOMEM : errno;
    close(descriptor);
    if (!fits)
        return FAIL(error, "%s: is larger than the limit of %s", shown_name(path),
                    text_of_size(limit).text);
    if (size != 0)
        return FAIL(error, "%s: %s", shown_name(path), strerror(cause));
    return !regular || is_standard_input(path) || inputs_add(path, &status, error);
}

bool file_read(const char *path, struct buffer *bytes, struct error *error)
{
    return read_within(path, FILE_SIZE_MAX, bytes, error);
}

static void normalize_text(struct buffer *text)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    size_t mark_size = strlen(byte_order_mark);
    size_t from = strncmp(buffer_text(text), byte_order_mark, mark_size) == 0 ? mark_size : 0;
    size_t to = 0;
    for (; from < text->size; from++) {
        if (text->data[from] != '\r')
            text->data[to++] = text->data[from];
        else if (text->data[from + 1] != '\n')
            text->data[to++] = '\n';
    }
    buffer_truncate(text, to);
}

bool file_decode_text(const char *path, struct buffer *text, struct error *error)
{
    normalize_text(text);
    size_t valid = text_valid_length(span_of(buffer_text(text)));
    if (valid == text->size)
        return true;
    size_t line = 1;
    for (size_t i = 0; i < valid; i++)
        line += text->data[i] == '\n';
    return FAIL(error, "%s: line %zu is not UTF-8 text; save it as UTF-8", shown_name(path), line);
}

bool file_read_text_within(const char *path, size_t limit, struct buffer *text, struct error *error)
{
    return read_within(path, limit, text, error) && file_decode_text(path, text, error);
}

bool file_read_text(const char *path, struct buffer *text, struct error *error)
{
    return file_read_text_within(path, FILE_SIZE_MAX, text, error);
}

static void drop_final_newline(struct buffer *text)
{
    if (text->size > 0 && text->data[text->size - 1] == '\n')
        buffer_truncate(text, text->size - 1);
}

bool file_read_message(const char *path, struct buffer *text, struct error *error)
{
    if (!file_read_text(path, text, error))
        return false;
    drop_final_newline(text);
    return true;
}

bool file_read_piped(struct buffer *text, size_t *replaced, struct error *error)
{
    if (!file_read("-", text, error))
        return false;
    if (strlen(buffer_text(text)) < text->size)
        return FAIL(error, "standard input is not UTF-8 text: it holds a NUL byte");
    normalize_text(text);
    drop_final_newline(text);
    *replaced = text_replace_invalid(text);
    return !text->failed || FAIL_MEMORY(error);
}
