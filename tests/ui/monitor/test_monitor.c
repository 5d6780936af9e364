/* Draws constructed counters on a terminal that goes nowhere, and reads the cells back. */
#include <math.h>
#include <stdio.h>

#include "engine/profile/block.h"
#include "engine/profile/counters.h"
#include "engine/profile/requests.h"
#include "kernels/quant/quant.h"
#include "tests/support/null_screen.h"
#include "tests/support/unit.h"
#include "ui/monitor/monitor.h"

enum {
    MILLISECOND = 1000000,
    LAYERS = 2,
};

static struct {
    struct profile *profile;
    struct monitor *monitor;
    size_t threads;
    double now;
} rig;

static void start(size_t threads, const char *server)
{
    struct profile_setup setup = {
        .model = "model",
        .format = "Q8_0",
        .isa = "avx2",
        .best_isa = "avx2",
        .vector_bits = 256,
        .threads = threads,
        .usable_cores = size_min(threads, 96),
        .layers = threads ? LAYERS : 0,
        .weight_bytes = 500000000,
        .scratch_bytes = 16000000,
        .cache_bytes = 90000000,
        .cpu = "Some \033[2J CPU",
        .governor = "powersave",
        .l3_bytes = 32000000,
        .compiler = "cc 1.0",
        .flags = "-O2 -g",
    };
    snprintf(setup.server, sizeof setup.server, "%s", server);
    snprintf(setup.drafter, sizeof setup.drafter, "%s", threads ? "little Q8_0" : "");
    rig.threads = threads;
    rig.profile = profile_create(threads, setup.layers);
    profile_publish(rig.profile, &setup);
    rig.monitor = monitor_create(rig.profile);
}

static int stop(void **state)
{
    (void)state;
    monitor_destroy(rig.monitor);
    profile_destroy(rig.profile);
    return 0;
}

/* Even threads work all through it, and odd ones for half of it. It reads 10 GB/s of its time. */
static void dispatch(enum profile_phase phase, size_t layer, enum profile_op op, uint64_t ms)
{
    uint64_t began = counter_read(&rig.profile->tally->counted_until);
    uint64_t time = ms * MILLISECOND;
    struct profile_zone zone = {rig.profile,
                                phase,
                                layer,
                                op,
                                .bytes = 10 * time,
                                .formats = 1U << QUANT_Q8_0,
                                .operations = (op == OP_LOGITS ? 60 : 20) * time};
    for (size_t thread = 0; thread < rig.threads; thread++)
        profile_count_work(&zone, thread, (struct interval){0, thread % 2 ? time / 2 : time},
                           thread % 2 ? time / 4 : 0, (int)thread + 1000);
    profile_count_dispatch(&zone, rig.threads, (struct interval){began, began + time}, 0);
}

/* A token takes 100 ms: 2 x (8 + 32) in the layers, and 20 for the logits. */
static void decode(size_t tokens)
{
    for (size_t token = 0; token < tokens; token++) {
        for (size_t layer = 1; rig.threads > 0 && layer <= LAYERS; layer++) {
            dispatch(PHASE_DECODE, layer, OP_QKV, 8);
            dispatch(PHASE_DECODE, layer, OP_FFN_DOWN, 32);
        }
        if (rig.threads > 0) {
            dispatch(PHASE_DECODE, 0, OP_LOGITS, 20);
            profile_count_tokens(rig.profile, PHASE_DECODE, 1);
        }
        profile_count_reply_token(rig.profile, (struct profile_token){0.1, 50 + token, false});
        rig.now += 0.1;
        monitor_refresh(rig.monitor, true, rig.now);
    }
}

static void begin_reply(void)
{
    profile_begin_reply(rig.profile);
    profile_count_prompt(rig.profile, 50, 10);
    if (rig.threads > 0) {
        dispatch(PHASE_PREFILL, 1, OP_ATTENTION, 400);
        profile_count_tokens(rig.profile, PHASE_PREFILL, 40);
    }
    profile_count_reply_token(rig.profile, (struct profile_token){0.5, 50, true});
}

static void reply(size_t tokens)
{
    begin_reply();
    decode(tokens);
    profile_end_reply(rig.profile);
}

static void obey(const char *words)
{
    struct error error;
    assert_succeeds(monitor_command(rig.monitor, words, &error), &error);
}

static bool press(enum key_kind kind)
{
    return monitor_press(rig.monitor, (struct key){.kind = kind});
}

static const char *draw(int height, int width, enum monitor_form form)
{
    monitor_refresh(rig.monitor, false, rig.now);
    return null_screen_draw(rig.monitor, height, width, form);
}

/* As enlarged in a chat of 80 by 24. */
static const char *show(const char *words)
{
    obey(words);
    return draw(21, 78, FORM_FULL);
}

UNIT_TEST(a_servers_requests_stand_above_its_kernels)
{
    start(2, "");
    reply(4);
    const uint64_t now = profile_now(rig.profile), ago = now - 2000 * (uint64_t)MILLISECOND;
    const struct request_list list = {
        PROFILE_REQUESTS_MAX, .queued = 5, .count = 20,
        .running = {{7, 500, 100, 400, 41, ago, ago, ago}, {8, 500, 100, 100, 0, ago, ago}, {9}}};
    profile_write_requests(rig.profile, &list);
    assert_shows(show("kernels"),
                 "20 of 64 running · 5 queued.*oldest 6 shown.* 7 decode 500 100 41 "
                 ".* 8 prefill 25% 500 100 0 .* 9 waiting .*ffn down");
    assert_true(isfinite(monitor_deadline(rig.monitor)));
    for (int height = 1; height < 12; height++)
        draw(height, 30, FORM_ALONE);
}

UNIT_TEST(the_overview_has_the_speed_kernels_threads_and_advice)
{
    start(2, "");
    assert_shows(show("on"), "IDLE");
    reply(5);
    const char *text = draw(21, 46, FORM_PANEL);
    assert_shows(text, "DECODE 10.0 tok/s · 100 ms/tok · p99 100 ms");
    assert_shows(text, "ffn down 48.0 48% █+ 10.0 .*logits 15.0 15%.*wait 25.0 25%");
    assert_shows(text, "0 1000 100% 0% ▇.* 1 1001 50% 50% [▃▄]");
    assert_shows(text, "Too short a run to judge \n Ask for a longer reply");
    assert_shows(draw(3, 78, FORM_STRIP), "work 75% · wait 25% · ffn down 48%.*Too short");
}

UNIT_TEST(kernels_have_every_figure_and_can_be_sorted)
{
    start(2, "");
    reply(5);
    const char *text = show("kernels");
    assert_shows(text, "ffn down 48.0 48% █+ 48% 10.0 20.0 10 \nlogits 15.0 15% [^ ]+ 63% ");
    assert_shows(text, "other 0 0% 100%");
    assert_shows(text, "ffn down 32.0 48.0 64.0 16.0 2 256 Q8_0 multiply_avx2");
    assert_shows(show("compute"), "calls \nlogits 15.0 15% [^ ]+ 15% 10.0 60.0 5");
    assert_shows(show("name"), "\nffn down [^\n]*\nlogits [^\n]*\nqkv [^\n]*\nwait");
}

UNIT_TEST(the_tree_has_inclusive_and_exclusive_times)
{
    start(2, "");
    reply(5);
    assert_shows(show("tree"), "decode 100 0 100%.*├ feed-forward 64.0 16.0 64%[^\n]*\n"
                               "│ └ ffn down 48.0 48.0 48%");
    assert_shows(show("layers"), "layer 0 40.0 10.0 40%[^\n]*\n├ layer 1 40.0");
    assert_shows(show("expanded"), "layer 1 [^\n]*\n│ ├ qkv 6.00 6.00 6%");
}

UNIT_TEST(phases_and_windows_are_kept_apart)
{
    start(2, "");
    reply(100);
    reply(20);
    assert_shows(show("tokens reply"), "last reply.* 20 tokens");
    assert_shows(show("run"), "whole run.* 120 tokens.*First token 500 ms on average");
    assert_shows(show("recent"), "last [456]\\.[0-9]+ s.* [456][0-9] tokens");
    const char *text = show("kernels reply prefill");
    assert_shows(text, "PREFILL 100 tok/s · 40 tok · 400 ms.*attention 300 75%");
    assert_null(strstr(text, "logits"));
}

UNIT_TEST(tokens_show_depth_first_token_drafts_and_memory)
{
    start(2, "");
    begin_reply();
    decode(40);
    profile_count_drafts(rig.profile, 12, 12, 2);
    profile_set_cache_use(rig.profile, 3000000);
    profile_end_reply(rig.profile);
    const char *text = show("tokens");
    assert_shows(text, "median 100 ms.*drafter little Q8_0.*drafted 12 · accepted 12 · gain 1.50x");
    assert_shows(text, "50-69 100 ms 100 ms.*70-89 100 ms");
    assert_shows(text, "First token 500 ms.*prefill 400 ms 80%.*50 prompt tokens · 10 reused");
    assert_shows(text, "weights 500 MB.*cache 3.0 MB.*scratch 16 MB");
}

UNIT_TEST(the_roofline_appears_when_the_ceilings_do)
{
    start(2, "");
    reply(5);
    assert_shows(show("roofline"), "not known yet");
    assert_true(isfinite(monitor_deadline(rig.monitor)));
    profile_set_ceilings(rig.profile,
                         (struct profile_ceilings){20000000000, 90000000000, 400000000000, 1});
    const char *text = show("roofline");
    assert_shows(text, "memory 20.0 GB/s · integers 400 Gop/s.*● logits.*● ffn down, qkv.*op/byte");
    assert_shows(text, "1 ffn down 50% [^ ]+ memory 10.0 20.0 2.00.*computed from tensor sizes");
    assert_true(isinf(monitor_deadline(rig.monitor)));
}

UNIT_TEST(the_summary_fits_and_its_text_is_harmless)
{
    start(2, "");
    reply(5);
    const char *text = show("summary");
    assert_shows(text, "our kernels 375 ms 75%.*waiting 125 ms 25%.*active on average 1.50 of 2");
    assert_shows(text, "perfect threading 1.33x.*Some �\\[2J CPU.*powersave.*cc 1.0.*-O2 -g");
}

static size_t count_in(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text += strlen(part))
        count++;
    return count;
}

UNIT_TEST(all_of_192_threads_are_in_the_heat_map_and_can_be_scrolled_to)
{
    start(192, "");
    reply(12);
    const char *text = draw(21, 46, FORM_PANEL);
    assert_int_equal(count_in(text, "▇▃") + count_in(text, "▇▄"), 192 / 2);
    assert_shows(text, "ffn down.*192 threads.*Too many threads.*Try -t 96");
    assert_shows(draw(3, 78, FORM_STRIP), "Too many threads · Try -t 96 F3");
    assert_shows(show("full advice"), "1. Too many threads \n 192 threads share 96 cores");
    assert_shows(show("threads"), "\n160 .* 1 1001 0 50% 25% 25% [0-9.]+% 0 [0-9]+ 0% [▃▄].*PgDn");
    assert_true(press(PRESS_BOTTOM));
    assert_shows(draw(21, 78, FORM_FULL), "thread cpu node.* 191 1191 .*PgUp");
}

UNIT_TEST(a_server_shows_only_what_can_be_measured)
{
    start(0, "example.test");
    reply(5);
    const char *text = show("kernels");
    assert_shows(text,
                 "DECODE 10.0 tok/s.*median 100 ms.*First token 500 ms.*not visible.*example");
    assert_null(strstr(text, "Memory"));
    assert_shows(draw(3, 78, FORM_STRIP), "10.0 tok/s.*first token 500 ms.*not visible");
}

UNIT_TEST(it_wants_turns_only_while_it_shows_a_running_reply)
{
    start(2, "");
    draw(21, 46, FORM_PANEL);
    assert_true(isinf(monitor_deadline(rig.monitor)));
    begin_reply();
    decode(1);
    assert_true(isfinite(monitor_deadline(rig.monitor)));
    obey("off");
    assert_true(isinf(monitor_deadline(rig.monitor)));
    obey("freeze");
    decode(9);
    assert_true(isinf(monitor_deadline(rig.monitor)));
    assert_shows(show("tokens"), "FROZEN.* 1 token");
    assert_shows(show("live"), "this reply.* 10 tokens");
    monitor_end(rig.monitor);
    assert_shows(show("tokens"), "last reply");
    rig.now += 60;
    assert_false(monitor_refresh(rig.monitor, false, rig.now));
    assert_true(isinf(monitor_deadline(rig.monitor)));
}

UNIT_TEST(a_strip_grows_for_a_view_and_a_wrong_word_changes_nothing)
{
    start(2, "");
    draw(3, 78, FORM_STRIP);
    assert_false(press(PRESS_PAGE_UP));
    obey("run freeze");
    assert_int_equal(monitor_mode(rig.monitor), MONITOR_ON);
    assert_true(press(PRESS_F4));
    assert_int_equal(monitor_mode(rig.monitor), MONITOR_FULL);
    struct error error;
    assert_false(monitor_command(rig.monitor, "off sideways", &error));
    assert_contains(error.message, "'sideways'");
    assert_contains(error.message, "roofline");
    assert_int_equal(monitor_mode(rig.monitor), MONITOR_FULL);
    obey("");
    assert_int_equal(monitor_mode(rig.monitor), MONITOR_OFF);
}

UNIT_TEST(every_word_draws_within_any_area)
{
    static const int sizes[][2] = {{1, 1}, {3, 9}, {9, 30}, {21, 46}, {21, 78}, {47, 198}};
    start(11, "");
    profile_set_ceilings(rig.profile, (struct profile_ceilings){1, 1, UINT64_MAX, 1});
    reply(3);
    for (size_t word = 0; choices_word(word); word++) {
        obey(choices_word(word));
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            draw(sizes[i][0], sizes[i][1], FORM_STRIP);
            const char *text = draw(sizes[i][0], sizes[i][1], FORM_FULL);
            assert_true(!strstr(text, " nan") && !strstr(text, " inf"));
        }
    }
}

#define TEST(name) cmocka_unit_test_teardown(name, stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_servers_requests_stand_above_its_kernels, stop),
        TEST(the_overview_has_the_speed_kernels_threads_and_advice),
        TEST(kernels_have_every_figure_and_can_be_sorted),
        TEST(the_tree_has_inclusive_and_exclusive_times),
        TEST(phases_and_windows_are_kept_apart),
        TEST(tokens_show_depth_first_token_drafts_and_memory),
        TEST(the_roofline_appears_when_the_ceilings_do),
        TEST(the_summary_fits_and_its_text_is_harmless),
        TEST(all_of_192_threads_are_in_the_heat_map_and_can_be_scrolled_to),
        TEST(a_server_shows_only_what_can_be_measured),
        TEST(it_wants_turns_only_while_it_shows_a_running_reply),
        TEST(a_strip_grows_for_a_view_and_a_wrong_word_changes_nothing),
        TEST(every_word_draws_within_any_area),
    };
    return cmocka_run_group_tests(tests, null_screen_open, null_screen_close);
}
