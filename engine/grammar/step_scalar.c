#include "engine/grammar/step_scalar.h"

static const char *const words[] = {
    [RULE_NULL] = "null", [RULE_TRUE] = "true", [RULE_FALSE] = "false"};

static struct span text_from(struct stepper *stepper, uint32_t start)
{
    stepper->used_text = true;
    return (struct span){stepper->text.data + start, stepper->text.size - start};
}

/* The next character of a string; UINT32_MAX at its closing quote. */
static uint32_t reread_character(struct span text, size_t *at)
{
    struct character_reader reader = {0};
    enum character_progress progress;
    uint32_t character;
    do
        progress =
            character_read(&reader, SPELLING_JSON, (unsigned char)text.data[(*at)++], &character);
    while (progress == CHARACTER_PARTIAL);
    return progress == CHARACTER_WHOLE ? character : UINT32_MAX;
}

/* The current value may be unfinished, and is then compared as far as it goes. */
static bool repeats(enum rule_kind kind, struct span current, struct span earlier)
{
    if (kind == RULE_NUMBER)
        return strchr("-0123456789", earlier.data[0]) &&
               decimal_same(decimal_parse(current), decimal_parse(earlier));
    if (current.data[0] != earlier.data[0])
        return false;
    for (size_t at = 1, earlier_at = 1; at < current.size;)
        if (reread_character(current, &at) != reread_character(earlier, &earlier_at))
            return false;
    return true;
}

static bool repeats_any(struct stepper *stepper, const struct branch *branch)
{
    for (struct seen_value seen = {.earlier = branch->seen}; seen.earlier != 0;) {
        seen = stepper_seen(stepper, seen.earlier);
        if (repeats(branch->rule->kind, text_from(stepper, branch->start),
                    text_from(stepper, seen.start)))
            return true;
    }
    return false;
}

static void step_word(struct stepper *stepper, struct branch branch)
{
    const char *word = words[branch.rule->kind];
    if (stepper_byte(stepper) != (unsigned char)word[branch.count++])
        return;
    if (word[branch.count] == '\0')
        stepper_resume(stepper, branch.resume);
    else
        stepper_add(stepper, &branch);
}

/* PHASE_NOTHING if the byte cannot come next. */
static enum branch_phase next_number_phase(enum branch_phase phase, unsigned char byte)
{
    bool has_integer = phase == PHASE_ZERO || phase == PHASE_INTEGER;
    if (byte >= '0' && byte <= '9') {
        if (phase == PHASE_NOTHING || phase == PHASE_MINUS)
            return byte == '0' ? PHASE_ZERO : PHASE_INTEGER;
        if (has_integer)
            return phase == PHASE_ZERO ? PHASE_NOTHING : PHASE_INTEGER;
        return phase >= PHASE_E ? PHASE_EXPONENT : PHASE_FRACTION;
    }
    if (byte == '-' && phase == PHASE_NOTHING)
        return PHASE_MINUS;
    if ((byte == '-' || byte == '+') && phase == PHASE_E)
        return PHASE_EXPONENT_SIGN;
    if (byte == '.' && has_integer)
        return PHASE_POINT;
    if ((byte == 'e' || byte == 'E') && (has_integer || phase == PHASE_FRACTION))
        return PHASE_E;
    return PHASE_NOTHING;
}

/* Zero for a phase that does not end in a digit. */
static uint32_t digits_allowed(enum branch_phase phase, bool generates)
{
    static const uint32_t limits[] = {
        [PHASE_ZERO] = 1,
        [PHASE_INTEGER] = GRAMMAR_INTEGER_DIGITS_MAX,
        [PHASE_FRACTION] = GRAMMAR_FRACTION_DIGITS_MAX,
        [PHASE_EXPONENT] = GRAMMAR_EXPONENT_DIGITS_MAX,
    };
    return generates || limits[phase] == 0 ? limits[phase] : GRAMMAR_VALIDATED_DIGITS_MAX;
}

/* A number has no byte that ends it, so after each digit what follows it may resume. */
static void step_number(struct stepper *stepper, struct branch branch)
{
    const struct number_rule *rule = branch.rule->number;
    bool generates = stepper->grammar->generates;
    enum branch_phase phase = next_number_phase(branch.phase, stepper_byte(stepper));
    if (phase == PHASE_NOTHING || (phase > PHASE_INTEGER && rule->is_digits_only))
        return;
    /* A constant needs no exponent, and would have thousands of spellings with one. */
    if (phase == PHASE_E && generates && number_rule_is_point(rule))
        return;
    uint32_t digits_max = digits_allowed(phase, generates);
    branch.count = digits_max == 0 ? 0 : phase == branch.phase ? branch.count + 1 : 1;
    branch.phase = (uint16_t)phase;
    if (branch.count > digits_max)
        return;

    bool may_end = branch.count > 0;
    if (!number_rule_is_lexical(rule)) {
        struct span text = text_from(stepper, branch.start);
        if (generates && !number_rule_is_live(rule, text))
            return;
        may_end = may_end && number_rule_accepts(rule, text);
    }
    stepper_add(stepper, &branch);
    if (may_end && !repeats_any(stepper, &branch))
        stepper_resume(stepper, branch.resume);
}

static enum character_spelling spelling_of(const struct stepper *stepper,
                                           const struct branch *branch)
{
    if (branch->phase == PHASE_TEXT)
        return SPELLING_UTF8;
    if (!stepper->grammar->generates)
        return SPELLING_JSON;
    return branch->is_canonical ? SPELLING_CANONICAL : SPELLING_PRINTABLE;
}

/* A regular expression's text has no closing quote, so it may end in any accepting state. */
static void add_string(struct stepper *stepper, struct branch *branch)
{
    const struct string_rule *rule = branch->rule->string;
    bool is_partial = character_is_partial(&branch->reader);
    branch->may_dead_end =
        branch->seen != 0 && (is_partial || !string_rule_is_endless(rule, branch->state));
    stepper_add(stepper, branch);
    if (branch->phase == PHASE_TEXT && !is_partial &&
        string_rule_may_end(rule, branch->state, branch->count))
        stepper_resume(stepper, branch->resume);
}

void scalar_begin_text(struct stepper *stepper, const struct rule *rule, uint32_t resume)
{
    add_string(stepper, &(struct branch){rule, .phase = PHASE_TEXT, .resume = resume});
}

static bool partial_is_live(const struct branch *branch, enum character_spelling spelling)
{
    const struct string_rule *rule = branch->rule->string;
    const struct automaton_state *state = &rule->automaton->states[branch->state];
    for (size_t i = 0; i < state->edge_count; i++)
        if (character_may_be(&branch->reader, spelling, state->edges[i].range) &&
            string_rule_is_live(rule, state->edges[i].target, branch->count + 1))
            return true;
    return false;
}

static void follow_edges(struct stepper *stepper, struct branch *branch, uint32_t character)
{
    const struct string_rule *rule = branch->rule->string;
    const struct automaton_state *state = &rule->automaton->states[branch->state];
    branch->count = count_one_more(branch->count, rule->length);
    for (size_t i = 0; i < state->edge_count && state->edges[i].range.first <= character; i++) {
        branch->state = state->edges[i].target;
        if (character > state->edges[i].range.last ||
            !string_rule_is_live(rule, branch->state, branch->count))
            continue;
        if (branch->seen != 0 && !repeats_any(stepper, branch))
            branch->seen = branch->start = 0;
        add_string(stepper, branch);
    }
}

static void step_string(struct stepper *stepper, struct branch branch)
{
    unsigned char byte = stepper_byte(stepper);
    if (byte == '"' && branch.phase == PHASE_STRING && !character_is_partial(&branch.reader)) {
        if (string_rule_may_end(branch.rule->string, branch.state, branch.count) &&
            !repeats_any(stepper, &branch))
            stepper_resume(stepper, branch.resume);
        return;
    }
    enum character_spelling spelling = spelling_of(stepper, &branch);
    uint32_t character;
    enum character_progress progress = character_read(&branch.reader, spelling, byte, &character);
    if (progress == CHARACTER_WHOLE)
        follow_edges(stepper, &branch, character);
    else if (progress == CHARACTER_PARTIAL && partial_is_live(&branch, spelling))
        add_string(stepper, &branch);
}

void scalar_begin(struct stepper *stepper, struct branch branch)
{
    const struct rule *rule = branch.rule;
    if (branch.seen != 0 || (rule->kind == RULE_NUMBER && !number_rule_is_lexical(rule->number))) {
        branch.start = (uint32_t)stepper->text.size - 1;
        stepper->used_text = true;
    }
    if (rule->kind == RULE_STRING) {
        /* Where characters are restricted, each has one spelling, so that no escape leads to a dead
         * end. */
        branch.phase = PHASE_STRING;
        branch.is_canonical = branch.seen != 0 || rule->string->automaton != &automaton_any;
        add_string(stepper, &branch);
    } else if (rule->kind == RULE_NUMBER) {
        branch.phase = PHASE_NOTHING;
        branch.may_dead_end = branch.seen != 0;
        step_number(stepper, branch);
    } else if (!repeats_any(stepper, &branch)) {
        branch.phase = PHASE_WORD;
        branch.seen = branch.start = 0;
        step_word(stepper, branch);
    }
}

void scalar_step(struct stepper *stepper, const struct branch *branch)
{
    if (branch->phase == PHASE_WORD)
        step_word(stepper, *branch);
    else if (branch->phase >= PHASE_NOTHING)
        step_number(stepper, *branch);
    else
        step_string(stepper, *branch);
}
