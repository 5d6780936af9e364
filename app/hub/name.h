/* A model's name on the Hugging Face Hub: owner/repo[:QUANT]. */
#pragma once

#include <stdbool.h>

enum {
    HUB_PART_MAX = 96
};

struct hub_name {
    char owner[HUB_PART_MAX + 1];
    char repo[HUB_PART_MAX + 1];
    char quant[HUB_PART_MAX + 1]; /* empty unless given */
};

/* False if the text does not have that form. The parts are safe in a URL and in a file name. */
bool hub_name_parse(const char *text, struct hub_name *name);
