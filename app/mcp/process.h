/* A server's process. It leads a session of its own, so it has no terminal and gets none of the
 * terminal's signals, and its process group dies with vitro however vitro ends.
 *
 * For a thread that blocks signals, as those of thread_start do: no handler of ours may run in the
 * child, and a write to a dead server must not raise SIGPIPE. */
#pragma once

#include <sys/types.h>

#include "app/mcp/config.h"

struct mcp_process {
    pid_t pid;
    int input, output, errors; /* our ends, which never block; -1 once closed */
    int lifeline[2];
    bool has_exited;
    int status;        /* as waitpid gives it */
    struct buffer log; /* the end of its standard error */
};

/* Close the process even if this fails. */
bool mcp_process_start(struct mcp_process *process, const struct mcp_config *config,
                       struct error *error);

bool mcp_process_has_exited(struct mcp_process *process);

/* Adds to the log: what waits on standard error, or the given text. */
void mcp_process_read_errors(struct mcp_process *process);
void mcp_process_log(struct mcp_process *process, struct span text);

/* Ends its input, and gives it a second to exit. False if it still runs. */
bool mcp_process_finish(struct mcp_process *process);

/* Sends its group SIGTERM and, at most a second later, SIGKILL. */
void mcp_process_close(struct mcp_process *process);
