#include "engine/profile/zones.h"

const char *profile_phase_name(enum profile_phase phase)
{
    return phase == PHASE_PREFILL ? "prefill" : "decode";
}

const char *profile_role_name(enum profile_role role)
{
#define ROLE_NAME(constant, name) [constant] = (name),
    static const char *const names[] = {PROFILE_ROLES(ROLE_NAME)};
#undef ROLE_NAME
    return names[role];
}
