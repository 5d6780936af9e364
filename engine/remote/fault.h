/* The messages for what goes wrong with a server. Each starts with its host. */
#pragma once

#include "engine/remote/server.h"

/* `what` happened. The server's own words follow, if `answer` has any: it is the body of an HTTP
 * answer or the data of an event. */
void fault_describe(const struct server *server, const char *what, struct span answer,
                    struct error *error);

/* The transfer's status was not one of success. */
void fault_of_status(const struct server *server, CURL *curl, struct span answer,
                     struct error *error);

/* libcurl failed, and may have said why in `failure`. */
void fault_of_transfer(const struct server *server, CURL *curl, CURLcode code, const char *failure,
                       struct error *error);

void fault_of_silence(const struct server *server, double seconds, struct error *error);
