#include "app/replay/former_default.h"

#include <sys/stat.h>

#include "engine/base/file.h"
#include "engine/base/json_file.h"

/* /export names the model in a comment. A pipe cannot be read a second time. */
static bool export_names_former_default(const char *path)
{
    struct stat status;
    SCOPED_BUFFER text = {0};
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           file_read_text(path, &text, IGNORED_ERROR) &&
           strstr(buffer_text(&text), "\n# The model was " FORMER_DEFAULT_MODEL "\n");
}

bool former_default_made(const struct scenario *scenario)
{
    if (!scenario->recording)
        return export_names_former_default(scenario->name);
    const json_t *model = json_field(scenario->recording, "model");
    return strcmp(json_text_field(model, "name"), FORMER_DEFAULT_NAME) == 0;
}
