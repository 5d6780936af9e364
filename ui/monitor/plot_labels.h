/* Finds places for the labels of a plot's points, so that none covers a point or another label. */
#pragma once

#include <stdbool.h>

#include "engine/profile/view.h"

struct plot_cell {
    int row, column;
};

/* A label is beside its point, or else at the end of a line that leads up or down from it. */
struct label_place {
    struct plot_cell start;
    int width;
};

struct label_board {
    int rows, columns;
    size_t count;
    struct plot_cell points[PROFILE_ROW_MAX];
    struct label_place labels[PROFILE_ROW_MAX]; /* of no width until they are placed */
};

/* Gives the point's label the nearest free place. False if there is none for this width. */
bool label_board_place(struct label_board *board, size_t point, int width);
