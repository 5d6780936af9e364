#include "app/base/output_file.h"

#include <errno.h>
#include <libgen.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/base/file_kind.h"
#include "app/base/launcher.h"
#include "app/base/paths.h"
#include "engine/base/inputs.h"
#include "engine/base/staged_file.h"
#include "engine/base/text.h"

#define KIND(file_kind) (1U << (file_kind))

// clang-format off
static const struct output_rule {
    const char *name;
    unsigned replaces; /* the recognized kinds of file that it may replace */
    bool streams;      /* it may go to a pipe or a device */
} rules[] = {
    [OUTPUT_PROFILE]   = {"the profile",       KIND(FILE_PROFILE) | KIND(FILE_TRACE), true},
    [OUTPUT_TRACE]     = {"the trace",         KIND(FILE_PROFILE) | KIND(FILE_TRACE), true},
    [OUTPUT_PAGE]      = {"the page",          0, true},
    [OUTPUT_JUNIT]     = {"the JUnit report",  0, true},
    [OUTPUT_RESULTS]   = {"the JSON results",  0, false},
    [OUTPUT_TABLE]     = {"the CSV results",   0, true},
    [OUTPUT_RECORDING] = {"the recording",     KIND(FILE_RECORDING), false},
    [OUTPUT_EXPORT]    = {"the export",        KIND(FILE_CHAT) | KIND(FILE_CHAT_SCRIPT), false},
    [OUTPUT_MODEL]     = {"the new model",     KIND(FILE_GGUF), false},
    [OUTPUT_CODE]      = {"the code",          0, false},
};
// clang-format on

/* vitro's own files are protected even when this run does not read them. */
static const struct {
    bool (*locate)(struct path *path, const char *name, struct error *error);
    const char *name, *description;
} own_files[] = {
    {path_in_user_data, "vitro/chats.db", "the saved chats"},
    {path_in_user_data, "vitro/chats.db-wal", "the saved chats"},
    {path_in_user_data, "vitro/chats.db-shm", "the saved chats"},
    {path_in_user_config, "vitro/config", "the config file"},
};

struct reservation {
    const char *target; /* as staged_file_target gives it */
    const char *path, *source;
    enum output_kind kind;
    char strings[];
};

static void *reservations; /* a tsearch tree, kept until the process ends */

static int compare_reservations(const void *left, const void *right)
{
    const struct reservation *a = left, *b = right;
    return strcmp(a->target, b->target);
}

static const struct reservation *find_reservation(const char *target)
{
    struct reservation key = {.target = target};
    struct reservation **slot = tfind(&key, &reservations, compare_reservations);
    return slot ? *slot : NULL;
}

/* Where an output goes. */
struct destination {
    struct path target; /* empty if it is written through a descriptor or to a device */
    FILE *stream;       /* standard output or error, if it is the same file */
    bool in_place;
    bool exists;
    struct stat status;
};

static bool names_descriptor(const char *path)
{
    return text_after(path, "/dev/std") || text_after(path, "/dev/fd/") ||
           text_after(path, "/proc/self/fd/");
}

static FILE *standard_stream_of(const struct stat *file)
{
    struct stat status;
    if (fstat(STDOUT_FILENO, &status) == 0 && is_same_file(&status, file))
        return stdout;
    return fstat(STDERR_FILENO, &status) == 0 && is_same_file(&status, file) ? stderr : NULL;
}

static bool fail_with_errno(const char *path, struct error *error)
{
    return FAIL(error, "%s: %s", path, strerror(errno));
}

static bool find_destination(const char *path, const struct output_rule *rule,
                             struct destination *to, struct error *error)
{
    *to = (struct destination){0};
    to->exists = stat(path, &to->status) == 0;
    if (to->exists) {
        bool regular = S_ISREG(to->status.st_mode);
        if (!regular && !rule->streams)
            return FAIL(error, "%s: not a regular file", path);
        if (S_ISDIR(to->status.st_mode))
            return FAIL(error, "%s: %s", path, strerror(EISDIR));
        to->stream = standard_stream_of(&to->status);
        if (!to->stream && access(path, W_OK) != 0)
            return fail_with_errno(path, error);
        to->in_place = !regular || names_descriptor(path);
        if (to->in_place)
            return true;
    }
    if (!staged_file_target(path, to->target.text))
        return fail_with_errno(path, error);
    struct path folder = to->target;
    to->in_place = access(dirname(folder.text), W_OK) != 0;
    return to->exists || !to->in_place || fail_with_errno(path, error);
}

/* Null unless the destination is one of vitro's own files, or is where one will be. */
static const char *own_file_at(const struct destination *to)
{
    for (size_t i = 0; i < COUNT_OF(own_files); i++) {
        struct path path, target;
        struct stat status;
        if (!own_files[i].locate(&path, own_files[i].name, IGNORED_ERROR))
            continue;
        if (to->exists ? stat(path.text, &status) == 0 && is_same_file(&status, &to->status)
                       : staged_file_target(path.text, target.text) &&
                             strcmp(target.text, to->target.text) == 0)
            return own_files[i].description;
    }
    return NULL;
}

/* What writing there would destroy, or null. */
static const char *loss_at(const char *path, const struct output_rule *rule,
                           const struct destination *to)
{
    if (to->exists && !S_ISREG(to->status.st_mode))
        return NULL;
    const char *own = own_file_at(to);
    if (own || !to->exists)
        return own;
    if (to->stream)
        return *to->target.text ? "this run's standard output or error" : NULL;
    enum file_kind kind = file_kind_of(path);
    if (kind != FILE_OTHER && !(rule->replaces & KIND(kind)))
        return file_kind_name(kind);
    if (rule == &rules[OUTPUT_CODE])
        return NULL;
    return inputs_contain(&to->status) ? "a file that is being read" : NULL;
}

static bool check(const char *path, enum output_kind kind, struct destination *to,
                  struct error *error)
{
    const struct output_rule *rule = &rules[kind];
    if (!find_destination(path, rule, to, error))
        return false;
    const char *loss = loss_at(path, rule, to);
    if (loss)
        return FAIL(error, "%s: %s would overwrite %s; name another file, or move this one", path,
                    rule->name, loss);
    const struct reservation *other = find_reservation(to->target.text);
    return !other || other->kind == kind ||
           FAIL(error, "%s: %s and %s would be the same file; give each its own", path,
                rules[other->kind].name, rule->name);
}

bool output_check(const char *path, enum output_kind kind, struct error *error)
{
    struct destination to;
    return check(path, kind, &to, error);
}

static bool add_reservation(const char *target, const char *path, enum output_kind kind,
                            const char *source, struct error *error)
{
    struct reservation *added =
        malloc(sizeof *added + strlen(target) + strlen(path) + strlen(source) + 3);
    if (!added)
        return FAIL_MEMORY(error);
    char *path_copy = stpcpy(added->strings, target) + 1;
    char *source_copy = stpcpy(path_copy, path) + 1;
    stpcpy(source_copy, source);
    added->target = added->strings;
    added->path = path_copy;
    added->source = source_copy;
    added->kind = kind;
    if (tsearch(added, &reservations, compare_reservations))
        return true;
    free(added);
    return FAIL_MEMORY(error);
}

bool output_reserve(const char *path, enum output_kind kind, const char *source,
                    struct error *error)
{
    struct destination to;
    if (!check(path, kind, &to, error))
        return false;
    const struct reservation *other = find_reservation(to.target.text);
    if (!other)
        return !*to.target.text || add_reservation(to.target.text, path, kind, source, error);
    return strcmp(other->source, source) == 0 ||
           FAIL(error, "%s: would be %s of both %s and %s; rename one", path, rules[kind].name,
                other->source, source);
}

/* twalk passes no context. */
static struct recheck {
    bool passed;
    struct error *error;
} recheck;

static void check_reservation(const void *node, VISIT visit, int depth UNUSED)
{
    const struct reservation *reservation = *(struct reservation *const *)node;
    if (recheck.passed && (visit == postorder || visit == leaf))
        recheck.passed = output_check(reservation->path, reservation->kind, recheck.error);
}

bool output_check_reserved(struct error *error)
{
    recheck = (struct recheck){true, error};
    twalk(reservations, check_reservation);
    return recheck.passed;
}

bool output_write(const char *path, enum output_kind kind, const struct buffer *text,
                  struct error *error)
{
    struct destination to;
    if (text->failed)
        return FAIL_MEMORY(error);
    if (!check(path, kind, &to, error))
        return false;
    if (!to.in_place)
        return staged_file_put(path, buffer_span(text), error);
    /* Opening a standard stream's file again would erase what has been printed to it. */
    bool shared = to.stream && S_ISREG(to.status.st_mode);
    FILE *file = shared ? to.stream : fopen(path, "we");
    bool written = file && fwrite(buffer_text(text), 1, text->size, file) == text->size;
    return (file && (shared ? fflush(file) : fclose(file)) == 0 && written) ||
           fail_with_errno(path, error);
}

bool output_reserve_for_rank(const char *given, enum output_kind kind, struct buffer *path,
                             struct error *error)
{
    if (!given)
        return true;
    launcher_append_path(path, given);
    return path->failed ? FAIL_MEMORY(error) : output_reserve(path->data, kind, "", error);
}
