/* The input is a file of tuned settings. Whatever is read from it must be settings that their flags
 * take, and must be read the same once it has been written. */
#include "app/session/tuned.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/scratch.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *path;
    struct tuned_file file, again;
    if (!tuned_file_parse(&file, (struct span){(const char *)data, size}, IGNORED_ERROR))
        return 0;
    struct tuned_text flags = tuned_describe(&file.settings);
    struct model_choice choice = {0};
    tuned_apply(&file.settings, &choice);
    require(strcmp(tuned_describe(&file.settings).text, flags.text) == 0);
    path = path ? path : scratch_path("tuned.json");
    require(tuned_file_write(&file, path, IGNORED_ERROR) &&
            tuned_file_read(&again, path, IGNORED_ERROR));
    require(strcmp(tuned_describe(&again.settings).text, flags.text) == 0);
    return 0;
}
