#include "ui/text/math_list.h"

#include <ctype.h>
#include <utf8proc.h>

#include "ui/text/wrap.h"

void math_list_free(struct math_list *list)
{
    buffer_free(&list->text);
}

bool math_ends_operand(enum math_class class)
{
    return class == MATH_LETTER || class == MATH_ORDINARY || class == MATH_CLOSE;
}

bool math_begins_operand(enum math_class class)
{
    return class == MATH_LETTER || class == MATH_ORDINARY || class == MATH_OPEN ||
           class == MATH_FUNCTION || class == MATH_LARGE;
}

void math_put(struct math_list *list, struct span text, enum math_class class)
{
    bool is_name = class == MATH_FUNCTION || class == MATH_LARGE;
    bool space =
        list->wants_space || (is_name && math_ends_operand(list->last)) ||
        (math_begins_operand(class) && (list->has_open_script || list->last == MATH_LARGE)) ||
        (list->last == MATH_FUNCTION && class != MATH_OPEN && math_begins_operand(class));
    size_t size = list->text.size;
    if (space && size > 0 && list->text.data[size - 1] != ' ' &&
        (text.size == 0 || *text.data != ' ') && list->last != MATH_OPEN && class != MATH_CLOSE)
        buffer_append_text(&list->text, " ");
    buffer_append(&list->text, text.data, text.size);
    *list = (struct math_list){.text = list->text, .last = class};
}

void math_append_grouped(struct buffer *out, const struct buffer *text, bool parenthesized)
{
    buffer_printf(out, parenthesized ? "(%s)" : "%s", buffer_text(text));
    out->failed |= text->failed;
}

bool math_put_operand(struct math_list *list, const struct buffer *text, bool parenthesized)
{
    SCOPED_BUFFER whole = {0};
    math_append_grouped(&whole, text, parenthesized);
    math_put(list, buffer_span(&whole), parenthesized ? MATH_OPEN : MATH_ORDINARY);
    list->last = MATH_ORDINARY;
    return !whole.failed;
}

/* The skip_ functions return the end of what begins at `at`, or `at` if it is not there. */

static size_t skip_brackets(struct span text, size_t at)
{
    int depth = 0;
    for (size_t end = at; end < text.size;) {
        int32_t character;
        end += grapheme_decode(text, end, &character);
        depth += (utf8proc_category(character) == UTF8PROC_CATEGORY_PS) -
                 (utf8proc_category(character) == UTF8PROC_CATEGORY_PE);
        if (depth <= 0)
            return depth == 0 ? end : at;
    }
    return at;
}

static bool is_digit_at(struct span text, size_t at)
{
    return at < text.size && isdigit((unsigned char)text.data[at]);
}

static size_t skip_atom(struct span text, size_t at)
{
    size_t end = at;
    while (is_digit_at(text, end) ||
           (end > at && is_digit_at(text, end + 1) && text.data[end] == '.'))
        end++;
    if (end > at || at == text.size)
        return end;
    int32_t character;
    grapheme_decode(text, at, &character);
    utf8proc_category_t category = utf8proc_category(character);
    if (category == UTF8PROC_CATEGORY_PS && character != L'⁽' && character != L'₍')
        return skip_brackets(text, at);
    bool is_symbol = category == UTF8PROC_CATEGORY_LU || category == UTF8PROC_CATEGORY_LL ||
                     category == UTF8PROC_CATEGORY_LO || character == L'∞' || character == L'∂';
    return is_symbol ? at + grapheme_at(text, at).size : at;
}

static size_t skip_factor(struct span text, size_t at)
{
    int32_t first = 0;
    size_t size = at < text.size ? grapheme_decode(text, at, &first) : 0;
    bool is_root = first == L'√' || first == L'∛' || first == L'∜';
    size_t atom = is_root ? at + size : at, end = skip_atom(text, atom);
    if (end == atom)
        return at;
    for (; end < text.size; end += size) {
        size = grapheme_decode(text, end, &(int32_t){0});
        if (!strchr("!'", text.data[end]) && !latex_is_script((struct span){text.data + end, size}))
            break;
    }
    return end;
}

bool math_is_atom(struct span text)
{
    return text.size > 0 && skip_atom(text, 0) == text.size;
}

/* An atom, with any root sign, scripts and factorial: √2, x₁², n!. */
static bool is_factor(struct span text)
{
    return text.size > 0 && skip_factor(text, 0) == text.size;
}

/* Factors with nothing between them, after an optional minus: -4ac, n(n + 1). */
static bool is_product(struct span text)
{
    size_t at = text.size > 1 && text.data[0] == '-';
    for (size_t end; (end = skip_factor(text, at)) > at;)
        at = end;
    return text.size > 0 && at == text.size;
}

/* The dx of dy/dx. */
static bool is_differential(const struct buffer *above, const struct buffer *below)
{
    size_t size = below->data[0] == 'd' ? 1 : strlen("∂");
    return (size == 1 || strncmp(below->data, "∂", size) == 0) &&
           strncmp(above->data, below->data, size) == 0 && is_factor(span_of(below->data + size));
}

/* Any other letter before a parenthesis may be a factor. */
static bool is_function_call(const char *text)
{
    return strchr("fgP", text[0]) && text[1] == '(' && is_factor(span_of(text + 1));
}

void math_append_quotient(struct buffer *out, const struct buffer *above,
                          const struct buffer *below)
{
    math_append_grouped(out, above, !is_product(buffer_span(above)));
    buffer_append_text(out, "/");
    math_append_grouped(out, below,
                        !is_factor(buffer_span(below)) && !is_function_call(below->data) &&
                            !is_differential(above, below));
}
