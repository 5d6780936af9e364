#include "tests/support/unit.h"

#include "engine/chat/reply_parser.h"
#include "engine/tokenizer/vocabulary.h"
#include "tests/support/reply_log.h"
#include "tests/support/small_vocabulary.h"

enum {
    OPEN = SMALL_NOTE,
    CLOSE = SMALL_LONG,
};

static void assert_layout(const char *text, struct reply_layout layout, const char *reasoning,
                          const char *answer, bool open)
{
    if (!span_equals(reply_reasoning(text, layout), reasoning) ||
        strcmp(text + layout.answer_start, answer) != 0 || layout.reasoning_open != open)
        fail_msg("'%s' has the reasoning '%.*s' and the answer '%s'", text,
                 SPAN_ARGUMENTS(reply_reasoning(text, layout)), text + layout.answer_start);
}

static void assert_parts(const char *text, const char *reasoning, const char *answer, bool open)
{
    assert_layout(text, reply_parse(span_of(text)), reasoning, answer, open);
}

static void assert_log(struct reply_log *log, const char *text, const char *kinds)
{
    assert_string_equal(buffer_text(&log->text), text);
    assert_string_equal(buffer_text(&log->kinds), kinds);
    reply_log_free(log);
}

UNIT_TEST(reasoning_opens_only_at_the_start)
{
    assert_parts("\n<think>\nhm\n</think>\n\nYes. </think>", "hm", "Yes. </think>", false);
    assert_parts("<think>hm </thi", "hm </thi", "", true);
    assert_parts("<think></think>", "", "", false);
    assert_parts("<think>a<think>b<</think>c", "a<think>b<", "c", false);
    assert_parts(" a <think>b</think>", "", " a <think>b</think>", false);
    assert_parts("<thinker>", "", "<thinker>", false);
    assert_parts("", "", "", false);
}

UNIT_TEST(each_syntax_is_closed_by_its_own_marker)
{
    assert_parts("[THINK]a</think>b[/THINK] c", "a</think>b", "c", false);
    assert_parts("<think>a[/THINK]b", "a[/THINK]b", "", true);
    assert_parts("a[/THINK]b", "a", "b", false);
}

UNIT_TEST(a_lone_closing_marker_makes_reasoning_of_the_text_before_it)
{
    assert_parts("hm</think>Paris", "hm", "Paris", false);
    assert_parts("hm</think>", "hm", "", false);
    assert_parts("Use `a`. </think>\n\nParis", "Use `a`.", "Paris", false);
    assert_parts("</think>\n\nParis", "", "Paris", false);
    assert_parts("```\na\n```\n</think>\r\nParis", "```\na\n```", "Paris", false);
    assert_parts("A stray ` tick\n</think>\nParis", "A stray ` tick", "Paris", false);
    assert_parts("Say \"hi\"</think>\nhi", "Say \"hi\"", "hi", false);
}

UNIT_TEST(an_answer_may_quote_a_marker)
{
    const char *const answers[] = {
        "It ends with `</think>`.",
        "It ends with ``a ` </think>\n``",
        "`</think>` ends it",
        "The tag </think> ends it.",
        "It ends with </think>\nas you see.",
        "It ends with </think>",
        "The tag:</think>.",
        "Write \"</think>\".",
        "Write “</think>” there",
        "用「</think>」结束",
        "**</think>** ends it",
        "```\n</think>\n```",
        "````\n```\n</think>\n```\n````",
        "~~~xml\n</think>\n~~~",
        "Like so.\n\n    </think>\n",
        "- </think>\n",
        "`<think>` opens, and\n</think>\ncloses",
        "Use [THINK] and [/THINK].",
        "Use `[/THINK]`",
    };
    for (size_t i = 0; i < COUNT_OF(answers); i++)
        assert_parts(answers[i], "", answers[i], false);
}

UNIT_TEST(reasoning_may_quote_its_closing_marker)
{
    assert_parts("<think>Is `</think>` it?</think>Yes", "Is `</think>` it?", "Yes", false);
    assert_parts("<think>Say \"a\"</think>\"a\"", "Say \"a\"", "\"a\"", false);
    assert_parts("<think>A stray `</think>b", "A stray `", "b", false);
    assert_parts("<think>```\ncut</think>b", "```\ncut", "b", false);
}

UNIT_TEST(only_a_possible_marker_is_held_back)
{
    struct reply_log log = {0};
    struct reply_parser parser = {.emit = reply_log_add, .context = &log};
    reply_parser_feed(&parser, TOKEN_NONE, span_of(" <thi"));
    assert_string_equal(buffer_text(&log.text), " ");
    reply_parser_feed(&parser, TOKEN_NONE, span_of("nk>\na </th"));
    assert_string_equal(buffer_text(&log.text), " <think>\na ");
    reply_parser_feed(&parser, TOKEN_NONE, span_of("ink>\nb<"));
    assert_log(&log, " <think>\na </think>\nb<", "aoooooooorrcccccccccaa");
}

UNIT_TEST(the_prompt_may_open_the_reasoning)
{
    assert_null(reply_syntax_left_open(span_of("<think>\n\n</think>\n\n")));
    struct reply_log log = {0};
    struct reply_parser parser = {.emit = reply_log_add, .context = &log};
    reply_parser_prime(&parser, reply_syntax_left_open(span_of("assistant<think>\n")));
    reply_parser_feed(&parser, TOKEN_NONE, span_of("a </think> b"));
    assert_int_equal(parser.reasoning_tokens, 1);
    assert_log(&log, "<think>\na </think> b", "oooooooorrccccccccca");
}

UNIT_TEST(a_servers_reasoning_ends_only_where_its_answer_begins)
{
    struct reply_log log = {0};
    struct reply_parser parser = {.emit = reply_log_add, .context = &log};
    reply_parser_feed_reasoning(&parser, span_of("</think>"));
    reply_parser_feed(&parser, TOKEN_NONE, span_of(""));
    reply_parser_feed_reasoning(&parser, span_of("a"));
    reply_parser_feed(&parser, TOKEN_NONE, span_of("b"));
    assert_log(&log, "<think>\n</think>a</think>\n\nb", "oooooooorrrrrrrrrcccccccccca");
}

/* The small vocabulary, with two control tokens of these spellings. */
struct marked_model {
    struct metadata metadata;
    struct tokenizer *tokenizer;
    struct reply_markers markers;
};

static void open_model(struct marked_model *model, const char *open, const char *close)
{
    struct error error;
    *model = (struct marked_model){.metadata = small_vocabulary_with("gpt-2", open, close)};
    model->tokenizer = tokenizer_create(&model->metadata, &error);
    assert_succeeds(
        model->tokenizer && reply_markers_load(&model->markers, model->tokenizer, &error), &error);
}

static void close_model(struct marked_model *model)
{
    reply_markers_free(&model->markers);
    tokenizer_destroy(model->tokenizer);
    metadata_free(&model->metadata);
}

UNIT_TEST(a_control_token_is_believed_and_its_spelling_is_not)
{
    struct marked_model model;
    open_model(&model, "[THINK]", "[/THINK]");
    struct reply_log log = {0};
    struct reply_parser parser = {&model.markers, reply_log_add, .context = &log};
    reply_parser_feed(&parser, OPEN, span_of(""));
    reply_parser_feed(&parser, 'a', span_of("[/THINK]</think> `"));
    const struct tokens *closing = reply_parser_closing_tokens(&parser);
    assert_true(closing->count == 1 && closing->ids[0] == CLOSE);
    reply_parser_feed(&parser, CLOSE, span_of(""));
    reply_parser_feed(&parser, 'a', span_of("`"));
    assert_null(reply_parser_closing_tokens(&parser));
    assert_log(&log, "<think>[/THINK]</think> `</think>`", "ooooooorrrrrrrrrrrrrrrrrrcccccccca");

    parser = (struct reply_parser){&model.markers, reply_log_add, .context = &log};
    reply_parser_feed(&parser, 'a', span_of("[THINK]a[/THINK] `"));
    assert_int_equal(log.layout.answer_start, 0);
    reply_parser_feed(&parser, CLOSE, span_of(""));
    assert_layout(log.text.data, log.layout, "[THINK]a[/THINK] `", "", false);
    reply_log_free(&log);
    close_model(&model);
}

static struct tokens encode(const struct marked_model *model, const char *prompt, const char *text)
{
    struct tokens tokens = {0};
    struct error error;
    assert_succeeds(reply_markers_encode(&model->markers, reply_syntax_left_open(span_of(prompt)),
                                         span_of(text), &tokens, &error),
                    &error);
    return tokens;
}

UNIT_TEST(a_spelled_marker_is_not_forced_right_after_a_quote)
{
    struct marked_model model;
    open_model(&model, "<think>", "</think>");
    struct reply_parser parser = {.markers = &model.markers};
    reply_parser_feed(&parser, TOKEN_NONE, span_of("[THINK]Use `"));
    assert_null(reply_parser_closing_tokens(&parser));
    reply_parser_feed(&parser, TOKEN_NONE, span_of("ls"));
    assert_non_null(reply_parser_closing_tokens(&parser));
    close_model(&model);
}

UNIT_TEST(a_replys_text_goes_back_to_the_models_control_tokens)
{
    struct marked_model model;
    open_model(&model, "[THINK]", "[/THINK]");
    assert_tokens(encode(&model, "", "<think>x\n</think> y"), OPEN, 'x', '\n', CLOSE, ' ', 'y');
    assert_tokens(encode(&model, "[THINK]", "<think>\nx</think>"), 'x', CLOSE);
    assert_tokens(encode(&model, "", "x</think>y"), 'x', CLOSE, 'y');
    assert_tokens(encode(&model, "", "`</t"), '`', '<', '/', 't');
    close_model(&model);
    open_model(&model, "<think>", "</think>");
    struct reply_parser parser = {.markers = &model.markers};
    reply_parser_feed(&parser, OPEN, span_of(""));
    const struct tokens *closing = reply_parser_closing_tokens(&parser);
    assert_int_equal(closing->count, 4);
    assert_memory_equal(closing->ids, ((int32_t[]){'\n', CLOSE, '\n', '\n'}), 4 * sizeof(int32_t));
    close_model(&model);
}

static size_t draw(uint64_t *state, size_t count)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*state >> 33) % count;
}

UNIT_TEST(the_result_does_not_depend_on_how_the_text_is_split)
{
    static const char *const pieces[] = {
        "<think>", "</think>", "[THINK]", "[/THINK]", "<", "</", "[", "think>", "THINK]", "`",
        "```",     "~~~",      "\"",      "“",        " ", "\n", ".", "a",      "é",
    };
    size_t with_reasoning = 0;
    for (uint64_t seed = 0; seed < 20000; seed++) {
        uint64_t generator = seed;
        struct buffer text = {0};
        for (size_t count = draw(&generator, 12); count > 0; count--)
            buffer_append_text(&text, pieces[draw(&generator, COUNT_OF(pieces))]);
        struct reply_log whole = reply_log_of(buffer_span(&text), SIZE_MAX);
        struct reply_log split = {0};
        struct reply_parser parser = {.emit = reply_log_add, .context = &split};
        for (size_t at = 0, size; at < text.size; at += size) {
            size = size_min(draw(&generator, 10), text.size - at);
            reply_parser_feed(&parser, TOKEN_NONE, (struct span){text.data + at, size});
        }
        reply_parser_finish(&parser);
        assert_true(reply_layouts_equal(split.layout, reply_parse(buffer_span(&text))));
        with_reasoning += split.layout.answer_start > 0;
        assert_log(&split, buffer_text(&text), buffer_text(&whole.kinds));
        reply_log_free(&whole);
        buffer_free(&text);
    }
    assert_in_range(with_reasoning, 2000, 18000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reasoning_opens_only_at_the_start),
        cmocka_unit_test(each_syntax_is_closed_by_its_own_marker),
        cmocka_unit_test(a_lone_closing_marker_makes_reasoning_of_the_text_before_it),
        cmocka_unit_test(an_answer_may_quote_a_marker),
        cmocka_unit_test(reasoning_may_quote_its_closing_marker),
        cmocka_unit_test(only_a_possible_marker_is_held_back),
        cmocka_unit_test(the_prompt_may_open_the_reasoning),
        cmocka_unit_test(a_servers_reasoning_ends_only_where_its_answer_begins),
        cmocka_unit_test(a_control_token_is_believed_and_its_spelling_is_not),
        cmocka_unit_test(a_spelled_marker_is_not_forced_right_after_a_quote),
        cmocka_unit_test(a_replys_text_goes_back_to_the_models_control_tokens),
        cmocka_unit_test(the_result_does_not_depend_on_how_the_text_is_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
