/* The layout of weights for matmul. Vector kernels give each row a lane, so a tile of L rows is
 * stored block by block and field by field, in the format's `struct quant_order`: the field at
 * offset o, for all L rows, is at o * L. A tile is as large as its rows were. Floats are read as
 * they are stored. */
#pragma once

#include "kernels/kernels.h"

/* The rows in a tile; 1 means the stored layout. */
size_t interleave_tile_rows(const struct kernels *kernels, const struct quant_format *format);

/* True if matmul can also read the format as it is stored, a little more slowly. Processes can then
 * share the pages of its file. */
bool interleave_is_optional(const struct quant_format *format);

struct tiling {
    const struct quant_format *format;
    size_t tile_rows;
    size_t row_size; /* in bytes */
};

/* Lays out `rows` stored rows, at most ROW_UNIT, as one unit. The missing rows are zeros. */
void interleave_unit(const struct tiling *tiling, const uint8_t *stored, size_t rows,
                     uint8_t *unit);

/* Copies one row of laid-out weights back to its stored form. */
void interleave_extract(const struct tiling *tiling, const uint8_t *units, size_t row,
                        uint8_t *stored);
