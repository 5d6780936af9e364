#include "app/tools/file_search.h"

#include <unistd.h>
#include <utf8proc.h>

#include "app/base/folder_listing.h"
#include "app/base/one_line.h"
#include "app/tools/result.h"
#include "engine/base/text.h"

enum {
    ENTRIES_MAX = 200000,
    TOTAL_BYTES_MAX = 250 * 1000 * 1000,
    FILE_BYTES_MAX = 10 * 1000 * 1000, /* a larger file is skipped */
    WANTED_BYTES_MAX = 1000,
    PIECE_BYTES = 1 << 16,
    EXCERPT_BYTES = 200,
    EXCERPT_LEAD = 60, /* before the match, in a line that is too long */
};

struct file_search_state {
    struct tool_job *job;
    struct buffer wanted; /* in lower case */
    struct buffer path;
    struct buffer content, lowered;
    size_t entries, bytes;
    size_t unread; /* files and folders that are too large, too deep or forbidden */
};

static bool is_exhausted(const struct file_search_state *search)
{
    return search->entries > ENTRIES_MAX || search->bytes > TOTAL_BYTES_MAX;
}

static bool should_stop(const struct file_search_state *search)
{
    const struct tool_job *job = search->job;
    return job->is_cancelled || job->text.size > job->limit || job->text.failed ||
           is_exhausted(search);
}

/* Copies the text in lower case. The few letters that would change their length stay as they are,
 * so an offset in the copy is one in the text. */
static void lower(struct span text, struct buffer *copy)
{
    buffer_truncate(copy, 0);
    buffer_append(copy, text.data, text.size);
    utf8proc_uint8_t *bytes = (utf8proc_uint8_t *)copy->data;
    for (size_t at = 0, size = copy->size; at < size; at++) {
        if (bytes[at] < 0x80) {
            bytes[at] += bytes[at] >= 'A' && bytes[at] <= 'Z' ? 'a' - 'A' : 0;
            continue;
        }
        utf8proc_int32_t character;
        utf8proc_uint8_t small[4];
        utf8proc_ssize_t length =
            utf8proc_iterate(bytes + at, (utf8proc_ssize_t)(size - at), &character);
        if (length > 0 && utf8proc_encode_char(utf8proc_tolower(character), small) == length)
            memcpy(bytes + at, small, (size_t)length);
        at += length > 0 ? (size_t)length - 1 : 0;
    }
}

/* The offset of the next match in the lowered text, or SIZE_MAX. */
static size_t find_from(const struct file_search_state *search, size_t from)
{
    struct span text = buffer_span(&search->lowered);
    const char *match = from >= text.size ? NULL
                                          : memmem(text.data + from, text.size - from,
                                                   search->wanted.data, search->wanted.size);
    return match ? (size_t)(match - text.data) : SIZE_MAX;
}

static bool is_inside_character(const char *byte)
{
    return (*byte & 0xC0) == 0x80;
}

static void append_excerpt(struct buffer *out, const char *line, const char *match, const char *end)
{
    while (line < match && (*line == ' ' || *line == '\t'))
        line++;
    const char *from = line, *to = end;
    if (end - line > EXCERPT_BYTES && match - line > EXCERPT_LEAD)
        from = match - EXCERPT_LEAD;
    if (end - from > EXCERPT_BYTES)
        to = from + EXCERPT_BYTES;
    while (from < match && is_inside_character(from))
        from++;
    while (to > from && is_inside_character(to))
        to--;
    buffer_append_text(out, from > line ? "..." : "");
    text_append_printable(out, (struct span){from, (size_t)(to - from)});
    buffer_append_text(out, to < end ? "...\n" : "\n");
}

/* False for a binary file, and for one that cannot be read whole. */
static bool load(struct file_search_state *search, struct root_file file)
{
    struct buffer *content = &search->content;
    buffer_truncate(content, 0);
    for (;;) {
        char piece[PIECE_BYTES];
        ssize_t size = read(file.descriptor, piece, sizeof piece);
        if (size == 0)
            return true;
        if (size > 0) {
            search->bytes += (size_t)size;
            if (memchr(piece, '\0', (size_t)size))
                return false;
            buffer_append(content, piece, (size_t)size);
        }
        if (size < 0 || content->failed || size_max(file.size, content->size) > FILE_BYTES_MAX) {
            search->unread++;
            return false;
        }
    }
}

static void search_lines(struct file_search_state *search)
{
    struct buffer *out = &search->job->text;
    lower(buffer_span(&search->content), &search->lowered);
    const char *text = buffer_text(&search->content), *line = text;
    size_t number = 1;
    for (size_t at = find_from(search, 0); at != SIZE_MAX && out->size <= search->job->limit;) {
        const char *match = text + at, *end;
        for (; (end = strchrnul(line, '\n')) < match; line = end + 1)
            number++;
        one_line_append(out, buffer_span(&search->path));
        buffer_printf(out, ":%zu: ", number);
        append_excerpt(out, line, match, end);
        at = find_from(search, (size_t)(end + 1 - text));
    }
}

static void search_name(struct file_search_state *search, const struct folder_entry *entry)
{
    lower(span_of(entry->name), &search->lowered);
    if (find_from(search, 0) == SIZE_MAX)
        return;
    one_line_append(&search->job->text, buffer_span(&search->path));
    buffer_append_text(&search->job->text, entry->type == DT_DIR ? "/\n" : "\n");
}

static bool search_folder(struct file_search_state *search, int folder, size_t depth,
                          struct error *error);

static void search_entry(struct file_search_state *search, int folder,
                         const struct folder_entry *entry, size_t depth, struct error *error)
{
    search_name(search, entry);
    if (entry->type != DT_DIR && entry->type != DT_REG)
        return;
    struct root_file file;
    if (!root_open_entry(folder, entry->name, &file, error)) {
        search->unread++;
        return;
    }
    if (file.is_folder)
        search->unread +=
            depth == FOLDER_DEPTH_MAX || !search_folder(search, file.descriptor, depth + 1, error);
    else if (load(search, file))
        search_lines(search);
    close(file.descriptor);
}

static bool search_folder(struct file_search_state *search, int folder, size_t depth,
                          struct error *error)
{
    SCOPED(folder_listing_free) struct folder_listing listing = {0};
    bool is_listed = folder_listing_read(&listing, folder, error);
    search->entries += listing.count;
    size_t path_size = search->path.size;
    for (size_t i = 0; is_listed && i < listing.count && !should_stop(search); i++) {
        const struct folder_entry *entry = &listing.entries[i];
        if (*entry->name == '.')
            continue;
        buffer_printf(&search->path, "%s%s", path_size > 0 ? "/" : "", entry->name);
        search_entry(search, folder, entry, depth, error);
        buffer_truncate(&search->path, path_size);
    }
    return is_listed;
}

static void append_notes(const struct file_search_state *search)
{
    struct tool_job *job = search->job;
    if (job->text.size == 0)
        buffer_append_text(&job->text, "No matches.\n");
    if (is_exhausted(search))
        buffer_append_text(&job->text,
                           "[stopped early: there are too many files; search a smaller folder]\n");
    else if (search->unread > 0)
        buffer_printf(&job->text, "[not searched: %zu too large or unreadable]\n", search->unread);
    if (job->text.size > job->limit)
        tool_result_cut_lines(&job->text, job->limit, "[cut: there is more; narrow the search]");
}

static bool search_from(struct file_search_state *search, struct root_file start,
                        struct error *error)
{
    if (start.is_folder)
        return search_folder(search, start.descriptor, 0, error);
    if (!load(search, start))
        return search->unread > 0 || FAIL(error, "is not a text file in UTF-8");
    search_lines(search);
    return true;
}

bool file_search(struct tool_job *job, struct root_file start, const char *path, const char *wanted,
                 struct error *error)
{
    if (strlen(wanted) > WANTED_BYTES_MAX || strchr(wanted, '\n'))
        return FAIL(error, "the text to find must be one line of at most %d bytes",
                    WANTED_BYTES_MAX);
    struct file_search_state search = {.job = job};
    lower(span_of(wanted), &search.wanted);
    buffer_append_text(&search.path, path);
    bool succeeded = search.wanted.failed ? FAIL_MEMORY(error) : search_from(&search, start, error);
    if (succeeded)
        append_notes(&search);
    job->text.failed |= search.path.failed || search.content.failed || search.lowered.failed;
    buffer_free(&search.wanted);
    buffer_free(&search.path);
    buffer_free(&search.content);
    buffer_free(&search.lowered);
    return succeeded;
}
