/* Any bytes from a terminal give the same keys however they are cut into reads, and a paste is
 * printable. The first byte is the size of a read; the second, how long each takes. */
#include <math.h>

#include "engine/base/text.h"
#include "tests/fuzz/fuzz.h"
#include "ui/input/keys.h"

static void take_keys(struct keys *keys, double now, struct buffer *log)
{
    for (struct key key; keys_next(keys, now, &key);) {
        require(text_valid_length(key.text) == key.text.size);
        for (size_t i = 0; key.kind == PRESS_PASTE && i < key.text.size; i++)
            require((uint8_t)key.text.data[i] >= ' ' || key.text.data[i] == '\n' ||
                    key.text.data[i] == '\t');
        key_arrow(key);
        buffer_printf(log, "%d:%zu:%.*s", key.kind, key.text.size, SPAN_ARGUMENTS(key.text));
    }
}

static struct buffer type(struct span bytes, size_t read_size, double pause)
{
    struct keys keys = {0};
    struct buffer log = {0};
    double now = 0;
    for (size_t at = 0; at < bytes.size; at += read_size) {
        keys_feed(&keys, (struct span){bytes.data + at, size_min(read_size, bytes.size - at)}, now);
        if (pause > 0)
            keys_next_urgent(&keys, &(struct key){0});
        now += pause;
        take_keys(&keys, now, &log);
    }
    take_keys(&keys, now + 60, &log);
    require(isinf(keys_deadline(&keys)));
    keys_free(&keys);
    return log;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    struct span bytes = {(const char *)data + 2, size - 2};
    struct buffer whole = type(bytes, size, 0), cut = type(bytes, data[0] + 1U, 0);
    struct buffer slow = type(bytes, data[0] + 1U, data[1] / 64.0);
    require(strcmp(buffer_text(&whole), buffer_text(&cut)) == 0);
    buffer_free(&whole);
    buffer_free(&cut);
    buffer_free(&slow);
    return 0;
}
