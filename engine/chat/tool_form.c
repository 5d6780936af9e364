#include "engine/chat/tool_form.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

#include "engine/base/json_file.h"
#include "engine/base/reply_layout.h"
#include "engine/chat/reply_syntax.h"

#define DESCRIPTION_TAG "7531864209"
#define ID_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum { SHORT_ID_SIZE = 9 };

static const char probe_tools[] =
    "[{\"type\": \"function\", \"function\": {\"name\": \"g\", \"description\": \"" DESCRIPTION_TAG
    "\", \"parameters\": {\"type\": \"object\", \"required\": [\"k\"],"
    " \"properties\": {\"k\": {\"type\": \"string\", \"description\": \"d\"}}}}}]";

static const char probe_chat[] =
    "{\"messages\": [{\"role\": \"user\", \"content\": \"a\"},"
    " {\"role\": \"assistant\", \"content\": \"\", \"tool_calls\": [{\"id\": \"a1b2c3d4e\","
    " \"type\": \"function\", \"function\": {\"name\": \"f\", \"arguments\": {\"k\": \"v\"}}}]},"
    " {\"role\": \"tool\", \"content\": \"b\", \"tool_call_id\": \"a1b2c3d4e\", \"name\": \"f\"}]}";

static bool render_probe(const struct chat_template *parsed, const char *variable, bool with_call,
                         struct rendering *rendering)
{
    json_auto_t *variables = json_parse(span_of(probe_chat), 0, IGNORED_ERROR);
    if (json_object_set_new(variables, variable,
                            json_parse(span_of(probe_tools), 0, IGNORED_ERROR)) != 0)
        return false;
    if (!with_call)
        json_object_del(json_array_get(json_field(variables, "messages"), 1), "tool_calls");
    const struct template_input input = {variables, span_of(""), span_of(""), 0};
    return chat_template_render(parsed, &input, rendering, IGNORED_ERROR) ||
           !rendering->text.failed;
}

bool tool_form_probe(struct tool_form *form, const struct chat_template *parsed)
{
    static const char *const variables[] = {"tools", "xml_tools"}; /* the second is SmolLM3's */
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        SCOPED(rendering_free) struct rendering with = {0}, without = {0};
        if (!render_probe(parsed, variables[i], true, &with))
            return false;
        const char *text = buffer_text(&with.text);
        if (!strstr(text, DESCRIPTION_TAG))
            continue;
        if (!render_probe(parsed, variables[i], false, &without))
            return false;
        bool shows_call = strcmp(text, buffer_text(&without.text)) != 0;
        const struct call_syntax *syntax = call_syntax_find(text, shows_call);
        *form = (struct tool_form){syntax, variables[i], syntax && !shows_call};
        break;
    }
    return true;
}

static bool is_result(const json_t *message)
{
    return strcmp(json_text_field(message, "role"), "tool") == 0;
}

static bool set_content(json_t *message, const struct buffer *text)
{
    return !text->failed &&
           json_object_set_new(message, "content", json_string_nocheck(buffer_text(text))) == 0;
}

/* Calls as text. */

static void write_json(struct buffer *text, const json_t *value)
{
    char *json = json_dumps(value, JSON_ENCODE_ANY);
    text->failed |= !json;
    buffer_append_text(text, json ? json : "");
    free(json);
}

static void write_python(struct buffer *text, json_t *arguments)
{
    const char *key, *separator = "";
    json_t *value;
    buffer_append_text(text, "(");
    json_object_foreach(arguments, key, value) {
        buffer_printf(text, "%s%s=", separator, key);
        if (json_is_boolean(value) || json_is_null(value))
            buffer_append_text(text, json_is_true(value)   ? "True"
                                     : json_is_null(value) ? "None"
                                                           : "False");
        else
            write_json(text, value);
        separator = ", ";
    }
    buffer_append_text(text, ")");
}

static void write_call(struct buffer *text, const char *pattern, enum call_notation notation,
                       const json_t *call)
{
    const json_t *function = json_field(call, "function");
    for (; *pattern; pattern++) {
        if (*pattern == CALL_NAME_SLOT)
            buffer_append_text(text, json_text_field(function, "name"));
        else if (*pattern != CALL_ARGUMENTS_SLOT)
            buffer_append(text, pattern, 1);
        else if (notation == NOTATION_PYTHON)
            write_python(text, json_field(function, "arguments"));
        else
            write_json(text, json_field(function, "arguments"));
    }
}

/* A template that ignores calls ignores reasoning too. A model that sees calls without the
 * reasoning that led to them loses its own format: SmolLM3 then closes its thinking twice, and
 * leaves out the markers. */
static void write_reasoning(struct buffer *text, json_t *message)
{
    const char *reasoning = json_text_field(message, "reasoning_content");
    if (*reasoning)
        buffer_printf(text, "%s\n%s\n%s\n", reply_syntaxes->open, reasoning, reply_syntaxes->close);
    json_object_del(message, "reasoning_content");
}

/* The stand-in is followed by 0 for the opening marker, and by 1 for the closing one. */
static bool write_in_content(const struct call_syntax *syntax, json_t *message,
                             struct marker_stand_in *stand_in)
{
    uint64_t number = 0;
    if (!*stand_in->text && getentropy(&number, sizeof number) == 0)
        snprintf(stand_in->text, sizeof stand_in->text, "9%020" PRIu64, number);
    const json_t *calls = json_field(message, "tool_calls");
    bool is_list = syntax->written.is_list;
    SCOPED_BUFFER text = {0};
    write_reasoning(&text, message);
    buffer_append_text(&text, json_text_field(message, "content"));
    for (size_t i = 0, count = json_array_size(calls); i < count; i++) {
        if (is_list && i > 0)
            buffer_append_text(&text, ", ");
        else
            buffer_printf(&text, "%s%s0%s", i > 0 ? "\n" : "", stand_in->text,
                          syntax->written.start);
        write_call(&text, syntax->written.call, syntax->notation, json_array_get(calls, i));
        if (!is_list || i + 1 == count)
            buffer_printf(&text, "%s%s1", syntax->written.end, stand_in->text);
    }
    json_object_del(message, "tool_calls");
    return *stand_in->text && set_content(message, &text);
}

bool rendering_append_trusted(struct rendering *rendering, const char *text)
{
    buffer_append_text(&rendering->text, text);
    for (; *text; text++)
        buffer_append(&rendering->trusted, &(bool){true}, sizeof(bool));
    return !rendering->text.failed && !rendering->trusted.failed;
}

bool tool_form_restore_markers(const struct tool_form *form, const struct marker_stand_in *stand_in,
                               struct rendering *rendering)
{
    size_t size = strlen(stand_in->text);
    if (size == 0)
        return true;
    struct rendering restored = {0};
    for (size_t at = 0; at < rendering->text.size; at++) {
        struct span rest = {rendering->text.data + at, rendering->text.size - at};
        if (rest.size > size && span_starts_with(rest, span_of(stand_in->text))) {
            rendering_append_trusted(&restored, rest.data[size] == '0'
                                                    ? form->syntax->open
                                                    : form->syntax->written.close);
            at += size;
        } else {
            buffer_append(&restored.text, rest.data, 1);
            buffer_append(&restored.trusted, rendering->trusted.data + at, 1);
        }
    }
    rendering_free(rendering);
    bool ok = !restored.text.failed && !restored.trusted.failed;
    if (!ok)
        rendering_free(&restored);
    *rendering = restored;
    rendering->text.failed = !ok;
    return ok;
}

/* Many templates want the user and the assistant to alternate, so results join their neighbours. */
bool tool_messages_flatten(json_t *messages)
{
    json_auto_t *flat = json_array();
    bool ok = flat != NULL, after_result = false;
    for (size_t i = 0; ok && i < json_array_size(messages); i++) {
        json_t *message = json_array_get(messages, i);
        const json_t *calls = json_field(message, "tool_calls");
        const char *name = json_text_field(message, "name");
        bool was_result = is_result(message);
        bool joins =
            after_result && (was_result || strcmp(json_text_field(message, "role"), "user") == 0);
        json_t *target = joins ? json_array_get(flat, json_array_size(flat) - 1) : message;
        SCOPED_BUFFER text = {0};
        if (joins)
            buffer_printf(&text, "%s\n\n", json_text_field(target, "content"));
        if (was_result)
            buffer_printf(&text, "Result of the tool%s%s:\n", *name ? " " : "", name);
        buffer_append_text(&text, json_text_field(message, "content"));
        for (size_t j = 0; j < json_array_size(calls); j++) {
            buffer_append_text(&text, text.size > 0 ? "\n" : "");
            write_call(&text, "(Called the tool @ with #)", NOTATION_JSON,
                       json_array_get(calls, j));
        }
        json_object_del(message, "tool_calls");
        ok = set_content(target, &text) && (joins || json_array_append(flat, message) == 0) &&
             (!was_result || json_string_set(json_field(message, "role"), "user") == 0);
        after_result = was_result;
    }
    return ok && json_array_clear(messages) == 0 && json_array_extend(messages, flat) == 0;
}

/* Calls as the template's own. */

static bool shorten_id(json_t *object, const char *key)
{
    const char *id = json_text_field(object, key);
    if (strlen(id) == SHORT_ID_SIZE && strspn(id, ID_CHARACTERS) == SHORT_ID_SIZE)
        return true;
    uint64_t hash = XXH3_64bits(id, strlen(id)) >> (64 - 4 * SHORT_ID_SIZE);
    return json_object_set_new(object, key, json_sprintf("%09" PRIx64, hash)) == 0;
}

/* Gives each call but the first a message of its own, after the result of the call before it. */
static bool separate_calls(json_t *messages, size_t index)
{
    json_t *calls = json_field(json_array_get(messages, index), "tool_calls");
    for (; json_array_size(calls) > 1; json_array_remove(calls, 1)) {
        index += 1 + is_result(json_array_get(messages, index + 1));
        if (json_array_insert_new(messages, index,
                                  json_pack("{ss ss s[O]}", "role", "assistant", "content", "",
                                            "tool_calls", json_array_get(calls, 1))) != 0)
            return false;
    }
    return true;
}

/* The template puts back the white space that the model wrote before its call. */
static bool trim_content(json_t *message, bool drops_all)
{
    json_t *content = json_field(message, "content");
    struct span text = drops_all ? span_of("") : span_trim(json_span(content));
    return json_string_setn_nocheck(content, text.data, text.size) == 0;
}

bool tool_form_apply(const struct tool_form *form, bool offers_tools, json_t *messages,
                     struct marker_stand_in *stand_in)
{
    const struct call_syntax *syntax = form->syntax;
    bool ok = true;
    for (size_t i = 0; ok && syntax && i < json_array_size(messages); i++) {
        json_t *message = json_array_get(messages, i), *calls = json_field(message, "tool_calls");
        if (syntax->needs_short_ids && is_result(message))
            ok = shorten_id(message, "tool_call_id");
        for (size_t j = 0; syntax->needs_short_ids && j < json_array_size(calls); j++)
            ok = ok && shorten_id(json_array_get(calls, j), "id");
        if (calls && form->ignores_calls)
            ok = ok && write_in_content(syntax, message, stand_in);
        else if (calls)
            ok = ok && (!offers_tools || trim_content(message, syntax->refuses_text)) &&
                 (syntax->separator || separate_calls(messages, i));
    }
    return ok;
}
