#include "app/options/config.h"

#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/base/file_kind.h"
#include "app/base/paths.h"
#include "app/options/generation_settings.h"
#include "engine/base/file.h"
#include "engine/base/json_file.h"

#define BLANKS " \t"

enum {
    CONFIG_MOST_BYTES = 1000 * 1000
};

/* These would make every run the same one. */
static const char *const one_run_flags[] = {"--prompt", "--file",     "--no-conversation", "--help",
                                            "--resume", "--continue", "--version"};

static bool is_blank_at(struct span text, size_t at)
{
    return at >= text.size || strchr(BLANKS, text.data[at]);
}

/* The size of the quotation that opens `text`, with its marks; zero if there is none. It may hold
 * apostrophes, and quotations of its own. */
static size_t quotation_size(struct span text)
{
    if (text.size == 0 || !strchr("\"'", text.data[0]))
        return 0;
    for (size_t at = 1, depth = 1; at < text.size; at++) {
        if (text.data[at] != text.data[0])
            continue;
        unsigned char next = is_blank_at(text, at + 1) ? ' ' : (unsigned char)text.data[at + 1];
        if (next != ' ' && is_blank_at(text, at - 1))
            depth++;
        else if (!isalnum(next) && isascii(next) && --depth == 0)
            return at + 1;
    }
    return 0;
}

/* A comment begins with a # that stands alone, outside quotes: "C#" and "issue #5" are text. */
static struct span without_comment(struct span value)
{
    size_t size = 0;
    for (size_t at = 0; at < value.size; at++) {
        bool starts_word = at == 0 || is_blank_at(value, at - 1);
        if (starts_word && value.data[at] == '#' && is_blank_at(value, at + 1) && at > 0)
            break;
        size_t quoted =
            starts_word ? quotation_size((struct span){value.data + at, value.size - at}) : 0;
        at += quoted > 0 ? quoted - 1 : 0;
        size = is_blank_at(value, at) ? size : at + 1;
    }
    return (struct span){value.data, size};
}

static struct span read_value(struct span text)
{
    struct span value = without_comment(text);
    bool quoted = value.size > 0 && quotation_size(value) == value.size;
    return quoted ? (struct span){value.data + 1, value.size - 2} : value;
}

/* Appends a flag and a value, each with its NUL. Both are empty for a line that sets nothing. */
static void split_line(struct span line, struct buffer *out)
{
    struct span value = span_of("");
    if (line.size > 0 && line.data[0] != '#')
        value = read_value(settings_split(line, out));
    buffer_append(out, "", 1);
    const char *home = env_get("HOME");
    size_t tilde = home && value.size > 1 && memcmp(value.data, "~/", 2) == 0;
    buffer_append_text(out, tilde ? home : "");
    buffer_append(out, value.data + tilde, value.size - tilde);
    buffer_append(out, "", 1);
}

static bool is_one_of(const char *word, const char *const words[static 4])
{
    for (size_t i = 0; i < 4; i++)
        if (strcasecmp(word, words[i]) == 0)
            return true;
    return false;
}

static bool offer(struct options *options, const char *flag, char *value, struct error *error)
{
    static const char *const yes[] = {"true", "yes", "on", "1"}, *const no[] = {"false", "no",
                                                                                "off", "0"};
    for (size_t i = 0; i < COUNT_OF(one_run_flags); i++)
        if (strcmp(flag, one_run_flags[i]) == 0)
            return FAIL(error, "this belongs on the command line");
    if (options_takes_value(flag))
        return options_offer(options, SOURCE_CONFIG, flag, *value ? value : NULL, error);
    if (!*value || *value == '#' || is_one_of(value, yes))
        return options_offer(options, SOURCE_CONFIG, flag, NULL, error);
    return is_one_of(value, no) || FAIL(error, "'%.40s' is neither true nor false", value);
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
}

/* A name that only the config file gives is a local model's if such a file exists. One from the
 * command line also is if it looks like a path, so that a slip in typing it sends nothing to a
 * server. */
static bool names_local_model(const struct options *options)
{
    if (options->model_on_hub || !options->model_given || !is_local_model_name(options->model))
        return options->model_on_hub;
    return !is_configured(options, "--model") || path_is_present(options->model);
}

/* A local model never goes to the file's server, and the file's model goes only where the file
 * sends it. */
static void settle_server(struct options *options, const struct options *file)
{
    bool is_local = names_local_model(options);
    if (is_configured(options, "--api") && is_local)
        options->engine.api_url = NULL;
    bool was_for_server = file->engine.api_url && !is_local;
    if (is_configured(options, "--model") && was_for_server != (options->engine.api_url != NULL)) {
        options->model = DEFAULT_MODEL;
        options->model_given = false;
    }
}

/* A flag also wins over a default of another name that cannot go with it. */
static bool settle_system_prompt(struct options *options, struct error *error)
{
    if (options->engine.completion_only) {
        options->systems = options->system_files = (struct text_list){0};
        options->engine.template_path = NULL;
    }
    if (options_source(options, "--system-prompt") == SOURCE_USER)
        options->system_files.count = 0;
    if (options_source(options, "--system-prompt-file") == SOURCE_USER)
        options->systems.count = 0;
    return options->systems.count == 0 || options->system_files.count == 0 ||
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
    settle_server(options, &file);
    settle_model(options, &file);
    return settle_system_prompt(options, error);
}

/* False only if the file is surely not there. A broken link on the way to it, or a folder of
 * vitro's that cannot be searched, may hide one. */
static bool may_exist(struct path path)
{
    struct stat status;
    for (size_t level = 0; path.text[0]; level++) {
        if (lstat(path.text, &status) == 0)
            return level == 0 || stat(path.text, &status) != 0 ||
                   (level == 1 && S_ISDIR(status.st_mode) && access(path.text, X_OK) != 0);
        char *slash = strrchr(path.text, '/');
        *(slash ? slash : path.text) = '\0';
    }
    return false;
}

bool config_apply(struct options *options, struct buffer *kept, struct error *error)
{
    struct path path;
    if (!path_in_user_config(&path, "vitro/config", error) || !may_exist(path))
        return true;
    struct buffer text = {0};
    bool read = file_read_text_within(path.text, CONFIG_MOST_BYTES, &text, error);
    bool applied = read && config_parse(options, buffer_text(&text), kept, error);
    if (!applied)
        error_prefix(error, "%s", read ? path.text : "the config file cannot be read");
    buffer_free(&text);
    return applied;
}
