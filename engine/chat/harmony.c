#include "engine/chat/harmony.h"

#include <assert.h>

#include "engine/tokenizer/vocabulary.h"

static const char *const spellings[HARMONY_MARKER_COUNT] = {
    [HARMONY_START] = "<|start|>",
    [HARMONY_CHANNEL] = "<|channel|>",
    [HARMONY_CONSTRAIN] = "<|constrain|>",
    [HARMONY_MESSAGE] = "<|message|>",
    [HARMONY_END] = "<|end|>",
    [HARMONY_RETURN] = "<|return|>",
    [HARMONY_CALL] = "<|call|>",
};

bool harmony_tokens_load(struct harmony_tokens *tokens, const struct tokenizer *tokenizer,
                         struct error *error)
{
    int32_t *ids = tokens->ids;
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        ids[i] = vocabulary_find_control(tokenizer_vocabulary(tokenizer), span_of(spellings[i]));
    tokens->present = ids[HARMONY_START] != TOKEN_NONE && ids[HARMONY_CHANNEL] != TOKEN_NONE &&
                      ids[HARMONY_MESSAGE] != TOKEN_NONE && ids[HARMONY_END] != TOKEN_NONE;
    return !tokens->present ||
           (tokenizer_encode(tokenizer, span_of(HARMONY_NEXT_MESSAGE HARMONY_FINAL), true,
                             &tokens->forced_close, error) &&
            tokenizer_encode(tokenizer, span_of(HARMONY_NEXT_MESSAGE), true, &tokens->forced_header,
                             error));
}

enum harmony_marker harmony_marker_of(const struct harmony_tokens *tokens, int32_t id)
{
    for (enum harmony_marker i = 0; tokens->present && i < HARMONY_MARKER_COUNT; i++)
        if (id != TOKEN_NONE && id == tokens->ids[i])
            return i;
    return HARMONY_MARKER_COUNT;
}

static void pass_on(struct span text, struct harmony_sink sink)
{
    for (size_t i = 0; i < text.size; i++)
        sink.take(sink.context, text.data[i]);
}

/* Headers. */

/* The recipient of a call, "to=NAME", may stand before the channel or after it. */
static enum harmony_state state_after(const struct harmony_header *header)
{
    struct span channel = span_trim(span_of(header->text + header->channel));
    if (header->channel > 0 && span_starts_with(channel, span_of("final")))
        return HARMONY_IN_FINAL;
    if (strstr(header->text, " to="))
        return HARMONY_IN_REASONING;
    if (header->channel == 0)
        return HARMONY_IN_FINAL;
    return span_starts_with(channel, span_of("commentary")) ? HARMONY_IN_PREAMBLE
                                                            : HARMONY_IN_REASONING;
}

static void begin_message(struct harmony_reader *reader, struct harmony_sink sink)
{
    reader->state = state_after(&reader->header);
    reader->header = (struct harmony_header){0};
    sink.begin_message(sink.context);
}

/* The model left out <|message|>, so what looked like the end of a header is the message. */
static void spill_header(struct harmony_reader *reader, struct harmony_sink sink)
{
    const struct harmony_header header = reader->header;
    begin_message(reader, sink);
    pass_on((struct span){header.text + header.tail, header.size - header.tail}, sink);
}

static void end_header(struct harmony_reader *reader, struct harmony_sink sink)
{
    const struct harmony_header *header = &reader->header;
    if (header->tail == 0 && span_trim((struct span){header->text, header->size}).size > 0)
        spill_header(reader, sink);
    reader->header = (struct harmony_header){0};
}

static bool is_full(const struct harmony_header *header)
{
    return header->size + 1 == sizeof header->text;
}

/* A marker separates the words around it, as a space does. */
static void mark_header(struct harmony_header *header, enum harmony_marker marker)
{
    if (marker == HARMONY_START || is_full(header))
        *header = (struct harmony_header){0};
    header->text[header->size++] = ' ';
    header->tail = header->size;
    if (marker == HARMONY_CHANNEL)
        header->channel = header->size;
}

/* Text and markers. */

static void take_text(struct harmony_reader *reader, char byte, struct harmony_sink sink)
{
    if (reader->state == HARMONY_IN_HEADER && is_full(&reader->header))
        spill_header(reader, sink);
    if (reader->state == HARMONY_IN_HEADER)
        reader->header.text[reader->header.size++] = byte;
    else
        sink.take(sink.context, byte);
}

/* An answer ends only with a closing marker, and other markers in it are quoted. Reasoning also
 * ends where a header starts, since missing its end would hide the answer. */
void harmony_read_marker(struct harmony_reader *reader, enum harmony_marker marker,
                         struct harmony_sink sink)
{
    bool in_header = reader->state == HARMONY_IN_HEADER;
    bool opens_header = marker == HARMONY_START || marker == HARMONY_CHANNEL;
    if (marker >= HARMONY_END) {
        end_header(reader, sink);
        reader->state = HARMONY_IN_HEADER;
    } else if (in_header && marker == HARMONY_MESSAGE) {
        begin_message(reader, sink);
    } else if (in_header || (opens_header && reader->state != HARMONY_IN_FINAL)) {
        reader->state = HARMONY_IN_HEADER;
        mark_header(&reader->header, marker);
    } else {
        pass_on(span_of(spellings[marker]), sink);
    }
}

static void release_held(struct harmony_reader *reader, struct harmony_sink sink)
{
    if (reader->state == HARMONY_UNDECIDED) {
        reader->state = HARMONY_OUTSIDE;
        reader->is_spelled = false;
    }
    for (size_t i = 0; i < reader->held_size; i++)
        take_text(reader, reader->held[i], sink);
    reader->held_size = 0;
}

void harmony_try_spelled(struct harmony_reader *reader)
{
    *reader = (struct harmony_reader){HARMONY_UNDECIDED, .is_spelled = true};
}

/* These two tell whether the held bytes may become what they look for, and act once they have. */

/* A marker alone is not enough, since an answer may start by quoting one. */
static bool match_opening(struct harmony_reader *reader, struct harmony_sink sink)
{
    static const struct {
        const char *text;
        enum harmony_marker marker;
    } openings[] = {
        {HARMONY_PROMPT_END, HARMONY_START},
        {"<|channel|>analysis", HARMONY_CHANNEL},
        {"<|channel|>commentary", HARMONY_CHANNEL},
        {"<|channel|>final", HARMONY_CHANNEL},
    };
    struct span held = {reader->held, reader->held_size};
    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        const char *text = openings[i].text;
        if (span_equals(held, text)) {
            reader->held_size = 0;
            harmony_read_marker(reader, openings[i].marker, sink);
            for (const char *at = text + strlen(spellings[openings[i].marker]); *at; at++)
                take_text(reader, *at, sink);
        }
        if (span_starts_with(span_of(text), held))
            return true;
    }
    return false;
}

static bool match_marker(struct harmony_reader *reader, struct harmony_sink sink)
{
    struct span held = {reader->held, reader->held_size};
    for (enum harmony_marker marker = 0; marker < HARMONY_MARKER_COUNT; marker++) {
        if (span_equals(held, spellings[marker])) {
            reader->held_size = 0;
            harmony_read_marker(reader, marker, sink);
        }
        if (span_starts_with(span_of(spellings[marker]), held))
            return true;
    }
    return false;
}

void harmony_read_byte(struct harmony_reader *reader, char byte, struct harmony_sink sink)
{
    if (!reader->is_spelled) {
        take_text(reader, byte, sink);
        return;
    }
    assert(reader->held_size < sizeof reader->held);
    reader->held[reader->held_size++] = byte;
    if ((reader->state == HARMONY_UNDECIDED ? match_opening : match_marker)(reader, sink))
        return;
    bool may_start_marker = reader->held_size > 1;
    reader->held_size -= may_start_marker;
    release_held(reader, sink);
    if (may_start_marker)
        harmony_read_byte(reader, byte, sink);
}

static void ignore_message(void *context UNUSED)
{
}

static void note_byte(void *context, char byte UNUSED)
{
    *(bool *)context = true;
}

bool harmony_hides(const struct harmony_reader *reader, char byte)
{
    struct harmony_reader ahead = *reader;
    bool passed_on = false;
    harmony_read_byte(&ahead, byte, (struct harmony_sink){ignore_message, note_byte, &passed_on});
    return !passed_on && (reader->state == HARMONY_IN_HEADER || reader->held_size > 0);
}

void harmony_finish(struct harmony_reader *reader, struct harmony_sink sink)
{
    if (reader->state == HARMONY_IN_HEADER) {
        reader->held_size = 0;
        end_header(reader, sink);
    }
    release_held(reader, sink);
}

/* Stored text. */

struct locator {
    struct harmony_reader reader;
    size_t read;               /* bytes of the text so far */
    size_t first, last;        /* where the first and the last message start; or zero */
    size_t end, previous_end;  /* of the last message and of the one before it */
    enum harmony_state latest; /* the kind of the last message */
};

static void locate_message(void *context)
{
    struct locator *locator = context;
    locator->first = locator->first > 0 ? locator->first : locator->read;
    locator->previous_end = locator->end;
    locator->last = locator->end = locator->read;
    locator->latest = locator->reader.state;
}

static void locate_byte(void *context, char byte UNUSED)
{
    struct locator *locator = context;
    locator->end = size_min(locator->end + 1, locator->read);
}

bool harmony_parse(struct span text, struct reply_layout *layout)
{
    struct locator locator = {0};
    const struct harmony_sink sink = {locate_message, locate_byte, &locator};
    while (locator.read < text.size && byte_is_space(text.data[locator.read]))
        locator.read++;
    harmony_try_spelled(&locator.reader);
    while (locator.read < text.size && locator.reader.state != HARMONY_OUTSIDE)
        harmony_read_byte(&locator.reader, text.data[locator.read++], sink);
    if (locator.first == 0)
        return false;
    if (locator.latest == HARMONY_IN_REASONING)
        *layout = (struct reply_layout){locator.first, text.size, text.size, true};
    else if (locator.first == locator.last)
        *layout = (struct reply_layout){0, 0, locator.last, false};
    else
        *layout = (struct reply_layout){locator.first, locator.previous_end, locator.last, false};
    return true;
}
