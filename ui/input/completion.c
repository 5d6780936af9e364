#include "ui/input/completion.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include <readline/readline.h>

#include "engine/base/text.h"

#define MONITOR_COMMAND "/monitor "
#define SHELL_SPECIAL " \t\\\"'`$&|;<>()[]{}*?!#"

static struct {
    const struct display_setup *setup;
    word_lister *monitor_words;
    struct buffer words; /* a line each */
    size_t taken;        /* of `words` */
    bool takes_paths;
    int paths_given;
    struct span lead; /* what precedes the path in its word, such as "@" */
    struct buffer matches;
} completion;

static void list_words(const char *before)
{
    const struct display_callbacks *callbacks = &completion.setup->source;
    struct buffer *words = &completion.words;
    if (!*before)
        for (size_t i = 0; completion.setup->commands(i, NULL); i++)
            buffer_printf(words, "%s\n", completion.setup->commands(i, NULL)->name);
    else if (strncmp(before, MONITOR_COMMAND, strlen(MONITOR_COMMAND)) == 0)
        for (size_t i = 0; completion.monitor_words(i); i++)
            buffer_printf(words, "%s\n", completion.monitor_words(i));
    else if (callbacks->list_words)
        completion.takes_paths = callbacks->list_words(callbacks->context, before, words);
}

static char *next_match(const char *prefix, int calls UNUSED)
{
    while (completion.taken < completion.words.size) {
        const char *word = completion.words.data + completion.taken;
        size_t size = strcspn(word, "\n");
        completion.taken += size + 1;
        if (strncmp(word, prefix, strlen(prefix)) == 0)
            return strndup(word, size);
    }
    char *path = completion.takes_paths
                     ? rl_filename_completion_function(prefix, completion.paths_given++)
                     : NULL;
    /* Readline would show only what follows the last slash, of a model's name too. */
    rl_filename_completion_desired = path || completion.paths_given > 1;
    return path;
}

/* Whether the name can go in the line as it is: no control code, and no bad UTF-8. */
static bool is_printable(const char *name)
{
    SCOPED_BUFFER printable = {0};
    text_append_printable(&printable, span_of(name));
    return strcmp(buffer_text(&printable), name) == 0 && !strchr(name, '\n');
}

static bool is_folder(const char *name)
{
    struct stat status;
    char *path = tilde_expand(name);
    bool found = path && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    free(path);
    return found;
}

/* Returns `lead` and the next matching path, escaped with backslashes as for a shell. */
static char *next_escaped_path(const char *prefix, int calls UNUSED)
{
    char *path;
    while ((path = rl_filename_completion_function(prefix, completion.paths_given++)) &&
           !is_printable(path))
        free(path);
    if (!path)
        return NULL;
    SCOPED_BUFFER word = {0};
    buffer_append(&word, completion.lead.data, completion.lead.size);
    for (const char *at = path; *at; at++)
        buffer_printf(&word, "%s%c", strchr(SHELL_SPECIAL, *at) ? "\\" : "", *at);
    rl_completion_suppress_append = is_folder(path);
    buffer_append_text(&word, rl_completion_suppress_append ? "/" : "");
    free(path);
    return word.failed ? NULL : strdup(word.data);
}

static char **complete_path(const char *word, size_t lead)
{
    SCOPED_BUFFER prefix = {0};
    for (const char *at = word + lead; *at; at++) {
        at += at[0] == '\\' && at[1];
        buffer_append(&prefix, at, 1);
    }
    completion.lead = (struct span){word, lead};
    return rl_completion_matches(buffer_text(&prefix), next_escaped_path);
}

static int is_escaped(char *line, int index) // NOLINT(readability-non-const-parameter)
{
    return index > 0 && line[index - 1] == '\\';
}

static char **complete(const char *word, int start, int end UNUSED)
{
    rl_attempted_completion_over = true;
    completion.paths_given = 0;
    size_t opening = strspn(word, MENTION_OPENERS);
    if (rl_line_buffer[0] == '!')
        return complete_path(word, start == 0);
    if (word[opening] == '@')
        return complete_path(word, opening + 1);
    char *before = rl_line_buffer[0] == '/' ? strndup(rl_line_buffer, (size_t)start) : NULL;
    if (!before)
        return NULL;
    buffer_truncate(&completion.words, 0);
    completion.taken = 0;
    completion.takes_paths = false;
    list_words(before);
    free(before);
    return rl_completion_matches(word, next_match);
}

/* The first of `matches` is what the `count` others have in common. */
static void keep(char **matches, int count, int longest UNUSED)
{
    const char *slash = rl_filename_completion_desired ? strrchr(matches[0], '/') : NULL;
    size_t folder = slash ? (size_t)(slash + 1 - matches[0]) : 0;
    for (int i = 1; i <= count; i++)
        buffer_printf(&completion.matches, "%s  ",
                      matches[i] + size_min(folder, strlen(matches[i])));
}

void completion_open(const struct display_setup *setup, word_lister *monitor_words,
                     bool keep_matches)
{
    completion.setup = setup;
    completion.monitor_words = monitor_words;
    rl_attempted_completion_function = complete;
    rl_completer_word_break_characters = " \n";
    rl_completer_quote_characters = ""; /* without any, readline ignores backslashes too */
    rl_char_is_quoted_p = is_escaped;
    rl_completion_display_matches_hook = keep_matches ? keep : NULL;
    /* Readline's pager and its question would each wait for a key. */
    rl_completion_query_items = 0;
    rl_variable_bind("page-completions", "off");
    rl_variable_bind("show-all-if-ambiguous", "on");
}

void completion_close(void)
{
    buffer_free(&completion.words);
    buffer_free(&completion.matches);
}

const char *completion_matches_text(void)
{
    return buffer_text(&completion.matches);
}

void completion_forget_matches(void)
{
    buffer_truncate(&completion.matches, 0);
}
