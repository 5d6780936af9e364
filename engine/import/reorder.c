#include "engine/import/reorder.h"

#include "engine/model/architecture.h"

bool reorder_read_sizes(const struct metadata *metadata, struct reorder_sizes *sizes,
                        struct error *error)
{
    const struct architecture *a = architecture_of(metadata, error);
    return a &&
           (a->rope_neox ||
            metadata_get_u32(metadata, architecture_key(a, "attention.key_length").text,
                             &sizes->head_size, error)) &&
           metadata_get_u32(metadata, architecture_key(a, "ssm.group_count").text,
                            &sizes->key_heads, error) &&
           metadata_get_u32(metadata, architecture_key(a, "ssm.time_step_rank").text,
                            &sizes->value_heads, error);
}

static struct reorder reorder_value_heads(const struct reorder_sizes *sizes,
                                          const struct tensor *tensor)
{
    static const struct {
        const char *role;
        bool has_keys;   /* the heads of all queries and all keys come first */
        bool in_columns; /* the heads divide each row, not the whole tensor */
    } roles[] = {
        {".attn_qkv.", .has_keys = true},
        {".ssm_conv1d.", .has_keys = true},
        {".ssm_out.weight", .in_columns = true},
        {.role = ".attn_gate."},
        {.role = ".ssm_a"}, /* and ssm_alpha */
        {.role = ".ssm_beta."},
        {.role = ".ssm_dt."},
    };
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (!strstr(tensor->name, roles[i].role))
            continue;
        size_t fixed = roles[i].has_keys ? 2 * (size_t)sizes->key_heads : 0;
        size_t period = roles[i].in_columns ? tensor->dims[0] : tensor_weights(tensor);
        return (struct reorder){period / (fixed + sizes->value_heads), fixed, sizes->value_heads,
                                sizes->key_heads};
    }
    return (struct reorder){0};
}

struct reorder reorder_of(const struct reorder_sizes *sizes, const struct tensor *tensor)
{
    if (sizes->value_heads > 0)
        return reorder_value_heads(sizes, tensor);
    if (sizes->head_size == 0 ||
        !(strstr(tensor->name, ".attn_q.") || strstr(tensor->name, ".attn_k.")))
        return (struct reorder){0};
    size_t row = tensor->dims[1] > 1 ? tensor->dims[0] : 1; /* a bias has one weight for each */
    return (struct reorder){row, .moved = sizes->head_size, .groups = 2};
}

size_t reorder_source(struct reorder reorder, size_t place, size_t *length)
{
    if (reorder.unit == 0)
        return place;
    *length = size_min(*length, reorder.unit - place % reorder.unit);
    size_t unit = place / reorder.unit % (reorder.fixed + reorder.moved);
    if (unit < reorder.fixed)
        return place;
    size_t to = unit - reorder.fixed;
    size_t from = to % reorder.groups * (reorder.moved / reorder.groups) + to / reorder.groups;
    return place - to * reorder.unit + from * reorder.unit;
}
