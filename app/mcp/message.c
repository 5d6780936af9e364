#include "app/mcp/message.h"

#include <errno.h>
#include <math.h>

#include "app/mcp/secrets.h"
#include "engine/base/text.h"
#include "engine/remote/wire.h"

enum {
    MESSAGE_READ_MAX = 16384, /* far more than is shown, so no secret is cut before hiding */
    MESSAGE_SHOWN_MAX = 600,
    VERSIONS_SHOWN_MAX = 8,
};

bool mcp_message_fits(struct span text)
{
    size_t values = 0;
    bool in_string = false;
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        if (byte == '"')
            in_string = !in_string;
        else if (in_string)
            i += byte == '\\';
        else
            values += byte == ',' || byte == '[' || byte == '{';
    }
    return text.size <= MCP_MESSAGE_BYTES_MAX && values <= MCP_MESSAGE_VALUES_MAX;
}

/* Returns a new reference to `value`, or to what replaces it. */
static json_t *restore_integers(json_t *value)
{
    double number = json_real_value(value);
    if (json_is_real(value) && number == trunc(number) && fabs(number) <= 0x1p53)
        return json_integer((json_int_t)number);
    size_t index;
    json_t *item;
    json_array_foreach(value, index, item)
        json_array_set_new(value, index, restore_integers(item));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        json_object_iter_set_new(value, at, restore_integers(json_object_iter_value(at)));
    return json_incref(value);
}

json_t *mcp_message_parse(struct span text)
{
    json_t *message = json_parse(text, 0, IGNORED_ERROR);
    if (message || errno == ENOMEM)
        return message;
    /* Jansson refuses NULs, lone surrogates and huge integers, all of which real servers send. */
    json_auto_t *repaired = wire_parse(text, NULL);
    return restore_integers(repaired);
}

void mcp_message_error(const json_t *message, const json_t *secrets, const char *what,
                       struct error *error)
{
    SCOPED_BUFFER words = {0}, line = {0};
    struct span text = wire_text(wire_error(message));
    buffer_append(&words, text.data, size_min(text.size, MESSAGE_READ_MAX));
    const json_t *versions =
        json_field(json_field(json_field(message, "error"), "data"), "supported");
    for (size_t i = 0; i < size_min(json_array_size(versions), VERSIONS_SHOWN_MAX); i++)
        buffer_printf(&words, "%s%.*s", i == 0 ? "; it supports " : ", ",
                      SPAN_ARGUMENTS(wire_text(json_array_get(versions, i))));
    mcp_secrets_quote(secrets, buffer_span(&words), &line);
    buffer_truncate(&line, MESSAGE_SHOWN_MAX);
    buffer_truncate(&line, text_valid_length(buffer_span(&line)));
    error_set(error, "%s%s%s", what, line.size > 0 ? "; it says: " : "", buffer_text(&line));
}

bool mcp_list_holds(const json_t *list, const char *text)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        if (json_is_string(item) && span_equals(json_span(item), text))
            return true;
    }
    return false;
}
