#include "app/hub/download.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "app/base/console.h"
#include "app/base/signals.h"
#include "app/hub/environment.h"
#include "engine/base/text.h"
#include "engine/gguf/gguf.h"
#include "engine/import/model_open.h"
#include "engine/model/shape.h"
#include "engine/tokenizer/tokenizer.h"

enum {
    FIRST_READ_BYTES = 1 << 20,
    HEADER_BYTES_MAX = 1 << 27, /* the largest vocabularies take about a tenth of this */
    STALLED_TRIES_MAX = 3,      /* consecutive attempts that make no progress */
    QUIET_BYTES = 10000000,     /* a smaller file gets no progress bar */
};

struct header_check {
    uint64_t tried; /* this many bytes did not hold the whole header */
    bool passed;
};

static bool check_metadata(const struct metadata *metadata, struct error *error)
{
    uint32_t part = 0;
    if (!metadata_get_u32(metadata, "split.no", &part, error))
        return false;
    if (part > 0)
        return true; /* only the first part has the model's settings */
    struct shape shape;
    struct tokenizer *tokenizer =
        shape_read(metadata, &shape, error) ? tokenizer_create(metadata, error) : NULL;
    bool ok = tokenizer != NULL;
    tokenizer_destroy(tokenizer);
    free(shape.layer);
    return ok;
}

static bool check_head(struct header_check *check, struct span head, struct error *error)
{
    /* A missing GGUF magic may be damage in transit, which the hash check will show. */
    if (memcmp(head.data, GGUF_MAGIC, size_min(head.size, strlen(GGUF_MAGIC))) != 0) {
        check->passed = true;
        return true;
    }
    bool is_short;
    struct model_file *file = model_file_open_head(head, &is_short, error);
    bool ok = file ? check_metadata(file->metadata, error) : is_short;
    check->passed = file ? ok : is_short && head.size >= HEADER_BYTES_MAX;
    model_file_close(file);
    return ok;
}

/* Reads the first `available` bytes of a file. Fails once they show a side file, or an unsupported
 * architecture, tensor format or tokenizer. Unless `is_pause`, it waits for the file to grow by a
 * quarter between attempts, which keeps the total cost linear. */
static bool header_check_advance(struct header_check *check, int descriptor, uint64_t available,
                                 bool is_pause, struct error *error)
{
    bool ok = true;
    while (ok && !check->passed && available > check->tried + (is_pause ? 0 : check->tried / 4)) {
        check->tried = size_min(available, size_max(2 * check->tried, FIRST_READ_BYTES));
        char *head = malloc(check->tried);
        if (!head)
            return FAIL_MEMORY(error);
        ssize_t got = pread(descriptor, head, check->tried, 0);
        ok = got >= 0 ? check_head(check, (struct span){head, (size_t)got}, error)
                      : FAIL(error, "its header cannot be read: %s", strerror(errno));
        free(head);
    }
    return ok;
}

bool download_check_header(const char *path, uint64_t size, struct error *error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    bool ok = header_check_advance(&(struct header_check){0}, descriptor, size, true, error);
    if (descriptor >= 0)
        close(descriptor);
    return ok;
}

struct download {
    const char *repo;
    const struct hub_file *file;
    struct path partial;
    int descriptor;
    uint64_t done;
    bool receiving; /* this attempt has received part of the body */
    const struct progress *progress;
    bool checks_header;
    bool is_unsupported; /* its header was refused */
    struct header_check header;
};

static bool fail_on_disk(const struct download *download, struct error *error)
{
    bool is_full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    return FAIL(error, "%s: %s%s", download->partial.text, strerror(errno),
                is_full ? "; make room and run it again to resume, or set HF_HOME" : "");
}

static void start_over(struct download *download)
{
    download->done = 0;
    download->header = (struct header_check){0};
}

static bool check_header(struct download *download, bool is_pause, struct error *error)
{
    download->is_unsupported =
        download->checks_header && !header_check_advance(&download->header, download->descriptor,
                                                         download->done, is_pause, error);
    return !download->is_unsupported;
}

static bool receive(void *context, long status, struct span piece, struct error *error)
{
    struct download *download = context;
    if (!download->receiving && status != HTTP_PARTIAL_CONTENT)
        start_over(download); /* the server ignored the range */
    download->receiving = true;
    if (piece.size > download->file->size - download->done)
        return FAIL(error, "the Hub sent more than the %s that it lists",
                    text_of_size(download->file->size).text);
    while (piece.size > 0) {
        ssize_t size = pwrite(download->descriptor, piece.data, piece.size, (off_t)download->done);
        if (size < 0)
            return fail_on_disk(download, error);
        piece = (struct span){piece.data + size, piece.size - (size_t)size};
        download->done += (uint64_t)size;
    }
    if (!check_header(download, false, error))
        return false;
    return progress_report(download->progress, download->done, download->file->size) ||
           FAIL(error, "interrupted");
}

/* Retries while the attempts make progress, since a long download outlives its connections. */
static bool receive_all(struct http *http, const char *url, struct download *download,
                        struct error *error)
{
    uint64_t furthest = download->done;
    for (int stalled = 0; check_header(download, true, error);) {
        if (download->done == download->file->size)
            return true;
        sleep((unsigned)stalled);
        struct http_request request = {url, download->done, receive, download, .is_download = true};
        struct http_reply reply;
        download->receiving = false;
        enum http_outcome outcome = http_perform(http, &request, &reply, error);
        if (outcome == HTTP_REFUSED)
            return false;
        if (outcome == HTTP_DONE)
            error_set(error, "the Hub sent less than it lists");
        stalled = download->done > furthest ? 0 : stalled + 1;
        furthest = size_max(furthest, download->done);
        if (outcome == HTTP_FAILED || stalled == STALLED_TRIES_MAX)
            return FAIL_IN(error, "stopped at %s of %s (run it again to resume)",
                           text_of_size(download->done).text,
                           text_of_size(download->file->size).text);
    }
    return false;
}

static bool open_partial(struct download *download, struct error *error)
{
    struct stat status;
    download->descriptor = open(download->partial.text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (download->descriptor < 0 || fstat(download->descriptor, &status) != 0)
        return fail_on_disk(download, error);
    if ((uint64_t)status.st_size <= download->file->size)
        download->done = (uint64_t)status.st_size;
    else if (ftruncate(download->descriptor, 0) != 0)
        return fail_on_disk(download, error);
    return true;
}

/* A file system that reports no size at all is assumed to have space. */
static bool check_free_space(const struct download *download, struct error *error)
{
    struct statvfs disk;
    if (fstatvfs(download->descriptor, &disk) != 0 || disk.f_blocks == 0)
        return true;
    uint64_t needed = download->file->size - download->done;
    uint64_t room = (geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize;
    return needed <= room ||
           FAIL(error,
                "the disk is too full: %s is needed and %s is free; make room, or set HF_HOME",
                text_of_size(needed).text, text_of_size(room).text);
}

static bool check_interrupt(void *context UNUSED, uint64_t done UNUSED, uint64_t total UNUSED)
{
    return !interrupt_pending();
}

/* Returns the progress to report to. */
static const struct progress *begin_step(struct console_bar *bar, const char *verb,
                                         const struct download *download)
{
    static const struct progress quiet = {check_interrupt, NULL};
    char label[sizeof bar->label];
    snprintf(label, sizeof label, "%s %s/%s", verb, download->repo, download->file->path);
    console_bar_begin(bar, label);
    bool is_quiet =
        download->file->size < QUIET_BYTES || hub_env_flag("HF_HUB_DISABLE_PROGRESS_BARS");
    return is_quiet ? &quiet : &bar->progress;
}

static bool fetch(struct http *http, const char *url, struct download *download,
                  struct error *error)
{
    struct console_bar bar;
    download->progress = begin_step(&bar, download->done ? "resuming" : "downloading", download);
    bool fetched = receive_all(http, url, download, error) &&
                   (fsync(download->descriptor) == 0 || fail_on_disk(download, error));
    console_bar_end(&bar);
    download->progress = NULL;
    return fetched;
}

/* Data left by an earlier run may be what is damaged, so a resumed download gets a second attempt
 * from the start. */
static bool fetch_verified(struct http *http, const char *url, struct download *download,
                           struct error *error)
{
    const char *listed = download->file->hash;
    for (int tries = download->done > 0 ? 2 : 1; tries > 0; tries--) {
        if (fetch(http, url, download, error)) {
            struct console_bar bar;
            struct digest digest;
            bool hashed = digest_of_file(download->partial.text, strlen(listed),
                                         begin_step(&bar, "checking", download), &digest, error);
            console_bar_end(&bar);
            if (!hashed || strcmp(digest.text, listed) == 0)
                return hashed;
            error_set(error, "the download's hash is not the one that the Hub lists, so it was "
                             "deleted; run it again");
        } else if (!download->is_unsupported) {
            return false;
        }
        start_over(download);
    }
    unlink(download->partial.text);
    return false;
}

bool download_file(struct http *http, const char *url, const char *repo,
                   const struct hub_file *file, const char *path, bool checks_header,
                   struct error *error)
{
    struct download download = {
        .repo = repo, .file = file, .descriptor = -1, .checks_header = checks_header};
    bool done = path_format(&download.partial, error, "%s.incomplete", path) &&
                path_make_parents(path, error) && open_partial(&download, error) &&
                check_free_space(&download, error) && fetch_verified(http, url, &download, error) &&
                (rename(download.partial.text, path) == 0 || fail_on_disk(&download, error));
    if (download.descriptor >= 0)
        close(download.descriptor);
    return done;
}
