#include "app/store/export.h"

#include <stdio.h>
#include <stdlib.h>

#include "app/options/generation_settings.h"
#include "app/store/script.h"
#include "engine/base/json_file.h"
#include "engine/base/text.h"

enum { NAME_CHARACTERS = 128 };

bool export_read_tokens(struct store *store, struct conversation *conversation, struct error *error)
{
    for (size_t i = 0; i < conversation->count; i++)
        if (!store_read_tokens(store, conversation->turns[i], error))
            return false;
    return true;
}

static void append_quoted(struct buffer *out, struct span text)
{
    buffer_append_text(out, "> ");
    for (const char *at = text.data; at < text.data + text.size; at++)
        buffer_append(out, *at == '\n' ? "\n> " : at, *at == '\n' ? 3 : 1);
    buffer_append_text(out, "\n");
}

static void append_steps(const struct turn *turn, struct buffer *out)
{
    static const char *const headings[] = {[PART_TEXT] = "Model",
                                           [PART_REASONING] = "Reasoning",
                                           [PART_TOOL_CALL] = "Tool call",
                                           [PART_TOOL_RESULT] = "Tool result"};
    for (size_t i = 0; i < turn->steps.count; i++) {
        const struct message *step = &turn->steps.items[i];
        for (const struct message_part *part = step->parts; part < step->parts + step->part_count;
             part++) {
            if (part->kind == PART_TEXT && !*part->text)
                continue;
            buffer_printf(out, "\n## %s%s", headings[part->kind], part->tool_name ? ": " : "");
            append_excerpt(out, part->tool_name ? part->tool_name : "", NAME_CHARACTERS);
            buffer_append_text(out, "\n\n");
            append_quoted(out, span_of(part->text));
        }
    }
}

static void append_reply(const struct turn *turn, struct buffer *out)
{
    const char *name = turn_setting(turn, "name");
    buffer_append_text(out, "\n## ");
    append_excerpt(out, *name ? name : "Model", NAME_CHARACTERS);
    buffer_append_text(out, turn->finish_reason == FINISH_COMPLETE ? "\n\n" : " (cut short)\n\n");
    if (turn_reasoning(turn).size > 0) {
        append_quoted(out, turn_reasoning(turn));
        buffer_append_text(out, "\n");
    }
    buffer_printf(out, "%s\n", turn_answer(turn));
}

static void append_branch(const struct conversation *conversation, struct buffer *out)
{
    buffer_append_text(out, "# ");
    conversation_append_title(conversation, out);
    buffer_append_text(out, "\n");
    const char *system = "";
    for (size_t i = 0; i < conversation->length; i++) {
        const struct turn *turn = conversation->branch[i];
        if (strcmp(system, turn_setting(turn, "system")) != 0) {
            system = turn_setting(turn, "system");
            buffer_printf(out, "\n## System\n\n%s\n", *system ? system : "(none)");
        }
        buffer_printf(out, "\n## You\n\n%s\n", buffer_text(&turn->question.text));
        append_steps(turn, out);
        append_reply(turn, out);
    }
}

void export_markdown(const struct conversation *conversation, struct buffer *out)
{
    SCOPED_BUFFER text = {0};
    append_branch(conversation, &text);
    text_append_printable(out, buffer_span(&text));
    out->failed |= text.failed;
}

/* A reply that was cut short is cut at the same token again, unless that could cut a step. */
static long long token_limit(const struct turn *turn)
{
    if (turn->steps.count > 0 && !turn->fork.source)
        return turn->finish_reason == FINISH_LENGTH
                   ? strtoll(turn_setting(turn, "n-predict"), NULL, 10)
                   : -1;
    size_t forced = turn->fork.source ? turn->fork.token + 1 : 0;
    bool known = turn->finish_reason != FINISH_COMPLETE && turn->token_count > forced;
    return known ? (long long)(turn->token_count - forced) : -1;
}

/* `state` holds the script's settings so far. True if this changes one. */
static bool update(json_t *state, const char *name, const char *value)
{
    bool changed = strcmp(json_text_field(state, name), value) != 0;
    json_object_set_new(state, name, json_string(value));
    return changed;
}

/* A setting that has the name of its command, which takes "off" for none. */
static void append_text_setting(const struct turn *turn, const char *command, json_t *state,
                                struct buffer *out)
{
    const char *name = command + strlen("/"), *text = turn_setting(turn, name);
    if (update(state, name, text))
        script_append_command(out, command, span_of(*text ? text : "off"));
}

static void append_settings(const struct turn *turn, json_t *state, struct buffer *out)
{
    char limit[24];
    snprintf(limit, sizeof limit, "%lld", token_limit(turn));
    const char *name;
    for (size_t i = 0; (name = settings_name(i)); i++) {
        const char *value = strcmp(name, "n-predict") == 0 ? limit : turn_setting(turn, name);
        if (!*value && *json_text_field(state, name)) /* as after /role off */
            value = strcmp(name, "stop") == 0 ? "off" : "default";
        bool unused = turn->fork.source && strcmp(name, "seed") == 0;
        if (*value && !unused && update(state, name, value)) {
            SCOPED_BUFFER argument = {0};
            buffer_printf(&argument, "%s ", name);
            for (const char *at = value; *at; at++)
                buffer_append(&argument, strchr("\r\n", *at) ? " " : at, 1);
            script_append_command(out, "/set", buffer_span(&argument));
            out->failed |= argument.failed;
        }
    }
    append_text_setting(turn, "/system", state, out);
    append_text_setting(turn, "/schema", state, out);
}

static void append_model(const struct turn *turn, json_t *state, struct buffer *out)
{
    const char *model = turn_setting(turn, "model");
    bool is_first = !*json_text_field(state, "model");
    if (!*model || !update(state, "model", model))
        return;
    if (is_first) {
        buffer_append_text(out, "# The model was ");
        append_excerpt(out, model, PATH_MAX);
        buffer_append_text(out, "\n");
    } else {
        script_append_command(out, "/model", span_of(model));
    }
}

static void append_turn(const struct turn *turn, json_t *state, struct buffer *out)
{
    char numbers[48];
    append_model(turn, state, out);
    append_settings(turn, state, out);
    if (turn->fork.source) {
        snprintf(numbers, sizeof numbers, "%zu %zu", turn->fork.token + 1,
                 turn->fork.alternative + 1);
        script_append_command(out, "/tokens", span_of(numbers));
    } else {
        script_append_message(out, buffer_span(&turn->question.text));
        snprintf(numbers, sizeof numbers, "%llu",
                 strtoull(turn_setting(turn, "seed"), NULL, 10) + 1);
        update(state, "seed", numbers);
    }
}

/* These fail if the script is played without the tools. */
static void append_tool_checks(const struct turn *turn, struct buffer *out)
{
    for (struct call_cursor at = {0}; steps_next_call(&turn->steps, &at);)
        if (!strpbrk(at.call->tool_name, " \t\r\n"))
            script_append_command(out, "/expect-tool", span_of(at.call->tool_name));
}

/* A forked reply is played after its sources, which are earlier siblings. */
static void append_forks(const struct turn *turn, json_t *state, struct buffer *out)
{
    const struct turn **forks = calloc(turn->rank + 1, sizeof(struct turn *));
    size_t count = 0;
    for (; forks && turn; turn = turn->fork.source)
        forks[count++] = turn;
    while (count > 0)
        append_turn(forks[--count], state, out);
    out->failed |= !forks;
    free(forks);
}

void export_script(const struct conversation *conversation, struct buffer *out)
{
    buffer_append_text(out, "# ");
    conversation_append_title(conversation, out);
    buffer_append_text(out, "\n");
    json_auto_t *state =
        json_pack("{ss ss ss ss ss}", "n-predict", "-1", "reasoning", "auto", "reasoning-budget",
                  "-1", "reasoning-effort", "default", "chat-template-kwargs", "{}");
    for (size_t i = 0; i < conversation->length; i++) {
        append_forks(conversation->branch[i], state, out);
        append_tool_checks(conversation->branch[i], out);
    }
    out->failed |= !state;
}
