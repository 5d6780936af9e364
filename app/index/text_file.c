#include "app/index/text_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/base/encoding.h"
#include "engine/base/file.h"
#include "engine/base/text.h"

enum {
    PIECE_BYTES = 1 << 14,
    BYTES_PER_REPAIR = 4, /* a file is binary if over one byte in this many is invalid */
};

static bool is_utf16(const char *text)
{
    return text_after(text, "\xFF\xFE") || text_after(text, "\xFE\xFF");
}

/* A PDF can begin with many kilobytes of ASCII. */
static bool looks_binary(const struct buffer *bytes)
{
    const char *text = buffer_text(bytes);
    return (strlen(text) < bytes->size && !is_utf16(text)) || text_after(text, "%PDF-");
}

/* Stops after the first piece if that is binary, or if it is all that is `wanted`. */
static bool read_bytes(const char *path, size_t wanted, struct buffer *bytes, struct error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return FAIL(error, "%s: not a regular file", path);
    int file = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    ssize_t size = -1;
    for (char piece[PIECE_BYTES]; file >= 0 && (size = read(file, piece, sizeof piece)) > 0;) {
        buffer_append(bytes, piece, (size_t)size);
        if (bytes->failed || bytes->size >= wanted ||
            (bytes->size == (size_t)size && looks_binary(bytes)))
            break;
    }
    int cause = bytes->failed ? ENOMEM : errno;
    if (file >= 0)
        close(file);
    if (size < 0 || bytes->failed)
        return FAIL(error, "%s: %s", path, strerror(cause));
    return bytes->size <= FILE_SIZE_MAX || FAIL(error, "%s: is larger than the limit of %s", path,
                                                text_of_size(FILE_SIZE_MAX).text);
}

static void normalize_lines(struct buffer *text)
{
    const char *start = text_after(buffer_text(text), "\uFEFF");
    size_t size = 0;
    for (const char *at = start ? start : buffer_text(text); *at; at++) {
        at += at[0] == '\r' && at[1] == '\n';
        text->data[size++] = (char)(*at == '\r' ? '\n' : *at);
    }
    buffer_truncate(text, size - (size > 0 && text->data[size - 1] == '\n'));
}

static enum text_kind decode(const char *path, struct buffer *text, struct error *error)
{
    if (is_utf16(buffer_text(text)))
        encoding_to_utf8(text, "UTF-16", IGNORED_ERROR);
    if (is_utf16(buffer_text(text)) || looks_binary(text)) {
        error_set(error, "%s: is a binary file, not UTF-8 text", path);
        return TEXT_BINARY;
    }
    normalize_lines(text);
    size_t size = text->size, valid = text_valid_length(buffer_span(text)), line = 1;
    if (valid == size)
        return TEXT_VALID;
    for (size_t i = 0; i < valid; i++)
        line += text->data[i] == '\n';
    error_set(error, "%s: line %zu is not UTF-8 text; save it as UTF-8", path, line);
    return text_replace_invalid(text) * BYTES_PER_REPAIR > size ? TEXT_BINARY : TEXT_REPAIRED;
}

enum text_kind text_file_read(const char *path, struct buffer *text, struct error *error)
{
    bool is_read = read_bytes(path, FILE_SIZE_MAX + 1, text, error);
    enum text_kind kind = is_read ? decode(path, text, error) : TEXT_UNREADABLE;
    if (text->failed) {
        error_set(error, "%s: out of memory", path);
        kind = TEXT_UNREADABLE;
    }
    if (kind == TEXT_BINARY || kind == TEXT_UNREADABLE)
        buffer_truncate(text, 0);
    return kind;
}

bool text_file_is_binary(const char *path)
{
    SCOPED_BUFFER start = {0};
    return read_bytes(path, 1, &start, IGNORED_ERROR) && looks_binary(&start);
}
