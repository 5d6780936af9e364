#include "kernels/interleave.h"

#include <assert.h>

#include "kernels/arithmetic.h"

enum {
    FIELDS_MAX = 64,
    OUT_AHEAD = 4096, /* bytes */
};

/* Where each field of a tile's block is in a stored one. */
struct block_fields {
    uint8_t offsets[FIELDS_MAX], sizes[FIELDS_MAX];
    size_t count;
};

static struct block_fields list_fields(const struct quant_format *format)
{
    const struct quant_order *order = format->order;
    struct block_fields fields = {0};
    size_t total = 0;
    for (size_t i = 0; i < QUANT_ORDER_RANGES; i += order->ranges[i].zipped ? 2 : 1) {
        const struct quant_range *range = &order->ranges[i];
        for (size_t at = 0, size = 0; at < range->size; at += size) {
            size = fields.count < order->bytes                   ? 1
                   : fields.count < order->bytes + order->shorts ? 2
                                                                 : 4;
            for (size_t side = 0; side <= range->zipped; side++, total += size) {
                fields.offsets[fields.count] = (uint8_t)(range[side].offset + at);
                fields.sizes[fields.count++] = (uint8_t)size;
            }
        }
    }
    assert(total == format->block_size);
    return fields;
}

size_t interleave_tile_rows(const struct kernels *kernels, const struct quant_format *format)
{
    return format->order ? kernels->tile_rows : 1;
}

bool interleave_is_optional(const struct quant_format *format)
{
    return format->type == QUANT_Q8_0;
}

/* Each call has a constant size, so that the copies become single moves. */
static inline void gather(const uint8_t *field, size_t size, size_t rows, size_t row_size,
                          uint8_t *out)
{
    size_t row = 0;
    for (; row + 4 <= rows; row += 4) {
#pragma GCC unroll 4
        for (size_t i = row; i < row + 4; i++)
            memcpy(out + i * size, field + i * row_size, size);
    }
    for (; row < rows; row++)
        memcpy(out + row * size, field + row * row_size, size);
}

/* Rows are too short for the hardware prefetcher, so prefetch the next tile sequentially. The
 * addresses may lie past the ends of their objects. */
static inline __attribute__((always_inline)) void prefetch_ahead(uintptr_t source, uintptr_t out,
                                                                 size_t size)
{
    for (size_t at = 0; at < size; at += 64) {
        __builtin_prefetch((const void *)(source + at), 0, 2); // NOLINT(performance-no-int-to-ptr)
        __builtin_prefetch((const void *)(out + at), 1, 3);    // NOLINT(performance-no-int-to-ptr)
    }
}

static void interleave_tile(struct tiling tiling, const uint8_t *stored, size_t rows, uint8_t *out)
{
    const struct block_fields fields = list_fields(tiling.format);
    for (size_t block = 0; block < tiling.row_size; block += tiling.format->block_size) {
        prefetch_ahead((uintptr_t)stored + (tiling.row_size + block) * tiling.tile_rows,
                       (uintptr_t)out + OUT_AHEAD, tiling.format->block_size * tiling.tile_rows);
        size_t i = 0;
        for (; i < fields.count && fields.sizes[i] == 1; i++, out += tiling.tile_rows)
            gather(stored + block + fields.offsets[i], 1, rows, tiling.row_size, out);
        for (; i < fields.count && fields.sizes[i] == 2; i++, out += 2 * tiling.tile_rows)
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
    const struct block_fields fields = list_fields(tiling->format);
    for (size_t block = 0; block < tiling->row_size; block += tiling->format->block_size) {
        for (size_t i = 0; i < fields.count; i++) {
            size_t size = fields.sizes[i];
            memcpy(stored + block + fields.offsets[i], tile + lane * size, size);
            tile += size * tiling->tile_rows;
        }
    }
}
