/* Which instruction sets this CPU can run. */
#include "kernels/kernels.h"

#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>

struct cpuid_registers {
    unsigned eax, ebx, ecx, edx;
};

/* For features that some compilers' __builtin_cpu_supports lacks. Zeros if there is no such
 * leaf. */
static struct cpuid_registers cpuid(unsigned leaf, unsigned subleaf)
{
    struct cpuid_registers r = {0};
    __get_cpuid_count(leaf, subleaf, &r.eax, &r.ebx, &r.ecx, &r.edx);
    return r;
}

static bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           (cpuid(1, 0).ecx & bit_F16C);
}

static bool has_avx_vnni(void)
{
    const unsigned avx_vnni = 1U << 4;
    return has_avx2() && (cpuid(7, 1).eax & avx_vnni);
}

static bool has_avx512(void)
{
    return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("avx512vnni");
}
#elif defined(__aarch64__)
#include <sys/auxv.h>

static bool has_neon_dot_product(void)
{
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
}

static bool has_i8mm(void)
{
    return has_neon_dot_product() && (getauxval(AT_HWCAP2) & HWCAP2_I8MM);
}
#endif

static bool always(void)
{
    return true;
}

const struct instruction_set instruction_sets[] = {
    {"portable", &kernels_portable, always},
#if defined(__x86_64__)
    {"avx2", &kernels_avx2, has_avx2},
    {"avx-vnni", &kernels_avx_vnni, has_avx_vnni},
    {"avx512", &kernels_avx512, has_avx512},
#elif defined(__aarch64__)
    {"neon", &kernels_neon, has_neon_dot_product},
    {"i8mm", &kernels_i8mm, has_i8mm},
#endif
    {NULL, NULL, NULL},
};

const struct instruction_set *instruction_set_find(const char *name)
{
    const struct instruction_set *found = NULL;
    for (const struct instruction_set *set = instruction_sets; set->name; set++) {
        if ((!name || strcmp(name, set->name) == 0) && set->usable())
            found = set;
    }
    return found;
}
