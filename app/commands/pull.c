/* vitro pull: downloads a model's newest revision, and prints where it is. */

#include "app/commands/commands.h"
#include "app/hub/hub.h"

enum status command_pull(const struct options *options, struct error *error)
{
    struct hub_name name;
    if (!hub_name_parse(options->model.name, &name))
        return FAIL_USAGE(error, "'%s' is not a name on the Hub, which is owner/repo[:QUANT]",
                          options->model.name);
    struct path model;
    if (!hub_pull(&name, &model, error))
        return STATUS_FAILED;
    puts(model.text);
    return STATUS_DONE;
}
