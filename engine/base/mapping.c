#include "engine/base/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/base/inputs.h"

struct mapping_record {
    LIST_ENTRY(mapping_record) link;
    uintptr_t start;
    size_t size;
    char path[];
};

/* No thread reads a mapping while it holds the lock, so a fault's handler may take it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, mapping_record) records;

static bool register_mapping(struct mapping *mapping, const char *path, struct error *error)
{
    size_t path_size = strlen(path) + 1;
    struct mapping_record *record = mapping->record = malloc(sizeof *record + path_size);
    if (!record)
        return FAIL_MEMORY(error);
    record->start = (uintptr_t)mapping->data;
    record->size = mapping->size;
    memcpy(record->path, path, path_size);
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&records, record, link);
    pthread_mutex_unlock(&lock);
    return true;
}

static bool map_descriptor(int descriptor, const char *path, struct mapping *mapping,
                           struct error *error)
{
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return FAIL(error, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return FAIL(error, "not a regular file");
    if (!inputs_add(path, &status, error))
        return false;
    if (status.st_size == 0)
        return true;
    void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, descriptor, 0);
    if (data == MAP_FAILED)
        return FAIL(error, "cannot be mapped: %s", strerror(errno));
    *mapping = (struct mapping){.data = data, .size = (size_t)status.st_size};
    return true;
}

bool mapping_open(const char *path, struct mapping *mapping, struct error *error)
{
    *mapping = (struct mapping){0};
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool mapped =
        map_descriptor(descriptor, path, mapping, error) && register_mapping(mapping, path, error);
    if (descriptor >= 0)
        close(descriptor);
    if (!mapped) {
        mapping_close(mapping);
        error_prefix(error, "%s", path);
    }
    return mapped;
}

void mapping_close(struct mapping *mapping)
{
    if (mapping->record) {
        pthread_mutex_lock(&lock);
        LIST_REMOVE(mapping->record, link);
        pthread_mutex_unlock(&lock);
        free(mapping->record);
    }
    if (mapping->data)
        munmap((void *)mapping->data, mapping->size);
    *mapping = (struct mapping){0};
}

bool mapping_is_cached(const void *address)
{
    size_t within = (uintptr_t)address % (size_t)sysconf(_SC_PAGESIZE);
    unsigned char resident = 0;
    return mincore((char *)address - within, 1, &resident) == 0 && resident & 1;
}

const char *mapping_path_at(const void *address)
{
    pthread_mutex_lock(&lock);
    for (const struct mapping_record *r = LIST_FIRST(&records); r; r = LIST_NEXT(r, link)) {
        if ((uintptr_t)address - r->start < r->size)
            return r->path;
    }
    pthread_mutex_unlock(&lock);
    return NULL;
}
