/* The environment variables of the Hub's own client, huggingface_hub, read as it reads them. */
#pragma once

#include "app/base/paths.h"
#include "engine/base/buffer.h"

/* Whether the variable is 1, on, yes or true, in any case. */
bool hub_env_flag(const char *variable);

/* The name of the variable that forbids requests; null if none does. */
const char *hub_env_offline(void);

bool hub_env_cache_root(struct path *root, struct error *error);

/* Fills an empty buffer with the token to send, if there is one. */
bool hub_env_token(struct buffer *token, struct error *error);

/* A timeout in whole seconds, at most a day. Zero if the variable sets none. */
bool hub_env_timeout(const char *variable, long *seconds, struct error *error);
