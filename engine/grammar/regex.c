/* Thompson's construction gives an NFA as a program, whose epsilon moves are then removed. */
#include "engine/grammar/regex.h"

#include "engine/grammar/regex_parser.h"

enum regex_operation {
    OPERATION_READ,
    OPERATION_SPLIT,
    OPERATION_START,
    OPERATION_END,
    OPERATION_MATCH, /* whatever follows */
};

struct regex_instruction {
    enum regex_operation operation;
    uint32_t next, other;
    uint32_t visits[2]; /* the last closure to come here, before and after an end */
    const struct charset *characters;
};

struct regex_program {
    struct compilation *compilation;
    struct regex_instruction *instructions;
    size_t count;
};

enum { MATCH = 0 }; /* the first instruction of every program */

static struct character_range all_characters = {0, CHARACTER_LAST};

static uint32_t add(struct regex_program *program, struct regex_instruction instruction)
{
    if (program->count >= GRAMMAR_STATES_MAX)
        compilation_refuse(program->compilation, "too large: it needs more than %d states",
                           GRAMMAR_STATES_MAX);
    COMPILATION_APPEND(program->compilation, program->instructions, program->count, instruction);
    return (uint32_t)program->count - 1;
}

static uint32_t add_split(struct regex_program *program, uint32_t next, uint32_t other)
{
    return add(program, (struct regex_instruction){OPERATION_SPLIT, next, .other = other});
}

/* Code is emitted backwards: this returns where to start, to match `regex` and go on at `next`. */
static uint32_t emit(struct regex_program *program, const struct regex *regex, uint32_t next);

static uint32_t emit_repeat(struct regex_program *program, const struct regex *repeat,
                            uint32_t next)
{
    uint32_t start = next, required = repeat->min;
    if (repeat->max == REGEX_UNBOUNDED) {
        uint32_t loop = add_split(program, next, next), body = emit(program, repeat->parts, loop);
        program->instructions[loop].next = body;
        start = required > 0 ? body : loop;
        required -= required > 0;
    } else {
        for (uint32_t i = repeat->min; i < repeat->max; i++)
            start = add_split(program, emit(program, repeat->parts, start), next);
    }
    for (uint32_t i = 0; i < required; i++)
        start = emit(program, repeat->parts, start);
    return start;
}

static uint32_t emit(struct regex_program *program, const struct regex *regex, uint32_t next)
{
    compilation_spend(program->compilation, 1);
    uint32_t start = next;
    switch (regex->kind) {
    case REGEX_CHARACTER:
        return add(program, (struct regex_instruction){OPERATION_READ, next,
                                                       .characters = &regex->characters});
    case REGEX_SEQUENCE:
        for (size_t i = regex->part_count; i-- > 0;)
            start = emit(program, &regex->parts[i], start);
        return start;
    case REGEX_CHOICE:
        start = emit(program, &regex->parts[0], next);
        for (size_t i = 1; i < regex->part_count; i++)
            start = add_split(program, emit(program, &regex->parts[i], next), start);
        return start;
    case REGEX_REPEAT:
        return emit_repeat(program, regex, next);
    case REGEX_START:
        return add(program, (struct regex_instruction){OPERATION_START, .next = next});
    case REGEX_END:
        return add(program, (struct regex_instruction){OPERATION_END, .next = next});
    default:
        compilation_refuse(program->compilation,
                           "lookahead is supported only after a ^ that begins the pattern");
    }
}

/* A place in a program. In a state of the automaton, `flag` means that nothing has been read; in a
 * closure, that a `$` was passed. */
struct regex_position {
    uint32_t instruction, flag;
};

/* The epsilon closure of one instruction. */
struct regex_closure {
    struct regex_position *reached;
    size_t count;
    uint32_t number;
    bool accepts, accepts_anything;
};

static void reach(struct regex_program *program, struct regex_closure *closure,
                  uint32_t instruction, bool is_past_end)
{
    uint32_t *visit = &program->instructions[instruction].visits[is_past_end];
    if (*visit != closure->number)
        closure->reached[closure->count++] = (struct regex_position){instruction, is_past_end};
    *visit = closure->number;
}

static void close_over(struct regex_program *program, struct regex_closure *closure, uint32_t first,
                       bool is_at_start)
{
    *closure = (struct regex_closure){closure->reached, .number = closure->number + 1};
    reach(program, closure, first, false);
    for (size_t i = 0; i < closure->count; i++) {
        struct regex_position position = closure->reached[i];
        const struct regex_instruction *at = &program->instructions[position.instruction];
        if (at->operation == OPERATION_SPLIT)
            reach(program, closure, at->other, position.flag);
        if (at->operation == OPERATION_SPLIT || (at->operation == OPERATION_START && is_at_start))
            reach(program, closure, at->next, position.flag);
        if (at->operation == OPERATION_END)
            reach(program, closure, at->next, true);
        if (at->operation == OPERATION_MATCH) {
            closure->accepts = true;
            closure->accepts_anything |= !position.flag;
        }
    }
    compilation_spend(program->compilation, closure->count);
}

static void add_edges(struct regex_program *program, const struct regex_closure *closure)
{
    if (closure->accepts_anything) {
        const struct regex_position match = {MATCH, false};
        automaton_add_edge(program->compilation, all_characters, &match, sizeof match);
        return;
    }
    for (size_t i = 0; i < closure->count; i++) {
        struct regex_position position = closure->reached[i];
        const struct regex_instruction *at = &program->instructions[position.instruction];
        if (at->operation != OPERATION_READ || position.flag)
            continue;
        const struct regex_position next = {at->next, false};
        for (size_t k = 0; k < at->characters->count; k++)
            automaton_add_edge(program->compilation, at->characters->ranges[k], &next, sizeof next);
    }
}

static const struct automaton *remove_epsilon_moves(struct regex_program *program, uint32_t start)
{
    struct compilation *compilation = program->compilation;
    struct regex_closure closure = {
        .reached = compilation_allocate(compilation, 2 * program->count, sizeof *closure.reached)};
    struct regex_position state = {start, true};
    automaton_begin(compilation, &state, sizeof state);
    while (automaton_next_state(compilation, &state)) {
        close_over(program, &closure, state.instruction, state.flag);
        if (closure.accepts)
            automaton_accept(compilation);
        add_edges(program, &closure);
    }
    return automaton_end(compilation);
}

struct regex_anchors {
    bool start, end;
};

static const struct automaton *build(struct compilation *compilation, const struct regex *regex,
                                     struct regex_anchors anchors)
{
    struct regex_program program = {.compilation = compilation};
    struct regex any = {REGEX_CHARACTER, .characters = {&all_characters, 1}};
    const struct regex skip = {REGEX_REPEAT, .parts = &any, 1, .max = REGEX_UNBOUNDED};
    uint32_t start = add(&program, (struct regex_instruction){.operation = OPERATION_MATCH});
    if (anchors.end)
        start = emit(&program, &(struct regex){.kind = REGEX_END}, start);
    start = emit(&program, regex, start);
    if (!anchors.start)
        start = emit(&program, &skip, start);
    return remove_epsilon_moves(&program, start);
}

static const struct automaton *compile(struct compilation *compilation, struct regex regex,
                                       struct regex_anchors anchors)
{
    const struct automaton *asserted = &automaton_any;
    for (; regex.kind == REGEX_SEQUENCE && regex.part_count > 0;
         regex.parts++, regex.part_count--) {
        enum regex_kind kind = regex.parts->kind;
        if (kind == REGEX_START) {
            anchors.start = true;
            continue;
        }
        if (!anchors.start || (kind != REGEX_LOOKAHEAD && kind != REGEX_NEGATIVE_LOOKAHEAD))
            break;
        const struct automaton *ahead =
            compile(compilation, regex.parts->parts[0], (struct regex_anchors){.start = true});
        if (kind == REGEX_NEGATIVE_LOOKAHEAD)
            ahead = automaton_complement(compilation, ahead);
        asserted = automaton_intersect(compilation, asserted, ahead);
    }
    return automaton_intersect(compilation, asserted, build(compilation, &regex, anchors));
}

const struct automaton *regex_compile_whole(struct compilation *compilation, struct span source)
{
    return compile(compilation, regex_parse(compilation, source),
                   (struct regex_anchors){true, true});
}

struct compiled_pattern {
    const struct automaton *automaton;
    bool is_compiled;
};

const struct automaton *regex_compile_search(struct compilation *compilation, struct span source)
{
    struct compiled_pattern *pattern =
        compilation_memo(compilation, MEMO_PATTERN, source, sizeof *pattern);
    if (!pattern->is_compiled)
        pattern->automaton =
            compile(compilation, regex_parse(compilation, source), (struct regex_anchors){0});
    pattern->is_compiled = true;
    return pattern->automaton;
}
