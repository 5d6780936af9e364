/* Linked with vitro's own main, this makes a vitro in which one request for memory or a thread
 * fails: the one whose number, from 1, is in FAIL_AT. Jansson's requests count among vitro's. At
 * the end it writes how many there were to the file that REQUESTS names. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

static unsigned long doomed;
static atomic_ulong requests;

static bool is_refused(void)
{
    bool refused = ++requests == doomed;
    if (refused)
        errno = ENOMEM;
    return refused;
}

/* The linker's --wrap fixes these names. */
#define WRAP(type, name, parameters, arguments, failure)           \
    type __real_##name parameters;                                 \
    type __wrap_##name parameters;                                 \
    type __wrap_##name parameters                                  \
    {                                                              \
        return is_refused() ? (failure) : __real_##name arguments; \
    }

WRAP(void *, malloc, (size_t size), (size), NULL)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), NULL)
WRAP(void *, realloc, (void *old, size_t size), (old, size), NULL)
WRAP(void *, reallocarray, (void *old, size_t count, size_t size), (old, count, size), NULL)
WRAP(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size), NULL)
WRAP(char *, strdup, (const char *text), (text), NULL)
WRAP(char *, strndup, (const char *text, size_t size), (text, size), NULL)
WRAP(void *, mmap, (void *at, size_t size, int rights, int flags, int file, off_t offset),
     (at, size, rights, flags, file, offset), MAP_FAILED)
WRAP(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *traits, void *(*run)(void *), void *argument),
     (thread, traits, run, argument), EAGAIN)

__attribute__((constructor)) static void begin(void)
{
    const char *number = getenv("FAIL_AT");
    doomed = number ? strtoul(number, NULL, 10) : 0;
}

__attribute__((destructor)) static void end(void)
{
    const char *path = getenv("REQUESTS");
    FILE *file = path ? fopen(path, "we") : NULL;
    if (file) {
        fprintf(file, "%lu\n", (unsigned long)requests);
        fclose(file);
    }
}
