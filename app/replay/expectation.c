#include "app/replay/expectation.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "app/cases/fill.h"
#include "app/cases/number.h"
#include "app/replay/json_path.h"
#include "app/replay/pattern.h"
#include "engine/base/json_file.h"
#include "ui/text/fenced_code.h"

#define BLANKS " \t\n"

enum { VALUE_SHOWN = 60 };

/* Removes `size` bytes and the blanks after them, and returns those bytes. */
static struct span take(struct span *text, size_t size)
{
    struct span taken = {text->data, size};
    *text = span_trim((struct span){text->data + size, text->size - size});
    return taken;
}

static bool take_prefix(struct span *text, const char *prefix)
{
    return span_starts_with(*text, span_of(prefix)) && take(text, strlen(prefix)).size > 0;
}

static bool prepare_pattern(struct expectation *expectation, struct span text, struct test_case row,
                            struct error *error)
{
    return fill(text, row, FILL_PATTERN, &expectation->expected, error) &&
           pattern_search(buffer_text(&expectation->expected), "", &(bool){false}, error);
}

static bool prepare_tool(struct expectation *expectation, struct span text, struct test_case row,
                         struct error *error)
{
    struct span name = take(&text, fill_find(text, row, BLANKS));
    return fill(name, row, FILL_TEXT, &expectation->subject, error) &&
           prepare_pattern(expectation, text, row, error);
}

static bool prepare_text(struct expectation *expectation, struct span text, struct test_case row,
                         struct error *error)
{
    return fill(text, row, FILL_TEXT, &expectation->expected, error);
}

static bool read_number(struct span text, struct test_case row, long double *value,
                        struct error *error)
{
    SCOPED_BUFFER filled = {0};
    struct written_number number;
    if (!fill(text, row, FILL_NUMBER, &filled, error) ||
        !number_parse(buffer_span(&filled), '\0', &number, error))
        return false;
    *value = number.value;
    return true;
}

static bool prepare_number(struct expectation *expectation, struct span text, struct test_case row,
                           struct error *error)
{
    struct span value = take(&text, fill_find(text, row, BLANKS));
    if (!read_number(value, row, &expectation->number, error))
        return false;
    if (text.size == 0)
        return true;
    (void)(take_prefix(&text, "±") || take_prefix(&text, "+-") || take_prefix(&text, "+/-"));
    bool is_relative = span_ends_with(text, "%");
    text.size -= is_relative;
    if (!read_number(text, row, &expectation->tolerance, error))
        return FAIL_IN(error, "the tolerance");
    if (is_relative)
        expectation->tolerance *= fabsl(expectation->number) / 100;
    return expectation->tolerance >= 0 || FAIL(error, "the tolerance is negative");
}

/* The expected value is JSON only if the script, not a case's value, opens it with ", [ or {. */
static bool prepare_field(struct expectation *expectation, struct span text, struct test_case row,
                          struct error *error)
{
    struct span path = take(&text, json_path_size(text));
    if (row.cases && fill_literal_size(path) < path.size)
        return FAIL(error, "a case's value cannot be part of the field's path");
    buffer_append(&expectation->subject, path.data, path.size);
    if (!json_path_follow(NULL, buffer_text(&expectation->subject), &(const json_t *){0}, error))
        return false;
    (void)(take_prefix(&text, "== ") || take_prefix(&text, "= "));
    if (text.size == 0)
        return true;
    bool is_json = strchr("\"[{", *text.data) && !(row.cases && fill_literal_size(text) == 0);
    expectation->field = is_json && *text.data == '"' ? FIELD_STRING : FIELD_VALUE;
    expectation->is_number = read_number(text, row, &expectation->number, IGNORED_ERROR);
    if (!fill(text, row, is_json ? FILL_JSON : FILL_TEXT, &expectation->expected, error))
        return false;
    json_auto_t *value = is_json ? json_parse(buffer_span(&expectation->expected),
                                              JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, error)
                                 : NULL;
    if (json_is_string(value)) {
        buffer_truncate(&expectation->expected, 0);
        buffer_append_text(&expectation->expected, json_string_value(value));
    }
    return !is_json || value || FAIL_IN(error, "the expected value");
}

static utf8proc_int32_t plain_space(utf8proc_int32_t character, void *context UNUSED)
{
    return utf8proc_category(character) == UTF8PROC_CATEGORY_ZS ? ' ' : character;
}

/* Composes accents, and makes each kind of space a plain one. Invalid text stays as it is. */
static void append_normalized(struct buffer *out, struct span text)
{
    uint8_t *normal = NULL;
    utf8proc_ssize_t size =
        utf8proc_map_custom((const uint8_t *)text.data, (utf8proc_ssize_t)text.size, &normal,
                            UTF8PROC_COMPOSE | UTF8PROC_STABLE, plain_space, NULL);
    text = size < 0 ? text : (struct span){(const char *)normal, (size_t)size};
    buffer_append(out, text.data, text.size);
    free(normal);
}

/* The text is first searched as it is, so that an escape can name a character that normalizing
 * would remove. */
static bool search(const struct buffer *pattern, const char *text, bool *found, struct error *why)
{
    if (!pattern_search(buffer_text(pattern), text, found, why))
        return false;
    if (*found)
        return true;
    SCOPED_BUFFER normal_pattern = {0}, normal_text = {0};
    append_normalized(&normal_pattern, buffer_span(pattern));
    append_normalized(&normal_text, span_of(text));
    if (normal_pattern.failed || normal_text.failed)
        return FAIL_MEMORY(why);
    /* A range that ends in a wide space may now be reversed; then the first result stands. */
    pattern_search(buffer_text(&normal_pattern), buffer_text(&normal_text), found, IGNORED_ERROR);
    return true;
}

static bool test_pattern(const struct expectation *expectation, const struct turn *turn,
                         struct error *why)
{
    bool found;
    if (!search(&expectation->expected, turn_answer(turn), &found, why))
        return false;
    return expectation->kind == STEP_EXPECT
               ? found || FAIL(why, "the reply does not match")
               : !found || FAIL(why, "the reply matches, and should not");
}

/* The pattern sees the arguments in one layout, whichever the model chose. */
static bool test_tool(const struct expectation *expectation, const struct turn *turn,
                      struct error *why)
{
    bool searched = true, found = false;
    for (struct call_cursor at = {0}; searched && !found && steps_next_call(&turn->steps, &at);) {
        if (!span_equals(buffer_span(&expectation->subject), at.call->tool_name))
            continue;
        json_auto_t *arguments = json_parse(span_of(at.call->text), 0, IGNORED_ERROR);
        char *text = json_dumps(arguments, JSON_REAL_PRECISION(DBL_DIG));
        searched = search(&expectation->expected, text ? text : at.call->text, &found, why);
        free(text);
    }
    return searched && (found || FAIL(why, "the model made no such call"));
}

static bool is_same_text(struct span a, struct span b, bool trims)
{
    SCOPED_BUFFER left = {0}, right = {0};
    append_normalized(&left, a);
    append_normalized(&right, b);
    a = trims ? span_trim(buffer_span(&left)) : buffer_span(&left);
    b = trims ? span_trim(buffer_span(&right)) : buffer_span(&right);
    return !left.failed && !right.failed && a.size == b.size && span_starts_with(a, b);
}

static bool test_text(const struct expectation *expectation, const struct turn *turn,
                      struct error *why)
{
    return is_same_text(span_of(turn_answer(turn)), buffer_span(&expectation->expected), true) ||
           FAIL(why, "the reply is not the expected text");
}

/* The slack lets 0.4 be within 0.1 of 0.3, which in binary it may not be. */
static bool test_number(const struct expectation *expectation, const struct turn *turn,
                        struct error *why)
{
    struct written_number found;
    if (!number_find_last(span_of(turn_answer(turn)), &found))
        return FAIL(why, "the reply holds no number");
    long double tolerance = expectation->tolerance;
    long double slack =
        tolerance > 0 ? 4 * LDBL_EPSILON * (fabsl(expectation->number) + tolerance) : 0;
    return fabsl(found.value - expectation->number) <= tolerance + slack ||
           FAIL(why, "the reply's last number is %s", found.plain);
}

/* The whole answer, or else its first code block. Integers stay exact if they fit in 64 bits. */
static json_t *parse_answer(const char *answer, struct error *why)
{
    json_t *value = json_parse(span_of(answer), JSON_DECODE_ANY, why);
    if (value)
        return value;
    SCOPED_BUFFER code = {0};
    fenced_code_extract(answer, false, &code);
    struct span text = buffer_span(&code);
    value = json_parse(text, JSON_DECODE_ANY, why);
    return value ? value : json_parse(text, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, why);
}

/* `text` is the field as JSON. Spreadsheets write TRUE, and an empty cell for null. */
static bool field_equals(const struct expectation *expectation, const json_t *field,
                         const char *text)
{
    struct span expected = buffer_span(&expectation->expected);
    if (json_is_string(field) || expectation->field == FIELD_STRING)
        return json_is_string(field) && is_same_text(json_span(field), expected, false);
    if (json_is_integer(field))
        return expectation->is_number && expectation->number == json_integer_value(field);
    if (json_is_real(field))
        return expectation->is_number && (double)expectation->number == json_real_value(field);
    if (!json_is_array(field) && !json_is_object(field))
        return strcasecmp(text, expected.data) == 0 || (json_is_null(field) && expected.size == 0);
    json_auto_t *wanted = json_parse(expected, JSON_DECODE_INT_AS_REAL, IGNORED_ERROR);
    char *exact = json_dumps(field, 0);
    json_auto_t *found = exact ? json_loads(exact, JSON_DECODE_INT_AS_REAL, NULL) : NULL;
    free(exact);
    return json_equal(wanted, found);
}

static bool test_field(const struct expectation *expectation, const struct turn *turn,
                       struct error *why)
{
    const char *path = buffer_text(&expectation->subject);
    json_auto_t *answer = parse_answer(turn_answer(turn), why);
    const json_t *field = NULL;
    if (!answer)
        return FAIL_IN(why, "the reply");
    if (!json_path_follow(answer, path, &field, why))
        return false;
    if (!field)
        return FAIL(why, "the reply has no field %.200s", path);
    char *text = json_dumps(field, JSON_ENCODE_ANY | JSON_REAL_PRECISION(DBL_DIG));
    if (!text)
        return FAIL_MEMORY(why);
    SCOPED_BUFFER shown = {0};
    append_excerpt(&shown, text, VALUE_SHOWN);
    bool equal = expectation->field == FIELD_ANY || field_equals(expectation, field, text);
    free(text);
    return equal || FAIL(why, "the field %.200s is %s", path, buffer_text(&shown));
}

static const struct {
    bool (*prepare)(struct expectation *, struct span, struct test_case, struct error *);
    bool (*test)(const struct expectation *, const struct turn *, struct error *);
} kinds[STEP_KIND_COUNT] = {
    [STEP_EXPECT] = {prepare_pattern, test_pattern},
    [STEP_EXPECT_NOT] = {prepare_pattern, test_pattern},
    [STEP_EXPECT_TOOL] = {prepare_tool, test_tool},
    [STEP_EXPECT_EQUAL] = {prepare_text, test_text},
    [STEP_EXPECT_NUMBER] = {prepare_number, test_number},
    [STEP_EXPECT_JSON] = {prepare_field, test_field},
};

bool expectation_prepare(struct expectation *expectation, const struct step *step,
                         struct test_case row, struct error *error)
{
    struct span text = buffer_span(&step->text);
    bool is_pattern = step->kind == STEP_EXPECT || step->kind == STEP_EXPECT_NOT;
    expectation->kind = step->kind;
    return kinds[step->kind].prepare(expectation, text, row, error) &&
           fill(text, row, is_pattern ? FILL_PATTERN : FILL_TEXT, &expectation->argument, error) &&
           (!(expectation->subject.failed || expectation->expected.failed) || FAIL_MEMORY(error));
}

void expectation_free(struct expectation *expectation)
{
    buffer_free(&expectation->argument);
    buffer_free(&expectation->subject);
    buffer_free(&expectation->expected);
}

bool expectation_test(const struct expectation *expectation, const struct turn *turn,
                      struct error *why)
{
    return kinds[expectation->kind].test(expectation, turn, why);
}
