#include "app/report/trace_file.h"

#include <unistd.h>

#include "app/report/output.h"

static double microseconds(uint64_t nanoseconds)
{
    return (double)nanoseconds * 1e-3;
}

/* Times are the monotonic clock's, so the ranks of one host line up. */
static void write_track(FILE *file, const struct trace *trace, size_t thread, int pid)
{
    fprintf(file,
            ",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":%d,\"tid\":%zu,\"args\":{\"name\":"
            "\"%s %zu\"}}",
            pid, thread + 1, thread == 0 ? "engine, worker" : "worker", thread);
    for (size_t i = 0; i < trace_kept(trace, thread); i++) {
        struct trace_event event = trace_event(trace, thread, i);
        fprintf(file,
                ",\n{\"ph\":\"X\",\"name\":\"%s\",\"cat\":\"%s\",\"pid\":%d,\"tid\":%zu,\"ts\":%."
                "3f,\"dur\":%.3f",
                profile_role_name(event.role), profile_phase_name(event.phase), pid, thread + 1,
                microseconds(event.work.began), microseconds(event.work.ended - event.work.began));
        if (event.layer > 0)
            fprintf(file, ",\"args\":{\"layer\":%u}", (unsigned)event.layer - 1);
        fputc('}', file);
    }
}

bool trace_write(const struct trace *trace, const char *path, struct error *error)
{
    FILE *file = output_open(path, error);
    if (!file)
        return false;
    int pid = getpid();
    size_t dropped = 0;
    fprintf(file,
            "{\"traceEvents\":[\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,\"args\":{"
            "\"name\":\"vitro\"}}",
            pid);
    for (size_t thread = 0; thread < trace_threads(trace); thread++) {
        write_track(file, trace, thread, pid);
        dropped += trace_dropped(trace, thread);
    }
    fprintf(
        file,
        "\n],\"otherData\":{\"format\":\"vitro-trace\",\"version\":1,\"dropped_events\":%zu}}\n",
        dropped);
    return output_close(file, path, error);
}
