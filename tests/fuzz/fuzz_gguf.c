/* Any bytes as a GGUF file, through to a forward pass. Unless its size is a multiple of 8, noise
 * follows the input, so that a header alone makes a whole model. */
#include <fcntl.h>
#include <unistd.h>

#include "tests/fuzz/fuzz.h"
#include "tests/support/exercise.h"
#include "tests/support/noise.h"
#include "tests/support/scratch.h"

static uint8_t weights[1 << 19];
static const char *path;

static void start(void)
{
    path = scratch_path("model.gguf");
    struct noise noise = {1};
    for (size_t i = 0; i < sizeof weights; i++)
        weights[i] = noise_bits(&noise) & 0xBB; /* finite in every float format */
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!path)
        start();
    size_t more = size % 8 == 0 ? 0 : sizeof weights;
    int file = open(path, O_WRONLY | O_CREAT, 0600);
    require(write(file, data, size) == (ssize_t)size &&
            write(file, weights, more) == (ssize_t)more);
    require(ftruncate(file, (off_t)(size + more)) == 0 && close(file) == 0);
    exercise_model(path, size % 8 == 2);
    return 0;
}
