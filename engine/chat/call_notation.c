#include "engine/chat/call_notation.h"

#include <ctype.h>
#include <stdio.h>

#include "engine/base/reply_layout.h"

#define XML_VALUE_END "\n</parameter>"
#define XML_NEXT_TAG "\n<"

static const struct {
    const char *python, *json;
} constants[] = {{"True", "true"}, {"False", "false"}, {"None", "null"}};

/* Pushes all of the text to the JSON matcher, or none of it. */
static bool put(struct translator *translator, const char *text)
{
    size_t size = matcher_text(translator->json).size;
    if (matcher_push_text(translator->json, span_of(text)) == strlen(text))
        return true;
    matcher_undo(translator->json, size);
    return false;
}

static bool fits(struct translator *translator, const char *text)
{
    size_t size = matcher_text(translator->json).size;
    bool is_taken = put(translator, text);
    matcher_undo(translator->json, size);
    return is_taken;
}

static bool put_character(struct translator *translator, unsigned char byte)
{
    static const char raw[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    if (byte >= ' ' && byte != 0x7F && byte != '"' && byte != '\\')
        return matcher_push(translator->json, byte);
    const char *named = byte != '\0' ? strchr(raw, byte) : NULL;
    char escape[sizeof "\\u0000"];
    snprintf(escape, sizeof escape, named ? "\\%c" : "\\u%04x",
             named ? letters[named - raw] : byte);
    return put(translator, escape);
}

static bool enter(struct translator *translator, enum translator_mode mode, const char *json,
                  const char *expected)
{
    translator->mode = mode;
    translator->expected = expected;
    return put(translator, json);
}

/* Keys and strings. */

static bool read_quoted(struct translator *translator, unsigned char byte)
{
    if (translator->after_backslash) {
        translator->after_backslash = false;
        return (byte == '\'' || put(translator, "\\")) && matcher_push(translator->json, byte);
    }
    translator->after_backslash = byte == '\\';
    if (translator->after_backslash)
        return fits(translator, "\\") || fits(translator, "'");
    return byte == (unsigned char)translator->quote
               ? enter(translator, TRANSLATOR_STRUCTURE, "\"", NULL)
               : put_character(translator, byte);
}

/* Holds back what may be the terminator, if the string may end there. XML's terminator may lack its
 * leading newline. */
static bool read_raw(struct translator *translator, unsigned char byte)
{
    bool is_xml = translator->notation == NOTATION_XML;
    const char *terminator = is_xml ? XML_VALUE_END : GEMMA_QUOTE;
    uint8_t held_end = translator->held_end;
    translator->held_end = 0;
    if (held_end > 0 && byte == (unsigned char)terminator[held_end]) {
        if (!terminator[held_end + 1])
            return is_xml ? enter(translator, TRANSLATOR_TAG, "\"", XML_NEXT_TAG)
                          : enter(translator, TRANSLATOR_STRUCTURE, "\"", NULL);
        translator->held_end = held_end + 1;
        return true;
    }
    for (size_t i = translator->held_start; i < held_end; i++)
        if (!put_character(translator, (unsigned char)terminator[i]))
            return false;
    translator->held_start = is_xml && byte == '<';
    if (byte != (unsigned char)terminator[translator->held_start] || !fits(translator, "\""))
        return put_character(translator, byte);
    translator->held_end = translator->held_start + 1;
    return true;
}

static bool must_be_string(struct translator *translator)
{
    for (const char *first = "-0123456789tfn[{"; *first; first++)
        if (fits(translator, (char[]){*first, '\0'}))
            return false;
    return true;
}

static bool read_key(struct translator *translator, unsigned char byte)
{
    static const char ends[] = {
        [NOTATION_XML] = '>', [NOTATION_GEMMA] = ':', [NOTATION_PYTHON] = '='};
    if (byte != (unsigned char)ends[translator->notation] || !put(translator, "\":"))
        return byte >= ' ' && put_character(translator, byte);
    if (translator->notation != NOTATION_XML)
        return enter(translator, TRANSLATOR_STRUCTURE, "", NULL);
    memset(translator->word, 0, sizeof translator->word);
    return must_be_string(translator) ? enter(translator, TRANSLATOR_RAW, "\"", "\n")
                                      : enter(translator, TRANSLATOR_WORD, "", "\n");
}

/* Literals: Gemma's, Python's, and the lists and objects in XML. */

static bool read_punctuation(struct translator *translator, unsigned char byte)
{
    if (byte == '{' || byte == '[') {
        translator->objects = translator->objects << 1 | (byte == '{');
        translator->depth++;
    } else if (byte == '}' || byte == ']') {
        translator->objects >>= 1;
        translator->depth--;
    }
    translator->wants_key = (byte == '{' || byte == ',') && translator->objects & 1;
    if (translator->depth == 0 && translator->notation == NOTATION_XML)
        enter(translator, TRANSLATOR_TAG, "", XML_VALUE_END XML_NEXT_TAG);
    return translator->depth <= 64 && matcher_push(translator->json, byte);
}

static bool read_structure(struct translator *translator, unsigned char byte)
{
    bool is_gemma = translator->notation == NOTATION_GEMMA, wants_key = translator->wants_key;
    bool in_parentheses = translator->notation == NOTATION_PYTHON && translator->depth == 1;
    if (byte_is_space((char)byte))
        return matcher_push(translator->json, byte);
    translator->wants_key = false;
    if (in_parentheses && (byte == ')' || byte == '}'))
        return byte == ')' && read_punctuation(translator, '}');
    if (is_gemma && byte == '<')
        return enter(translator, TRANSLATOR_RAW, "\"", &GEMMA_QUOTE[1]);
    if (wants_key && (is_gemma || in_parentheses) && byte != '}')
        return enter(translator, TRANSLATOR_KEY, "\"", NULL) && read_key(translator, byte);
    if (byte == '"' || byte == '\'') {
        translator->quote = (char)byte;
        return !is_gemma && enter(translator, TRANSLATOR_QUOTED, "\"", NULL);
    }
    for (size_t i = 0; i < COUNT_OF(constants); i++)
        if (byte == (unsigned char)*constants[i].python)
            return enter(translator, TRANSLATOR_STRUCTURE, constants[i].json,
                         constants[i].python + 1);
    return read_punctuation(translator, byte);
}

/* XML. */

static bool read_tag(struct translator *translator, unsigned char byte)
{
    bool is_first = matcher_text(translator->json).size == 1;
    if (byte == 'p')
        return enter(translator, TRANSLATOR_KEY, is_first ? "\"" : ",\"", "arameter=");
    return byte == '/' && enter(translator, TRANSLATOR_TAG, "}", "function>");
}

/* Puts the word if it is a whole number or constant that the schema allows. */
static bool put_word(struct translator *translator)
{
    const char *json = translator->word;
    for (size_t i = 0; i < COUNT_OF(constants); i++)
        if (strcmp(json, constants[i].python) == 0)
            json = constants[i].json;
    size_t size = matcher_text(translator->json).size;
    if (put(translator, json) && (fits(translator, ",") || fits(translator, "}")))
        return true;
    matcher_undo(translator->json, size);
    return false;
}

static bool word_fits(struct translator *translator)
{
    for (size_t i = 0; i < COUNT_OF(constants); i++)
        if (span_starts_with(span_of(constants[i].python), span_of(translator->word)))
            return fits(translator, constants[i].json);
    return fits(translator, translator->word);
}

/* A value is a string unless it is something else that the schema allows. */
static bool read_word(struct translator *translator, unsigned char byte)
{
    char *word = translator->word;
    size_t size = strlen(word);
    if (size == 0 && (byte == '[' || byte == '{') && fits(translator, (char[]){(char)byte, '\0'}))
        return enter(translator, TRANSLATOR_STRUCTURE, "", NULL) &&
               read_punctuation(translator, byte);
    if ((byte == '\n' || byte == '<') && put_word(translator))
        return enter(translator, TRANSLATOR_TAG, "", strchr(XML_VALUE_END XML_NEXT_TAG, byte) + 1);
    if (size + 1 < sizeof translator->word &&
        ((byte < 0x80 && isalnum(byte)) || byte == '+' || byte == '-' || byte == '.')) {
        word[size] = (char)byte;
        if (word_fits(translator))
            return true;
        word[size] = '\0';
    }
    return enter(translator, TRANSLATOR_RAW, "\"", NULL) && put(translator, word) &&
           read_raw(translator, byte);
}

static bool read_first(struct translator *translator, unsigned char byte)
{
    if (translator->notation == NOTATION_XML)
        return byte == '\n' && enter(translator, TRANSLATOR_TAG, "{", "<");
    return byte == (translator->notation == NOTATION_PYTHON ? '(' : '{') &&
           read_punctuation(translator, '{');
}

static bool expects_bytes(const struct translator *translator)
{
    return translator->expected && *translator->expected;
}

bool translator_push(struct translator *translator, unsigned char byte)
{
    static bool (*const readers[])(struct translator *, unsigned char) = {
        [TRANSLATOR_STRUCTURE] = read_structure,
        [TRANSLATOR_KEY] = read_key,
        [TRANSLATOR_QUOTED] = read_quoted,
        [TRANSLATOR_RAW] = read_raw,
        [TRANSLATOR_TAG] = read_tag,
        [TRANSLATOR_WORD] = read_word,
    };
    matcher_undo(translator->json, translator->size);
    if (expects_bytes(translator))
        return byte == (unsigned char)*translator->expected++;
    bool is_taken = translator->size == 0 ? read_first(translator, byte)
                    : translator->notation == NOTATION_JSON
                        ? matcher_push(translator->json, byte)
                        : readers[translator->mode](translator, byte);
    translator->size = matcher_text(translator->json).size;
    return is_taken;
}

bool translator_is_complete(const struct translator *translator)
{
    matcher_undo(translator->json, translator->size);
    return !expects_bytes(translator) && matcher_is_complete(translator->json);
}

struct string_hints translator_hints(const struct translator *translator)
{
    matcher_undo(translator->json, translator->size);
    struct string_hints hints = matcher_hints(translator->json);
    if (translator->notation == NOTATION_JSON)
        return hints;
    bool is_raw = translator->mode == TRANSLATOR_RAW && translator->held_end == 0;
    bool is_quoted = translator->mode == TRANSLATOR_QUOTED && !translator->after_backslash;
    if (expects_bytes(translator) || !(is_raw || is_quoted))
        return (struct string_hints){0};
    return (struct string_hints){hints.plain_run, is_raw || translator->quote == '"', false};
}
