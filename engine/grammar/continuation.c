#include "engine/grammar/continuation.h"

#include "engine/grammar/matcher_state.h"
#include "engine/grammar/step.h"

enum { NO_BYTE = -1 };

struct gap_style {
    bool is_known;
    size_t newlines, blanks;
    char blank;
};

/* The white-space style of the JSON text so far. `after_opening` is indexed by whether the
 * container is an object. */
struct observed_layout {
    size_t size; /* of the text that has been read */
    bool in_string, after_backslash;
    char last;            /* the last byte that was outside strings and gaps */
    struct gap_style gap; /* since then */
    struct gap_style after_colon, after_comma, after_opening[2];
    size_t indent; /* blanks for each level */
    size_t depth;
    struct {
        bool is_object;
        struct gap_style opening;
    } open[GRAMMAR_NESTING_MAX + 1];
};

/* Learns from the gap that `byte` ends. */
static void learn_gap(struct observed_layout *layout, char byte)
{
    struct gap_style gap = layout->gap;
    gap.is_known = true;
    if (layout->last == ':') {
        layout->after_colon = gap;
    } else if (layout->last == ',' && gap.newlines == 0) {
        layout->after_comma = gap;
    } else if ((layout->last == '[' || layout->last == '{') && byte != ']' && byte != '}') {
        layout->after_opening[layout->last == '{'] = layout->open[layout->depth].opening = gap;
        if (gap.newlines > 0)
            layout->indent = gap.blanks / size_max(layout->depth, 1);
    }
}

static void read_byte(struct observed_layout *layout, char byte)
{
    if (layout->in_string) {
        layout->in_string = byte != '"' || layout->after_backslash;
        layout->after_backslash = byte == '\\' && !layout->after_backslash;
    } else if (byte == '\n') {
        layout->gap.newlines++;
    } else if (json_is_blank((unsigned char)byte)) {
        layout->gap.blanks++;
        layout->gap.blank = byte;
    } else {
        learn_gap(layout, byte);
        layout->gap = (struct gap_style){0};
        layout->last = byte;
        layout->in_string = byte == '"';
        if (byte == '[' || byte == '{') {
            layout->open[++layout->depth].is_object = byte == '{';
            layout->open[layout->depth].opening = (struct gap_style){0};
        }
        layout->depth -= byte == ']' || byte == '}';
    }
}

/* The gap that the text would leave between its last byte and `next`, if it goes on as it has. */
static struct gap_style expected_gap(const struct observed_layout *layout, int next)
{
    static const struct gap_style none = {.is_known = true}, space = {true, .blanks = 1, ' '};
    struct gap_style colon = layout->after_colon.is_known ? layout->after_colon : space;
    struct gap_style gap = layout->open[layout->depth].opening;
    bool is_object = layout->open[layout->depth].is_object, closes = next == ']' || next == '}';
    if (layout->last == ':')
        return colon;
    if (layout->last == '[' || layout->last == '{') {
        if (closes)
            return none;
        gap = layout->after_opening[is_object];
        if (!gap.is_known)
            gap = layout->after_opening[!is_object];
    } else if (layout->last == ',' && gap.newlines == 0) {
        return layout->after_comma.is_known ? layout->after_comma : colon;
    } else if (layout->last != ',' && !closes) {
        return none;
    }
    if (gap.newlines > 0)
        gap.blanks = layout->indent * (layout->depth - closes);
    return gap;
}

/* The place in its object of the first required member whose key the text is in, or has just
 * ended. SIZE_MAX if there is none. */
static size_t required_key_rank(const struct matcher *matcher, struct branches set)
{
    size_t rank = SIZE_MAX;
    for (const struct branch *branch = set.items; branch < set.items + set.count; branch++) {
        if (branch->phase == PHASE_STRING) {
            struct branches after = branches_in(&matcher->stepper.shared, branch->resume);
            rank = size_min(rank, required_key_rank(matcher, after));
        } else if (branch->phase == PHASE_KEY &&
                   branch->rule->object.members[branch->state].is_required) {
            rank = size_min(rank, branch->state);
        }
    }
    return rank;
}

/* The only byte that is allowed or, among several, the only one that continues the first required
 * key. NO_BYTE if there is none. */
static int choose_byte(struct matcher *matcher, bool skips_gap)
{
    size_t size = matcher->size, best_rank = SIZE_MAX, ties = 0;
    int best = NO_BYTE;
    struct byte_set candidates = step_candidates(matcher_branches(matcher));
    for (unsigned byte = 0; (byte = byte_set_next(&candidates, byte)) <= UCHAR_MAX; byte++) {
        if ((skips_gap && json_is_blank((unsigned char)byte)) ||
            !matcher_push(matcher, (unsigned char)byte))
            continue;
        size_t rank = required_key_rank(matcher, matcher_branches(matcher));
        matcher_undo(matcher, size);
        if (best == NO_BYTE || rank < best_rank) {
            best = (int)byte;
            best_rank = rank;
            ties = 0;
        } else {
            ties += rank == best_rank;
        }
    }
    return ties == 0 ? best : NO_BYTE;
}

static int guess_byte(struct matcher *matcher, struct observed_layout *layout)
{
    for (; layout->size < matcher->size; layout->size++)
        read_byte(layout, matcher->text[layout->size]);
    int next = choose_byte(matcher, !layout->in_string);
    if (layout->in_string || layout->depth == 0)
        return next;
    struct gap_style gap = expected_gap(layout, next), given = layout->gap;
    bool is_needed = next != NO_BYTE || layout->last == ':' || layout->last == ',';
    if (!gap.is_known || !is_needed)
        return NO_BYTE;
    if (given.newlines < gap.newlines && given.blanks == 0)
        return '\n';
    return given.newlines == gap.newlines && given.blanks < gap.blanks ? gap.blank : next;
}

size_t continuation_likely(struct matcher *matcher, char *bytes, size_t capacity)
{
    bool is_json = matcher->stepper.grammar->root != NULL;
    struct observed_layout layout = {0};
    size_t size = matcher->size, count = 0;
    while (count < capacity && !matcher_is_complete(matcher)) {
        int byte = is_json ? guess_byte(matcher, &layout) : choose_byte(matcher, false);
        if (byte == NO_BYTE || !matcher_push(matcher, (unsigned char)byte))
            break;
        bytes[count++] = (char)byte;
    }
    matcher_undo(matcher, size);
    return count;
}
