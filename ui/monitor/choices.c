#include "ui/monitor/choices.h"

#include <stdlib.h>

#define SPACES " \t\n\v\f\r"

const struct choice_kind choice_kinds[CHOICE_COUNT] = {
    [CHOICE_VIEW] = {"view",
                     'v',
                     {"F4", "show the monitor's next view"},
                     {"overview", "kernels", "threads", "roofline", "tokens", "summary", "advice",
                      "experts"}},
    [CHOICE_ORDER] = {"sort",
                      's',
                      {"F5", "sort the kernels by the next column"},
                      {"time", "bandwidth", "compute", "calls", "deviation", "name"}},
    [CHOICE_TREE] = {"tree",
                     't',
                     {"F6", "open them into a tree, by block or by layer"},
                     {"flat", "tree", "layers", "expanded"}},
    [CHOICE_PHASE] = {"phase",
                      'p',
                      {"F7", "show the prefill, the decode or the latest"},
                      {"latest", "prefill", "decode"}},
    [CHOICE_PERIOD] = {"window",
                       'w',
                       {"F8", "cover a reply, the run or the last seconds"},
                       {"reply", "run", "recent"}},
    [CHOICE_FROZEN] = {"freeze",
                       'f',
                       {"F9", "freeze the monitor, or let it run"},
                       {"live", "freeze"}},
};

static const struct help_row mode_keys[] = {
    {"F2", "show or hide the monitor"},
    {"F3", "give the monitor the whole screen"},
};

static const struct {
    const char *word;
    enum monitor_mode mode;
} mode_words[] = {{"on", MONITOR_ON}, {"off", MONITOR_OFF}, {"full", MONITOR_FULL}};

enum { WORD_NEXT, WORD_LAYER, WORD_OUTPUT };
static const char *const other_words[] = {
    [WORD_NEXT] = "next", [WORD_LAYER] = "layer", [WORD_OUTPUT] = "output"};

static int count_values(enum choice choice)
{
    int count = 1;
    while (choice_kinds[choice].words[count])
        count++;
    return count;
}

/* Also shows the monitor, and the view that the choice affects. */
static void choose(struct choices *choices, enum choice choice, int value)
{
    choices->values[choice] = value;
    if (choice == CHOICE_ORDER)
        choices->values[CHOICE_TREE] = TREE_NONE;
    bool for_kernels = choice == CHOICE_ORDER || choice == CHOICE_TREE;
    if (for_kernels)
        choices->values[CHOICE_VIEW] = VIEW_KERNELS;
    choices->view_chosen |= for_kernels || choice == CHOICE_VIEW;
    if (choices->mode == MONITOR_OFF)
        choices->mode = MONITOR_ON;
}

static void step(struct choices *choices, enum choice choice, int steps)
{
    int count = choice == CHOICE_VIEW ? choices_view_count(choices) : count_values(choice);
    choose(choices, choice, (choices->values[choice] + count + steps) % count);
}

static void set_mode(struct choices *choices, enum monitor_mode mode)
{
    choices->mode = mode;
    choices->view_chosen = false;
}

static void show_or_hide(struct choices *choices)
{
    set_mode(choices, choices->mode == MONITOR_OFF ? MONITOR_ON : MONITOR_OFF);
}

bool choices_press(struct choices *choices, struct key key)
{
    if (key.kind == PRESS_MONITOR)
        show_or_hide(choices);
    else if (key.kind == PRESS_ZOOM)
        set_mode(choices, choices->mode == MONITOR_FULL ? MONITOR_ON : MONITOR_FULL);
    else if (key.kind >= PRESS_F4 && key.kind <= PRESS_F9)
        step(choices, (enum choice)(key.kind - PRESS_F4), 1);
    else
        return false;
    return true;
}

bool choices_press_letter(struct choices *choices, struct key key)
{
    if (key.kind == PRESS_BACK_TAB) {
        step(choices, CHOICE_VIEW, -1);
        return true;
    }
    if (key.kind != PRESS_EDIT || key.text.size != 1)
        return false;
    char letter = key.text.data[0];
    if (letter >= '1' && letter < '1' + choices_view_count(choices)) {
        choose(choices, CHOICE_VIEW, letter - '1');
        return true;
    }
    for (enum choice choice = 0; choice < CHOICE_COUNT; choice++) {
        if (letter == choice_kinds[choice].letter) {
            step(choices, choice, 1);
            return true;
        }
    }
    return false;
}

enum key_kind choices_standalone_kind(struct key key)
{
    static const struct {
        const char *ending;
        enum key_kind kind;
    } keys[] = {
        {"A", PRESS_LINE_UP}, {"B", PRESS_LINE_DOWN}, {"C", PRESS_F4},     {"D", PRESS_BACK_TAB},
        {"H", PRESS_TOP},     {"1~", PRESS_TOP},      {"F", PRESS_BOTTOM}, {"4~", PRESS_BOTTOM},
    };
    if (key.kind != PRESS_EDIT)
        return key.kind;
    for (size_t i = 0; key.text.size > 2 && i < COUNT_OF(keys); i++)
        if (span_equals((struct span){key.text.data + 2, key.text.size - 2}, keys[i].ending))
            return keys[i].kind;
    if (key_is(key, "[") || key_is(key, "]"))
        return key_is(key, "[") ? PRESS_BRANCH_LEFT : PRESS_BRANCH_RIGHT;
    return span_equals(key.text, "\t") ? PRESS_F4 : key.kind;
}

static bool apply_word(struct choices *choices, struct span word)
{
    if (span_equals(word, other_words[WORD_NEXT])) {
        step(choices, CHOICE_VIEW, 1);
        return true;
    }
    if (span_equals(word, other_words[WORD_LAYER]) || span_equals(word, other_words[WORD_OUTPUT])) {
        choose(choices, CHOICE_VIEW, VIEW_THREADS);
        choices->zoom = span_equals(word, other_words[WORD_LAYER]) ? 0 : choices->layers + 1;
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(mode_words); i++) {
        if (span_equals(word, mode_words[i].word)) {
            set_mode(choices, mode_words[i].mode);
            return true;
        }
    }
    for (enum choice choice = 0; choice < CHOICE_COUNT; choice++) {
        for (int value = 0; value < count_values(choice); value++) {
            if (span_equals(word, choice_kinds[choice].words[value])) {
                choose(choices, choice, value);
                return true;
            }
        }
    }
    return false;
}

/* Consumes the next word of the text. It is empty if there is none. */
static struct span take_word(const char **text)
{
    const char *start = *text + strspn(*text, SPACES);
    *text = start + strcspn(start, SPACES);
    return (struct span){start, (size_t)(*text - start)};
}

/* Consumes the number that may follow "layer". */
static bool take_layer(struct choices *choices, const char **text, struct error *error)
{
    const char *rest = *text;
    struct span word = take_word(&rest);
    if (word.size == 0 || strspn(word.data, "0123456789") != word.size)
        return true;
    size_t layer = strtoul(word.data, NULL, 10);
    if (layer >= choices->layers)
        return FAIL(error, "there is no layer %.*s; the monitor sees %zu, numbered from 0",
                    SPAN_ARGUMENTS(word), choices->layers);
    choices->zoom = layer + 1;
    *text = rest;
    return true;
}

bool choices_command(struct choices *choices, const char *text, struct error *error)
{
    struct choices changed = *choices;
    struct span word = take_word(&text);
    if (word.size == 0)
        show_or_hide(&changed);
    for (; word.size > 0 && apply_word(&changed, word); word = take_word(&text)) {
        if (span_equals(word, other_words[WORD_LAYER]) && !take_layer(&changed, &text, error))
            return false;
    }
    if (word.size == 0) {
        *choices = changed;
        return true;
    }
    SCOPED_BUFFER known = {0};
    for (size_t i = 0; choices_word(i); i++)
        buffer_printf(&known, "%s%s", i > 0 ? ", " : "", choices_word(i));
    return FAIL(error, "/monitor does not know '%.*s'; it takes %s", SPAN_ARGUMENTS(word),
                buffer_text(&known));
}

const char *choices_word(size_t index)
{
    if (index < COUNT_OF(mode_words))
        return mode_words[index].word;
    index -= COUNT_OF(mode_words);
    if (index < COUNT_OF(other_words))
        return other_words[index];
    index -= COUNT_OF(other_words);
    for (enum choice choice = 0; choice < CHOICE_COUNT; choice++) {
        if (index < (size_t)count_values(choice))
            return choice_kinds[choice].words[index];
        index -= (size_t)count_values(choice);
    }
    return NULL;
}

const struct help_row *choices_key_help(size_t index)
{
    if (index < COUNT_OF(mode_keys))
        return &mode_keys[index];
    index -= COUNT_OF(mode_keys);
    return index < CHOICE_COUNT ? &choice_kinds[index].help : NULL;
}
