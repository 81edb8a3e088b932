/* XOR, bounds and conditions on index expressions. */
#include "ir/simplify.h"

ckj_index ckj_xor(ckj_index x, ckj_index y)
{
    if (!BUILDER_OF(x, y))
        return &ckj_no_index;
    if (ckj_is(x, 0) || ckj_is(y, 0))
        return ckj_add(x, y);
    if (x == y)
        return ckj_const(x->builder, 0);
    for (int side = 0; side < 2; side++) {
        ckj_index one = side ? y : x, other = side ? x : y;
        ckj_index low = ckj_low_part(one, pow2_factor(other->multiple, CKJ_UNBOUNDED));
        if (!ckj_is(low, 0)) /* (high + low) ^ y = (high ^ y) + low, below y's lowest bit */
            return ckj_add(ckj_xor(ckj_sub(one, low), other), low);
    }
    return ckj_commuted(CKJ_X_XOR, x, y);
}

static ckj_index extreme(ckj_index_op op, ckj_index x, ckj_index y)
{
    ckj_index difference = ckj_sub(x, y);
    if (x->max <= y->min || difference->max <= 0)
        return op == CKJ_X_MIN ? x : y;
    if (y->max <= x->min || difference->min >= 0)
        return op == CKJ_X_MIN ? y : x;
    return ckj_commuted(op, x, y);
}

ckj_index ckj_min(ckj_index x, ckj_index y)
{
    return BUILDER_OF(x, y) ? extreme(CKJ_X_MIN, x, y) : &ckj_no_index;
}

ckj_index ckj_max(ckj_index x, ckj_index y)
{
    return BUILDER_OF(x, y) ? extreme(CKJ_X_MAX, x, y) : &ckj_no_index;
}

/* The left side keeps what varies most, so that the right can be computed once and for many. */
ckj_index ckj_less(ckj_index x, ckj_index y)
{
    if (!BUILDER_OF(x, y))
        return &ckj_no_index;
    ckj_index difference = ckj_sub(x, y);
    if (x->max < y->min || difference->max < 0)
        return ckj_const(x->builder, 1);
    if (x->min >= y->max || difference->min >= 0)
        return ckj_const(x->builder, 0);
    ckj_index low = ckj_low_part(difference, 1 << 20);
    if (!ckj_is_const(low)) /* high + low < 0 just when high < 0 */
        return ckj_lessi(ckj_sub(difference, low), 0);
    unsigned most = CKJ_ON_PROBE;
    while (!(difference->depends & most))
        most >>= 1;
    ckj_index left = ckj_terms_on(difference, most);
    return ckj_intern(CKJ_X_LESS, left, ckj_sub(left, difference), NULL);
}

ckj_index ckj_equal(ckj_index x, ckj_index y)
{
    return ckj_and(ckj_less(x, ckj_addi(y, 1)), ckj_less(y, ckj_addi(x, 1)));
}

bool ckj_check_condition(const char *operation, ckj_index x)
{
    if (!ckj_is_condition(x))
        ckj_refuse(x->builder, "%s: %.200s is not a condition: it may be other than 0 or 1",
                   operation, ckj_index_text(x));
    return !ckj_failed(x->builder);
}

ckj_index ckj_and(ckj_index x, ckj_index y)
{
    if (!BUILDER_OF(x, y) || !ckj_check_condition(__func__, x) || !ckj_check_condition(__func__, y))
        return &ckj_no_index;
    if (ckj_is_const(x) || ckj_is_const(y))
        return ckj_mul(x, y);
    return x == y ? x : ckj_commuted(CKJ_X_AND, x, y);
}

ckj_index ckj_select(ckj_index condition, ckj_index x, ckj_index y)
{
    if (!BUILDER_OF(condition, x, y) || !ckj_check_condition(__func__, condition))
        return &ckj_no_index;
    if (ckj_is_const(condition) || x == y)
        return ckj_is(condition, 0) ? y : x;
    return ckj_intern(CKJ_X_SELECT, condition, x, y);
}

ckj_index ckj_index_apply(ckj_index_op op, ckj_index x, ckj_index y, ckj_index z)
{
    static ckj_index (*const binary[])(ckj_index, ckj_index) = {
        [CKJ_X_MUL] = ckj_mul,   [CKJ_X_DIV] = ckj_div, [CKJ_X_MOD] = ckj_mod,
        [CKJ_X_XOR] = ckj_xor,   [CKJ_X_MIN] = ckj_min, [CKJ_X_MAX] = ckj_max,
        [CKJ_X_LESS] = ckj_less, [CKJ_X_AND] = ckj_and};
    return op == CKJ_X_SELECT ? ckj_select(x, y, z) : binary[op](x, y);
}

#define WITH_NUMBER(name)                                             \
    ckj_index name##i(ckj_index x, int64_t y)                         \
    {                                                                 \
        return x ? name(x, ckj_const(x->builder, y)) : &ckj_no_index; \
    }

WITH_NUMBER(ckj_div)
WITH_NUMBER(ckj_mod)
WITH_NUMBER(ckj_min)
WITH_NUMBER(ckj_max)
WITH_NUMBER(ckj_less)

ckj_index ckj_ceil_divi(ckj_index x, int64_t y)
{
    return ckj_divi(ckj_addi(x, max64(y, 1) - 1), y);
}
