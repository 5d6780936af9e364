#include "app/chat/next_message.h"

#include "app/base/console.h"
#include "app/base/signals.h"
#include "app/chat/attach.h"
#include "app/chat/retrieval.h"
#include "app/chat/show.h"
#include "app/index/sources.h"
#include "engine/base/clock.h"
#include "ui/input/tty.h"

static const double SLOW_SECONDS = 0.5;

static struct attachment attachment_for(const struct chat *chat)
{
    return (struct attachment){.engine = chat_engine(chat),
                               .folder = chat->setup.folder,
                               .other_text = chat->attached.whole.text.data};
}

static bool add_and_report(struct chat *chat, const struct attachment *attachment,
                           struct error *error)
{
    const struct question *added = &attachment->added.whole;
    attached_files_add(&chat->attached, &attachment->added);
    if (added->text.size > 0) {
        size_t tokens;
        bool counted = engine_count_tokens(chat_engine(chat), added->text.data, &tokens);
        chat_say(chat, ENTRY_NOTE, "Attached to the next message: %s (%zu %s).",
                 buffer_text(&added->files), counted ? tokens : added->text.size,
                 counted ? "tokens" : "bytes; the tokens cannot be counted here");
    }
    if (attachment->unreadable > 0)
        chat_say(chat, ENTRY_WARNING, "Files or folders that could not be read: %zu.",
                 attachment->unreadable);
    if (added->sources) {
        SCOPED_BUFFER names = {0};
        sources_append_names(added->sources, &names);
        chat_say(chat, ENTRY_NOTE,
                 "Too large to attach whole: %s. Each question gets the passages that match it "
                 "best, until /read off.",
                 buffer_text(&names));
    }
    return !attached_files_failed(&chat->attached) || FAIL_MEMORY(error);
}

bool next_message_attach_names(struct chat *chat, const char *names, struct error *error)
{
    SCOPED(attachment_free) struct attachment attachment = attachment_for(chat);
    return attach_names(&attachment, names, error) && add_and_report(chat, &attachment, error);
}

bool next_message_attach_path(struct chat *chat, const char *name, struct error *error)
{
    SCOPED(attachment_free) struct attachment attachment = attachment_for(chat);
    return attach_path(&attachment, name, error) && add_and_report(chat, &attachment, error);
}

bool next_message_attach_text(struct chat *chat, const char *label, const char *text,
                              struct error *error)
{
    SCOPED(attachment_free) struct attachment attachment = attachment_for(chat);
    return attach_text(&attachment, label, text, error) && add_and_report(chat, &attachment, error);
}

void next_message_reset(struct chat *chat)
{
    attached_files_free(&chat->attached);
    chat->ends_search = false;
}

void next_message_clear(struct chat *chat)
{
    attached_files_free(&chat->attached);
    chat->ends_search = true;
}

void next_message_show(struct chat *chat)
{
    SCOPED(question_free) struct question next = {0};
    SCOPED_BUFFER names = {0};
    next_message_draft(chat, "", NULL, &next);
    sources_append_names(next.sources, &names);
    if (next.files.size > 0 || !next.sources)
        chat_say(chat, ENTRY_NOTE, "Attached to the next message: %s.",
                 next.files.size > 0 ? next.files.data : "nothing");
    if (next.sources)
        chat_say(chat, ENTRY_NOTE, "Searched for each question: %s.", buffer_text(&names));
}

static void draft_with(const struct chat *chat, const struct question *files, const char *typed,
                       const struct turn *replaced, struct question *question)
{
    const struct turn *last = chat_last_turn(chat);
    if (replaced)
        attach_files_of(question, &replaced->question);
    else if (last)
        question->sources = json_incref(last->question.sources);
    if (chat->ends_search) {
        json_decref(question->sources);
        question->sources = NULL;
    }
    attach_files_of(question, files);
    buffer_append_text(&question->text, typed);
}

void next_message_draft(const struct chat *chat, const char *typed, const struct turn *replaced,
                        struct question *question)
{
    draft_with(chat, &chat->attached.whole, typed, replaced, question);
}

/* Indexing holds up the event loop. Once it is slow, the display leaves the terminal to a bar. */
struct indexing {
    struct display *display;
    double slow_at;
    bool has_bar, was_forwarding;
    struct console_bar bar;
};

static void begin_bar(struct indexing *indexing)
{
    struct display *display = indexing->display;
    if (display->methods->leave_terminal)
        display->methods->leave_terminal(display);
    console_bar_begin(&indexing->bar, "indexing the attached files");
    indexing->was_forwarding = signals_forward(false);
    if (display->interactive)
        tty_hold_input();
    indexing->has_bar = true;
}

/* In an interactive chat Ctrl-C only stops the indexing; otherwise it ends the program. */
static void end_bar(struct indexing *indexing)
{
    struct display *display = indexing->display;
    tty_restore();
    signals_forward(indexing->was_forwarding);
    if (display->interactive)
        interrupt_clear();
    console_bar_end(&indexing->bar);
    if (display->methods->enter_terminal)
        display->methods->enter_terminal(display);
}

static bool report_indexing(void *context, uint64_t done, uint64_t total)
{
    struct indexing *indexing = context;
    if (!indexing->has_bar && clock_seconds() >= indexing->slow_at)
        begin_bar(indexing);
    return !indexing->has_bar || progress_report(&indexing->bar.progress, done, total);
}

static bool search(struct chat *chat, const struct turn *parent, struct question *question,
                   struct buffer *note, struct error *error)
{
    struct indexing indexing = {chat->display, .slow_at = clock_seconds() + SLOW_SECONDS};
    bool is_script = chat->setup.folder != NULL;
    const struct retrieval retrieval = {
        .engine = chat_engine(chat),
        .index = &chat->conversation.index,
        .in_memory = chat->setup.given->session.no_save || is_script,
        .progress = &(struct progress){report_indexing, &indexing},
        .parent = parent,
        .note = note,
    };
    bool searched = retrieval_add_passages(&retrieval, question, error);
    if (indexing.has_bar)
        end_bar(&indexing);
    if (!chat->display->shows_questions)
        retrieval_append_passages(question, note);
    return searched || FAIL_IN(error, "not sent%s",
                               chat->display->interactive ? " (Up brings the message back)" : "");
}

bool next_message_build(struct chat *chat, const char *typed, const struct turn *replaced,
                        struct question *question, struct buffer *note, struct error *error)
{
    next_message_draft(chat, typed, replaced, question);
    if (attach_needs_fallback(chat_engine(chat), &chat->attached, buffer_text(&chat->system),
                              buffer_text(&question->text))) {
        question_free(question);
        draft_with(chat, &chat->attached.fallback, typed, replaced, question);
        buffer_append_text(note,
                           "The files do not fit beside the message, so they are searched.\n");
    }
    return search(chat, replaced ? replaced->parent : chat_last_turn(chat), question, note, error);
}
