/* Compiles what the host computes at each launch: the grid, and the multipliers for divisions. */
#include "passes/llvm/emit.h"

static int16_t add_step(ckj_builder *b, ckj_launch_step step)
{
    ckj_signature *signature = b->signature;
    if (signature->step_count == CKJ_MAX_LAUNCH_STEPS) {
        ckj_refuse(b, "the grid and the divisors take more than %d steps to compute",
                   CKJ_MAX_LAUNCH_STEPS);
        return 0;
    }
    signature->steps[signature->step_count] = step;
    return (int16_t)(CKJ_MAX_PARAMS + signature->step_count++);
}

static int16_t slot_of(ckj_builder *b, ckj_index x, int visit)
{
    if (x->op == CKJ_X_SYMBOL || ckj_failed(b))
        return (int16_t)x->constant;
    if (x->visit == visit)
        return (int16_t)x->memo.number;
    int16_t slot;
    if (x->op == CKJ_X_CONST) {
        slot = add_step(b, (ckj_launch_step){.op = CKJ_X_CONST, .constant = x->constant});
    } else if (x->op == CKJ_X_SUM) {
        slot = slot_of(b, ckj_const(b, x->constant), visit);
        for (const ckj_addend *a = x->addends; a < x->addends + x->count; a++)
            slot = add_step(
                b, (ckj_launch_step){CKJ_X_SUM, slot, slot_of(b, a->atom, visit), slot, a->factor});
    } else {
        int16_t from[3] = {0};
        for (int i = 0; i < 3; i++)
            from[i] = (int16_t)(x->operand[i] ? slot_of(b, x->operand[i], visit) : from[0]);
        slot = add_step(b, (ckj_launch_step){(int16_t)x->op, from[0], from[1], from[2], 0});
    }
    if (!ckj_failed(b)) {
        x->visit = visit;
        x->memo.number = slot;
    }
    return slot;
}

bool ll_has_first_block(const emitter *e, int axis)
{
    const ckj_builder *b = e->builder;
    return b->blocks[axis] &&
           b->blocks[axis]->max > ckj_get_dispatch_limit(axis, b->signature->threads);
}

void ll_plan_launch(const emitter *e)
{
    ckj_builder *b = e->builder;
    ckj_signature *signature = b->signature;
    const int visit = ckj_new_visit(b);
    signature->step_count = signature->derived_count = 0;
    for (int axis = 0; axis < 3; axis++) {
        ckj_index count = b->blocks[axis] ? b->blocks[axis] : ckj_const(b, 1);
        signature->grid[axis] = slot_of(b, count, visit);
        signature->max_blocks[axis] = ckj_get_max_blocks(count);
    }
    for (int i = 0; i < e->divisor_count; i++) {
        const int16_t divisor = slot_of(b, e->divisors[i], visit);
        for (int op = CKJ_X_MULTIPLIER; op <= CKJ_X_SHIFT; op++)
            signature->derived[signature->derived_count++] =
                add_step(b, (ckj_launch_step){(int16_t)op, divisor, divisor, divisor, 0});
    }
    for (int axis = 0; axis < 3; axis++) {
        signature->first_block_args[axis] = 0;
        if (!ll_has_first_block(e, axis) ||
            !ckj_require(b, signature->param_count + signature->derived_count < CKJ_MAX_PARAMS,
                         "the kernel's parameters, with the implicit ones, are more than %d",
                         CKJ_MAX_PARAMS))
            continue;
        signature->derived[signature->derived_count++] = slot_of(b, ckj_const(b, 0), visit);
        signature->first_block_args[axis] = (int16_t)signature->derived_count;
    }
}
