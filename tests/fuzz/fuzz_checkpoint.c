/* Any texts as a checkpoint's files, through to a forward pass and a conversion. NULs part them.
 * The first is the header of the weights, which are zeros. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/base/common.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/exercise.h"
#include "tests/support/scratch.h"

enum { WEIGHTS_SIZE = 1 << 20 };

static const char *const names[] = {
    "model/model.safetensors",      "model/config.json",
    "model/tokenizer.json",         "model/tokenizer_config.json",
    "model/generation_config.json", "model/model.safetensors.index.json",
    "model/shard.safetensors",
};
static const char *folder, *paths[COUNT_OF(names)];

static void start(void)
{
    folder = scratch_path("model");
    require(mkdir(folder, 0700) == 0);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        paths[i] = scratch_path(names[i]);
}

static void write_part(const char *path, struct span part)
{
    unlink(path);
    if (part.size == 0)
        return;
    int file = open(path, O_WRONLY | O_CREAT, 0600);
    uint64_t size = part.size;
    if (strcmp(strrchr(path, '.'), ".safetensors") == 0)
        require(write(file, &size, sizeof size) > 0 &&
                ftruncate(file, (off_t)(sizeof size + size + WEIGHTS_SIZE)) == 0);
    require(write(file, part.data, part.size) > 0 && close(file) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!folder)
        start();
    size_t at = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *text = (const char *)data + at;
        struct span part = {text, strnlen(text, size - at)};
        write_part(paths[i], part);
        at = size_min(at + part.size + 1, size);
    }
    exercise_model(folder, size % 4 == 0);
    return 0;
}
