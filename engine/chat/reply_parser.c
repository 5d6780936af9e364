#include "engine/chat/reply_parser.h"

#include <assert.h>

#include "engine/tokenizer/vocabulary.h"

/* A marker's first byte must not occur again in it. The first row also gives the markers that are
 * printed where a model's own have no text: for control tokens, and for a server's reasoning. */
static const struct reply_syntax syntaxes[REPLY_SYNTAX_COUNT] = {
    {"<think>", "</think>", "\n</think>\n\n"}, {"[THINK]", "[/THINK]", "[/THINK]"}, /* Mistral */
};

static bool starts_with(struct span text, struct span start)
{
    return text.size >= start.size && memcmp(text.data, start.data, start.size) == 0;
}

static bool ends_with(struct span text, const char *end)
{
    size_t size = strlen(end);
    return text.size >= size && memcmp(text.data + text.size - size, end, size) == 0;
}

static bool is_among(char byte, const char *set)
{
    return byte != '\0' && strchr(set, byte);
}

const struct reply_syntax *reply_syntax_left_open(struct span prompt)
{
    for (size_t i = 0; i < COUNT_OF(syntaxes); i++)
        if (ends_with(reply_trim(prompt), syntaxes[i].open))
            return &syntaxes[i];
    return NULL;
}

/* Quoted markers. */

/* Called when the run of equal bytes has ended. A code span ends with its line at the latest. */
static void end_run(struct quote_context *before)
{
    char byte = before->recent[3];
    bool in_block = before->fence_size >= 3;
    if (before->run == 0)
        return;
    if (!before->fence && (byte == '`' || (byte == '~' && before->run >= 3))) {
        before->fence = byte;
        before->fence_size = before->run;
    } else if (in_block ? byte == before->fence && before->run >= before->fence_size
                        : byte == '\n' || (byte == '`' && before->run == before->fence_size)) {
        before->fence = '\0';
    }
    before->run = 0;
}

static void remember(struct quote_context *before, char byte)
{
    if (byte != before->recent[3])
        end_run(before);
    before->run++;
    memmove(before->recent, before->recent + 1, sizeof before->recent - 1);
    before->recent[3] = byte;
}

static bool follows_opening_quote(const struct quote_context *before)
{
    return is_among(before->recent[3], "`\"'") && is_among(before->recent[2], " \n(");
}

/* Whether a closing marker with no opening one is in code, in quotes or a word of a sentence. */
static bool is_quoted_in_text(struct quote_context *before, char next)
{
    static const char *const openers[] = {"\"", "'", "(", "[", "*", "_", "“", "‘", "„", "«", "「"};
    bool ends_line = next == '\n' || next == '\r';
    end_run(before);
    if (before->fence || is_among(next, ".,;:!?)"))
        return true;
    if (before->recent[3] == ' ')
        return !ends_line || !is_among(before->recent[2], ".!?");
    for (size_t i = 0; i < COUNT_OF(openers); i++)
        if (ends_with((struct span){before->recent, sizeof before->recent}, openers[i]))
            return !ends_line;
    return false;
}

/* Parsing. */

static void emit(const struct reply_parser *parser, enum delta_kind kind, struct span text)
{
    if (parser->emit && text.size > 0)
        parser->emit(parser->context, kind, text);
}

static bool in_reasoning(const struct reply_parser *parser)
{
    return parser->state == REPLY_OPENED || parser->state == REPLY_REASONING;
}

static const struct marker_tokens *tokens_of(const struct reply_parser *parser,
                                             const struct reply_syntax *syntax)
{
    static const struct marker_tokens none = {.open = TOKEN_NONE, .close = TOKEN_NONE};
    return parser->markers ? &parser->markers->of[syntax - syntaxes] : &none;
}

static bool has_control_token(const struct marker_tokens *tokens)
{
    return tokens->open != TOKEN_NONE || tokens->close != TOKEN_NONE;
}

static const struct reply_syntax *printed_syntax(const struct reply_parser *parser,
                                                 const struct reply_syntax *syntax)
{
    return has_control_token(tokens_of(parser, syntax)) ? syntaxes : syntax;
}

/* Emits bytes that are no marker. */
static void emit_plain(struct reply_parser *parser, struct span text)
{
    static const struct {
        enum delta_kind kind;
        enum reply_state after_space;
    } states[] = {
        [REPLY_START] = {DELTA_ANSWER, REPLY_UNMARKED},
        [REPLY_UNMARKED] = {DELTA_ANSWER, REPLY_UNMARKED},
        [REPLY_OPENED] = {DELTA_OPEN, REPLY_REASONING},
        [REPLY_REASONING] = {DELTA_REASONING, REPLY_REASONING},
        [REPLY_CLOSED] = {DELTA_CLOSE, REPLY_ANSWER},
        [REPLY_ANSWER] = {DELTA_ANSWER, REPLY_ANSWER},
    };
    for (size_t i = 0; i < text.size; i++) {
        if (!reply_is_space(text.data[i]))
            parser->state = states[parser->state].after_space;
        remember(&parser->before, text.data[i]);
        emit(parser, states[parser->state].kind, (struct span){text.data + i, 1});
    }
}

static void release_held(struct reply_parser *parser)
{
    emit_plain(parser, (struct span){parser->held, parser->held_size});
    parser->held_size = 0;
}

/* Reasoning opens only at the start. An answer that has an opening marker is about markers. */
static void take_open(struct reply_parser *parser, const struct reply_syntax *syntax)
{
    struct span marker = span_of(printed_syntax(parser, syntax)->open);
    if (parser->state == REPLY_START) {
        parser->state = REPLY_OPENED;
        parser->syntax = syntax;
        emit(parser, DELTA_OPEN, marker);
        return;
    }
    emit_plain(parser, marker);
    if (parser->state == REPLY_UNMARKED)
        parser->state = REPLY_ANSWER;
}

static void take_close(struct reply_parser *parser, const struct reply_syntax *syntax)
{
    struct span marker = span_of(printed_syntax(parser, syntax)->close);
    if (parser->state >= REPLY_CLOSED) {
        emit_plain(parser, marker);
        return;
    }
    parser->state = REPLY_CLOSED;
    parser->out_of_band = false;
    emit(parser, DELTA_CLOSE, marker);
}

/* `next` follows the held closing marker; zero at the end of the text. Open reasoning that missed
 * its end would hide the answer, so there only a pair of quotes around the marker counts. */
static void resolve_pending(struct reply_parser *parser, char next)
{
    const struct reply_syntax *syntax = parser->pending;
    parser->pending = NULL;
    if (in_reasoning(parser) ? next == parser->before.recent[3]
                             : is_quoted_in_text(&parser->before, next)) {
        parser->state = in_reasoning(parser) ? REPLY_REASONING : REPLY_ANSWER;
        release_held(parser);
    } else {
        parser->held_size = 0;
        take_close(parser, syntax);
    }
}

/* Whether the held bytes are a marker or the start of one. Acts on a whole one. */
static bool match_held(struct reply_parser *parser)
{
    struct span held = {parser->held, parser->held_size};
    bool reasoning = in_reasoning(parser), possible = false;
    for (const struct reply_syntax *row = syntaxes; row < syntaxes + COUNT_OF(syntaxes); row++) {
        const struct marker_tokens *own = tokens_of(parser, row);
        bool may_open =
            own->open == TOKEN_NONE && !reasoning && starts_with(span_of(row->open), held);
        bool may_close = own->close == TOKEN_NONE && (!reasoning || row == parser->syntax) &&
                         starts_with(span_of(row->close), held);
        bool closes = may_close && span_equals(held, row->close);
        possible |= may_open || may_close;
        if (may_open && span_equals(held, row->open)) {
            parser->held_size = 0;
            take_open(parser, row);
        } else if (closes && reasoning && !follows_opening_quote(&parser->before)) {
            parser->held_size = 0;
            take_close(parser, row);
        } else if (closes) {
            parser->pending = row;
        }
    }
    return possible;
}

static void feed_byte(struct reply_parser *parser, char byte)
{
    if (parser->pending)
        resolve_pending(parser, byte);
    assert(parser->held_size < sizeof parser->held);
    parser->held[parser->held_size++] = byte;
    if (parser->state < REPLY_CLOSED && match_held(parser))
        return;
    bool may_start_marker = parser->held_size > 1;
    parser->held_size -= may_start_marker;
    release_held(parser);
    if (may_start_marker)
        feed_byte(parser, byte);
}

void reply_parser_prime(struct reply_parser *parser, const struct reply_syntax *opened)
{
    if (opened) {
        take_open(parser, opened);
        emit_plain(parser, span_of("\n"));
    }
}

static const struct reply_syntax *syntax_of_token(const struct reply_parser *parser, int32_t id)
{
    for (size_t i = 0; id != TOKEN_NONE && parser->markers && i < COUNT_OF(syntaxes); i++)
        if (id == parser->markers->of[i].open || id == parser->markers->of[i].close)
            return &syntaxes[i];
    return NULL;
}

bool reply_parser_is_marker(const struct reply_parser *parser, int32_t id)
{
    return syntax_of_token(parser, id) != NULL;
}

void reply_parser_feed(struct reply_parser *parser, int32_t id, struct span text)
{
    const struct reply_syntax *syntax = syntax_of_token(parser, id);
    parser->reasoning_tokens += in_reasoning(parser);
    if (syntax) {
        reply_parser_finish(parser);
        (id == tokens_of(parser, syntax)->open ? take_open : take_close)(parser, syntax);
        return;
    }
    if (text.size > 0)
        reply_parser_end_turn(parser);
    for (size_t i = 0; i < text.size; i++)
        feed_byte(parser, text.data[i]);
}

void reply_parser_feed_reasoning(struct reply_parser *parser, struct span text)
{
    reply_parser_finish(parser);
    if (parser->state == REPLY_START)
        reply_parser_prime(parser, syntaxes);
    parser->out_of_band = in_reasoning(parser);
    emit_plain(parser, text);
}

void reply_parser_end_turn(struct reply_parser *parser)
{
    if (parser->out_of_band) {
        take_close(parser, parser->syntax);
        emit_plain(parser, span_of("\n\n"));
    }
}

void reply_parser_finish(struct reply_parser *parser)
{
    if (parser->pending)
        resolve_pending(parser, '\0');
    release_held(parser);
}

const struct tokens *reply_parser_closing_tokens(const struct reply_parser *parser)
{
    bool possible = in_reasoning(parser) && parser->held_size == 0;
    return possible ? &tokens_of(parser, parser->syntax)->forced_close : NULL;
}

struct layout_builder {
    struct reply_layout layout;
    size_t size;
};

static void add_to_layout(void *context, enum delta_kind kind, struct span text)
{
    struct layout_builder *builder = context;
    reply_layout_add(&builder->layout, kind, builder->size, builder->size + text.size);
    builder->size += text.size;
}

struct reply_layout reply_parse(struct span text)
{
    struct layout_builder builder = {0};
    struct reply_parser parser = {.emit = add_to_layout, .context = &builder};
    for (size_t i = 0; i < text.size && parser.state != REPLY_ANSWER; i++)
        feed_byte(&parser, text.data[i]);
    reply_parser_finish(&parser);
    return builder.layout;
}

bool reply_is_markup(struct span text)
{
    for (size_t i = 0; i < 2 * COUNT_OF(syntaxes); i++) {
        struct span marker = span_of(i % 2 ? syntaxes[i / 2].close : syntaxes[i / 2].open);
        text = reply_trim(text);
        if (starts_with(text, marker))
            text = (struct span){text.data + marker.size, text.size - marker.size};
    }
    return text.size == 0;
}

/* From text to a model's tokens. */

static int32_t find_control_token(const struct tokenizer *tokenizer, const char *spelling)
{
    const struct vocabulary *vocabulary = tokenizer_vocabulary(tokenizer);
    int32_t id = vocabulary_find(vocabulary, span_of(spelling));
    return id != TOKEN_NONE && token_is_control(&vocabulary->tokens[id]) ? id : TOKEN_NONE;
}

/* Encodes `text`, with the token `id`, if there is one, in place of all but its white space. */
static bool encode_marker(const struct tokenizer *tokenizer, struct span text, int32_t id,
                          struct tokens *tokens, struct error *error)
{
    struct span marker = reply_trim(text);
    struct span before = {text.data, (size_t)(marker.data - text.data)};
    struct span after = {marker.data + marker.size, text.size - before.size - marker.size};
    if (id == TOKEN_NONE || marker.size == 0)
        return tokenizer_encode_continuation(tokenizer, text, tokens, error);
    return tokenizer_encode_continuation(tokenizer, before, tokens, error) &&
           tokens_append(tokens, id, error) &&
           tokenizer_encode_continuation(tokenizer, after, tokens, error);
}

bool reply_markers_load(struct reply_markers *markers, const struct tokenizer *tokenizer,
                        struct error *error)
{
    markers->tokenizer = tokenizer;
    for (size_t i = 0; i < COUNT_OF(syntaxes); i++) {
        struct marker_tokens *own = &markers->of[i];
        own->open = find_control_token(tokenizer, syntaxes[i].open);
        own->close = find_control_token(tokenizer, syntaxes[i].close);
        if (!encode_marker(tokenizer, span_of(syntaxes[i].forced_close), own->close,
                           &own->forced_close, error))
            return false;
    }
    return true;
}

void reply_markers_free(struct reply_markers *markers)
{
    for (size_t i = 0; i < COUNT_OF(syntaxes); i++)
        tokens_free(&markers->of[i].forced_close);
}

/* Without control tokens the text is encoded whole, so that no token is split at a marker. */
bool reply_markers_encode(const struct reply_markers *markers, const struct reply_syntax *opened,
                          struct span text, struct tokens *tokens, struct error *error)
{
    const struct reply_parser parser = {.markers = markers};
    const struct tokenizer *tokenizer = markers->tokenizer;
    struct reply_layout layout = reply_parse(text);
    struct span open = span_of(opened ? printed_syntax(&parser, opened)->open : "");
    bool primed =
        opened && starts_with(text, open) && text.size > open.size && text.data[open.size] == '\n';
    size_t start = primed ? open.size + 1 : 0;

    const struct marker_tokens *own = markers->of;
    while (!has_control_token(own) && own + 1 < markers->of + COUNT_OF(syntaxes))
        own++;
    if (!has_control_token(own))
        layout = (struct reply_layout){start, start, start, false};
    const size_t ends[] = {layout.reasoning_start, layout.reasoning_end, layout.answer_start,
                           text.size};
    const int32_t ids[] = {own->open, TOKEN_NONE, own->close, TOKEN_NONE};
    for (size_t i = 0; i < COUNT_OF(ends); start = ends[i++]) {
        struct span part = {text.data + start, ends[i] - start};
        if (!encode_marker(tokenizer, part, ids[i], tokens, error))
            return false;
    }
    return true;
}
