/* Epilogues that are written as steps, such as "bias,gelu,add". The tensors of `add` and `mul` come
 * first among the d tensors, so that their names d0, d1... are their positions; the bias is last.
 */
#include "lib/gemm/keys.h"

static bool takes_tensor(const char *step)
{
    return ckj_item_is(step, "add") || ckj_item_is(step, "mul");
}

static ckj_status read_step(const char *step, int bias, int *next_tensor, ckj_formula *formula,
                            ckj_error *error)
{
    const ckj_term x = (ckj_term)formula->count - 1;
    if (takes_tensor(step) || ckj_item_is(step, "bias")) {
        const ckj_term d =
            ckj_term_input(formula, 1 + (takes_tensor(step) ? (*next_tensor)++ : bias));
        ckj_term_binary(formula, ckj_item_is(step, "mul") ? CKJ_MUL : CKJ_ADD, x, d);
        return CKJ_OK;
    }
    for (int op = 0; op < CKJ_OP_COUNT; op++) {
        if (ckj_ops[op].arity == 1 && ckj_item_is(step, ckj_ops[op].name)) {
            ckj_term_unary(formula, op, x);
            return CKJ_OK;
        }
    }
    return ckj_fail(error, CKJ_INVALID,
                    "epilogue: unknown step '%.*s'; the steps are bias, add, mul, relu, gelu, "
                    "gelu_tanh, silu, tanh, exp, sqrt, abs and neg",
                    (int)min64(ckj_item_length(step), 40), step);
}

ckj_status ckj_read_steps(const char *steps, ckj_draft *draft, ckj_error *error)
{
    int tensors = 0;
    bool has_bias = false;
    for (const char *step = steps; step; step = ckj_next_item(step)) {
        tensors += takes_tensor(step);
        has_bias |= ckj_item_is(step, "bias");
    }
    if (draft->head.desc.d_count)
        return ckj_fail(error, CKJ_INVALID, "d goes with an epilogue formula, not with steps");
    if (tensors + has_bias > CKJ_MAX_D)
        return ckj_fail(error, CKJ_INVALID, "the epilogue reads more than %d tensors", CKJ_MAX_D);
    draft->has_steps = true;
    draft->head.desc.d_count = tensors + has_bias;
    if (has_bias)
        draft->d[tensors].shape = CKJ_PER_COLUMN;

    int next_tensor = 0;
    ckj_term_input(&draft->formulas[2], 0);
    for (const char *step = steps; step; step = ckj_next_item(step))
        CKJ_TRY(read_step(step, tensors, &next_tensor, &draft->formulas[2], error));
    return CKJ_OK;
}
