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
        buffer_printf(out, "Answer only with text that matches this regular expression:\n%s",
                      format.source);
    else if (strcmp(format.source, SCHEMA_OF_ANY_OBJECT) == 0)
        buffer_append_text(out, "Answer only with a JSON object.");
    else
        buffer_printf(out, "Answer only with JSON that follows this JSON Schema:\n%s",
                      format.source);
}

void response_format_instruct(struct response_format format, const struct message *messages,
                              size_t count, struct message_list *list)
{
    size_t next = 0;
    if (format.kind != RESPONSE_TEXT && count > 0) {
        SCOPED_BUFFER system = {0};
        next = message_is_from(&messages[0], "system");
        for (size_t i = 0; next > 0 && i < messages[0].part_count; i++)
            buffer_append_text(&system, messages[0].parts[i].text);
        buffer_append_text(&system, system.size > 0 ? "\n\n" : "");
        append_instruction(format, &system);
        message_list_add(list, (struct message)TEXT_MESSAGE("system", buffer_text(&system)));
        list->failed |= system.failed;
    }
    while (next < count)
        message_list_add(list, messages[next++]);
}
