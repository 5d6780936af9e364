#include "tests/support/unit.h"
#include "ui/monitor/plot_labels.h"

enum { ROWS = 6, COLUMNS = 40, POINTS = 6 };

static void cover(char cells[ROWS][COLUMNS], int row, int column)
{
    assert_in_range(row, 0, ROWS - 1);
    assert_in_range(column, 0, COLUMNS - 1);
    assert_int_equal(cells[row][column]++, 0);
}

UNIT_TEST(crowded_labels_cover_no_point_line_or_label)
{
    size_t placed = 0, led = 0, rounds = 500;
    uint32_t noise = 1;
    for (size_t round = 0; round < rounds; round++) {
        struct label_board board = {ROWS, COLUMNS, .count = POINTS};
        for (int i = 0; i < POINTS; i++) {
            noise = noise * 1664525 + 1013904223;
            board.points[i] = (struct plot_cell){(int)(noise >> 20) % 3 + 2, 8 + 2 * i};
        }
        char cells[ROWS][COLUMNS] = {0};
        for (size_t i = 0; i < POINTS; i++) {
            struct plot_cell point = board.points[i];
            cover(cells, point.row, point.column);
            if (!label_board_place(&board, i, 3 + (int)(i + round) % 5))
                continue;
            struct label_place label = board.labels[i];
            for (int column = 0; column < label.width; column++)
                cover(cells, label.start.row, label.start.column + column);
            for (int row = label.start.row; row != point.row; row += row < point.row ? 1 : -1)
                cover(cells, row, point.column);
            placed++;
            led += label.start.row != point.row;
        }
    }
    assert_true(led > 0 && placed > rounds * POINTS / 2);
}

UNIT_TEST(a_label_goes_right_if_it_can_and_else_left)
{
    struct label_board board = {ROWS, COLUMNS, 2, .points = {{1, 5}, {4, 35}}};
    assert_true(label_board_place(&board, 0, 9) && label_board_place(&board, 1, 9));
    assert_true(board.labels[0].start.row == 1 && board.labels[0].start.column == 7);
    assert_true(board.labels[1].start.row == 4 && board.labels[1].start.column == 25);
    assert_false(label_board_place(&board, 0, 34));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(crowded_labels_cover_no_point_line_or_label),
        cmocka_unit_test(a_label_goes_right_if_it_can_and_else_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
