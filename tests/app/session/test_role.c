/* --role against a saved chat, and the value "default" in a role. */
#include "app/options/command_line.h"
#include "app/options/generation_settings.h"
#include "app/session/role.h"
#include "engine/base/json_file.h"
#include "tests/support/unit.h"

static const char poet[] = "---\ntemp = 1.5\ntop-k = 7\nstop = END\n---\nRhyme.";

static struct error error;

struct resumed_chat {
    struct options options;
    struct role role;
    struct buffer system;
    struct generation_settings settings;
    json_t *record;
};

static void resumed_chat_free(struct resumed_chat *chat)
{
    role_free(&chat->role);
    buffer_free(&chat->system);
    json_decref(chat->record);
}

/* The settings of a chat that had the system prompt "Own." and then took the role `poet`. */
static json_t *saved_poet(void)
{
    SCOPED(role_free) struct role role = {0};
    struct generation_settings settings = {.max_tokens = -1, .reasoning_budget = -1};
    assert_succeeds(role_parse(&role, poet, &error), &error);
    json_t *record = role_enter(&role, "poet", "Own.", &settings, SOURCE_USER);
    json_t *saved = json_pack("{ss so}", "system", "Rhyme.", "role", record);
    generation_describe(&settings, &(struct engine_info){.host = "server"}, saved);
    return saved;
}

/* Starts with --top-k 3 and a role from `source`. */
static void resume(struct resumed_chat *chat, const char *role, enum option_source source,
                   const json_t *saved)
{
    struct options *options = &chat->options;
    assert_true(
        options_parse(options, (char *[]){NULL}, &error) &&
        generation_set(&options->generation, SOURCE_USER, "--top-k", "3", &error) &&
        options_set(options, source, option_find("--role", COMMAND_CHAT, &error), role, &error) &&
        role_apply_flag(options, &chat->role, &error));
    chat->settings = options->generation;
    generation_restore(&chat->settings, saved, SOURCE_SAVED_CHAT);
    chat->record = role_resume(options, saved, SOURCE_SAVED_CHAT, &chat->system, &chat->settings);
}

static enum option_source source_of_temp(const struct generation_settings *settings)
{
    return option_source_of(&settings->sources, "--temp");
}

UNIT_TEST(role_off_undoes_the_saved_role_but_no_flag)
{
    json_auto_t *saved = saved_poet();
    SCOPED(resumed_chat_free) struct resumed_chat chat = {0};
    resume(&chat, "off", SOURCE_USER, saved);
    assert_null(chat.record);
    assert_string_equal(buffer_text(&chat.system), "Own.");
    assert_int_equal(source_of_temp(&chat.settings), SOURCE_DEFAULT);
    assert_int_equal(chat.settings.stops.count, 0);
    assert_int_equal(chat.settings.sampling.top_k, 3);
}

UNIT_TEST(the_flag_replaces_the_saved_role_and_records_what_that_replaced)
{
    json_auto_t *saved = saved_poet();
    SCOPED(resumed_chat_free) struct resumed_chat chat = {0};
    resume(&chat, "shell", SOURCE_USER, saved);
    assert_string_equal(json_text_field(chat.record, "name"), "shell");
    assert_int_equal(chat.settings.stops.count, 0);
    role_leave(chat.record, &chat.system, &chat.settings);
    assert_string_equal(buffer_text(&chat.system), "Own.");
    assert_int_equal(source_of_temp(&chat.settings), SOURCE_DEFAULT);
}

UNIT_TEST(the_config_files_role_leaves_no_trace_in_a_saved_chat)
{
    json_auto_t *saved = json_object();
    SCOPED(resumed_chat_free) struct resumed_chat chat = {0};
    resume(&chat, "shell", SOURCE_CONFIG, saved);
    assert_int_equal(source_of_temp(&chat.options.generation), SOURCE_CONFIG);
    assert_null(chat.record);
    assert_int_equal(source_of_temp(&chat.settings), SOURCE_DEFAULT);
}

UNIT_TEST(default_leaves_a_setting_to_the_model)
{
    SCOPED(role_free) struct role role = {0};
    struct generation_settings settings = {0};
    assert_true(role_parse(&role, "---\ntemp = default\n---\n", &error) &&
                generation_set(&settings, SOURCE_CONFIG, "--temp", "0.5", &error));
    role.record = role_enter(&role, "plain", "", &settings, SOURCE_USER);
    assert_int_equal(source_of_temp(&settings), SOURCE_DEFAULT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(role_off_undoes_the_saved_role_but_no_flag),
        cmocka_unit_test(the_flag_replaces_the_saved_role_and_records_what_that_replaced),
        cmocka_unit_test(the_config_files_role_leaves_no_trace_in_a_saved_chat),
        cmocka_unit_test(default_leaves_a_setting_to_the_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
