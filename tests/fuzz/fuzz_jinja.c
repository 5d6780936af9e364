/* The input is a template and, after a NUL, the last message that it is to render. */
#include <stdlib.h>

#include "engine/chat/adapter.h"
#include "tests/fuzz/fuzz.h"

#define NAME "fuzzed"

static bool render(const struct chat_template *parsed, const char *last, struct rendering *out)
{
    const struct message messages[] = {TEXT_MESSAGE("system", " Be brief. "),
                                       TEXT_MESSAGE("user", "héllo 世界"),
                                       TEXT_MESSAGE("assistant", "Hi"), TEXT_MESSAGE("user", last)};
    const struct chat_request input = {
        .messages = messages,
        .message_count = COUNT_OF(messages),
        .thinking = THINKING_OFF,
    };
    struct error error;
    struct template_adapter adapter = {parsed, span_of("<s>"), .eos = span_of("</s>")};
    require(template_adapter_probe(&adapter, &error));
    bool rendered = template_adapter_render(&adapter, &input, out, &error) ||
                    strncmp(error.message, NAME " leaves ", strlen(NAME " leaves ")) == 0;
    require(rendered || strncmp(error.message, NAME ": line ", strlen(NAME ": line ")) == 0);
    return rendered;
}

static bool same_bytes(const struct buffer *a, const struct buffer *b)
{
    return a->size == b->size && memcmp(buffer_text(a), buffer_text(b), a->size) == 0;
}

/* Only an escape spells what the template does not hold. */
static bool can_spell(struct span source, const char *character)
{
    return memchr(source.data, character[0], source.size) || memchr(source.data, '\\', source.size);
}

/* A message's character is never taken for the template's own, whatever was done to it. */
static void check_trust(struct span source, const struct rendering *rendering)
{
    static const char character[] = "世";
    const char *text = buffer_text(&rendering->text);
    const char *found = memmem(text, rendering->text.size, character, strlen(character));
    require(rendering->trusted.size == rendering->text.size);
    require(!found || !rendering->trusted.data[found - text] || can_spell(source, character));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span source = {(const char *)data, strnlen((const char *)data, size)};
    size_t used = size_min(source.size + 1, size);
    char *last = strndup(source.data + used, size - used);
    struct error error;
    struct chat_template *parsed = chat_template_parse(NAME, source, &error);
    struct rendering first = {0}, second = {0};
    if (parsed && render(parsed, last, &first)) {
        check_trust(source, &first);
        require(render(parsed, last, &second));
        require(same_bytes(&first.text, &second.text));
        require(same_bytes(&first.trusted, &second.trusted));
    }
    rendering_free(&first);
    rendering_free(&second);
    chat_template_destroy(parsed);
    free(last);
    return 0;
}
