#include "engine/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/base/text.h"

static bool map_descriptor(int descriptor, struct mapping *mapping, struct error *error)
{
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return FAIL(error, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return FAIL(error, "not a regular file");
    if (status.st_size == 0)
        return true;
    void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, descriptor, 0);
    if (data == MAP_FAILED)
        return FAIL(error, "cannot be mapped: %s", strerror(errno));
    *mapping = (struct mapping){data, (size_t)status.st_size};
    return true;
}

bool file_map(const char *path, struct mapping *mapping, struct error *error)
{
    *mapping = (struct mapping){0};
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool mapped = map_descriptor(descriptor, mapping, error);
    if (descriptor >= 0)
        close(descriptor);
    if (!mapped)
        error_prefix(error, "%s", path);
    return mapped;
}

void file_unmap(struct mapping *mapping)
{
    if (mapping->data)
        munmap((void *)mapping->data, mapping->size);
    *mapping = (struct mapping){0};
}

static bool is_standard_input(const char *path)
{
    return strcmp(path, "-") == 0;
}

static const char *shown_name(const char *path)
{
    return is_standard_input(path) ? "standard input" : path;
}

bool file_read(const char *path, struct buffer *bytes, struct error *error)
{
    int descriptor = is_standard_input(path) ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL(error, "%s: %s", shown_name(path), strerror(errno));
    char piece[1 << 16];
    ssize_t size = 0;
    while (!bytes->failed && (size = read(descriptor, piece, sizeof piece)) > 0)
        buffer_append(bytes, piece, (size_t)size);
    int cause = bytes->failed ? ENOMEM : errno;
    close(descriptor);
    return size == 0 || FAIL(error, "%s: %s", shown_name(path), strerror(cause));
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

bool file_read_text(const char *path, struct buffer *text, struct error *error)
{
    if (!file_read(path, text, error))
        return false;
    normalize_text(text);
    size_t valid = text_valid_length(span_of(buffer_text(text)));
    if (valid == text->size)
        return true;
    size_t line = 1;
    for (size_t i = 0; i < valid; i++)
        line += text->data[i] == '\n';
    return FAIL(error, "%s: line %zu is not UTF-8 text; save it as UTF-8", shown_name(path), line);
}

bool file_read_message(const char *path, struct buffer *text, struct error *error)
{
    if (!file_read_text(path, text, error))
        return false;
    if (text->size > 0 && text->data[text->size - 1] == '\n')
        buffer_truncate(text, text->size - 1);
    return true;
}
