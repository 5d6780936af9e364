#include "tests/support/unit.h"
#include "ui/screen/layout.h"

enum {
    MAX_ROWS = 30,
    MAX_COLUMNS = 110,
};

static void assert_tiles(struct area screen, enum monitor_mode mode, size_t input_rows)
{
    struct screen_layout layout = layout_plan(screen, mode, input_rows);
    const struct area panes[] = {layout.title, layout.transcript, layout.divider,
                                 layout.panel, layout.strip_rule, layout.strip,
                                 layout.rule,  layout.input_line, layout.status};
    bool used[MAX_ROWS][MAX_COLUMNS] = {0};
    for (const struct area *pane = panes; pane < panes + COUNT_OF(panes); pane++) {
        assert_true(pane->top >= 0 && pane->height >= 0 && pane->left >= 0 && pane->width >= 0);
        assert_true(pane->top + pane->height <= screen.height);
        assert_true(pane->left + pane->width <= screen.width);
        for (int row = pane->top; row < pane->top + pane->height; row++) {
            assert_null(memchr(&used[row][pane->left], true, (size_t)pane->width));
            memset(&used[row][pane->left], true, (size_t)pane->width);
        }
    }
    assert_true(layout.input_line.height > 0 && layout.input_line.width > 0);
    assert_true(screen.height == 1 || mode == MONITOR_FULL || layout.transcript.height > 0);
}

UNIT_TEST(panes_fit_every_size_and_never_overlap)
{
    for (int rows = 1; rows <= MAX_ROWS; rows++) {
        for (int columns = 1; columns <= MAX_COLUMNS; columns++) {
            for (enum monitor_mode mode = MONITOR_ON; mode <= MONITOR_FULL; mode++) {
                assert_tiles((struct area){0, 0, rows, columns}, mode, 1);
                assert_tiles((struct area){0, 0, rows, columns}, mode, 1000);
            }
        }
    }
}

UNIT_TEST(the_monitor_folds_under_100_columns)
{
    struct screen_layout wide = layout_plan((struct area){0, 0, 24, 100}, MONITOR_ON, 1);
    struct screen_layout narrow = layout_plan((struct area){0, 0, 24, 99}, MONITOR_ON, 1);
    assert_true(wide.panel.height > 0 && wide.strip.height == 0);
    assert_true(narrow.panel.height == 0 && narrow.strip.height > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(panes_fit_every_size_and_never_overlap),
        cmocka_unit_test(the_monitor_folds_under_100_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
