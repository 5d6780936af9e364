/* Answers each line of standard input, a JSON object, with another.
 *
 *     grammar_probe [VOCABULARY]
 *
 * A request has a `schema` or a `regex`, as text, and may have a `mode`, `texts` to judge, a number
 * of `walks` to take, and `replies` of token ids whose masks are to be timed. An answer has an
 * `error`, or else `compile_ns`, `accepted`, `walks` and `mask_ns`. The first line that is written
 * gives `trie_ns`. */
#include <stdio.h>
#include <stdlib.h>

#include "engine/base/clock.h"
#include "engine/base/json_file.h"
#include "engine/import/model_open.h"
#include "tests/support/mask_walk.h"

enum { WALK_TOKENS_MAX = 600 };

static json_t *time_since(uint64_t start)
{
    return json_integer((json_int_t)(clock_nanoseconds() - start));
}

static struct matcher *new_matcher(const struct grammar *grammar)
{
    struct matcher *matcher = matcher_create(grammar, IGNORED_ERROR);
    if (!matcher)
        abort();
    return matcher;
}

static json_t *judge(struct matcher *matcher, const json_t *texts)
{
    json_t *verdicts = json_array(), *text;
    size_t index;
    json_array_foreach(texts, index, text) {
        matcher_undo(matcher, 0);
        bool is_taken = matcher_push_text(matcher, json_span(text)) == json_string_length(text);
        json_array_append_new(verdicts, json_boolean(is_taken && matcher_is_complete(matcher)));
    }
    return verdicts;
}

static json_t *walk(struct mask_walker *walker, struct matcher *matcher, json_int_t count)
{
    json_t *walks = json_array();
    for (json_int_t i = 0; i < count; i++) {
        matcher_undo(matcher, 0);
        enum walk_ending ending = mask_walk(walker, matcher, WALK_TOKENS_MAX);
        json_array_append_new(walks, json_pack("[s,o]", walk_ending_name(ending),
                                               json_of_span(matcher_text(matcher))));
    }
    return walks;
}

/* The time of each token's mask and of pushing it, in a fresh matcher. Null if one is refused. */
static json_t *time_masks(const struct mask_walker *walker, const struct grammar *grammar,
                          const json_t *reply)
{
    struct matcher *matcher = new_matcher(grammar);
    json_t *times = json_array(), *token;
    size_t index;
    json_array_foreach(reply, index, token) {
        int32_t id = (int32_t)json_integer_value(token);
        uint64_t start = clock_nanoseconds();
        if (!token_trie_mask(walker->trie, matcher, walker->mask, IGNORED_ERROR) ||
            !token_mask_allows(walker->mask, id)) {
            json_decref(times);
            times = json_null();
            break;
        }
        matcher_push_text(matcher, tokenizer_piece(walker->tokenizer, id));
        json_array_append_new(times, time_since(start));
    }
    matcher_destroy(matcher);
    return times;
}

static struct grammar *compile(const json_t *request, struct error *error)
{
    const char *name = json_text_field(request, "mode");
    enum grammar_mode mode = strcmp(name, "loose") == 0        ? GRAMMAR_LOOSE
                             : strcmp(name, "validating") == 0 ? GRAMMAR_VALIDATING
                                                               : GRAMMAR_STRICT;
    const json_t *regex = json_field(request, "regex");
    return regex ? grammar_from_regex(json_span(regex), mode, error)
                 : grammar_from_schema_text(json_span(json_field(request, "schema")), mode, error);
}

static json_t *answer(struct mask_walker *walker, const json_t *request)
{
    struct error error;
    uint64_t start = clock_nanoseconds();
    struct grammar *grammar = compile(request, &error);
    json_t *result = json_pack("{s:o}", "compile_ns", time_since(start));
    if (!grammar) {
        json_object_set_new(result, "error", json_of_text(error.message));
        return result;
    }
    struct matcher *matcher = new_matcher(grammar);
    json_object_set_new(result, "accepted", judge(matcher, json_field(request, "texts")));
    json_object_set_new(result, "walks",
                        walk(walker, matcher, json_integer_value(json_field(request, "walks"))));
    matcher_destroy(matcher);

    json_t *times = json_array(), *reply;
    size_t index;
    json_array_foreach(json_field(request, "replies"), index, reply)
        json_array_append_new(times, time_masks(walker, grammar, reply));
    json_object_set_new(result, "mask_ns", times);
    grammar_destroy(grammar);
    return result;
}

static void print_line(json_t *json)
{
    json_dumpf(json, stdout, JSON_COMPACT);
    json_decref(json);
    putchar('\n');
    fflush(stdout);
}

static void serve(const struct tokenizer *tokenizer)
{
    uint64_t start = clock_nanoseconds();
    struct mask_walker walker = mask_walker_create(tokenizer);
    print_line(json_pack("{s:o}", "trie_ns", time_since(start)));
    walker.check_every = 1 + tokenizer_size(tokenizer) / 50;
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) > 0) {
        json_auto_t *request = json_loads(line, JSON_ALLOW_NUL, NULL);
        print_line(answer(&walker, request));
    }
    free(line);
    mask_walker_free(&walker);
}

int main(int count, char **arguments)
{
    if (count < 2) {
        serve(mask_walker_small()->tokenizer);
        return 0;
    }
    struct error error;
    struct model_file *file = model_file_open(arguments[1], &error);
    struct tokenizer *tokenizer = file ? tokenizer_create(file->metadata, &error) : NULL;
    bool is_open = tokenizer;
    if (is_open)
        serve(tokenizer);
    else
        fprintf(stderr, "%s\n", error.message);
    tokenizer_destroy(tokenizer);
    model_file_close(file);
    return is_open ? 0 : 1;
}
