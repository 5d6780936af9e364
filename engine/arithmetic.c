#include "engine/arithmetic.h"

#include "kernels/kernels.h"

int arithmetic_version(void)
{
    return ARITHMETIC_VERSION;
}
