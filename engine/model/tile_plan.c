#include "engine/model/tile_plan.h"

#include <assert.h>

/* Keeps an item to a few milliseconds, so that a cancel is prompt. */
static const size_t ITEM_ROWS_MAX = 2048;

/* While many threads read, reading a row of weights takes about as long as multiplying it by this
 * many tokens for each bit of a weight. */
static const size_t TOKENS_PER_BIT = 2;

/* With this many units per thread, the imbalance of one unit is negligible. */
static const size_t AMPLE_UNITS = 16;
static const size_t PARTS_MAX = 16;

/* Whether results are the same for any tiling. OpenBLAS's are not, so unquantized models keep a
 * fixed one. */
static bool is_tiling_invariant(const struct forward *forward)
{
    return forward->model->quantized;
}

/* Blocks of equal size make units of equal cost. */
static size_t block_tokens(const struct forward *forward)
{
    size_t blocks = size_divide_up(forward->count, TOKEN_BLOCK);
    return is_tiling_invariant(forward) ? size_divide_up(forward->count, blocks) : TOKEN_BLOCK;
}

struct token_block tile_plan_row_block(const struct forward *forward, size_t row)
{
    size_t size = block_tokens(forward), first = row - row % size;
    return (struct token_block){first, size_min(forward->count - first, size), 0};
}

static struct token_block block_of(const struct tile_plan *plan, size_t index)
{
    if (plan->routing)
        return plan->routing->blocks[index];
    return tile_plan_row_block(plan->forward, index * block_tokens(plan->forward));
}

/* The team's units of a matrix, for one block. placement.c binds the same rows to its node. */
static struct unit_range matrix_share(const struct tile_plan *plan, size_t team, size_t matrix)
{
    size_t units = size_divide_up(tile_plan_rows(&plan->matrices[matrix]), plan->unit_rows);
    return team_share(pool_teams(plan->forward->pool), team, units);
}

static size_t block_units(const struct tile_plan *plan, size_t team)
{
    size_t units = 0;
    for (size_t i = 0; i < plan->matrix_count; i++) {
        struct unit_range share = matrix_share(plan, team, i);
        units += share.end - share.begin;
    }
    return units;
}

/* A router has too few rows to give each thread a whole unit. */
static size_t choose_unit_rows(const struct tile_plan *plan)
{
    const struct matrix *matrix = &plan->matrices[0];
    bool is_narrow = plan->blocks * matrix->rows < pool_threads(plan->forward->pool) * ROW_UNIT;
    return is_narrow && plan->unaligned_rows && is_tiling_invariant(plan->forward)
               ? matrix_row_step(matrix)
               : ROW_UNIT;
}

/* The number of tokens at which a unit's arithmetic takes as long as reading it. Floats count as
 * eight bits: they are larger, but equally slower to multiply. */
static size_t balanced_tokens(const struct tile_plan *plan)
{
    const struct matrix *matrix = &plan->matrices[0];
    return TOKENS_PER_BIT * 8 * size_min(matrix->tiling.row_size, matrix->columns) /
           matrix->columns;
}

/* The most units in an item. Experts get different numbers of tokens, so an item of the busiest
 * expert is limited to a quarter of a thread's share. */
static size_t largest_item(const struct tile_plan *plan, const struct partition *partition)
{
    size_t largest = size_min(ITEM_OUTPUTS / plan->longest, ITEM_ROWS_MAX) / ROW_UNIT;
    if (plan->routing && !plan->sums_blocks && is_tiling_invariant(plan->forward) &&
        plan->longest > balanced_tokens(plan))
        largest = size_min(largest, partition->units * plan->tokens /
                                        (4 * partition->threads * plan->blocks * plan->longest));
    return size_max(size_max(largest, 1) * ROW_UNIT / plan->unit_rows, 1);
}

/* When the units do not divide evenly among the threads, the leftover ones are split by tokens.
 * Each part reads the weights again, so this balances the slowest thread's arithmetic against the
 * total reading. */
static size_t choose_parts(const struct tile_plan *plan, const struct partition *partition)
{
    size_t threads = partition->threads, left = partition->units % threads;
    size_t whole = partition->units - left, best = 1, least = SIZE_MAX;
    if (!is_tiling_invariant(plan->forward) || left == 0 || whole >= AMPLE_UNITS * threads)
        return 1;
    size_t tokens = plan->sums_blocks ? plan->tokens : plan->longest;
    size_t read = balanced_tokens(plan) * (plan->sums_blocks ? plan->blocks : 1);
    for (size_t parts = 1; parts <= size_min(plan->tokens / plan->blocks, PARTS_MAX); parts++) {
        size_t size = size_divide_up(left * parts, threads);
        size_t reads = whole + size_divide_up(left * parts, size) + (parts % size > 0 ? left : 0);
        size_t time =
            size_max(whole * tokens + threads * size_divide_up(size * tokens, parts), reads * read);
        if (time < least) {
            best = parts;
            least = time;
        }
    }
    return best;
}

void tile_plan_make(struct tile_plan *plan)
{
    const struct forward *forward = plan->forward;
    plan->blocks =
        plan->routing ? plan->routing->block_count : size_divide_up(forward->count, TOKEN_BLOCK);
    assert(plan->blocks > 0);
    plan->longest = 1;
    for (size_t i = 0; i < plan->blocks; i++) {
        struct token_block block = block_of(plan, i);
        plan->tokens += block.count;
        plan->longest = size_max(plan->longest, block.count);
        plan->experts += i == 0 || block.expert != block_of(plan, i - 1).expert;
    }
    if (plan->unit_rows == 0)
        plan->unit_rows = choose_unit_rows(plan);
    const struct teams *teams = pool_teams(forward->pool);
    for (size_t team = 0; team < teams->count; team++) {
        struct partition partition = {
            .units = (plan->sums_blocks ? 1 : plan->blocks) * block_units(plan, team),
            .threads = teams->team[team].workers,
            .joins_pairs = is_tiling_invariant(forward),
        };
        partition.largest = largest_item(plan, &partition);
        partition.parts = choose_parts(plan, &partition);
        schedule_add(&plan->schedule, partition);
    }
}

/* The rows of the largest tile at the start of some of a team's units for one block. */
static struct output_tile first_tile(const struct tile_plan *plan, size_t team, size_t unit,
                                     size_t units)
{
    struct output_tile tile = {0};
    struct unit_range share = matrix_share(plan, team, 0);
    while (unit >= share.end - share.begin) {
        unit -= share.end - share.begin;
        share = matrix_share(plan, team, ++tile.matrix);
    }
    size_t end = size_min(share.begin + unit + units, share.end) * plan->unit_rows;
    tile.first_row = (share.begin + unit) * plan->unit_rows;
    tile.rows = size_min(end, tile_plan_rows(&plan->matrices[tile.matrix])) - tile.first_row;
    tile.stride = size_round_up(tile.rows, ROW_UNIT);
    return tile;
}

/* Where a part of a unit begins in a block. When blocks are summed, a part is some of the batch's
 * rows, so that one thread adds up all of a row's experts. */
static size_t first_token_of(const struct tile_plan *plan, struct token_block block, size_t part,
                             size_t parts)
{
    if (!plan->sums_blocks || part == parts)
        return block.first + block.count * part / parts;
    size_t token = block.first, row = plan->forward->count * part / parts;
    while (token < block.first + block.count && plan->routing->routes[token].row < row)
        token++;
    return token;
}

void tile_plan_visit(const struct tile_plan *plan, size_t item,
                     void (*run)(void *context, struct output_tile *tile), void *context)
{
    struct team_range own = schedule_item(&plan->schedule, item);
    const struct partition *partition = &plan->schedule.partitions[own.team];
    size_t parts = partition->parts;
    size_t per_block = partition->units / (plan->sums_blocks ? 1 : plan->blocks);
    for (size_t at = own.range.begin; at < own.range.end;) {
        size_t unit = at / parts, first_part = at % parts;
        size_t end_part = size_min(own.range.end - unit * parts, parts);
        size_t units = first_part > 0 ? 1 : size_max((own.range.end - at) / parts, 1);
        struct output_tile tile = first_tile(plan, own.team, unit % per_block, units);
        size_t block = unit / per_block;
        for (size_t end = plan->sums_blocks ? plan->blocks : block + 1; block < end; block++) {
            tile.block = block_of(plan, block);
            tile.first_token = first_token_of(plan, tile.block, first_part, parts);
            tile.tokens = first_token_of(plan, tile.block, end_part, parts) - tile.first_token;
            if (tile.tokens > 0)
                run(context, &tile);
        }
        at = (unit + size_divide_up(tile.rows, plan->unit_rows)) * parts;
    }
}
