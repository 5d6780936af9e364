/* The input is a byte that picks a syntax, and a reply. A call takes what it can of the reply and
 * goes on under its masks. They must agree with the matcher, never be empty before the end, and
 * lead only to arguments that fit the schema. */
#include "engine/chat/call_matcher.h"
#include "engine/chat/tool_list.h"
#include "tests/fuzz/grammar_promises.h"
#include "tests/support/small_vocabulary.h"

#define SCHEMA                                                                          \
    "{\"type\": \"object\", \"required\": [\"s\"], \"properties\": {\"s\": {\"type\": " \
    "\"string\", "                                                                      \
    "\"maxLength\": 9}, \"n\": {\"type\": [\"number\", \"null\"]}, "                    \
    "\"e\": {\"enum\": [\"a\\n<\", \"'\\\\\", \"1x\", 12, {\"k\": [true]}]}}}"

static const char *const signs[] = {
    "<tool_call>\n{\"name\": \"f\", \"arguments\": {",
    "<tool_call>\n<function=f>\n<parameter=k>\nv\n</parameter>",
    "<|tool_call>call:f{",
    "<|tool_call_start|>[f(k=",
    "[TOOL_CALLS]f[CALL_ID]",
};

static struct tokenizer *tokenizer;
static struct token_trie *trie;
static json_t *tools;
static struct grammar *validator;

static void set_up(void)
{
    static const char *const pieces[] = {"\"}}", "',",  "),f(", "</parameter>", "Ċ</",
                                         "|>,",  "a'b", "rue",  "\\'"};
    static struct metadata metadata;
    metadata = small_vocabulary_with("gpt-2", GEMMA_QUOTE, "[ARGS]");
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        small_vocabulary_add(&metadata, pieces[i], TOKEN_NORMAL);
    tokenizer = tokenizer_create(&metadata, IGNORED_ERROR);
    trie = token_trie_create(tokenizer, IGNORED_ERROR);
    tools = tool_list_parse(span_of("[{\"name\": \"f\", \"parameters\": " SCHEMA "},"
                                    " {\"name\": \"fg\", \"parameters\": " SCHEMA "}]"),
                            IGNORED_ERROR);
    validator = grammar_from_schema_text(span_of(SCHEMA), GRAMMAR_VALIDATING, IGNORED_ERROR);
}

static void take_masked_token(struct call_matcher *matcher, size_t choice)
{
    uint64_t mask[8];
    int32_t allowed[64 * COUNT_OF(mask)], guessed[2];
    size_t count = 0;
    call_matcher_mask(matcher, trie, mask);
    for (int32_t id = 0; (size_t)id < tokenizer_size(tokenizer); id++) {
        bool is_taken = call_matcher_try(matcher, id);
        call_matcher_undo(matcher, 0);
        require(is_taken == token_mask_allows(mask, id));
        allowed[count] = id;
        count += is_taken;
    }
    require(count > 0);
    require(call_matcher_predict(matcher, trie, guessed, COUNT_OF(guessed)) == 0 ||
            token_mask_allows(mask, *guessed));
    require(call_matcher_push_token(matcher, allowed[choice % count]));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    if (!tokenizer)
        set_up();
    const struct call_syntax *syntax = call_syntax_find(signs[*data % COUNT_OF(signs)], true);
    struct call_matcher *matcher = call_matcher_create(syntax, tools, 2, tokenizer, IGNORED_ERROR);
    for (size_t i = 1; i < size_min(size, FUZZ_TEXT_MAX); i++)
        call_matcher_push(matcher, data[i]);
    for (size_t i = 0; i < FUZZ_WALK_TOKENS_MAX && call_matcher_progress(matcher) != CALL_COMPLETE;
         i++)
        take_masked_token(matcher, data[i % size] * (i + 1));
    SCOPED(message_list_free) struct message_list list = {0};
    if (call_matcher_progress(matcher) == CALL_COMPLETE)
        call_matcher_collect(matcher, &list);
    for (size_t i = 0; list.count > 0 && i < list.items->part_count; i++)
        require(validates(validator, span_of(list.items->parts[i].text)));
    call_matcher_destroy(matcher);
    return 0;
}
