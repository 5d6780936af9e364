/* Keeps the libraries from taking threads and address space that vitro has no use for. */
#pragma once

/* The first call in main: until then the process is confined to one CPU. */
void startup_finish(void);
