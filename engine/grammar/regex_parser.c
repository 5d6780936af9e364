#include "engine/grammar/regex_parser.h"

#include "engine/base/text.h"

struct regex_parser {
    struct compilation *compilation;
    struct span source;
    size_t at;
};

static _Noreturn void refuse(const struct regex_parser *parser, const char *cause)
{
    compilation_refuse(parser->compilation, "%s (at byte %zu of the pattern)", cause, parser->at);
}

static bool at_end(const struct regex_parser *parser)
{
    return parser->at == parser->source.size;
}

static bool looks_at(const struct regex_parser *parser, const char *text)
{
    size_t size = strlen(text);
    return size <= parser->source.size - parser->at &&
           memcmp(parser->source.data + parser->at, text, size) == 0;
}

static bool take(struct regex_parser *parser, const char *text)
{
    bool found = looks_at(parser, text);
    parser->at += found ? strlen(text) : 0;
    return found;
}

static uint32_t take_character(struct regex_parser *parser)
{
    if (at_end(parser))
        refuse(parser, "the pattern ends too early");
    return character_next(parser->source, &parser->at);
}

/* What comes before the next `end`, which is taken too. */
static struct span take_until(struct regex_parser *parser, char end)
{
    size_t start = parser->at;
    while (take_character(parser) != (uint32_t)end)
        continue;
    return (struct span){parser->source.data + start, parser->at - 1 - start};
}

/* Takes up to `most` digits, and returns how many. The value stops growing short of unbounded. */
static size_t take_number(struct regex_parser *parser, int base, size_t most, uint32_t *value)
{
    size_t count = 0;
    for (*value = 0; count < most && !at_end(parser); count++, parser->at++) {
        int digit = hex_digit_value((unsigned char)parser->source.data[parser->at]);
        if (digit < 0 || digit >= base)
            break;
        *value = (uint32_t)size_min((size_t)*value * (size_t)base + (size_t)digit, INT32_MAX);
    }
    return count;
}

static uint32_t take_hex(struct regex_parser *parser, size_t digits)
{
    uint32_t value;
    if (take_number(parser, 16, digits, &value) < digits)
        refuse(parser, "an escape lacks its hexadecimal digits");
    return value;
}

static uint32_t parse_unicode_escape(struct regex_parser *parser)
{
    uint32_t value;
    if (take(parser, "{")) {
        if (!take_number(parser, 16, SIZE_MAX, &value) || value > CHARACTER_LAST ||
            !take(parser, "}"))
            refuse(parser, "\\u{...} names no character");
        return value;
    }
    value = take_hex(parser, 4);
    struct regex_parser ahead = *parser;
    uint32_t low;
    if (value < SURROGATE_FIRST || value >= LOW_SURROGATE_FIRST || !take(&ahead, "\\u") ||
        take_number(&ahead, 16, 4, &low) < 4 || low < LOW_SURROGATE_FIRST || low > SURROGATE_LAST)
        return value;
    *parser = ahead;
    return character_of_surrogates(value, low);
}

static bool is_letter(uint32_t character)
{
    return (character | 0x20) >= 'a' && (character | 0x20) <= 'z';
}

/* After the backslash. A letter with no meaning here is refused, since it has one elsewhere. */
static uint32_t parse_character_escape(struct regex_parser *parser)
{
    static const char letters[] = "bfnrtv", controls[] = "\b\f\n\r\t\v";
    uint32_t character = take_character(parser), octal;
    if (character == 'x')
        return take_hex(parser, 2);
    if (character == 'u')
        return parse_unicode_escape(parser);
    if (character == 'c') {
        character = take_character(parser);
        if (!is_letter(character))
            refuse(parser, "\\c lacks its letter");
        return character % 32;
    }
    if (character == '0') {
        take_number(parser, 8, 2, &octal);
        return octal;
    }
    if (character == 'k' || (character >= '1' && character <= '9'))
        refuse(parser, "a backreference is not supported");
    if (!is_letter(character))
        return character;
    const char *letter = strchr(letters, (int)character);
    if (!letter)
        compilation_refuse(parser->compilation, "\\%c is not an escape of ECMA-262",
                           (char)character);
    return (uint32_t)controls[letter - letters];
}

/* Takes \d, \s, \w, \p{...} or one of their opposites, if that comes next, and adds it. */
static bool parse_class_escape(struct regex_parser *parser, struct charset *set)
{
    struct regex_parser ahead = *parser;
    uint32_t letter = take(&ahead, "\\") ? take_character(&ahead) : 0;
    char lower = (char)(letter | 0x20);
    if (!is_letter(letter) || !strchr("dswp", lower))
        return false;
    *parser = ahead;
    if (lower == 'p' && !take(parser, "{"))
        refuse(parser, "\\p lacks its {name}");
    struct charset named = lower == 'p'
                               ? charset_of_property(parser->compilation, take_until(parser, '}'))
                               : charset_of_escape(parser->compilation, lower);
    if (letter != (uint32_t)lower)
        named = charset_inverted(parser->compilation, named);
    charset_add_all(parser->compilation, set, named);
    return true;
}

static uint32_t parse_character(struct regex_parser *parser)
{
    return take(parser, "\\") ? parse_character_escape(parser) : take_character(parser);
}

/* A hyphen next to a class escape is itself, as in [\w-.]. */
static void parse_class_item(struct regex_parser *parser, struct charset *set)
{
    if (parse_class_escape(parser, set)) {
        if (take(parser, "-"))
            charset_add(parser->compilation, set, '-', '-');
        return;
    }
    uint32_t first = parse_character(parser), last = first;
    if (!looks_at(parser, "-]") && take(parser, "-")) {
        if (parse_class_escape(parser, set))
            charset_add(parser->compilation, set, '-', '-');
        else
            last = parse_character(parser);
    }
    if (last < first)
        refuse(parser, "a range is out of order");
    charset_add(parser->compilation, set, first, last);
}

/* After the bracket. */
static struct charset parse_class(struct regex_parser *parser)
{
    struct charset set = {0};
    bool is_inverted = take(parser, "^");
    while (!take(parser, "]")) {
        if (at_end(parser))
            refuse(parser, "a [ is not closed");
        parse_class_item(parser, &set);
    }
    return is_inverted ? charset_inverted(parser->compilation, set)
                       : charset_merged(parser->compilation, set);
}

static struct charset parse_characters(struct regex_parser *parser)
{
    struct charset set = {0};
    if (take(parser, "["))
        return parse_class(parser);
    if (take(parser, ".")) {
        charset_add(parser->compilation, &set, '\n', '\n');
        charset_add(parser->compilation, &set, '\r', '\r');
        charset_add(parser->compilation, &set, 0x2028, 0x2029);
        return charset_inverted(parser->compilation, set);
    }
    if (looks_at(parser, "\\b") || looks_at(parser, "\\B"))
        refuse(parser, "a word boundary is not supported");
    if (!parse_class_escape(parser, &set)) {
        uint32_t character = parse_character(parser);
        charset_add(parser->compilation, &set, character, character);
    }
    return set;
}

/* A brace that begins no count is an ordinary character. */
static bool parse_count(struct regex_parser *parser, struct regex *repeat)
{
    struct regex_parser ahead = *parser;
    if (!take(&ahead, "{") || !take_number(&ahead, 10, SIZE_MAX, &repeat->min))
        return false;
    repeat->max = repeat->min;
    if (take(&ahead, ",") && !take_number(&ahead, 10, SIZE_MAX, &repeat->max))
        repeat->max = REGEX_UNBOUNDED;
    if (!take(&ahead, "}"))
        return false;
    if (repeat->min > repeat->max)
        refuse(parser, "a count is out of order");
    *parser = ahead;
    return true;
}

static bool parse_quantifier(struct regex_parser *parser, struct regex *repeat)
{
    *repeat = (struct regex){REGEX_REPEAT, .max = REGEX_UNBOUNDED};
    if (take(parser, "+"))
        repeat->min = 1;
    else if (take(parser, "?"))
        repeat->max = 1;
    else if (!take(parser, "*") && !parse_count(parser, repeat))
        return false;
    take(parser, "?"); /* a lazy one matches the same texts */
    return true;
}

static void add_part(struct regex_parser *parser, struct regex *whole, struct regex part)
{
    COMPILATION_APPEND(parser->compilation, whole->parts, whole->part_count, part);
}

static struct regex parse_choice(struct regex_parser *parser);

/* After the parenthesis. */
static struct regex parse_group(struct regex_parser *parser)
{
    struct regex group = {.kind = REGEX_SEQUENCE};
    if (looks_at(parser, "?<=") || looks_at(parser, "?<!"))
        refuse(parser, "lookbehind is not supported");
    if (take(parser, "?="))
        group.kind = REGEX_LOOKAHEAD;
    else if (take(parser, "?!"))
        group.kind = REGEX_NEGATIVE_LOOKAHEAD;
    else if (take(parser, "?<") || take(parser, "?P<"))
        take_until(parser, '>');
    else if (!take(parser, "?:") && looks_at(parser, "?"))
        refuse(parser, "flags and other (? groups are not supported");
    add_part(parser, &group, parse_choice(parser));
    if (!take(parser, ")"))
        refuse(parser, "a ( is not closed");
    return group;
}

static struct regex parse_term(struct regex_parser *parser)
{
    struct regex atom = {.kind = REGEX_CHARACTER}, repeat;
    if (take(parser, "^"))
        return (struct regex){.kind = REGEX_START};
    if (take(parser, "$"))
        return (struct regex){.kind = REGEX_END};
    if (parse_quantifier(parser, &repeat))
        refuse(parser, "a quantifier has nothing to repeat");
    if (take(parser, "("))
        atom = parse_group(parser);
    else
        atom.characters = parse_characters(parser);
    if (!parse_quantifier(parser, &repeat))
        return atom;
    add_part(parser, &repeat, atom);
    return repeat;
}

static struct regex parse_choice(struct regex_parser *parser)
{
    struct regex choice = {.kind = REGEX_CHOICE};
    compilation_enter(parser->compilation);
    do {
        struct regex sequence = {.kind = REGEX_SEQUENCE};
        while (!at_end(parser) && !looks_at(parser, "|") && !looks_at(parser, ")"))
            add_part(parser, &sequence, parse_term(parser));
        add_part(parser, &choice, sequence);
    } while (take(parser, "|"));
    compilation_leave(parser->compilation);
    return choice.part_count == 1 ? choice.parts[0] : choice;
}

struct regex regex_parse(struct compilation *compilation, struct span source)
{
    struct regex_parser parser = {compilation, source, text_valid_length(source)};
    if (!at_end(&parser))
        refuse(&parser, "the pattern is not UTF-8");
    parser.at = 0;
    struct regex regex = parse_choice(&parser);
    if (!at_end(&parser))
        refuse(&parser, "a ) closes nothing");
    return regex;
}
