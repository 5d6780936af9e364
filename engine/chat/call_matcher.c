/* One matcher follows the syntax's pattern, the frame, in which a single byte stands for each name
 * and for each call's arguments. Each call's arguments have a matcher of their own. */
#include "engine/chat/call_matcher.h"

#include <stdlib.h>

#include "engine/base/json_file.h"
#include "engine/chat/tool_list.h"
#include "engine/grammar/continuation.h"
#include "engine/tokenizer/vocabulary.h"

enum { MARKER_TOKENS_MAX = 8, PREDICTION_SIZE_MAX = 40 };

enum call_part { IN_FRAME, IN_NAME, IN_ARGUMENTS };

/* Copying it saves the state, since the matchers are rewound to its sizes before each use. */
struct call_position {
    enum call_part part;
    size_t frame_size;
    size_t tool, name_size; /* the name so far begins this tool's */
    size_t count;           /* of the calls whose arguments have begun */
    struct translator arguments;
};

struct compiled_call {
    size_t tool;
    struct grammar *grammar;
    struct matcher *matcher;
};

struct call_matcher {
    const struct call_syntax *syntax;
    const struct tokenizer *tokenizer;
    const json_t *tools;
    const char **names;                 /* of the tools; a null follows */
    int32_t markers[MARKER_TOKENS_MAX]; /* the syntax's control tokens */
    size_t marker_count;
    bool opens_with_control;
    struct compiled_call frame, *calls;
    size_t most_calls, most_branches;
    struct call_position at;
    struct call_position *trail; /* before each byte or token that is being tried */
    size_t trail_size, trail_capacity;
    bool failed;
    struct error error;
};

static void compiled_call_free(struct compiled_call *call)
{
    matcher_destroy(call->matcher);
    grammar_destroy(call->grammar);
    *call = (struct compiled_call){0};
}

static void find_markers(struct call_matcher *matcher, struct span pattern, struct buffer *plain)
{
    const struct vocabulary *vocabulary = tokenizer_vocabulary(matcher->tokenizer);
    buffer_append_text(plain, matcher->syntax->notation == NOTATION_GEMMA ? GEMMA_QUOTE : "");
    for (size_t i = 0; i < pattern.size; i++)
        buffer_append(plain, pattern.data + i, pattern.data[i] != '\\');
    for (size_t id = 0; id < vocabulary->count && matcher->marker_count < MARKER_TOKENS_MAX; id++) {
        const struct token *token = &vocabulary->tokens[id];
        if (token_is_control(token) && !(token->traits & TOKEN_ENDS_TURN) &&
            token->spelling.size > 0 &&
            memmem(buffer_text(plain), plain->size, token->spelling.data, token->spelling.size))
            matcher->markers[matcher->marker_count++] = (int32_t)id;
    }
    matcher->opens_with_control =
        vocabulary_find_control(vocabulary, span_of(matcher->syntax->open)) != TOKEN_NONE;
}

static bool compile_frame(struct call_matcher *matcher, struct error *error)
{
    const struct call_syntax *syntax = matcher->syntax;
    SCOPED_BUFFER pattern = {0}, plain = {0};
    buffer_printf(&pattern, "%s%s", syntax->start ? syntax->start : "", syntax->call);
    if (syntax->separator)
        buffer_printf(&pattern, "(%s%s){0,%zu}", syntax->separator, syntax->call,
                      matcher->most_calls - 1);
    buffer_append_text(&pattern, syntax->end ? syntax->end : "");
    find_markers(matcher, buffer_span(&pattern), &plain);
    if (pattern.failed || plain.failed)
        return FAIL_MEMORY(error);
    struct compiled_call *frame = &matcher->frame;
    frame->grammar = grammar_from_regex(buffer_span(&pattern), GRAMMAR_STRICT, error);
    frame->matcher = frame->grammar ? matcher_create(frame->grammar, error) : NULL;
    return frame->matcher != NULL;
}

struct call_matcher *call_matcher_create(const struct call_syntax *syntax, const json_t *tools,
                                         size_t most_calls, const struct tokenizer *tokenizer,
                                         struct error *error)
{
    struct call_matcher *matcher = malloc(sizeof *matcher);
    if (!matcher)
        return FAIL_NULL_MEMORY(error);
    *matcher = (struct call_matcher){
        syntax,
        tokenizer,
        tools,
        calloc(json_array_size(tools) + 1, sizeof *matcher->names),
        .calls = calloc(most_calls, sizeof *matcher->calls),
        .most_calls = most_calls,
    };
    for (size_t i = 0; matcher->names && i < json_array_size(tools); i++)
        matcher->names[i] = json_text_field(tool_list_function(tools, i), "name");
    if (((matcher->names && matcher->calls) || FAIL_MEMORY(error)) && compile_frame(matcher, error))
        return matcher;
    call_matcher_destroy(matcher);
    return NULL;
}

void call_matcher_destroy(struct call_matcher *matcher)
{
    if (!matcher)
        return;
    for (size_t i = 0; matcher->calls && i < matcher->most_calls; i++)
        compiled_call_free(&matcher->calls[i]);
    compiled_call_free(&matcher->frame);
    free(matcher->calls);
    free((void *)matcher->names);
    free(matcher->trail);
    free(matcher);
}

void call_matcher_limit_branches(struct call_matcher *matcher, size_t most)
{
    matcher->most_branches = most;
}

void call_matcher_reset(struct call_matcher *matcher)
{
    matcher->at = (struct call_position){0};
}

/* Matching. After a refusal, `at` is to be restored. */

/* Finds a tool whose name has this byte next. Zero ends the name. */
static bool extend_name(struct call_matcher *matcher, unsigned char byte)
{
    struct call_position *at = &matcher->at;
    const char *const *names = matcher->names;
    for (size_t i = 0; names[i]; i++) {
        if (strncmp(names[i], names[at->tool], at->name_size) == 0 &&
            (unsigned char)names[i][at->name_size] == byte) {
            at->tool = i;
            at->name_size += byte != '\0';
            return true;
        }
    }
    return false;
}

/* Arguments are an object, whatever the schema says. */
static bool compile_arguments(struct call_matcher *matcher, struct compiled_call *call)
{
    compiled_call_free(call);
    call->tool = matcher->at.tool;
    json_auto_t *schema =
        json_copy(json_object_get(tool_list_function(matcher->tools, call->tool), "parameters"));
    if (json_object_set_new(schema, "type", json_string("object")) != 0)
        return FAIL_MEMORY(&matcher->error);
    call->grammar = grammar_from_schema(schema, GRAMMAR_LOOSE, &matcher->error);
    call->matcher = call->grammar ? matcher_create(call->grammar, &matcher->error) : NULL;
    if (call->matcher)
        matcher_limit_branches(call->matcher, matcher->most_branches);
    return call->matcher != NULL;
}

static bool begin_arguments(struct call_matcher *matcher)
{
    struct call_position *at = &matcher->at;
    struct compiled_call *call = &matcher->calls[at->count++];
    if (!call->matcher || call->tool != at->tool)
        matcher->failed |= !compile_arguments(matcher, call);
    at->part = IN_ARGUMENTS;
    at->arguments = (struct translator){matcher->syntax->notation, .json = call->matcher};
    return !matcher->failed;
}

static bool push_frame(struct call_matcher *matcher, unsigned char byte)
{
    matcher_undo(matcher->frame.matcher, matcher->at.frame_size);
    bool is_taken = matcher_push(matcher->frame.matcher, byte);
    matcher->at.frame_size += is_taken;
    return is_taken;
}

static bool step(struct call_matcher *matcher, unsigned char byte)
{
    struct call_position *at = &matcher->at;
    if (at->part == IN_NAME) {
        if (byte != '\0' && extend_name(matcher, byte))
            return true;
        if (!extend_name(matcher, '\0'))
            return false;
        at->part = IN_FRAME;
    }
    if (at->part == IN_FRAME) {
        if (byte != CALL_NAME_SLOT && byte != CALL_ARGUMENTS_SLOT && push_frame(matcher, byte))
            return true;
        if (push_frame(matcher, CALL_NAME_SLOT)) {
            at->part = IN_NAME;
            at->name_size = 0;
            return step(matcher, byte);
        }
        if (!push_frame(matcher, CALL_ARGUMENTS_SLOT) || !begin_arguments(matcher))
            return false;
    }
    if (!translator_push(&at->arguments, byte))
        return false;
    if (translator_is_complete(&at->arguments))
        at->part = IN_FRAME;
    return true;
}

bool call_matcher_push(struct call_matcher *matcher, unsigned char byte)
{
    const struct call_position before = matcher->at;
    bool spells_control = matcher->opens_with_control && before.frame_size == 0 &&
                          byte == (unsigned char)*matcher->syntax->open;
    if (!spells_control && step(matcher, byte))
        return true;
    matcher->at = before;
    return false;
}

static bool in_raw_string(const struct call_position *at)
{
    return at->part == IN_ARGUMENTS && at->arguments.mode == TRANSLATOR_RAW;
}

static struct span marker_spelling(const struct call_matcher *matcher, size_t index)
{
    return vocabulary_spelling(tokenizer_vocabulary(matcher->tokenizer), matcher->markers[index]);
}

/* A marker is part of the frame, or a quote around a raw string; never text in a string. */
bool call_matcher_push_token(struct call_matcher *matcher, int32_t id)
{
    const struct call_position before = matcher->at, *at = &matcher->at;
    struct span text = tokenizer_piece(matcher->tokenizer, id);
    bool is_control = text.size == 0;
    for (size_t i = 0; i < matcher->marker_count; i++)
        text = matcher->markers[i] == id ? marker_spelling(matcher, i) : text;
    bool ok = text.size > 0;
    for (size_t i = 0; ok && i < text.size; i++)
        ok = (is_control ? step : call_matcher_push)(matcher, (unsigned char)text.data[i]);
    if (ok && (!is_control || at->part == IN_FRAME || in_raw_string(&before) != in_raw_string(at)))
        return true;
    matcher->at = before;
    return false;
}

enum call_progress call_matcher_progress(struct call_matcher *matcher)
{
    const struct call_position *at = &matcher->at;
    matcher_undo(matcher->frame.matcher, at->frame_size);
    if (at->count > 0)
        return at->part == IN_FRAME && matcher_is_complete(matcher->frame.matcher) ? CALL_COMPLETE
                                                                                   : CALL_ADDRESSED;
    if (at->frame_size >= strlen(matcher->syntax->open))
        return CALL_OPENED;
    return at->frame_size > 0 ? CALL_IN_MARKER : CALL_NOT_BEGUN;
}

bool call_matcher_check(const struct call_matcher *matcher, struct error *error)
{
    if (matcher->failed)
        return FAIL(error, "%s", matcher->error.message);
    for (size_t i = 0; i < matcher->most_calls && matcher->calls[i].matcher; i++)
        if (!matcher_check(matcher->calls[i].matcher, error))
            return false;
    return matcher_check(matcher->frame.matcher, error);
}

void call_matcher_collect(const struct call_matcher *matcher, struct message_list *list)
{
    size_t count = matcher->at.count;
    struct message_part *parts = calloc(count, sizeof *parts);
    list->failed |= !parts;
    for (size_t i = 0; parts && i < count; i++) {
        struct span json = matcher_text(matcher->calls[i].matcher);
        parts[i] = (struct message_part){PART_TOOL_CALL, strndup(json.data, json.size),
                                         .tool_name = matcher->names[matcher->calls[i].tool]};
        list->failed |= !parts[i].text;
    }
    if (!list->failed)
        message_list_add(list, (struct message){"assistant", parts, count});
    for (size_t i = 0; parts && i < count; i++)
        free((void *)parts[i].text);
    free(parts);
}

/* Masks and drafts. */

/* Notes where the matcher is, just past the end of the trail. */
static bool note_position(struct call_matcher *matcher)
{
    struct call_position *trail = array_reserve(matcher->trail, &matcher->trail_capacity,
                                                matcher->trail_size + 1, sizeof *trail);
    matcher->failed |= !trail;
    if (!trail)
        return FAIL_MEMORY(&matcher->error);
    matcher->trail = trail;
    trail[matcher->trail_size] = matcher->at;
    return true;
}

bool call_matcher_try(struct call_matcher *matcher, int32_t id)
{
    bool is_taken = note_position(matcher) && call_matcher_push_token(matcher, id);
    matcher->trail_size += is_taken;
    return is_taken;
}

size_t call_matcher_mark(const struct call_matcher *matcher)
{
    return matcher->trail_size;
}

void call_matcher_undo(struct call_matcher *matcher, size_t mark)
{
    if (mark < matcher->trail_size)
        matcher->at = matcher->trail[mark];
    matcher->trail_size = mark;
}

static bool try_byte(void *context, unsigned char byte)
{
    struct call_matcher *matcher = context;
    bool is_taken = note_position(matcher) && call_matcher_push(matcher, byte);
    matcher->trail_size += is_taken;
    return is_taken;
}

static void undo_bytes(void *context, size_t count)
{
    call_matcher_undo(context, call_matcher_mark(context) - count);
}

void call_matcher_mask(struct call_matcher *matcher, const struct token_trie *trie, uint64_t *mask)
{
    const struct call_position start = matcher->at;
    struct byte_acceptor acceptor = {matcher, try_byte, .pop = undo_bytes};
    if (start.part == IN_ARGUMENTS)
        acceptor.hints = translator_hints(&start.arguments);
    token_trie_mask_through(trie, &acceptor, mask);
    for (size_t i = 0; i < matcher->marker_count; i++) {
        size_t id = (size_t)matcher->markers[i];
        if (call_matcher_push_token(matcher, matcher->markers[i]))
            mask[id / 64] |= (uint64_t)1 << id % 64;
        matcher->at = start;
    }
}

/* The one byte that is allowed, or the white space that may come before it. Otherwise zero. */
static unsigned char predict_byte(struct call_matcher *matcher)
{
    const struct call_position start = matcher->at;
    if (start.part == IN_ARGUMENTS && start.arguments.notation == NOTATION_JSON) {
        char likely = '\0';
        matcher_undo(start.arguments.json, start.arguments.size);
        continuation_likely(start.arguments.json, &likely, 1);
        return (unsigned char)likely;
    }
    unsigned char first = '\0';
    size_t count = 0;
    for (unsigned char byte = '\n'; byte <= '~' && count <= 2; byte++) {
        if (call_matcher_push(matcher, byte) && count++ == 0)
            first = byte;
        matcher->at = start;
    }
    return count == 1 || (count == 2 && first <= ' ' && start.part != IN_ARGUMENTS) ? first : '\0';
}

/* A control token is predicted by its spelling, and ends the prediction. */
size_t call_matcher_predict(struct call_matcher *matcher, const struct token_trie *trie,
                            int32_t *ids, size_t capacity)
{
    const struct call_position start = matcher->at;
    char bytes[PREDICTION_SIZE_MAX];
    size_t size = 0;
    for (unsigned char byte; size < sizeof bytes &&
                             call_matcher_progress(matcher) != CALL_COMPLETE &&
                             (byte = predict_byte(matcher)) && call_matcher_push(matcher, byte);)
        bytes[size++] = (char)byte;
    matcher->at = start;
    int32_t marker = TOKEN_NONE;
    for (size_t i = 0; i < matcher->marker_count; i++) {
        struct span spelling = marker_spelling(matcher, i);
        const char *found = memmem(bytes, size, spelling.data, spelling.size);
        size = found ? (size_t)(found - bytes) : size;
        marker = found ? matcher->markers[i] : marker;
    }
    size_t count = token_trie_encode(trie, (struct span){bytes, size}, ids, capacity);
    if (marker != TOKEN_NONE && count < capacity)
        ids[count++] = marker;
    return count;
}
