/* An export of chats if the input begins with a brace, and otherwise a config file. A chat that is
 * imported must come out of the store and of its own export unchanged, and no config beats a flag.
 */
#include <stdlib.h>

#include "app/base/write.h"
#include "app/chat/resume.h"
#include "app/options/command_line.h"
#include "app/options/config.h"
#include "app/options/generation_settings.h"
#include "app/options/model_choice.h"
#include "app/store/chat_json.h"
#include "app/store/export.h"
#include "app/store/listing.h"
#include "app/store/script.h"
#include "engine/base/text.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/scratch.h"

static struct store store;
static struct error error;

static void export_json(const struct conversation *chat, struct buffer *out)
{
    write_json(out, chat_json_file(json_pack("[o]", chat_json_conversation(chat))),
               LAYOUT_ONE_LINE);
    require(!out->failed);
}

static void require_export(const struct conversation *chat, const struct buffer *expected)
{
    struct buffer exported = {0};
    export_json(chat, &exported);
    require(strcmp(exported.data, expected->data) == 0);
    buffer_free(&exported);
}

static void require_it_imports_again(const struct buffer *exported)
{
    struct conversation *chats;
    size_t count;
    require(chat_json_read_file(buffer_span(exported), &chats, &count, &error) && count == 1);
    require_export(chats, exported);
    conversation_free(chats);
    free(chats);
}

static void require_it_is_stored(struct conversation *chat, const struct buffer *exported)
{
    struct conversation loaded = {0};
    struct buffer list = {0};
    require(store_save(&store, chat, &error) && store_load(&store, NULL, &loaded, &error) &&
            export_read_tokens(&store, &loaded, &error));
    require_export(&loaded, exported);
    require(listing_append(&store, buffer_text(&chat->title), 1, &list, &error));
    require(store_delete(&store, &chat->id, 1, &error));
    buffer_free(&list);
    conversation_free(&loaded);
}

static void require_its_script_parses(const struct conversation *chat)
{
    struct buffer text = {0};
    struct script script = {0};
    export_script(chat, &text);
    require(script_parse(&script, "exported", buffer_span(&text), &error));
    require(script.count >= chat->length);
    export_markdown(chat, &text);
    require(text_valid_length(buffer_span(&text)) == text.size);
    script_free(&script);
    buffer_free(&text);
}

static struct options options_with_flags(void)
{
    static char words[][8] = {"-m", "a.gguf", "--temp", "2", "-sys", "S"};
    char *arguments[] = {words[0], words[1], words[2], words[3], words[4], words[5], NULL};
    struct options options;
    require(options_parse(&options, arguments, &error));
    return options;
}

static void require_flags_won(const struct options *options)
{
    require(strcmp(options->model.name, "a.gguf") == 0 &&
            options->generation.sampling.temperature == 2);
    require(strcmp(options->session.system.texts.values[0], "S") == 0 &&
            options->session.system.texts.count + options->session.system.files.count == 1);
    json_t *described = model_choice_describe(&options->model, &(struct engine_info){0}, "");
    generation_describe(&options->generation, &(struct engine_info){0}, described);
    require(described);
    json_decref(described);
}

static void go_on_with(struct conversation *chat)
{
    struct options options = options_with_flags();
    require(model_choice_restore(&options.model, chat->settings, SOURCE_SAVED_CHAT, &error));
    generation_restore(&options.generation, chat->settings, SOURCE_SAVED_CHAT);
    require_flags_won(&options);
    require(!*options.model.api_url);
    if (chat->length > 0) {
        struct message_list messages =
            conversation_messages(chat, conversation_last(chat), "S", true);
        message_list_free(&messages);
    }
}

static void try_chat(struct conversation *chat)
{
    for (size_t i = 0; i < chat->count; i++)
        if (chat->turns[i]->finish_reason == FINISH_UNFINISHED) /* the store keeps only its text */
            chat->turns[i]->token_count = 0;
    struct buffer exported = {0};
    export_json(chat, &exported);
    require_it_imports_again(&exported);
    require_it_is_stored(chat, &exported);
    require_its_script_parses(chat);
    go_on_with(chat);
    buffer_free(&exported);
}

static void try_import(struct span text)
{
    struct conversation *chats;
    size_t count;
    bool read = chat_json_read_file(text, &chats, &count, &error);
    for (size_t i = 0; i < count; i++) {
        if (read)
            try_chat(&chats[i]);
        conversation_free(&chats[i]);
    }
    free(chats);
}

static void try_config(const char *text)
{
    struct options options = options_with_flags();
    struct buffer kept = {0};
    if (config_parse(&options, text, &kept, &error))
        require_flags_won(&options);
    else
        require(strncmp(error.message, "line ", strlen("line ")) == 0);
    require(!text_option_given(&options.prompt) && !options.chat.resume);
    buffer_free(&kept);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!store.path.text[0]) {
        setenv("XDG_DATA_HOME", scratch_path("data"), 1);
        require(store_add_history(&store, &(struct conversation){0}, "hi", false, &error));
    }
    char *text = strndup((const char *)data, size);
    if (text_valid_length(span_of(text)) == size)
        *text == '{' ? try_import(span_of(text)) : try_config(text);
    free(text);
    return 0;
}
