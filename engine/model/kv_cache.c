#include "engine/model/kv_cache.h"

/* The bytes of one head's keys or values in a chunk. A quantized chunk has its scales last. */
static size_t chunk_size(const struct block *block, enum cache_type type)
{
    size_t elements = ATTENTION_CHUNK * block->shape->head_size;
    if (type == CACHE_F16)
        return elements * sizeof(uint16_t);
    return elements + elements / QUANT_GROUP * sizeof(uint16_t);
}

size_t kv_cache_position_size(const struct block *block, const struct sequence_config *config)
{
    size_t both = chunk_size(block, config->key_type) + chunk_size(block, config->value_type);
    return block->shape->kv_heads * both / ATTENTION_CHUNK;
}

/* A batch is written before any of it attends, so a ring holds the window and one batch. */
static size_t ring_positions(const struct block *block, const struct sequence_config *config)
{
    return size_round_up(block->shape->window - 1 + config->batch, ATTENTION_CHUNK);
}

struct state_layout kv_cache_layout(const struct block *block, const struct sequence_config *config)
{
    size_t size = kv_cache_position_size(block, config), past = block->shape->window - 1;
    size_t ring = ring_positions(block, config), saved = size_round_up(past, KEY_BLOCK) + KEY_BLOCK;
    if (ring + CHECKPOINTS_MAX * saved >= config->capacity)
        return (struct state_layout){ATTENTION_CHUNK * size, .undo_limit = CONTEXT_MAX};
    return (struct state_layout){0, ring * size, saved * size, ring - past};
}

static enum cache_type type_of(struct kv_head head)
{
    return head.side == KV_KEYS ? head.state->config->key_type : head.state->config->value_type;
}

static void *chunk_at(struct kv_head head, size_t chunk)
{
    const struct block_state *state = head.state;
    size_t keys = chunk_size(state->block, state->config->key_type);
    size_t both = keys + chunk_size(state->block, state->config->value_type);
    size_t offset = head.index * both + (head.side == KV_VALUES ? keys : 0);
    if (state->layout.fixed_size == 0)
        return state->chunks + chunk * state->chunk_stride + offset;
    size_t slot = chunk % (ring_positions(state->block, state->config) / ATTENTION_CHUNK);
    return state->fixed + slot * state->block->shape->kv_heads * both + offset;
}

static uint16_t *scales_of(int8_t *chunk, size_t head_size)
{
    return (void *)(chunk + ATTENTION_CHUNK * head_size);
}

/* KEY_BLOCK positions are contiguous in both keys and values. */
static size_t copy_key_block(struct kv_head head, size_t position, uint8_t *saved, bool restore)
{
    size_t size = head.state->block->shape->head_size;
    size_t first = position % ATTENTION_CHUNK * size, count = KEY_BLOCK * size;
    void *chunk = chunk_at(head, position / ATTENTION_CHUNK);
    if (type_of(head) == CACHE_F16)
        return state_copy_bytes((uint16_t *)chunk + first, saved, count * sizeof(uint16_t),
                                restore);
    return state_copy_bytes((int8_t *)chunk + first, saved, count, restore) +
           state_copy_bytes(scales_of(chunk, size) + first / QUANT_GROUP, saved + count,
                            count / QUANT_GROUP * sizeof(uint16_t), restore);
}

size_t kv_cache_copy(const struct block_state *state, size_t length, uint8_t *checkpoint,
                     bool restore)
{
    const struct layer_shape *shape = state->block->shape;
    size_t first = length - size_min(length, shape->window - 1), used = 0;
    for (size_t i = 0; i < shape->kv_heads * KV_SIDES; i++) {
        struct kv_head head = {state, i / KV_SIDES, i % KV_SIDES};
        for (size_t at = first - first % KEY_BLOCK; at < length; at += KEY_BLOCK)
            used += copy_key_block(head, at, checkpoint + used, restore);
    }
    return used;
}

/* Where a position's elements are in a chunk that has `size` of them for each position. */
struct kv_placement {
    size_t start, step;
};

static struct kv_placement place(enum kv_side side, size_t position, size_t size)
{
    size_t within = position % ATTENTION_CHUNK;
    if (side == KV_VALUES)
        return (struct kv_placement){within * size, 1};
    return (struct kv_placement){(within - within % KEY_BLOCK) * size + within % KEY_BLOCK,
                                 KEY_BLOCK};
}

static void store_halves(const struct kernels *kernels, uint16_t *out, size_t step,
                         const float *elements, size_t count)
{
    if (step == 1) {
        kernels->narrow(elements, count, out);
        return;
    }
    for (size_t first = 0; first < count; first += SUM_LANES) {
        uint16_t halves[SUM_LANES];
        kernels->narrow(elements + first, SUM_LANES, halves);
        for (size_t i = 0; i < SUM_LANES; i++)
            out[(first + i) * step] = halves[i];
    }
}

static void store_group(const struct kernels *kernels, int8_t *out, size_t step, uint16_t *scale,
                        const float *elements)
{
    struct activation_group group;
    kernels->quantize(elements, QUANT_GROUP, &group, 1);
    for (size_t i = 0; i < QUANT_GROUP; i++)
        out[i * step] = group.values[i];
    uint16_t halves[SUM_LANES];
    kernels->narrow((const float[SUM_LANES]){group.scale}, SUM_LANES, halves);
    *scale = halves[0];
}

void kv_cache_store(struct kv_head head, const struct kernels *kernels, size_t position,
                    size_t first, const float *elements, size_t count)
{
    size_t head_size = head.state->block->shape->head_size;
    void *chunk = chunk_at(head, position / ATTENTION_CHUNK);
    struct kv_placement at = place(head.side, position, head_size);
    if (type_of(head) == CACHE_F16) {
        store_halves(kernels, (uint16_t *)chunk + at.start + first * at.step, at.step, elements,
                     count);
        return;
    }
    uint16_t *scales =
        scales_of(chunk, head_size) + place(head.side, position, head_size / QUANT_GROUP).start;
    for (size_t i = first; i < first + count; i += QUANT_GROUP)
        store_group(kernels, (int8_t *)chunk + at.start + i * at.step, at.step,
                    &scales[i / QUANT_GROUP * at.step], elements + (i - first));
}

struct cached_chunk kv_cache_chunk(struct kv_head head, size_t chunk, uint16_t *scratch)
{
    void *stored = chunk_at(head, chunk);
    if (type_of(head) == CACHE_F16)
        return (struct cached_chunk){.elements = stored};
    return (struct cached_chunk){stored, scales_of(stored, head.state->block->shape->head_size),
                                 scratch};
}
