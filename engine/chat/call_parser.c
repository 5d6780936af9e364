#include "engine/chat/call_parser.h"

#include "engine/base/json_file.h"
#include "engine/chat/tool_list.h"

static bool keep_only(json_t *tools, const char *name, struct error *error)
{
    for (size_t i = json_array_size(tools); i-- > 0;)
        if (strcmp(json_text_field(tool_list_function(tools, i), "name"), name) != 0)
            json_array_remove(tools, i);
    return json_array_size(tools) > 0 ||
           FAIL(error, "the tool to call, %.100s, is not among the tools", name);
}

bool call_parser_begin(struct call_parser *parser, const struct call_syntax *syntax,
                       struct call_rules rules, const struct tokenizer *tokenizer,
                       struct error *error)
{
    parser->syntax = syntax;
    parser->tools = tool_list_parse(span_of(rules.tools), error);
    parser->is_forbidden = rules.most_calls == 0;
    if (!parser->tools || (rules.only && !keep_only(parser->tools, rules.only, error)))
        return false;
    if (json_array_size(parser->tools) == 0)
        return true;
    parser->matcher =
        call_matcher_create(syntax, parser->tools, size_max(rules.most_calls, 1), tokenizer, error);
    return parser->matcher != NULL;
}

void call_parser_free(struct call_parser *parser)
{
    call_matcher_destroy(parser->matcher);
    json_decref(parser->tools);
    buffer_free(&parser->text);
    *parser = (struct call_parser){0};
}

bool call_parser_is_engaged(const struct call_parser *parser)
{
    return parser->matcher && call_matcher_progress(parser->matcher) != CALL_NOT_BEGUN;
}

enum opening { NO_OPENING, TENTATIVE_OPENING, SURE_OPENING };

/* How sure it is that a marker at this point opens a call, since a model that reasons or explains
 * may only be mentioning it. The piece is empty for a control token. */
static enum opening opening_at(const struct call_parser *parser, const struct reply_parser *reply,
                               struct span piece)
{
    if (!reply)
        return NO_OPENING;
    if (parser->syntax->is_in_header)
        return reply->harmony.state == HARMONY_IN_HEADER ? SURE_OPENING : NO_OPENING;
    if (parser->syntax->may_be_bare && piece.size > 0 && *piece.data == '{')
        return reply->state == REPLY_START || reply->state == REPLY_CLOSED ? TENTATIVE_OPENING
                                                                           : NO_OPENING;
    char last = quote_context_last(&reply->before);
    bool reasons = reply_is_reasoning(reply);
    if (quote_context_is_quoting(&reply->before) || (reasons && last != '\n'))
        return piece.size == 0 ? TENTATIVE_OPENING : NO_OPENING;
    return reasons || last == ' ' ? TENTATIVE_OPENING : SURE_OPENING;
}

bool call_parser_takes(struct call_parser *parser, const struct reply_parser *reply, int32_t id,
                       struct span piece)
{
    if (!parser->matcher ||
        (!call_parser_is_engaged(parser) && opening_at(parser, reply, piece) == NO_OPENING))
        return false;
    size_t mark = call_matcher_mark(parser->matcher);
    bool is_taken = call_matcher_try(parser->matcher, id);
    call_matcher_undo(parser->matcher, mark);
    return is_taken;
}

static bool has_opened(struct call_matcher *matcher, bool is_tentative)
{
    return call_matcher_progress(matcher) >= (is_tentative ? CALL_ADDRESSED : CALL_OPENED);
}

bool call_parser_forbids(struct call_parser *parser, const struct reply_parser *reply, int32_t id,
                         struct span piece)
{
    if (!parser->is_forbidden || !call_parser_takes(parser, reply, id, piece))
        return false;
    bool is_tentative = call_parser_is_engaged(parser)
                            ? parser->is_tentative
                            : opening_at(parser, reply, piece) == TENTATIVE_OPENING;
    size_t mark = call_matcher_mark(parser->matcher);
    bool opens = call_matcher_try(parser->matcher, id) && has_opened(parser->matcher, is_tentative);
    call_matcher_undo(parser->matcher, mark);
    return opens;
}

static void release(struct call_parser *parser)
{
    call_matcher_reset(parser->matcher);
    parser->released = parser->text.size;
}

/* Takes a byte, or the control token `id` if `byte` is empty. */
static void scan(struct call_parser *parser, const struct reply_parser *reply, int32_t id,
                 struct span byte)
{
    bool was_engaged = call_parser_is_engaged(parser);
    enum opening opening = opening_at(parser, reply, byte);
    bool is_taken = (was_engaged || opening != NO_OPENING) &&
                    (byte.size > 0 ? call_matcher_push(parser->matcher, (unsigned char)*byte.data)
                                   : call_matcher_push_token(parser->matcher, id));
    if (was_engaged && !is_taken) {
        release(parser);
        scan(parser, reply, id, byte);
        return;
    }
    buffer_append(&parser->text, byte.data, byte.size);
    if (!is_taken)
        parser->released = parser->text.size;
    else if (!was_engaged)
        parser->is_tentative = opening == TENTATIVE_OPENING;
}

/* A call opens only where a token ends, since the rest of that token was not constrained. */
bool call_parser_feed(struct call_parser *parser, const struct reply_parser *reply, int32_t id,
                      struct span piece, struct error *error)
{
    if (parser->is_open)
        return call_matcher_push_token(parser->matcher, id) ||
               (call_matcher_check(parser->matcher, error) &&
                FAIL(error, "the reply cannot go on: its beginning does not fit the tools"));
    struct reply_parser ahead = reply ? *reply : (struct reply_parser){0};
    ahead.emit = NULL;
    if (piece.size == 0)
        scan(parser, reply, id, piece);
    for (size_t i = 0; i < piece.size; i++) {
        const struct span byte = {piece.data + i, 1};
        scan(parser, reply ? &ahead : NULL, id, byte);
        reply_parser_feed(&ahead, TOKEN_NONE, byte);
    }
    bool opens = has_opened(parser->matcher, parser->is_tentative);
    if (opens && parser->is_forbidden)
        release(parser);
    parser->is_open = opens && !parser->is_forbidden;
    return (!parser->text.failed || FAIL_MEMORY(error)) &&
           call_matcher_check(parser->matcher, error);
}
