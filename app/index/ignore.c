#include "app/index/ignore.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "app/base/paths.h"
#include "app/index/git_files.h"
#include "app/index/text_file.h"
#include "engine/base/json_file.h"

struct ignore_rule {
    char *pattern;
    size_t folder_size;
    char first, last; /* the bytes at the ends of every match; zero where they vary */
    bool negated, folders_only;
    bool anchored; /* it matches the path below its folder, and not a name at any depth */
};

static size_t size_without_final_spaces(struct span line)
{
    size_t size = 0;
    for (size_t i = 0; i < line.size; i++) {
        bool escaped = line.data[i] == '\\' && i + 1 < line.size;
        i += escaped;
        if (escaped || line.data[i] != ' ')
            size = i + 1;
    }
    return size;
}

static void add_line(struct ignore_rules *rules, struct span line, size_t folder_size)
{
    const char *start = line.data, *end = start + size_without_final_spaces(line);
    if (start == end || *start == '#')
        return;
    struct ignore_rule rule = {.folder_size = folder_size, .negated = *start == '!'};
    start += rule.negated;
    rule.folders_only = start < end && end[-1] == '/';
    end -= rule.folders_only;
    rule.anchored = memchr(start, '/', (size_t)(end - start)) != NULL;
    start += rule.anchored && *start == '/';
    if (start == end)
        return;
    if (!strchr("*?[\\", *start))
        rule.first = *start;
    if (!strchr("*?]", end[-1]))
        rule.last = end[-1];
    struct ignore_rule *items =
        array_reserve(rules->items, &rules->capacity, rules->count + 1, sizeof *items);
    rules->items = items ? items : rules->items;
    rule.pattern = items ? strndup(start, (size_t)(end - start)) : NULL;
    if (rule.pattern)
        items[rules->count++] = rule;
    else
        rules->failed = true;
}

void ignore_add_text(struct ignore_rules *rules, const char *text, size_t folder_size)
{
    while (*text) {
        size_t size = strcspn(text, "\n");
        add_line(rules, (struct span){text, size}, folder_size);
        text += size + (text[size] != '\0');
    }
}

static void add_file(struct ignore_rules *rules, const char *path, size_t folder_size)
{
    SCOPED_BUFFER text = {0};
    if (text_file_read(path, &text, IGNORED_ERROR) != TEXT_UNREADABLE)
        ignore_add_text(rules, buffer_text(&text), folder_size);
    rules->failed |= text.failed;
}

static void add_gitignore(struct ignore_rules *rules, const char *folder, size_t size)
{
    struct path path;
    if (path_format(&path, IGNORED_ERROR, "%.*s/.gitignore", (int)size, folder))
        add_file(rules, path.text, size);
}

void ignore_add_folder(struct ignore_rules *rules, const char *folder)
{
    add_gitignore(rules, folder, strlen(folder));
}

bool ignore_is_work_tree(const char *folder)
{
    struct path path;
    return path_format(&path, IGNORED_ERROR, "%s/.git", folder) && path_is_present(path.text);
}

void ignore_add_inherited(struct ignore_rules *rules, const char *folder)
{
    struct path top, path;
    if (!path_format(&top, IGNORED_ERROR, "%s", folder))
        return;
    bool in_work_tree;
    while (!(in_work_tree = ignore_is_work_tree(top.text)) && *top.text)
        *strrchr(top.text, '/') = '\0';
    size_t size = strlen(in_work_tree ? top.text : folder);
    if (git_locate_excludes(in_work_tree ? top.text : NULL, &path, &rules->failed))
        add_file(rules, path.text, size);
    if (in_work_tree && git_locate(top.text, "info/exclude", &path, &rules->failed))
        add_file(rules, path.text, size);
    for (; folder[size]; size += 1 + strcspn(folder + size + 1, "/"))
        add_gitignore(rules, folder, size);
}

/* What follows the first component and its slash; null after the last. */
static const char *next_component(const char *path)
{
    const char *slash = strchr(path, '/');
    return slash ? slash + 1 : NULL;
}

static bool first_components_match(const char *pattern, const char *path)
{
    struct path part;
    return path_format(&part, IGNORED_ERROR, "%.*s", (int)strcspn(pattern, "/"), pattern) &&
           fnmatch(part.text, path, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
}

/* A component of two stars stands for any number of components, and at the end for at least one.
 * Only the latest of them ever needs to take more, so no pattern takes exponential time. */
static bool path_matches(const char *pattern, const char *path)
{
    const char *after_stars = NULL, *taken_until = NULL;
    while (path) {
        size_t stars = pattern ? strspn(pattern, "*") : 0;
        if (stars >= 2 && !pattern[stars])
            return true;
        if (stars >= 2 && pattern[stars] == '/') {
            after_stars = pattern = next_component(pattern);
            taken_until = path;
        } else if (pattern && first_components_match(pattern, path)) {
            pattern = next_component(pattern);
            path = next_component(path);
        } else if (after_stars) {
            pattern = after_stars;
            path = taken_until = next_component(taken_until);
        } else {
            return false;
        }
    }
    return !pattern;
}

bool ignore_matches(const struct ignore_rules *rules, const char *path, bool is_folder)
{
    const char *name = strrchr(path, '/') + 1;
    char last = path[strlen(path) - 1];
    for (size_t i = rules->count; i-- > 0;) {
        const struct ignore_rule *rule = &rules->items[i];
        const char *subject = rule->anchored ? path + rule->folder_size + 1 : name;
        if ((rule->folders_only && !is_folder) || (rule->last && rule->last != last) ||
            (rule->first && rule->first != *subject))
            continue;
        if (rule->anchored ? path_matches(rule->pattern, subject)
                           : fnmatch(rule->pattern, subject, 0) == 0)
            return !rule->negated;
    }
    return false;
}

void ignore_truncate(struct ignore_rules *rules, size_t count)
{
    while (rules->count > count)
        free(rules->items[--rules->count].pattern);
}

void ignore_free(struct ignore_rules *rules)
{
    ignore_truncate(rules, 0);
    free(rules->items);
}
