#include "engine/base/inputs.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct input_file {
    dev_t device;
    ino_t inode;
    char path[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *files; /* a tsearch tree, kept until the process ends */

static int compare_files(const void *left, const void *right)
{
    const struct input_file *a = left, *b = right;
    if (a->inode != b->inode)
        return a->inode < b->inode ? -1 : 1;
    return (a->device > b->device) - (a->device < b->device);
}

bool inputs_add(const char *path, const struct stat *status, struct error *error)
{
    size_t path_size = strlen(path) + 1;
    struct input_file *file = malloc(sizeof *file + path_size);
    if (!file)
        return FAIL_MEMORY(error);
    file->device = status->st_dev;
    file->inode = status->st_ino;
    memcpy(file->path, path, path_size);

    pthread_mutex_lock(&lock);
    struct input_file **slot = tsearch(file, &files, compare_files);
    if (!slot) {
        free(file);
    } else if (*slot != file) {
        free(*slot);
        *slot = file;
    }
    pthread_mutex_unlock(&lock);
    return slot || FAIL_MEMORY(error);
}

bool inputs_contain(const struct stat *status)
{
    struct stat now;
    if (fstat(STDIN_FILENO, &now) == 0 && is_same_file(&now, status))
        return true;
    struct input_file key = {.device = status->st_dev, .inode = status->st_ino};
    pthread_mutex_lock(&lock);
    struct input_file **slot = tfind(&key, &files, compare_files);
    /* A deleted file's inode is reused, so the path must still lead to it. */
    bool found = slot && stat((*slot)->path, &now) == 0 && is_same_file(&now, status);
    pthread_mutex_unlock(&lock);
    return found;
}
