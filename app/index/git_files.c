#include "app/index/git_files.h"

#include <strings.h>

#include "app/index/text_file.h"
#include "engine/base/text.h"

#define BLANKS " \t"

/* If `file` holds `prefix` and a path, that replaces `folder`. A relative one starts at `base`. */
static void follow(const char *file, const char *prefix, const char *base, struct path *folder,
                   bool *out_of_memory)
{
    SCOPED_BUFFER text = {0};
    struct path target;
    text_file_read(file, &text, IGNORED_ERROR);
    *out_of_memory |= text.failed;
    const char *name = text_after(buffer_text(&text), prefix);
    if (name && *name &&
        path_format(&target, IGNORED_ERROR, "%s/%s", *name == '/' ? "" : base, name))
        *folder = target;
}

/* In a submodule or a linked work tree, .git is a file that names the folder. */
bool git_locate(const char *work_tree, const char *name, struct path *path, bool *out_of_memory)
{
    struct path folder;
    if (!path_format(&folder, IGNORED_ERROR, "%s/.git", work_tree))
        return false;
    follow(folder.text, "gitdir: ", work_tree, &folder, out_of_memory);
    if (path_format(path, IGNORED_ERROR, "%s/commondir", folder.text))
        follow(path->text, "", folder.text, &folder, out_of_memory);
    return path_format(path, IGNORED_ERROR, "%s/%s", folder.text, name);
}

static void read_value(const char *text, struct buffer *value)
{
    buffer_truncate(value, 0);
    size_t size = 0; /* without the blanks at its end */
    for (bool quoted = false; *text && *text != '\n' && (quoted || !strchr("#;", *text)); text++) {
        if (*text == '"') {
            quoted = !quoted;
            continue;
        }
        text += text[0] == '\\' && text[1];
        buffer_append(value, text, 1);
        if (quoted || !strchr(BLANKS, *text))
            size = value->size;
    }
    buffer_truncate(value, size);
}

/* What follows the word and the blanks after it; null if the text does not begin with the word. */
static const char *after_word(const char *text, const char *word)
{
    size_t size = strlen(word);
    return strncasecmp(text, word, size) == 0 ? text + size + strspn(text + size, BLANKS) : NULL;
}

void git_config_find_excludes(const char *text, struct buffer *value)
{
    for (bool in_core = false; *(text += strspn(text, BLANKS "\n")); text += strcspn(text, "\n")) {
        if (*text == '[') {
            const char *rest = after_word(text, "[core]");
            in_core = rest != NULL;
            text = rest ? rest : text;
        }
        const char *rest = in_core ? after_word(text, "excludesFile") : NULL;
        if (rest && (rest = after_word(rest, "=")))
            read_value(rest, value);
    }
}

static void read_config(const char *path, struct buffer *value)
{
    SCOPED_BUFFER text = {0};
    text_file_read(path, &text, IGNORED_ERROR);
    git_config_find_excludes(buffer_text(&text), value);
    value->failed |= text.failed;
}

bool git_locate_excludes(const char *work_tree, struct path *path, bool *out_of_memory)
{
    SCOPED_BUFFER value = {0};
    const char *home = env_get("HOME");
    read_config("/etc/gitconfig", &value);
    if (path_in_user_config(path, "git/config", IGNORED_ERROR))
        read_config(path->text, &value);
    if (home && path_format(path, IGNORED_ERROR, "%s/.gitconfig", home))
        read_config(path->text, &value);
    if (work_tree && git_locate(work_tree, "config", path, out_of_memory))
        read_config(path->text, &value);
    *out_of_memory |= value.failed;
    if (value.size == 0)
        return path_in_user_config(path, "git/ignore", IGNORED_ERROR);
    if (home && text_after(value.data, "~/"))
        return path_format(path, IGNORED_ERROR, "%s%s", home, value.data + 1);
    const char *base = work_tree && *value.data != '/' ? work_tree : "";
    return path_format(path, IGNORED_ERROR, "%s/%s", base, value.data);
}
