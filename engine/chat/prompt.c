#include "engine/chat/prompt.h"

#include <stdlib.h>

#include "engine/tokenizer/vocabulary.h"

static const size_t BOUND_SKIPPED_SIZE = 1 << 20;
static const size_t BOUND_PIECE_SIZE = 1 << 16;

struct chat_format {
    struct chat_template *parsed;
    struct template_adapter adapter;
    const struct tokenizer *tokenizer;
};

struct chat_template *prompt_load_template(const struct metadata *metadata,
                                           const char *template_path, struct error *error)
{
    if (template_path)
        return chat_template_read(template_path, error);
    struct span source = {0};
    if (!metadata_get_text(metadata, "tokenizer.chat_template", &source, error))
        return NULL;
    if (source.size == 0)
        return FAIL_NULL(error,
                         "the model has no chat template; give one with --chat-template-file, or "
                         "continue plain text with -no-cnv -p TEXT");
    return chat_template_parse("the model's chat template", source, error);
}

struct chat_format *chat_format_create(const struct metadata *metadata,
                                       const struct tokenizer *tokenizer, const char *template_path,
                                       struct error *error)
{
    struct chat_template *parsed = prompt_load_template(metadata, template_path, error);
    if (!parsed)
        return NULL;
    struct chat_format *format = malloc(sizeof *format);
    if (!format) {
        chat_template_destroy(parsed);
        return FAIL_NULL_MEMORY(error);
    }
    const struct vocabulary *vocabulary = tokenizer_vocabulary(tokenizer);
    *format = (struct chat_format){parsed,
                                   {parsed, .bos = vocabulary_spelling(vocabulary, vocabulary->bos),
                                    .eos = vocabulary_spelling(vocabulary, vocabulary->eos)},
                                   tokenizer};
    if (template_adapter_probe(&format->adapter, error))
        return format;
    chat_format_destroy(format);
    return NULL;
}

void chat_format_destroy(struct chat_format *format)
{
    if (format)
        chat_template_destroy(format->parsed);
    free(format);
}

const struct call_syntax *chat_format_call_syntax(const struct chat_format *format)
{
    return format->adapter.tools.syntax;
}

static bool is_added_tool_marker(const struct token *token)
{
    struct span name = token->spelling;
    return token->kind == TOKEN_USER_DEFINED &&
           (memmem(name.data, name.size, "tool", 4) || memmem(name.data, name.size, "TOOL", 4) ||
            span_equals(name, GEMMA_QUOTE));
}

/* The tokenizer recognizes an added token even in untrusted text. So a tool marker that a message
 * spelled is encoded in two parts, and a tool's result cannot close its wrapper. `*searched` is
 * where the last marker ended. */
static bool append_guarded(const struct tokenizer *tokenizer, const struct rendering *rendering,
                           size_t *searched, int32_t id, struct tokens *tokens, struct error *error)
{
    const struct token *token = &tokenizer_vocabulary(tokenizer)->tokens[id];
    const struct span name = token->spelling, text = buffer_span(&rendering->text);
    const char *at =
        is_added_tool_marker(token)
            ? memmem(text.data + *searched, text.size - *searched, name.data, name.size)
            : NULL;
    if (at)
        *searched = (size_t)(at - text.data) + name.size;
    if (!at || !memchr(rendering->trusted.data + (at - text.data), false, name.size))
        return tokens_append(tokens, id, error);
    return tokenizer_encode_continuation(tokenizer, (struct span){at, 1}, tokens, error) &&
           tokenizer_encode_continuation(tokenizer, (struct span){at + 1, name.size - 1}, tokens,
                                         error);
}

/* Some templates print the BOS that their model wants, and some leave it to the tokenizer. */
static bool encode_rendering(const struct tokenizer *tokenizer, const struct rendering *rendering,
                             bool has_tools, struct tokens *tokens, struct error *error)
{
    SCOPED(tokens_free) struct tokens own = {0};
    bool ok = tokenizer_encode_mixed(tokenizer, buffer_span(&rendering->text),
                                     (const bool *)rendering->trusted.data, &own, error);
    if (ok && own.count == 0)
        ok = FAIL(error, "the chat template makes an empty prompt of this conversation");
    int32_t bos = tokenizer_added_bos(tokenizer);
    if (ok && bos != TOKEN_NONE && own.ids[0] != bos)
        ok = tokens_append(tokens, bos, error);
    for (size_t i = 0, searched = 0; ok && i < own.count; i++)
        ok = has_tools ? append_guarded(tokenizer, rendering, &searched, own.ids[i], tokens, error)
                       : tokens_append(tokens, own.ids[i], error);
    return ok;
}

bool chat_format_prompt(const struct chat_format *format, const struct chat_request *request,
                        struct tokens *tokens, const struct reply_syntax **opened,
                        struct error *error)
{
    SCOPED(rendering_free) struct rendering rendering = {0};
    bool ok = template_adapter_render(&format->adapter, request, &rendering, error) &&
              encode_rendering(format->tokenizer, &rendering, request->tools, tokens, error);
    *opened = ok ? rendering_open_reasoning(&rendering) : NULL;
    return ok;
}

void prompt_bound_add(struct prompt_bound *bound, struct span text)
{
    size_t at = size_min(text.size, BOUND_SKIPPED_SIZE - bound->skipped);
    bound->skipped += at;
    SCOPED(tokens_free) struct tokens tokens = {0};
    for (; at < text.size && bound->tokens <= bound->limit; at += BOUND_PIECE_SIZE) {
        struct span piece = {text.data + at, size_min(text.size - at, BOUND_PIECE_SIZE)};
        tokens.count = 0;
        /* A cut changes only the tokens near it, so half is a safe share. */
        if (tokenizer_encode_continuation(bound->tokenizer, piece, &tokens, IGNORED_ERROR))
            bound->tokens += tokens.count / 2;
    }
}

/* A template may leave out reasoning, and rewrite a tool call. */
void prompt_bound_add_message(struct prompt_bound *bound, const struct message *message)
{
    for (size_t i = 0; i < message->part_count; i++)
        if (message->parts[i].kind == PART_TEXT || message->parts[i].kind == PART_TOOL_RESULT)
            prompt_bound_add(bound, span_of(message->parts[i].text));
}
