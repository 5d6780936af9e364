#include "ui/text/markdown_inline.h"

#include <ctype.h>
#include <utf8proc.h>

#include "ui/text/markdown_formula.h"
#include "ui/text/wrap.h"

#define NONE SIZE_MAX

/* Emphasis is named by the length of its delimiter. */
enum {
    ITALIC = 1,
    BOLD,
    BOLD_ITALIC,
};

enum {
    MAX_BACKTICKS = 3,
    FIRST_THAI = 0x0E00,
    LAST_LAO = 0x0EFF,
};

/* The scan_ functions take the offset of a special character, and return the offset at which
 * scanning continues. */
struct line_scanner {
    struct span line;
    char *mask;
    bool in_table;
    size_t openers[BOLD_ITALIC + 1], bracket; /* offsets of what is not closed yet, or NONE */
};

/* Offsets outside the line read as a space. */
static int32_t character_at(const struct line_scanner *scanner, size_t offset)
{
    int32_t character = ' ';
    if (offset < scanner->line.size)
        grapheme_decode(scanner->line, offset, &character);
    return character;
}

static int32_t character_before(const struct line_scanner *scanner, size_t offset)
{
    while (offset > 1 && (scanner->line.data[offset - 1] & 0xC0) == 0x80)
        offset--;
    return offset > 0 ? character_at(scanner, offset - 1) : ' ';
}

static bool is_one_of(int32_t character, const char *ascii)
{
    return character < 0x80 && strchr(ascii, character);
}

static bool is_space(int32_t character)
{
    return character == '\t' || utf8proc_category(character) == UTF8PROC_CATEGORY_ZS;
}

/* A letter, a combining mark or a digit. */
static bool is_alphanumeric(int32_t character)
{
    utf8proc_category_t category = utf8proc_category(character);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
}

/* Whether a word can begin or end beside a character that is not ASCII punctuation. Chinese,
 * Japanese, Thai and Lao put no spaces between words, nor Korean before a particle. */
static bool is_word_boundary(int32_t character)
{
    utf8proc_category_t category = utf8proc_category(character);
    bool is_punctuation = category >= UTF8PROC_CATEGORY_PD && category <= UTF8PROC_CATEGORY_PO;
    return is_space(character) || (character >= 0x80 && is_punctuation) ||
           utf8proc_charwidth(character) == 2 || (character >= FIRST_THAI && character <= LAST_LAO);
}

static size_t run_size(const struct line_scanner *scanner, size_t start)
{
    size_t end = start;
    while (end < scanner->line.size && scanner->line.data[end] == scanner->line.data[start])
        end++;
    return end - start;
}

/* The size of the line if `text` is not there. */
static size_t find(const struct line_scanner *scanner, size_t start, const char *text)
{
    struct span line = scanner->line;
    const char *found = memmem(line.data + start, line.size - start, text, strlen(text));
    return found ? (size_t)(found - line.data) : line.size;
}

static bool has_at(const struct line_scanner *scanner, size_t offset, const char *text)
{
    return offset + strlen(text) <= scanner->line.size &&
           memcmp(scanner->line.data + offset, text, strlen(text)) == 0;
}

static void forget_openers(struct line_scanner *scanner)
{
    for (size_t size = ITALIC; size <= BOLD_ITALIC; size++)
        scanner->openers[size] = NONE;
    scanner->bracket = NONE;
}

/* Emphasis. It must enclose whole words, and its two delimiters must be alike. */

/* Whether the stars before `offset` belong to a parameter, as in **kwargs. */
static bool names_parameter(const struct line_scanner *scanner, size_t offset)
{
    static const char *const names[] = {"args", "kwargs", "argv"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (has_at(scanner, offset, names[i])) {
            size_t end = offset + strlen(names[i]);
            return !is_alphanumeric(character_at(scanner, end)) && !has_at(scanner, end, "*");
        }
    }
    return false;
}

static bool can_open(const struct line_scanner *scanner, size_t start, size_t size)
{
    int32_t before = character_before(scanner, start), after = character_at(scanner, start + size);
    if (!is_word_boundary(before) && !is_one_of(before, size == ITALIC ? "*_|" : "*_|([\"'"))
        return false;
    if (names_parameter(scanner, start + size))
        return false;
    if (size == ITALIC && after < 0x80)
        return is_alphanumeric(after) || is_one_of(after, "\"(`*_");
    return !is_space(after) && !is_one_of(after, "/,;)]");
}

static bool can_close(const struct line_scanner *scanner, size_t start, size_t size)
{
    int32_t before = character_before(scanner, start), after = character_at(scanner, start + size);
    if (is_space(before) || is_one_of(before, "/\\([{^"))
        return false;
    if (size == ITALIC && before == '.' && is_space(character_before(scanner, start - 1)))
        return false;
    if (is_word_boundary(after) || is_one_of(after, size == ITALIC ? "*_|" : "*_|'-:"))
        return true;
    return is_one_of(after, ".,;:!?)]\"'") &&
           !is_alphanumeric(character_at(scanner, start + size + 1));
}

/* Single stars and underscores are common in code, so what they enclose must look like prose. */
static bool encloses_prose(const struct line_scanner *scanner, size_t opener, size_t closer,
                           size_t size)
{
    bool has_letter = false, has_space = false;
    for (size_t i = opener + size; i < closer; i++) {
        unsigned char byte = (unsigned char)scanner->line.data[i];
        if (scanner->mask[i] == MASK_TEXT && is_one_of(byte, "*_=+/\\^[]{}<>|"))
            return false;
        has_letter |= isalpha(byte) || byte >= 0x80;
        has_space |= byte == ' ';
    }
    /* One word in underscores is a name, such as __init__. */
    if (scanner->line.data[opener] == '_' && !has_space && scanner->mask[opener + size] != '*' &&
        character_before(scanner, opener) != '*')
        return false;
    /* In a script without spaces, a star between two letters may be a multiplication. */
    int operators = is_alphanumeric(character_before(scanner, opener)) +
                    is_alphanumeric(character_at(scanner, closer + size));
    return has_letter && (operators == 0 || (operators == 1 && !has_space));
}

static bool is_digit(int32_t character)
{
    return character >= '0' && character <= '9';
}

/* Unevenly spaced operators, as in 3 *x* y and x **2 + y** 2. */
static bool is_arithmetic(const struct line_scanner *scanner, size_t opener, size_t closer,
                          size_t size)
{
    if (size == ITALIC)
        return closer == opener + 2 && opener > 1 && is_digit(character_at(scanner, opener - 2));
    return is_digit(character_at(scanner, opener + size)) && has_at(scanner, closer + size, " ") &&
           is_digit(character_at(scanner, closer + size + 1));
}

static bool close_emphasis(struct line_scanner *scanner, size_t closer, size_t size)
{
    size_t opener = scanner->openers[size];
    char delimiter = scanner->line.data[closer];
    if (opener == NONE || scanner->line.data[opener] != delimiter)
        return false;
    scanner->openers[size] = NONE;
    if (is_arithmetic(scanner, opener, closer, size) ||
        ((size == ITALIC || delimiter == '_') && !encloses_prose(scanner, opener, closer, size)))
        return false;
    memset(scanner->mask + opener, '*', size);
    memset(scanner->mask + closer, '*', size);
    for (size_t inner = ITALIC; inner <= BOLD_ITALIC; inner++)
        if (scanner->openers[inner] > opener)
            scanner->openers[inner] = NONE;
    return true;
}

/* Three stars can end both a bold and an italic span. */
static bool close_both(struct line_scanner *scanner, size_t closer)
{
    size_t bold = scanner->openers[BOLD], italic = scanner->openers[ITALIC];
    size_t inner = bold > italic ? BOLD : ITALIC;
    return bold != NONE && italic != NONE && close_emphasis(scanner, closer, inner) &&
           close_emphasis(scanner, closer + inner, BOLD_ITALIC - inner);
}

static size_t scan_emphasis(struct line_scanner *scanner, size_t start)
{
    size_t size = run_size(scanner, start);
    if (size > BOLD_ITALIC)
        return start + size;
    bool closed =
        can_close(scanner, start, size) && (close_emphasis(scanner, start, size) ||
                                            (size == BOLD_ITALIC && close_both(scanner, start)));
    size_t *opener = &scanner->openers[size];
    bool inside_stars = *opener != NONE && scanner->line.data[*opener] == '*';
    if (!closed && can_open(scanner, start, size) &&
        !(inside_stars && scanner->line.data[start] == '_'))
        *opener = start;
    return start + size;
}

/* Code and formulas, inside which nothing is markup. */

static size_t scan_code(struct line_scanner *scanner, size_t start)
{
    size_t size = run_size(scanner, start), code = start + size;
    int32_t before = character_before(scanner, start);
    if (size > MAX_BACKTICKS || before == '=' || (before < 0x80 && is_alphanumeric(before)) ||
        (scanner->in_table && has_at(scanner, code, " |")))
        return code;
    size_t end = find(scanner, code, "`");
    while (end < scanner->line.size && run_size(scanner, end) != size)
        end = find(scanner, end + run_size(scanner, end), "`");
    if (end == scanner->line.size)
        return code;
    memset(scanner->mask + start, '`', end + size - start);
    memset(scanner->mask + code, MASK_TEXT, end - code);
    return end + size;
}

/* Outside a converted formula a backslash is always shown, and so is the character after it. */
static size_t scan_backslash(struct line_scanner *scanner, size_t start)
{
    int32_t next = character_at(scanner, start + 1);
    if (next != '(' && next != '[')
        return start + (is_one_of(next, "\\`$|[") ? 2 : 1);
    size_t end = start + 2;
    while (end < scanner->line.size && !has_at(scanner, end, next == '(' ? "\\)" : "\\]") &&
           !(scanner->in_table && has_at(scanner, end, " | ")))
        end++;
    return end;
}

/* Two prices are not a formula: its dollars have no space on their inner sides. */
static size_t scan_dollar(struct line_scanner *scanner, size_t start)
{
    size_t size = run_size(scanner, start), end = find(scanner, start + size, "$");
    if (end == scanner->line.size || run_size(scanner, end) != size)
        return start + size;
    int32_t first = character_at(scanner, start + size), last = character_before(scanner, end);
    bool is_formula = size > 1 || (!is_space(first) && !is_space(last) && !is_one_of(last, "*|") &&
                                   !is_digit(character_at(scanner, end + 1)));
    bool is_norm = first == '|' && last == '|' && end > start + 2;
    return is_formula || is_norm ? end + size : start + size;
}

/* In a table, a formula ends with its cell. */
static size_t scan_formula(struct line_scanner *scanner, size_t start)
{
    size_t end = formula_mask(scanner->line, start, scanner->mask);
    if (scanner->in_table && memmem(scanner->line.data + start, end - start, " | ", 3)) {
        for (size_t i = start; i < end; i++)
            scanner->mask[i] = scanner->line.data[i] == ' ' ? ' ' : MASK_TEXT;
    } else if (end > start) {
        return end;
    }
    return (scanner->line.data[start] == '$' ? scan_dollar : scan_backslash)(scanner, start);
}

/* Only a URL makes a link, since a[i](x) is a call. */
static size_t scan_link(struct line_scanner *scanner, size_t label_end)
{
    size_t label = scanner->bracket, address = label_end + 2;
    scanner->bracket = NONE;
    if (label == NONE || label + 1 == label_end ||
        !(has_at(scanner, label_end, "](http://") || has_at(scanner, label_end, "](https://") ||
          has_at(scanner, label_end, "](mailto:")))
        return label_end + 1;
    size_t end = address;
    for (size_t depth = 1; !is_space(character_at(scanner, end)); end++) {
        depth += scanner->line.data[end] == '(';
        if (scanner->line.data[end] == ')' && --depth == 0) {
            scanner->mask[label] = '[';
            memcpy(scanner->mask + label_end, "](", 2);
            scanner->mask[end] = ')';
            break;
        }
    }
    return end;
}

static size_t scan(struct line_scanner *scanner, size_t offset)
{
    switch (scanner->line.data[offset]) {
    case '*':
    case '_':
        return scan_emphasis(scanner, offset);
    case '`':
        return scan_code(scanner, offset);
    case '\\':
    case '$':
        return scan_formula(scanner, offset);
    case ']':
        return scan_link(scanner, offset);
    case '[': {
        int32_t before = character_before(scanner, offset);
        scanner->bracket = is_word_boundary(before) || is_one_of(before, "*_|(") ? offset : NONE;
        break;
    }
    case '|':
        if (scanner->in_table) {
            scanner->mask[offset] = '|';
            forget_openers(scanner);
        }
        break;
    default:
        break;
    }
    return offset + 1;
}

static bool is_spaced(const char *pipe)
{
    return pipe[-1] == ' ' && pipe[1] == ' ';
}

/* md4c drops the cells beyond the last column, so surplus pipes become text: those with no spaces
 * around them, as in P(A|B), if the others are enough, and then the last ones. */
static void mask_surplus_pipes(char *row, size_t size, size_t columns)
{
    while (size > 0 && isblank((unsigned char)row[size - 1]))
        size--;
    size_t spaced = 0, cells = 1;
    for (size_t i = 1; i + 1 < size; i++)
        spaced += row[i] == '|' && is_spaced(row + i);
    for (size_t i = 1; i + 1 < size; i++) {
        if (row[i] != '|')
            continue;
        if (cells == columns || (spaced + 1 >= columns && !is_spaced(row + i)))
            row[i] = MASK_TEXT;
        else
            cells++;
    }
}

void markdown_mask_inline(struct span line, size_t columns, char *mask)
{
    struct line_scanner scanner = {.line = line, .mask = mask, .in_table = columns > 0};
    forget_openers(&scanner);
    for (size_t offset = 0; offset < line.size;)
        offset = scan(&scanner, offset);
    if (scanner.in_table)
        mask_surplus_pipes(mask, line.size, columns);
}
