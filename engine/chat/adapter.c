#include "engine/chat/adapter.h"

#include <stdlib.h>

#include "engine/base/json_file.h"
#include "engine/chat/tool_list.h"

/* To see which messages a template keeps, it is given tags in place of their text: this prefix, the
 * message's index and a full stop. Those survive trimming, escaping and changes of case. */
#define TAG_PREFIX "8642097531."

enum probe_outcome {
    PROBE_COMPLETE,
    PROBE_INCOMPLETE,
    PROBE_REFUSED,
    PROBE_NO_MEMORY,
};

struct probe_result {
    enum probe_outcome outcome;
    size_t missing; /* the first message that an incomplete prompt lacks */
};

/* How a request is put to the template. Zeroed, it is as it is, with no tools. */
struct arrangement {
    json_t *tools;
    bool folds_system, flattens_calls;
};

static const struct arrangement PLAIN = {0}, FOLDED = {.folds_system = true};

/* A small conversation for each role. The user comes first, since the others hold that role too. */
static const struct role_probe {
    const char *role;
    size_t count;
    struct message messages[3];
} probes[] = {
    {"user", 1, {TEXT_MESSAGE("user", "a")}},
    {"assistant",
     3,
     {TEXT_MESSAGE("user", "a"), TEXT_MESSAGE("assistant", "b"), TEXT_MESSAGE("user", "c")}},
    {"system", 2, {TEXT_MESSAGE("system", "a"), TEXT_MESSAGE("user", "b")}},
};

static bool has_role(const json_t *message, const char *role)
{
    return strcmp(json_text_field(message, "role"), role) == 0;
}

static bool has_text(const json_t *message)
{
    return span_trim(span_of(json_text_field(message, "content"))).size > 0;
}

/* These three change an array of messages in place, and are false when memory runs out. */

/* Moves each system message to the start of the next user message. A last one becomes that. */
static bool fold_system(json_t *messages)
{
    SCOPED_BUFFER text = {0};
    json_auto_t *kept = json_array();
    bool ok = kept != NULL;
    for (size_t i = 0, count = json_array_size(messages); ok && i < count; i++) {
        json_t *message = json_array_get(messages, i);
        bool is_system = has_role(message, "system");
        if (is_system && i + 1 < count) {
            if (has_text(message))
                buffer_printf(&text, "%s\n\n", json_text_field(message, "content"));
            continue;
        }
        if (is_system || has_role(message, "user")) {
            buffer_append_text(&text, json_text_field(message, "content"));
            ok = json_string_set(json_object_get(message, "role"), "user") == 0 &&
                 json_string_set_nocheck(json_object_get(message, "content"), buffer_text(&text)) ==
                     0;
            buffer_truncate(&text, 0);
        }
        ok = ok && json_array_append(kept, message) == 0;
    }
    return ok && !text.failed && json_array_clear(messages) == 0 &&
           json_array_extend(messages, kept) == 0;
}

static bool type_contents(json_t *messages, unsigned roles)
{
    for (size_t i = 0; i < json_array_size(messages); i++) {
        json_t *message = json_array_get(messages, i);
        for (size_t j = 0; j < COUNT_OF(probes); j++)
            if (roles & 1U << j && has_role(message, probes[j].role) &&
                json_object_set_new(message, "content",
                                    json_pack("[{ss sO}]", "type", "text", "text",
                                              json_object_get(message, "content"))) != 0)
                return false;
    }
    return true;
}

/* A message with tool calls is tagged in the name of its first, since many templates drop the text
 * beside a call. A blank message, and one of an unknown role, may be left out. */
static bool tag_messages(json_t *messages, bool *awaited)
{
    for (size_t i = 0; i < json_array_size(messages); i++) {
        json_t *message = json_array_get(messages, i);
        json_t *call = json_field(json_array_get(json_field(message, "tool_calls"), 0), "function");
        if (!call && !has_text(message))
            continue;
        awaited[i] = template_knows_role(json_text_field(message, "role"));
        if (json_object_set_new(call ? call : message, call ? "name" : "content",
                                json_sprintf(TAG_PREFIX "%zu.", i)) != 0)
            return false;
    }
    return true;
}

json_t *template_variables(const char *kwargs, enum thinking thinking, const char *reasoning_effort,
                           bool reads_thinking)
{
    json_t *variables = kwargs ? json_parse(span_of(kwargs), 0, IGNORED_ERROR) : json_object();
    json_t *enabled = thinking == THINKING_AUTO ? NULL : json_boolean(thinking == THINKING_ON);
    json_t *named =
        json_pack("{so* so* ss*}", "enable_thinking", enabled, "thinking",
                  reads_thinking ? enabled : NULL, "reasoning_effort", reasoning_effort);
    if (json_object_update_new(variables, named) == 0)
        return variables;
    json_decref(variables);
    return NULL;
}

/* With `awaited`, the messages are tagged, and it gets a flag for each that the prompt needs. */
static bool render(const struct template_adapter *adapter, const struct chat_request *request,
                   struct arrangement arrangement, bool *awaited, struct rendering *rendering,
                   struct error *error)
{
    json_t *messages =
        messages_to_json(request->messages, request->message_count, MESSAGES_FOR_TEMPLATE);
    json_auto_t *variables = template_variables(request->template_kwargs, request->thinking,
                                                request->reasoning_effort, adapter->reads_thinking);
    const struct tool_form *form = &adapter->tools;
    struct marker_stand_in stand_in = {0};
    rendering->text.failed =
        json_object_set_new(variables, "messages", messages) != 0 ||
        (arrangement.tools && json_object_set(variables, form->variable, arrangement.tools) != 0) ||
        (awaited && !tag_messages(messages, awaited)) ||
        !(arrangement.flattens_calls
              ? tool_messages_flatten(messages)
              : tool_form_apply(form, arrangement.tools, messages, &stand_in)) ||
        (arrangement.folds_system && !fold_system(messages)) ||
        !type_contents(messages, adapter->typed_roles) ||
        !reply_form_apply(&adapter->replies, messages);
    const struct template_input input = {variables, adapter->bos, adapter->eos, request->date};
    return (!rendering->text.failed || FAIL_MEMORY(error)) &&
           chat_template_render(adapter->parsed, &input, rendering, error) &&
           (tool_form_restore_markers(form, &stand_in, rendering) || FAIL_MEMORY(error));
}

static struct probe_result find_tags(const struct buffer *prompt, bool *awaited, size_t count)
{
    const char *at = buffer_text(prompt), *end = at + prompt->size;
    while ((at = memmem(at, (size_t)(end - at), TAG_PREFIX, strlen(TAG_PREFIX)))) {
        at += strlen(TAG_PREFIX);
        size_t index = strtoul(at, NULL, 10);
        if (index < count)
            awaited[index] = false;
    }
    const bool *missing = memchr(awaited, true, count);
    return missing ? (struct probe_result){PROBE_INCOMPLETE, (size_t)(missing - awaited)}
                   : (struct probe_result){.outcome = PROBE_COMPLETE};
}

/* What the template does with a conversation of these roles. */
static struct probe_result try_roles(const struct template_adapter *adapter,
                                     const struct chat_request *request,
                                     struct arrangement arrangement)
{
    bool *awaited = calloc(request->message_count + 1, sizeof *awaited);
    SCOPED(rendering_free) struct rendering rendering = {0};
    struct probe_result result = {.outcome = PROBE_NO_MEMORY};
    if (awaited && render(adapter, request, arrangement, awaited, &rendering, IGNORED_ERROR))
        result = find_tags(&rendering.text, awaited, request->message_count);
    else if (awaited && !rendering.text.failed)
        result.outcome = PROBE_REFUSED;
    free(awaited);
    return result;
}

/* This and the next function are false only when memory runs out. */
static bool probe_role(struct template_adapter *adapter, size_t role)
{
    const struct chat_request request = {probes[role].messages,
                                         .message_count = probes[role].count};
    enum probe_outcome outcome = try_roles(adapter, &request, PLAIN).outcome;
    if (outcome == PROBE_COMPLETE || outcome == PROBE_NO_MEMORY)
        return outcome == PROBE_COMPLETE;
    struct template_adapter typed = *adapter;
    typed.typed_roles |= 1U << role;
    outcome = try_roles(&typed, &request, PLAIN).outcome;
    if (outcome == PROBE_COMPLETE) {
        *adapter = typed;
    } else if (outcome != PROBE_NO_MEMORY && strcmp(probes[role].role, "system") == 0) {
        outcome = try_roles(adapter, &request, FOLDED).outcome;
        adapter->lacks_system = outcome == PROBE_COMPLETE;
    }
    return outcome != PROBE_NO_MEMORY;
}

/* Finds whether the template reads `thinking` as a switch. Others use that name for an earlier
 * reply's reasoning, and must not find it defined. */
static bool probe_thinking_variable(struct template_adapter *adapter, enum thinking thinking)
{
    const struct chat_request request = {probes[0].messages, probes[0].count, .thinking = thinking};
    struct template_adapter variant = *adapter;
    SCOPED(rendering_free) struct rendering without = {0}, with = {0};
    variant.reads_thinking = false;
    /* A failure leaves the rendering empty. */
    render(&variant, &request, PLAIN, NULL, &without, IGNORED_ERROR);
    variant.reads_thinking = true;
    if (render(&variant, &request, PLAIN, NULL, &with, IGNORED_ERROR))
        adapter->reads_thinking |= strcmp(buffer_text(&without.text), buffer_text(&with.text)) != 0;
    return !without.text.failed && !with.text.failed;
}

bool template_adapter_probe(struct template_adapter *adapter, struct error *error)
{
    bool ok = reply_form_probe(&adapter->replies, adapter->parsed) &&
              tool_form_probe(&adapter->tools, adapter->parsed);
    for (size_t role = 0; ok && role < COUNT_OF(probes); role++)
        ok = probe_role(adapter, role);
    return (ok && probe_thinking_variable(adapter, THINKING_ON) &&
            probe_thinking_variable(adapter, THINKING_OFF)) ||
           FAIL_MEMORY(error);
}

const struct reply_syntax *rendering_open_reasoning(const struct rendering *rendering)
{
    struct span text = span_trim(buffer_span(&rendering->text));
    const struct reply_syntax *syntax = reply_syntax_left_open(text);
    return syntax && rendering->trusted.data[text.data + text.size - 1 - rendering->text.data]
               ? syntax
               : NULL;
}

/* Harmony calls a tool in a header, so one must stay open for it. */
static bool close_reasoning(struct rendering *rendering, bool offers_tools, struct error *error)
{
    const struct reply_syntax *syntax = rendering_open_reasoning(rendering);
    bool keeps_header = offers_tools && syntax == &reply_syntax_harmony;
    if (!syntax ||
        rendering_append_trusted(rendering, keeps_header ? HARMONY_ANALYSIS HARMONY_NEXT_MESSAGE
                                                         : syntax->forced_close))
        return true;
    rendering_free(rendering);
    return FAIL_MEMORY(error);
}

/* Names the setting without which a refused conversation would render. Always false. */
static bool blame_setting(const struct template_adapter *adapter, struct chat_request request,
                          struct arrangement arrangement, struct error *error)
{
    const char *effort = request.reasoning_effort;
    request.reasoning_effort = NULL;
    if (effort && try_roles(adapter, &request, arrangement).outcome == PROBE_COMPLETE)
        return FAIL_IN(error, "reasoning-effort %s is refused", effort);
    const char *kwargs = request.template_kwargs;
    request.template_kwargs = NULL;
    if (kwargs && try_roles(adapter, &request, arrangement).outcome == PROBE_COMPLETE)
        return FAIL_IN(error, "chat-template-kwargs %.200s is refused", kwargs);
    return false;
}

static bool is_settled(struct probe_result result)
{
    return result.outcome == PROBE_COMPLETE || result.outcome == PROBE_NO_MEMORY;
}

static bool has_system_message(const struct chat_request *request)
{
    for (size_t i = 0; i < request->message_count; i++)
        if (message_is_from(&request->messages[i], "system"))
            return true;
    return false;
}

static struct probe_result arrange_system(const struct template_adapter *adapter,
                                          const struct chat_request *request,
                                          struct arrangement *arrangement)
{
    arrangement->folds_system = false;
    struct probe_result result = try_roles(adapter, request, *arrangement);
    if (is_settled(result) || !has_system_message(request))
        return result;
    arrangement->folds_system = true;
    struct probe_result folded = try_roles(adapter, request, *arrangement);
    arrangement->folds_system = adapter->lacks_system || is_settled(folded);
    return arrangement->folds_system ? folded : result;
}

/* Some templates walk a schema, and fail on one that they did not foresee. It then goes into the
 * tool's description. False for lack of memory. */
static bool describe_refused_schemas(const struct template_adapter *adapter, json_t *tools)
{
    const struct chat_request request = {probes[0].messages, .message_count = probes[0].count};
    for (size_t i = 0; i < json_array_size(tools); i++) {
        json_auto_t *alone = json_pack("[O]", json_array_get(tools, i));
        enum probe_outcome outcome =
            alone ? try_roles(adapter, &request, (struct arrangement){.tools = alone}).outcome
                  : PROBE_NO_MEMORY;
        if (outcome == PROBE_NO_MEMORY ||
            (outcome == PROBE_REFUSED && !tool_list_describe_schema(tools, i)))
            return false;
    }
    return true;
}

/* What a template keeps can depend on a message's position, so each conversation is tried. */
static struct probe_result arrange(const struct template_adapter *adapter,
                                   const struct chat_request *request,
                                   struct arrangement *arrangement)
{
    struct probe_result result = arrange_system(adapter, request, arrangement);
    if (result.outcome == PROBE_REFUSED && arrangement->tools)
        result = describe_refused_schemas(adapter, arrangement->tools)
                     ? arrange_system(adapter, request, arrangement)
                     : (struct probe_result){.outcome = PROBE_NO_MEMORY};
    if (is_settled(result))
        return result;
    struct arrangement flat = {arrangement->tools, .flattens_calls = true};
    struct probe_result flattened = arrange_system(adapter, request, &flat);
    if (!is_settled(flattened))
        return result;
    *arrangement = flat;
    return flattened;
}

bool template_adapter_render(const struct template_adapter *adapter,
                             const struct chat_request *request, struct rendering *rendering,
                             struct error *error)
{
    json_auto_t *tools = request->tools ? tool_list_parse(span_of(request->tools), error) : NULL;
    if (request->tools && !tools)
        return FAIL_IN(error, "the tools");
    struct arrangement arrangement = {.tools = json_array_size(tools) > 0 ? tools : NULL};
    if (arrangement.tools && !adapter->tools.syntax)
        return FAIL(error,
                    "%s has no syntax for tool calls that vitro knows; use another model, or give "
                    "a template that has one with --chat-template-file",
                    chat_template_name(adapter->parsed));
    struct probe_result result = arrange(adapter, request, &arrangement);
    if (result.outcome == PROBE_NO_MEMORY)
        return FAIL_MEMORY(error);
    if (!render(adapter, request, arrangement, NULL, rendering, error))
        return !rendering->text.failed && blame_setting(adapter, *request, arrangement, error);
    if (request->thinking == THINKING_OFF && !close_reasoning(rendering, arrangement.tools, error))
        return false;
    return result.outcome != PROBE_INCOMPLETE ||
           FAIL(error,
                "%s leaves message %zu (%s) out of the prompt; give a template that keeps it with "
                "--chat-template-file",
                chat_template_name(adapter->parsed), result.missing + 1,
                request->messages[result.missing].role);
}
