#include "app/cases/number.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "engine/base/reply_layout.h"

#define MINUS_SIGN "\u2212"

struct number_scanner {
    struct span rest;
    struct written_number *number;
    size_t size; /* of the plain text, even where that has no room */
};

static size_t count_digits(struct span text, size_t from)
{
    size_t end = from;
    while (end < text.size && isdigit((unsigned char)text.data[end]))
        end++;
    return end - from;
}

/* The size of `start`, if the text begins with it and goes on with a digit; otherwise zero. */
static size_t before_digit(struct span text, const char *start)
{
    size_t size = strlen(start);
    return span_starts_with(text, span_of(start)) && count_digits(text, size) > 0 ? size : 0;
}

static void keep(struct number_scanner *scanner, struct span text)
{
    if (scanner->size + text.size < sizeof scanner->number->plain)
        memcpy(scanner->number->plain + scanner->size, text.data, text.size);
    scanner->size += text.size;
}

/* Replaces `size` bytes with `instead`, and then takes the digits that follow. */
static void take(struct number_scanner *scanner, size_t size, const char *instead)
{
    struct span rest = scanner->rest;
    size_t digits = count_digits(rest, size);
    keep(scanner, span_of(instead));
    keep(scanner, (struct span){rest.data + size, digits});
    scanner->rest = (struct span){rest.data + size + digits, rest.size - size - digits};
}

static void take_whole_part(struct number_scanner *scanner, char mark)
{
    const char *const separators[] = {mark == '.' ? "," : ".", " ", "'", "\u00A0", "\u202F"};
    static const char *const signs[][2] = {{"-", "-"}, {MINUS_SIGN, "-"}, {"+", ""}, {"", ""}};
    size_t sign = 0;
    while (!span_starts_with(scanner->rest, span_of(signs[sign][0])))
        sign++;
    size_t size = strlen(signs[sign][0]), digits = count_digits(scanner->rest, size);
    bool may_group = digits > 0 && digits <= 3 && scanner->rest.data[size] != '0';
    take(scanner, size, signs[sign][1]);
    for (size_t i = 0; may_group && i < COUNT_OF(separators); i++) {
        while ((size = before_digit(scanner->rest, separators[i])) > 0 &&
               count_digits(scanner->rest, size) == 3) {
            take(scanner, size, "");
            may_group = false; /* with any other separator */
        }
    }
}

/* Reads the number that begins the text, and returns its size; zero if there is none. One that is
 * too long or too large gets a value that is not finite. */
static size_t scan(struct span text, char mark, struct written_number *number)
{
    static const char *const exponents[] = {"e", "E", "e-", "E-", "e+", "E+"};
    *number = (struct written_number){0};
    struct number_scanner scanner = {text, number, 0};
    take_whole_part(&scanner, mark);
    bool has_whole_part = scanner.size > (size_t)(number->plain[0] == '-');
    if (before_digit(scanner.rest, mark == '.' ? "." : ",") && (has_whole_part || mark == '.'))
        take(&scanner, 1, has_whole_part ? "." : "0.");
    else if (!has_whole_part)
        return 0;
    for (size_t i = 0; i < COUNT_OF(exponents); i++) {
        if (before_digit(scanner.rest, exponents[i])) {
            take(&scanner, strlen(exponents[i]), exponents[i]);
            break;
        }
    }
    number->value = scanner.size < sizeof number->plain ? strtold(number->plain, NULL) : NAN;
    return text.size - scanner.rest.size;
}

static bool is_number(struct span text, char mark, struct written_number *number)
{
    text = span_trim(text);
    return text.size > 0 && scan(text, mark, number) == text.size && isfinite(number->value);
}

char number_decimal_mark(struct span text)
{
    struct written_number number;
    if (!memchr(text.data, '.', text.size) && !memchr(text.data, ',', text.size))
        return '\0';
    bool with_point = is_number(text, '.', &number), with_comma = is_number(text, ',', &number);
    return (char)(with_point == with_comma ? '\0' : with_point ? '.' : ',');
}

bool number_parse(struct span text, char mark, struct written_number *number, struct error *error)
{
    struct written_number with_point, with_comma;
    bool by_point = is_number(text, '.', &with_point), by_comma = is_number(text, ',', &with_comma);
    if (!by_point && !by_comma)
        return FAIL(error, "'%.*s' is not a number", SPAN_ARGUMENTS(text));
    if (by_point && by_comma && !mark && memchr(text.data, ',', text.size))
        return FAIL(error, "'%.*s' could be %s or %s; write the one that is meant",
                    SPAN_ARGUMENTS(text), with_point.plain, with_comma.plain);
    *number = !by_point || (by_comma && mark == ',') ? with_comma : with_point;
    return true;
}

/* A number cannot begin inside a word, as in CO2. The hyphen in 10-12 is not a sign, and the commas
 * in 1,2,3 are not decimal marks. */
bool number_find_last(struct span text, struct written_number *number)
{
    bool found = false;
    for (size_t at = 0, size; at < text.size; at += size_max(size, 1)) {
        struct span rest = {text.data + at, text.size - at};
        unsigned char before = at > 0 ? (unsigned char)text.data[at - 1] : ' ';
        struct written_number with_point, with_comma;
        size = isalnum(before) || (before == '.' && *rest.data == '.')
                   ? 0
                   : scan(rest, '.', &with_point);
        if (size == 0)
            continue;
        size_t comma_size = before == ',' ? 0 : scan(rest, ',', &with_comma);
        *number = comma_size > size ? with_comma : with_point;
        size = size_max(size, comma_size);
        found = true;
    }
    return found;
}
