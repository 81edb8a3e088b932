/* Reads loads, stores and copies. The builder has no calls for addresses that are already split, so
 * what the emitter assumes of those is checked here. */
#include "ir/parse.h"

enum { WIDEST_BYTES = 16 };

ckj_buffer parse_buffer(parser *p)
{
    const parse_word word = parse_name(p, "a buffer");
    ckj_buffer buffer = parse_look_up(p, word.text)->buffer;
    if (!buffer)
        ckj_refuse(p->builder, "there is no buffer named '%s'", word.text);
    return buffer;
}

/* A size may be named "base", so it is the comma that tells. */
static bool has_parts(const parser *p)
{
    int depth = 0;
    for (const char *at = p->at; at < p->end && *at != ']'; at++) {
        depth += (*at == '(') - (*at == ')');
        if (*at == ',' && depth == 0)
            return true;
    }
    return false;
}

static void read_parts(parser *p, ckj_access *access)
{
    parse_expect(p, "base");
    access->base = parse_index(p);
    parse_expect(p, ",");
    if (access->buffer->space == CKJ_GLOBAL) {
        parse_expect(p, "scalar");
        access->scalar = parse_index(p);
        parse_expect(p, ",");
    }
    parse_expect(p, "offset");
    access->offset = parse_index(p);
    parse_expect(p, ",");
    parse_expect(p, "immediate");
    access->immediate = parse_number(p, "an immediate", 0, INT32_MAX);
}

static ckj_index read_condition(parser *p, const char *keyword, ckj_index otherwise)
{
    if (!parse_accept(p, keyword))
        return otherwise;
    ckj_index condition = parse_index(p);
    ckj_check_condition(keyword, condition);
    return condition;
}

/* False after an error, when the access must not be looked at. */
static bool read_access(parser *p, ckj_access *access)
{
    *access = (ckj_access){.buffer = parse_buffer(p)};
    parse_expect(p, "[");
    if (!access->buffer)
        return false;
    if (has_parts(p))
        read_parts(p, access);
    else
        access->offset = parse_index(p);
    parse_expect(p, "]");
    access->valid = read_condition(p, "if", ckj_const(p->builder, 1));
    access->enabled = read_condition(p, "resource", NULL);
    if (access->enabled && (!access->scalar || !p->builder->family->buffer_word))
        ckj_refuse(p->builder, "a resource takes a split global address, and an AMD target");
    if (parse_accept(p, "policy"))
        access->buffer = ckj_with_policy(
            access->buffer, parse_choice(p, "a policy", ckj_policy_names, CKJ_CACHE_POLICIES));
    return !ckj_failed(p->builder);
}

/* Gives the instruction that was just built its whole access. */
static void complete(ckj_builder *b, ckj_access access)
{
    if (ckj_failed(b))
        return;
    b->last->access = access;
    if (ckj_access_bytes(b->last) > WIDEST_BYTES)
        ckj_refuse(b, "%s %s: one access moves at most %d bytes, not %d",
                   ckj_opcode_names[b->last->opcode], access.buffer->name, WIDEST_BYTES,
                   ckj_access_bytes(b->last));
}

static ckj_place unmasked(ckj_builder *b, const ckj_access *access)
{
    return (ckj_place){access->offset, ckj_const(b, 1)};
}

static const ckj_shared_read *read_sharing(parser *p, const ckj_access *access)
{
    const ckj_family *family = p->builder->family;
    const ckj_shared_read *const reads[] = {family->matrix_read, family->transposing_read};
    if (access->buffer->space != CKJ_LDS || !ckj_is(access->valid, 1))
        ckj_refuse(p->builder, "only an unmasked load from LDS can be shared");
    for (size_t i = 0; i < COUNT_OF(reads); i++)
        if (reads[i] && parse_accept(p, reads[i]->name))
            return reads[i];
    parse_expected(p, "a shared read that the target has");
    return NULL;
}

ckj_value parse_load(parser *p, int count)
{
    ckj_access access;
    if (!read_access(p, &access))
        return &ckj_no_value;
    const ckj_shared_read *shared = parse_accept(p, "shared") ? read_sharing(p, &access) : NULL;
    ckj_value x = shared ? ckj_load_shared(access.buffer, access.offset, shared)
                         : ckj_load_piece(access.buffer, unmasked(p->builder, &access), count);
    complete(p->builder, access);
    return x;
}

void parse_store(parser *p)
{
    ckj_builder *b = p->builder;
    const ckj_update update = parse_choice(p, "an update", ckj_update_names, CKJ_ATOMIC_MAX + 1);
    if (update == CKJ_ACCUMULATE)
        ckj_refuse(b, "store add is written as a load, an addition and a store");
    ckj_access access;
    if (!read_access(p, &access))
        return;
    if (update != CKJ_SET && access.enabled)
        ckj_refuse(b, "an atomic cannot go through a resource");
    parse_expect(p, ",");
    ckj_store_piece(access.buffer, unmasked(b, &access), parse_operand(p), update);
    complete(b, access);
}

static void copy_split(ckj_builder *b, int count, ckj_access from, ckj_access to)
{
    const int bytes = count * ckj_type_bytes(from.buffer->type);
    if (!from.scalar || !to.base || to.scalar || !from.enabled != !b->family->buffer_word)
        ckj_refuse(b, "copy: both addresses must be split, from global memory to LDS, and on an "
                      "AMD target it takes a resource");
    if (!is_pow2(bytes) || !(b->family->direct_bytes & bytes))
        ckj_refuse(b, "copy: %s has no direct copy of %d bytes a lane", b->target->name, bytes);
    to.valid = NULL;
    ckj_append(b, (ckj_inst){.opcode = CKJ_I_COPY, .number = count, .access = from, .lds = to});
}

void parse_copy(parser *p)
{
    const int count = (int)parse_number(p, "a count of elements", 1, WIDEST_BYTES);
    ckj_access from, to;
    if (!read_access(p, &from))
        return;
    parse_expect(p, "to");
    if (!read_access(p, &to))
        return;
    if (!ckj_is(to.valid, 1))
        ckj_refuse(p->builder, "copy: only its source can be masked");
    if (from.base || to.base)
        copy_split(p->builder, count, from, to);
    else
        ckj_copy_to_lds(to.buffer, to.offset, from.buffer, (ckj_place){from.offset, from.valid},
                        count);
}
