#include "app/base/child_process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "app/base/write.h"
#include "engine/base/clock.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

enum {
    GRACE_SECONDS = 1,
    EXIT_POLL_MILLISECONDS = 5,
    LOG_BYTES = 16384,
    READ_BYTES = 1 << 16,
    STATUS_NOT_RUN = 127,
};

/* All that the child needs, made beforehand since it must not allocate. */
struct spawn_plan {
    char **programs; /* the paths to try */
    char **arguments, **environment;
    const char *folder;
    int streams[3];
    const int *lifeline;

    /* The child's report, if it fails. */
    volatile int cause;
    volatile bool is_folder_at_fault;
};

static void close_descriptor(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

/* When one end of a pipe is closed, the kernel signals the owner of the other end, if that is
 * asynchronous. vitro alone holds both ends and makes the signal SIGKILL, so the group is killed
 * whichever of them goes first, with no help from vitro and no danger from a reused id. */
static bool arm_lifeline(const int lifeline[2], pid_t group)
{
    for (size_t i = 0; i < 2; i++) {
        if (fcntl(lifeline[i], F_SETOWN, -group) != 0 ||
            fcntl(lifeline[i], F_SETSIG, SIGKILL) != 0 || fcntl(lifeline[i], F_SETFL, O_ASYNC) != 0)
            return false;
    }
    return true;
}

/* Returns only on failure, with its errno. */
static int exec_child(struct spawn_plan *plan)
{
    static const struct sigaction default_action = {.sa_handler = SIG_DFL};
    static const sigset_t no_signals;
    if (setsid() < 0 || !arm_lifeline(plan->lifeline, getpid()))
        return errno;
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (dup2(plan->streams[stream], stream) < 0)
            return errno;
    }
    closefrom(STDERR_FILENO + 1);
    plan->is_folder_at_fault = plan->folder && chdir(plan->folder) != 0;
    if (plan->is_folder_at_fault)
        return errno;
    for (int number = 1; number < NSIG; number++)
        sigaction(number, &default_action, NULL);
    sigprocmask(SIG_SETMASK, &no_signals, NULL);
    int cause = ENOENT;
    for (char **program = plan->programs; *program; program++) {
        execve(*program, plan->arguments, plan->environment);
        if (errno != ENOENT && errno != ENOTDIR)
            cause = errno;
    }
    return cause;
}

/* fork would copy the page tables of a loaded model, and posix_spawn cannot arm the lifeline
 * before the program runs. The child shares our memory until then, and makes only system calls. */
__attribute__((noinline)) static pid_t spawn(struct spawn_plan *plan)
{
    pid_t pid = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (pid == 0) {
        plan->cause = exec_child(plan); // NOLINT(clang-analyzer-unix.Vfork)
        _exit(STATUS_NOT_RUN);
    }
    if (pid < 0)
        plan->cause = errno;
    return pid;
}

/* Appends the text to the list, and frees it. Null when memory runs out, or if `list` is null. */
static json_t *with_text(json_t *list, struct buffer text)
{
    list = json_with_item(list, text.failed ? NULL : json_string_nocheck(buffer_text(&text)));
    buffer_free(&text);
    return list;
}

/* The paths to try, from the child's own PATH. */
static json_t *list_programs(const json_t *environment, const char *name)
{
    const char *path = json_string_value(json_field(environment, "PATH"));
    const char *folder = strchr(name, '/') ? "" : path ? path : DEFAULT_PATH;
    json_t *programs = json_array();
    for (;; folder++) {
        int size = (int)strcspn(folder, ":");
        struct buffer program = {0};
        buffer_printf(&program, "%.*s%s%s", size, folder, size > 0 ? "/" : "", name);
        programs = with_text(programs, program);
        folder += size;
        if (!*folder)
            return programs;
    }
}

static json_t *list_variables(json_t *environment)
{
    json_t *variables = json_array(), *value;
    const char *name;
    json_object_foreach(environment, name, value) {
        struct buffer variable = {0};
        buffer_printf(&variable, "%s=%s", name, json_string_value(value));
        variables = with_text(variables, variable);
    }
    return variables;
}

/* A null-terminated array that points into the list. */
static char **as_vector(const json_t *list)
{
    char **vector = list ? calloc(json_array_size(list) + 1, sizeof *vector) : NULL;
    for (size_t i = 0; vector && i < json_array_size(list); i++)
        vector[i] = (char *)json_string_value(json_array_get(list, i));
    return vector;
}

static bool open_pipes(struct child_process *process, int theirs[3])
{
    int *ours[] = {&process->input, &process->output, &process->errors};
    for (size_t stream = 0; stream < COUNT_OF(ours); stream++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) != 0)
            return false;
        *ours[stream] = ends[stream == STDIN_FILENO];
        theirs[stream] = ends[stream != STDIN_FILENO];
        fcntl(*ours[stream], F_SETFL, O_NONBLOCK);
    }
    return pipe2(process->lifeline, O_CLOEXEC) == 0;
}

static bool explain_failure(const struct spawn_plan *plan, const char *name, struct error *error)
{
    if (plan->is_folder_at_fault)
        return FAIL(error, "cannot enter the folder %s: %s", plan->folder, strerror(plan->cause));
    if (plan->cause == ENOENT && !strchr(name, '/'))
        return FAIL(error, "cannot run %s: it is not in PATH", name);
    return FAIL(error, "cannot run %s: %s", name, strerror(plan->cause));
}

bool child_process_start(struct child_process *process, struct child_command command,
                         struct error *error)
{
    *process =
        (struct child_process){.input = -1, .output = -1, .errors = -1, .lifeline = {-1, -1}};
    const char *name = json_string_value(json_array_get(command.arguments, 0));
    json_auto_t *programs = list_programs(command.environment, name),
                *variables = list_variables(command.environment);
    struct spawn_plan plan = {.programs = as_vector(programs),
                              .arguments = as_vector(command.arguments),
                              .environment = as_vector(variables),
                              .folder = command.folder,
                              .streams = {-1, -1, -1},
                              .lifeline = process->lifeline};
    if (!plan.programs || !plan.arguments || !plan.environment)
        plan.cause = ENOMEM;
    else if (!open_pipes(process, plan.streams))
        plan.cause = errno;
    else
        process->pid = spawn(&plan);
    process->has_exited = process->pid <= 0;
    for (size_t i = 0; i < COUNT_OF(plan.streams); i++)
        close_descriptor(&plan.streams[i]);
    free(plan.programs);
    free(plan.arguments);
    free(plan.environment);
    process->was_not_found = plan.cause == ENOENT && !plan.is_folder_at_fault;
    return plan.cause == 0 || explain_failure(&plan, name, error);
}

bool child_process_has_exited(struct child_process *process)
{
    /* If vitro was started with SIGCHLD ignored, an exit shows as a failure of waitpid. */
    if (!process->has_exited)
        process->has_exited = waitpid(process->pid, &process->status, WNOHANG) != 0;
    return process->has_exited;
}

void child_process_log(struct child_process *process, struct span text)
{
    struct buffer *log = &process->log;
    size_t kept = size_min(text.size, LOG_BYTES);
    buffer_append(log, text.data + text.size - kept, kept);
    if (log->size / 2 > LOG_BYTES) {
        memmove(log->data, log->data + log->size - LOG_BYTES, LOG_BYTES);
        buffer_truncate(log, LOG_BYTES);
    }
}

/* Closes the descriptor at the end of its file. */
static struct span read_some(int *descriptor, char bytes[static READ_BYTES])
{
    ssize_t size = *descriptor < 0 ? 0 : read(*descriptor, bytes, READ_BYTES);
    if (size == 0)
        close_descriptor(descriptor);
    return (struct span){bytes, size > 0 ? (size_t)size : 0};
}

void child_process_read_errors(struct child_process *process)
{
    char bytes[READ_BYTES];
    child_process_log(process, read_some(&process->errors, bytes));
}

/* Keeps reading, so that a full pipe does not block the child. */
static bool await_exit(struct child_process *process)
{
    for (double deadline = clock_seconds() + GRACE_SECONDS;;) {
        bool has_exited = child_process_has_exited(process);
        char discarded[READ_BYTES];
        read_some(&process->output, discarded);
        child_process_read_errors(process);
        if (has_exited || clock_seconds() >= deadline)
            return has_exited;
        poll(NULL, 0, EXIT_POLL_MILLISECONDS);
    }
}

bool child_process_finish(struct child_process *process)
{
    close_descriptor(&process->input);
    return await_exit(process);
}

void child_process_close(struct child_process *process)
{
    static const int signals[] = {SIGTERM, SIGKILL};
    close_descriptor(&process->input);
    for (size_t i = 0; i < COUNT_OF(signals) && !child_process_has_exited(process); i++) {
        kill(-process->pid, signals[i]);
        await_exit(process);
    }
    close_descriptor(&process->lifeline[0]); /* which kills any children that it left */
    close_descriptor(&process->lifeline[1]);
    close_descriptor(&process->output);
    close_descriptor(&process->errors);
    buffer_free(&process->log);
}
