#include "engine/profile/zones.h"

static const struct {
    const char *name, *block, *kernel;
} roles[] = {
#define ROLE_ROW(constant, name, block, kernel) [constant] = {(name), (block), (kernel)},
    PROFILE_ROLES(ROLE_ROW)
#undef ROLE_ROW
};

const char *profile_phase_name(enum profile_phase phase)
{
    return phase == PHASE_PREFILL ? "prefill" : "decode";
}

const char *profile_role_name(enum profile_role role)
{
    return roles[role].name;
}

const char *profile_role_block(enum profile_role role)
{
    return roles[role].block;
}

const char *profile_role_kernel(enum profile_role role)
{
    return roles[role].kernel;
}
