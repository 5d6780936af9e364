#include "app/chat/display_callbacks.h"

#include <assert.h>
#include <stdio.h>

#include "app/chat/autosave.h"
#include "app/chat/show.h"
#include "app/chat/slash.h"
#include "app/hub/catalog.h"
#include "app/options/generation_settings.h"
#include "app/store/listing.h"

static const char STRONGER_MODELS[] = "This model is quick, but knows little.\n"
                                      "Stronger ones, of 3.4 GB and 4.9 GB:\n"
                                      "vitro -m HuggingFaceTB/SmolLM2-1.7B-Instruct\n"
                                      "vitro -m bartowski/Meta-Llama-3.1-8B-Instruct-GGUF\n";

void display_callbacks_list_models(struct buffer *names)
{
    struct error ignored;
    struct catalog catalog = {0};
    catalog_list(&catalog, &ignored);
    for (size_t i = 0; i < catalog.count; i++)
        buffer_printf(names, "%s\n", catalog.entries[i].name);
    catalog_free(&catalog);
}

static bool list_words(void *context, const char *before, struct buffer *words)
{
    (void)context;
    struct slash_line line;
    if (!slash_parse(before, &line) || !line.command)
        return true;
    unsigned traits = line.command->traits;
    bool first = line.argument.size == 0;
    if (first && line.command->words)
        for (const char *at = line.command->words; *at; at++)
            buffer_append(words, *at == ' ' ? "\n" : at, 1);
    if (first && traits & TAKES_MODEL)
        display_callbacks_list_models(words);
    if (traits & TAKES_SETTING && (first || span_equals(line.argument, "parameter")))
        for (size_t i = 0; settings_name(i); i++)
            buffer_printf(words, "%s\n", settings_name(i));
    return traits & (TAKES_PATH | TAKES_MODEL);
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

void display_callbacks_fill_view(struct chat *chat)
{
    const struct engine_info *info = engine_info(chat_engine(chat));
    chat->view = (struct display_setup){
        .model = info->name,
        .format = info->format,
        .isa = info->isa,
        .host = info->host,
        .threads = info->threads,
        .context = info->context,
        .profile = engine_profile(chat_engine(chat)),
        .commands = slash_help,
        .advice = chat->settings.model_given || info->host[0] ? "" : STRONGER_MODELS,
        .source = {chat, list_words, find_chats, get_token},
    };
}
