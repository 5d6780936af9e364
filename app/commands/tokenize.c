/* vitro tokenize: the tokens of a text, one a line or as a list of ids. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/commands/commands.h"
#include "app/hub/locate.h"
#include "engine/base/file.h"
#include "engine/base/text.h"
#include "engine/import/model_open.h"
#include "engine/tokenizer/tokenizer.h"
#include "engine/tokenizer/vocabulary.h"

static bool read_input(const struct options *options, struct buffer *text, struct error *error)
{
    if (!text_option_given(&options->prompt))
        return file_read("-", text, error);
    return text_list_join(&options->prompt.texts, NULL, "\n\n", text, error) &&
           text_list_join(&options->prompt.files, file_read, "", text, error);
}

/* Prints bytes on one line, with escapes for controls and for parts of a character. */
static void print_escaped(struct span text)
{
    static const char named[] = "\n\r\t\\'", names[] = "nrt\\'";
    size_t valid_end = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (i >= valid_end)
            valid_end = i + text_valid_length((struct span){text.data + i, text.size - i});
        const char *name = byte ? strchr(named, byte) : NULL;
        if (name)
            printf("\\%c", names[name - named]);
        else if (i >= valid_end || byte < ' ' || byte == 0x7F)
            printf("\\x%02x", byte);
        else if (byte == 0xC2 && (unsigned char)text.data[i + 1] < 0xA0)
            printf("\\u%04x", (unsigned char)text.data[++i]); /* a C1 control */
        else
            putchar(byte);
    }
}

static void print_table(const struct tokenizer *tokenizer, const struct tokens *tokens)
{
    for (size_t i = 0; i < tokens->count; i++) {
        int32_t id = tokens->ids[i];
        const struct token *token = &tokenizer_vocabulary(tokenizer)->tokens[id];
        printf("%6d -> '", id);
        print_escaped(token_is_control(token) ? token->spelling : tokenizer_piece(tokenizer, id));
        puts("'");
    }
}

static void print_ids(const struct tokens *tokens)
{
    putchar('[');
    for (size_t i = 0; i < tokens->count; i++)
        printf("%s%d", i > 0 ? ", " : "", tokens->ids[i]);
    puts("]");
}

static bool tokenize(const struct model_file *file, const struct options *options,
                     struct error *error)
{
    struct tokenizer *tokenizer = tokenizer_create(file->metadata, error);
    if (!tokenizer)
        return FAIL_IN(error, "%s", file->path);
    SCOPED_BUFFER text = {0};
    SCOPED(tokens_free) struct tokens tokens = {0};
    int32_t bos = options->tokenize.no_bos ? TOKEN_NONE : tokenizer_added_bos(tokenizer);
    bool ok = read_input(options, &text, error) &&
              (bos == TOKEN_NONE || tokens_append(&tokens, bos, error)) &&
              tokenizer_encode(tokenizer, buffer_span(&text), true, &tokens, error);
    if (ok && options->tokenize.ids)
        print_ids(&tokens);
    else if (ok)
        print_table(tokenizer, &tokens);
    tokenizer_destroy(tokenizer);
    return ok;
}

enum status command_tokenize(const struct options *options, struct error *error)
{
    if (!text_option_given(&options->prompt) && isatty(STDIN_FILENO))
        return FAIL_USAGE(error, "tokenize needs a text: give -p TEXT or -f FILE, or pipe it in");
    char *path = locate_source(options->model.name, error);
    struct model_file *file = path ? model_file_open(path, error) : NULL;
    bool ok = file && tokenize(file, options, error);
    model_file_close(file);
    free(path);
    return ok ? STATUS_DONE : STATUS_FAILED;
}
