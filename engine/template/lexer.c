#include "engine/template/lexer.h"

#include <stdlib.h>
#include <utf8proc.h>

#define BLANKS " \t\n"
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

struct lexer {
    struct sandbox *sandbox; /* its line is that of `offset` */
    struct string source;    /* followed by a NUL */
    size_t offset;
    struct lexeme *lexemes;
    size_t count, capacity;
    bool in_raw; /* from the start of a `raw` tag to that of its `endraw` */
};

/* As Jinja does, turns every line ending into LF and drops a final one. */
static struct string normalize(struct sandbox *sandbox, struct span source)
{
    char *data = sandbox_allocate(sandbox, source.size + 1, 1);
    size_t size = 0;
    for (size_t i = 0; i < source.size; i++) {
        if (source.data[i] == '\r')
            data[size++] = '\n';
        else if (source.data[i] != '\n' || i == 0 || source.data[i - 1] != '\r')
            data[size++] = source.data[i];
    }
    if (size > 0 && data[size - 1] == '\n')
        data[--size] = '\0';
    bool *trusted = memset(sandbox_allocate(sandbox, size + 1, 1), true, size);
    return (struct string){.data = data, .trusted = trusted, .size = size};
}

static const char *here(const struct lexer *lexer)
{
    return lexer->source.data + lexer->offset;
}

/* Advances by `size` bytes, and returns them. */
static struct string take(struct lexer *lexer, size_t size)
{
    struct string taken = string_part(lexer->source, lexer->offset, lexer->offset + size);
    for (size_t i = 0; i < size; i++)
        lexer->sandbox->line += taken.data[i] == '\n';
    lexer->offset += size;
    return taken;
}

static bool is_at(const struct lexer *lexer, const char *text)
{
    return strncmp(here(lexer), text, strlen(text)) == 0;
}

static bool skip(struct lexer *lexer, const char *text)
{
    bool found = is_at(lexer, text);
    if (found)
        take(lexer, strlen(text));
    return found;
}

static void skip_space(struct lexer *lexer)
{
    size_t end = lexer->offset;
    while (end < lexer->source.size &&
           character_is_space(string_next(lexer->sandbox, lexer->source, &end)))
        take(lexer, end - lexer->offset);
}

static void emit(struct lexer *lexer, enum lexeme_kind kind, struct string text)
{
    text.store = NULL; /* renderings share the text, perhaps from several threads */
    lexer->lexemes = sandbox_grow(lexer->sandbox, lexer->lexemes, lexer->count, &lexer->capacity,
                                  sizeof *lexer->lexemes);
    lexer->lexemes[lexer->count++] = (struct lexeme){kind, lexer->sandbox->line, text};
}

static int32_t scan_code_point(struct lexer *lexer, size_t count, int base)
{
    char digits[9] = "";
    if (strspn(memcpy(digits, here(lexer), strnlen(here(lexer), count)), HEX_DIGITS) != count)
        sandbox_fail(lexer->sandbox, "an escape in a string needs %zu hex digits", count);
    long character = strtol(digits, NULL, base);
    if (character > INT32_MAX || !utf8proc_codepoint_valid((int32_t)character))
        sandbox_fail(lexer->sandbox, "the escape %s in a string is not a character", digits);
    take(lexer, count);
    return (int32_t)character;
}

/* Reads what follows a backslash. As in Python, a backslash that escapes nothing stays. */
static int32_t scan_escape(struct lexer *lexer)
{
    static const char letters[] = "\\'\"abfnrtv", meanings[] = "\\'\"\a\b\f\n\r\t\v";
    const char *letter = memchr(letters, *here(lexer), sizeof letters - 1);
    if (letter) {
        take(lexer, 1);
        return meanings[letter - letters];
    }
    if (skip(lexer, "x"))
        return scan_code_point(lexer, 2, 16);
    if (skip(lexer, "u"))
        return scan_code_point(lexer, 4, 16);
    if (skip(lexer, "U"))
        return scan_code_point(lexer, 8, 16);
    size_t octal_digits = size_min(strspn(here(lexer), "01234567"), 3);
    return octal_digits > 0 ? scan_code_point(lexer, octal_digits, 8) : '\\';
}

static void scan_string(struct lexer *lexer, const char *quote)
{
    struct sandbox *sandbox = lexer->sandbox;
    size_t first_line = sandbox->line;
    struct string text = string_empty();
    while (!skip(lexer, quote)) {
        if (lexer->offset == lexer->source.size) {
            sandbox->line = first_line;
            sandbox_fail(sandbox, "a string has no closing %s", quote);
        }
        if (!skip(lexer, "\\"))
            string_append(sandbox, &text, take(lexer, 1));
        else if (!skip(lexer, "\n"))
            string_append_character(sandbox, &text, scan_escape(lexer), true);
    }
    emit(lexer, LEXEME_STRING, text);
}

/* Includes a fraction, an exponent and any letters, which the parser validates. The numbers in
 * `a.0.1` have no fraction. */
static size_t number_size(const struct lexer *lexer)
{
    const char *text = here(lexer);
    size_t size = strspn(text, DIGITS LETTERS);
    if (text[-1] != '.' && text[size] == '.' && strspn(text + size + 1, DIGITS) > 0)
        size += 1 + strspn(text + size + 1, DIGITS LETTERS);
    bool signs_exponent = (text[size - 1] == 'e' || text[size - 1] == 'E') &&
                          strspn(text + 1, "xX") == 0 && (text[size] == '-' || text[size] == '+');
    return signs_exponent ? size + 1 + strspn(text + size + 1, DIGITS) : size;
}

static size_t symbol_size(const struct lexer *lexer)
{
    static const char *const pairs[] = {"==", "!=", "<=", ">=", "//", "**"};
    static const char singles[] = "+-*/%~<>=|.,:()[]{}";
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (is_at(lexer, pairs[i]))
            return 2;
    if (memchr(singles, *here(lexer), sizeof singles - 1))
        return 1;
    size_t end = lexer->offset;
    string_next(lexer->sandbox, lexer->source, &end);
    sandbox_fail(lexer->sandbox, "unexpected character '%.*s'", (int)(end - lexer->offset),
                 here(lexer));
}

static void scan_lexeme(struct lexer *lexer)
{
    if (skip(lexer, "'"))
        scan_string(lexer, "'");
    else if (skip(lexer, "\""))
        scan_string(lexer, "\"");
    else if (strspn(here(lexer), DIGITS) > 0)
        emit(lexer, LEXEME_NUMBER, take(lexer, number_size(lexer)));
    else if (strspn(here(lexer), LETTERS) > 0)
        emit(lexer, LEXEME_NAME, take(lexer, strspn(here(lexer), LETTERS DIGITS)));
    else
        emit(lexer, LEXEME_SYMBOL, take(lexer, symbol_size(lexer)));
}

/* If the tag ends here, consumes its delimiter and the white space that it trims. */
static bool scan_tag_end(struct lexer *lexer, const char *closer)
{
    bool is_output = closer[0] == '}';
    bool strips = is_at(lexer, "-"), keeps = !is_output && is_at(lexer, "+");
    size_t mark_size = strips || keeps;
    if (strncmp(here(lexer) + mark_size, closer, 2) != 0)
        return false;
    take(lexer, mark_size);
    struct string end = take(lexer, 2);
    if (closer[0] != '#')
        emit(lexer, LEXEME_SYMBOL, end);
    if (strips)
        skip_space(lexer);
    else if (!keeps && !is_output && !lexer->in_raw)
        skip(lexer, "\n");
    return true;
}

static void scan_tag(struct lexer *lexer)
{
    const char *closer = is_at(lexer, "{{") ? "}}" : is_at(lexer, "{%") ? "%}" : "#}";
    bool is_comment = closer[0] == '#';
    size_t first_line = lexer->sandbox->line;
    struct string opener = take(lexer, 2);
    if (!is_comment)
        emit(lexer, LEXEME_SYMBOL, opener);
    if (!skip(lexer, "-"))
        skip(lexer, "+");

    size_t open_braces = 0; /* inside a dictionary, "}}" ends no tag */
    for (skip_space(lexer); open_braces > 0 || !scan_tag_end(lexer, closer); skip_space(lexer)) {
        if (lexer->offset == lexer->source.size) {
            lexer->sandbox->line = first_line;
            sandbox_fail(lexer->sandbox, "'%.2s' has no closing '%s'", opener.data, closer);
        }
        if (is_comment) {
            take(lexer, 1);
            continue;
        }
        open_braces += is_at(lexer, "{");
        open_braces -= open_braces > 0 && is_at(lexer, "}");
        scan_lexeme(lexer);
    }
}

/* lstrip_blocks: drops the last line of `text` if it is only white space. */
static struct string without_indent(const struct lexer *lexer, struct string text)
{
    struct string kept = string_strip(lexer->sandbox, text, STRING_END, NULL);
    const char *newline = memrchr(text.data + kept.size, '\n', text.size - kept.size);
    if (newline)
        return string_part(text, 0, (size_t)(newline + 1 - text.data));
    bool starts_line = text.data == lexer->source.data || text.data[-1] == '\n';
    return starts_line && kept.size == 0 ? kept : text;
}

static bool is_tag(const char *text)
{
    return text[0] == '{' && (text[1] == '{' || text[1] == '%' || text[1] == '#');
}

/* Whether a tag starts here that holds only `name`. */
static bool is_bare_tag(const char *text, const char *name)
{
    if (text[0] != '{' || text[1] != '%')
        return false;
    text += 2 + (text[2] == '-' || text[2] == '+');
    text += strspn(text, BLANKS);
    if (strncmp(text, name, strlen(name)) != 0)
        return false;
    text += strlen(name) + strspn(text + strlen(name), BLANKS);
    return strncmp(text + (*text == '-' || *text == '+'), "%}", 2) == 0;
}

static void scan_text(struct lexer *lexer)
{
    size_t size = 0;
    while (
        lexer->offset + size < lexer->source.size &&
        !(lexer->in_raw ? is_bare_tag(here(lexer) + size, "endraw") : is_tag(here(lexer) + size)))
        size++;
    struct string text = string_part(lexer->source, lexer->offset, lexer->offset + size);
    const char *tag = here(lexer) + size;
    if (is_tag(tag) && tag[2] == '-')
        text = string_strip(lexer->sandbox, text, STRING_END, NULL);
    else if (is_tag(tag) && tag[2] != '+' && tag[1] != '{')
        text = without_indent(lexer, text);
    if (text.size > 0)
        emit(lexer, LEXEME_TEXT, text);
    take(lexer, size);
}

const struct lexeme *lexer_scan(struct sandbox *sandbox, struct span source)
{
    struct lexer lexer = {.sandbox = sandbox, .source = normalize(sandbox, source)};
    sandbox->line = 1;
    for (scan_text(&lexer); lexer.offset < lexer.source.size; scan_text(&lexer)) {
        lexer.in_raw = is_bare_tag(here(&lexer), "raw");
        scan_tag(&lexer);
    }
    emit(&lexer, LEXEME_END, string_empty());
    return lexer.lexemes;
}
