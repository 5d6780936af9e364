/* A child process with pipes to its standard streams: an MCP server or a shell command. It leads a
 * session of its own, so it has no terminal and gets none of the terminal's signals, and its
 * process group dies with vitro however vitro ends.
 *
 * The calling thread must block signals, as those of thread_start do: no handler of ours may run in
 * the child, and a write to a dead child must not raise SIGPIPE. */
#pragma once

#include <jansson.h>
#include <sys/types.h>

#include "engine/base/buffer.h"

struct child_command {
    json_t *arguments;   /* an array of strings, of which the first is the program */
    json_t *environment; /* an object: all the variables that it gets */
    const char *folder;  /* null for the current one */
};

struct child_process {
    pid_t pid;
    int input, output, errors; /* our ends, which never block; -1 once closed */
    int lifeline[2];           /* a pipe whose closing kills the process group */
    bool was_not_found;        /* why it failed to start */
    bool has_exited;
    int status;        /* as waitpid gives it */
    struct buffer log; /* the end of its standard error */
};

/* Close the process even if this fails. */
bool child_process_start(struct child_process *process, struct child_command command,
                         struct error *error);

bool child_process_has_exited(struct child_process *process);

/* Adds to the log: what waits on standard error, or the given text. */
void child_process_read_errors(struct child_process *process);
void child_process_log(struct child_process *process, struct span text);

/* Closes its input, and gives it a second to exit. False if it still runs. */
bool child_process_finish(struct child_process *process);

/* Sends its group SIGTERM and, at most a second later, SIGKILL. */
void child_process_close(struct child_process *process);
