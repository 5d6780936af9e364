#include "kernels/interleave.h"

#include <string.h>

/* The bytes of a block that are 16-bit fields. Formats that are not listed keep their layout. */
static const struct {
    uint8_t begin, end;
} short_fields[QUANT_TYPE_LIMIT] = {
    [QUANT_Q4_0] = {0, 2},   [QUANT_Q4_1] = {0, 4},   [QUANT_Q5_0] = {0, 2},
    [QUANT_Q5_1] = {0, 4},   [QUANT_Q2_K] = {80, 84}, [QUANT_Q3_K] = {108, 110},
    [QUANT_Q4_K] = {0, 4},   [QUANT_Q5_K] = {0, 4},   [QUANT_Q6_K] = {208, 210},
    [QUANT_IQ4_NL] = {0, 2}, [QUANT_IQ4_XS] = {0, 4},
};

static bool is_short_field(const struct quant_format *format, size_t offset)
{
    return offset >= short_fields[format->type].begin && offset < short_fields[format->type].end;
}

size_t interleave_tile_rows(const struct kernels *kernels, const struct quant_format *format)
{
    return short_fields[format->type].end ? kernels->tile_rows : 1;
}

static inline void gather_field(const uint8_t *field, size_t size, size_t rows, size_t row_size,
                                uint8_t *out)
{
    for (size_t row = 0; row < rows; row++)
        memcpy(out + row * size, field + row * row_size, size);
}

static void interleave_tile(struct tiling tiling, const uint8_t *stored, size_t rows, uint8_t *tile)
{
    size_t block_size = tiling.format->block_size;
    for (size_t block = 0; block < tiling.row_size; block += block_size) {
        for (size_t offset = 0; offset < block_size;) {
            const uint8_t *field = stored + block + offset;
            uint8_t *out = tile + (block + offset) * tiling.tile_rows;
            if (is_short_field(tiling.format, offset)) {
                gather_field(field, 2, rows, tiling.row_size, out);
                offset += 2;
            } else {
                gather_field(field, 4, rows, tiling.row_size, out);
                offset += 4;
            }
        }
    }
}

void interleave_unit(const struct tiling *tiling, const uint8_t *stored, size_t rows, uint8_t *unit)
{
    if (rows < ROW_UNIT)
        memset(unit, 0, ROW_UNIT * tiling->row_size);
    if (tiling->tile_rows == 1) {
        memcpy(unit, stored, rows * tiling->row_size);
        return;
    }
    for (size_t row = 0; row < rows; row += tiling->tile_rows) {
        size_t present = rows - row < tiling->tile_rows ? rows - row : tiling->tile_rows;
        size_t start = row * tiling->row_size;
        interleave_tile(*tiling, stored + start, present, unit + start);
    }
}

void interleave_extract(const struct tiling *tiling, const uint8_t *units, size_t row,
                        uint8_t *stored)
{
    size_t lane = row % tiling->tile_rows;
    const uint8_t *tile = units + (row - lane) * tiling->row_size;
    if (tiling->tile_rows == 1) {
        memcpy(stored, tile, tiling->row_size);
        return;
    }
    for (size_t at = 0; at < tiling->row_size;) {
        size_t size = is_short_field(tiling->format, at % tiling->format->block_size) ? 2 : 4;
        memcpy(stored + at, tile + at * tiling->tile_rows + lane * size, size);
        at += size;
    }
}
