#include "app/profile/trace_file.h"

#include <unistd.h>

#include "app/base/output_file.h"
#include "engine/profile/zones.h"

static double microseconds(uint64_t nanoseconds)
{
    return (double)nanoseconds * 1e-3;
}

static void begin_event(struct buffer *out, char kind, const char *name, int pid, size_t thread)
{
    buffer_printf(out, "\n{\"ph\":\"%c\",\"name\":\"%s\",\"pid\":%d,\"tid\":%zu,", kind, name, pid,
                  thread + 1);
}

/* Times are the monotonic clock's, so the ranks of one host line up. */
static void append_track(struct buffer *out, const struct trace *trace, int pid, size_t thread)
{
    begin_event(out, 'M', "thread_name", pid, thread);
    buffer_printf(out, "\"args\":{\"name\":\"%sworker %zu\"}},", thread == 0 ? "engine, " : "",
                  thread);
    for (size_t i = 0; i < trace_kept(trace, thread); i++) {
        struct trace_event event = trace_event(trace, thread, i);
        begin_event(out, 'X', profile_op_name(event.op), pid, thread);
        buffer_printf(out, "\"cat\":\"%s\",\"ts\":%.3f,\"dur\":%.3f",
                      profile_phase_name(event.phase), microseconds(event.work.began),
                      microseconds(event.work.ended - event.work.began));
        if (event.layer > 0)
            buffer_printf(out, ",\"args\":{\"layer\":%u}", (unsigned)event.layer - 1);
        buffer_append_text(out, "},");
    }
}

bool trace_write(const struct trace *trace, const char *path, struct error *error)
{
    SCOPED_BUFFER out = {0};
    int pid = getpid();
    size_t dropped = 0;
    buffer_append_text(&out, "{\"traceEvents\":[");
    for (size_t thread = 0; thread < trace_threads(trace); thread++) {
        append_track(&out, trace, pid, thread);
        dropped += trace_dropped(trace, thread);
    }
    begin_event(&out, 'M', "process_name", pid, 0);
    buffer_printf(&out,
                  "\"args\":{\"name\":\"vitro\"}}\n],\"otherData\":"
                  "{\"format\":\"vitro-trace\",\"version\":1,\"dropped_events\":%zu}}\n",
                  dropped);
    return output_write(path, OUTPUT_TRACE, &out, error);
}
