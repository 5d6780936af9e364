#include "app/config.h"

#include <unistd.h>

#include "app/chat/settings.h"
#include "app/hub/paths.h"
#include "engine/base/file.h"

#define BLANKS " \t"

enum {
    CONFIG_MOST_BYTES = 1000 * 1000
};

/* These would make every run the same one. */
static const char *const one_run_flags[] = {"--prompt", "--file",     "--no-conversation", "--help",
                                            "--resume", "--continue", "--version"};

static struct span unquoted(struct span value)
{
    bool quoted = value.size >= 2 && strchr("\"'", value.data[0]) &&
                  value.data[value.size - 1] == value.data[0];
    return quoted ? (struct span){value.data + 1, value.size - 2} : value;
}

/* Appends a flag and a value, each with its NUL. Both are empty for a line that sets nothing. */
static void split_line(struct span line, struct buffer *out)
{
    while (line.size > 0 && strchr(BLANKS, line.data[line.size - 1]))
        line.size--;
    struct span value = span_of("");
    if (line.size > 0 && line.data[0] != '#')
        value = unquoted(settings_split(line, out));
    buffer_append(out, "", 1);
    const char *home = setting("HOME");
    size_t tilde = home && value.size > 1 && memcmp(value.data, "~/", 2) == 0;
    buffer_append_text(out, tilde ? home : "");
    buffer_append(out, value.data + tilde, value.size - tilde);
    buffer_append(out, "", 1);
}

static bool offer(struct options *options, const char *flag, char *value, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(one_run_flags); i++)
        if (strcmp(flag, one_run_flags[i]) == 0)
            return FAIL(error, "this belongs on the command line");
    bool off = strcasecmp(value, "false") == 0;
    bool is_switch = off || !*value || strcasecmp(value, "true") == 0;
    struct options unused = *options;
    return options_offer(off ? &unused : options, SOURCE_CONFIG, flag, is_switch ? NULL : value,
                         error);
}

static bool is_configured(const struct options *options, const char *flag)
{
    return options_source(options, flag) == SOURCE_CONFIG;
}

/* What the file says of its own model, or of checkpoints, does not suit what a flag has chosen. */
static void settle_model(struct options *options, const struct options *file)
{
    bool has_other_model = file->model_given && strcmp(file->model, options->model) != 0;
    if (has_other_model)
        settings_forget_model(options, SOURCE_CONFIG);
    if (is_configured(options, "--quant") && path_ends_with(options->model, ".gguf"))
        options->quant = NULL;
    if (is_configured(options, "--model-draft") && options->engine.drafting == DRAFT_OFF)
        options->draft_model = NULL;
    if (is_configured(options, "--model") && options->engine.api_url && !file->engine.api_url)
        options->model_given = false;
}

/* A flag also wins over a default of another name that cannot go with it. */
static bool settle_system_prompt(struct options *options, struct error *error)
{
    if (options->engine.completion_only)
        options->system = options->system_file = options->engine.template_path = NULL;
    if (options_source(options, "--system-prompt") == SOURCE_USER)
        options->system_file = NULL;
    if (options_source(options, "--system-prompt-file") == SOURCE_USER)
        options->system = NULL;
    return !options->system || !options->system_file ||
           FAIL(error, "set system-prompt or system-prompt-file, not both");
}

bool config_parse(struct options *options, const char *text, struct buffer *kept,
                  struct error *error)
{
    while (*(text += strspn(text, BLANKS))) {
        size_t size = strcspn(text, "\n");
        split_line((struct span){text, size}, kept);
        text += size + (text[size] == '\n');
    }
    if (kept->failed)
        return FAIL_MEMORY(error);
    struct options file = {0}; /* what it says, whatever the flags do */
    for (size_t at = 0, line = 1; at < kept->size; line++) {
        char *flag = kept->data + at, *value = flag + strlen(flag) + 1;
        at += strlen(flag) + strlen(value) + 2;
        if (*flag && !(offer(&file, flag, value, error) && offer(options, flag, value, error))) {
            error_prefix(error, "line %zu: %.80s", line, flag + strlen("--"));
            return false;
        }
    }
    settle_model(options, &file);
    return settle_system_prompt(options, error);
}

bool config_apply(struct options *options, struct buffer *kept, struct error *error)
{
    struct path path;
    if (!path_in_user_config(&path, "vitro/config", error) || access(path.text, F_OK) != 0)
        return true;
    struct buffer text = {0};
    bool read = file_read_text_within(path.text, CONFIG_MOST_BYTES, &text, error);
    bool applied = read && config_parse(options, buffer_text(&text), kept, error);
    if (read && !applied)
        error_prefix(error, "%s", path.text);
    buffer_free(&text);
    return applied;
}
