#include "engine/profile/attach.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/profile/block.h"
#include "engine/profile/counters.h"

static DIR *open_descriptors(int pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    return opendir(path);
}

/* The descriptor of the next block that the process writes. A block that it only watches is open
 * read-only, which the mode of the link in /proc shows. */
static const char *next_block(DIR *descriptors)
{
    static const char expected[] = "/memfd:" PROFILE_BLOCK_NAME " (deleted)";
    for (const struct dirent *entry; (entry = readdir(descriptors));) {
        char target[sizeof expected + 1] = "";
        struct stat link;
        if (readlinkat(dirfd(descriptors), entry->d_name, target, sizeof expected) > 0 &&
            strcmp(target, expected) == 0 &&
            fstatat(dirfd(descriptors), entry->d_name, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
            (link.st_mode & S_IWUSR))
            return entry->d_name;
    }
    return NULL;
}

/* The seal guarantees that the file will not shrink under the mapping. */
static bool map_checked(struct profile *profile, struct error *error)
{
    struct profile_block head = {0};
    struct stat status;
    int seals = fcntl(profile->descriptor, F_GET_SEALS);
    if (seals < 0 || fstat(profile->descriptor, &status) != 0 ||
        pread(profile->descriptor, &head, offsetof(struct profile_block, ceilings), 0) < 0)
        return FAIL(error, "cannot read its counters: %s", strerror(errno));
    if (head.version == 0)
        return FAIL(error, "it has no model ready for chat");
    if (head.version != PROFILE_BLOCK_VERSION)
        return FAIL(error, "it is another version of vitro; run that version's `vitro top`");
    profile->shape =
        (struct block_shape){head.setup.threads, head.setup.layers + 1, head.setup.experts};
    if (!(seals & F_SEAL_SHRINK) || head.setup.threads > PROFILE_THREAD_MAX ||
        head.setup.layers > PROFILE_LAYER_MAX || head.setup.experts > PROFILE_EXPERT_MAX ||
        (size_t)status.st_size != block_size(profile->shape))
        return FAIL(error, "its counters are damaged");
    return block_map(profile, PROT_READ) || FAIL_MEMORY(error);
}

static struct profile *attach_to(DIR *descriptors, struct error *error)
{
    error_set(error, "it is not a vitro with a model loaded");
    for (const char *name; (name = next_block(descriptors));) {
        struct profile *profile = profile_allocate(&(struct profile){0});
        if (!profile)
            return FAIL_NULL_MEMORY(error);
        profile->descriptor = openat(dirfd(descriptors), name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (map_checked(profile, error))
            return profile;
        profile_destroy(profile);
    }
    return NULL;
}

struct profile *profile_attach(int pid, struct error *error)
{
    DIR *descriptors = open_descriptors(pid);
    struct profile *profile = descriptors ? attach_to(descriptors, error) : NULL;
    if (descriptors)
        closedir(descriptors);
    else
        error_set(error, "%s",
                  errno == ENOENT   ? "there is no such process"
                  : errno == EACCES ? "it belongs to another user"
                                    : strerror(errno));
    if (!profile)
        error_prefix(error, "process %d", pid);
    return profile;
}

void profile_detach(struct profile *profile)
{
    profile_destroy(profile);
}

bool profile_is_live(const struct profile *profile, int pid)
{
    struct stat ours;
    DIR *descriptors = fstat(profile->descriptor, &ours) == 0 ? open_descriptors(pid) : NULL;
    if (!descriptors)
        return false;
    bool live = false;
    for (const char *name; !live && (name = next_block(descriptors));) {
        struct stat theirs;
        live = fstatat(dirfd(descriptors), name, &theirs, 0) == 0 && theirs.st_ino == ours.st_ino;
    }
    closedir(descriptors);
    return live;
}

size_t profile_list(struct profile_process *processes, size_t capacity)
{
    DIR *all = opendir("/proc");
    if (!all)
        return 0;
    size_t count = 0;
    for (const struct dirent *entry; count < capacity && (entry = readdir(all));) {
        int pid = (int)strtol(entry->d_name, NULL, 10);
        struct stat status;
        if (pid <= 0 || fstatat(dirfd(all), entry->d_name, &status, 0) != 0 ||
            status.st_uid != geteuid())
            continue;
        struct profile *profile = profile_attach(pid, IGNORED_ERROR);
        if (profile)
            processes[count++] = (struct profile_process){pid, profile_read_setup(profile)};
        profile_detach(profile);
    }
    closedir(all);
    return count;
}
