/* Buffers in global memory, LDS and registers, and single accesses to them. */
#include "ir/kernel.h"

#include <inttypes.h>
#include <math.h>

enum { WIDEST_BYTES = 16, MAX_REGISTER_ELEMENTS = 1024 };

static struct ckj_memory no_buffer = {.builder = &ckj_no_builder, .name = "", .type = CKJ_F32};

static bool can_hold(ckj_builder *b, const char *name, ckj_type type)
{
    if (ckj_type_bits(type) < 8)
        ckj_refuse(b, "%.80s: a buffer's elements must be of a type of 8 bits or more",
                   name ? name : "");
    return !ckj_failed(b);
}

static ckj_buffer add_buffer(ckj_builder *b, struct ckj_memory buffer)
{
    if (!ckj_failed(b) && b->buffer_count == CKJ_MAX_BUFFERS)
        ckj_refuse(b, "%s: a kernel has at most %d buffers", buffer.name, CKJ_MAX_BUFFERS);
    if (ckj_failed(b))
        return &no_buffer;
    buffer.builder = b;
    buffer.name = ckj_format(b, "%s", buffer.name);
    buffer.id = b->buffer_count++;
    return b->buffers[buffer.id] = ckj_keep(b, &buffer, sizeof buffer);
}

ckj_buffer ckj_global(ckj_builder *b, const char *name, ckj_type type, int align)
{
    if (!can_hold(b, name, type))
        return &no_buffer;
    align = (int)max64(align, ckj_type_bytes(type));
    ckj_declare(b, name, (ckj_param){.kind = CKJ_PARAM_BUFFER, .multiple = align});
    return add_buffer(b, (struct ckj_memory){.name = name, .type = type, .align = align});
}

ckj_buffer ckj_with_policy(ckj_buffer global, ckj_cache_policy policy)
{
    if (global && (global->space != CKJ_GLOBAL || (unsigned)policy >= CKJ_CACHE_POLICIES))
        ckj_refuse(global->builder, "ckj_with_policy: %s is not global, or the policy is unknown",
                   global->name);
    if (!global || ckj_failed(global->builder))
        return &no_buffer;
    ckj_buffer alias = ckj_keep(global->builder, global, sizeof *global);
    alias->policy = policy;
    return alias;
}

ckj_buffer ckj_lds(ckj_builder *b, const char *name, ckj_type type, int64_t count, bool swizzle)
{
    if (!ckj_check_name(b, name) || !can_hold(b, name, type))
        return &no_buffer;
    if (count < 1 || count > b->family->lds_bytes / ckj_type_bytes(type))
        ckj_refuse(b, "%s: %" PRId64 " of %s do not fit the %d KiB of LDS that %s has", name, count,
                   ckj_types[type].name, b->family->lds_bytes / 1024, b->target->name);
    return add_buffer(b, (struct ckj_memory){.name = name,
                                             .space = CKJ_LDS,
                                             .type = type,
                                             .align = WIDEST_BYTES,
                                             .count = count,
                                             .wants_swizzle = swizzle,
                                             .start = -1});
}

ckj_buffer ckj_registers(ckj_builder *b, ckj_type type, int count)
{
    if (count < 1 || count > MAX_REGISTER_ELEMENTS)
        ckj_refuse(b, "ckj_registers: %d elements, where 1 to %d are possible", count,
                   MAX_REGISTER_ELEMENTS);
    if (!can_hold(b, "ckj_registers", type))
        return &no_buffer;
    ckj_value *elements = CKJ_NEW(b, ckj_value, count);
    for (int i = 0; i < count; i++)
        elements[i] = ckj_number(b, type, 1, 0);
    return ckj_keep(b,
                    &(struct ckj_memory){.builder = b,
                                         .name = "registers",
                                         .space = CKJ_REGISTERS,
                                         .type = type,
                                         .count = count,
                                         .elements = elements},
                    sizeof(struct ckj_memory));
}

int ckj_widest_access(ckj_buffer buffer, ckj_index offset, int count)
{
    if (buffer->space == CKJ_REGISTERS || ckj_failed(buffer->builder))
        return 1;
    const int bytes = ckj_type_bytes(buffer->type);
    int64_t widest = min64(buffer->align, pow2_factor(offset->multiple, WIDEST_BYTES) * bytes);
    if (buffer->space == CKJ_GLOBAL && widest >= buffer->builder->family->wide_alignment)
        widest = WIDEST_BYTES;
    return (int)min64(count, min64(widest, WIDEST_BYTES) / bytes);
}

/* ---- One access ---- */

/* Both builders are told, since either may be the one that the caller goes on to compile. */
bool ckj_check_owner(const char *operation, ckj_buffer buffer, const char *part, ckj_builder *owner)
{
    if (buffer && buffer->builder == owner)
        return !ckj_failed(owner);
    ckj_refuse(owner, "%s: the buffer is missing, or belongs to another builder", operation);
    if (buffer)
        ckj_refuse(buffer->builder, "%s %s: the %s is missing, or belongs to another builder",
                   operation, buffer->name, part);
    return false;
}

static bool check_access(const char *operation, ckj_buffer buffer, ckj_place *place, int count)
{
    ckj_builder *b = place->offset ? place->offset->builder : NULL;
    place->valid = place->valid ? place->valid : ckj_const(b, 1);
    if (!ckj_check_owner(operation, buffer, "offset", b) ||
        !ckj_check_owner(operation, buffer, "validity", place->valid->builder))
        return false;
    if (!is_pow2(count) || count > CKJ_MAX_VECTOR)
        ckj_refuse(b, "%s %s: a vector width of %d; it must be a power of two, up to %d", operation,
                   buffer->name, count, CKJ_MAX_VECTOR);
    if (ckj_failed(b) || !ckj_check_condition(operation, place->valid))
        return false;
    if (buffer->space != CKJ_GLOBAL && ckj_is(place->valid, 1) &&
        (place->offset->max < 0 || place->offset->min > buffer->count - count))
        ckj_refuse(b, "%s %s: the offset %.200s lies outside its %" PRId64 " elements", operation,
                   buffer->name, ckj_index_text(place->offset), buffer->count);
    return !ckj_failed(b);
}

static ckj_value register_at(ckj_buffer buffer, ckj_index offset)
{
    if (ckj_is_const(offset) && offset->constant >= 0 && offset->constant < buffer->count)
        return buffer->elements[offset->constant];
    ckj_refuse(buffer->builder,
               "an offset into registers must be a constant within them, not %.200s",
               ckj_index_text(offset));
    return &ckj_no_value;
}

static ckj_value where(ckj_index valid, ckj_value x, ckj_value otherwise)
{
    return ckj_ternary(CKJ_SELECT, ckj_value_of(valid, CKJ_BOOL), x, otherwise);
}

ckj_value ckj_load_piece(ckj_buffer buffer, ckj_place place, int count)
{
    ckj_builder *b = buffer->builder;
    if (ckj_is(place.valid, 0))
        return ckj_number(b, buffer->type, count, 0);
    if (buffer->space == CKJ_REGISTERS)
        return where(place.valid, register_at(buffer, place.offset),
                     ckj_number(b, buffer->type, 1, 0));
    return ckj_append(
        b, (ckj_inst){.opcode = CKJ_I_LOAD,
                      .result = ckj_new_value(b, buffer->type, count),
                      .access = {.buffer = buffer, .offset = place.offset, .valid = place.valid}});
}

ckj_value ckj_load_shared(ckj_buffer lds, ckj_index offset, const ckj_shared_read *shared)
{
    ckj_builder *b = lds->builder;
    ckj_value x = ckj_load_piece(lds, (ckj_place){offset, ckj_const(b, 1)},
                                 shared->bytes / ckj_type_bytes(lds->type));
    if (!ckj_failed(b))
        b->last->shared = shared;
    return x;
}

ckj_value ckj_fill_invalid(ckj_value x, ckj_index valid, double fill)
{
    if ((fill == 0 && !signbit(fill)) || ckj_is(valid, 1))
        return x;
    return where(valid, x, ckj_number(x->builder, x->type, 1, fill));
}

static bool has_update(ckj_type type, ckj_update update)
{
    const bool whole = type == CKJ_I32 || type == CKJ_F32 || type == CKJ_F64;
    return update == CKJ_SET || update == CKJ_ACCUMULATE || (update == CKJ_ATOMIC_MAX && whole) ||
           (update == CKJ_ATOMIC_ADD && (whole || type == CKJ_F16 || type == CKJ_BF16));
}

void ckj_store_piece(ckj_buffer buffer, ckj_place place, ckj_value x, ckj_update update)
{
    ckj_builder *b = buffer->builder;
    if (!has_update(buffer->type, update))
        ckj_refuse(b, "store %s: there is no %s for %s", buffer->name,
                   (unsigned)update <= CKJ_ATOMIC_MAX ? ckj_update_names[update] : "such update",
                   ckj_types[buffer->type].name);
    if (ckj_failed(b) || ckj_is(place.valid, 0))
        return;
    if (update == CKJ_ACCUMULATE || (update != CKJ_SET && buffer->space == CKJ_REGISTERS)) {
        ckj_value old = ckj_convert(ckj_load_piece(buffer, place, x->count), x->type);
        x = ckj_binary(update == CKJ_ATOMIC_MAX ? CKJ_MAX : CKJ_ADD, old, x);
        update = CKJ_SET;
    }
    x = ckj_convert(x, buffer->type);
    if (buffer->space == CKJ_REGISTERS) {
        ckj_value element = register_at(buffer, place.offset);
        ckj_overwrite_value(element, where(place.valid, x, element));
        return;
    }
    ckj_append(
        b, (ckj_inst){.opcode = CKJ_I_STORE,
                      .operands = &x,
                      .operand_count = 1,
                      .number = update,
                      .access = {.buffer = buffer, .offset = place.offset, .valid = place.valid}});
}

/* ---- Consecutive elements ---- */

ckj_value ckj_load_or(ckj_buffer buffer, ckj_place place, int count, double fill)
{
    if (!check_access("load", buffer, &place, count))
        return &ckj_no_value;
    const int width = ckj_widest_access(buffer, place.offset, count);
    ckj_value pieces[CKJ_MAX_VECTOR];
    for (int at = 0; at < count; at += width)
        pieces[at / width] =
            ckj_load_piece(buffer, (ckj_place){ckj_addi(place.offset, at), place.valid}, width);
    return ckj_fill_invalid(ckj_pick(pieces, count / width, NULL, count), place.valid, fill);
}

ckj_value ckj_load(ckj_buffer buffer, ckj_place place, int count)
{
    return ckj_load_or(buffer, place, count, 0);
}

void ckj_store(ckj_buffer buffer, ckj_place place, ckj_value x, ckj_update update)
{
    if (!ckj_check_owner("store", buffer, "value", x ? x->builder : NULL) ||
        !check_access("store", buffer, &place, x->count))
        return;
    const int width = ckj_widest_access(buffer, place.offset, x->count);
    for (int at = 0; at < x->count; at += width)
        ckj_store_piece(buffer, (ckj_place){ckj_addi(place.offset, at), place.valid},
                        ckj_extract(x, at, width), update);
}

/* ---- Direct copies ---- */

static void check_copy(ckj_buffer lds, ckj_index offset, ckj_buffer global, ckj_index from,
                       int count)
{
    ckj_builder *b = lds->builder;
    const int bytes = count * ckj_type_bytes(lds->type);
    if (!ckj_check_owner("copy from", global, "LDS", b))
        return;
    if (lds->space != CKJ_LDS || global->space != CKJ_GLOBAL || lds->type != global->type)
        ckj_refuse(b, "copy to %s: it takes LDS and a global buffer of one type", lds->name);
    else if (!(b->family->direct_bytes & bytes))
        ckj_refuse(b, "copy to %s: %s has no direct copy to LDS of %d bytes a lane", lds->name,
                   b->target->name, bytes);
    else if (ckj_widest_access(global, from, count) < count ||
             ckj_widest_access(lds, offset, count) < count)
        ckj_refuse(b, "copy to %s: its addresses are not aligned for %d bytes a lane", lds->name,
                   bytes);
    else if (!b->family->direct_scatters &&
             ckj_sub(offset, ckj_muli(b->lane, count))->depends & CKJ_ON_LANE)
        ckj_refuse(b,
                   "copy to %s: on %s a wave's lanes must write one after another, not at %.200s",
                   lds->name, b->target->name, ckj_index_text(offset));
}

void ckj_copy_to_lds(ckj_buffer lds, ckj_index offset, ckj_buffer global, ckj_place place,
                     int count)
{
    ckj_place to = {offset, NULL};
    if (!check_access("copy to", lds, &to, count) ||
        !check_access("copy from", global, &place, count))
        return;
    check_copy(lds, offset, global, place.offset, count);
    ckj_append(
        lds->builder,
        (ckj_inst){.opcode = CKJ_I_COPY,
                   .number = count,
                   .access = {.buffer = global, .offset = place.offset, .valid = place.valid},
                   .lds = {.buffer = lds, .offset = offset}});
}

void ckj_await(ckj_buffer lds)
{
    if (lds && lds->space != CKJ_LDS)
        ckj_refuse(lds->builder, "ckj_await: %s is not in LDS", lds->name);
    if (lds)
        ckj_append(lds->builder, (ckj_inst){.opcode = CKJ_I_AWAIT, .lds = {.buffer = lds}});
}
