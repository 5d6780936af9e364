#include "engine/profile/block.h"
#include "engine/profile/snapshot.h"
#include "engine/profile/tree.h"
#include "tests/support/constructed_profile.h"
#include "tests/support/unit.h"

#define assert_near(value, expected) assert_float_equal((value), (expected), 1e-5)

static const uint64_t SECOND = 1000000000;

static struct profile_view *finish(struct profile *profile, enum profile_extent extent)
{
    struct profile_view *view = profile_view_take(profile, extent);
    profile_destroy(profile);
    return view;
}

static struct profile_view *view_of_two_replies(enum profile_extent extent)
{
    struct profile *profile = constructed_profile_create();
    constructed_profile_add_reply(profile);
    constructed_profile_add_reply(profile);
    return finish(profile, extent);
}

static void dispatch(struct profile *profile, struct profile_zone zone, uint64_t seconds)
{
    uint64_t start = counter_read(&profile->tally->counted_until);
    const struct interval time = {start, start + seconds * SECOND};
    profile_count_work(&zone, 0, time, 0, 0);
    profile_count_dispatch(&zone, 1, time, 0);
}

UNIT_TEST(a_window_shows_only_its_own_time_and_adds_up)
{
    const char *const names[] = {"qkv", "attention", "sample", "wait", "other"};
    const double seconds[] = {4, 1, 1, 3, 1};
    for (size_t replies = 1; replies <= 2; replies++) {
        struct profile_view *view =
            view_of_two_replies(replies == 1 ? PROFILE_LAST_REPLY : PROFILE_WHOLE_RUN);
        const struct phase_summary *decode = &view->phases[PHASE_DECODE];
        assert_int_equal(decode->row_count, COUNT_OF(names));
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            assert_near(profile_find_row(decode, names[i])->seconds, seconds[i] * (double)replies);
            assert_near(profile_find_row(decode, names[i])->share, seconds[i] / 10);
        }
        assert_near(decode->rows[1].cumulative_share, 0.5);
        assert_near(decode->rows[4].cumulative_share, 1);
        assert_int_equal(decode->tokens, 4 * replies);
        assert_int_equal(view->tokens.replies, replies);
        assert_int_equal(view->phases[PHASE_PREFILL].row_count, 0);
        profile_view_destroy(view);
    }
}

UNIT_TEST(a_kernel_has_its_names_spread_and_roof)
{
    struct profile_view *view = view_of_two_replies(PROFILE_LAST_REPLY);
    const struct kernel_row *qkv = &view->phases[PHASE_DECODE].rows[0];
    assert_string_equal(qkv->format, "Q4_K+Q6_K");
    assert_string_equal(qkv->kernel, "multiply_avx2");
    assert_true(qkv->calls == 1 && qkv->threads_used == 2 && qkv->vector_bits == 256);
    assert_near(qkv->least_seconds, 2);
    assert_near(qkv->most_seconds, 6);
    assert_near(qkv->deviation_seconds, 2);
    assert_near(qkv->intensity, 2);
    assert_int_equal(qkv->roof, ROOF_MEMORY);
    assert_near(qkv->of_roof, 1.0 / 3);

    const struct kernel_row *attention = profile_find_row(&view->phases[PHASE_DECODE], "attention");
    assert_string_equal(attention->format, "F16");
    assert_int_equal(attention->roof, ROOF_COMPUTE);
    assert_near(attention->of_roof, 0.8);

    view->setup.l3_bytes = view->setup.weight_bytes;
    profile_view_derive(view);
    assert_int_equal(qkv->roof, ROOF_CACHE);
    assert_near(qkv->of_roof, 1.0 / 12);

    view->ceilings = (struct profile_ceilings){0};
    profile_view_derive(view);
    assert_int_equal(qkv->roof, ROOF_NONE);
    assert_near(view->phases[PHASE_DECODE].speedup_at_roof, 0);
    profile_view_destroy(view);
}

UNIT_TEST(the_metrics_follow_their_formulas)
{
    struct profile_view *view = view_of_two_replies(PROFILE_LAST_REPLY);
    const struct phase_summary *decode = &view->phases[PHASE_DECODE];
    assert_near(decode->average_active_threads, 1.2);
    assert_near(decode->activity_ratio, 0.6);
    assert_near(decode->affinity_stability, 0.8);
    assert_near(decode->speedup_perfect_threading, 10.0 / 6);
    assert_near(decode->speedup_perfect_balance, 10.0 / 7);
    assert_near(decode->speedup_at_roof, 10 / 7.8);
    assert_int_equal(decode->kernels_for_most_gain, 1);
    assert_near(decode->operations_per_second * 1e-9, 0.48);
    assert_near(decode->kernel_seconds, 5);
    assert_near(decode->wait_seconds, 3);
    assert_near(decode->rest_seconds, 2);

    const struct thread_row *second = &view->threads[PHASE_DECODE][1];
    assert_int_equal(view->threads[PHASE_DECODE][0].cpu, 4);
    assert_int_equal(second->migrations, 1);
    assert_near(second->work_seconds, 3);
    assert_near(second->spin_seconds, 1);
    assert_near(second->sleep_seconds, 6);
    assert_near(second->finished_last, 0.5);
    profile_view_destroy(view);
}

static void assert_tree(enum profile_grouping grouping, const struct profile_node *expected,
                        size_t count)
{
    struct profile_view *view = view_of_two_replies(PROFILE_LAST_REPLY);
    struct profile_node nodes[4 * (OP_COUNT + 1)];
    assert_true(profile_tree_capacity(view) <= COUNT_OF(nodes));
    assert_int_equal(profile_tree(view, PHASE_DECODE, grouping, nodes), count);
    for (size_t i = 0; i < count; i++) {
        assert_string_equal(nodes[i].name, expected[i].name);
        assert_int_equal(nodes[i].depth, expected[i].depth);
        assert_near(nodes[i].inclusive_seconds, expected[i].inclusive_seconds);
        assert_near(nodes[i].exclusive_seconds, expected[i].exclusive_seconds);
    }
    profile_view_destroy(view);
}

UNIT_TEST(the_tree_gives_waiting_to_groups_and_the_rest_to_the_phase)
{
    static const struct profile_node by_block[] = {
        {"decode", 0, 10, 1},   {"self-attention", 1, 7, 2}, {"qkv", 2, 4, 4},
        {"attention", 2, 1, 1}, {"output", 1, 2, 1},         {"sample", 2, 1, 1}};
    static const struct profile_node by_layer[] = {
        {"decode", 0, 10, 1}, {"layer 0", 1, 6, 2},   {"qkv", 2, 4, 4},
        {"layer 1", 1, 1, 0}, {"attention", 2, 1, 1}, {"outside layers", 1, 2, 1},
        {"sample", 2, 1, 1}};
    assert_tree(GROUP_BY_BLOCK, by_block, COUNT_OF(by_block));
    assert_tree(GROUP_BY_LAYER, by_layer, COUNT_OF(by_layer));
}

UNIT_TEST(latencies_are_ranked_and_banded_by_depth)
{
    struct profile *profile = profile_create(0, 0);
    profile_begin_reply(profile);
    profile_count_prompt(profile, 30, 10);
    profile_count_reply_token(profile, (struct profile_token){2, 30, true});
    for (size_t i = 200; i > 0; i--)
        profile_count_reply_token(profile, (struct profile_token){(double)i, 100 + i, false});
    struct profile_view *view = finish(profile, PROFILE_WHOLE_RUN);
    const struct token_summary *tokens = &view->tokens;
    assert_true(view->running && tokens->reused_tokens == 10 && tokens->reply_tokens == 201);
    assert_near(tokens->latency.median, 100);
    assert_near(tokens->latency.p99, 198);
    assert_near(tokens->recent[tokens->recent_count - 1], 1);
    assert_int_equal(tokens->band_count, 8);
    assert_true(tokens->bands[7].least_depth == 276 && tokens->bands[7].most_depth == 300);
    assert_near(tokens->bands[7].median, 188);

    /* With no threads, as for a server, the tokens are all that is known of the phases. */
    assert_near(tokens->first_token_parts[FIRST_REST], 2);
    assert_near(view->phases[PHASE_PREFILL].tokens_per_second, 10);
    assert_true(view->phases[PHASE_DECODE].tokens == 200 &&
                view->phases[PHASE_DECODE].row_count == 0);
    profile_view_destroy(view);
}

UNIT_TEST(only_the_latest_latencies_are_kept)
{
    struct profile *profile = profile_create(0, 0);
    for (size_t i = 0; i < PROFILE_TOKEN_RING + 10; i++)
        profile_count_reply_token(profile, (struct profile_token){1, i, false});
    struct profile_view *view = finish(profile, PROFILE_WHOLE_RUN);
    assert_int_equal(view->tokens.latency.tokens, PROFILE_TOKEN_RING);
    assert_int_equal(view->tokens.latency.least_depth, 10);
    profile_view_destroy(view);
}

UNIT_TEST(the_first_token_is_split_into_its_parts)
{
    struct profile *profile = profile_create(1, 1);
    dispatch(profile, (struct profile_zone){.profile = profile, .op = OP_TOKENIZE}, 1);
    dispatch(profile, (struct profile_zone){.profile = profile, .op = OP_QKV, .blas = true}, 4);
    profile_count_reply_token(profile, (struct profile_token){7, 0, true});
    struct profile_view *view = finish(profile, PROFILE_WHOLE_RUN);
    assert_near(view->tokens.first_token_parts[FIRST_TOKENIZE], 1);
    assert_near(view->tokens.first_token_parts[FIRST_PREFILL], 4);
    assert_near(view->tokens.first_token_parts[FIRST_REST], 2);
    assert_near(view->phases[PHASE_PREFILL].blas_seconds, 4);
    assert_string_equal(view->phases[PHASE_PREFILL].rows[0].kernel, "cblas_sgemm");
    profile_view_destroy(view);
}

UNIT_TEST(a_draft_model_counts_as_one_role_and_refused_drafts_as_no_tokens)
{
    struct profile *profile = profile_create(1, 1);
    struct profile *drafting = profile_create_drafting(profile);
    dispatch(profile, (struct profile_zone){drafting, PHASE_DECODE, 30, .op = OP_QKV}, 2);
    profile_count_tokens(drafting, PHASE_DECODE, 100);
    profile_count_tokens(profile, PHASE_DECODE, 6);
    profile_count_drafts(profile, 5, 3, 1.5);
    profile_count_drafts(profile, 0, 0, -0.5);
    profile_destroy(drafting);
    struct profile_view *view = finish(profile, PROFILE_WHOLE_RUN);
    assert_string_equal(view->phases[PHASE_DECODE].rows[0].name, "draft");
    assert_int_equal(view->phases[PHASE_DECODE].tokens, 4);
    assert_near(view->tokens.drafting_gain, 1.5);
    profile_view_destroy(view);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_window_shows_only_its_own_time_and_adds_up),
        cmocka_unit_test(a_kernel_has_its_names_spread_and_roof),
        cmocka_unit_test(the_metrics_follow_their_formulas),
        cmocka_unit_test(the_tree_gives_waiting_to_groups_and_the_rest_to_the_phase),
        cmocka_unit_test(latencies_are_ranked_and_banded_by_depth),
        cmocka_unit_test(only_the_latest_latencies_are_kept),
        cmocka_unit_test(the_first_token_is_split_into_its_parts),
        cmocka_unit_test(a_draft_model_counts_as_one_role_and_refused_drafts_as_no_tokens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
