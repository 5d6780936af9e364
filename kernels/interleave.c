#include "kernels/interleave.h"

#include <string.h>

#include "kernels/arithmetic.h"

enum {
    PARTS_MAX = 8,
    FIELDS_MAX = 64,
};

struct part {
    uint8_t offset, size; /* in the stored block */
    bool zipped;          /* its words take turns with those of the next part */
};

/* clang-format off */
#define PART(offset, size) {offset, size, false}
#define ZIP(first, second) {first, 32, true}, {second, 32, false}

/* A block's parts, in the order that a kernel first needs them: the CPU fetches ahead only while
 * addresses rise. Formats that are not listed keep their stored layout. */
static const struct {
    uint8_t shorts; /* how many 16-bit fields the order begins with */
    struct part parts[PARTS_MAX];
} orders[QUANT_TYPE_LIMIT] = {
    [QUANT_Q4_0]   = {1, {PART(0, 18)}},
    [QUANT_Q4_1]   = {2, {PART(0, 20)}},
    [QUANT_Q5_0]   = {1, {PART(0, 22)}},
    [QUANT_Q5_1]   = {2, {PART(0, 24)}},
    [QUANT_Q2_K]   = {2, {PART(80, 4), PART(0, 80)}},
    [QUANT_Q3_K]   = {1, {PART(108, 2), PART(96, 12), ZIP(0, 32), PART(64, 32)}},
    [QUANT_Q4_K]   = {2, {PART(0, 144)}},
    [QUANT_Q5_K]   = {2, {PART(0, 16), ZIP(16, 48), PART(80, 96)}},
    [QUANT_Q6_K]   = {1, {PART(208, 2), PART(192, 16), ZIP(128, 0), PART(32, 32),
                          ZIP(160, 64), PART(96, 32)}},
    [QUANT_IQ4_NL] = {1, {PART(0, 18)}},
    [QUANT_IQ4_XS] = {2, {PART(0, 136)}},
};
/* clang-format on */

/* Where each field of a tile's block is in a stored one. */
struct fields {
    uint8_t offsets[FIELDS_MAX];
    size_t count, shorts;
};

static size_t field_size(const struct fields *fields, size_t index)
{
    return index < fields->shorts ? 2 : 4;
}

static struct fields list_fields(enum quant_type type)
{
    struct fields fields = {.shorts = orders[type].shorts};
    for (size_t i = 0; i < PARTS_MAX; i += orders[type].parts[i].zipped ? 2 : 1) {
        const struct part *part = &orders[type].parts[i];
        for (size_t at = 0; at < part->size; at += field_size(&fields, fields.count - 1)) {
            fields.offsets[fields.count++] = (uint8_t)(part->offset + at);
            if (part->zipped)
                fields.offsets[fields.count++] = (uint8_t)(part[1].offset + at);
        }
    }
    return fields;
}

size_t interleave_tile_rows(const struct kernels *kernels, const struct quant_format *format)
{
    return orders[format->type].shorts ? kernels->tile_rows : 1;
}

/* Each call has a constant size, so that the copies become single moves. */
static inline void gather(const uint8_t *field, size_t size, size_t rows, size_t row_size,
                          uint8_t *out)
{
    for (size_t row = 0; row < rows; row++)
        memcpy(out + row * size, field + row * row_size, size);
}

static void interleave_tile(struct tiling tiling, const uint8_t *stored, size_t rows, uint8_t *out)
{
    const struct fields fields = list_fields(tiling.format->type);
    for (size_t block = 0; block < tiling.row_size; block += tiling.format->block_size) {
        size_t i = 0;
        for (; i < fields.shorts; i++, out += 2 * tiling.tile_rows)
            gather(stored + block + fields.offsets[i], 2, rows, tiling.row_size, out);
        for (; i < fields.count; i++, out += 4 * tiling.tile_rows)
            gather(stored + block + fields.offsets[i], 4, rows, tiling.row_size, out);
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
        size_t present = min_size(rows - row, tiling->tile_rows);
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
    const struct fields fields = list_fields(tiling->format->type);
    for (size_t block = 0; block < tiling->row_size; block += tiling->format->block_size) {
        for (size_t i = 0; i < fields.count; i++) {
            size_t size = field_size(&fields, i);
            memcpy(stored + block + fields.offsets[i], tile + lane * size, size);
            tile += size * tiling->tile_rows;
        }
    }
}
