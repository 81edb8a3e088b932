/* Checks a launch's arguments, and runs the little program that derives the rest of them. */
#include "ir/signature.h"

#include <inttypes.h>
#include <string.h>

static int64_t division_shift(int64_t divisor)
{
    return 31 + (divisor > 1 ? 64 - __builtin_clzll((uint64_t)min64(divisor, 1LL << 31) - 1) : 0);
}

int64_t ckj_index_compute(ckj_index_op op, int64_t x, int64_t y, int64_t z)
{
    const int64_t divisor = max64(y, 1);
    switch (op) {
    case CKJ_X_MUL:
        return (int64_t)((uint64_t)x * (uint64_t)y);
    case CKJ_X_DIV:
        return is_pow2(divisor) ? x >> log2_of(divisor) : floor_div(x, divisor);
    case CKJ_X_MOD:
        return x % divisor + (x % divisor < 0 ? divisor : 0);
    case CKJ_X_XOR:
        return x ^ y;
    case CKJ_X_MIN:
        return min64(x, y);
    case CKJ_X_MAX:
        return max64(x, y);
    case CKJ_X_LESS:
        return x < y;
    case CKJ_X_AND:
        return x & y;
    case CKJ_X_SELECT:
        return x ? y : z;
    case CKJ_X_MULTIPLIER: /* rounded up, it is off by less than one part in 2^31 */
        return ceil_div(1LL << division_shift(x), max64(x, 1));
    case CKJ_X_SHIFT:
        return division_shift(x);
    default:
        return 0;
    }
}

ckj_status ckj_check_argument(const ckj_param *param, ckj_arg arg, ckj_error *error)
{
    if (param->kind == CKJ_PARAM_SIZE && (arg.integer < param->min || arg.integer > param->max))
        return ckj_fail(error, CKJ_INVALID,
                        "argument %s is %" PRId64 ", outside %" PRId64 " to %" PRId64, param->name,
                        arg.integer, param->min, param->max);
    if (arg.integer & (param->multiple - 1))
        return ckj_fail(error, CKJ_INVALID, "argument %s is not a multiple of %" PRId64,
                        param->name, param->multiple);
    return CKJ_OK;
}

static int64_t run_step(const ckj_launch_step *step, const ckj_arg *slots)
{
    if (step->op == CKJ_X_CONST)
        return step->constant;
    const int64_t x = slots[step->x].integer, y = slots[step->y].integer;
    if (step->op == CKJ_X_SUM)
        return (int64_t)((uint64_t)x + (uint64_t)step->constant * (uint64_t)y);
    return ckj_index_compute((ckj_index_op)step->op, x, y, slots[step->z].integer);
}

static uint32_t get_dispatch_length(const ckj_signature *signature, int axis, int64_t blocks)
{
    if (blocks > UINT16_MAX)
        blocks = min64(blocks, ckj_get_dispatch_limit(axis, signature->threads));
    return (uint32_t)blocks;
}

/* Every launch calls this, so it is compiled as one piece. */
[[gnu::flatten]] ckj_status ckj_signature_bind(const ckj_signature *signature, const ckj_arg *args,
                                               ckj_launch *launch, ckj_error *error)
{
    ckj_arg *slots = launch->args;
    for (int i = 0; i < signature->param_count; i++) {
        CKJ_TRY(ckj_check_argument(&signature->params[i], args[i], error));
        slots[i] = args[i];
    }
    for (int i = 0; i < signature->step_count; i++)
        slots[CKJ_MAX_PARAMS + i].integer = run_step(&signature->steps[i], slots);

    launch->is_split = false;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t blocks = slots[signature->grid[axis]].integer;
        if (blocks > signature->max_blocks[axis])
            return ckj_fail(error, CKJ_INVALID,
                            "the launch needs %" PRId64
                            " workgroups along axis %d; at most %" PRId64 " are possible",
                            blocks, axis, signature->max_blocks[axis]);
        launch->blocks[axis] = max64(blocks, 0);
        launch->grid[axis] = get_dispatch_length(signature, axis, launch->blocks[axis]);
        launch->is_split |= launch->grid[axis] < blocks;
    }
    for (int i = 0; i < signature->derived_count; i++)
        slots[signature->param_count + i] = slots[signature->derived[i]];
    launch->count = (uint32_t)(signature->param_count + signature->derived_count);
    return CKJ_OK;
}

bool ckj_advance_dispatch(const ckj_signature *signature, ckj_launch *launch)
{
    for (int axis = 0; axis < 3; axis++) {
        if (!signature->first_block_args[axis])
            continue;
        int64_t *first_block =
            &launch->args[signature->param_count + signature->first_block_args[axis] - 1].integer;
        const int64_t end = *first_block + launch->grid[axis];
        *first_block = end < launch->blocks[axis] ? end : 0;
        launch->grid[axis] =
            get_dispatch_length(signature, axis, launch->blocks[axis] - *first_block);
        if (*first_block)
            return true;
    }
    return false;
}

/* Whether a slot holds a value once `steps` steps have run. */
static bool is_filled(const ckj_signature *signature, int slot, int steps)
{
    return (slot >= 0 && slot < signature->param_count) ||
           (slot >= CKJ_MAX_PARAMS && slot < CKJ_MAX_PARAMS + steps);
}

static bool steps_are_sound(const ckj_signature *s)
{
    bool sound = true;
    for (int i = 0; i < s->step_count; i++) {
        const ckj_launch_step *step = &s->steps[i];
        sound &= step->op == CKJ_X_CONST ||
                 (step->op >= CKJ_X_SUM && step->op <= CKJ_X_SHIFT && is_filled(s, step->x, i) &&
                  is_filled(s, step->y, i) && is_filled(s, step->z, i));
    }
    for (int axis = 0; axis < 3; axis++)
        sound &= is_filled(s, s->grid[axis], s->step_count) && s->first_block_args[axis] >= 0 &&
                 s->first_block_args[axis] <= s->derived_count;
    for (int i = 0; i < s->derived_count; i++)
        sound &= is_filled(s, s->derived[i], s->step_count);
    return sound;
}

bool ckj_signature_is_sound(const ckj_signature *s)
{
    if (!memchr(s->name, 0, sizeof s->name) || s->threads < 1 || s->threads > CKJ_MAX_THREADS ||
        s->launch_lds_bytes < 0 || s->launch_lds_bytes > s->lds_bytes || s->param_count < 0 ||
        s->param_count > CKJ_MAX_PARAMS || s->derived_count < 0 ||
        s->derived_count > CKJ_MAX_PARAMS - s->param_count || s->step_count < 0 ||
        s->step_count > CKJ_MAX_LAUNCH_STEPS)
        return false;
    for (int i = 0; i < s->param_count; i++)
        if (!memchr(s->params[i].name, 0, CKJ_MAX_NAME) || !is_pow2(s->params[i].multiple))
            return false;
    return steps_are_sound(s);
}
