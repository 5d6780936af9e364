#include "app/hub/hub.h"

#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "app/console.h"
#include "app/hub/cache.h"
#include "app/hub/choose.h"
#include "app/hub/download.h"
#include "engine/format/checkpoint.h"
#include "engine/format/checkpoint_splitting.h"

enum {
    MOST_PAGES = 100,
    MOST_PAGE_BYTES = 1 << 26,
};

struct pull {
    const struct hub_name *name;
    struct hub_cache cache;
    struct http *http;
    struct listing listing;
    char commit[SHA1_DIGITS + 1];
    bool for_use; /* a checkpoint that vitro cannot read is then not worth its download */
    bool unreachable;
};

static bool is_offline(void)
{
    static const char *const yes[] = {"1", "on", "yes", "true"};
    const char *value = setting("HF_HUB_OFFLINE");
    for (size_t i = 0; value && i < COUNT_OF(yes); i++) {
        if (strcasecmp(value, yes[i]) == 0)
            return true;
    }
    return false;
}

static bool connect_to_hub(struct pull *pull, struct error *error)
{
    pull->unreachable = is_offline();
    if (pull->unreachable)
        return FAIL(error, "HF_HUB_OFFLINE forbids a download");
    struct buffer token = {0};
    if (hub_cache_read_token(&token, error))
        pull->http = http_create(buffer_text(&token), error);
    buffer_free(&token);
    return pull->http != NULL;
}

static bool gather(void *context, long status, struct span piece, struct error *error)
{
    (void)status;
    struct buffer *page = context;
    buffer_append(page, piece.data, piece.size);
    return (!page->failed && page->size <= MOST_PAGE_BYTES) ||
           FAIL(error, "the Hub's list of files is too large");
}

/* Replaces `url` by the one in `<URL>; rel="next"`, or by nothing. */
static void follow_link(const char *link, struct buffer *url)
{
    buffer_truncate(url, 0);
    const char *relation = strstr(link, "rel=\"next\"");
    const char *start = relation ? memrchr(link, '<', (size_t)(relation - link)) : NULL;
    if (start)
        buffer_append(url, start + 1, strcspn(start + 1, ">"));
}

static bool list_page(struct pull *pull, struct buffer *url, struct error *error)
{
    struct buffer page = {0};
    struct http_request request = {.url = buffer_text(url), .receive = gather, .context = &page};
    struct http_reply reply;
    enum http_outcome outcome = http_perform(pull->http, &request, &reply, error);
    pull->unreachable = outcome == HTTP_BROKEN || reply.status == HTTP_TOO_MANY_REQUESTS;
    bool listed =
        outcome == HTTP_DONE && listing_add_page(&pull->listing, buffer_span(&page), error);
    follow_link(reply.link, url);
    buffer_free(&page);
    return listed;
}

static bool list_files(struct pull *pull, struct error *error)
{
    struct buffer url = {0};
    buffer_printf(&url, "%s/api/models/%s/%s/tree/main?recursive=true", http_endpoint(pull->http),
                  pull->name->owner, pull->name->repo);
    bool listed = true;
    for (int page = 0; listed && url.size > 0 && page < MOST_PAGES; page++)
        listed = list_page(pull, &url, error);
    if (listed && url.size > 0)
        listed = FAIL(error, "the Hub's list of files has more than %d pages", MOST_PAGES);
    listed = listed && (!url.failed || FAIL_MEMORY(error));
    buffer_free(&url);
    return listed;
}

static struct buffer url_of(const struct pull *pull, const char *revision,
                            const struct hub_file *file)
{
    struct buffer url = {0};
    buffer_printf(&url, "%s/%s/%s/resolve/%s/", http_endpoint(pull->http), pull->name->owner,
                  pull->name->repo, revision);
    http_append_path(&url, file->path);
    return url;
}

/* Every file is then asked for by this commit, so that they all belong together. */
static bool learn_commit(struct pull *pull, const struct hub_file *file, struct error *error)
{
    struct buffer url = url_of(pull, "main", file);
    struct http_request request = {.url = buffer_text(&url)};
    struct http_reply reply;
    bool answered = url.failed ? FAIL_MEMORY(error)
                               : http_perform(pull->http, &request, &reply, error) == HTTP_DONE;
    buffer_free(&url);
    if (!answered)
        return false;
    if (!is_hex_digits(reply.commit, SHA1_DIGITS))
        return FAIL(error, "the Hub's answer names no commit");
    memcpy(pull->commit, reply.commit, sizeof pull->commit);
    return true;
}

static bool fetch_blob(const struct pull *pull, const struct hub_file *file, struct error *error)
{
    struct path blob, lock_path;
    if (!*file->hash)
        return FAIL(error, "the Hub lists no hash for it");
    if (!path_format(&blob, error, "%s/blobs/%s", pull->cache.folder.text, file->hash) ||
        !path_format(&lock_path, error, "%s/%s.lock", pull->cache.locks.text, file->hash))
        return false;
    int lock = path_lock(lock_path.text, "downloading this model", error);
    if (lock < 0)
        return path_advise(error, "set HF_HOME to a folder that can be written");
    struct buffer url = url_of(pull, pull->commit, file);
    bool fetched = path_has_size(blob.text, file->size) ||
                   (url.failed ? FAIL_MEMORY(error)
                               : download_file(pull->http, url.data, pull->name->repo, file,
                                               blob.text, error));
    buffer_free(&url);
    close(lock);
    return fetched;
}

static bool check_usable(const char *name, const char *path, struct error *error)
{
    if (strcmp(name, "config.json") == 0)
        return checkpoint_check_config(path, error);
    return strcmp(name, "tokenizer.json") != 0 || checkpoint_check_splitting(path, error);
}

static bool fetch_file(struct pull *pull, const struct hub_file *file, struct error *error)
{
    struct path placed;
    if ((!*pull->commit && !learn_commit(pull, file, error)) ||
        !hub_cache_path(&pull->cache, pull->commit, file->path, &placed, error))
        return false;
    if (!path_has_size(placed.text, file->size) &&
        !(fetch_blob(pull, file, error) &&
          hub_cache_link(&pull->cache, pull->commit, file, error))) {
        error_prefix(error, "%s", file->path);
        return false;
    }
    return !pull->for_use || check_usable(file->path, placed.text, error);
}

/* config.json comes first, since it may rule out the rest. The weights come last, so a snapshot
 * that has them is whole. */
static uint64_t place_of(const struct hub_file *file)
{
    return strcmp(file->path, "config.json") == 0 ? 0 : file->size;
}

static int by_place(const void *a, const void *b)
{
    return (place_of(a) > place_of(b)) - (place_of(a) < place_of(b));
}

static bool fetch_wanted(struct pull *pull, struct error *error)
{
    qsort(pull->listing.files, pull->listing.count, sizeof *pull->listing.files, by_place);
    for (size_t i = 0; i < pull->listing.count; i++) {
        if (pull->listing.files[i].wanted && !fetch_file(pull, &pull->listing.files[i], error))
            return false;
    }
    return true;
}

static bool download_model(struct pull *pull, struct path *model, struct error *error)
{
    const char *inside = NULL;
    bool done = connect_to_hub(pull, error) && list_files(pull, error) &&
                (inside = choose_model(&pull->listing, pull->name->quant, error)) &&
                fetch_wanted(pull, error) &&
                hub_cache_set_newest(&pull->cache, pull->commit, error) &&
                hub_cache_path(&pull->cache, pull->commit, inside, model, error);
    http_destroy(pull->http);
    listing_free(&pull->listing);
    if (!done)
        error_prefix(error, "%s/%s", pull->name->owner, pull->name->repo);
    return done;
}

bool hub_find(const struct hub_name *name, struct path *model, struct error *error)
{
    struct pull pull = {.name = name, .for_use = true};
    return hub_cache_locate(&pull.cache, name, error) &&
           (hub_cache_find(&pull.cache, name->quant, model) || download_model(&pull, model, error));
}

bool hub_pull(const struct hub_name *name, struct path *model, struct error *error)
{
    struct pull pull = {.name = name};
    if (!hub_cache_locate(&pull.cache, name, error))
        return false;
    if (download_model(&pull, model, error))
        return true;
    if (!pull.unreachable || !hub_cache_find(&pull.cache, name->quant, model))
        return false;
    console_note("%s; the cached copy stands", error->message);
    return true;
}
