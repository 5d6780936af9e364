#include <math.h>
#include <stdio.h>

#include "engine/base/buffer.h"
#include "engine/remote/relay.h"
#include "tests/support/unit.h"

#define DELTA(fields) "{'choices':[{'delta':{" fields "}}]}"
#define FINISH(reason) "{'choices':[{'delta':{},'finish_reason':'" reason "'}]}"
#define USAGE(reply)                                                        \
    ("{'choices':[],'usage':{'prompt_tokens':9,'completion_tokens':" #reply \
     ",'prompt_tokens_details':{'cached_tokens':4}}}")
#define RUN(request, ...) run((request), (const char *[]){__VA_ARGS__, NULL})

#define FFFD "\xEF\xBF\xBD"

enum { CONTEXT = 100 };

/* In `text`, a bar stands for each token. */
struct heard {
    char text[512];
    char calls[256]; /* each as "ID NAME ARGUMENTS;" */
    struct engine_event prefill, token, done;
};

static const struct engine_request unlimited = {.max_tokens = -1};

static void hear(void *context, const struct engine_event *event)
{
    struct heard *heard = context;
    assert_int_equal(event->request, 7);
    if (event->kind == EVENT_PREFILL)
        heard->prefill = *event;
    else if (event->kind == EVENT_DONE)
        heard->done = *event;
    else
        strncat(heard->text, event->kind == EVENT_TEXT ? event->text : "|",
                sizeof heard->text - strlen(heard->text) - 1);
    if (event->kind == EVENT_TOKEN)
        heard->token = *event;
}

/* The chunks are JSON with single quotes. */
static struct heard run(struct engine_request request, const char *const *chunks)
{
    struct heard heard = {0};
    const struct backend_host host = {.emit = hear, .context = &heard};
    SCOPED(message_list_free) struct message_list calls = {0};
    const struct task task = {.request = request, .cancel.request = 7, .calls = &calls};
    struct relay relay;
    relay_start(&relay, &host, &task);
    for (; *chunks; chunks++) {
        struct buffer chunk = {0};
        for (const char *byte = *chunks; *byte; byte++)
            buffer_append(&chunk, *byte == '\'' ? "\"" : byte, 1);
        assert_int_equal(relay_take(&relay, (struct sse_event){.data = buffer_span(&chunk)}),
                         RELAY_MORE);
        buffer_free(&chunk);
    }
    struct error error = {0};
    relay_done(&relay,
               relay_failure(&relay) ? STOP_FAILED : relay_complete(&relay, CONTEXT, &error),
               &error);
    for (size_t i = 0; calls.count > 0 && i < calls.items->part_count; i++) {
        const struct message_part *call = &calls.items->parts[i];
        size_t size = strlen(heard.calls);
        snprintf(heard.calls + size, sizeof heard.calls - size, "%s %s %s;", call->call_id,
                 call->tool_name, call->text);
    }
    return heard;
}

static void assert_token(const struct engine_token *token, const char *text, int id, float logprob)
{
    assert_string_equal(token->text, text);
    assert_int_equal(token->id, id);
    assert_float_equal(token->probability, expf(logprob), 1e-6);
}

UNIT_TEST(reasoning_is_marked_under_either_name)
{
    struct heard heard =
        RUN(unlimited, DELTA("'role':'assistant','content':''"),
            DELTA("'reasoning_content':'a','content':null"), DELTA("'reasoning':'b'"),
            DELTA("'reasoning':'c','reasoning_content':'c','content':'d'"),
            DELTA("'reasoning':'too late'"), DELTA("'content':'e'"));
    assert_string_equal(heard.text, "<think>\na|b|c|</think>\n\nd|e|");
}

UNIT_TEST(thinking_stays_open_only_if_it_was_cut_off)
{
    struct heard ended = RUN(unlimited, DELTA("'reasoning':'a'"), FINISH("stop"));
    assert_string_equal(ended.text, "<think>\na|</think>\n\n");
    struct heard cut = RUN(unlimited, DELTA("'reasoning':'a'"), FINISH("length"));
    assert_string_equal(cut.text, "<think>\na|");
}

UNIT_TEST(forced_text_comes_first_and_its_thinking_goes_on)
{
    struct engine_request request = {.forced_text = "<think>a"};
    struct heard heard = RUN(request, DELTA("'reasoning':'b'"), DELTA("'content':'c'"));
    assert_string_equal(heard.text, "<think>ab|</think>\n\nc|");
    heard = RUN(request, DELTA("'content':'b</think>c'"));
    assert_string_equal(heard.text, "<think>ab</think>c|");
    request.forced_text = "a";
    heard = RUN(request, DELTA("'reasoning':'b'"), DELTA("'content':'c'"));
    assert_string_equal(heard.text, "ab|c|");
    heard = RUN(request, FINISH("stop"));
    assert_string_equal(heard.text, "a");
}

UNIT_TEST(each_listed_token_follows_its_own_text)
{
    struct heard heard =
        RUN(unlimited, "{'choices':[{'delta':{'content':'ab\\u00e9'},'logprobs':{'content':["
                       "{'token':'ab','logprob':-1},{'token':'?','logprob':-1,'bytes':[195]},"
                       "{'token':'?','id':5,'logprob':-2,'bytes':[169],'top_logprobs':["
                       "{'token':'y','logprob':-3},{'token':'x','id':6,'logprob':-0.5}]}]}}]}");
    assert_string_equal(heard.text, "ab||\xC3\xA9|");
    assert_token(&heard.token.token.chosen, "<0xA9>", 5, -2);
    assert_int_equal(heard.token.token.alternatives, 2);
    assert_token(&heard.token.token.likeliest[0], "x", 6, -0.5F);
    assert_token(&heard.token.token.likeliest[1], "y", -1, -3);
    assert_int_equal(heard.done.reply_tokens, 3);
}

UNIT_TEST(plain_completions_have_parallel_lists)
{
    struct heard heard = RUN(unlimited, "{'choices':[{'text':'a','logprobs':{'tokens':['a'],"
                                        "'token_logprobs':[-6],'top_logprobs':[{'a':-6,'b':-2,"
                                        "'c':-1,'d':-5,'e':-4,'f':-3}]}}]}");
    assert_token(&heard.token.token.chosen, "a", -1, -6);
    assert_int_equal(heard.token.token.alternatives, 5);
    assert_token(&heard.token.token.likeliest[0], "c", -1, -1);
    assert_token(&heard.token.token.likeliest[4], "d", -1, -5);
}

UNIT_TEST(without_logprobs_a_piece_is_a_token_of_unknown_probability)
{
    struct heard heard = RUN(unlimited, DELTA("'content':'a'"));
    assert_string_equal(heard.token.token.chosen.text, "a");
    assert_true(heard.token.token.chosen.probability < 0);
    assert_int_equal(heard.token.token.alternatives, 0);
}

UNIT_TEST(the_counts_are_the_servers)
{
    struct heard heard = RUN(unlimited, "{'prompt_progress':{'total':9,'cache':1,'processed':3}}",
                             DELTA("'content':'a b c'"), USAGE(3));
    assert_float_equal(heard.prefill.prefilled, 0.25, 0);
    assert_int_equal(heard.done.prompt_tokens, 9);
    assert_int_equal(heard.done.reused_tokens, 4);
    assert_int_equal(heard.done.reply_tokens, 3);
}

UNIT_TEST(a_length_is_put_down_to_the_limit_that_was_reached)
{
    const struct engine_request three = {.max_tokens = 3}, many = {.max_tokens = 500};
    assert_int_equal(RUN(three, FINISH("length"), USAGE(3)).done.done.stop, STOP_MAX_TOKENS);
    assert_int_equal(RUN(three, FINISH("length")).done.done.stop, STOP_MAX_TOKENS);
    assert_int_equal(RUN(three, FINISH("length"), USAGE(2)).done.done.stop, STOP_SERVER_LIMIT);
    assert_int_equal(RUN(many, FINISH("length")).done.done.stop, STOP_SERVER_LIMIT);
    assert_int_equal(RUN(many, FINISH("length"), USAGE(90)).done.done.stop, STOP_CONTEXT_FULL);
    assert_int_equal(RUN(unlimited, FINISH("length"), USAGE(91)).done.done.stop, STOP_CONTEXT_FULL);
    assert_int_equal(RUN(unlimited, FINISH("length"), FINISH("stop")).done.done.stop,
                     STOP_SERVER_LIMIT);
    assert_int_equal(RUN(three, FINISH("model_length")).done.done.stop, STOP_CONTEXT_FULL);
    struct heard capped = RUN(unlimited, FINISH("length"), USAGE(50));
    assert_int_equal(capped.done.done.stop, STOP_SERVER_LIMIT);
    assert_string_equal(
        capped.done.done.error.message,
        "the server ended the reply at its own limit of 50 tokens; -n asks for more");
}

UNIT_TEST(text_and_reasoning_may_come_as_parts)
{
    struct heard heard =
        RUN(unlimited, DELTA("'reasoning':[{'type':'text','text':'a'}]"),
            DELTA("'reasoning_details':[{'type':'reasoning.text','text':'b'},{'type':'reasoning."
                  "encrypted'}]"),
            DELTA("'content':[{'type':'thinking','thinking':[{'type':'text','text':'c'}]}]"),
            DELTA("'content':[{'type':'text','text':'d'},'e'],'tool_calls':[],'refusal':''"),
            DELTA("'content':{'type':'output_text','text':'f'}"));
    assert_string_equal(heard.text, "<think>\na|b|c|</think>\n\nde|f|");
    assert_int_equal(heard.done.done.stop, STOP_END_OF_TURN);
}

UNIT_TEST(a_surrogate_pair_may_be_split_between_chunks)
{
    struct heard heard =
        RUN(unlimited, DELTA("'content':'a\\ud83d'"), DELTA("'content':''"),
            DELTA("'role':'assistant','content' : '\\uDE00\\ud83d\\ude00\\\\ud83d'"));
    assert_string_equal(heard.text, "a|\xF0\x9F\x98\x80\xF0\x9F\x98\x80\\ud83d|");
    heard = RUN(unlimited, DELTA("'reasoning':'\\ud83d','reasoning_content':'\\ud83d'"),
                DELTA("'reasoning':'\\ude00','reasoning_content':'\\ude00'"));
    assert_string_equal(heard.text, "<think>\n\xF0\x9F\x98\x80|</think>\n\n");
}

UNIT_TEST(half_of_a_surrogate_pair_is_replaced)
{
    struct heard heard =
        RUN(unlimited, DELTA("'content':'\\ude00x\\ud83dy\\ud83d'"), DELTA("'content':'z\\ud83d'"));
    assert_string_equal(heard.text, FFFD "x" FFFD "y|" FFFD "z|" FFFD);
}

UNIT_TEST(log_probabilities_need_not_be_finite)
{
    struct heard heard =
        RUN(unlimited, "{'choices':[{'text':'NaN -Infinity','logprobs':{'tokens':['a'],"
                       "'token_logprobs':[NaN],'top_logprobs':[{'\\u0000':-Infinity,'b':-1,"
                       "'c\\ud83d':Infinity,'d':-1e999}]}}]}");
    assert_string_equal(heard.text, "NaN -Infinity|");
    assert_true(heard.token.token.chosen.probability < 0);
    assert_int_equal(heard.token.token.alternatives, 3);
    assert_token(&heard.token.token.likeliest[0], "b", -1, -1);
    assert_token(&heard.token.token.likeliest[1], FFFD, -1, -INFINITY);
}

UNIT_TEST(fields_of_the_wrong_type_are_passed_over)
{
    struct heard heard =
        RUN(unlimited, "{'choices':7,'usage':[],'prompt_progress':{'total':-1}}",
            "{'choices':[{'delta':{'content':[1]},'finish_reason':3,'logprobs':'x'}]}",
            "{'choices':[{'text':'a','logprobs':{'content':[{'bytes':[1e99,'x'],'logprob':9}]}}]}",
            USAGE(1e30));
    assert_string_equal(heard.text, "a|");
    assert_float_equal(heard.token.token.chosen.probability, 1, 0);
    assert_int_equal(heard.done.reply_tokens, 1);
}

#define CALL(fields, function) DELTA("'tool_calls':[{" fields "'function':{" function "}}]")

static const struct engine_request with_tools = {.max_tokens = -1, .tools = "[]"};

UNIT_TEST(tool_calls_are_put_together_from_interleaved_pieces)
{
    struct heard heard =
        RUN(with_tools, DELTA("'content':'So'"),
            CALL("'index':0,'id':'a',", "'name':'f','arguments':'{'"),
            CALL("'index':1,'id':'b',", "'name':'g','arguments':''"),
            CALL("'index':0,'id':'a',", "'name':'f','arguments':' }'"), FINISH("tool_calls"));
    assert_string_equal(heard.calls, "a f { };b g {};");
    assert_string_equal(heard.text, "So||||");
    assert_true(heard.token.token.in_call && heard.done.done.stop == STOP_TOOL_CALLS);
}

UNIT_TEST(tool_calls_need_no_index_no_id_and_no_finish_reason_of_their_own)
{
    struct heard heard =
        RUN(with_tools, CALL("", "'name':'f','arguments':{'n':5}"),
            CALL("", "'name':'g','arguments':'{'"), CALL("", "'arguments':'}'"), FINISH("stop"));
    assert_string_equal(heard.calls, "c00000000 f {\"n\": 5};c00000001 g {};");
    heard = RUN(with_tools, CALL("'index':0,'id':'a',", "'name':'f'"),
                CALL("'index':0,'id':'b',", "'name':'f'"), FINISH("stop"));
    assert_string_equal(heard.calls, "a f {};b f {};");
}

UNIT_TEST(a_tool_call_that_is_not_whole_is_not_delivered)
{
    const struct heard heard[] = {
        RUN(with_tools, CALL("'index':0,", "'name':'f','arguments':'{}'"), FINISH("length")),
        RUN(with_tools, CALL("'index':0,", "'name':'f','arguments':'{'"), FINISH("tool_calls")),
        RUN(with_tools, CALL("'index':0,", "'arguments':'{}'"), FINISH("tool_calls")),
        RUN(with_tools, FINISH("tool_calls")),
        RUN(unlimited, CALL("'index':0,", "'name':'f','arguments':'{}'"), FINISH("tool_calls")),
    };
    for (size_t i = 0; i < COUNT_OF(heard); i++) {
        assert_string_equal(heard[i].calls, "");
        assert_int_equal(heard[i].done.done.stop, i == 0 ? STOP_SERVER_LIMIT : STOP_FAILED);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reasoning_is_marked_under_either_name),
        cmocka_unit_test(thinking_stays_open_only_if_it_was_cut_off),
        cmocka_unit_test(forced_text_comes_first_and_its_thinking_goes_on),
        cmocka_unit_test(each_listed_token_follows_its_own_text),
        cmocka_unit_test(plain_completions_have_parallel_lists),
        cmocka_unit_test(without_logprobs_a_piece_is_a_token_of_unknown_probability),
        cmocka_unit_test(the_counts_are_the_servers),
        cmocka_unit_test(a_length_is_put_down_to_the_limit_that_was_reached),
        cmocka_unit_test(text_and_reasoning_may_come_as_parts),
        cmocka_unit_test(a_surrogate_pair_may_be_split_between_chunks),
        cmocka_unit_test(half_of_a_surrogate_pair_is_replaced),
        cmocka_unit_test(log_probabilities_need_not_be_finite),
        cmocka_unit_test(fields_of_the_wrong_type_are_passed_over),
        cmocka_unit_test(tool_calls_are_put_together_from_interleaved_pieces),
        cmocka_unit_test(tool_calls_need_no_index_no_id_and_no_finish_reason_of_their_own),
        cmocka_unit_test(a_tool_call_that_is_not_whole_is_not_delivered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
