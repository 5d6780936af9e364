/* What a model on this machine is, and whether vitro runs it. This opens its files. */
#pragma once

#include "app/hub/catalog.h"
#include "app/hub/compatibility.h"

struct model_check {
    enum compatibility compatibility;
    struct error reason; /* without the model's path; empty for a model that chats */
    const char *format;  /* this and the next are empty if the model does not open */
    char architecture[32];
};

struct model_check model_check(const struct catalog_entry *entry);
