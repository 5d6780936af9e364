/* The extensions of glibc that vitro uses and musl lacks. When it builds for musl, the Makefile
 * includes this file before each source. */
#pragma once

#include <errno.h>
#include <libgen.h>
#include <semaphore.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef ACCESSPERMS
#define ACCESSPERMS 0777
#endif

#ifndef DEFFILEMODE
#define DEFFILEMODE 0666
#endif

#ifndef TEMP_FAILURE_RETRY
#define TEMP_FAILURE_RETRY(call)                         \
    __extension__({                                      \
        long retried;                                    \
        while ((retried = (call)) < 0 && errno == EINTR) \
            continue;                                    \
        retried;                                         \
    })
#endif

/* The functions have names of their own, since musl has, or may gain, others of these names. */
#define basename musl_basename
#define closefrom musl_closefrom
#define getcpu musl_getcpu
#define sem_clockwait musl_sem_clockwait

/* GNU's, which never changes the path. musl has POSIX's, which cuts off trailing slashes. */
static inline char *musl_basename(const char *path)
{
    char *slash = strrchr(path, '/');
    return slash ? slash + 1 : (char *)path;
}

static inline void musl_closefrom(int first)
{
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
    for (long descriptor = first, end = sysconf(_SC_OPEN_MAX); descriptor < end; descriptor++)
        close((int)descriptor);
}

static inline int musl_getcpu(unsigned *cpu, unsigned *node)
{
    return (int)syscall(SYS_getcpu, cpu, node, NULL);
}

/* Setting the system's time during the wait changes its length. */
static inline int musl_sem_clockwait(sem_t *semaphore, clockid_t clock,
                                     const struct timespec *until)
{
    const long long second = 1000000000;
    struct timespec now, real;
    clock_gettime(clock, &now);
    clock_gettime(CLOCK_REALTIME, &real);
    long long end = (real.tv_sec + until->tv_sec - now.tv_sec) * second + real.tv_nsec +
                    until->tv_nsec - now.tv_nsec;
    return sem_timedwait(semaphore, &(struct timespec){end / second, end % second});
}
