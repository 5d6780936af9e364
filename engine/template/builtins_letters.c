#include "engine/template/builtins_letters.h"

#include <utf8proc.h>

#include "engine/template/builtin.h"

enum {
    FOLDED_MAX = 3,
    DOTTED_CAPITAL_I = 0x130,
    IOTA_BELOW = 0x345,
    CAPITAL_SIGMA = 0x3A3,
    SMALL_IOTA = 0x3B9,
    FINAL_SIGMA = 0x3C2,
};

enum letter_case {
    CASE_LOWER,
    CASE_UPPER,
    CASE_TITLE,
};

static bool character_is_cased(int32_t character)
{
    return utf8proc_isupper(character) || utf8proc_islower(character) ||
           utf8proc_category(character) == UTF8PROC_CATEGORY_LL ||
           utf8proc_category(character) == UTF8PROC_CATEGORY_LU ||
           utf8proc_tolower(character) != utf8proc_toupper(character);
}

/* Marks, apostrophes and the like, which do not end a word. */
static bool is_ignored(int32_t character)
{
    const char *category = utf8proc_category_string(character);
    return strstr("Mn Me Cf Lm Sk", category) || character == '\'' || character == '.' ||
           character == ':' || character == u'·' || character == u'‘' || character == u'’';
}

static bool has_letter_before(struct sandbox *sandbox, struct string text, size_t offset)
{
    while (offset-- > 0) {
        if ((text.data[offset] & 0xC0) == 0x80)
            continue;
        int32_t character = string_next(sandbox, text, &(size_t){offset});
        if (!is_ignored(character))
            return character_is_cased(character);
    }
    return false;
}

static bool has_letter_from(struct sandbox *sandbox, struct string text, size_t offset)
{
    while (offset < text.size) {
        int32_t character = string_next(sandbox, text, &offset);
        if (!is_ignored(character))
            return character_is_cased(character);
    }
    return false;
}

/* utf8proc maps case only one to one, but its case folding expands the letters that need more. */
static size_t expand_letter(int32_t character, enum letter_case wanted,
                            int32_t parts[static FOLDED_MAX])
{
    utf8proc_ssize_t count =
        utf8proc_decompose_char(character, parts, FOLDED_MAX, UTF8PROC_CASEFOLD, NULL);
    bool is_capital = utf8proc_category(character) == UTF8PROC_CATEGORY_LU;
    bool has_iota_below = count > 1 && parts[count - 1] == SMALL_IOTA;
    bool has_own_title = utf8proc_category(utf8proc_totitle(character)) == UTF8PROC_CATEGORY_LT;
    if (wanted == CASE_TITLE && has_iota_below)
        parts[count - 1] = IOTA_BELOW;
    if (wanted == CASE_LOWER ? character == DOTTED_CAPITAL_I
                             : count > 1 && !is_capital && !(wanted == CASE_TITLE && has_own_title))
        return (size_t)count;
    parts[0] = character;
    return 1;
}

/* Appends the character at `offset` in `text`, in the wanted case. */
static void append_in_case(struct sandbox *sandbox, struct string *out, struct string text,
                           size_t offset, enum letter_case wanted)
{
    static int32_t (*const maps[])(int32_t) = {[CASE_LOWER] = utf8proc_tolower,
                                               [CASE_UPPER] = utf8proc_toupper,
                                               [CASE_TITLE] = utf8proc_totitle};
    size_t end = offset;
    int32_t character = string_next(sandbox, text, &end), parts[FOLDED_MAX];
    if (character == CAPITAL_SIGMA && wanted == CASE_LOWER &&
        has_letter_before(sandbox, text, offset) && !has_letter_from(sandbox, text, end))
        character = FINAL_SIGMA;
    for (size_t i = 0, count = expand_letter(character, wanted, parts); i < count; i++) {
        string_append_character(sandbox, out, maps[wanted](parts[i]), text.trusted[offset]);
        if (wanted == CASE_TITLE && character_is_cased(parts[i]))
            wanted = CASE_LOWER;
    }
}

typedef bool character_test(int32_t character);

/* Whether the filter `title` treats it as part of a word. The method counts only cased letters. */
static bool joins_word(int32_t character)
{
    return !character_is_space(character) &&
           !(character > 0 && character < 0x80 && strchr("-({[<", character));
}

static bool is_any(int32_t character)
{
    return character >= 0;
}

/* The first character of each word takes one case, and the others another. */
enum case_rule {
    RULE_UPPER,
    RULE_LOWER,
    RULE_CAPITALIZE,
    RULE_TITLE_METHOD,
    RULE_TITLE_FILTER,
};

static struct value change_case(const struct call *call)
{
    static const struct {
        enum letter_case first, others;
        character_test *is_in_word;
    } rules[] = {
        [RULE_UPPER] = {CASE_UPPER, CASE_UPPER, is_any},
        [RULE_LOWER] = {CASE_LOWER, CASE_LOWER, is_any},
        [RULE_CAPITALIZE] = {CASE_TITLE, CASE_LOWER, is_any},
        [RULE_TITLE_METHOD] = {CASE_TITLE, CASE_LOWER, character_is_cased},
        [RULE_TITLE_FILTER] = {CASE_UPPER, CASE_LOWER, joins_word},
    };
    struct string text = builtin_subject_text(call), changed = string_empty();
    enum letter_case wanted = rules[call->variant].first;
    for (size_t end = 0; end < text.size;) {
        append_in_case(call->sandbox, &changed, text, end, wanted);
        bool in_word = rules[call->variant].is_in_word(string_next(call->sandbox, text, &end));
        wanted = in_word ? rules[call->variant].others : rules[call->variant].first;
    }
    return value_string(changed);
}

struct string string_lowercase(struct sandbox *sandbox, struct string text)
{
    return change_case(&(struct call){sandbox, value_string(text), .variant = RULE_LOWER}).string;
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
    {"upper", change_case, USE_FILTER | USE_STRING_METHOD, .variant = RULE_UPPER},
    {"lower", change_case, USE_FILTER | USE_STRING_METHOD, .variant = RULE_LOWER},
    {"capitalize", change_case, USE_FILTER | USE_STRING_METHOD, .variant = RULE_CAPITALIZE},
    {"title", change_case, USE_STRING_METHOD, .variant = RULE_TITLE_METHOD},
    {"title", change_case, USE_FILTER, .variant = RULE_TITLE_FILTER},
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
