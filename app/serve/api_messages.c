#include "app/serve/api_messages.h"

#include "app/serve/api_json.h"
#include "app/serve/serve_limits.h"
#include "engine/base/reply_layout.h"
#include "engine/template/template.h"

static bool replace(json_t *message, const char *key, json_t *value, struct error *error)
{
    return json_object_set_new(message, key, value) == 0 || FAIL_MEMORY(error);
}

/* Parts are joined by newlines, as in llama-server and vLLM. */
static bool join_parts(json_t *message, const json_t *parts, struct error *error)
{
    SCOPED_BUFFER joined = {0};
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);
        const char *type = json_text_field(part, "type");
        if (strcmp(type, "text") != 0 && strcmp(type, "refusal") != 0)
            return FAIL(error, "has a part of type \"%.40s\", but vitro reads only text", type);
        const char *text = api_text_of(json_field(part, type));
        if (!text)
            return FAIL(error, "has a part whose \"%s\" is not a string without NUL", type);
        buffer_append_text(&joined, i > 0 ? "\n" : "");
        buffer_append_text(&joined, text);
    }
    return replace(message, "content", joined.failed ? NULL : json_string(buffer_text(&joined)),
                   error);
}

static bool normalize_assistant(json_t *message, struct error *error)
{
    json_t *reasoning = json_field(message, "reasoning");
    if (json_field(message, "audio") || json_field(message, "function_call"))
        return FAIL(error, "has \"audio\" or a \"function_call\", which are not supported");
    if (json_is_string(reasoning) && !json_field(message, "reasoning_content") &&
        !replace(message, "reasoning_content", json_incref(reasoning), error))
        return false;
    return json_field(message, "content") ||
           replace(message, "content", json_string(json_text_field(message, "refusal")), error);
}

/* A message that is not an object, or has no role, is left for message_list_read to refuse. */
static bool normalize(json_t *message, struct error *error)
{
    const char *role = api_text_of(json_field(message, "role"));
    const json_t *content = json_field(message, "content");
    if (!role)
        return true;
    if (json_is_array(content) && !join_parts(message, content, error))
        return false;
    if (strcmp(role, "developer") == 0)
        return replace(message, "role", json_string("system"), error);
    if (strcmp(role, "assistant") == 0)
        return normalize_assistant(message, error);
    return template_knows_role(role) ||
           FAIL(error, "has a role other than system, developer, user, assistant and tool");
}

/* The engine describes the format at the end of the user's last message. A vitro client has done
 * so already, and the model should be told once. */
static bool drop_instruction(json_t *question, struct response_format format, struct error *error)
{
    SCOPED(message_list_free) struct message_list alone = {0};
    response_format_instruct(format, &(struct message)TEXT_MESSAGE("user", ""), 1, &alone);
    if (alone.failed)
        return FAIL_MEMORY(error);
    const char *instruction = alone.items->parts->text;
    struct span text = json_span(json_field(question, "content"));
    return !*instruction || !span_ends_with(text, instruction) ||
           replace(question, "content", json_stringn(text.data, text.size - strlen(instruction)),
                   error);
}

bool api_messages_read(struct message_list *list, json_t *array, const char *system,
                       struct response_format format, struct error *error)
{
    size_t count = json_array_size(array);
    if (count == 0 || count > SERVE_MESSAGES_MAX)
        return FAIL(error, "must be an array of 1 to %d messages", SERVE_MESSAGES_MAX);
    bool has_system = false;
    json_t *question = NULL;
    for (size_t i = 0; i < count; i++) {
        json_t *message = json_array_get(array, i);
        struct error cause;
        if (!normalize(message, &cause))
            return FAIL(error, "message %zu %s", i + 1, cause.message);
        const char *role = json_text_field(message, "role");
        has_system |= strcmp(role, "system") == 0;
        question = strcmp(role, "user") == 0 ? message : question;
    }
    if (!drop_instruction(question, format, error))
        return false;
    if (*system && !has_system)
        message_list_add(list, (struct message)TEXT_MESSAGE("system", system));
    return message_list_read(list, array, error);
}
