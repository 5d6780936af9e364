/* The state of a match is a set of branches: one for each way to parse the text so far, such as an
 * alternative of the schema or a state of a pattern. A branch describes only its innermost value,
 * and refers to the set that resumes when that value ends. Branches that differ only in that set
 * are merged, so nested alternatives do not multiply.
 *
 * In this folder, a gap is the white space between two JSON tokens. */
#pragma once

#include "engine/grammar/rule_graph.h"

enum branch_phase {
    PHASE_ROOT,
    PHASE_DONE,

    /* In an array or an object, after: */
    PHASE_OPENED,
    PHASE_COMMA,
    PHASE_KEY,
    PHASE_COLON,
    PHASE_VALUE,

    PHASE_WORD, /* true, false or null */
    PHASE_STRING,
    PHASE_TEXT, /* of a regular expression: no quotes, no escapes */

    /* In a number, after: */
    PHASE_NOTHING,
    PHASE_MINUS,
    PHASE_ZERO,
    PHASE_INTEGER,
    PHASE_POINT,
    PHASE_FRACTION,
    PHASE_E,
    PHASE_EXPONENT_SIGN,
    PHASE_EXPONENT,
};

/* Compared as bytes. A field that does not matter is zero, so that states recur. */
struct branch {
    const struct rule *rule;
    uint32_t state; /* a string's, in its automaton; an object's current member */
    uint32_t count; /* of characters, digits, items or members, while a bound may depend on it */
    uint32_t used;  /* an object's named members that can no longer come; a shared bitset */
    uint32_t seen;  /* a container's keys or unique items so far; those that a scalar may repeat */
    uint32_t start; /* of a scalar that must be read back from the text */
    struct character_reader reader;
    uint16_t phase;
    uint16_t depth;           /* of a container */
    uint8_t newlines, blanks; /* of the gap so far */
    bool is_canonical;        /* a string that has just one spelling */
    bool may_dead_end;        /* every completion may repeat a key or a unique item */
    uint32_t resume;
};

_Static_assert(sizeof(struct branch) == sizeof(void *) + 40, "a branch has no padding");

static inline bool branch_is_between_characters(const struct branch *branch)
{
    return (branch->phase == PHASE_STRING || branch->phase == PHASE_TEXT) &&
           !character_is_partial(&branch->reader);
}

struct branches {
    const struct branch *items;
    size_t count;
};

#define STEPPER_NO_MEMORY "out of memory"

/* The working state for advancing a set of branches by one byte. */
struct stepper {
    const struct grammar *grammar;
    size_t most_branches;   /* 0: GRAMMAR_BRANCHES_MAX */
    struct interner shared; /* what branches refer to by number; 0 is the empty set or list */
    struct span text;       /* up to and including the byte */
    bool used_text;         /* the result depends on more than the branches and the byte */
    const char *failure;    /* null until memory runs out, or there are too many branches */
    struct branch *next;
    size_t next_count, next_capacity;
    struct buffer scratch;
};

/* A link in the list of a container's keys or unique items. */
struct seen_value {
    uint32_t start; /* in the text */
    uint32_t earlier;
};

static inline unsigned char stepper_byte(const struct stepper *stepper)
{
    return (unsigned char)stepper->text.data[stepper->text.size - 1];
}

static inline struct branches branches_in(const struct interner *sets, uint32_t number)
{
    return (struct branches){interner_key(sets, number),
                             interner_key_size(sets, number) / sizeof(struct branch)};
}

static inline struct seen_value stepper_seen(const struct stepper *stepper, uint32_t seen)
{
    return *(const struct seen_value *)interner_key(&stepper->shared, seen);
}

/* Empties `shared`. */
void stepper_reset(struct stepper *stepper);
void stepper_free(struct stepper *stepper);

/* Interns the bytes in `shared`, and returns their number. */
uint32_t stepper_share(struct stepper *stepper, const void *key, size_t size);

/* These add to the next set: a branch, or those that wait for a value to end. */
void stepper_add(struct stepper *stepper, const struct branch *branch);
void stepper_resume(struct stepper *stepper, uint32_t resume);

/* Returns the next set, sorted and merged, and starts an empty one. The result is valid until a
 * branch is added. */
struct branches stepper_collect(struct stepper *stepper);

/* Increments a count, unless no bound depends on it any more, so that states can recur. */
static inline uint32_t count_one_more(uint32_t count, struct size_range size)
{
    return count + (count < size.min || size.max != SIZE_UNBOUNDED);
}
