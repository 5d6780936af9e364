#include "engine/profile/zones.h"

static const struct {
    const char *name, *block, *kernel;
} ops[] = {
#define OP_ROW(constant, name, block, kernel) [constant] = {(name), (block), (kernel)},
    PROFILE_OPS(OP_ROW)
#undef OP_ROW
};

const char *profile_phase_name(enum profile_phase phase)
{
    return phase == PHASE_PREFILL ? "prefill" : "decode";
}

const char *profile_op_name(enum profile_op op)
{
    return ops[op].name;
}

const char *profile_op_block(enum profile_op op)
{
    return ops[op].block;
}

const char *profile_op_kernel(enum profile_op op)
{
    return ops[op].kernel;
}
