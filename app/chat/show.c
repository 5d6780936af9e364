#include "app/chat/show.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "app/session/schema.h"

enum { SCHEMA_SHOWN = 400 /* characters */ };

static const char STRONGER_MODELS[] = "This model is quick, but knows little.\n"
                                      "For stronger ones that fit this machine:\n"
                                      "vitro models --suggest\n";

static void add(struct chat *chat, enum entry_kind kind, const char *text)
{
    chat->display->methods->add(chat->display, kind, text);
    chat->entries++;
    if (kind == ENTRY_ERROR && chat->setup.on_error)
        chat->setup.on_error(chat->setup.context, text);
}

void chat_say(struct chat *chat, enum entry_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text;
    bool made = vasprintf(&text, format, arguments) >= 0;
    va_end(arguments);
    add(chat, made ? kind : ENTRY_ERROR, made ? text : "out of memory");
    if (made)
        free(text);
}

void show_update_model(struct chat *chat)
{
    const struct engine_info *info = engine_info(chat_engine(chat));
    chat->view = (struct display_setup){
        .model = info->name,
        .format = info->format,
        .isa = info->isa,
        .host = info->host,
        .threads = info->threads,
        .context = info->context,
        .profile = engine_monitored_profile(chat_engine(chat)),
        .commands = chat->view.commands,
        .advice = chat->setup.session->model.given || info->host[0] ? "" : STRONGER_MODELS,
        .source = chat->view.source,
    };
}

void show_session_warning(struct chat *chat)
{
    if (chat->setup.session->warning.size > 0)
        add(chat, ENTRY_WARNING, chat->setup.session->warning.data);
}

bool show_note(struct chat *chat, struct buffer *text, struct error *error)
{
    if (text->size > 0 && text->data[text->size - 1] == '\n')
        buffer_truncate(text, text->size - 1);
    bool whole = !text->failed || FAIL_MEMORY(error);
    if (whole)
        add(chat, ENTRY_NOTE, buffer_text(text));
    buffer_free(text);
    return whole;
}

void show_append_schema(const struct chat *chat, struct buffer *out)
{
    static const char *const leads[] = {[RESPONSE_TEXT] = "Answers are free text.",
                                        [RESPONSE_JSON] = "Answers follow the schema ",
                                        [RESPONSE_REGEX] = "Answers match the pattern "};
    struct response_format format = schema_format(buffer_text(&chat->schema));
    buffer_append_text(out, leads[format.kind]);
    append_excerpt(out, format.source ? format.source : "", SCHEMA_SHOWN);
    buffer_append_text(out, "\n");
}

void show_rewind(struct chat *chat, size_t entries)
{
    if (chat->display->methods->rewind)
        chat->display->methods->rewind(chat->display, entries);
    chat->entries = entries;
    for (struct queued_line *at = STAILQ_FIRST(&chat->queue); at; at = STAILQ_NEXT(at, link)) {
        if (at->line.target && at->line.target->entry >= entries) {
            at->line.target = NULL;
            at->line.lost_target = true;
        }
    }
}

static void mark(struct chat *chat, size_t entry, struct entry_marks marks)
{
    display_act(chat->display,
                (struct action){.kind = ACTION_MARK, .entry = entry, .marks = marks});
}

/* The branch's number goes on the model's first message, and the other marks on its last. */
void show_marks(struct chat *chat, const struct turn *turn)
{
    bool running = !chat_is_idle(chat) && turn == chat_last_turn(chat);
    struct entry_marks marks = {
        .branch = turn->rank + 1,
        .branches = conversation_siblings(&chat->conversation, turn)->count,
    };
    if (turn->reply_entry > turn->entry + 1) {
        mark(chat, turn->entry + 1, marks);
        marks = (struct entry_marks){0};
    }
    marks.cut_short = !running && turn->finish_reason != FINISH_COMPLETE;
    marks.literal = *turn_setting(turn, "schema") != '\0';
    mark(chat, turn->reply_entry, marks);
}

void show_text(struct chat *chat, enum delta_kind kind, struct span text)
{
    if (chat->display->methods->extend)
        chat->display->methods->extend(chat->display, kind, text);
}

static void add_tool_entry(void *chat, const char *text)
{
    add(chat, ENTRY_TOOL, text);
}

static void add_steps(struct chat *chat, struct turn *turn)
{
    const struct rounds rounds = {.steps = &turn->steps, .show = add_tool_entry, .context = chat};
    for (size_t i = 0; i < turn->steps.count; i++) {
        const struct message *step = &turn->steps.items[i];
        if (!message_is_from(step, "assistant"))
            continue;
        const struct message_part *part = step->parts;
        add(chat, ENTRY_REPLY, "");
        if (part->kind == PART_REASONING) {
            show_text(chat, DELTA_OPEN, span_of("<think>\n"));
            show_text(chat, DELTA_REASONING, span_of(part++->text));
            show_text(chat, DELTA_CLOSE, span_of("\n</think>\n\n"));
        }
        show_text(chat, DELTA_ANSWER, span_of(part->text));
        rounds_show_step(&rounds, i);
    }
}

static void add_reply(struct chat *chat, struct turn *turn)
{
    const size_t ends[] = {
        [DELTA_OPEN] = turn->layout.reasoning_start,
        [DELTA_REASONING] = turn->layout.reasoning_end,
        [DELTA_CLOSE] = turn->layout.answer_start,
        [DELTA_ANSWER] = turn->reply.size,
    };
    turn->reply_entry = chat->entries;
    add(chat, ENTRY_REPLY, "");
    for (size_t kind = 0, start = 0; kind < COUNT_OF(ends); start = ends[kind++])
        if (ends[kind] > start)
            show_text(chat, kind, (struct span){turn->reply.data + start, ends[kind] - start});
}

static void show_turn(struct chat *chat, struct turn *turn, enum entry_kind as)
{
    const struct question *question = &turn->question;
    turn->entry = chat->entries;
    SCOPED_BUFFER label = {0};
    if (question_append_label(question, &label))
        chat_say(chat, as, "[%s]\n%s", buffer_text(&label), question_typed(question));
    else
        add(chat, as, buffer_text(&question->text));
    add_steps(chat, turn);
    add_reply(chat, turn);
    if (as == ENTRY_EARLIER_QUESTION)
        show_marks(chat, turn);
}

void show_branch(struct chat *chat, struct turn *last, enum entry_kind as)
{
    struct conversation *conversation = &chat->conversation;
    size_t shared = conversation_shared(conversation, last);
    if (shared < conversation->length)
        show_rewind(chat, conversation->branch[shared]->entry);
    conversation_go_to(conversation, last);
    for (size_t i = shared; i < conversation->length; i++)
        show_turn(chat, conversation->branch[i], as);
    show_activity(chat, as == ENTRY_QUESTION ? ACTIVITY_PREFILL : ACTIVITY_IDLE);
}

void show_next_reply(struct chat *chat)
{
    struct turn *turn = chat_last_turn(chat);
    add_reply(chat, turn);
    show_marks(chat, turn);
}

void show_reply_again(struct chat *chat)
{
    show_rewind(chat, chat_last_turn(chat)->reply_entry);
    show_next_reply(chat);
}

void show_status(struct chat *chat)
{
    struct display_status *status = &chat->status;
    const struct queued_line *next = STAILQ_FIRST(&chat->queue);
    const struct turn *last = chat_last_turn(chat);
    status->next_queued = next ? next->text : NULL;
    status->truncated_entries = last && last->truncated_turns > 0
                                    ? chat->conversation.branch[last->truncated_turns]->entry
                                    : 0;
    status->hint = !chat->editing          ? NULL
                   : chat->editing == last ? "editing the last message; Ctrl-C cancels"
                                           : "editing an earlier message; Ctrl-C cancels";
    status->hint = chat->key_hint ? chat->key_hint : status->hint;
    status->wants_keys = chat->key_hint != NULL;
    if (chat->display->methods->set_status)
        chat->display->methods->set_status(chat->display, status);
}

void show_activity(struct chat *chat, enum activity activity)
{
    const struct turn *last = chat_last_turn(chat);
    chat->status = (struct display_status){
        .activity = activity,
        .context_used = last ? last->context_used : 0,
        .queued = chat->status.queued,
    };
    show_status(chat);
}

void show_waiting(struct chat *chat, enum rounds_state state)
{
    static const enum activity activities[] = {[ROUNDS_STARTING] = ACTIVITY_AWAITING_SERVERS,
                                               [ROUNDS_ASKING] = ACTIVITY_ASKING,
                                               [ROUNDS_RUNNING] = ACTIVITY_RUNNING_TOOL};
    const struct message_part *call = chat->reply.rounds.call;
    if (chat->status.activity == activities[state])
        return;
    buffer_free(&chat->shown_call);
    if (call)
        call_describe(call, &chat->shown_call);
    if (chat->shown_call.failed) /* nobody may approve a part of a call */
        chat->done = true;
    chat->status.activity = activities[state];
    chat->status.call = call ? buffer_text(&chat->shown_call) : NULL;
    show_status(chat);
}

void show_job(struct chat *chat, enum activity activity, const char *question, const char *subject)
{
    buffer_free(&chat->shown_call);
    if (subject)
        text_append_printable(&chat->shown_call, span_of(subject));
    if (chat->shown_call.failed) /* nobody may approve a part of it */
        chat->done = true;
    chat->status.activity = activity;
    chat->status.question = question;
    chat->status.call = subject ? buffer_text(&chat->shown_call) : NULL;
    show_status(chat);
}

void show_truncation(struct chat *chat)
{
    const struct turn *last = chat_last_turn(chat);
    SCOPED_BUFFER first = {0};
    append_excerpt(&first,
                   question_typed(&chat->conversation.branch[last->truncated_turns]->question), 40);
    chat_say(chat, ENTRY_WARNING,
             "The context was full: the model no longer sees the %zu turn%s before \"%s\".",
             last->truncated_turns, plural(last->truncated_turns), buffer_text(&first));
}

struct turn *shown_turn(const struct chat *chat, size_t entry)
{
    struct turn *const *branch = chat->conversation.branch;
    size_t low = 0, high = chat->conversation.length;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (branch[middle]->reply_entry < entry)
            low = middle + 1;
        else
            high = middle;
    }
    return low < chat->conversation.length && branch[low]->entry <= entry ? branch[low] : NULL;
}

void show_append_model(const struct chat *chat, struct buffer *out)
{
    const struct engine_info *model = engine_info(chat_engine(chat));
    if (model->host[0])
        buffer_printf(out, "Model: %s on %s", model->name, model->host);
    else
        buffer_printf(out, "Model: %s %s (%s)", model->name, model->format,
                      chat->setup.session->model.name);
    if (model->context > 0)
        buffer_printf(out, ", with a context of %zu tokens", model->context);
    buffer_append_text(out, "\n");
}
