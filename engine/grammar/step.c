#include "engine/grammar/step.h"

#include "engine/grammar/step_scalar.h"

/* RULE_KINDS if no value begins so. */
static enum rule_kind kind_begun_by(unsigned char byte)
{
    static const char firsts[RULE_KINDS] = {'n', 't', 'f', '-', '"', '[', '{'};
    if (byte >= '0' && byte <= '9')
        return RULE_NUMBER;
    enum rule_kind kind = 0;
    while (kind < RULE_KINDS && byte != (unsigned char)firsts[kind])
        kind++;
    return kind;
}

static bool fits_within(const struct branch *container, uint32_t height)
{
    return height <= (uint32_t)GRAMMAR_NESTING_MAX - container->depth;
}

/* The branch in another phase, with no gap yet. */
static struct branch moved_to(const struct branch *branch, enum branch_phase phase)
{
    struct branch moved = *branch;
    moved.phase = (uint16_t)phase;
    moved.newlines = moved.blanks = 0;
    moved.may_dead_end = false;
    return moved;
}

/* Adds the value that begins at this byte to those that later ones must not repeat. */
static void remember(struct stepper *stepper, struct branch *container)
{
    const struct seen_value seen = {(uint32_t)stepper->text.size - 1, container->seen};
    container->seen = stepper_share(stepper, &seen, sizeof seen);
    stepper->used_text = true;
}

/* Begins each of the schema's rules that the byte can begin. `after` resumes when it ends. */
static void begin_value(struct stepper *stepper, const struct schema *schema, struct branch after,
                        bool is_unique)
{
    enum rule_kind kind = kind_begun_by(stepper_byte(stepper));
    struct branch value = {.seen = is_unique ? after.seen : 0};
    for (size_t i = 0; kind != RULE_KINDS && i < schema->rules.count; i++) {
        value.rule = schema->rules.items[i];
        if (value.rule->kind != kind || !fits_within(&after, value.rule->height))
            continue;
        if (value.resume == 0) {
            if (is_unique)
                remember(stepper, &after);
            value.resume = stepper_share(stepper, &after, sizeof after);
        }
        if (kind < RULE_ARRAY)
            scalar_begin(stepper, value);
        else
            stepper_add(stepper, &(struct branch){value.rule, .phase = PHASE_OPENED,
                                                  .depth = (uint16_t)(after.depth + 1),
                                                  .resume = value.resume});
    }
}

static bool may_add_item(const struct branch *array)
{
    return array->count < array->rule->size.max &&
           fits_within(array, array_rule_item(&array->rule->array, array->count)->height);
}

static void begin_item(struct stepper *stepper, const struct branch *branch)
{
    const struct array_rule *array = &branch->rule->array;
    struct branch after = moved_to(branch, PHASE_VALUE);
    after.count = branch->count < array->prefix_count
                      ? branch->count + 1
                      : count_one_more(branch->count, branch->rule->size);
    if (may_add_item(branch))
        begin_value(stepper, array_rule_item(array, branch->count), after, array->unique.schema);
}

static bool is_used(const struct stepper *stepper, const struct branch *object, size_t member)
{
    const unsigned char *bits = interner_key(&stepper->shared, object->used);
    return member / 8 < interner_key_size(&stepper->shared, object->used) &&
           bits[member / 8] >> member % 8 & 1;
}

/* Marks the current member as used, along with any ordered ones that it skipped. */
static void use_member(struct stepper *stepper, struct branch *branch)
{
    const struct object_rule *object = &branch->rule->object;
    struct buffer *bits = &stepper->scratch;
    size_t first = object->members[branch->state].is_ordered ? 0 : branch->state;
    buffer_truncate(bits, 0);
    for (size_t base = 0; base < object->named_count; base += 8) {
        unsigned char byte = 0;
        for (size_t i = base; i < base + 8; i++)
            if ((i >= first && i <= branch->state) || is_used(stepper, branch, i))
                byte |= (unsigned char)(1U << i % 8);
        buffer_append(bits, &byte, 1);
    }
    if (bits->failed)
        stepper->failure = STEPPER_NO_MEMORY;
    branch->used = stepper_share(stepper, bits->data, bits->size);
}

static bool is_open(const struct stepper *stepper, const struct branch *object, size_t member)
{
    return !is_used(stepper, object, member) &&
           fits_within(object, object->rule->object.members[member].value->height);
}

/* What an object still needs, and so which members may come next. */
struct object_needs {
    size_t required;
    size_t ordered_end;  /* no ordered member from this one on may come next */
    bool awaits_ordered; /* an ordered member is still required */
};

/* How many more properties the object could have than minProperties asks for. */
static size_t count_spare(const struct stepper *stepper, const struct branch *branch)
{
    const struct object_rule *object = &branch->rule->object;
    if (branch->count >= branch->rule->size.min)
        return SIZE_MAX;
    size_t named = 0, others = 0;
    for (size_t i = 0; i < object->count; i++) {
        size_t capacity = is_open(stepper, branch, i) ? object->members[i].capacity : 0;
        if (i < object->named_count)
            named += capacity;
        else
            others += capacity;
    }
    for (uint32_t seen = branch->seen; seen != 0 && others > 0; others--)
        seen = stepper_seen(stepper, seen).earlier;
    return branch->count + named + others - branch->rule->size.min;
}

static struct object_needs find_needs(const struct stepper *stepper, const struct branch *branch)
{
    const struct object_rule *object = &branch->rule->object;
    struct object_needs needs = {0};
    size_t spare = count_spare(stepper, branch), passed = 0;
    for (size_t i = 0; i < object->named_count; i++) {
        const struct member *member = &object->members[i];
        if (!is_open(stepper, branch, i))
            continue;
        needs.required += member->is_required;
        if (member->is_ordered && !needs.awaits_ordered && passed++ <= spare)
            needs.ordered_end = i + 1;
        needs.awaits_ordered |= member->is_ordered && member->is_required;
    }
    return needs;
}

static bool may_come_next(const struct stepper *stepper, const struct branch *branch,
                          struct object_needs needs, size_t index)
{
    const struct object_rule *object = &branch->rule->object;
    const struct member *member = &object->members[index];
    if (member->is_ordered ? index >= needs.ordered_end
                           : index >= object->named_count && needs.awaits_ordered)
        return false;
    return is_open(stepper, branch, index) &&
           (member->is_required || branch->count + needs.required < branch->rule->size.max);
}

static void begin_key(struct stepper *stepper, const struct branch *branch)
{
    const struct object_rule *object = &branch->rule->object;
    struct object_needs needs = find_needs(stepper, branch);
    for (uint32_t i = 0; i < object->count; i++) {
        if (!may_come_next(stepper, branch, needs, i))
            continue;
        struct branch key = {.rule = object->members[i].key}, after = moved_to(branch, PHASE_KEY);
        after.state = i;
        if (i >= object->named_count) {
            key.seen = branch->seen;
            remember(stepper, &after);
        }
        key.resume = stepper_share(stepper, &after, sizeof after);
        scalar_begin(stepper, key);
    }
}

static void begin_member_value(struct stepper *stepper, const struct branch *branch)
{
    struct branch after = moved_to(branch, PHASE_VALUE);
    after.state = 0;
    after.count = count_one_more(branch->count, branch->rule->size);
    begin_value(stepper, branch->rule->object.members[branch->state].value, after, false);
}

static void step_colon(struct stepper *stepper, const struct branch *branch)
{
    struct branch next = moved_to(branch, PHASE_COLON);
    if (branch->state < branch->rule->object.named_count)
        use_member(stepper, &next);
    stepper_add(stepper, &next);
}

static void step_comma(struct stepper *stepper, const struct branch *branch)
{
    struct branch next = moved_to(branch, PHASE_COMMA);
    next.may_dead_end = branch->seen != 0;
    if (branch->rule->kind == RULE_ARRAY) {
        if (may_add_item(branch))
            stepper_add(stepper, &next);
        return;
    }
    const struct object_rule *object = &branch->rule->object;
    struct object_needs needs = find_needs(stepper, branch);
    size_t first = 0;
    while (first < object->count && !may_come_next(stepper, branch, needs, first))
        first++;
    if (first == object->count)
        return;
    if (first < object->named_count ||
        string_rule_is_endless(object->members[first].key->string, 0))
        next.may_dead_end = false;
    stepper_add(stepper, &next);
}

static bool may_close(const struct stepper *stepper, const struct branch *branch)
{
    return (branch->phase == PHASE_OPENED || branch->phase == PHASE_VALUE) &&
           branch->count >= branch->rule->size.min &&
           (branch->rule->kind == RULE_ARRAY || find_needs(stepper, branch).required == 0);
}

/* A model may leave no gap before a colon or a comma, and none after the root value. */
static bool gap_may_grow(const struct stepper *stepper, const struct branch *branch)
{
    unsigned char byte = stepper_byte(stepper);
    if (branch->phase == PHASE_KEY || branch->phase == PHASE_DONE || byte == '\r' ||
        (branch->phase == PHASE_VALUE && !may_close(stepper, branch)))
        return false;
    if (byte == '\n')
        return branch->blanks == 0 && branch->newlines < GRAMMAR_NEWLINES_MAX;
    if (branch->newlines > 0)
        return branch->blanks < GRAMMAR_INDENT_MAX;
    return branch->blanks == 0 && byte == ' ';
}

static void step_gap(struct stepper *stepper, struct branch branch)
{
    if (stepper->grammar->generates) {
        if (!gap_may_grow(stepper, &branch))
            return;
        if (stepper_byte(stepper) == '\n')
            branch.newlines++;
        else
            branch.blanks++;
    }
    branch.may_dead_end = false; /* a completion was found at the comma */
    stepper_add(stepper, &branch);
}

static void step_container(struct stepper *stepper, const struct branch *branch)
{
    unsigned char byte = stepper_byte(stepper);
    bool is_array = branch->rule->kind == RULE_ARRAY;
    if (byte == (is_array ? ']' : '}')) {
        if (may_close(stepper, branch))
            stepper_resume(stepper, branch->resume);
    } else if (branch->phase == PHASE_VALUE) {
        if (byte == ',' && branch->newlines == 0 && branch->blanks == 0)
            step_comma(stepper, branch);
    } else if (branch->phase == PHASE_KEY) {
        if (byte == ':')
            step_colon(stepper, branch);
    } else if (branch->phase == PHASE_COLON) {
        begin_member_value(stepper, branch);
    } else if (is_array) {
        begin_item(stepper, branch);
    } else if (byte == '"') {
        begin_key(stepper, branch);
    }
}

static const struct branch done = {.phase = PHASE_DONE};

static void step_structure(struct stepper *stepper, const struct schema *root,
                           const struct branch *branch)
{
    if (json_is_blank(stepper_byte(stepper)))
        step_gap(stepper, *branch);
    else if (branch->phase == PHASE_ROOT)
        begin_value(stepper, root, done, false);
    else if (branch->phase != PHASE_DONE)
        step_container(stepper, branch);
}

struct branches step_start(struct stepper *stepper)
{
    const struct grammar *grammar = stepper->grammar;
    if (grammar->root)
        stepper_add(stepper, &(struct branch){.phase = PHASE_ROOT});
    else
        scalar_begin_text(stepper, grammar->text, stepper_share(stepper, &done, sizeof done));
    return stepper_collect(stepper);
}

struct branches step_byte(struct stepper *stepper, struct branches before, struct span text)
{
    stepper->text = text;
    stepper->used_text = false;
    const struct schema *root = stepper->grammar->root;
    for (size_t i = 0; i < before.count; i++) {
        const struct branch *branch = &before.items[i];
        if (branch->phase >= PHASE_WORD)
            scalar_step(stepper, branch);
        else if (root)
            step_structure(stepper, root, branch);
    }
    return stepper_collect(stepper);
}

static void add_bytes(struct byte_set *set, const char *bytes)
{
    for (; *bytes; bytes++)
        set->words[*bytes / 64] |= 1ULL << *bytes % 64;
}

static void add_first_bytes(struct byte_set *set, const struct automaton_state *state)
{
    for (size_t i = 0; i < state->edge_count; i++) {
        struct character_range range = state->edges[i].range;
        for (uint32_t word = range.first / 64; word < 2 && word <= range.last / 64; word++)
            set->words[word] |= UINT64_MAX << (size_max(range.first, 64UL * word) % 64) &
                                UINT64_MAX >> (63 - size_min(range.last, 64UL * word + 63) % 64);
        if (range.last >= 0x80)
            set->words[0xC0 / 64] = UINT64_MAX;
    }
}

struct byte_set step_candidates(struct branches branches)
{
    struct byte_set set = {0};
    bool is_quoted = false, is_bare = false;
    for (size_t i = 0; i < branches.count; i++) {
        const struct branch *branch = &branches.items[i];
        if (character_is_partial(&branch->reader))
            return (struct byte_set){{UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX}};
        is_quoted |= branch->phase == PHASE_STRING;
        if (branch_is_between_characters(branch))
            add_first_bytes(&set, &branch->rule->string->automaton->states[branch->state]);
        else
            is_bare = true;
    }
    add_bytes(&set, is_bare ? " \t\r\n{}[]:,\"0123456789+-.Etruefalsn" : is_quoted ? "\"\\" : "");
    return set;
}
