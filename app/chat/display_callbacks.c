#include "app/chat/display_callbacks.h"

#include <assert.h>
#include <stdio.h>

#include "app/chat/autosave.h"
#include "app/chat/show.h"
#include "app/chat/slash.h"
#include "app/store/listing.h"

static bool list_words(void *context, const char *before, struct buffer *words)
{
    (void)context;
    struct slash_line line;
    if (!slash_parse(before, &line) || !line.command)
        return true;
    const struct slash_command *command = line.command;
    if (line.argument.size == 0 && command->words)
        for (const char *at = command->words; *at; at++)
            buffer_append(words, *at == ' ' ? "\n" : at, 1);
    if (command->complete)
        command->complete(line.argument, words);
    return command->traits & (TAKES_PATH | TAKES_MODEL);
}

static size_t find_chats(void *context, const char *query, struct chat_row *rows, size_t capacity)
{
    struct store *store = ((struct chat *)context)->setup.store;
    return store ? listing_fill_rows(store, query, rows, capacity) : 0;
}

static struct display_choice choice_of(const struct engine_token *token)
{
    struct display_choice choice = {.probability = token->probability};
    snprintf(choice.text, sizeof choice.text, "%s", token->text);
    return choice;
}

static_assert((int)SAMPLING_ALTERNATIVES <= DISPLAY_ALTERNATIVES, "a display has room for them");

static bool get_token(void *context, size_t entry, size_t index, struct display_token *shown)
{
    struct error ignored;
    struct turn *turn = shown_turn(context, entry);
    if (!turn || !autosave_load_tokens(context, turn, &ignored) || index >= turn->token_count)
        return false;
    const struct reply_token *token = &turn->tokens[index];
    size_t start = index > 0 ? size_min(token[-1].end, token->end) : 0;
    *shown = (struct display_token){
        .completed = {buffer_text(&turn->reply) + start, token->end - start},
        .chosen = choice_of(&token->chosen),
        .alternative_count = token->alternatives,
        .latency = token->latency,
    };
    for (size_t i = 0; i < token->alternatives; i++)
        shown->alternatives[i] = choice_of(&token->likeliest[i]);
    return true;
}

struct display_callbacks display_callbacks_of(struct chat *chat)
{
    return (struct display_callbacks){chat, list_words, find_chats, get_token};
}
