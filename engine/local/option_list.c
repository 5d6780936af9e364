#include "engine/local/option_list.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "engine/base/json_file.h"

static bool begins_with(const struct tokens *tokens, const struct tokens *start)
{
    return tokens->count >= start->count &&
           memcmp(tokens->ids, start->ids, start->count * sizeof *start->ids) == 0;
}

static bool add_option(struct option_list *list, const struct tokenizer *tokenizer,
                       struct span text, struct error *error)
{
    struct spelling *plain = &list->spellings[list->count], *spaced = plain + 1;
    plain->option = spaced->option = list->option_count++;
    list->count += 2;
    if (!tokenizer_encode_continuation(tokenizer, text, &plain->tokens, error) ||
        !tokenizer_encode(tokenizer, text, false, &spaced->tokens, error))
        return false;
    if (plain->tokens.count == 0)
        return FAIL(error, "option %zu has no tokens", list->option_count);
    list->longest = size_max(list->longest, size_max(plain->tokens.count, spaced->tokens.count));
    if (begins_with(&spaced->tokens, &plain->tokens)) {
        tokens_free(&spaced->tokens);
        list->count--;
    }
    return true;
}

bool option_list_encode(struct option_list *list, const struct tokenizer *tokenizer,
                        const char *texts, struct error *error)
{
    json_auto_t *array = json_parse(span_of(texts), 0, error);
    size_t count = json_array_size(array);
    if (!array)
        return false;
    if (count == 0 || count > ENGINE_MAX_OPTIONS)
        return FAIL(error, "a reply chooses from 1 to %d options", ENGINE_MAX_OPTIONS);
    list->spellings = calloc(2 * count, sizeof *list->spellings);
    if (!list->spellings)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        if (!add_option(list, tokenizer, json_span(json_array_get(array, i)), error))
            return false;
    return true;
}

void option_list_free(struct option_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        tokens_free(&list->spellings[i].tokens);
    free(list->spellings);
    *list = (struct option_list){0};
}

void option_list_score_first(struct option_list *list, struct log_softmax softmax,
                             const float *logits)
{
    for (size_t i = 0; i < list->count; i++) {
        struct spelling *spelling = &list->spellings[i];
        spelling->logprob = log_softmax_at(softmax, logits, spelling->tokens.ids[0]).logprob;
    }
}

/* The longest other spelling that this one begins with, or null. */
static const struct spelling *find_prefix(const struct option_list *list,
                                          const struct spelling *spelling)
{
    const struct spelling *prefix = NULL;
    for (const struct spelling *each = list->spellings; each < list->spellings + list->count;
         each++)
        if (each->tokens.count < spelling->tokens.count &&
            each->tokens.count > (prefix ? prefix->tokens.count : 0) &&
            begins_with(&spelling->tokens, &each->tokens))
            prefix = each;
    return prefix;
}

static double log_add(double a, double b)
{
    return fmax(a, b) + log1p(exp(-fabs(a - b)));
}

/* An answer that goes on to a longer option counts for that one alone. Otherwise "no" would always
 * beat "no idea". */
const struct spelling *option_list_decide(const struct option_list *list,
                                          struct option_scores *scores)
{
    const struct spelling *spellings = list->spellings;
    double goes_on[2 * ENGINE_MAX_OPTIONS] = {0}; /* P(a longer option follows), per spelling */
    for (size_t i = 0; i < list->count; i++) {
        const struct spelling *prefix = find_prefix(list, &spellings[i]);
        if (prefix)
            goes_on[prefix - spellings] += exp(spellings[i].logprob - prefix->logprob);
    }
    scores->count = 0;
    size_t likeliest[ENGINE_MAX_OPTIONS] = {0}, winner = 0;
    for (size_t i = 0; i < list->count; i++) {
        size_t option = spellings[i].option;
        double logprob = spellings[i].logprob + log(fmax(1 - goes_on[i], FLT_EPSILON));
        bool is_first = option == scores->count;
        if (is_first || logprob > scores->logprobs[option])
            likeliest[option] = i;
        scores->logprobs[option] = is_first ? logprob : log_add(scores->logprobs[option], logprob);
        scores->count = option + 1;
    }
    for (size_t option = 1; option < scores->count; option++)
        winner = scores->logprobs[option] > scores->logprobs[winner] ? option : winner;
    return &spellings[likeliest[winner]];
}
