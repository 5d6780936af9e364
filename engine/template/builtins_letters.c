/* The filters, tests and methods that change the case of a text or classify its characters. */
#include <utf8proc.h>

#include "engine/template/builtins.h"
#include "engine/template/letter_case.h"

typedef bool character_test(int32_t character);

/* What the filter `title` takes for part of a word. The method takes only cased letters. */
static bool joins_word(int32_t character)
{
    return !character_is_space(character) &&
           !(character > 0 && character < 0x80 && strchr("-({[<", character));
}

static bool is_any(int32_t character)
{
    return character >= 0;
}

/* Puts the first character of each word in one case, and the others in another. */
static struct value change_case(const struct call *call, enum letter_case first,
                                enum letter_case others, character_test *is_in_word)
{
    struct string text = builtin_subject_text(call), changed = string_empty();
    bool in_word = false;
    for (size_t end = 0; end < text.size;) {
        letter_case_append(call->sandbox, &changed, text, end, in_word ? others : first);
        in_word = is_in_word(string_next(call->sandbox, text, &end));
    }
    return value_string(changed);
}

static struct value upper(const struct call *call)
{
    return change_case(call, CASE_UPPER, CASE_UPPER, is_any);
}

static struct value lower(const struct call *call)
{
    return change_case(call, CASE_LOWER, CASE_LOWER, is_any);
}

static struct value capitalize(const struct call *call)
{
    return change_case(call, CASE_TITLE, CASE_LOWER, is_any);
}

static struct value title_method(const struct call *call)
{
    return change_case(call, CASE_TITLE, CASE_LOWER, character_is_cased);
}

static struct value title_filter(const struct call *call)
{
    return change_case(call, CASE_UPPER, CASE_LOWER, joins_word);
}

/* Whether some of the characters are `counted`, and all of those pass the test. */
static struct value all_pass(const struct call *call, character_test *counted, character_test *test)
{
    struct string text = builtin_subject_text(call);
    bool any = false;
    for (size_t end = 0; end < text.size;) {
        int32_t character = string_next(call->sandbox, text, &end);
        if (counted(character) && !test(character))
            return value_boolean(false);
        any |= counted(character);
    }
    return value_boolean(any);
}

static bool is_letter(int32_t character)
{
    return utf8proc_category_string(character)[0] == 'L';
}

static bool is_digit(int32_t character)
{
    return utf8proc_category(character) == UTF8PROC_CATEGORY_ND;
}

static bool is_letter_or_number(int32_t character)
{
    return is_letter(character) || utf8proc_category_string(character)[0] == 'N';
}

static bool is_upper(int32_t character)
{
    return utf8proc_category(character) == UTF8PROC_CATEGORY_LU;
}

static bool is_lower(int32_t character)
{
    return utf8proc_category(character) == UTF8PROC_CATEGORY_LL;
}

#define CLASS_TEST(name, counted, test)               \
    static struct value name(const struct call *call) \
    {                                                 \
        return all_pass(call, counted, test);         \
    }

CLASS_TEST(all_letters, is_any, is_letter)
CLASS_TEST(all_digits, is_any, is_digit)
CLASS_TEST(all_letters_or_numbers, is_any, is_letter_or_number)
CLASS_TEST(all_spaces, is_any, character_is_space)
CLASS_TEST(all_upper, character_is_cased, is_upper)
CLASS_TEST(all_lower, character_is_cased, is_lower)

static struct value count_words(const struct call *call)
{
    struct string text = builtin_subject_text(call);
    int64_t count = 0;
    bool was_in_word = false;
    for (size_t end = 0; end < text.size;) {
        int32_t character = string_next(call->sandbox, text, &end);
        bool in_word = character == '_' || is_letter_or_number(character);
        count += in_word && !was_in_word;
        was_in_word = in_word;
    }
    return value_integer(count);
}

const struct builtin letter_builtins[] = {
    {"upper", upper, .uses = USE_FILTER | USE_STRING_METHOD},
    {"lower", lower, .uses = USE_FILTER | USE_STRING_METHOD},
    {"capitalize", capitalize, .uses = USE_FILTER | USE_STRING_METHOD},
    {"title", title_method, .uses = USE_STRING_METHOD},
    {"title", title_filter, .uses = USE_FILTER},
    {"isalpha", all_letters, .uses = USE_STRING_METHOD},
    {"isdigit", all_digits, .uses = USE_STRING_METHOD},
    {"isalnum", all_letters_or_numbers, .uses = USE_STRING_METHOD},
    {"isspace", all_spaces, .uses = USE_STRING_METHOD},
    {"isupper", all_upper, .uses = USE_STRING_METHOD},
    {"islower", all_lower, .uses = USE_STRING_METHOD},
    {"upper", all_upper, .uses = USE_TEST},
    {"lower", all_lower, .uses = USE_TEST},
    {"wordcount", count_words, .uses = USE_FILTER},
    {0},
};
