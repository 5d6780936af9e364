#include "engine/chat/message.h"

#include <errno.h>
#include <stdlib.h>

#include "engine/base/json_any.h"
#include "engine/base/json_file.h"

#define EXAMPLE "[{\"role\": \"user\", \"content\": \"Hello\"}]"

static size_t text_size(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

static const char *copy_text(char **room, const char *text)
{
    char *copy = *room;
    *room += text_size(text);
    return text ? memcpy(copy, text, text_size(text)) : NULL;
}

/* A message's parts and texts are one allocation, which starts with the parts. */
void message_list_add(struct message_list *list, struct message message)
{
    const struct message_part *part = message.parts;
    size_t count = message.part_count, size = count * sizeof *part + text_size(message.role);
    for (size_t i = 0; i < count; i++)
        size += text_size(part[i].text) + text_size(part[i].tool_name) + text_size(part[i].call_id);
    struct message *items =
        array_reserve(list->items, &list->capacity, list->count + 1, sizeof *items);
    struct message_part *parts = items ? malloc(size) : NULL;
    list->items = items ? items : list->items;
    list->failed |= !parts;
    if (!parts)
        return;
    char *room = (char *)(parts + count);
    for (size_t i = 0; i < count; i++) {
        parts[i].kind = part[i].kind;
        parts[i].text = copy_text(&room, part[i].text);
        parts[i].tool_name = copy_text(&room, part[i].tool_name);
        parts[i].call_id = copy_text(&room, part[i].call_id);
    }
    items[list->count++] = (struct message){copy_text(&room, message.role), parts, count};
}

void message_list_remove_last(struct message_list *list)
{
    free((void *)list->items[--list->count].parts);
}

void message_list_free(struct message_list *list)
{
    while (list->count > 0)
        message_list_remove_last(list);
    free(list->items);
    *list = (struct message_list){0};
}

/* From JSON. */

bool message_reads_key(const char *role, const char *key)
{
    if (strcmp(role, "assistant") == 0 &&
        (strcmp(key, "reasoning_content") == 0 || strcmp(key, "tool_calls") == 0))
        return true;
    if (strcmp(role, "tool") == 0 && (strcmp(key, "tool_call_id") == 0 || strcmp(key, "name") == 0))
        return true;
    return strcmp(key, "role") == 0 || strcmp(key, "content") == 0;
}

/* An absent field leaves `text` as it is, which is an error if it is `required`. */
static bool read_text(const json_t *object, const char *key, bool required, const char **text,
                      struct error *error)
{
    const json_t *field = json_field(object, key);
    if (!field)
        return !required || FAIL(error, "has no \"%s\"", key);
    *text = json_string_value(field);
    if (!*text)
        return FAIL(error, "has a \"%s\" that is not a string", key);
    return strlen(*text) == json_string_length(field) ||
           FAIL(error, "has a NUL character in its \"%s\"", key);
}

/* The arguments may be an object, or a string that holds one. The caller frees `part->text`,
 * which stays null if memory runs out. */
static bool read_call(const json_t *call, struct message_part *part, struct error *error)
{
    const json_t *function = json_field(call, "function");
    json_t *arguments = json_field(function, "arguments");
    *part = (struct message_part){.kind = PART_TOOL_CALL};
    if (!*json_text_field(function, "name"))
        return FAIL(error, "has a tool call without a \"function\" that has a \"name\"");
    if (!read_text(function, "name", true, &part->tool_name, error) ||
        !read_text(call, "id", false, &part->call_id, error))
        return false;
    errno = 0;
    json_auto_t *object = json_is_string(arguments) ? json_parse_any(json_span(arguments), error)
                                                    : json_incref(arguments);
    bool valid = json_is_object(object);
    if (valid)
        part->text = json_is_string(arguments) ? strdup(json_string_value(arguments))
                                               : json_dumps(object, 0);
    return valid || errno == ENOMEM ||
           FAIL(error, "has a tool call whose \"arguments\" are not a JSON object");
}

static bool read_message(struct message_list *list, const json_t *object, struct error *error)
{
    const char *role = "", *reasoning = "";
    if (!json_is_object(object))
        return FAIL(error, "is not an object, as in " EXAMPLE);
    if (!read_text(object, "role", true, &role, error))
        return false;
    bool is_assistant = strcmp(role, "assistant") == 0, is_tool = strcmp(role, "tool") == 0;
    const json_t *calls = is_assistant ? json_field(object, "tool_calls") : NULL;
    struct message_part content = {is_tool ? PART_TOOL_RESULT : PART_TEXT, .text = ""};
    if (calls && !json_is_array(calls))
        return FAIL(error, "has \"tool_calls\" that are not an array");
    if (!read_text(object, "content", json_array_size(calls) == 0, &content.text, error) ||
        (is_assistant && !read_text(object, "reasoning_content", false, &reasoning, error)) ||
        (is_tool && !(read_text(object, "tool_call_id", false, &content.call_id, error) &&
                      read_text(object, "name", false, &content.tool_name, error))))
        return false;

    struct message_part *parts = calloc(json_array_size(calls) + 2, sizeof *parts);
    list->failed |= !parts;
    if (!parts)
        return true;
    size_t count = 0;
    if (*reasoning)
        parts[count++] = (struct message_part){PART_REASONING, .text = reasoning};
    parts[count++] = content;
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(calls); i++) {
        ok = read_call(json_array_get(calls, i), &parts[count], error);
        list->failed |= !parts[count++].text;
    }
    if (ok)
        message_list_add(list, (struct message){role, parts, count});
    while (parts[--count].kind == PART_TOOL_CALL)
        free((void *)parts[count].text);
    free(parts);
    return ok;
}

bool message_list_read(struct message_list *list, const json_t *array, struct error *error)
{
    if (!json_is_array(array))
        return FAIL(error, "expected an array of messages, as in " EXAMPLE);
    struct error cause;
    for (size_t i = 0; i < json_array_size(array); i++)
        if (!read_message(list, json_array_get(array, i), &cause))
            return FAIL(error, "message %zu %s", i + 1, cause.message);
    return !list->failed || FAIL_MEMORY(error);
}

/* To JSON. */

/* A null text is left out. */
static bool put_text(json_t *object, const char *key, const char *text, enum message_form form)
{
    return !text || json_object_set_new(object, key,
                                        form == MESSAGES_FOR_API ? json_of_text(text)
                                                                 : json_string_nocheck(text)) == 0;
}

static bool add_call(json_t *message, const struct message_part *part, enum message_form form)
{
    if (!json_object_get(message, "tool_calls"))
        json_object_set_new(message, "tool_calls", json_array());
    json_t *arguments = form == MESSAGES_FOR_API
                            ? json_of_text(part->text)
                            : json_parse_any(span_of(part->text), IGNORED_ERROR);
    json_t *call = json_pack("{ss* ss s{ss so}}", "id", part->call_id, "type", "function",
                             "function", "name", part->tool_name, "arguments", arguments);
    return json_array_append_new(json_object_get(message, "tool_calls"), call) == 0;
}

/* The JSON has one field for all text parts, and one for all reasoning. */
static bool put_parts(json_t *object, const struct message *message, enum message_form form)
{
    SCOPED_BUFFER content = {0}, reasoning = {0};
    const struct message_part *end = message->parts + message->part_count;
    for (const struct message_part *part = message->parts; part < end; part++)
        if (part->kind != PART_TOOL_CALL)
            buffer_append_text(part->kind == PART_REASONING ? &reasoning : &content, part->text);
    bool ok = !content.failed && !reasoning.failed &&
              put_text(object, "role", message->role, form) &&
              put_text(object, "content", buffer_text(&content), form) &&
              put_text(object, "reasoning_content", reasoning.data, form);
    for (const struct message_part *part = message->parts; ok && part < end; part++) {
        if (part->kind == PART_TOOL_CALL)
            ok = add_call(object, part, form);
        else if (part->kind == PART_TOOL_RESULT)
            ok = put_text(object, "tool_call_id", part->call_id, form) &&
                 put_text(object, "name", part->tool_name, form);
    }
    return ok;
}

json_t *messages_to_json(const struct message *messages, size_t count, enum message_form form)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) {
        if (json_array_append_new(array, json_object()) != 0 ||
            !put_parts(json_array_get(array, i), &messages[i], form)) {
            json_decref(array);
            return NULL;
        }
    }
    return array;
}
