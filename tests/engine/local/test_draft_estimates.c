/* The parts of drafting that need no model. */
#include <math.h>

#include "engine/base/common.h"
#include "engine/local/drafter.h"
#include "tests/support/unit.h"

static struct lookup_match find(const char *letters, size_t near)
{
    int32_t tokens[128];
    size_t count = strlen(letters);
    for (size_t i = 0; i < count; i++)
        tokens[i] = (unsigned char)letters[i];
    return lookup_find(tokens, count, near);
}

UNIT_TEST(the_longest_repeated_ending_gives_the_draft)
{
    assert_int_equal(find("a", SIZE_MAX).length, 0);
    assert_int_equal(find("abcd", SIZE_MAX).length, 0);
    struct lookup_match match = find("abcX.bcY.abc", SIZE_MAX);
    assert_true(match.next == 3 && match.length == 3);
    match = find("zzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzz", SIZE_MAX);
    assert_true(match.next == 49 && match.length == LOOKUP_LENGTH_MAX);
}

UNIT_TEST(among_equals_the_one_near_the_copying_wins)
{
    assert_int_equal(find("1aX2aY3aZ4a", SIZE_MAX).next, 8);
    assert_int_equal(find("1aX2aY3aZ4a", 4).next, 5);
    assert_int_equal(find("1aX2aY3aZ4a", 0).next, 2);
}

UNIT_TEST(an_acceptance_rate_follows_its_own_kind)
{
    const struct acceptance_rates first = acceptance_start();
    struct acceptance_rates acceptance = first;
    enum draft_kind sure = acceptance_lookup_kind(LOOKUP_LENGTH_MAX),
                    unsure = acceptance_model_kind(0.01F);
    for (int i = 0; i < 400; i++) {
        acceptance_count(&acceptance, sure, i % 4 == 0);
        acceptance_count(&acceptance, unsure, false);
    }
    assert_true(fabs(acceptance.rates[sure] - 0.25) < 0.03);
    assert_true(acceptance.rates[unsure] < 0.01 && acceptance.rates[DRAFT_KIND_MODEL_ANY] < 0.01);
    assert_true(acceptance.rates[acceptance_lookup_kind(1)] ==
                first.rates[acceptance_lookup_kind(1)]);
}

/* The passes in which a draft model runs, if it pays above a rate of 0.2 and is right in `right` of
 * four. */
static size_t count_runs(struct acceptance_rates *acceptance, size_t passes, size_t right)
{
    size_t runs = 0;
    for (size_t i = 0; i < passes; i++) {
        if (acceptance->rates[DRAFT_KIND_MODEL_ANY] > 0.2)
            acceptance_count(acceptance, DRAFT_KIND_MODEL, runs++ % 4 < right);
        else
            acceptance_skip_model(acceptance);
    }
    return runs;
}

UNIT_TEST(a_useless_draft_model_is_tried_ever_less_often)
{
    struct acceptance_rates acceptance = acceptance_start();
    assert_in_range(count_runs(&acceptance, 500, 0), 20, 35);
    assert_in_range(count_runs(&acceptance, 4000, 0), 1, 12);
    assert_in_range(count_runs(&acceptance, 1000, 3), 700, 1000);
    /* Having paid for a while, it is again dropped for only a short time. */
    assert_in_range(count_runs(&acceptance, 200, 0), 150, 199);
    assert_true(count_runs(&acceptance, 100, 3) > 50);
}

UNIT_TEST(a_draft_models_draw_is_preferred_only_while_it_is_right_more_often)
{
    struct acceptance_rates acceptance = acceptance_start();
    assert_true(acceptance.draw_advantage < 0);
    for (int i = 0; i < 40; i++)
        acceptance_count_draw(&acceptance, i % 2 == 0, i % 4 == 1);
    assert_true(acceptance.draw_advantage > 0);
    for (int i = 0; i < 40; i++)
        acceptance_count_draw(&acceptance, i % 4 == 1, i % 2 == 0);
    assert_true(acceptance.draw_advantage < 0);
}

/* Runs passes of 1 to 16 rows, on a machine where the first `free_rows` cost as much as one. Every
 * seventh is held up. */
static struct pass_cost learn(size_t free_rows)
{
    struct pass_cost cost = {0};
    for (size_t i = 0; i < 300; i++) {
        size_t rows = pass_cost_wants_plain(&cost) ? 1 : 1 + i * 5 % 16;
        double seconds = 0.05 * fmax((double)rows / (double)free_rows, 1);
        pass_cost_count(&cost, rows, rows - 1, i % 7 == 0 ? 10 * seconds : seconds);
    }
    return cost;
}

UNIT_TEST(the_cost_of_a_pass_is_learnt_through_noise)
{
    const struct pass_cost memory_bound = learn(8), compute_bound = learn(1);
    assert_in_range(1000 * pass_cost_seconds(&memory_bound, 1), 48, 56);
    assert_in_range(1000 * pass_cost_seconds(&memory_bound, 4), 48, 62);
    assert_in_range(1000 * pass_cost_seconds(&memory_bound, 16), 90, 115);
    assert_in_range(1000 * pass_cost_seconds(&compute_bound, 4), 180, 220);
    assert_in_range(1000 * pass_cost_seconds(&compute_bound, 16), 720, 880);
}

UNIT_TEST(a_plain_pass_is_wanted_at_first_and_now_and_then)
{
    struct pass_cost cost = {0};
    size_t plain = 0;
    assert_true(pass_cost_wants_plain(&cost));
    for (size_t i = 0; i < 1000; i++) {
        size_t drafts = pass_cost_wants_plain(&cost) ? 0 : 7;
        plain += drafts == 0;
        pass_cost_count(&cost, 1 + drafts, drafts, 1);
    }
    assert_in_range(plain, 10, 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_longest_repeated_ending_gives_the_draft),
        cmocka_unit_test(among_equals_the_one_near_the_copying_wins),
        cmocka_unit_test(an_acceptance_rate_follows_its_own_kind),
        cmocka_unit_test(a_useless_draft_model_is_tried_ever_less_often),
        cmocka_unit_test(a_draft_models_draw_is_preferred_only_while_it_is_right_more_often),
        cmocka_unit_test(the_cost_of_a_pass_is_learnt_through_noise),
        cmocka_unit_test(a_plain_pass_is_wanted_at_first_and_now_and_then),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
