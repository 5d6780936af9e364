#include "engine/chat/reply_parser.h"

#include <assert.h>

static void emit(const struct reply_parser *parser, enum delta_kind kind, struct span text)
{
    if (parser->emit && text.size > 0)
        parser->emit(parser->context, kind, text);
}

static const struct marker_tokens *tokens_of(const struct reply_parser *parser,
                                             const struct reply_syntax *syntax)
{
    static const struct marker_tokens none = {.open = TOKEN_NONE, .close = TOKEN_NONE};
    return parser->markers ? &parser->markers->of[syntax - reply_syntaxes] : &none;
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
        if (!byte_is_space(text.data[i]))
            parser->state = states[parser->state].after_space;
        if (parser->state == REPLY_UNMARKED && parser->needs_opening)
            parser->state = REPLY_ANSWER;
        quote_context_add(&parser->before, text.data[i]);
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
    struct span marker = span_of(reply_printed_syntax(parser->markers, syntax)->open);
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
    struct span marker = span_of(reply_printed_syntax(parser->markers, syntax)->close);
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
    if (reply_is_reasoning(parser) ? next == quote_context_last(&parser->before)
                                   : quote_context_mentions_marker(&parser->before, next)) {
        parser->state = reply_is_reasoning(parser) ? REPLY_REASONING : REPLY_ANSWER;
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
    bool reasoning = reply_is_reasoning(parser), possible = false;
    for (size_t i = 0; i < COUNT_OF(reply_syntaxes); i++) {
        const struct reply_syntax *row = &reply_syntaxes[i];
        const struct marker_tokens *own = tokens_of(parser, row);
        bool may_open =
            own->open == TOKEN_NONE && !reasoning && span_starts_with(span_of(row->open), held);
        bool may_close = own->close == TOKEN_NONE && (!reasoning || row == parser->syntax) &&
                         span_starts_with(span_of(row->close), held);
        bool closes = may_close && span_equals(held, row->close);
        possible |= may_open || may_close;
        if (may_open && span_equals(held, row->open)) {
            parser->held_size = 0;
            take_open(parser, row);
        } else if (closes && reasoning && !quote_context_just_opened(&parser->before)) {
            parser->held_size = 0;
            take_close(parser, row);
        } else if (closes) {
            parser->pending = row;
        }
    }
    return possible;
}

/* What came of the label was ordinary text after all. */
static void release_label(struct reply_parser *parser)
{
    emit_plain(parser, (struct span){parser->label, parser->label_size});
    parser->label = NULL;
    parser->label_size = 0;
}

static bool match_label(struct reply_parser *parser, char byte)
{
    if (byte != parser->label[parser->label_size]) {
        release_label(parser);
        return false;
    }
    if (!parser->label[++parser->label_size]) {
        parser->label = NULL;
        parser->label_size = 0;
    }
    return true;
}

static void feed_byte(struct reply_parser *parser, char byte)
{
    if (parser->label && match_label(parser, byte))
        return;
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

static void flush(struct reply_parser *parser)
{
    release_label(parser);
    if (parser->pending)
        resolve_pending(parser, '\0');
    release_held(parser);
}

static void open_reasoning(struct reply_parser *parser, const struct reply_syntax *syntax)
{
    take_open(parser, syntax);
    emit_plain(parser, span_of("\n"));
}

static void open_out_of_band(struct reply_parser *parser)
{
    if (parser->state == REPLY_START)
        open_reasoning(parser, reply_syntaxes);
    parser->out_of_band = reply_is_reasoning(parser);
}

/* Harmony. Messages of one kind become paragraphs. */

static bool has_harmony_tokens(const struct reply_parser *parser)
{
    return parser->markers && parser->markers->harmony.present;
}

static void begin_harmony_message(void *context)
{
    struct reply_parser *parser = context;
    flush(parser);
    if (parser->harmony.state == HARMONY_IN_REASONING) {
        if (parser->state == REPLY_REASONING)
            emit_plain(parser, span_of("\n\n"));
        open_out_of_band(parser);
    } else if (reply_is_reasoning(parser)) {
        reply_parser_close_reasoning(parser);
    } else if (parser->state == REPLY_START || parser->state == REPLY_CLOSED) {
        parser->state = REPLY_CLOSED;
    } else {
        parser->state = REPLY_ANSWER;
        emit_plain(parser, span_of("\n\n"));
    }
}

/* Reasoning that comes after the answer has begun has no place in the text, and is left out. */
static void take_harmony_byte(void *context, char byte)
{
    struct reply_parser *parser = context;
    if (parser->harmony.state != HARMONY_IN_REASONING)
        feed_byte(parser, byte);
    else if (reply_is_reasoning(parser))
        emit_plain(parser, (struct span){&byte, 1});
}

static struct harmony_sink harmony_sink_of(struct reply_parser *parser)
{
    return (struct harmony_sink){begin_harmony_message, take_harmony_byte, parser};
}

/* Spelled harmony is recognized only at the start of a reply, as a server may pass it on. */
static void route_byte(struct reply_parser *parser, char byte)
{
    struct harmony_reader *reader = &parser->harmony;
    bool is_outside = reader->state == HARMONY_OUTSIDE;
    if (is_outside && parser->state == REPLY_START && !has_harmony_tokens(parser) && byte == '|' &&
        span_equals((struct span){parser->held, parser->held_size}, "<")) {
        parser->held_size = 0;
        harmony_try_spelled(reader);
        harmony_read_byte(reader, '<', harmony_sink_of(parser));
    } else if (is_outside) {
        reply_parser_end_turn(parser);
    }
    harmony_read_byte(reader, byte, harmony_sink_of(parser));
    /* The "<" has been counted as held, so the text must not stay empty. */
    if (reader->is_spelled && reader->state == HARMONY_IN_HEADER)
        open_out_of_band(parser);
}

/* The interface. */

void reply_parser_prime(struct reply_parser *parser, const struct reply_syntax *opened)
{
    if (opened == &reply_syntax_harmony && has_harmony_tokens(parser))
        parser->harmony.state = HARMONY_IN_HEADER;
    else if (opened && opened != &reply_syntax_harmony)
        open_reasoning(parser, opened);
}

static const struct reply_syntax *syntax_of_token(const struct reply_parser *parser, int32_t id)
{
    for (size_t i = 0; id != TOKEN_NONE && parser->markers && i < COUNT_OF(reply_syntaxes); i++)
        if (id == parser->markers->of[i].open || id == parser->markers->of[i].close)
            return &reply_syntaxes[i];
    return NULL;
}

static enum harmony_marker harmony_marker_of_token(const struct reply_parser *parser, int32_t id)
{
    return parser->markers ? harmony_marker_of(&parser->markers->harmony, id)
                           : HARMONY_MARKER_COUNT;
}

bool reply_parser_is_marker(const struct reply_parser *parser, int32_t id)
{
    return syntax_of_token(parser, id) ||
           harmony_marker_of_token(parser, id) != HARMONY_MARKER_COUNT;
}

bool reply_parser_hides(const struct reply_parser *parser, char byte)
{
    return (parser->label && byte == parser->label[parser->label_size]) ||
           (parser->harmony.state == HARMONY_IN_REASONING && !reply_is_reasoning(parser)) ||
           harmony_hides(&parser->harmony, byte);
}

static void take_harmony_token(struct reply_parser *parser, enum harmony_marker marker)
{
    flush(parser);
    /* Text before any marker goes on with the answer that the prompt began. */
    if (parser->harmony.state == HARMONY_OUTSIDE && parser->state != REPLY_START &&
        !reply_is_reasoning(parser))
        parser->harmony.state = HARMONY_IN_FINAL;
    harmony_read_marker(&parser->harmony, marker, harmony_sink_of(parser));
}

static void take_marker_token(struct reply_parser *parser, const struct reply_syntax *syntax,
                              int32_t id)
{
    reply_parser_finish(parser);
    if (id == tokens_of(parser, syntax)->open) {
        take_open(parser, syntax);
        parser->label = *syntax->label ? syntax->label : NULL;
    } else {
        take_close(parser, syntax);
    }
}

void reply_parser_feed(struct reply_parser *parser, int32_t id, struct span text)
{
    const struct reply_syntax *syntax = syntax_of_token(parser, id);
    enum harmony_marker marker = harmony_marker_of_token(parser, id);
    parser->reasoning_tokens +=
        reply_is_reasoning(parser) || parser->harmony.state == HARMONY_IN_REASONING;
    if (syntax)
        take_marker_token(parser, syntax, id);
    else if (marker != HARMONY_MARKER_COUNT)
        take_harmony_token(parser, marker);
    else
        for (size_t i = 0; i < text.size; i++)
            route_byte(parser, text.data[i]);
}

void reply_parser_feed_reasoning(struct reply_parser *parser, struct span text)
{
    reply_parser_finish(parser);
    open_out_of_band(parser);
    emit_plain(parser, text);
}

void reply_parser_end_turn(struct reply_parser *parser)
{
    if (parser->out_of_band) {
        take_close(parser, parser->syntax);
        emit_plain(parser, span_of("\n\n"));
    }
}

void reply_parser_close_reasoning(struct reply_parser *parser)
{
    flush(parser);
    parser->out_of_band = reply_is_reasoning(parser);
    reply_parser_end_turn(parser);
}

void reply_parser_finish(struct reply_parser *parser)
{
    harmony_finish(&parser->harmony, harmony_sink_of(parser));
    flush(parser);
}

const struct tokens *reply_parser_closing_tokens(const struct reply_parser *parser)
{
    if (parser->harmony.state != HARMONY_OUTSIDE) {
        bool possible = has_harmony_tokens(parser) && parser->harmony.state == HARMONY_IN_REASONING;
        return possible ? &parser->markers->harmony.forced_close : NULL;
    }
    if (!reply_is_reasoning(parser) || parser->held_size > 0 || parser->label)
        return NULL;
    const struct marker_tokens *own = tokens_of(parser, parser->syntax);
    bool would_be_quoted = own->close == TOKEN_NONE && *parser->syntax->forced_close != '\n' &&
                           quote_context_just_opened(&parser->before);
    return would_be_quoted ? NULL : &own->forced_close;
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
    if (harmony_parse(text, &builder.layout))
        return builder.layout;
    struct reply_parser parser = {.emit = add_to_layout, .context = &builder};
    for (size_t i = 0; i < text.size && parser.state != REPLY_ANSWER; i++)
        feed_byte(&parser, text.data[i]);
    flush(&parser);
    return builder.layout;
}

bool reply_markers_encode(const struct reply_markers *markers, const struct reply_syntax *opened,
                          struct span text, struct tokens *tokens, struct error *error)
{
    return reply_markers_encode_parts(markers, opened, text, reply_parse(text), tokens, error);
}
