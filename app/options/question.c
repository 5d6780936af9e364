#include "app/options/question.h"

#include <ctype.h>
#include <sys/stat.h>

#include "app/base/file_kind.h"
#include "app/base/spelling.h"
#include "app/options/aliases.h"
#include "app/options/config.h"
#include "app/options/option_table.h"
#include "engine/base/text.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define ASK_ANYWAY "to ask it as a question, put -- before it"

enum { LONG_WORD = 7 /* letters, from which a word may be two edits from a command */ };

/* The commands of other programs, and what does their job here. */
static const struct {
    const char *word, *arguments;
} foreign_commands[] = {
    {"help", "--help"}, {"version", "--version"}, {"list", "models"},
    {"ls", "models"},   {"rm", "models remove"},  {"run", "-m MODEL"},
    {"ps", "top"},      {"show", "inspect"},      {"download", "pull"},
};

bool is_bare_word(const char *text)
{
    return !text[strspn(text, LETTERS DIGITS)];
}

static bool refuse_command(const char *word, const char *meant, struct error *error)
{
    return FAIL(error, "unknown command '%s'; did you mean vitro %s? (" ASK_ANYWAY ")", word,
                meant);
}

bool question_check_first_word(const char *word, struct error *error)
{
    if (strcmp(word, "chat") == 0)
        return FAIL(error, "unknown command 'chat'; vitro alone opens a chat, and vitro chats "
                           "lists the saved ones (" ASK_ANYWAY ")");
    const char *nearest = NULL;
    size_t least = strlen(word) >= LONG_WORD ? 3 : 2;
    for (enum command command = COMMAND_CHAT + 1; command < COMMAND_COUNT; command++) {
        size_t distance = spelling_distance(span_of(word), command_table[command].name);
        if (distance < least) {
            least = distance;
            nearest = command_table[command].name;
        }
    }
    return !nearest || !is_bare_word(word) || refuse_command(word, nearest, error);
}

static bool is_phrase(const char *operand)
{
    return strpbrk(operand, " \t\n") != NULL;
}

/* A fault in the config file is reported later, when the chat reads it. */
static bool is_short_name(const char *word)
{
    json_auto_t *aliases = alias_is_name(word) ? config_read_aliases(IGNORED_ERROR) : NULL;
    return json_object_get(aliases, word) != NULL;
}

/* As in "llama3", "gemma3:4b" or "owner/repo", or an alias from the config file. */
static bool looks_like_model_name(const char *word)
{
    return (isalpha((unsigned char)*word) && !word[strspn(word, LETTERS DIGITS "._-:/")] &&
            strpbrk(word, DIGITS ":/")) ||
           is_short_name(word);
}

/* "list the planets" is a question; "list", "run llama3" and "run llama3 'a b'" are not. */
static bool may_be_command(const struct operand_list *words)
{
    return words->count == 1 || looks_like_model_name(words->values[1]) ||
           command_named(words->values[1]) != COMMAND_CHAT || is_local_model_name(words->values[1]);
}

/* The model would see only a file's name, and a shell puts names in place of an unquoted star. */
static bool check_paths(const struct operand_list *words, struct error *error)
{
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->values[i];
        struct stat status;
        bool is_named =
            words->count == 1 || (strchr(word, '/') && word[1]) || is_phrase(words->values[0]);
        if (stat(word, &status) == 0 && (is_named || !S_ISDIR(status.st_mode)))
            return FAIL(error,
                        "'%.200s' is a %s; -f before each one attaches it (to send only its name, "
                        "put -- before the question)",
                        word, S_ISDIR(status.st_mode) ? "folder" : "file");
    }
    return true;
}

static bool check_meaning(const struct operand_list *words, struct error *error)
{
    const char *first = words->values[0];
    bool stands_apart = words->count == 1 || is_phrase(words->values[1]);
    if (command_named(first) != COMMAND_CHAT)
        return FAIL(error, "the command %s must come before its flags (" ASK_ANYWAY ")", first);
    for (size_t i = 0; i < COUNT_OF(foreign_commands); i++)
        if (strcmp(first, foreign_commands[i].word) == 0 && may_be_command(words))
            return refuse_command(first, foreign_commands[i].arguments, error);
    bool is_file_of_model = file_kind_of(first) == FILE_GGUF;
    if (!is_file_of_model && !check_paths(words, error))
        return false;
    if (is_file_of_model || (!is_phrase(first) && (is_local_model_name(first) ||
                                                   (stands_apart && looks_like_model_name(first)))))
        return FAIL(error, "'%.200s' looks like a model, which follows -m (" ASK_ANYWAY ")", first);
    return true;
}

bool question_check(const struct options *options, struct question_layout layout,
                    struct error *error)
{
    const struct operand_list *words = &options->operands;
    if (words->count == 0)
        return true;
    for (size_t i = 0; i < words->count; i++)
        if (text_valid_length(span_of(words->values[i])) != strlen(words->values[i]))
            return FAIL(error, "the question is not UTF-8");
    if (options->prompt.texts.count > 0 || strcmp(words->values[0], "-") == 0)
        return FAIL(error,
                    "unexpected argument '%.200s'; quote a prompt of several words, and put -f "
                    "before each file",
                    words->values[0]);
    if (layout.inner_flag)
        return FAIL(error, "%s stands between the words of the question; quote the question",
                    layout.inner_flag);
    return layout.is_literal || check_meaning(words, error);
}
