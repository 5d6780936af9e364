#include "ui/monitor/plot_labels.h"

#include "ui/draw/pen.h"

enum {
    OFFSET = 2, /* from a point's column to its label's nearest */
    MARGIN = 2, /* free cells past a label's far end, so that its own point is the nearest */
    LEADER_MAX = 3,
};

static bool is_between(int value, int one, int other)
{
    return value >= int_min(one, other) && value <= int_max(one, other);
}

/* Whether anything of the other points lies in the row, between the two columns. */
static bool is_taken(const struct label_board *board, size_t own, int row, int from, int to)
{
    for (size_t i = 0; i < board->count; i++) {
        const struct plot_cell *point = &board->points[i];
        const struct label_place *label = &board->labels[i];
        int label_row = label->width > 0 ? label->start.row : point->row;
        bool has_leader =
            is_between(row, point->row, label_row) && is_between(point->column, from, to);
        bool has_label = label->width > 0 && label_row == row &&
                         label->start.column - 1 <= int_max(from, to) &&
                         label->start.column + label->width >= int_min(from, to);
        if (i != own && (has_leader || has_label))
            return true;
    }
    return false;
}

/* `side` is 1 for the right of the point's column, and -1 for the left. */
static bool try_place(struct label_board *board, size_t index, int width, int row, int side)
{
    struct plot_cell point = board->points[index];
    int far = point.column + side * (OFFSET + width - 1);
    if (row < 0 || row >= board->rows || far < 0 || far >= board->columns ||
        is_taken(board, index, row, point.column + side, far + side * MARGIN))
        return false;
    for (int crossed = row; crossed != point.row; crossed += row < point.row ? 1 : -1) {
        if (is_taken(board, index, crossed, point.column, point.column))
            return false;
    }
    board->labels[index] = (struct label_place){{row, int_min(far, point.column + OFFSET)}, width};
    return true;
}

bool label_board_place(struct label_board *board, size_t point, int width)
{
    int row = board->points[point].row;
    for (int distance = 0; distance <= LEADER_MAX; distance++) {
        for (int side = 1; side >= -1; side -= 2) {
            if (try_place(board, point, width, row - distance, side) ||
                try_place(board, point, width, row + distance, side))
                return true;
        }
    }
    return false;
}
