/* Numbers as Python reads, writes and computes with them, except that an integer has 64 bits. */
#pragma once

#include "engine/template/value.h"

enum {
    NUMBER_PRINT_STEPS = 200 /* the sandbox steps that formatting a float costs */
};

/* An integer in the given base, or with base 0 in the one that its prefix names. Undefined if the
 * text is not an integer, or is too large. */
struct value number_read_integer(struct span text, int base);

/* Undefined if the text is not a float. */
struct value number_read_real(struct span text);

struct number_text {
    char text[32];
};

/* The shortest text that reads back as the same float, which is finite. */
struct number_text number_write_real(double real);

/* These fail where Python would raise an error, or give a result that no value can hold. */
struct value number_of_real(struct sandbox *sandbox, double real);
struct value number_truncate(struct sandbox *sandbox, double real);
struct value number_add(struct sandbox *sandbox, struct value left, struct value right);
struct value number_subtract(struct sandbox *sandbox, struct value left, struct value right);
struct value number_multiply(struct sandbox *sandbox, struct value left, struct value right);
struct value number_divide(struct sandbox *sandbox, struct value left, struct value right);
struct value number_floor_divide(struct sandbox *sandbox, struct value left, struct value right);
struct value number_modulo(struct sandbox *sandbox, struct value left, struct value right);
struct value number_power(struct sandbox *sandbox, struct value left, struct value right);
