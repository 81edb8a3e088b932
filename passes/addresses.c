/* Splits each offset by how its terms vary, so that a hot loop does no vector address arithmetic:
 *
 *   base       the same for the wave, in 64 bits: a tile's corner
 *   scalar     the same for the wave, in 32 bits: the progress along K
 *   offset     the lane's own, computed before the loop
 *   immediate  a constant within the instruction
 *
 * Where the last three provably stay below 2 GiB, the access goes through a buffer resource, whose
 * range check does the masking: an invalid lane gets an offset past the range, and an invalid wave
 * gets an empty range. That is right whether or not the chip counts the scalar part in its check.
 * Otherwise it goes through a plain pointer, so a tensor may be of any size. */
#include "passes/pass.h"

enum { LDS_IMMEDIATES = 1 << 16, POINTER_IMMEDIATES = 1 << 23 };

static ckj_index byte_offset(const ckj_access *access)
{
    return ckj_muli(access->offset, ckj_type_bytes(access->buffer->type));
}

/* The part of an offset's constant that an instruction with this many immediates can hold. */
static int64_t immediate_of(ckj_index offset, int64_t immediates)
{
    return max64(ckj_constant_part(offset), 0) % immediates;
}

static void split_lds(ckj_access *access)
{
    if (access->buffer->start < 0)
        ckj_refuse(access->buffer->builder, "%s needs the place pass", access->buffer->name);
    ckj_index address = ckj_addi(byte_offset(access), access->buffer->start);
    access->base = ckj_const(address->builder, 0);
    access->immediate = immediate_of(address, LDS_IMMEDIATES);
    access->offset = ckj_addi(address, -access->immediate);
}

/* The conjuncts of a condition that depend on the lane, or those that do not. */
static ckj_index conjuncts(ckj_index condition, bool of_lanes)
{
    if (condition->op == CKJ_X_AND)
        return ckj_and(conjuncts(condition->operand[0], of_lanes),
                       conjuncts(condition->operand[1], of_lanes));
    return !!(condition->depends & CKJ_ON_LANE) == of_lanes ? condition
                                                            : ckj_const(condition->builder, 1);
}

typedef struct {
    ckj_index base, scalar, offset;
    int64_t room; /* the bytes of a resource's range that are not spoken for */
} parts;

/* Moves `terms` from the base into `part` if there is room. The part stays non-negative. */
static bool take(parts *p, ckj_index *part, ckj_index terms)
{
    const int64_t shift = min64(terms->min, 0);
    if (terms->min <= -p->room || terms->max >= p->room + shift)
        return false;
    terms = ckj_addi(terms, -shift);
    p->room -= terms->max;
    p->base = ckj_sub(p->base, terms);
    *part = ckj_add(*part, terms);
    return true;
}

/* Multiples of a bare parameter: the steps between the rows of a tile. */
static ckj_index row_steps(ckj_index x)
{
    ckj_sum all, steps;
    ckj_sum_of(&all, x);
    ckj_sum_start(&steps, x->builder, 0);
    for (const ckj_addend *a = all.addends; a < all.addends + all.count; a++)
        if (a->atom->op == CKJ_X_SYMBOL && ckj_is_of_params(a->atom))
            ckj_sum_add(&steps, a->factor, a->atom);
    return ckj_intern_sum(&steps);
}

/* c min(a, b) = min(c a, c b), which lets the loop count in bytes. */
static ckj_index scaled_within(ckj_index x)
{
    if (x->count != 1 || x->addends->atom->op != CKJ_X_MIN || x->addends->factor < 0)
        return x;
    const ckj_addend term = *x->addends;
    return ckj_addi(ckj_min(ckj_muli(term.atom->operand[0], term.factor),
                            ckj_muli(term.atom->operand[1], term.factor)),
                    x->constant);
}

/* Whatever differs among the accesses of a tile leaves the base, so that they share a resource. */
static bool split_for_resource(ckj_builder *b, ckj_inst *inst)
{
    ckj_access *access = &inst->access;
    const int64_t immediates = b->family->buffer_immediate + 1;
    parts p = {byte_offset(access), ckj_const(b, 0), ckj_const(b, 0), CKJ_RESOURCE_BYTES - 16};
    if (!take(&p, &p.offset, ckj_terms_on(p.base, CKJ_ON_LANE)))
        return false;
    take(&p, &p.offset, ckj_terms_on(p.base, CKJ_ON_WAVE));
    take(&p, &p.offset, row_steps(p.base));
    /* LLVM miscompiles wide stores whose scalar offset is a register. */
    if (inst->opcode != CKJ_I_STORE)
        take(&p, &p.scalar, ckj_terms_on(p.base, CKJ_ON_LOOP));
    take(&p, &p.offset, ckj_const(b, max64(ckj_constant_part(p.base), 0)));

    /* A copy's immediate would move its LDS address too, so its scalar part stands in. */
    const bool copies = inst->opcode == CKJ_I_COPY;
    int64_t immediate = immediate_of(p.offset, immediates);
    if (immediate > p.offset->min || (copies && ckj_is(p.scalar, 0)))
        immediate = 0;
    p.offset = ckj_addi(p.offset, -immediate);
    *access = (ckj_access){
        .buffer = access->buffer,
        .base = p.base,
        .scalar = ckj_addi(scaled_within(p.scalar), copies ? immediate : 0),
        .offset = ckj_select(conjuncts(access->valid, true), p.offset, ckj_const(b, INT32_MIN)),
        .immediate = copies ? 0 : immediate,
        .valid = ckj_const(b, 1),
        .enabled = conjuncts(access->valid, false)};
    return true;
}

static void split_for_pointer(ckj_access *access)
{
    ckj_index rest = byte_offset(access);
    access->immediate = immediate_of(rest, POINTER_IMMEDIATES);
    access->offset = ckj_terms_on(rest, CKJ_ON_LANE | CKJ_ON_WAVE);
    rest = ckj_addi(ckj_sub(rest, access->offset), -access->immediate);
    access->scalar = ckj_terms_on(rest, CKJ_ON_LOOP);
    access->base = ckj_sub(rest, access->scalar);
}

/* A copy that is too far-flung for a resource goes through registers instead. */
static void copy_by_hand(ckj_builder *b, ckj_inst *copy)
{
    const ckj_place from = {copy->access.offset, copy->access.valid};
    ckj_value x = ckj_load_piece(copy->access.buffer, from, (int)copy->number);
    if (!ckj_failed(b) && b->last->opcode == CKJ_I_LOAD)
        split_for_pointer(&b->last->access);
    ckj_store_piece(copy->lds.buffer, (ckj_place){copy->lds.offset, ckj_const(b, 1)}, x, CKJ_SET);
    if (!ckj_failed(b))
        split_lds(&b->last->access);
    ckj_remove(b, copy);
}

static void visit(ckj_builder *b, ckj_inst *inst, void *user)
{
    (void)user;
    if (inst->access.base)
        ckj_refuse(b, "%s: its address is split already", ckj_opcode_names[inst->opcode]);
    if (ckj_unit_of(inst) == CKJ_UNIT_LDS)
        split_lds(&inst->access);
    if (ckj_unit_of(inst) != CKJ_UNIT_MEMORY)
        return;
    const bool atomic = inst->opcode == CKJ_I_STORE && inst->number != CKJ_SET;
    const bool has_resources = b->family->buffer_word;
    if (!has_resources || atomic || !split_for_resource(b, inst)) {
        if (inst->opcode == CKJ_I_COPY && has_resources) {
            copy_by_hand(b, inst);
            return;
        }
        split_for_pointer(&inst->access);
    }
    if (inst->opcode == CKJ_I_COPY)
        split_lds(&inst->lds);
}

void ckj_split_addresses(ckj_builder *b)
{
    ckj_each_inst(b, visit, NULL);
}
