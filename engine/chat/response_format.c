#include "engine/chat/response_format.h"

#include "engine/grammar/matcher.h"

struct grammar *response_format_compile(enum response_kind kind, struct span source,
                                        enum grammar_mode mode, struct error *error)
{
    return (kind == RESPONSE_REGEX ? grammar_from_regex : grammar_from_schema_text)(source, mode,
                                                                                    error);
}

static bool check_answer(struct matcher *matcher, const char *form, struct span answer,
                         struct error *error)
{
    size_t taken = matcher_push_text(matcher, answer);
    if (!matcher_check(matcher, error))
        return false;
    if (taken < answer.size)
        return FAIL(error, "the answer departs from the %s at byte %zu", form, taken + 1);
    return matcher_is_complete(matcher) ||
           FAIL(error, "the answer ended before it satisfied the %s", form);
}

bool response_format_check(struct response_format format, struct span answer, struct error *error)
{
    struct grammar *grammar =
        response_format_compile(format.kind, span_of(format.source), GRAMMAR_VALIDATING, error);
    struct matcher *matcher = grammar ? matcher_create(grammar, error) : NULL;
    const char *form = format.kind == RESPONSE_REGEX ? "pattern" : "schema";
    bool valid = matcher && check_answer(matcher, form, answer, error);
    matcher_destroy(matcher);
    grammar_destroy(grammar);
    return valid;
}

static void append_instruction(struct response_format format, struct buffer *out)
{
    if (format.kind == RESPONSE_REGEX)
        buffer_printf(out, "Give your answer as text that matches this regular expression:\n%s",
                      format.source);
    else if (strcmp(format.source, SCHEMA_OF_ANY_OBJECT) == 0)
        buffer_append_text(out, "Give your answer as a JSON object.");
    else
        buffer_printf(out, "Give your answer as JSON that is valid under this JSON Schema:\n%s",
                      format.source);
}

static void add_instructed(struct response_format format, const struct message *question,
                           struct message_list *list)
{
    SCOPED_BUFFER text = {0};
    for (size_t i = 0; i < question->part_count; i++)
        buffer_append_text(&text, question->parts[i].text);
    buffer_append_text(&text, "\n\n");
    append_instruction(format, &text);
    message_list_add(list, (struct message)TEXT_MESSAGE("user", buffer_text(&text)));
    list->failed |= text.failed;
}

void response_format_instruct(struct response_format format, const struct message *messages,
                              size_t count, struct message_list *list)
{
    size_t question = count;
    for (size_t i = 0; format.kind != RESPONSE_TEXT && i < count; i++)
        question = message_is_from(&messages[i], "user") ? i : question;
    for (size_t i = 0; i < count; i++) {
        if (i == question)
            add_instructed(format, &messages[i], list);
        else
            message_list_add(list, messages[i]);
    }
}
