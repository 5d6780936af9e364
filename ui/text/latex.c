#include "ui/text/latex.h"

#include <ctype.h>

#include "ui/text/latex_reader.h"
#include "ui/text/math_list.h"
#include "ui/text/wrap.h"

enum { MAX_DEPTH = 24 };

static bool parse_item(struct latex_reader *reader, struct math_list *list);

/* Up to the end of the formula, a group, a cell or an environment. */
static bool parse_list(struct latex_reader *reader, struct math_list *list)
{
    for (;;) {
        list->wants_space |= latex_skip_blanks(reader);
        if (latex_ends_list(reader))
            return !list->text.failed;
        if (!parse_item(reader, list))
            return false;
    }
}

/* A group in braces, or else one character or symbol. */
static bool parse_argument(struct latex_reader *reader, struct math_list *list)
{
    latex_skip_blanks(reader);
    if (latex_take(reader, "{")) {
        size_t open_groups = reader->open_groups;
        reader->open_groups = 0;
        bool parsed = parse_list(reader, list) && latex_take(reader, "}");
        reader->open_groups = open_groups;
        return parsed;
    }
    struct math_symbol symbol = latex_take_symbol(reader);
    math_put(list, symbol.text, symbol.class);
    return symbol.class != MATH_NONE && symbol.class != MATH_SPACE && symbol.class != MATH_OPEN &&
           !list->text.failed;
}

static bool parse_script(struct latex_reader *reader, struct math_list *list, bool superscript)
{
    bool *is_taken = superscript ? &list->has_superscript : &list->has_subscript;
    SCOPED_LIST script = {0};
    if (*is_taken || latex_lacks_braces(reader) || !parse_argument(reader, &script))
        return false;
    struct span text = buffer_span(&script.text);
    list->wants_space = list->has_open_script = false;
    if (!math_ends_operand(list->last) && list->last != MATH_FUNCTION && list->last != MATH_LARGE) {
        list->wants_space = true; /* a script with no base must not join the item before it */
        math_put(list, span_of(""), MATH_ORDINARY);
    }
    *is_taken = true;
    if (latex_append_script(&list->text, text, superscript))
        return true;
    list->has_open_script =
        grapheme_at(text, 0).size == text.size && !(superscript && latex_script_follows(reader));
    buffer_append_text(&list->text, superscript ? "^" : "_");
    math_append_grouped(&list->text, &script.text, !list->has_open_script);
    return true;
}

/* Whether what comes next would bind more tightly than a slash or a root sign. */
static bool operand_follows(const struct latex_reader *reader)
{
    return latex_script_follows(reader) || math_begins_operand(latex_peek_class(reader));
}

static bool is_whole_number(const struct buffer *text)
{
    return text->size > 0 && strspn(text->data, "0123456789") == text->size;
}

static bool parse_fraction(struct latex_reader *reader, struct math_list *list)
{
    SCOPED_LIST above = {0}, below = {0};
    SCOPED_BUFFER text = {0};
    if (!parse_argument(reader, &above) || !parse_argument(reader, &below) ||
        above.text.size == 0 || below.text.size == 0)
        return false;
    size_t size = list->text.size;
    if (size > 0 && isdigit((unsigned char)list->text.data[size - 1]) &&
        is_whole_number(&above.text) && is_whole_number(&below.text)) {
        /* A mixed number, which 2(1/2) would turn into a product. */
        latex_append_script(&list->text, buffer_span(&above.text), true);
        buffer_append_text(&list->text, "⁄");
        list->wants_space = false;
        return latex_append_script(&list->text, buffer_span(&below.text), false) &&
               !latex_script_follows(reader);
    }
    math_append_quotient(&text, &above.text, &below.text);
    return math_put_operand(list, &text,
                            math_ends_operand(list->last) || list->last == MATH_DIVISION ||
                                list->last == MATH_FUNCTION || operand_follows(reader) ||
                                latex_peek_class(reader) == MATH_DIVISION);
}

static bool parse_root(struct latex_reader *reader, struct math_list *list)
{
    SCOPED_LIST radicand = {0};
    SCOPED_BUFFER text = {0};
    struct span index = span_of("");
    if (latex_take(reader, "[") && !latex_take_until(reader, ']', &index))
        return false;
    const char *sign = span_equals(index, "3") ? "∛" : span_equals(index, "4") ? "∜" : NULL;
    if ((!sign && !latex_append_script(&text, index, true)) || latex_lacks_braces(reader) ||
        !parse_argument(reader, &radicand))
        return false;
    bool has_index = text.size > 0, is_atom = math_is_atom(buffer_span(&radicand.text));
    buffer_append_text(&text, sign ? sign : "√");
    math_append_grouped(&text, &radicand.text, !is_atom);
    return math_put_operand(list, &text,
                            (is_atom ? operand_follows(reader) : latex_script_follows(reader)) ||
                                (has_index && math_ends_operand(list->last)));
}

static bool parse_binomial(struct latex_reader *reader, struct math_list *list)
{
    SCOPED_LIST above = {0}, below = {0};
    SCOPED_BUFFER text = {0};
    if (!parse_argument(reader, &above) || !parse_argument(reader, &below))
        return false;
    buffer_printf(&text, "C(%s, %s)", buffer_text(&above.text), buffer_text(&below.text));
    list->wants_space |= math_ends_operand(list->last);
    return math_put_operand(list, &text, false);
}

static bool parse_enclosed(struct latex_reader *reader, struct math_list *list, const char *before,
                           const char *after)
{
    SCOPED_LIST inner = {0};
    SCOPED_BUFFER text = {0};
    if (!parse_argument(reader, &inner))
        return false;
    buffer_printf(&text, "%s%s%s", before, buffer_text(&inner.text), after);
    return math_put_operand(list, &text, false);
}

/* Only \overline can span several characters, and it cannot span another accent. */
static bool parse_accent(struct latex_reader *reader, struct math_list *list, struct span name)
{
    SCOPED_LIST base = {0};
    SCOPED_BUFFER text = {0};
    if (!parse_argument(reader, &base))
        return false;
    struct span mark = latex_accent(name), rest = buffer_span(&base.text);
    size_t count = 0;
    for (size_t at = 0, size; at < rest.size; at += size, count++) {
        size = grapheme_decode(rest, at, &(int32_t){0});
        if (!math_is_atom((struct span){rest.data + at, size}))
            return false;
        buffer_printf(&text, "%.*s%.*s", (int)size, rest.data + at, SPAN_ARGUMENTS(mark));
    }
    return (count == 1 || (count > 1 && span_equals(name, "overline"))) &&
           math_put_operand(list, &text, false);
}

static bool parse_alphabet(struct latex_reader *reader, struct math_list *list,
                           enum math_alphabet alphabet)
{
    SCOPED_LIST letters = {0};
    SCOPED_BUFFER text = {0};
    if (!parse_argument(reader, &letters))
        return false;
    const char *plain = buffer_text(&letters.text);
    bool is_loose = strpbrk(plain, "/^_") || strstr(plain, "√") || letters.has_superscript;
    bool has_neighbour =
        math_ends_operand(list->last) || list->last == MATH_DIVISION || operand_follows(reader);
    return latex_append_in_alphabet(&text, span_of(plain), alphabet) &&
           math_put_operand(list, &text, is_loose && has_neighbour);
}

static bool parse_text(struct latex_reader *reader, struct math_list *list, enum math_class class)
{
    SCOPED_BUFFER text = {0};
    if (!latex_take_text(reader, &text))
        return false;
    math_put(list, buffer_span(&text), class);
    return true;
}

/* Braces do not show, so their items join the list around them. Braces around a list are a set
 * whose author forgot the backslashes. */
static bool parse_group(struct latex_reader *reader, struct math_list *list)
{
    if (latex_take(reader, "}")) {
        math_put(list, span_of(""), MATH_NONE);
        return true;
    }
    size_t start = list->text.size;
    reader->open_groups++;
    bool parsed = parse_list(reader, list) && latex_take(reader, "}");
    reader->open_groups--;
    const char *added = buffer_text(&list->text) + start;
    return parsed && (!strchr(added, ',') || strlen(added) == 1);
}

static bool parse_negation(struct latex_reader *reader, struct math_list *list)
{
    SCOPED_BUFFER text = {0};
    latex_skip_blanks(reader);
    struct math_symbol symbol = latex_take_symbol(reader);
    if (symbol.class != MATH_RELATION || !latex_append_negated(&text, symbol.text))
        return false;
    list->wants_space = true;
    math_put(list, buffer_span(&text), MATH_RELATION);
    list->wants_space = true;
    return !text.failed;
}

static bool parse_symbol(struct latex_reader *reader, struct math_list *list)
{
    bool is_command = latex_peek(reader) == '\\';
    struct math_symbol symbol = latex_take_symbol(reader);
    if (symbol.class == MATH_SPACE) {
        bool is_wide = symbol.text.size > 1 && list->text.size > 0;
        buffer_append_text(&list->text, is_wide ? "  " : "");
        list->last = is_wide ? MATH_PUNCTUATION : list->last;
        list->wants_space = true;
        return true;
    }
    bool is_operator = symbol.class == MATH_BINARY || symbol.class == MATH_DIVISION;
    bool is_spaced = is_command && (symbol.class == MATH_RELATION ||
                                    (is_operator && math_ends_operand(list->last)));
    list->wants_space |= is_spaced;
    math_put(list, symbol.text, symbol.class);
    list->wants_space = is_spaced;
    /* Here a space only ends the command's name. */
    enum math_class next = latex_peek_class(reader);
    if (is_command && (is_operator || (symbol.class == MATH_LETTER && next == MATH_LETTER)))
        latex_skip_blanks(reader);
    return symbol.class != MATH_NONE;
}

/* After \left, \right and their like. */
static bool parse_delimiter(struct latex_reader *reader, struct math_list *list,
                            enum math_class class)
{
    latex_skip_blanks(reader);
    struct math_symbol symbol = latex_take_symbol(reader);
    if (!span_equals(symbol.text, "."))
        math_put(list, symbol.text, class);
    return symbol.class != MATH_NONE && symbol.class != MATH_SPACE;
}

/* Rows and cells. */

static const struct environment {
    const char *names, *open, *close; /* with no brackets, it is a list of equations */
} environments[] = {
    {" aligned align align* gathered gather gather* split equation equation* ", "", ""},
    {" pmatrix ", "(", ")"},
    {" bmatrix matrix ", "[", "]"},
    {" vmatrix ", "|", "|"},
    {" Vmatrix ", "‖", "‖"},
    {" cases ", "{", "}"},
};

/* Equations get a line each, and one that begins with & is indented to the & above it. */
static bool parse_equations(struct latex_reader *reader, struct buffer *out)
{
    int indent = 0;
    do {
        SCOPED_LIST row = {0};
        bool is_indented = false;
        for (size_t cell = 0; cell == 0 || latex_take(reader, "&"); cell++) {
            if (cell == 1 && !(is_indented = row.text.size == 0))
                indent = grapheme_measure(buffer_span(&row.text)) + 1;
            buffer_append_text(&row.text, cell > 1 && row.last != MATH_PUNCTUATION ? "  " : "");
            row.last = cell > 1 ? MATH_PUNCTUATION : row.last;
            row.wants_space = true;
            if (!parse_list(reader, &row))
                return false;
        }
        if (row.text.size > 0)
            buffer_printf(out, "%s%*s%s", out->size > 0 ? "\n" : "", is_indented ? indent : 0, "",
                          row.text.data);
    } while (latex_take_row_end(reader));
    return true;
}

/* Commas separate the cells of a matrix, and semicolons its rows. */
static bool parse_cells(struct latex_reader *reader, struct buffer *out)
{
    for (const char *separator = ""; separator;) {
        SCOPED_LIST cell = {0};
        if (!parse_list(reader, &cell))
            return false;
        if (cell.text.size > 0 && strchr(",;", cell.text.data[cell.text.size - 1]))
            buffer_truncate(&cell.text, cell.text.size - 1);
        const char *text = buffer_text(&cell.text);
        const char *next = latex_take(reader, "&")      ? ", "
                           : latex_take_row_end(reader) ? "; "
                                                        : NULL;
        if (*text || next || *separator == ',')
            buffer_printf(out, "%s%s", separator, text + strspn(text, " "));
        separator = next;
    }
    return true;
}

static bool parse_environment(struct latex_reader *reader, struct math_list *list)
{
    struct span name, end;
    if (!latex_take(reader, "{") || !latex_take_until(reader, '}', &name))
        return false;
    const struct environment *kind = environments;
    while (!latex_is_one_of(name, kind->names))
        if (++kind == environments + COUNT_OF(environments))
            return false;
    /* Equations on several lines cannot have other text beside them. */
    bool is_alone = reader->depth == reader->equation_depth + 1 && list->text.size == 0;
    reader->equation_depth += !*kind->open;
    SCOPED_BUFFER text = {0};
    buffer_append_text(&text, kind->open);
    bool parsed = (*kind->open ? parse_cells : parse_equations)(reader, &text) &&
                  latex_take(reader, "\\end{") && latex_take_until(reader, '}', &end) &&
                  end.size == name.size && memcmp(end.data, name.data, name.size) == 0;
    reader->equation_depth -= !*kind->open;
    buffer_append_text(&text, kind->close);
    return parsed && (*kind->open || (is_alone && latex_peek_class(reader) == MATH_NONE)) &&
           math_put_operand(list, &text, false);
}

static bool parse_command(struct latex_reader *reader, struct math_list *list)
{
    struct span name = latex_take_command(reader);
    if (latex_is_one_of(name, " frac dfrac tfrac cfrac "))
        return parse_fraction(reader, list);
    if (span_equals(name, "sqrt"))
        return parse_root(reader, list);
    if (latex_is_one_of(name, " binom dbinom tbinom "))
        return parse_binomial(reader, list);
    if (latex_is_one_of(name, " text textrm textbf textit texttt mbox "))
        return parse_text(reader, list, MATH_ORDINARY);
    if (span_equals(name, "operatorname"))
        return parse_text(reader, list, MATH_FUNCTION);
    if (latex_is_one_of(name, " mathbf boldsymbol bm "))
        return parse_alphabet(reader, list, ALPHABET_BOLD);
    if (latex_is_one_of(name, " mathcal mathscr "))
        return parse_alphabet(reader, list, ALPHABET_SCRIPT);
    if (span_equals(name, "mathbb"))
        return parse_alphabet(reader, list, ALPHABET_DOUBLE_STRUCK);
    if (span_equals(name, "boxed"))
        return parse_enclosed(reader, list, "[ ", " ]");
    if (span_equals(name, "pmod"))
        return parse_enclosed(reader, list, " (mod ", ")");
    if (latex_is_one_of(name, " left bigl Bigl biggl Biggl "))
        return parse_delimiter(reader, list, MATH_OPEN);
    if (latex_is_one_of(name, " right bigr Bigr biggr Biggr "))
        return parse_delimiter(reader, list, MATH_CLOSE);
    if (span_equals(name, "not"))
        return parse_negation(reader, list);
    if (span_equals(name, "begin"))
        return parse_environment(reader, list);
    if (latex_accent(name).size > 0)
        return parse_accent(reader, list, name);
    return latex_is_one_of(name, " mathrm mathit mathsf displaystyle textstyle limits nolimits big"
                                 " Big bigg Bigg ! ");
}

static bool parse_item(struct latex_reader *reader, struct math_list *list)
{
    if (reader->depth == MAX_DEPTH)
        return false;
    reader->depth++;
    char first = latex_peek(reader);
    struct latex_reader ahead = *reader;
    bool parsed;
    if (latex_take(reader, "^") || latex_take(reader, "_"))
        parsed = parse_script(reader, list, first == '^');
    else if (latex_take(reader, "{"))
        parsed = parse_group(reader, list);
    else if (first == '\\' && latex_take_symbol(&ahead).class == MATH_NONE)
        parsed = parse_command(reader, list);
    else
        parsed = parse_symbol(reader, list);
    reader->depth--;
    return parsed;
}

bool latex_to_unicode(struct span formula, struct buffer *out)
{
    struct latex_reader reader = {.rest = formula};
    SCOPED_BUFFER text = {0};
    if (formula.size > LATEX_MAX_BYTES || !parse_equations(&reader, &text) ||
        reader.rest.size > 0 || text.size == 0 || text.failed)
        return false;
    buffer_append(out, text.data, text.size);
    return true;
}
