/* Finds and builds matrix instructions. */
#include "ir/kernel.h"

ckj_matrix_op ckj_matrix_find(ckj_builder *b, ckj_type a_type, ckj_type b_type, int edge)
{
    if (ckj_failed(b))
        return NULL;
    const bool known = ckj_type_bits(a_type) >= 8 && ckj_type_bits(b_type) >= 8;
    const ckj_mma *mma = known ? ckj_target_mma_for(b->target, a_type, b_type, edge, 0) : NULL;
    if (!mma)
        ckj_refuse(b, "ckj_matrix_find: %s has no %dx%d matrix instruction for %s times %s",
                   b->target->name, edge, edge, known ? ckj_types[a_type].name : "this type",
                   known ? ckj_types[b_type].name : "that");
    return mma;
}

int ckj_matrix_depth(ckj_matrix_op op)
{
    return op ? op->k : 1;
}

static void check_operand(const ckj_mma *mma, const char *name, ckj_value x, ckj_type type,
                          int count)
{
    if (ckj_types[type].bits == 4) {
        type = CKJ_U8;
        count /= 2;
    }
    if (x->type != type || x->count != count)
        ckj_refuse(x->builder, "multiply: %s takes %d of %s for %s, not %d of %s", mma->intrinsic,
                   count, ckj_types[type].name, name, x->count, ckj_types[x->type].name);
}

/* Returns the operands' builder, or NULL after an error. */
static ckj_builder *check_operands(const ckj_mma *mma, const ckj_value *operands, int count)
{
    ckj_builder *b = ckj_builder_of_values("multiply", operands, count);
    if (b && (!ckj_target_has(b->target, mma) ||
              (count != 3 && (count != 5 || mma->form != CKJ_MMA_MFMA_SCALED))))
        ckj_refuse(b, "multiply: %s has no such instruction with %d operands", b->target->name,
                   count);
    if (ckj_failed(b))
        return NULL;
    check_operand(mma, "A", operands[0], mma->a_type, ckj_fragment_elements(mma->a));
    check_operand(mma, "B", operands[1], mma->b_type, ckj_fragment_elements(mma->b));
    check_operand(mma, "C", operands[2], mma->c_type, ckj_fragment_elements(mma->c));
    for (int i = 3; i < count; i++)
        check_operand(mma, "a scale", operands[i], CKJ_E8M0, 1);
    return ckj_failed(b) ? NULL : b;
}

ckj_value ckj_multiply_all(const ckj_mma *mma, const ckj_value *operands, int count)
{
    ckj_builder *b = check_operands(mma, operands, count);
    if (!b)
        return &ckj_no_value;
    return ckj_append(b, (ckj_inst){.opcode = CKJ_I_MULTIPLY,
                                    .result = ckj_new_value(b, mma->c_type, operands[2]->count),
                                    .operands = (ckj_value *)operands,
                                    .operand_count = count,
                                    .mma = mma});
}

ckj_value ckj_multiply_flushing(ckj_matrix_op op, ckj_value a, ckj_value b, ckj_value c)
{
    return ckj_multiply_all(op, (ckj_value[]){a, b, c}, 3);
}

const ckj_mma *ckj_find_exact_mma(const ckj_target *target, const ckj_mma *mma)
{
    if (!target->family->flushes_subnormals || ckj_types[mma->a_type].bits != 16)
        return NULL;
    return ckj_target_mma_for(target, CKJ_F32, CKJ_F32, mma->m, 0);
}

/* The f32 instruction takes one element from each lane and has the same layout of C, so one
 * instruction for each element of the fragments computes the same products. */
ckj_value ckj_multiply(ckj_matrix_op op, ckj_value a, ckj_value b, ckj_value c)
{
    ckj_builder *builder = check_operands(op, (ckj_value[]){a, b, c}, 3);
    const ckj_mma *exact_mma = builder ? ckj_find_exact_mma(builder->target, op) : NULL;
    if (!exact_mma)
        return ckj_multiply_flushing(op, a, b, c);
    a = ckj_convert(a, CKJ_F32);
    b = ckj_convert(b, CKJ_F32);
    for (int i = 0; i < a->count; i++)
        c = ckj_multiply_flushing(exact_mma, ckj_extract(a, i, 1), ckj_extract(b, i, 1), c);
    return c;
}

ckj_value ckj_fragment_zero(ckj_builder *b, ckj_matrix_op op)
{
    if (!op)
        ckj_refuse(b, "ckj_fragment_zero: the instruction is NULL");
    return op ? ckj_number(b, op->c_type, ckj_fragment_elements(op->c), 0) : &ckj_no_value;
}

ckj_index ckj_bits_index(const ckj_bits *fields, ckj_index lane, ckj_index element)
{
    ckj_sum sum;
    ckj_sum_start(&sum, lane->builder, 0);
    for (int shift = 0; fields->source != CKJ_BITS_END; shift += fields++->count) {
        ckj_index source = fields->source == CKJ_BITS_LANE ? lane : element;
        if (fields->source != CKJ_BITS_ZERO)
            ckj_sum_add(&sum, 1 << shift,
                        ckj_modi(ckj_divi(source, 1 << fields->first), 1 << fields->count));
    }
    return ckj_sum_finish(&sum);
}
