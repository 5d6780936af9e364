#include "ui/input/completion.h"

#include <stdio.h>
#include <stdlib.h>

#include <readline/readline.h>

#define MONITOR_COMMAND "/monitor "

static struct {
    const struct display_setup *setup;
    word_lister *monitor_words;
    struct buffer words; /* a line each */
    size_t taken;        /* of `words` */
    bool takes_paths;
    int paths_given;
    struct buffer matches;
} completion;

static void list_words(const char *before)
{
    const struct display_callbacks *callbacks = &completion.setup->source;
    struct buffer *words = &completion.words;
    if (!*before)
        for (size_t i = 0; completion.setup->commands(i); i++)
            buffer_printf(words, "%s\n", completion.setup->commands(i)->name);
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

static char **complete(const char *word, int start, int end UNUSED)
{
    rl_attempted_completion_over = true;
    char *before = rl_line_buffer[0] == '/' ? strndup(rl_line_buffer, (size_t)start) : NULL;
    if (!before)
        return NULL;
    buffer_truncate(&completion.words, 0);
    completion.taken = 0;
    completion.takes_paths = false;
    completion.paths_given = 0;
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
