/* A role that parses can be entered, and leaving it puts back the system prompt and the settings.
 */
#include "app/options/generation_settings.h"
#include "app/session/role.h"
#include "engine/base/text.h"
#include "tests/fuzz/fuzz.h"

static json_t *describe(const struct generation_settings *settings)
{
    static const struct engine_info model = {.sampling = SAMPLING_DEFAULTS,
                                             .sampling_without_thinking = SAMPLING_DEFAULTS};
    json_t *object = json_object();
    generation_describe(settings, &model, object);
    return object;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED_BUFFER text = {0}, system = {0};
    SCOPED(role_free) struct role role = {0};
    buffer_append(&text, data, size);
    text_replace_invalid(&text);
    if (!role_parse(&role, buffer_text(&text), IGNORED_ERROR))
        return 0;
    struct generation_settings settings = {
        .sampling = SAMPLING_DEFAULTS, .max_tokens = -1, .reasoning_budget = -1};
    json_auto_t *before = describe(&settings);
    json_auto_t *record = role_enter(&role, "name", "former", &settings, SOURCE_USER);
    buffer_append_text(&system, role.prompt.size > 0 ? role.prompt.data : "former");
    role_leave(record, &system, &settings);
    json_auto_t *after = describe(&settings);
    require(json_equal(before, after) && strcmp(buffer_text(&system), "former") == 0);
    return 0;
}
