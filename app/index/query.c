#include "app/index/query.h"

#include "app/index/words.h"

enum { QUESTION_BYTES_MAX = 4000 };

/* The weight of the previous question, in words of the present one. */
static const double EARLIER_WORDS = 0.4, EARLIER_WORDS_IF_REFERRED_TO = 1.6;

/* Rarity does not weed these out: in source code, "how" and "does" are rare. */
static const char STOP_WORDS[] =
    " a about also am an and any anywhere are as at be been but by can could d did do does doesn "
    "don else explain for from get gets go had happen happens has have here how i if in into is "
    "isn it its just ll m many me more much my of on one or our please s should so some t tell "
    "than that the their them then there these they this those to us ve was we were what when "
    "where whether which who why will with would you your ";

static const char BACK_REFERENCES[] =
    " also else it its more that their them there these they this those ";

static bool is_among(const char *list, struct span word)
{
    for (const char *at = list; (at = memmem(at, strlen(at), word.data, word.size)); at++)
        if (at[-1] == ' ' && at[word.size] == ' ')
            return true;
    return false;
}

/* A word that is there already keeps its weight. */
static void add_word(struct query *query, struct span text, double weight)
{
    if (query->count == QUERY_WORDS_MAX || text.size >= sizeof query->words->text)
        return;
    for (size_t i = 0; i < query->count; i++)
        if (span_equals(text, query->words[i].text))
            return;
    struct query_word *word = &query->words[query->count++];
    *word = (struct query_word){.weight = weight};
    memcpy(word->text, text.data, text.size);
}

/* Returns the weight of the question before this one, relative to this one. */
static double add_question(struct query *query, const char *words, double weight)
{
    size_t count = 0;
    double earlier = EARLIER_WORDS;
    for (const char *at = words, *end; (end = strchr(at, ' ')); at = end + 1) {
        struct span word = {at, (size_t)(end - at)};
        if (is_among(BACK_REFERENCES, word))
            earlier = EARLIER_WORDS_IF_REFERRED_TO;
        if (!is_among(STOP_WORDS, word)) {
            add_word(query, word, weight);
            count++;
        }
    }
    return count == 0 ? 1 : earlier / (double)size_max(count, 2);
}

bool query_build(struct query *query, const char *const questions[QUERY_QUESTIONS])
{
    double weight = 1;
    for (size_t i = 0; i < QUERY_QUESTIONS && questions[i]; i++) {
        SCOPED_BUFFER words = {0};
        size_t size = strnlen(questions[i], QUESTION_BYTES_MAX);
        while (size > 0 && (questions[i][size] & 0xC0) == 0x80)
            size--;
        words_append(&words, (struct span){questions[i], size});
        if (words.failed)
            return false;
        weight *= add_question(query, buffer_text(&words), weight);
    }
    return true;
}
