#include "app/hub/hub.h"

#include <stdlib.h>
#include <unistd.h>

#include "app/base/console.h"
#include "app/hub/cache.h"
#include "app/hub/choose.h"
#include "app/hub/download.h"
#include "app/hub/environment.h"
#include "app/hub/side_files.h"
#include "engine/import/hf_model.h"
#include "engine/import/hf_pretokenizer.h"

enum {
    PAGES_MAX = 100,
    PAGE_BYTES_MAX = 1 << 26,
    PAGE_TRIES = 3,
    SMALL_CHECKPOINT_BYTES = 10 * 1000 * 1000,
};

struct pull {
    const struct hub_name *name;
    struct hub_cache cache;
    struct http *http;
    struct hub_listing listing;
    char commit[SHA1_DIGITS + 1];
    bool checks_gguf, checks_checkpoint; /* before their weights are downloaded */
    bool unreachable;
};

static bool connect_to_hub(struct pull *pull, struct error *error)
{
    const char *offline = hub_env_offline();
    pull->unreachable = offline != NULL;
    if (offline)
        return FAIL(error, "%s forbids a download", offline);
    SCOPED_BUFFER token = {0};
    if (hub_env_token(&token, error))
        pull->http = http_create(buffer_text(&token), error);
    return pull->http != NULL;
}

static bool receive_page(void *context, long status UNUSED, struct span piece, struct error *error)
{
    struct buffer *page = context;
    buffer_append(page, piece.data, piece.size);
    return (!page->failed && page->size <= PAGE_BYTES_MAX) ||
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

static bool is_unreachable(enum http_outcome outcome, const struct http_reply *reply)
{
    return outcome == HTTP_FAILED || outcome == HTTP_TRUNCATED ||
           reply->status == HTTP_TOO_MANY_REQUESTS;
}

static bool list_page(struct pull *pull, struct buffer *url, struct error *error)
{
    SCOPED_BUFFER page = {0};
    struct http_request request = {
        .url = buffer_text(url), .receive = receive_page, .context = &page};
    struct http_reply reply;
    enum http_outcome outcome = HTTP_TRUNCATED;
    for (int tries = 0; outcome == HTTP_TRUNCATED && tries < PAGE_TRIES; tries++) {
        buffer_truncate(&page, 0);
        outcome = http_perform(pull->http, &request, &reply, error);
    }
    pull->unreachable = is_unreachable(outcome, &reply);
    bool listed =
        outcome == HTTP_DONE && listing_add_page(&pull->listing, buffer_span(&page), error);
    follow_link(reply.link, url);
    return listed;
}

static bool list_files(struct pull *pull, struct error *error)
{
    SCOPED_BUFFER url = {0};
    buffer_printf(&url, "%s/api/models/%s/%s/tree/main?recursive=true", http_endpoint(pull->http),
                  pull->name->owner, pull->name->repo);
    bool listed = true;
    for (int page = 0; listed && url.size > 0 && page < PAGES_MAX; page++)
        listed = list_page(pull, &url, error);
    if (listed && url.size > 0)
        return FAIL(error, "the Hub's list of files has more than %d pages", PAGES_MAX);
    return listed && (!url.failed || FAIL_MEMORY(error));
}

static bool file_url(const struct pull *pull, const char *revision, const struct hub_file *file,
                     struct path *url, struct error *error)
{
    SCOPED_BUFFER encoded = {0};
    http_append_path(&encoded, file->path);
    return encoded.failed
               ? FAIL_MEMORY(error)
               : path_format(url, error, "%s/%s/%s/resolve/%s/%s", http_endpoint(pull->http),
                             pull->name->owner, pull->name->repo, revision, buffer_text(&encoded));
}

/* All files are then requested at this commit, so that they come from one revision. */
static bool resolve_commit(struct pull *pull, const struct hub_file *file, struct error *error)
{
    struct path url;
    if (!file_url(pull, "main", file, &url, error))
        return false;
    struct http_request request = {.url = url.text};
    struct http_reply reply;
    enum http_outcome outcome = http_perform(pull->http, &request, &reply, error);
    pull->unreachable = is_unreachable(outcome, &reply);
    if (outcome != HTTP_DONE)
        return false;
    if (!is_hex_digits(reply.commit, SHA1_DIGITS))
        return FAIL(error, "the Hub's answer names no commit");
    memcpy(pull->commit, reply.commit, sizeof pull->commit);
    return true;
}

static bool fetch_to(const struct pull *pull, const struct hub_file *file, const char *place,
                     struct error *error)
{
    struct path url, blob, lock_path;
    if (!*file->hash)
        return FAIL(error, "the Hub lists no hash for it");
    if (!file_url(pull, pull->commit, file, &url, error) ||
        !path_format(&blob, error, "%s/blobs/%s", pull->cache.folder.text, file->hash) ||
        !path_format(&lock_path, error, "%s/%s.lock", pull->cache.locks.text, file->hash))
        return false;
    int lock = path_lock(lock_path.text, "downloading this model", error);
    if (lock < 0)
        return path_advise(error, "set HF_HOME to a folder that can be written");
    bool is_new = !path_has_size(blob.text, file->size);
    bool checks_header = pull->checks_gguf && path_ends_with(file->path, ".gguf");
    bool fetched = path_has_size(place, file->size) || /* by the process that held the lock */
                   ((!is_new || download_file(pull->http, url.text, pull->name->repo, file,
                                              blob.text, checks_header, error)) &&
                    hub_cache_place(&pull->cache, pull->commit, file, is_new, error));
    close(lock);
    return fetched;
}

static bool check_checkpoint_file(const char *name, const char *path, struct error *error)
{
    if (strcmp(name, "config.json") == 0)
        return hf_check_config(path, error);
    return strcmp(name, "tokenizer.json") != 0 || hf_check_pretokenizer(path, error);
}

static bool fetch_file(struct pull *pull, const struct hub_file *file, struct error *error)
{
    struct path place;
    if ((!*pull->commit && !resolve_commit(pull, file, error)) ||
        !hub_cache_path(&pull->cache, pull->commit, file->path, &place, error))
        return false;
    /* A cached first part still decides whether the other parts are worth downloading. */
    bool leads_split = pull->checks_gguf && is_gguf_model(file->path) && is_first_part(file->path);
    if (path_has_size(place.text, file->size)
            ? leads_split && !download_check_header(place.text, file->size, error)
            : !fetch_to(pull, file, place.text, error))
        return FAIL_IN(error, "%s", file->path);
    return !pull->checks_checkpoint || check_checkpoint_file(file->path, place.text, error);
}

/* config.json or a GGUF's first part comes first, since it may rule out the rest. The weights come
 * last, so a snapshot that has them is complete. Nothing would show that a part 0 is missing, so it
 * comes before the others. */
static uint64_t download_rank(const struct hub_file *file)
{
    if (strcmp(file->path, "config.json") == 0 || is_gguf_model(file->path))
        return 0;
    if (path_ends_with(file->path, ".safetensors"))
        return UINT64_MAX - (strstr(file->path, "-00000-of-") != NULL);
    return file->size;
}

static int by_download_rank(const void *a, const void *b)
{
    return (download_rank(a) > download_rank(b)) - (download_rank(a) < download_rank(b));
}

static bool fetch_selected(struct pull *pull, struct error *error)
{
    struct hub_file *files = pull->listing.files;
    qsort(files, pull->listing.count, sizeof *files, by_download_rank);
    for (size_t i = 0; i < pull->listing.count; i++)
        pull->checks_checkpoint |= files[i].selected && files[i].size > SMALL_CHECKPOINT_BYTES;
    for (size_t i = 0; i < pull->listing.count; i++) {
        if (files[i].selected && !fetch_file(pull, &files[i], error))
            return false;
    }
    return true;
}

static const char *choose_from_hub(struct pull *pull, struct error *error)
{
    const char *side_file = side_files_remove(&pull->listing, pull->name, NULL);
    const char *inside = choose_model(&pull->listing, pull->name->quant, error);
    bool has_model = choose_has_checkpoint(&pull->listing);
    for (size_t i = 0; i < pull->listing.count; i++)
        has_model |= is_gguf_model(pull->listing.files[i].path);
    if (side_file && !has_model)
        error_set(error, "the repository holds %s, and no model", side_file);
    return inside;
}

static bool download_model(struct pull *pull, struct path *model, struct error *error)
{
    const char *inside = NULL;
    bool done = connect_to_hub(pull, error) && list_files(pull, error) &&
                (inside = choose_from_hub(pull, error)) && fetch_selected(pull, error) &&
                hub_cache_set_newest(&pull->cache, pull->commit, error) &&
                hub_cache_path(&pull->cache, pull->commit, inside, model, error);
    http_destroy(pull->http);
    listing_free(&pull->listing);
    return done || FAIL_IN(error, "%s/%s", pull->name->owner, pull->name->repo);
}

bool hub_find(const struct hub_name *name, enum hub_purpose purpose, struct path *model,
              struct error *error)
{
    struct pull pull = {
        .name = name, .checks_gguf = purpose == HUB_TO_RUN, .checks_checkpoint = true};
    return hub_cache_locate(&pull.cache, name, error) &&
           (hub_cache_find(&pull.cache, model) || download_model(&pull, model, error));
}

bool hub_pull(const struct hub_name *name, struct path *model, struct error *error)
{
    struct pull pull = {.name = name, .checks_gguf = true};
    if (!hub_cache_locate(&pull.cache, name, error))
        return false;
    if (download_model(&pull, model, error))
        return true;
    if (!pull.unreachable || !hub_cache_find(&pull.cache, model))
        return false;
    console_note("%s; the cached copy stands", error->message);
    return true;
}
