/* Sets of characters, as a regular expression's classes name them. */
#pragma once

#include "engine/grammar/character.h"
#include "engine/grammar/compilation.h"

/* Zeroed, it is empty. */
struct charset {
    struct character_range *ranges;
    size_t count;
};

void charset_add(struct compilation *compilation, struct charset *set, uint32_t first,
                 uint32_t last);
void charset_add_all(struct compilation *compilation, struct charset *set, struct charset other);

/* The same characters, or all others, in sorted ranges that do not touch. Both reorder `set`. */
struct charset charset_merged(struct compilation *compilation, struct charset set);
struct charset charset_inverted(struct compilation *compilation, struct charset set);

/* Of \d, \s or \w, by its letter. */
struct charset charset_of_escape(struct compilation *compilation, char letter);

/* Of \p{NAME}: a general category of Unicode, such as Lu or Letter. */
struct charset charset_of_property(struct compilation *compilation, struct span name);
