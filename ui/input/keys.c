#include "ui/input/keys.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <utf8proc.h>

#include "engine/base/clock.h"
#include "engine/base/text.h"

#define ESCAPE '\033'
#define PASTE_BEGIN "\033[200~"
#define PASTE_END "\033[201~"

/* Seconds to wait for the rest of a key. A lone ESC is a key of its own, so it cannot wait long. */
static const double escape_timeout = 0.05;
static const double sequence_timeout = 0.5;
static const double paste_timeout = 3;

/* A typist may hit two keys within this many seconds, but not three. */
static const double burst_gap = 0.008;
enum { BURST_CHARACTERS = 3 };

enum {
    MARKER_SIZE = sizeof PASTE_BEGIN - 1,
    SEQUENCE_MAX = 32,
    OLD_MOUSE_REPORT_SIZE = 6,
    WHEEL_ROWS = 3,
};

/* Patterns are fnmatch's, and the first match wins. */
static const struct {
    const char *pattern;
    enum key_kind kind;
} known_keys[] = {
    {"\003", PRESS_INTERRUPT},
    {"\032", PRESS_SUSPEND},
    {"\014", PRESS_REDRAW},
    {"\033", PRESS_ESCAPE},
    {"\033OP", PRESS_HELP},
    {"\033OQ", PRESS_MONITOR},
    {"\033OR", PRESS_ZOOM},
    {"\033\\[11~", PRESS_HELP},
    {"\033\\[12~", PRESS_MONITOR},
    {"\033\\[13~", PRESS_ZOOM},
    {"\033\\[\\[A", PRESS_HELP},
    {"\033\\[\\[B", PRESS_MONITOR},
    {"\033\\[\\[C", PRESS_ZOOM},
    {"\033OS", PRESS_F4},
    {"\033\\[14~", PRESS_F4},
    {"\033\\[\\[D", PRESS_F4},
    {"\033\\[15~", PRESS_F5},
    {"\033\\[\\[E", PRESS_F5},
    {"\033\\[17~", PRESS_F6},
    {"\033\\[18~", PRESS_F7},
    {"\033\\[19~", PRESS_F8},
    {"\033\\[20~", PRESS_F9},
    {"\033\\[Z", PRESS_BACK_TAB},
    {"\033\\[1;[35]A", PRESS_TURN_UP}, /* Alt or Ctrl, with Up */
    {"\033\\[1;[35]B", PRESS_TURN_DOWN},
    {"\033\\[1;2D", PRESS_BRANCH_LEFT}, /* Shift, with Left */
    {"\033\\[1;2C", PRESS_BRANCH_RIGHT},
    {"\033\\[1;2A", PRESS_LINE_UP},
    {"\033\\[1;2B", PRESS_LINE_DOWN},
    {"\033\\[<64;*M", PRESS_WHEEL_UP},
    {"\033\\[<65;*M", PRESS_WHEEL_DOWN},
    {"\033\\[5~", PRESS_PAGE_UP},
    {"\033\\[6~", PRESS_PAGE_DOWN},
    {"\033\\[1;5H", PRESS_TOP},
    {"\033\\[1;5F", PRESS_BOTTOM},
    {"\033[[O][ABCDFH]", PRESS_EDIT},  /* arrows, End, Home */
    {"\033\\[[13478]~", PRESS_EDIT},   /* Home, Delete, End */
    {"\033\\[1;[35][CD]", PRESS_EDIT}, /* Alt or Ctrl, with Left or Right */
    {"\033\\[3;5~", PRESS_EDIT},
};

static bool is_arrow(struct key key, char letter, const char *control)
{
    return key_is(key, (char[]){ESCAPE, '[', letter, '\0'}) ||
           key_is(key, (char[]){ESCAPE, 'O', letter, '\0'}) || key_is(key, control);
}

struct arrow key_arrow(struct key key)
{
    return (struct arrow){is_arrow(key, 'C', "\006") - is_arrow(key, 'D', "\002"),
                          is_arrow(key, 'B', "\016") - is_arrow(key, 'A', "\020")};
}

int key_scroll_rows(struct key key, int page)
{
    page = page > 1 ? page : 1;
    const int rows[PRESS_BOTTOM + 1] = {
        [PRESS_LINE_UP] = -1,           [PRESS_LINE_DOWN] = 1,
        [PRESS_WHEEL_UP] = -WHEEL_ROWS, [PRESS_WHEEL_DOWN] = WHEEL_ROWS,
        [PRESS_PAGE_UP] = -page,        [PRESS_PAGE_DOWN] = page,
        [PRESS_TOP] = -SCROLL_ALL,      [PRESS_BOTTOM] = SCROLL_ALL,
    };
    return rows[key.kind];
}

void keys_free(struct keys *keys)
{
    buffer_free(&keys->bytes);
    buffer_free(&keys->paste);
}

static struct span waiting(const struct keys *keys)
{
    return (struct span){buffer_text(&keys->bytes) + keys->taken, keys->bytes.size - keys->taken};
}

void keys_feed(struct keys *keys, struct span bytes, double now)
{
    if (keys->taken == keys->bytes.size) {
        buffer_truncate(&keys->bytes, 0);
        keys->taken = keys->burst_end = 0;
    }
    buffer_append(&keys->bytes, bytes.data, bytes.size);
    if (now - keys->arrived > burst_gap)
        keys->burst = 0;
    for (size_t i = 0; i < bytes.size; i++)
        keys->burst += (bytes.data[i] & 0xC0) != 0x80;
    if (keys->burst >= BURST_CHARACTERS)
        keys->burst_end = keys->bytes.size;
    keys->arrived = now;
}

bool keys_read(struct keys *keys, int descriptor)
{
    char bytes[4096];
    ssize_t size = read(descriptor, bytes, sizeof bytes);
    if (size > 0)
        keys_feed(keys, (struct span){bytes, (size_t)size}, clock_seconds());
    return size > 0 || (size < 0 && (errno == EINTR || errno == EAGAIN));
}

void keys_read_typeahead(struct keys *keys, int terminal)
{
    size_t earlier = waiting(keys).size;
    int size;
    if (ioctl(terminal, FIONREAD, &size) != 0 || size == 0 || !keys_read(keys, terminal))
        return;
    for (size_t i = keys->taken + earlier; i < keys->bytes.size; i++)
        if (keys->bytes.data[i] == '\n')
            keys->bytes.data[i] = '\r';
}

static bool begins_paste(struct span bytes)
{
    return bytes.size >= MARKER_SIZE && memcmp(bytes.data, PASTE_BEGIN, MARKER_SIZE) == 0;
}

double keys_deadline(const struct keys *keys)
{
    struct span bytes = waiting(keys);
    if (bytes.size == 0)
        return INFINITY;
    if (span_equals(bytes, "\033"))
        return keys->arrived + escape_timeout;
    return keys->arrived + (begins_paste(bytes) ? paste_timeout : sequence_timeout);
}

/* Terminals paste a line's end as CR, LF or both. */
static void clean_paste(struct buffer *out, struct span text)
{
    buffer_truncate(out, 0);
    size_t start = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '\r' && (i + 1 == text.size || text.data[i + 1] != '\n')) {
            text_append_printable(out, (struct span){text.data + start, i - start});
            buffer_append_text(out, "\n");
            start = i + 1;
        }
    }
    text_append_printable(out, (struct span){text.data + start, text.size - start});
}

static bool next_paste(struct keys *keys, bool overdue, struct key *key)
{
    struct span bytes = waiting(keys);
    const char *end =
        memmem(bytes.data + keys->searched, bytes.size - keys->searched, PASTE_END, MARKER_SIZE);
    if (!end && !overdue) {
        keys->searched = bytes.size - MARKER_SIZE;
        return false;
    }
    size_t size = end ? (size_t)(end - bytes.data) : bytes.size;
    clean_paste(&keys->paste, (struct span){bytes.data + MARKER_SIZE, size - MARKER_SIZE});
    keys->taken += size + (end ? MARKER_SIZE : 0);
    keys->searched = 0;
    *key = (struct key){PRESS_PASTE, .text = buffer_span(&keys->paste)};
    return true;
}

/* These three return the size of the unit that `bytes` begins with, which is more than
 * `bytes.size` while it is unfinished. */

static size_t character_size(struct span bytes)
{
    size_t expected = (size_t)utf8proc_utf8class[(unsigned char)bytes.data[0]];
    size_t size = 1;
    while (size < expected && (size >= bytes.size || (bytes.data[size] & 0xC0) == 0x80))
        size++;
    return size;
}

static size_t sequence_size(struct span bytes)
{
    if (bytes.size > 2 && bytes.data[2] == '[')
        return 4; /* the Linux console's function keys */
    if (bytes.size > 2 && bytes.data[1] == '[' && bytes.data[2] == 'M')
        return OLD_MOUSE_REPORT_SIZE;
    size_t size = 2;
    while (size < bytes.size && bytes.data[size] >= ' ' && bytes.data[size] < '@')
        size++;
    bool cut_short = size < bytes.size && (unsigned char)bytes.data[size] < ' ';
    return cut_short ? size : size + 1;
}

static size_t unit_size(struct span bytes)
{
    if (bytes.data[0] != ESCAPE)
        return character_size(bytes);
    if (bytes.size == 1)
        return 2;
    char second = bytes.data[1];
    if (second == '[' || second == 'O')
        return sequence_size(bytes);
    bool with_alt = !(second & 0x80) && !strchr("\033\003\032", second);
    return with_alt ? 2 : 1;
}

/* Keys that a terminal reports with their modifiers: "CSI code ; modifiers u", and xterm's
 * "CSI 27 ; modifiers ; code ~". Readline knows neither form. */

/* A sequence's modifier parameter is one more than the sum of these. */
enum {
    SHIFT = 1,
    ALT = 2,
    CONTROL = 4,
    CAPS_LOCK = 64,
    NUM_LOCK = 128,
};

enum {
    DELETE = 0x7F,
    KEYPAD_ENTER = 57414, /* kitty numbers the keys that have no character in a private use area */
};

static bool parse_extended(struct span sequence, int *code, int *modifiers)
{
    char text[32];
    if (sequence.size < 4 || sequence.size >= sizeof text || sequence.data[0] != ESCAPE)
        return false;
    snprintf(text, sizeof text, "%.*s", SPAN_ARGUMENTS(sequence));
    /* Only a format that matches to its end sets `size`. */
    int size = 0;
    *modifiers = 1;
    return (sscanf(text, "\033[%7du%n", code, &size) == 1 && size > 0) ||
           (sscanf(text, "\033[%7d;%3du%n", code, modifiers, &size) == 2 && size > 0) ||
           (sscanf(text, "\033[27;%3d;%7d~%n", modifiers, code, &size) == 2 && size > 0);
}

/* The control character for Ctrl with this key; negative if there is none. */
static int with_control(int code)
{
    if (code == DELETE)
        return '\b';
    if (code == '/' || code == '-')
        return '_' & 0x1F;
    return code <= ' ' || (code >= '@' && code <= '~') ? code & 0x1F : -1;
}

/* Returns the traditional bytes for such a key, which may be in `storage`. Enter with Shift, Ctrl
 * or Alt becomes Alt-Enter. Anything else, or a key with no traditional form, is returned as is. */
static struct span translate_extended(struct span sequence, char storage[EXTENDED_KEY_MAX])
{
    if (span_equals(sequence, "\033OM")) /* Konsole's Shift-Enter */
        return span_of("\033\r");
    int code, modifiers;
    if (!parse_extended(sequence, &code, &modifiers) || code <= 0 ||
        !utf8proc_codepoint_valid(code))
        return sequence;
    modifiers = (modifiers - 1) & ~(CAPS_LOCK | NUM_LOCK);
    if (modifiers & ~(SHIFT | ALT | CONTROL))
        return sequence;
    if (code == '\r' || code == KEYPAD_ENTER)
        return span_of(modifiers ? "\033\r" : "\r");
    if (code == '\t' && modifiers & SHIFT)
        return span_of("\033[Z");

    if (modifiers & CONTROL)
        code = with_control(code);
    else if (modifiers & SHIFT)
        code = utf8proc_toupper(code);
    if (code < 0 || utf8proc_category(code) == UTF8PROC_CATEGORY_CO)
        return sequence;
    size_t size = 0;
    if (modifiers & ALT)
        storage[size++] = ESCAPE;
    size += (size_t)utf8proc_encode_char(code, (utf8proc_uint8_t *)storage + size);
    return (struct span){storage, size};
}

/* False for an invalid or unknown sequence. */
static bool identify(struct span unit, struct key *key)
{
    *key = (struct key){PRESS_EDIT, .text = unit};
    if (unit.size > SEQUENCE_MAX || text_valid_length(unit) < unit.size)
        return false;
    char text[SEQUENCE_MAX + 1] = "";
    memcpy(text, unit.data, unit.size);
    for (size_t i = 0; i < COUNT_OF(known_keys); i++) {
        if (text[0] == known_keys[i].pattern[0] && fnmatch(known_keys[i].pattern, text, 0) == 0) {
            key->kind = known_keys[i].kind;
            return true;
        }
    }
    return text[0] != ESCAPE || (text[1] != '[' && text[1] != 'O');
}

bool keys_next(struct keys *keys, double now, struct key *key)
{
    for (struct span bytes = waiting(keys); bytes.size > 0; bytes = waiting(keys)) {
        bool overdue = now >= keys_deadline(keys);
        if (begins_paste(bytes))
            return next_paste(keys, overdue, key);
        size_t size = unit_size(bytes);
        if (size > bytes.size && !overdue)
            return false;
        bytes.size = size_min(size, bytes.size);
        keys->taken += bytes.size;
        if (identify(translate_extended(bytes, keys->translated), key)) {
            key->in_burst = keys->taken <= keys->burst_end;
            return true;
        }
    }
    return false;
}

bool keys_next_urgent(struct keys *keys, struct key *key)
{
    for (size_t i = keys->taken; i < keys->bytes.size; i++) {
        char *byte = keys->bytes.data + i;
        identify((struct span){byte, 1}, key);
        if (key->kind == PRESS_INTERRUPT || key->kind == PRESS_SUSPEND) {
            memmove(byte, byte + 1, keys->bytes.size - i - 1);
            buffer_truncate(&keys->bytes, keys->bytes.size - 1);
            keys->searched = 0;
            key->text = span_of("");
            return true;
        }
    }
    return false;
}
