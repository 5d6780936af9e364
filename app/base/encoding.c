#include "app/base/encoding.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>

bool encoding_to_utf8(struct buffer *text, const char *encoding, struct error *error)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return FAIL(error, "%s cannot be read here; save it as UTF-8", encoding);
    struct buffer converted = {0};
    char *in = text->data;
    size_t left = text->size;
    for (bool is_valid = true; is_valid && left > 0;) {
        char piece[4096], *out = piece;
        size_t room = sizeof piece;
        is_valid = iconv(converter, &in, &left, &out, &room) != (size_t)-1 || errno == E2BIG;
        buffer_append(&converted, piece, sizeof piece - room);
    }
    iconv_close(converter);
    if (left == 0 && !converted.failed) {
        buffer_free(text);
        *text = converted;
        return true;
    }
    text->failed |= converted.failed;
    buffer_free(&converted);
    return text->failed ? FAIL_MEMORY(error) : FAIL(error, "is not text; save it as UTF-8");
}
