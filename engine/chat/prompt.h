/* From a conversation to the model's tokens, through its chat template. Only the template's own
 * text yields control tokens; the same spelling in a message stays ordinary text. With tools,
 * that also holds for the added tokens that mark calls and results. */
#pragma once

#include "engine/chat/adapter.h"

struct chat_format;

/* Parses the template in the file `template_path`, or the model's own if that is null. For a model
 * without one, the error says so and names the flags that help. */
struct chat_template *prompt_load_template(const struct metadata *metadata,
                                           const char *template_path, struct error *error);

/* Joins that template to a tokenizer, which must outlive the result. */
struct chat_format *chat_format_create(const struct metadata *metadata,
                                       const struct tokenizer *tokenizer, const char *template_path,
                                       struct error *error);
void chat_format_destroy(struct chat_format *format);

/* Null if the model cannot call tools. */
const struct call_syntax *chat_format_call_syntax(const struct chat_format *format);

/* Appends the tokens that ask for the next reply, with one BOS at most. `opened` gets the
 * syntax of the reasoning that they leave open, or null; it primes the reply's parser. */
bool chat_format_prompt(const struct chat_format *format, const struct chat_request *request,
                        struct tokens *tokens, const struct reply_syntax **opened,
                        struct error *error);

/* A lower bound on a prompt's tokens, at a cost that follows `limit` and not the size of the text.
 * The first megabyte is left out, since a prompt of that size is cheap to count exactly. */
struct prompt_bound {
    const struct tokenizer *tokenizer;
    size_t limit; /* counting stops once `tokens` exceeds it */
    size_t tokens;
    size_t skipped; /* bytes */
};

void prompt_bound_add(struct prompt_bound *bound, struct span text);
void prompt_bound_add_message(struct prompt_bound *bound, const struct message *message);
