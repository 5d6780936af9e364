/* Decides what becomes of each request: it is refused, answered at once, or made a job. */
#pragma once

#include "app/serve/access.h"
#include "app/serve/jobs.h"

struct router {
    const struct access *access;
    struct jobs *jobs;
    time_t started;
    const struct api_error *closed; /* if set, the answer to every request */
};

/* The router must outlive them. */
struct http_handlers router_handlers(struct router *router);
