#include "app/report/output.h"

#include "app/output_file.h"

bool output_is_possible(const char *path, struct error *error)
{
    return output_check(path, OUTPUT_TRACE, error) || output_check(path, OUTPUT_PROFILE, error);
}
