/* Takes standard input as a reply of the tiny model, and prints the calls in it as JSON. */
#include <stdio.h>

#include "engine/base/file.h"
#include "engine/tokenizer/tokens.h"
#include "tests/support/client.h"

int main(int count, char **arguments)
{
    struct error error;
    SCOPED_BUFFER reply = {0};
    SCOPED(tokens_free) struct tokens ids = {0};
    if (count != 4) {
        fputs("usage: call_probe MODEL TEMPLATE TOOLS_JSON < REPLY\n", stderr);
        return 2;
    }
    bool ok = file_read_text("-", &reply, &error);
    for (size_t i = 0; ok && i <= reply.size; i++)
        ok = tokens_append(&ids, i < reply.size ? (unsigned char)reply.data[i] : TINY_TURN_END,
                           &error);
    if (!ok) {
        fprintf(stderr, "call_probe: %s\n", error.message);
        return 1;
    }
    struct engine *engine = client_open((struct engine_config){
        .model_path = arguments[1], .template_path = arguments[2], .context = 8192});
    client_submit(engine,
                  (struct engine_request){&(struct message)TEXT_MESSAGE("user", "a"), 1,
                                          .sampling = SAMPLING_DEFAULTS, .tools = arguments[3],
                                          .forced = ids.ids, .forced_count = ids.count});
    struct engine_event event;
    while ((event = client_next_event(engine)).kind != EVENT_DONE)
        continue;
    const struct message message = {"assistant", event.done.calls, event.done.call_count};
    json_auto_t *json = messages_to_json(&message, 1, MESSAGES_FOR_API);
    json_dumpf(json, stdout, 0);
    fputs(event.done.error.message, stderr);
    engine_close(engine);
    return 0;
}
