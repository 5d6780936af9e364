#include "app/replay/recording.h"

#include <inttypes.h>
#include <stdlib.h>

#include "app/options/escapes.h"
#include "engine/base/json_file.h"

#define FORMAT "vitro-recording"

/* Only a recording with tools gets version 2, so that an older vitro still reads the others. */
enum { VERSION = 1, VERSION_WITH_TOOLS = 2 };

static const char *const reasoning_modes[] = {
    [THINKING_AUTO] = "auto", [THINKING_ON] = "on", [THINKING_OFF] = "off"};

/* Settings are text, under the names of their flags: a seed does not fit in a JSON number. */
json_t *recording_create(const struct engine_info *model, const struct model_choice *choice)
{
    return json_pack("{ss si s{so ss* ss} s{so so ss ss so} s[]}", "format", FORMAT, "version",
                     VERSION, "model", "name", json_of_text(model->name), "format", model->format,
                     "identity", model->identity, "settings", "arithmetic version",
                     json_sprintf("%d", engine_arithmetic_version()), "ctx-size",
                     json_sprintf("%zu", model->context), "cache-type-k",
                     cache_type_name(choice->engine.key_type), "cache-type-v",
                     cache_type_name(choice->engine.value_type), "chat-template-file",
                     json_of_text(basename(choice->template_path)), "turns");
}

static json_t *settings_of(const struct engine_request *request, const char *system)
{
    const struct sampling *sampling = &request->sampling;
    long long budget = request->reasoning_budget > 0 ? (long long)request->reasoning_budget : -1;
    return json_pack(
        "{so so so so so so so ss so ss}", "seed", json_sprintf("%" PRIu64, request->seed), "temp",
        json_sprintf("%g", sampling->temperature), "top-k",
        json_sprintf("%" PRId32, sampling->top_k), "top-p", json_sprintf("%g", sampling->top_p),
        "min-p", json_sprintf("%g", sampling->min_p), "repeat-penalty",
        json_sprintf("%g", sampling->repeat_penalty), "n-predict",
        json_sprintf("%" PRId64, request->max_tokens), "reasoning",
        reasoning_modes[request->thinking], "reasoning-budget", json_sprintf("%lld", budget),
        "system-prompt", system);
}

static void add_number(json_t *settings, const char *name, double value, double usual)
{
    if (value != usual)
        json_object_set_new(settings, name, json_sprintf("%g", value));
}

static void add_text(json_t *settings, const char *name, const char *text)
{
    if (text)
        json_object_set_new(settings, name, json_of_text(text));
}

/* These are written only when in use, so that recordings from before they existed still match. */
static void add_optional_settings(json_t *settings, const struct engine_request *request)
{
    const struct sampling *sampling = &request->sampling, usual = SAMPLING_DEFAULTS;
    add_number(settings, "presence-penalty", sampling->presence_penalty, usual.presence_penalty);
    add_number(settings, "frequency-penalty", sampling->frequency_penalty, usual.frequency_penalty);
    add_number(settings, "repeat-last-n", sampling->repeat_last_n, usual.repeat_last_n);
    SCOPED_BUFFER stops = {0};
    if (request->stops)
        escapes_append_stops(&stops, request->stops);
    add_text(settings, "stop", stops.data);
    add_text(settings, "schema", request->format.source);
    add_text(settings, "choose", request->options);
    add_text(settings, "reasoning-effort", request->reasoning_effort);
    add_text(settings, "chat-template-kwargs", request->template_kwargs);
}

static const char *model_field(const json_t *recording, const char *key)
{
    return json_text_field(json_field(recording, "model"), key);
}

/* A server's model has a name, but no identity. */
static bool is_same_model(const json_t *recording, const char *identity, const char *name)
{
    return strcmp(model_field(recording, "identity"), identity) == 0 &&
           (*identity || strcmp(model_field(recording, "name"), name) == 0);
}

/* The list of tools stays text, since the prompt depends on every digit of it. */
static bool add_tools(json_t *recording, json_t *entry, const struct message_list *steps,
                      const char *tools)
{
    if (!tools && steps->count == 0)
        return true;
    return json_object_set_new(recording, "version", json_integer(VERSION_WITH_TOOLS)) == 0 &&
           (!tools || json_object_set_new(recording, "tools", json_string(tools)) == 0) &&
           json_object_set_new(entry, "steps",
                               messages_to_json(steps->items, steps->count, MESSAGES_FOR_API)) == 0;
}

const char *recording_tools(const json_t *recording)
{
    return json_string_value(json_field(recording, "tools"));
}

bool recording_steps(const json_t *recording, size_t turn, struct message_list *steps,
                     struct error *error)
{
    const json_t *listed =
        json_field(json_array_get(json_field(recording, "turns"), turn), "steps");
    message_list_free(steps);
    return !listed || message_list_read(steps, listed, error);
}

/* Each token is stored as ID:BYTES, where BYTES is the length of the text that it completed. */
bool recording_add(json_t *recording, const struct turn *turn, const struct engine_request *request)
{
    const char *identity = turn_setting(turn, "identity"), *name = turn_setting(turn, "name");
    json_t *settings = settings_of(request, turn_setting(turn, "system"));
    add_optional_settings(settings, request);
    if (!is_same_model(recording, identity, name))
        json_object_set_new(settings, "model", json_sprintf("%s (%.8s)", name, identity));
    SCOPED_BUFFER tokens = {0};
    for (size_t i = 0; i < turn->token_count; i++)
        buffer_printf(&tokens, "%s%" PRId32 ":%zu", i > 0 ? " " : "", turn->tokens[i].chosen.id,
                      turn->tokens[i].end - (i > 0 ? turn->tokens[i - 1].end : 0));
    json_t *entry =
        json_pack("{ss ss ss so}", "prompt", buffer_text(&turn->question.text), "reply",
                  buffer_text(&turn->reply), "tokens", buffer_text(&tokens), "settings", settings);
    return json_array_append_new(json_object_get(recording, "turns"), entry) == 0 &&
           !tokens.failed && add_tools(recording, entry, &turn->steps, request->tools);
}

static bool check_recording(json_t *root, struct error *error)
{
    uint32_t version = 0;
    if (strcmp(json_text_field(root, "format"), FORMAT) != 0)
        return FAIL(error, "not a recording");
    if (!json_count_field(root, "version", &version, error))
        return false;
    if (version > VERSION_WITH_TOOLS)
        return FAIL(error, "a newer vitro made this recording (version %" PRIu32 ")", version);
    json_t *turns = json_field(root, "turns");
    if (json_array_size(turns) == 0)
        return FAIL(error, "the recording has no turns");
    for (size_t i = 0; i < json_array_size(turns); i++) {
        if (json_unpack_ex(json_array_get(turns, i), NULL, JSON_VALIDATE_ONLY, "{ss ss ss s{}}",
                           "prompt", "reply", "tokens", "settings") != 0)
            return FAIL(error, "turn %zu is damaged", i + 1);
        SCOPED(message_list_free) struct message_list steps = {0};
        if (!recording_steps(root, i, &steps, error))
            return FAIL_IN(error, "the steps of turn %zu", i + 1);
    }
    return true;
}

json_t *recording_parse(struct span text, struct error *error)
{
    json_t *root = json_parse(text, 0, error);
    if (root && check_recording(root, error))
        return root;
    json_decref(root);
    return NULL;
}

bool recording_is_of(const json_t *recording, const struct engine_info *model)
{
    return is_same_model(recording, model->identity, model->name);
}

size_t recording_turn_count(const json_t *recording)
{
    return json_array_size(json_field(recording, "turns"));
}

static const char *separator(const struct buffer *changes)
{
    return changes->size > 0 ? "; " : "";
}

static void describe_model_change(const json_t *recorded, const json_t *now, struct buffer *changes)
{
    if (!is_same_model(recorded, model_field(now, "identity"), model_field(now, "name")))
        buffer_printf(changes, "model was %s %s (%.8s), is %s %s (%.8s)",
                      model_field(recorded, "name"), model_field(recorded, "format"),
                      model_field(recorded, "identity"), model_field(now, "name"),
                      model_field(now, "format"), model_field(now, "identity"));
}

static void describe_setting_changes(const json_t *recorded, const json_t *now,
                                     struct buffer *changes)
{
    const char *name;
    json_t *value;
    json_object_foreach(json_field(now, "settings"), name, value) {
        const char *was = json_text_field(json_field(recorded, "settings"), name);
        const char *is = json_string_value(value);
        if (strcmp(was, is) != 0)
            buffer_printf(changes, "%s%s was %s, is %s", separator(changes), name,
                          *was ? was : "none", *is ? is : "none");
    }
    json_object_foreach(json_field(recorded, "settings"), name, value)
        if (now && !json_field(json_field(now, "settings"), name) && json_is_string(value))
            buffer_printf(changes, "%s%s was %s, is none", separator(changes), name,
                          json_string_value(value));
}

/* Iterates over a turn's tokens. */
struct token_cursor {
    const char *tokens;
    struct span rest; /* of the reply */
    long id;
    struct span text;
    bool ended;
};

static struct token_cursor cursor_of(const json_t *turn)
{
    return (struct token_cursor){.tokens = json_text_field(turn, "tokens"),
                                 .rest = span_of(json_text_field(turn, "reply"))};
}

/* Text that no token accounts for, as in a recording that was edited, counts as one more. */
static void advance(struct token_cursor *cursor)
{
    char *end;
    cursor->id = strtol(cursor->tokens, &end, 10);
    bool listed = *end == ':';
    size_t size =
        listed ? size_min(strtoul(end + 1, &end, 10), cursor->rest.size) : cursor->rest.size;
    while ((cursor->rest.data[size] & 0xC0) == 0x80)
        size++;
    cursor->tokens = listed ? end : "";
    cursor->ended = !listed && size == 0;
    cursor->text = (struct span){cursor->rest.data, size};
    cursor->rest = (struct span){cursor->rest.data + size, cursor->rest.size - size};
}

static bool are_at_same_token(const struct token_cursor *a, const struct token_cursor *b)
{
    return !a->ended && !b->ended && a->id == b->id && a->text.size == b->text.size &&
           memcmp(a->text.data, b->text.data, a->text.size) == 0;
}

static void append_token(struct buffer *out, const struct token_cursor *cursor)
{
    json_auto_t *text = json_stringn(cursor->text.data, cursor->text.size);
    char *quoted = json_dumps(text, JSON_ENCODE_ANY);
    buffer_append_text(out, cursor->ended ? "the end of the reply" : quoted ? quoted : "?");
    free(quoted);
}

static void describe_first_token(const json_t *recorded, const json_t *now, struct buffer *summary)
{
    struct token_cursor was = cursor_of(recorded);
    struct token_cursor is = cursor_of(now);
    size_t count = 0;
    do {
        advance(&was);
        advance(&is);
        count++;
    } while (are_at_same_token(&was, &is));
    buffer_printf(summary, "the reply differs from the recording at token %zu: it was ", count);
    append_token(summary, &was);
    buffer_append_text(summary, ", and is ");
    append_token(summary, &is);
}

static bool agree(const json_t *recorded, const json_t *now, const char *key)
{
    return json_equal(json_field(recorded, key), json_field(now, key));
}

static void append_call(struct buffer *out, const struct message_part *call)
{
    if (call)
        call_describe(call, out);
    else
        buffer_append_text(out, "not made");
}

/* Appends nothing if both have the same calls. Ids are ignored, since a server invents them. */
static void describe_first_call(const json_t *recorded, const json_t *now, size_t turn,
                                struct buffer *summary)
{
    SCOPED(message_list_free) struct message_list old_steps = {0}, new_steps = {0};
    recording_steps(recorded, turn, &old_steps, IGNORED_ERROR);
    recording_steps(now, turn, &new_steps, IGNORED_ERROR);
    struct call_cursor old_at = {0}, new_at = {0};
    const struct message_part *was, *is;
    size_t count = 0;
    do {
        was = steps_next_call(&old_steps, &old_at) ? old_at.call : NULL;
        is = steps_next_call(&new_steps, &new_at) ? new_at.call : NULL;
        count++;
    } while (was && is && call_equals(was, is));
    if (!was && !is)
        return;
    buffer_printf(summary, "tool call %zu differs from the recording: it was ", count);
    append_call(summary, was);
    buffer_append_text(summary, ", and is ");
    append_call(summary, is);
}

bool recording_differs(const json_t *recorded, const json_t *now, size_t turn,
                       struct difference *difference)
{
    const json_t *was = json_array_get(json_field(recorded, "turns"), turn);
    const json_t *is = json_array_get(json_field(now, "turns"), turn);
    if (!was && !is)
        return false;
    if (!was || !is)
        buffer_printf(&difference->summary, "the script has %s replies than the recording",
                      is ? "more" : "fewer");
    else if (!agree(was, is, "prompt"))
        buffer_append_text(&difference->summary, "the prompt differs from the recording");
    else
        describe_first_call(recorded, now, turn, &difference->summary);
    if (difference->summary.size == 0 && !difference->summary.failed) {
        if (agree(was, is, "reply"))
            return false;
        describe_first_token(was, is, &difference->summary);
    }

    struct buffer *changes = &difference->changes;
    describe_model_change(recorded, now, changes);
    describe_setting_changes(recorded, now, changes);
    if (was)
        describe_setting_changes(was, is, changes);
    if (!agree(was, is, "prompt"))
        buffer_printf(changes, "%sthe script, or a file that it reads", separator(changes));
    difference->recorded = json_string_value(json_field(was, "reply"));
    return true;
}
