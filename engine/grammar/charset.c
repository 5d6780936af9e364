#include "engine/grammar/charset.h"

#include <stdlib.h>
#include <utf8proc.h>

static const struct character_range digits[] = {{'0', '9'}};
static const struct character_range word[] = {{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}};
static const struct character_range spaces[] = {
    {'\t', '\r'},     {' ', ' '},       {0xA0, 0xA0},     {0x1680, 0x1680}, {0x2000, 0x200A},
    {0x2028, 0x2029}, {0x202F, 0x202F}, {0x205F, 0x205F}, {0x3000, 0x3000}, {0xFEFF, 0xFEFF},
};

/* A code of one letter covers every category that begins with it. */
static const struct {
    const char *code, *name;
} categories[] = {
    {"L", "Letter"},
    {"Lu", "Uppercase_Letter"},
    {"Ll", "Lowercase_Letter"},
    {"Lt", "Titlecase_Letter"},
    {"Lm", "Modifier_Letter"},
    {"Lo", "Other_Letter"},
    {"M", "Mark"},
    {"Mn", "Nonspacing_Mark"},
    {"Mc", "Spacing_Mark"},
    {"Me", "Enclosing_Mark"},
    {"N", "Number"},
    {"Nd", "Decimal_Number"},
    {"Nl", "Letter_Number"},
    {"No", "Other_Number"},
    {"P", "Punctuation"},
    {"Pc", "Connector_Punctuation"},
    {"Pd", "Dash_Punctuation"},
    {"Ps", "Open_Punctuation"},
    {"Pe", "Close_Punctuation"},
    {"Pi", "Initial_Punctuation"},
    {"Pf", "Final_Punctuation"},
    {"Po", "Other_Punctuation"},
    {"S", "Symbol"},
    {"Sm", "Math_Symbol"},
    {"Sc", "Currency_Symbol"},
    {"Sk", "Modifier_Symbol"},
    {"So", "Other_Symbol"},
    {"Z", "Separator"},
    {"Zs", "Space_Separator"},
    {"Zl", "Line_Separator"},
    {"Zp", "Paragraph_Separator"},
    {"C", "Other"},
    {"Cc", "Control"},
    {"Cf", "Format"},
    {"Cs", "Surrogate"},
    {"Co", "Private_Use"},
    {"Cn", "Unassigned"},
};

void charset_add(struct compilation *compilation, struct charset *set, uint32_t first,
                 uint32_t last)
{
    struct character_range *previous = set->count > 0 ? &set->ranges[set->count - 1] : NULL;
    if (!previous || first < previous->first || first > previous->last + 1)
        COMPILATION_APPEND(compilation, set->ranges, set->count,
                           (struct character_range){first, last});
    else if (last > previous->last)
        previous->last = last;
}

static void add_ranges(struct compilation *compilation, struct charset *set,
                       const struct character_range *ranges, size_t count)
{
    compilation_spend(compilation, count);
    for (size_t i = 0; i < count; i++)
        charset_add(compilation, set, ranges[i].first, ranges[i].last);
}

void charset_add_all(struct compilation *compilation, struct charset *set, struct charset other)
{
    add_ranges(compilation, set, other.ranges, other.count);
}

static int compare_ranges(const void *first, const void *second)
{
    const struct character_range *a = first, *b = second;
    return (a->first > b->first) - (a->first < b->first);
}

struct charset charset_merged(struct compilation *compilation, struct charset set)
{
    struct charset merged = {0};
    if (set.count > 0)
        qsort(set.ranges, set.count, sizeof *set.ranges, compare_ranges);
    charset_add_all(compilation, &merged, set);
    return merged;
}

struct charset charset_inverted(struct compilation *compilation, struct charset set)
{
    struct charset merged = charset_merged(compilation, set), others = {0};
    uint32_t next = 0;
    for (size_t i = 0; i < merged.count; i++) {
        if (merged.ranges[i].first > next)
            charset_add(compilation, &others, next, merged.ranges[i].first - 1);
        next = merged.ranges[i].last + 1;
    }
    if (next <= CHARACTER_LAST)
        charset_add(compilation, &others, next, CHARACTER_LAST);
    return others;
}

struct charset charset_of_escape(struct compilation *compilation, char letter)
{
    struct charset set = {0};
    if (letter == 'd')
        add_ranges(compilation, &set, digits, COUNT_OF(digits));
    else if (letter == 's')
        add_ranges(compilation, &set, spaces, COUNT_OF(spaces));
    else
        add_ranges(compilation, &set, word, COUNT_OF(word));
    return set;
}

static struct charset scan_category(struct compilation *compilation, const char *code)
{
    struct charset set = {0};
    compilation_spend(compilation, CHARACTER_LAST);
    for (uint32_t character = 0; character <= CHARACTER_LAST; character++) {
        const char *category = utf8proc_category_string((utf8proc_int32_t)character);
        if (category[0] == code[0] && (!code[1] || category[1] == code[1]))
            charset_add(compilation, &set, character, character);
    }
    return set;
}

struct charset charset_of_property(struct compilation *compilation, struct span name)
{
    for (size_t i = 0; i < COUNT_OF(categories); i++) {
        if (!span_equals(name, categories[i].code) && !span_equals(name, categories[i].name))
            continue;
        struct charset *set =
            compilation_memo(compilation, MEMO_CATEGORY, span_of(categories[i].code), sizeof *set);
        if (set->count == 0)
            *set = scan_category(compilation, categories[i].code);
        return *set;
    }
    compilation_refuse(compilation,
                       "\\p{%.*s} is not supported: only general categories are, such as L or Nd",
                       SPAN_ARGUMENTS(name));
}
