#include "app/hub/locate.h"
#include "app/options/command_line.h"
#include "app/options/generation_settings.h"
#include "app/options/option_table.h"
#include "tests/support/unit.h"

enum { MOST_ARGUMENTS = 80 };

static struct options options;
static struct error error;

/* The words of `line` are the arguments. `options` points into them until the next call. */
static bool parse(const char *line)
{
    static char words[1024];
    char *arguments[MOST_ARGUMENTS] = {0}, *rest = memcpy(words, line, strlen(line) + 1);
    for (size_t i = 0; *line && rest; i++)
        arguments[i] = strsep(&rest, " ");
    return options_parse(&options, arguments, &error);
}

static void accepts(const char *line)
{
    assert_succeeds(parse(line), &error);
}

static void refuses(const char *line, const char *cause)
{
    assert_false(parse(line));
    assert_contains(error.message, cause);
}

UNIT_TEST(no_arguments_give_the_defaults)
{
    accepts("");
    assert_int_equal(options.command, COMMAND_CHAT);
    assert_string_equal(options.model.name, DEFAULT_MODEL);
    assert_false(options.model.given);
    assert_true(options.generation.max_tokens < 0);
    assert_int_equal(options.model.engine.batch, 512);
    assert_int_equal(options.model.engine.threads + options.model.engine.context, 0);
    assert_true(options.generation.sampling.temperature == 0.8F &&
                options.generation.sampling.top_k == 40);
}

UNIT_TEST(a_llama_cpp_line_is_understood)
{
    accepts("-m meta-llama-3.1-8b-instruct-Q8_0.gguf -no-cnv -t 32 -n 512 -p what? --seed 0");
    assert_string_equal(options.model.name, "meta-llama-3.1-8b-instruct-Q8_0.gguf");
    assert_true(options.model.engine.completion_only);
    assert_int_equal(options.model.engine.threads, 32);
    assert_int_equal(options.generation.max_tokens, 512);
    assert_string_equal(options.prompt.texts.values[0], "what?");
    assert_int_equal(options.generation.seed, 0);
}

UNIT_TEST(the_lines_on_model_cards_are_understood)
{
    accepts("-hf Qwen/Qwen3-8B-GGUF:Q8_0 --jinja --color -ngl 99 -fa -sm row --temp 0.6 --top-k 20 "
            "--min-p 0 --presence-penalty 1.5 -c 40960 -n 32768 --no-context-shift");
    assert_true(options.wants_gpu && options.generation.sampling.presence_penalty == 1.5F);
    accepts("-hf ggml-org/gpt-oss-20b-GGUF --flash-attn on -c 0 --jinja -ub 2048 -b 2048 "
            "--n-cpu-moe 12 --no-mmap --chat-template-kwargs {\"reasoning_effort\":\"high\"}");
    assert_string_equal(options.generation.template_kwargs, "{\"reasoning_effort\":\"high\"}");
    accepts("--model a.gguf --threads -1 --n-gpu-layers 0 -ot .ffn_.*_exps.=CPU --prio 3 --fit on "
            "--min_p 0.01 --top_k=64 --spec-type mtp --spec-draft-n-max 2 -fa 1 -sys a_b");
    assert_true(!options.wants_gpu && options.generation.sampling.top_k == 64);
    assert_string_equal(options.session.system.texts.values[0], "a_b");
    accepts("--hf-repo a/b:Q8_0 --hf-file Q4/b-Q4_0.gguf -no-cnv -cnv");
    assert_string_equal(options.model.name, "a/b:Q4/b-Q4_0.gguf");
    assert_false(options.model.engine.completion_only);
    accepts("replay -fa a -fa off b");
    assert_int_equal(options.operands.count, 2);
    accepts("bench -r 3 -ngl auto");
    assert_true(options.bench.repetitions == 3 && !options.wants_gpu);

    refuses("-fa maybe", "-fa: 'maybe' is not one of");
    refuses("-ngl many", "-ngl: 'many'");
    refuses("--hf-file a.gguf", "-hf owner/repo");
    refuses("--reasoning-effort hihg", "low|medium|high");
    refuses("--chat-template-kwargs {a:1}", "not valid JSON");
    refuses("--chat-template-kwargs [1]", "give an object");
    refuses("--chat-template-kwargs {\"messages\":1}", "conversation");
}

UNIT_TEST(escapes_count_in_a_stop_string_and_with_e)
{
    accepts("-p a\\n\\t\\\\n\\x41\\x00\\q\\ -sys \\\"b -e -r \\n --stop c");
    assert_string_equal(options.prompt.texts.values[0], "a\n\t\\nA\\x00\\q\\");
    assert_string_equal(options.session.system.texts.values[0], "\"b");
    accepts("-e --no-escape -p a\\n -r gone --stop= -r \\n --stop c");
    assert_string_equal(options.prompt.texts.values[0], "a\\n");
    assert_int_equal(options.generation.stops.count, 2);
    assert_string_equal(options.generation.stops.texts[0], "\n");
    refuses("-e -p \\xff", "not UTF-8");
    refuses("-r \\xff", "not UTF-8");
}

UNIT_TEST(thinking_chooses_the_models_figures_which_are_not_saved)
{
    const struct engine_info model = {.sampling = {1, .top_k = 20},
                                      .sampling_without_thinking = {0.5F, .top_k = 20}};
    const struct {
        const char *line;
        float temperature;
    } cases[] = {
        {"-rea off", 0.5F},
        {"--reasoning-budget 0", 0.5F},
        {"--reasoning-effort none", 0.5F},
        {"--chat-template-kwargs {\"enable_thinking\":false}", 0.5F},
        {"--chat-template-kwargs {\"enable_thinking\":false} -rea on", 1},
        {"", 1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        accepts(cases[i].line);
        assert_true(generation_request(&options.generation, &model).sampling.temperature ==
                    cases[i].temperature);
    }
    json_auto_t *saved = json_object();
    generation_describe(&options.generation, &model, saved);
    assert_non_null(json_object_get(saved, "top-k"));
    accepts("-rea off");
    generation_restore(&options.generation, saved, SOURCE_SAVED_CHAT);
    assert_true(generation_request(&options.generation, &model).sampling.temperature == 0.5F);
}

UNIT_TEST(each_kind_of_value_reaches_its_field)
{
    accepts("--temp=0.5 --top-k 7 --top-p .25 --min-p 0 --repeat-penalty 1.5 --presence-penalty 2 "
            "--frequency-penalty -1 "
            "--repeat-last-n -1 -c 64 -b 3 -t -1 "
            "-ctv Q8_0 --isa AVX-VNNI -s 18446744073709551615 -sys a=b");
    assert_memory_equal(&options.generation.sampling,
                        (&(struct sampling){0.5F, 7, 0.25F, 0, 1.5F, 2, -1, -1}),
                        sizeof options.generation.sampling);
    assert_int_equal(options.model.engine.context, 64);
    assert_int_equal(options.model.engine.batch, 3);
    assert_int_equal(options.model.engine.threads, 0);
    assert_int_equal(options.model.engine.key_type, CACHE_F16);
    assert_int_equal(options.model.engine.value_type, CACHE_Q8_0);
    assert_string_equal(options.model.isa, "avx-vnni");
    assert_true(options.generation.seed == UINT64_MAX);
    assert_string_equal(options.session.system.texts.values[0], "a=b");
}

UNIT_TEST(a_value_is_taken_as_it_is)
{
    accepts("-p --help");
    assert_false(options.help);
    assert_string_equal(options.prompt.texts.values[0], "--help");
    accepts("-p C:\\new\\table");
    assert_string_equal(options.prompt.texts.values[0], "C:\\new\\table");
    accepts("inspect -- -odd.gguf");
    assert_string_equal(options.model.name, "-odd.gguf");
}

UNIT_TEST(bench_takes_lists_and_repeats)
{
    accepts("bench -m a,b -m c -p 0,512 -p 7 -n 16 -t 1,2 -o json --no-warmup");
    assert_int_equal(options.bench.models.count, 3);
    assert_string_equal(options.bench.models.values[1], "b");
    assert_int_equal(options.bench.prompts.count, 3);
    assert_memory_equal(options.bench.prompts.values, ((size_t[]){0, 512, 7}), 3 * sizeof(size_t));
    assert_int_equal(options.bench.depths.count, 0);
    assert_int_equal(options.bench.repetitions, 5);
    assert_int_equal(options.bench.output, TABLE_JSON);
    assert_int_equal(options.prompt.texts.count, 0);
    refuses("bench -p 1,,2", "'' is not a whole number");
    refuses("bench -n 1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1",
            "at most 32");
}

UNIT_TEST(bad_values_name_the_flag_and_the_value)
{
    refuses("-t 2x", "-t: '2x' is not a whole number");
    refuses("-t 1025", "to 1024");
    refuses("-b 0", "from 1");
    refuses("-c 99999999999999999999", "-c:");
    refuses("--temp nan", "--temp: 'nan'");
    refuses("--temp 0,7", "--temp: '0,7'");
    refuses("--top-p 1.5", "from 0 to 1");
    refuses("-s -2", "-s: '-2'");
    refuses("-s 18446744073709551616", "-s:");
    refuses("--isa avx", "portable|avx2|");
    refuses("--model=", "empty");
    refuses("--plain=1", "takes no value");
    refuses("-p \xFF", "not UTF-8");
    refuses("-m", "-m needs a value");
}

UNIT_TEST(wrong_usage_is_explained)
{
    refuses("--frobnicate", "unknown flag --frobnicate; see vitro --help");
    refuses("--tem 0", "unknown flag --tem");
    refuses("pull --temp 0", "belongs to another command; see vitro pull --help");
    refuses("-p two words", "unexpected argument 'words'");
    refuses("quantize in out", "usage: vitro quantize MODEL OUT.gguf TYPE");
    refuses("inspect a -m b", "one model");
    refuses("tokenize -p a -f b", "not both");
    refuses("-sys a -sysf b", "not both");
    refuses("-no-cnv -sys a", "-no-cnv");
}

UNIT_TEST(help_needs_no_operands)
{
    accepts("quantize --help");
    assert_true(options.help);
}

UNIT_TEST(setting_a_bad_value_changes_nothing)
{
    accepts("-s 5");
    assert_false(generation_set(&options.generation, SOURCE_USER, "--seed", "6x", &error));
    assert_false(generation_set(&options.generation, SOURCE_USER, "--top-p", "2", &error));
    assert_true(options.generation.seed == 5 && options.generation.sampling.top_p == 0.95F);
    assert_true(generation_set(&options.generation, SOURCE_USER, "--top-p", "0.5", &error));
    assert_true(options.generation.sampling.top_p == 0.5F);
}

UNIT_TEST(no_command_has_two_flags_of_one_name)
{
    for (const struct option *a = option_table; a->names; a++) {
        for (const struct option *b = a + 1; b->names; b++) {
            if (a->commands & b->commands)
                assert_int_not_equal(strncmp(a->names, b->names, strcspn(a->names, ",") + 1), 0);
        }
    }
}

static bool offer(enum option_source source, const char *flag, const char *value)
{
    return options_set(&options, source, option_find(flag, COMMAND_CHAT, &error), value, &error);
}

UNIT_TEST(a_flag_beats_a_saved_chat_then_the_config_then_the_model)
{
    const struct engine_info model = {.sampling = {0.1F, 11, 0.1F, 0.1F, 1.1F, 1, 2, 3}};
    accepts("--temperature 0.4 -hf owner/repo");
    assert_true(offer(SOURCE_SAVED_CHAT, "--temp", "0.3") &&
                offer(SOURCE_SAVED_CHAT, "--top-k", "33"));
    assert_true(offer(SOURCE_CONFIG, "--top-k", "22") && offer(SOURCE_CONFIG, "--top-p", "0.2"));
    assert_true(offer(SOURCE_CONFIG, "--model", "other"));
    assert_false(offer(SOURCE_CONFIG, "--temp", "hot"));
    const struct sampling expected = {0.4F, 33, 0.2F, 0.1F, 1.1F, 1, 2, 3};
    const struct sampling sampling = generation_request(&options.generation, &model).sampling;
    assert_memory_equal(&sampling, &expected, sizeof expected);
    assert_string_equal(options.model.name, "owner/repo");
}

UNIT_TEST(a_model_choice_owns_its_strings)
{
    accepts("-m first.gguf --quant Q4_0 --api http://a");
    struct model_choice choice = options.model;
    accepts("-m other.gguf --quant Q5_0 --api http://b");
    assert_string_equal(choice.name, "first.gguf");
    assert_string_equal(choice.quant, "Q4_0");
    assert_string_equal(choice.api_url, "http://a");

    char name[PATH_MAX + 1] = {0};
    memset(name, 'x', PATH_MAX);
    assert_false(model_choice_set(&choice, SOURCE_USER, "--model", name, &error));
    assert_contains(error.message, "too long");
    assert_string_equal(choice.name, "first.gguf");
}

UNIT_TEST(resume_may_come_without_an_id)
{
    accepts("--resume --plain");
    assert_true(options.chat.resume && !*options.chat.resume && options.chat.plain);
    accepts("--resume 12");
    assert_string_equal(options.chat.resume, "12");
    refuses("--resume --continue", "not both");
}

UNIT_TEST(words_without_a_command_are_a_question)
{
    const char *const questions[] = {
        "hello",     "what is 2+2",    "-t 1 why blue -n 9", "list the planets", "2/3",
        "-- modles", "--resume 3 why", "-fa why?",           "-- top -n"};
    for (size_t i = 0; i < COUNT_OF(questions); i++) {
        accepts(questions[i]);
        assert_true(options.command == COMMAND_CHAT && options.operands.count > 0);
    }
}

UNIT_TEST(what_was_not_meant_as_a_question_is_refused)
{
    refuses("modles", "did you mean vitro models? (to ask it as a question, put -- before it)");
    refuses("replya x.replay", "did you mean vitro replay?");
    refuses("server --port 80", "did you mean vitro serve?");
    refuses("help", "did you mean vitro --help?");
    refuses("run llama3", "did you mean vitro -m MODEL?");
    refuses("-t 1 serve", "serve must come before its flags");
    refuses("a.gguf why", "'a.gguf' looks like a model");
    refuses("owner/repo", "looks like a model");
    refuses("gemma3:4b", "looks like a model");
    refuses("what does grep -i do", "-i stands between the words");
    refuses("--color blue", "'blue' is not one of");
}

UNIT_TEST(operands_may_stand_among_flags)
{
    accepts("replay a -t 2 b --record -- -c");
    assert_true(options.operands.count == 3 && options.generation.seed == 0 &&
                options.replay.record);
    assert_string_equal(options.operands.values[1], "b");
    assert_string_equal(options.operands.values[2], "-c");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_arguments_give_the_defaults),
        cmocka_unit_test(a_llama_cpp_line_is_understood),
        cmocka_unit_test(the_lines_on_model_cards_are_understood),
        cmocka_unit_test(escapes_count_in_a_stop_string_and_with_e),
        cmocka_unit_test(thinking_chooses_the_models_figures_which_are_not_saved),
        cmocka_unit_test(each_kind_of_value_reaches_its_field),
        cmocka_unit_test(a_value_is_taken_as_it_is),
        cmocka_unit_test(bench_takes_lists_and_repeats),
        cmocka_unit_test(bad_values_name_the_flag_and_the_value),
        cmocka_unit_test(wrong_usage_is_explained),
        cmocka_unit_test(help_needs_no_operands),
        cmocka_unit_test(setting_a_bad_value_changes_nothing),
        cmocka_unit_test(a_flag_beats_a_saved_chat_then_the_config_then_the_model),
        cmocka_unit_test(a_model_choice_owns_its_strings),
        cmocka_unit_test(resume_may_come_without_an_id),
        cmocka_unit_test(words_without_a_command_are_a_question),
        cmocka_unit_test(what_was_not_meant_as_a_question_is_refused),
        cmocka_unit_test(operands_may_stand_among_flags),
        cmocka_unit_test(no_command_has_two_flags_of_one_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
