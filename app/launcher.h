/* Running under mpirun, srun or another launcher of parallel jobs. */
#pragma once

/* This process's rank, in decimal digits. Null if no launcher started it. */
const char *launcher_rank(void);
