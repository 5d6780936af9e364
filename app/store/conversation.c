#include "app/store/conversation.h"

#include <limits.h>
#include <stdlib.h>

#include "app/index/index.h"
#include "engine/base/json_file.h"

enum { TITLE_CHARACTERS = 60 };

static const char *const finish_reason_names[FINISH_COUNT] = {
    [FINISH_UNFINISHED] = "unfinished", [FINISH_COMPLETE] = "complete", [FINISH_LENGTH] = "length",
    [FINISH_CONTEXT] = "context",       [FINISH_STOPPED] = "stopped",   [FINISH_FAILED] = "failed",
};

void question_copy(struct question *to, const struct question *from)
{
    buffer_append_text(&to->text, buffer_text(&from->text));
    buffer_append_text(&to->files, buffer_text(&from->files));
    to->typed = size_min(from->typed, to->text.size);
    to->passages_end = size_min(from->passages_end, to->typed);
    to->sources = json_incref(from->sources);
    to->passages = json_incref(from->passages);
}

void question_free(struct question *question)
{
    buffer_free(&question->text);
    buffer_free(&question->files);
    json_decref(question->sources);
    json_decref(question->passages);
    *question = (struct question){0};
}

bool question_append_label(const struct question *question, struct buffer *out)
{
    size_t start = out->size;
    buffer_append_text(out, buffer_text(&question->files));
    const char *previous_file = NULL;
    for (size_t i = 0; i < json_array_size(question->passages); i++) {
        const json_t *passage = json_array_get(question->passages, i);
        const char *file = json_text_field(passage, "file");
        bool is_same_file = previous_file && strcmp(file, previous_file) == 0;
        if (!is_same_file) {
            buffer_append_text(out, out->size > start ? ", " : "");
            append_excerpt(out, file, PATH_MAX);
        }
        buffer_printf(out, "%c%lld", is_same_file ? ',' : ':',
                      json_integer_value(json_field(passage, "line")));
        previous_file = file;
    }
    return out->size > start;
}

const char *finish_reason_name(enum finish_reason finish_reason)
{
    return finish_reason_names[finish_reason];
}

enum finish_reason finish_reason_named(const char *name)
{
    enum finish_reason finish_reason = 0;
    while (finish_reason < FINISH_COUNT && strcmp(name, finish_reason_names[finish_reason]) != 0)
        finish_reason++;
    return finish_reason;
}

bool turn_add_token(struct turn *turn, const struct reply_token *token)
{
    struct reply_token *tokens =
        array_reserve(turn->tokens, &turn->token_capacity, turn->token_count + 1, sizeof *tokens);
    if (!tokens)
        return false;
    turn->tokens = tokens;
    tokens[turn->token_count++] = *token;
    return true;
}

const char *turn_setting(const struct turn *turn, const char *name)
{
    return json_text_field(turn->settings, name);
}

struct turn *turn_latest_leaf(struct turn *turn)
{
    while (turn->children.count > 0)
        turn = turn->children.visited ? turn->children.visited : turn->children.last_child;
    return turn;
}

void conversation_free(struct conversation *conversation)
{
    while (conversation->count > 0)
        conversation_remove_newest(conversation);
    free(conversation->turns);
    free(conversation->branch);
    buffer_free(&conversation->title);
    json_decref(conversation->settings);
    index_destroy(conversation->index);
    *conversation = (struct conversation){0};
}

static bool reserve(struct turn ***turns, size_t *capacity, size_t count)
{
    struct turn **larger = array_reserve(*turns, capacity, count, sizeof(struct turn *));
    if (larger)
        *turns = larger;
    return larger != NULL;
}

struct turn *conversation_add(struct conversation *conversation, struct turn *parent)
{
    size_t depth = parent ? parent->depth + 1 : 0;
    if (!reserve(&conversation->turns, &conversation->capacity, conversation->count + 1) ||
        !reserve(&conversation->branch, &conversation->branch_capacity, depth + 1))
        return NULL;
    struct turn *turn = malloc(sizeof *turn);
    if (!turn)
        return NULL;
    *turn = (struct turn){.parent = parent, .number = conversation->count, .depth = depth};
    struct children *siblings = conversation_siblings(conversation, turn);
    turn->prev_sibling = siblings->last_child;
    turn->rank = siblings->count++;
    siblings->last_child = turn;
    conversation->turns[conversation->count++] = turn;
    return turn;
}

void conversation_remove_newest(struct conversation *conversation)
{
    struct turn *turn = conversation->turns[--conversation->count];
    struct children *siblings = conversation_siblings(conversation, turn);
    siblings->last_child = turn->prev_sibling;
    siblings->count--;
    if (siblings->visited == turn)
        siblings->visited = NULL;
    question_free(&turn->question);
    message_list_free(&turn->steps);
    buffer_free(&turn->reply);
    json_decref(turn->settings);
    free(turn->tokens);
    free(turn);
}

size_t conversation_shared(const struct conversation *conversation, const struct turn *last)
{
    while (last &&
           (last->depth >= conversation->length || conversation->branch[last->depth] != last))
        last = last->parent;
    return last ? last->depth + 1 : 0;
}

void conversation_go_to(struct conversation *conversation, struct turn *last)
{
    size_t shared = conversation_shared(conversation, last);
    conversation->length = last ? last->depth + 1 : 0;
    for (struct turn *turn = last; turn && turn->depth >= shared; turn = turn->parent) {
        conversation->branch[turn->depth] = turn;
        conversation_siblings(conversation, turn)->visited = turn;
    }
}

struct turn *conversation_last(const struct conversation *conversation)
{
    return conversation->length > 0 ? conversation->branch[conversation->length - 1] : NULL;
}

struct children *conversation_siblings(struct conversation *conversation, const struct turn *turn)
{
    return turn->parent ? &turn->parent->children : &conversation->roots;
}

void conversation_append_title(const struct conversation *conversation, struct buffer *out)
{
    if (conversation->title.size > 0)
        append_excerpt(out, conversation->title.data, TITLE_CHARACTERS);
    else if (conversation->count > 0)
        append_excerpt(out, question_typed(&conversation->turns[0]->question), TITLE_CHARACTERS);
}

static void add_reply(struct message_list *list, const struct turn *turn, bool with_reasoning)
{
    struct reply_layout answer_only = {.answer_start = turn->layout.answer_start};
    steps_add_reply(list, buffer_text(&turn->reply), with_reasoning ? turn->layout : answer_only,
                    NULL, 0);
}

struct message_list conversation_messages(const struct conversation *conversation,
                                          const struct turn *last, const char *system,
                                          bool with_reasoning)
{
    struct message_list list = {0};
    if (*system)
        message_list_add(&list, (struct message)TEXT_MESSAGE("system", system));
    for (size_t i = last->truncated_turns; i <= last->depth; i++) {
        const struct turn *turn = i < last->depth ? conversation->branch[i] : last;
        /* Each question has passages of its own, and earlier ones would soon fill the context. */
        const char *question =
            buffer_text(&turn->question.text) + (turn != last ? turn->question.passages_end : 0);
        message_list_add(&list, (struct message)TEXT_MESSAGE("user", question));
        for (size_t j = 0; j < turn->steps.count; j++) {
            struct message step = turn->steps.items[j];
            size_t skipped =
                !with_reasoning && turn != last && step.parts[0].kind == PART_REASONING;
            message_list_add(&list, (struct message){step.role, step.parts + skipped,
                                                     step.part_count - skipped});
        }
        if (turn != last)
            add_reply(&list, turn, with_reasoning);
        list.failed |= turn->steps.failed;
    }
    return list;
}
