/* Takes the place of kernels/dispatch.c where the instruction sets are emulated: all are usable. */
#include <assert.h>
#include <stdlib.h>

#include "kernels/kernels.h"

const char *emulated_vendor;

__attribute__((constructor)) static void choose_vendor(void)
{
    emulated_vendor = getenv("EMULATED_VENDOR");
    assert(emulated_vendor);
}

static bool always(void)
{
    return true;
}

const struct instruction_set instruction_sets[] = {
    {"portable", &kernels_portable, always},
    {"avx-vnni (SIMDe)", &kernels_avx_vnni, always},
    {"avx512 (SIMDe)", &kernels_avx512, always},
    {NULL, NULL, NULL},
};
