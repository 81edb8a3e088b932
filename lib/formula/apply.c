/* Builds the instructions that compute a formula. */
#include "ir/kernel.h"
#include "lib/formula/formula.h"

static ckj_value apply_op(ckj_op op, ckj_value *x, ckj_type type)
{
    if (op == CKJ_SELECT)
        return ckj_ternary(CKJ_SELECT, ckj_with_number(CKJ_EQUAL, x[0], 0), x[2], x[1]);
    return ckj_convert(ckj_operate(op, x, ckj_ops[op].arity), type);
}

ckj_value ckj_apply(const ckj_formula *formula, ckj_type type, const ckj_value *inputs, int count)
{
    ckj_builder *b = ckj_builder_of_values(__func__, inputs, count);
    if (!formula || (type != CKJ_F32 && type != CKJ_F64))
        ckj_refuse(b, "ckj_apply: it takes a formula, and computes in f32 or f64");
    ckj_formula f;
    if (ckj_failed(b) || ckj_formula_check(formula, "ckj_apply", count, &f, &b->error) != CKJ_OK)
        return &ckj_no_value;

    int width = 1;
    for (int i = 0; i < count; i++)
        width = (int)max64(width, inputs[i]->count);
    ckj_value terms[CKJ_MAX_TERMS], result = &ckj_no_value;
    for (int i = 0; i < f.count; terms[i++] = result) {
        ckj_value x[3] = {0};
        for (int j = 0; f.terms[i].kind == CKJ_TERM_OP && j < ckj_ops[f.terms[i].op].arity; j++)
            x[j] = terms[f.terms[i].operand[j]];
        if (f.terms[i].kind == CKJ_TERM_INPUT)
            result = ckj_convert(inputs[f.terms[i].operand[0]], type);
        else if (f.terms[i].kind == CKJ_TERM_NUMBER)
            result = ckj_number(b, type, width, f.terms[i].number);
        else
            result = apply_op(f.terms[i].op, x, type);
    }
    return ckj_repeat(result, width / result->count);
}

static bool outdoes_f32(ckj_type type)
{
    return type != CKJ_F32 && ckj_type_bits(type) >= 32;
}

ckj_value ckj_combine(const ckj_formula *formula, const ckj_value *inputs, int count,
                      ckj_type result)
{
    bool wide = outdoes_f32(result);
    for (int i = 0; i < count; i++)
        wide |= outdoes_f32(inputs[i]->type);
    return formula ? ckj_apply(formula, wide ? CKJ_F64 : CKJ_F32, inputs, count) : inputs[0];
}
