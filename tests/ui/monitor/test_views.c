/* The timeline and the experts, drawn from constructed tokens. */
#include "tests/support/constructed_token.h"
#include "tests/support/null_screen.h"
#include "tests/support/unit.h"

enum { LAYERS = 30 };

static struct profile *profile;
static struct monitor *monitor;

static void start(size_t threads, size_t experts, struct constructed_token token)
{
    profile = profile_create_with_experts(threads, LAYERS, experts);
    profile_publish(profile, &(struct profile_setup){0});
    monitor = monitor_create(profile);
    constructed_token_add(profile, token);
}

static int stop(void **state UNUSED)
{
    monitor_destroy(monitor);
    profile_destroy(profile);
    return 0;
}

/* As enlarged in a chat of 80 by 24. */
static const char *show(const char *words)
{
    struct error error;
    assert_succeeds(monitor_command(monitor, words, &error), &error);
    monitor_refresh(monitor, false, 0);
    return null_screen_draw(monitor, 21, 78, FORM_FULL);
}

UNIT_TEST(two_threads_have_a_lane_each_in_the_token_and_in_a_layer)
{
    start(2, 0, (struct constructed_token){77, 1, 12, .late_us = 400});
    const char *text = show("full threads");
    assert_shows(text, "One token · 12.7 ms · 62 kernels · depth 77 · thread 1 late by 200 us");
    assert_shows(text, "\n layer 0 [0-9 ]+▼12 .*▏0 ▏2 ms ▏4 ms");
    assert_shows(text, "Layer 12, the slowest · 800 us · from 4.80 ms \nkernel qkv ffn down work \n"
                       " 0 (▇){33}(·){33} 50% \n 1 (▇){66} 100% \n ▏0 ▏200 us");
    assert_shows(text, "q qkv d ffn down L logits m emit ▇ works ▃ partly · waits.*preempt");
}

UNIT_TEST(keys_and_words_move_through_the_layers)
{
    start(2, 0, (struct constructed_token){0, 1, 28, .late_us = 400});
    show("full threads");
    assert_true(monitor_press(monitor, (struct key){.kind = PRESS_BRANCH_RIGHT}));
    assert_shows(show("full"), "▼29.*Layer 29 · 400 us");
    assert_true(monitor_press_alone(monitor, (struct key){PRESS_EDIT, .text = span_of("]")}));
    assert_shows(show("full"), "The output · 300 us.*kernel logits emit");
    assert_true(monitor_press_alone(monitor, (struct key){PRESS_EDIT, .text = span_of("]")}));
    assert_shows(show("full"), "Layer 0 ·");
    assert_shows(show("kernels layer 7 run"), "whole run.*Layer 7 ·");
    assert_shows(show("layer"), "Layer 28, the slowest");
    struct error error;
    assert_false(monitor_command(monitor, "layer 30", &error));
    assert_contains(error.message, "no layer 30");
    show("on");
    assert_false(monitor_press(monitor, (struct key){.kind = PRESS_BRANCH_RIGHT}));
}

UNIT_TEST(among_192_threads_the_late_and_the_idle_one_stand_out)
{
    start(192, 0, (struct constructed_token){0, 137, 3, 400, .absent_thread = 50});
    const char *text = show("full threads");
    assert_shows(text, "thread 137 late by 398 us.*Layer 3.* 128-191 (▇){32}(▁){32} 51% \n"
                       "late 137 (▇){64} 100% \n idle 50 (·){64} 0% \n.*waits");
    for (int size = 1; size < 58; size += 4)
        assert_null(strstr(null_screen_draw(monitor, size, 3 * size, FORM_ALONE), "nan"));
}

UNIT_TEST(experts_show_their_use_and_balance_by_layer)
{
    start(2, 8, (struct constructed_token){0});
    for (size_t route = 0; route < 16; route++) {
        profile_count_route(profile, PHASE_DECODE, 2, route % 8);
        profile_count_route(profile, PHASE_DECODE, 3, route % 2 ? 5 : 6);
        profile_count_route(profile, PHASE_PREFILL, 4, 0);
    }
    assert_shows(show("full advice next"),
                 "5.00 of 8 experts used · balance 6[23]% · mean of 2 layers · least even: 2.*"
                 " 1 8 100% #0 1[23]% (▇▇▇ ){8}\n 2 2 25% #5 50% (··· ){5}▇▇▇ ▇▇▇ ··· \n \n");
}

UNIT_TEST(the_keys_pass_by_the_experts_of_a_dense_model)
{
    start(2, 0, (struct constructed_token){0});
    assert_null(strstr(show("full advice next"), "xperts"));
    assert_shows(show("experts"), "not a mixture");
}

#define TEST(name) cmocka_unit_test_teardown(name, stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(two_threads_have_a_lane_each_in_the_token_and_in_a_layer),
        TEST(keys_and_words_move_through_the_layers),
        TEST(among_192_threads_the_late_and_the_idle_one_stand_out),
        TEST(experts_show_their_use_and_balance_by_layer),
        TEST(the_keys_pass_by_the_experts_of_a_dense_model),
    };
    return cmocka_run_group_tests(tests, null_screen_open, null_screen_close);
}
