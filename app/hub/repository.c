#include "app/hub/repository.h"

#include <ctype.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "app/base/paths.h"
#include "engine/base/json_file.h"

/* Copies the part that `*text` starts with, and steps past it. */
static bool take_part(const char **text, const char *punctuation,
                      char part[static HUB_PART_MAX + 1])
{
    const char *start = *text;
    while (isascii(**text) && (isalnum(**text) || (**text && strchr(punctuation, **text))))
        ++*text;
    size_t size = (size_t)(*text - start);
    if (size == 0 || size > HUB_PART_MAX || *start == '.' || *start == '-')
        return false;
    memcpy(part, start, size);
    return true;
}

bool hub_name_parse(const char *text, struct hub_name *name)
{
    *name = (struct hub_name){0};
    if (!take_part(&text, "._-", name->owner) || *text++ != '/' ||
        !take_part(&text, "._-", name->repo))
        return false;
    const char *in_quant = path_ends_with(text, ".gguf") ? "._-/" : "._-";
    return *text == '\0' ||
           (*text++ == ':' && take_part(&text, in_quant, name->quant) && *text == '\0');
}

/* Rejects control characters, and empty or hidden parts, which rules out "/etc" and "..". */
static bool is_safe(const char *path)
{
    for (const char *byte = path; *byte; byte++) {
        if (iscntrl((unsigned char)*byte))
            return false;
    }
    for (const char *part = path;; part++) {
        if (*part == '\0' || *part == '/' || *part == '.')
            return false;
        if (!(part = strchr(part, '/')))
            return true;
    }
}

bool listing_add(struct hub_listing *listing, const char *path, uint64_t size, const char *hash,
                 struct error *error)
{
    if (!is_safe(path))
        return true;
    struct hub_file *files =
        array_reserve(listing->files, &listing->capacity, listing->count + 1, sizeof *files);
    if (!files)
        return FAIL_MEMORY(error);
    listing->files = files;
    struct hub_file *file = &files[listing->count];
    *file = (struct hub_file){.path = strdup(path), .size = size};
    if (!file->path)
        return FAIL_MEMORY(error);
    if (is_hex_digits(hash, SHA1_DIGITS) || is_hex_digits(hash, SHA256_DIGITS))
        snprintf(file->hash, sizeof file->hash, "%s", hash);
    listing->count++;
    return true;
}

bool listing_add_page(struct hub_listing *listing, struct span json, struct error *error)
{
    json_auto_t *entries = json_loadb(json.data, json.size, 0, NULL);
    bool ok = json_is_array(entries) || FAIL(error, "the Hub's answer is not a list of files");
    for (size_t i = 0; ok && i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        const json_t *large = json_object_get(entry, "lfs");
        json_int_t size = json_integer_value(json_object_get(entry, "size"));
        if (strcmp(json_text_field(entry, "type"), "file") == 0 && size >= 0)
            ok = listing_add(listing, json_text_field(entry, "path"), (uint64_t)size,
                             json_text_field(json_is_object(large) ? large : entry, "oid"), error);
    }
    return ok;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

bool listing_add_folder(struct hub_listing *listing, const char *folder, struct error *error)
{
    FTS *walk = fts_open((char *[]){(char *)folder, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    bool ok = walk || FAIL_MEMORY(error);
    for (const FTSENT *entry; ok && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_F && entry->fts_level > FTS_ROOTLEVEL)
            ok = listing_add(listing, entry->fts_path + strlen(folder) + 1,
                             (uint64_t)entry->fts_statp->st_size, "", error);
    }
    if (walk)
        fts_close(walk);
    return ok;
}

void listing_free(struct hub_listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        free(listing->files[i].path);
    free(listing->files);
    *listing = (struct hub_listing){0};
}
