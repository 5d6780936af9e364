/* The input is a byte that sets the limit on a result, and a message from an MCP server. Whatever
 * is made of it for a model, a user or a header must be well formed. */
#include "app/mcp/content.h"
#include "app/mcp/headers.h"
#include "app/mcp/message.h"
#include "app/tools/result.h"
#include "app/tools/tool_catalog.h"
#include "engine/base/text.h"
#include "tests/fuzz/fuzz.h"

#define KEY "s3cr3t"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

static void check_line(const char *line)
{
    require(text_valid_length(span_of(line)) == strlen(line));
    for (; *line; line++)
        require((unsigned char)*line >= ' ');
}

static void check_error(const json_t *message)
{
    json_auto_t *secrets = json_pack("[s]", KEY);
    struct error error;
    mcp_message_error(message, secrets, "failed", &error);
    check_line(error.message);
    require(!strstr(error.message, KEY));
}

static void check_content(const json_t *result, size_t limit)
{
    SCOPED_BUFFER text = {0};
    mcp_content_append(&text, result);
    tool_result_fit(&text, limit);
    require(text.size <= limit && text_valid_length(span_of(buffer_text(&text))) == text.size);
}

static void check_headers(const json_t *message, const json_t *schema)
{
    struct mcp_headers headers = {0};
    mcp_headers_fit_schema(schema);
    mcp_headers_add_routing(&headers, message, schema);
    for (const struct curl_slist *header = headers.list; header; header = header->next)
        check_line(header->data);
    curl_slist_free_all(headers.list);
}

/* Server b offers these names, and must not get one that belongs to server a. */
static void check_names(const json_t *names)
{
    static const char format[] = "{ss ss s{}}";
    json_auto_t *own =
        json_pack("[o]", json_pack(format, "name", "x", "description", "", "parameters"));
    json_auto_t *others = json_array();
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (name && *name)
            json_array_append_new(others,
                                  json_pack(format, "name", name, "description", "", "parameters"));
    }
    const struct tool_catalog_source sources[] = {{"b", others}, {"a", own}};
    struct tool_catalog catalog = {0};
    require(tool_catalog_build(&catalog, sources, COUNT_OF(sources)));
    require(catalog.entries[catalog.count - 1].source == 1);
    for (const struct tool_catalog_entry *entry = catalog.entries;
         entry < catalog.entries + catalog.count; entry++) {
        require(*entry->name && !entry->name[strspn(entry->name, NAME_CHARACTERS)]);
        require(tool_catalog_find(&catalog, entry->name) == entry);
        require(entry->source == 1 ||
                (strcmp(entry->name, "x") != 0 && !text_after(entry->name, "a__")));
    }
    tool_catalog_free(&catalog);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 1)
        return 0;
    struct span text = {(const char *)data + 1, size - 1};
    json_auto_t *message = mcp_message_fits(text) ? mcp_message_parse(text) : NULL;
    check_error(message);
    check_content(json_field(message, "result"), data[0]);
    check_headers(message, json_field(message, "inputSchema"));
    check_names(json_field(message, "names"));
    return 0;
}
