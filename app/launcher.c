#include "app/launcher.h"

#include <stdlib.h>

#include "engine/base/common.h"

static const char *number_in(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value && value[strspn(value, "0123456789")] == '\0' ? value : NULL;
}

const char *launcher_rank(void)
{
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                            "MV2_COMM_WORLD_RANK", "PALS_RANKID"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *rank = number_in(variables[i]);
        if (rank)
            return rank;
    }
    /* Slurm also gives a rank to a batch script and to an interactive shell, which run alone. */
    const char *tasks = number_in("SLURM_STEP_NUM_TASKS");
    return tasks && strcmp(tasks, "1") != 0 ? number_in("SLURM_PROCID") : NULL;
}
