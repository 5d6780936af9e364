/* Follows a reply's tool calls from the first byte of the opening marker, and takes only what can
 * become whole calls of the given tools. One thread at a time may use it. */
#pragma once

#include "engine/chat/call_syntax.h"
#include "engine/chat/message.h"
#include "engine/grammar/token_trie.h"

struct call_matcher;

/* `tools` is from tool_list_parse. It and the tokenizer must outlive the matcher. */
struct call_matcher *call_matcher_create(const struct call_syntax *syntax, const json_t *tools,
                                         size_t most_calls, const struct tokenizer *tokenizer,
                                         struct error *error);
void call_matcher_destroy(struct call_matcher *matcher);

/* As matcher_limit_branches, for the arguments. */
void call_matcher_limit_branches(struct call_matcher *matcher, size_t most);

/* Goes back to the start. */
void call_matcher_reset(struct call_matcher *matcher);

/* These change nothing if they refuse. A control token counts only as one of the syntax's markers,
 * and an opening marker that is a control token cannot be spelled. */
bool call_matcher_push(struct call_matcher *matcher, unsigned char byte);
bool call_matcher_push_token(struct call_matcher *matcher, int32_t id);

/* For drafts: takes a token so that it can be undone, back to a mark. */
bool call_matcher_try(struct call_matcher *matcher, int32_t id);
size_t call_matcher_mark(const struct call_matcher *matcher);
void call_matcher_undo(struct call_matcher *matcher, size_t mark);

enum call_progress {
    CALL_NOT_BEGUN,
    CALL_IN_MARKER,
    CALL_OPENED,    /* the opening marker is whole */
    CALL_ADDRESSED, /* the arguments of a tool have begun */
    CALL_COMPLETE,  /* the turn may end here */
};

enum call_progress call_matcher_progress(struct call_matcher *matcher);

/* Fills a mask with the tokens that may come next, but for those that end the turn. */
void call_matcher_mask(struct call_matcher *matcher, const struct token_trie *trie, uint64_t *mask);

/* Writes the tokens that are sure or likely to come next, for a draft, and returns how many. */
size_t call_matcher_predict(struct call_matcher *matcher, const struct token_trie *trie,
                            int32_t *ids, size_t capacity);

/* False once memory has run out or arguments had too many readings, which refuses every byte. */
bool call_matcher_check(const struct call_matcher *matcher, struct error *error);

/* Appends one message that has the complete calls, without ids. */
void call_matcher_collect(const struct call_matcher *matcher, struct message_list *list);
