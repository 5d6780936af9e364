#include "app/store/chat_json.h"

#include <stdio.h>
#include <stdlib.h>

#include "app/base/write.h"
#include "engine/base/json_file.h"
#include "engine/chat/reply_parser.h"

#define FORMAT "vitro-chats"

enum {
    VERSION = 2,
    TURNS_MAX = 100000, /* in one chat */
};

/* Whether the offset is at the edge of a UTF-8 character. */
static bool is_boundary(const struct buffer *text, json_int_t offset)
{
    return offset >= 0 && (size_t)offset <= text->size &&
           (buffer_text(text)[offset] & 0xC0) != 0x80;
}

static bool read_settings(json_t *object, json_t **settings, struct error *error)
{
    json_t *found = json_field(object, "settings");
    if (found && !json_is_object(found))
        return FAIL(error, "\"settings\" must be an object");
    *settings = json_incref(found);
    return true;
}

static json_t *details_of(const struct turn *turn)
{
    return json_pack("{sI so ss sO* sI sI sI sI sI}", "typed", (json_int_t)turn->question.typed,
                     "files", json_of_text(buffer_text(&turn->question.files)), "ending",
                     finish_reason_name(turn->finish_reason), "settings", turn->settings,
                     "forgotten", (json_int_t)turn->truncated_turns, "context",
                     (json_int_t)turn->context, "context_used", (json_int_t)turn->context_used,
                     "fork_token", (json_int_t)turn->fork.token, "fork_alternative",
                     (json_int_t)turn->fork.alternative);
}

static json_t *exported_details(const struct turn *turn)
{
    const struct question *question = &turn->question;
    json_t *details = details_of(turn);
    if (!question->passages ||
        json_object_update_new(details,
                               json_pack("{sO sI}", "passages", question->passages, "passages_end",
                                         (json_int_t)question->passages_end)) == 0)
        return details;
    json_decref(details);
    return NULL;
}

json_t *chat_json_details(const struct turn *turn)
{
    json_t *details = exported_details(turn), *sources = turn->question.sources;
    if (!sources || json_object_set(details, "sources", sources) == 0)
        return details;
    json_decref(details);
    return NULL;
}

static bool read_passages(struct question *question, json_t *details, struct error *error)
{
    json_t *passages = json_field(details, "passages");
    json_int_t end = json_integer_value(json_field(details, "passages_end")), line, end_line;
    if (!passages)
        return true;
    if (!json_is_array(passages) || !is_boundary(&question->text, end) ||
        (size_t)end > question->typed)
        return FAIL(error, "\"passages\" must be an array, and end before what was typed");
    const char *file;
    for (size_t i = 0; i < json_array_size(passages); i++)
        if (json_unpack(json_array_get(passages, i), "{ss sI sI}", "file", &file, "line", &line,
                        "end_line", &end_line) != 0)
            return FAIL(error, "passage %zu lacks its file, line or end_line", i + 1);
    question->passages = json_incref(passages);
    question->passages_end = (size_t)end;
    return true;
}

static bool read_exported_details(struct turn *turn, json_t *details, struct error *error)
{
    json_int_t typed = 0, truncated_turns = 0, context = 0, used = 0, token = 0, alternative = 0;
    const char *files = "", *finish_reason = finish_reason_name(FINISH_COMPLETE);
    json_error_t fault;
    if (json_unpack_ex(details, &fault, 0, "{s?I s?s s?s s?I s?I s?I s?I s?I}", "typed", &typed,
                       "files", &files, "ending", &finish_reason, "forgotten", &truncated_turns,
                       "context", &context, "context_used", &used, "fork_token", &token,
                       "fork_alternative", &alternative) != 0)
        return FAIL(error, "%s", fault.text);
    if (finish_reason_named(finish_reason) == FINISH_COUNT)
        return FAIL(error, "unknown ending '%.40s'", finish_reason);
    if (!is_boundary(&turn->question.text, typed) || (size_t)truncated_turns > turn->depth ||
        context < 0 || used < 0 || token < 0 || alternative < 0)
        return FAIL(error, "a number is out of range");
    if (!read_settings(details, &turn->settings, error))
        return false;
    turn->question.typed = (size_t)typed;
    buffer_append_text(&turn->question.files, files);
    turn->finish_reason = finish_reason_named(finish_reason);
    turn->truncated_turns = (size_t)truncated_turns;
    turn->context = (size_t)context;
    turn->context_used = (size_t)used;
    turn->fork.token = (size_t)token;
    turn->fork.alternative = (size_t)alternative;
    if (turn->question.text.failed || turn->question.files.failed || turn->reply.failed)
        return FAIL_MEMORY(error);
    return read_passages(&turn->question, details, error);
}

bool chat_json_read_details(struct turn *turn, json_t *details, struct error *error)
{
    json_t *sources = json_field(details, "sources");
    if (json_array_size(sources) > 0)
        turn->question.sources = json_incref(sources);
    return read_exported_details(turn, details, error);
}

json_t *chat_json_messages(const struct turn *turn)
{
    struct span reasoning = turn_reasoning(turn);
    json_t *reply =
        json_pack("{ss so}", "role", "assistant", "content", json_of_text(turn_answer(turn)));
    if (reasoning.size > 0 &&
        json_object_set_new(reply, "reasoning_content", json_of_span(reasoning)) != 0) {
        json_decref(reply);
        return NULL;
    }
    return json_with_item(messages_to_json(turn->steps.items, turn->steps.count, MESSAGES_FOR_API),
                          reply);
}

/* Takes the split into reasoning and answer from the stored message, since control tokens or a
 * server's fields may have decided it. If the reply was edited and differs, its parse stays. */
static void locate_parts(struct turn *turn, const json_t *message)
{
    struct span text = buffer_span(&turn->reply);
    const char *reasoning = json_text_field(message, "reasoning_content");
    const char *answer = json_text_field(message, "content");
    size_t answer_start = text.size - size_min(strlen(answer), text.size);
    const char *found = memmem(text.data, answer_start, reasoning, strlen(reasoning));
    if (!found || strcmp(text.data + answer_start, answer) != 0 ||
        (span_equals(turn_reasoning(turn), reasoning) && turn->layout.answer_start == answer_start))
        return;
    size_t start = (size_t)(found - text.data), end = start + strlen(reasoning);
    if (reply_is_markup((struct span){text.data, start}) &&
        reply_is_markup((struct span){text.data + end, answer_start - end}))
        turn->layout = (struct reply_layout){start, end, answer_start,
                                             end > 0 && text_is_blank(text.data + end)};
}

bool chat_json_read_messages(struct turn *turn, const json_t *messages, struct error *error)
{
    struct message_list *steps = &turn->steps;
    turn->layout = reply_parse(buffer_span(&turn->reply));
    if (!messages)
        return true;
    if (!message_list_read(steps, messages, error))
        return false;
    for (size_t i = 0; i < steps->count; i++)
        if (!message_is_from(&steps->items[i], "assistant") &&
            !message_is_from(&steps->items[i], "tool"))
            return FAIL(error, "message %zu has a role other than assistant or tool", i + 1);
    const json_t *last = json_array_get(messages, steps->count - 1);
    if (strcmp(json_text_field(last, "role"), "assistant") != 0 ||
        json_array_size(json_field(last, "tool_calls")) > 0)
        return FAIL(error, "\"messages\" must end with the assistant's reply, which calls no tool");
    locate_parts(turn, last);
    message_list_remove_last(steps);
    for (const struct message_part *call; (call = steps_pending_call(steps));)
        steps_add_result(steps, call, "Error: vitro ended before this call had a result");
    return !steps->failed || FAIL_MEMORY(error);
}

static json_t *json_of_choice(const struct engine_token *choice)
{
    double probability = choice->probability >= 0 ? choice->probability : -1;
    return json_pack("[iof]", choice->id, json_of_text(choice->text), probability);
}

static bool read_choice(json_t *json, struct engine_token *choice)
{
    const char *text;
    double probability;
    if (json_unpack(json, "[isF]", &choice->id, &text, &probability) != 0 ||
        strlen(text) >= sizeof choice->text || probability < -1 || probability > 1.001)
        return false;
    snprintf(choice->text, sizeof choice->text, "%s", text);
    choice->probability = (float)probability;
    return true;
}

json_t *chat_json_tokens(const struct turn *turn)
{
    json_t *tokens = json_array();
    for (size_t i = 0; i < turn->token_count; i++) {
        const struct reply_token *token = &turn->tokens[i];
        size_t end = size_min(token->end, turn->reply.size); /* the parser may hold text back */
        json_t *json =
            json_pack("[Ifo]", (json_int_t)end, token->latency, json_of_choice(&token->chosen));
        for (size_t j = 0; j < token->alternatives; j++)
            json = json_with_item(json, json_of_choice(&token->likeliest[j]));
        tokens = json_with_item(tokens, json);
    }
    return tokens;
}

static bool read_token(const struct turn *turn, json_t *json, struct reply_token *token)
{
    enum { BEFORE_ALTERNATIVES = 3 };
    json_int_t end;
    json_t *chosen;
    if (json_unpack(json, "[IFo]", &end, &token->latency, &chosen) != 0 ||
        !is_boundary(&turn->reply, end) || !read_choice(chosen, &token->chosen))
        return false;
    token->end = (size_t)end;
    token->alternatives =
        size_min(json_array_size(json) - BEFORE_ALTERNATIVES, SAMPLING_ALTERNATIVES);
    for (size_t i = 0; i < token->alternatives; i++)
        if (!read_choice(json_array_get(json, BEFORE_ALTERNATIVES + i), &token->likeliest[i]))
            return false;
    return turn->token_count == 0 || token->end >= turn->tokens[turn->token_count - 1].end;
}

bool chat_json_read_tokens(struct turn *turn, const json_t *tokens, struct error *error)
{
    for (size_t i = 0; i < json_array_size(tokens); i++) {
        struct reply_token token = {0};
        if (!read_token(turn, json_array_get(tokens, i), &token))
            return FAIL(error, "token %zu is malformed, or does not fit the reply", i + 1);
        if (!turn_add_token(turn, &token))
            return FAIL_MEMORY(error);
    }
    return true;
}

static json_t *json_of_link(const struct turn *turn)
{
    return turn ? json_integer((json_int_t)turn->number) : json_null();
}

static bool read_link(const struct conversation *conversation, const json_t *object,
                      const char *key, struct turn **turn, struct error *error)
{
    const json_t *link = json_field(object, key);
    size_t number = (size_t)json_integer_value(link);
    if (link && (!json_is_integer(link) || number >= conversation->count))
        return FAIL(error, "\"%s\" is not the index of an earlier turn", key);
    *turn = link ? conversation->turns[number] : NULL;
    return true;
}

static json_t *json_of_turn(const struct turn *turn)
{
    json_t *json =
        json_pack("{so so so so so}", "parent", json_of_link(turn->parent), "question",
                  json_of_text(buffer_text(&turn->question.text)), "reply",
                  json_of_text(buffer_text(&turn->reply)), "messages", chat_json_messages(turn),
                  "fork_source", json_of_link(turn->fork.source));
    if (json_object_update_new(json, exported_details(turn)) == 0 &&
        json_object_set_new(json, "tokens", chat_json_tokens(turn)) == 0)
        return json;
    json_decref(json);
    return NULL;
}

static bool read_turn(struct conversation *conversation, json_t *json, struct error *error)
{
    const char *question, *reply;
    struct turn *parent, *source;
    if (json_unpack(json, "{ss ss}", "question", &question, "reply", &reply) != 0)
        return FAIL(error, "\"question\" and \"reply\" must be strings");
    if (text_is_blank(question))
        return FAIL(error, "\"question\" is empty");
    if (!read_link(conversation, json, "parent", &parent, error) ||
        !read_link(conversation, json, "fork_source", &source, error))
        return false;
    if (source && source->parent != parent)
        return FAIL(error, "\"fork_source\" has another parent");
    struct turn *turn = conversation_add(conversation, parent);
    if (!turn)
        return FAIL_MEMORY(error);
    turn->fork.source = source;
    buffer_append_text(&turn->question.text, question);
    buffer_append_text(&turn->reply, reply);
    return read_exported_details(turn, json, error) &&
           chat_json_read_messages(turn, json_field(json, "messages"), error) &&
           chat_json_read_tokens(turn, json_field(json, "tokens"), error);
}

json_t *chat_json_conversation(const struct conversation *conversation)
{
    json_t *turns = json_array();
    for (size_t i = 0; i < conversation->count; i++)
        turns = json_with_item(turns, json_of_turn(conversation->turns[i]));
    SCOPED_BUFFER title = {0};
    conversation_append_title(conversation, &title);
    return json_pack("{ss sI sI sO* so so}", "title", buffer_text(&title), "date",
                     (json_int_t)conversation->date, "updated", (json_int_t)conversation->updated,
                     "settings", conversation->settings, "current",
                     json_of_link(conversation_last(conversation)), "turns", turns);
}

static bool read_conversation(struct conversation *conversation, json_t *json, struct error *error)
{
    const json_int_t year_10000 = 253402300800;
    json_int_t date, updated;
    const json_t *turns = json_field(json, "turns");
    if (json_unpack(json, "{sI sI}", "date", &date, "updated", &updated) != 0 || date < 0 ||
        updated < 0 || date >= year_10000 || updated >= year_10000)
        return FAIL(error, "\"date\" and \"updated\" must be whole seconds since 1970");
    if (json_array_size(turns) == 0 || json_array_size(turns) > TURNS_MAX)
        return FAIL(error, "\"turns\" must be an array of 1 to %d turns", TURNS_MAX);
    if (!read_settings(json, &conversation->settings, error))
        return false;
    conversation->date = date;
    conversation->updated = updated;
    if (!text_is_blank(json_text_field(json, "title")))
        buffer_append_text(&conversation->title, json_text_field(json, "title"));
    for (size_t i = 0; i < json_array_size(turns); i++) {
        if (!read_turn(conversation, json_array_get(turns, i), error))
            return FAIL_IN(error, "turn %zu", i + 1);
    }
    struct turn *current;
    if (!read_link(conversation, json, "current", &current, error))
        return false;
    conversation_go_to(conversation, current);
    return true;
}

json_t *chat_json_file(json_t *chats)
{
    return json_pack("{ss si so}", "format", FORMAT, "version", VERSION, "chats", chats);
}

static bool read_root(const json_t *root, struct conversation **chats, size_t *count,
                      struct error *error)
{
    const json_t *array = json_field(root, "chats");
    json_int_t version = json_integer_value(json_field(root, "version"));
    if (strcmp(json_text_field(root, "format"), FORMAT) != 0 || version < 1)
        return FAIL(error, "not an export of vitro's chats");
    if (version > VERSION)
        return FAIL(error, "version %lld is from a newer vitro; this one reads %d", version,
                    VERSION);
    if (!json_is_array(array))
        return FAIL(error, "\"chats\" must be an array");
    if (!(*chats = calloc(json_array_size(array) + 1, sizeof **chats)))
        return FAIL_MEMORY(error);
    while (*count < json_array_size(array)) {
        size_t index = (*count)++;
        if (!read_conversation(&(*chats)[index], json_array_get(array, index), error))
            return FAIL_IN(error, "chat %zu", *count);
    }
    return true;
}

bool chat_json_read_file(struct span text, struct conversation **chats, size_t *count,
                         struct error *error)
{
    *chats = NULL;
    *count = 0;
    json_auto_t *root = json_parse(text, 0, error);
    return root && read_root(root, chats, count, error);
}
