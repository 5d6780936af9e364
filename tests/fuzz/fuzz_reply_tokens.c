/* The input is a byte that picks a model's markers and what its prompt left open, and then a reply
 * in which the last byte values stand for control tokens. The parser's deltas must come in order,
 * the tokens that it offers must end the reasoning, and its text must encode again. */
#include "tests/fuzz/fuzz.h"
#include "tests/support/reply_log.h"
#include "tests/support/small_vocabulary.h"

static struct model {
    const char *spellings[HARMONY_MARKER_COUNT + 1];
    const struct reply_syntax *syntax;
    size_t control_count;
    struct metadata metadata;
    struct reply_markers markers;
} models[] = {
    {{"<think>", "</think>"}, .syntax = &reply_syntaxes[0]},
    {{"[THINK]", "[/THINK]"}, .syntax = &reply_syntaxes[1]},
    {{"<|channel>", "<channel|>"}, .syntax = &reply_syntaxes[2]},
    {{"<|start|>", "<|channel|>", "<|constrain|>", "<|message|>", "<|end|>", "<|return|>",
      "<|call|>"},
     .syntax = &reply_syntax_harmony},
};

static void load(struct model *model)
{
    model->metadata = small_vocabulary("gpt-4o");
    while (model->spellings[model->control_count])
        small_vocabulary_add(&model->metadata, model->spellings[model->control_count++],
                             TOKEN_CONTROL);
    const struct tokenizer *tokenizer = tokenizer_create(&model->metadata, IGNORED_ERROR);
    require(tokenizer && reply_markers_load(&model->markers, tokenizer, IGNORED_ERROR));
}

static void feed(struct reply_parser *parser, int32_t id)
{
    reply_parser_feed(parser, id, tokenizer_piece(parser->markers->tokenizer, id));
}

/* `parser` is a copy, so the reply goes on as if this had not happened. */
static void try_closing(struct reply_parser parser)
{
    const struct tokens *closing = reply_parser_closing_tokens(&parser);
    if (!closing)
        return;
    parser.emit = NULL;
    for (size_t i = 0; i < closing->count; i++)
        feed(&parser, closing->ids[i]);
    require(!reply_is_reasoning(&parser));
}

/* Opening, reasoning, closing, answer; or an answer that a lone marker turns into reasoning. */
static void check_order(const char *kinds)
{
    kinds += strspn(kinds, "a");
    for (const char *kind = "orca"; *kind; kind++)
        kinds += strspn(kinds, (char[]){*kind, '\0'});
    require(!*kinds);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    struct model *model = &models[*data / 2 % COUNT_OF(models)];
    if (model->control_count == 0)
        load(model);
    const struct reply_syntax *opened = *data % 2 ? model->syntax : NULL;
    SCOPED(reply_log_free) struct reply_log log = {0};
    struct reply_parser parser = {&model->markers, reply_log_add, .context = &log};
    reply_parser_prime(&parser, opened);
    for (size_t i = 1; i < size; i++) {
        int32_t control = UINT8_MAX - data[i];
        bool is_control = (size_t)control < model->control_count;
        int32_t id = is_control ? SMALL_TOKEN_COUNT + control : data[i];
        require(reply_parser_is_marker(&parser, id) == is_control);
        feed(&parser, id);
        try_closing(parser);
    }
    reply_parser_finish(&parser);
    check_order(buffer_text(&log.kinds));
    SCOPED(tokens_free) struct tokens tokens = {0};
    struct span text = buffer_span(&log.text);
    require(reply_markers_encode_parts(&model->markers, opened, text, log.layout, &tokens,
                                       IGNORED_ERROR));
    require(reply_markers_encode(&model->markers, opened, text, &tokens, IGNORED_ERROR));
    return 0;
}
