/* The input is a config file for MCP servers. Each server in it has a printable name, and either a
 * fault or exactly one of a command and a URL. */
#include <stdio.h>

#include "app/mcp/config.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/scratch.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *path;
    path = path ? path : scratch_path("mcp.json");
    FILE *file = fopen(path, "wb");
    require(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
    SCOPED(mcp_configs_free) struct mcp_configs configs = {0};
    bool read = mcp_configs_read(&configs, &path, 1, IGNORED_ERROR);
    for (size_t i = 0; read && i < configs.count; i++) {
        const struct mcp_config *server = &configs.servers[i];
        require(!strpbrk(buffer_text(&server->name), "\n\r\033"));
        require(*server->fault.message || !server->command != !server->url);
    }
    return 0;
}
