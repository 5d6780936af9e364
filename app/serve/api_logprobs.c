#include "app/serve/api_logprobs.h"

#include "app/serve/api_json.h"
#include "engine/base/text.h"

enum { LIST_TOKENS, LIST_LOGPROBS, LIST_TOP, LIST_OFFSETS, LIST_COUNT };

static void add_item(struct buffer *list, json_t *item)
{
    buffer_append_text(list, list->size > 0 ? "," : "");
    api_append_json(list, item);
}

/* A token that is not whole characters is spelled as OpenAI does: bytes:\xe2\x80. */
static json_t *token_name(struct span bytes)
{
    if (text_valid_length(bytes) == bytes.size &&
        (bytes.size == 0 || !memchr(bytes.data, '\0', bytes.size)))
        return json_of_span(bytes);
    SCOPED_BUFFER name = {0};
    buffer_append_text(&name, "bytes:");
    for (size_t i = 0; i < bytes.size; i++)
        buffer_printf(&name, "\\x%02x", (unsigned char)bytes.data[i]);
    return name.failed ? NULL : json_string(name.data);
}

/* Opens the object of one token, and leaves it for the caller to close. The id is llama-server's
 * addition. */
static void open_chat_entry(struct buffer *out, const struct engine_logprob *token)
{
    buffer_printf(out, "{\"id\":%d,\"token\":", token->id);
    api_append_json(out, token_name(token->bytes));
    buffer_append_text(out, ",\"logprob\":");
    api_append_json(out, json_real(token->logprob));
    buffer_append_text(out, ",\"bytes\":[");
    for (size_t i = 0; i < token->bytes.size; i++)
        buffer_printf(out, "%s%d", i > 0 ? "," : "", (unsigned char)token->bytes.data[i]);
    buffer_append_text(out, "]");
}

static void add_to_chat(struct buffer *list, const struct engine_logprobs *token)
{
    buffer_append_text(list, list->size > 0 ? "," : "");
    open_chat_entry(list, &token->chosen);
    buffer_append_text(list, ",\"top_logprobs\":[");
    for (size_t i = 0; i < token->top_count; i++) {
        open_chat_entry(list, &token->top[i]);
        buffer_append_text(list, i + 1 < token->top_count ? "}," : "}");
    }
    buffer_append_text(list, "]}");
}

/* The likeliest tokens and the chosen one, by name. Of two with one name, the likelier stays. */
static json_t *top_by_name(const struct engine_logprobs *token)
{
    json_auto_t *top = json_object();
    for (size_t i = 0; i <= token->top_count; i++) {
        const struct engine_logprob *item = i < token->top_count ? &token->top[i] : &token->chosen;
        json_auto_t *name = token_name(item->bytes);
        const char *key = json_string_value(name);
        if (!key || (!json_object_get(top, key) &&
                     json_object_set_new(top, key, json_real(item->logprob)) != 0))
            return NULL;
    }
    return json_incref(top);
}

/* A completion lists the token that ends it, since evaluation harnesses drop the last item. */
void api_logprobs_add(struct api_logprobs *logprobs, bool is_chat,
                      const struct engine_logprobs *token)
{
    struct buffer *lists = logprobs->lists;
    if (is_chat) {
        if (!token->ends_turn)
            add_to_chat(&lists[LIST_TOKENS], token);
        return;
    }
    add_item(&lists[LIST_TOKENS], token_name(token->chosen.bytes));
    add_item(&lists[LIST_LOGPROBS],
             token->is_scored ? json_real(token->chosen.logprob) : json_null());
    add_item(&lists[LIST_TOP], token->is_scored ? top_by_name(token) : json_null());
    add_item(&lists[LIST_OFFSETS], json_integer((json_int_t)token->text_offset));
}

void api_logprobs_flush(struct api_logprobs *logprobs, bool is_chat, struct buffer *out)
{
    static const char *const names[LIST_COUNT] = {"tokens", "token_logprobs", "top_logprobs",
                                                  "text_offset"};
    for (size_t i = 0; i < (is_chat ? 1 : LIST_COUNT); i++) {
        struct buffer *list = &logprobs->lists[i];
        buffer_printf(out, "%s\"%s\":[", i > 0 ? "]," : "{", is_chat ? "content" : names[i]);
        buffer_append(out, buffer_text(list), list->size);
        out->failed |= list->failed;
        buffer_truncate(list, 0);
    }
    buffer_append_text(out, is_chat ? "],\"refusal\":null}" : "]}");
}

size_t api_logprobs_size(const struct api_logprobs *logprobs)
{
    size_t size = 0;
    for (size_t i = 0; i < LIST_COUNT; i++)
        size += logprobs->lists[i].size;
    return size;
}

void api_logprobs_free(struct api_logprobs *logprobs)
{
    for (size_t i = 0; i < LIST_COUNT; i++)
        buffer_free(&logprobs->lists[i]);
}
