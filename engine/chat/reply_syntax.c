#include "engine/chat/reply_syntax.h"

#include "engine/tokenizer/vocabulary.h"

/* A marker's first byte must not occur again in it. */
const struct reply_syntax reply_syntaxes[REPLY_SYNTAX_COUNT] = {
    {"<think>", "</think>", "\n</think>\n\n", ""},
    {"[THINK]", "[/THINK]", "[/THINK]", ""},                        /* Mistral */
    {"<|channel>thought", "<channel|>", "\n<channel|>", "thought"}, /* Gemma 4 */
};

/* gpt-oss is trained to analyse first, so with reasoning off it is given an empty analysis. */
const struct reply_syntax reply_syntax_harmony = {
    HARMONY_PROMPT_END,
    .forced_close = HARMONY_ANALYSIS HARMONY_NEXT_MESSAGE HARMONY_FINAL,
};

const struct reply_syntax *reply_syntax_left_open(struct span prompt)
{
    for (size_t i = 0; i < COUNT_OF(reply_syntaxes); i++)
        if (span_ends_with(span_trim(prompt), reply_syntaxes[i].open))
            return &reply_syntaxes[i];
    return span_ends_with(span_trim(prompt), HARMONY_PROMPT_END) ? &reply_syntax_harmony : NULL;
}

bool reply_is_markup(struct span text)
{
    for (size_t i = 0; i < 2 * COUNT_OF(reply_syntaxes); i++) {
        const struct reply_syntax *syntax = &reply_syntaxes[i / 2];
        struct span marker = span_of(i % 2 ? syntax->close : syntax->open);
        text = span_trim(text);
        if (span_starts_with(text, marker))
            text = (struct span){text.data + marker.size, text.size - marker.size};
    }
    return text.size == 0;
}

/* Encodes `text`, with the token `id` and its label in place of all but its white space. Without
 * such a token it is ordinary text. */
static bool encode_marker(const struct tokenizer *tokenizer, struct span text, int32_t id,
                          const char *label, struct tokens *tokens, struct error *error)
{
    struct span marker = span_trim(text);
    struct span before = {text.data, (size_t)(marker.data - text.data)};
    struct span after = {marker.data + marker.size, text.size - before.size - marker.size};
    if (id == TOKEN_NONE || marker.size == 0)
        return tokenizer_encode_continuation(tokenizer, text, tokens, error);
    return tokenizer_encode_continuation(tokenizer, before, tokens, error) &&
           tokens_append(tokens, id, error) &&
           tokenizer_encode_continuation(tokenizer, span_of(label), tokens, error) &&
           tokenizer_encode_continuation(tokenizer, after, tokens, error);
}

bool reply_markers_load(struct reply_markers *markers, const struct tokenizer *tokenizer,
                        struct error *error)
{
    const struct vocabulary *vocabulary = tokenizer_vocabulary(tokenizer);
    markers->tokenizer = tokenizer;
    for (size_t i = 0; i < COUNT_OF(reply_syntaxes); i++) {
        const struct reply_syntax *syntax = &reply_syntaxes[i];
        struct marker_tokens *own = &markers->of[i];
        struct span open = {syntax->open, strlen(syntax->open) - strlen(syntax->label)};
        own->open = vocabulary_find_control(vocabulary, open);
        own->close = vocabulary_find_control(vocabulary, span_of(syntax->close));
        if (!encode_marker(tokenizer, span_of(syntax->forced_close), own->close, "",
                           &own->forced_close, error))
            return false;
    }
    return harmony_tokens_load(&markers->harmony, tokenizer, error);
}

void reply_markers_free(struct reply_markers *markers)
{
    for (size_t i = 0; i < COUNT_OF(reply_syntaxes); i++)
        tokens_free(&markers->of[i].forced_close);
    tokens_free(&markers->harmony.forced_close);
    tokens_free(&markers->harmony.forced_header);
}

static bool marker_has_control_token(const struct marker_tokens *tokens)
{
    return tokens->open != TOKEN_NONE || tokens->close != TOKEN_NONE;
}

const struct reply_syntax *reply_printed_syntax(const struct reply_markers *markers,
                                                const struct reply_syntax *syntax)
{
    bool has_no_text = syntax == &reply_syntax_harmony ||
                       (markers && marker_has_control_token(&markers->of[syntax - reply_syntaxes]));
    return has_no_text ? reply_syntaxes : syntax;
}

static bool encode_message(const struct tokenizer *tokenizer, bool is_first, const char *header,
                           struct span text, struct tokens *tokens, struct error *error)
{
    return (is_first ||
            tokenizer_encode(tokenizer, span_of(HARMONY_NEXT_MESSAGE), true, tokens, error)) &&
           tokenizer_encode(tokenizer, span_of(header), true, tokens, error) &&
           tokenizer_encode_continuation(tokenizer, text, tokens, error);
}

/* A prompt that leaves no header open has begun the answer. */
static bool encode_harmony(const struct tokenizer *tokenizer, bool in_header, struct span text,
                           struct reply_layout layout, struct tokens *tokens, struct error *error)
{
    struct span reasoning = {text.data + layout.reasoning_start,
                             layout.reasoning_end - layout.reasoning_start};
    struct span answer = {text.data + layout.answer_start, text.size - layout.answer_start};
    if (layout.reasoning_end > 0)
        return encode_message(tokenizer, in_header, HARMONY_ANALYSIS, reasoning, tokens, error) &&
               (layout.reasoning_open ||
                encode_message(tokenizer, false, HARMONY_FINAL, answer, tokens, error));
    const char *header = in_header && text.size > 0 ? HARMONY_FINAL : "";
    return encode_message(tokenizer, true, header, answer, tokens, error);
}

/* Without control tokens the text is encoded whole, so that no token is split at a marker. */
bool reply_markers_encode_parts(const struct reply_markers *markers,
                                const struct reply_syntax *opened, struct span text,
                                struct reply_layout layout, struct tokens *tokens,
                                struct error *error)
{
    const struct tokenizer *tokenizer = markers->tokenizer;
    bool in_header = opened == &reply_syntax_harmony;
    if (markers->harmony.present)
        return encode_harmony(tokenizer, in_header, text, layout, tokens, error);
    bool is_open = opened && !in_header;
    struct span open = span_of(is_open ? reply_printed_syntax(markers, opened)->open : "");
    bool primed = is_open && span_starts_with(text, open) && text.size > open.size &&
                  text.data[open.size] == '\n';
    size_t start = primed ? open.size + 1 : 0;

    size_t row = 0;
    while (!marker_has_control_token(&markers->of[row]) && row + 1 < COUNT_OF(reply_syntaxes))
        row++;
    const struct marker_tokens *own = &markers->of[row];
    if (!marker_has_control_token(own))
        layout = (struct reply_layout){start, start, start, false};
    const size_t ends[] = {layout.reasoning_start, layout.reasoning_end, layout.answer_start,
                           text.size};
    const int32_t ids[] = {own->open, TOKEN_NONE, own->close, TOKEN_NONE};
    for (size_t i = 0; i < COUNT_OF(ends); start = ends[i++]) {
        struct span part = {text.data + start, ends[i] - start};
        const char *label = i == 0 ? reply_syntaxes[row].label : "";
        if (!encode_marker(tokenizer, part, ids[i], label, tokens, error))
            return false;
    }
    return true;
}
