#include "app/options/config.h"

#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/base/file_kind.h"
#include "app/base/paths.h"
#include "app/options/aliases.h"
#include "app/options/generation_settings.h"
#include "app/options/model_choice.h"
#include "engine/base/file.h"
#include "engine/base/json_file.h"
#include "engine/base/text.h"

#define BLANKS " \t"
#define ALIAS_FLAG "--alias"
#define VERSION_FLAG "--version"
#define FORMAT_VERSION "1"

enum { CONFIG_MAX_BYTES = 1000 * 1000 };

/* These describe a single run, so they cannot be defaults. */
static const char *const command_line_only[] = {"--prompt",
                                                "--file",
                                                "--no-conversation",
                                                "--help",
                                                "--resume",
                                                "--continue",
                                                "--conversation",
                                                "--single-turn",
                                                "--escape",
                                                "--no-escape",
                                                "--hf-file",
                                                "--json-schema",
                                                "--json-schema-file",
                                                "--json",
                                                "--regex",
                                                "--prompt-cache",
                                                "--prompt-cache-ro",
                                                "--interactive",
                                                "--code",
                                                "--all-code",
                                                "--output",
                                                NULL};

/* These take aliases. They copy their value, which therefore need not outlast the aliases. */
static const char *const model_flags[] = {"--model", "--hf-repo", "--model-draft", NULL};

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

/* A comment begins with a # that stands alone, outside quotes: "C#" and "issue #5" are text. Prose
 * may have such a sign too, so there it must follow a wider gap, or quotes around the whole. */
static struct span without_comment(struct span value, bool is_prose)
{
    size_t quoted_whole = quotation_size(value);
    size_t size = 0;
    for (size_t at = 0; at < value.size; at++) {
        bool starts_word = at == 0 || is_blank_at(value, at - 1);
        if (at > size && value.data[at] == '#' && is_blank_at(value, at + 1) &&
            (!is_prose || size == quoted_whole || at > size + 1 || value.data[size] == '\t'))
            break;
        size_t quoted =
            starts_word ? quotation_size((struct span){value.data + at, value.size - at}) : 0;
        at += quoted > 0 ? quoted - 1 : 0;
        size = is_blank_at(value, at) ? size : at + 1;
    }
    return (struct span){value.data, size};
}

static bool takes_prose(const char *flag)
{
    const struct option *option = option_find(flag, COMMAND_CHAT, IGNORED_ERROR);
    return option && option->value && strcmp(option->value, "TEXT") == 0;
}

static struct span read_value(const char *flag, struct span text)
{
    bool is_prose = memchr(text.data, '#', text.size) && takes_prose(flag);
    struct span value = without_comment(text, is_prose);
    bool quoted = value.size > 0 && quotation_size(value) == value.size;
    return quoted ? (struct span){value.data + 1, value.size - 2} : value;
}

/* Moves the alias at the start of `rest` to the end of the flag. */
static struct span split_alias(struct span rest, struct buffer *flag)
{
    size_t size = strcspn(rest.data, BLANKS "=\n");
    buffer_printf(flag, " %.*s", (int)size, rest.data);
    size += strspn(rest.data + size, BLANKS "=");
    return (struct span){rest.data + size, rest.size - size};
}

/* Appends a flag and a value, each with its NUL. Both are empty for a line that sets nothing. */
static void split_line(struct span line, struct buffer *out)
{
    struct span value = span_of("");
    size_t start = out->size;
    if (line.size > 0 && line.data[0] != '#')
        value = settings_split(line, out);
    if (!out->failed && strcmp(buffer_text(out) + start, ALIAS_FLAG) == 0)
        value = split_alias(value, out);
    if (!out->failed && value.size > 0)
        value = read_value(buffer_text(out) + start, value);
    buffer_append(out, "", 1);
    const char *home = env_get("HOME");
    size_t tilde = home && value.size > 1 && memcmp(value.data, "~/", 2) == 0;
    buffer_append_text(out, tilde ? home : "");
    buffer_append(out, value.data + tilde, value.size - tilde);
    buffer_append(out, "", 1);
}

static bool is_one_of(const char *word, const char *const *words)
{
    while (*words && strcasecmp(word, *words) != 0)
        words++;
    return *words != NULL;
}

/* Sets the option both in `options`, unless a flag has, and in `file`. */
static bool set_in_both(struct options *options, struct options *file, const struct option *option,
                        const char *value, struct error *error)
{
    return options_set(file, SOURCE_CONFIG, option, value, error) &&
           options_set(options, SOURCE_CONFIG, option, value, error);
}

/* The value of a list is split in place. */
static bool apply(struct options *options, struct options *file, const char *flag,
                  const char *value, struct error *error)
{
    static const char *const yes[] = {"true", "yes", "on", "1", NULL};
    static const char *const no[] = {"false", "no", "off", "0", NULL};
    const struct option *option = option_find(flag, COMMAND_CHAT, error);
    if (!option)
        return false;
    if (is_one_of(flag, command_line_only))
        return FAIL(error, "this belongs on the command line");
    if (!option->value) {
        if (!*value || *value == '#' || is_one_of(value, yes))
            return set_in_both(options, file, option, NULL, error);
        return is_one_of(value, no) || FAIL(error, "'%.40s' is neither true nor false", value);
    }
    if (!*value && !option_value_is_optional(option))
        value = NULL;
    if (!value || !option_is_list(option))
        return set_in_both(options, file, option, value, error);
    for (char *rest = (char *)value, *item; (item = strtok_r(rest, "," BLANKS, &rest));)
        if (!set_in_both(options, file, option, item, error))
            return false;
    return true;
}

static bool is_configured(const struct model_choice *choice, const char *flag)
{
    return option_source_of(&choice->sources, flag) == SOURCE_CONFIG;
}

/* Drops the file's settings for its own model, or for checkpoints, if a flag chose another. */
static void resolve_model(struct model_choice *choice, const struct model_choice *file)
{
    if (file->given && strcmp(file->name, choice->name) != 0)
        model_choice_clear_extras(choice, SOURCE_CONFIG);
    if (is_configured(choice, "--quant") && path_ends_with(choice->name, ".gguf"))
        choice->quant[0] = '\0';
    if (is_configured(choice, "--model-draft") && choice->engine.drafting == DRAFT_OFF)
        choice->draft[0] = '\0';
}

/* A name from the config file is local if such a file exists. One from the command line is local if
 * it merely looks like a path, so that a typo sends nothing to a server. */
static bool names_local_model(const struct model_choice *choice)
{
    if (choice->on_hub || !choice->given || !is_local_model_name(choice->name))
        return choice->on_hub;
    return !is_configured(choice, "--model") || path_is_present(choice->name);
}

/* A local model never uses the config's server, and the config's model uses no other server. */
static void resolve_server(struct model_choice *choice, const struct model_choice *file)
{
    bool is_local = names_local_model(choice);
    if (is_configured(choice, "--api") && is_local)
        choice->api_url[0] = '\0';
    bool was_for_server = *file->api_url && !is_local;
    if (is_configured(choice, "--model") && was_for_server != (*choice->api_url != '\0')) {
        memcpy(choice->name, DEFAULT_MODEL, sizeof DEFAULT_MODEL);
        choice->given = false;
    }
}

/* A flag also overrides a different setting in the file that conflicts with it. */
static bool resolve_system_prompt(struct options *options, struct error *error)
{
    struct text_option *system = &options->session.system;
    if (options->model.engine.completion_only) {
        *system = (struct text_option){0};
        options->model.template_path[0] = '\0';
    }
    if (option_source_of(&options->sources, "--system-prompt") == SOURCE_USER)
        system->files.count = 0;
    if (option_source_of(&options->sources, "--system-prompt-file") == SOURCE_USER)
        system->texts.count = 0;
    return system->texts.count == 0 || system->files.count == 0 ||
           FAIL(error, "set system-prompt or system-prompt-file, not both");
}

/* A line, as split_line stored it. A zeroed one comes before the first. */
struct config_line {
    size_t number, end;
    const char *flag, *value;
    const char *alias; /* the alias, if the line gives one; empty if it is malformed */
};

static bool next_line(const struct buffer *storage, struct config_line *line)
{
    if (line->end == storage->size)
        return false;
    line->number++;
    line->flag = storage->data + line->end;
    line->value = line->flag + strlen(line->flag) + 1;
    line->end += strlen(line->flag) + strlen(line->value) + 2;
    line->alias = text_after(line->flag, ALIAS_FLAG);
    if (line->alias)
        line->alias = *line->alias == ' ' ? line->alias + 1 : "";
    return true;
}

static bool fail_in_line(struct config_line line, struct error *error)
{
    return FAIL_IN(error, "line %zu: %.80s", line.number, line.flag + strlen("--"));
}

static bool check_version(struct config_line line, struct error *error)
{
    return strcmp(line.flag, VERSION_FLAG) != 0 || strcmp(line.value, FORMAT_VERSION) == 0 ||
           FAIL(error, "this vitro reads config files of version " FORMAT_VERSION " only");
}

/* The version is checked first, since a later one may give the other lines new meanings. */
static bool split_lines(const char *text, struct buffer *storage, struct error *error)
{
    while (*(text += strspn(text, BLANKS))) {
        size_t size = strcspn(text, "\n");
        split_line((struct span){text, size}, storage);
        text += size + (text[size] == '\n');
    }
    bool valid = !storage->failed || FAIL_MEMORY(error);
    for (struct config_line line = {0}; valid && next_line(storage, &line);)
        valid = check_version(line, error) || fail_in_line(line, error);
    return valid;
}

/* The caller releases the result. */
static json_t *collect_aliases(const struct buffer *storage, struct error *error)
{
    json_auto_t *aliases = json_object();
    bool valid = aliases || FAIL_MEMORY(error);
    for (struct config_line line = {0}; valid && next_line(storage, &line);)
        valid = !line.alias || aliases_add(aliases, line.alias, line.value, error) ||
                fail_in_line(line, error);
    for (struct config_line line = {0}; valid && next_line(storage, &line);)
        valid =
            !line.alias || aliases_resolve(aliases, line.alias, error) || fail_in_line(line, error);
    return valid ? json_incref(aliases) : NULL;
}

bool config_parse(struct options *options, const char *text, struct buffer *storage,
                  struct error *error)
{
    json_auto_t *aliases =
        split_lines(text, storage, error) ? collect_aliases(storage, error) : NULL;
    if (!aliases)
        return false;
    struct options file = {0}; /* the file's values alone */
    for (struct config_line line = {0}; next_line(storage, &line);) {
        if (!*line.flag || line.alias || strcmp(line.flag, VERSION_FLAG) == 0)
            continue;
        const char *value =
            is_one_of(line.flag, model_flags) ? aliases_expand(aliases, line.value) : line.value;
        if (!apply(options, &file, line.flag, value, error))
            return fail_in_line(line, error);
    }
    resolve_server(&options->model, &file.model);
    resolve_model(&options->model, &file.model);
    return resolve_system_prompt(options, error);
}

/* False only if the file certainly does not exist. A broken link on the way to it, or a folder of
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

/* Leaves `path` empty if there is no config file. */
static bool read_file(struct path *path, struct buffer *text, struct error *error)
{
    if (path_in_user_config(path, "vitro/config", error) && may_exist(*path))
        return file_read_text_within(path->text, CONFIG_MAX_BYTES, text, error) ||
               FAIL_IN(error, "the config file cannot be read");
    path->text[0] = '\0';
    return true;
}

bool config_apply(struct options *options, struct buffer *storage, struct error *error)
{
    struct path path;
    SCOPED_BUFFER text = {0};
    return read_file(&path, &text, error) &&
           (!path.text[0] || config_parse(options, buffer_text(&text), storage, error) ||
            FAIL_IN(error, "%s", path.text));
}

json_t *config_read_aliases(struct error *error)
{
    struct path path;
    SCOPED_BUFFER text = {0}, storage = {0};
    if (!read_file(&path, &text, error))
        return NULL;
    json_t *aliases =
        split_lines(buffer_text(&text), &storage, error) ? collect_aliases(&storage, error) : NULL;
    if (!aliases && path.text[0])
        error_prefix(error, "%s", path.text);
    return aliases;
}

const char *config_expand(const char *name, json_t **aliases, struct error *error)
{
    if (!*aliases && alias_is_name(name) && !(*aliases = config_read_aliases(error)))
        return NULL;
    return aliases_expand(*aliases, name);
}

bool config_expand_models(struct options *options, json_t **aliases, struct error *error)
{
    struct text_list *lists[] = {&options->bench.models, &options->replay.models};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const char **name = lists[i]->values; name < lists[i]->values + lists[i]->count;
             name++)
            if (!(*name = config_expand(*name, aliases, error)))
                return false;
    const char **base = &options->perplexity.base;
    if ((*base && !(*base = config_expand(*base, aliases, error))) ||
        !config_expand(options->model.name, aliases, error) ||
        !config_expand(options->model.draft, aliases, error))
        return false;
    aliases_apply(*aliases, &options->model);
    return true;
}
