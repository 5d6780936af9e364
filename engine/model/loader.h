/* Finds tensors in a model's file and checks their sizes. Names are relative to the current layer.
 * The model owns whatever is allocated here. */
#pragma once

#include "engine/model/model.h"

struct loader {
    struct model *model;
    struct matrix **tail; /* of the model's list */
    size_t layer;         /* the current one, in the model */
    bool *used;           /* [tensor of the file] */
    char prefix[32];      /* of the names in the current layer */
    char name[96];        /* of the latest tensor */
    struct error *error;
};

/* `experts` is zero for a plain matrix. */
struct matrix_size {
    size_t columns, rows;
    size_t experts, experts_used;
};

/* Allocates zeroed memory. Null, with the error set, if there is none. */
void *loader_allocate(struct loader *loader, size_t size);

/* Null if the file has no such tensor. The suffix may be empty. */
const struct tensor *loader_find(struct loader *loader, const char *stem, const char *suffix);

bool loader_vector(struct loader *loader, const char *stem, const char *suffix, size_t count,
                   float **vector);

/* Leaves `*vector` null if the file has no such tensor. */
bool loader_optional_vector(struct loader *loader, const char *stem, const char *suffix,
                            size_t count, float **vector);

/* Loads a small tensor of any shape as floats. */
bool loader_floats(struct loader *loader, const char *stem, const char *suffix,
                   struct matrix_size size, float **floats);

/* A vector of `count` equal values. */
bool loader_constant(struct loader *loader, float value, size_t count, float **vector);

/* Marks a weight as used without loading it, if the file has it. */
void loader_ignore(struct loader *loader, const char *stem);

/* A matrix whose rows are only looked up, such as an embedding. */
bool loader_table(struct loader *loader, const char *stem, struct matrix_size size,
                  struct matrix *matrix);

/* A matrix to multiply by, with its bias if the file has one. */
bool loader_matrix(struct loader *loader, const char *stem, struct matrix_size size,
                   struct matrix *matrix);

/* Makes a matrix from some rows of a table; in a stack, from those rows of each expert. */
void loader_part(struct loader *loader, const struct matrix *whole, size_t first_row,
                 struct matrix_size size, struct matrix *matrix);

/* Matrices that multiply the residual, and that some architectures store as one tensor. */
struct matrix_group {
    const char *fused_stem;
    size_t count;
    const char *stems[3];
    size_t rows[3];
    size_t experts, experts_used;
};

bool loader_group(struct loader *loader, const struct matrix_group *group, struct matrix *matrices);
