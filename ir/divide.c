/* Quotients and remainders of index expressions. */
#include "ir/simplify.h"

#include <stdlib.h>

static int64_t multiple_within(ckj_addend a, int64_t bound)
{
    const int64_t of_factor = gcd64(llabs(a.factor), bound);
    return of_factor * gcd64(a.atom->multiple, bound / of_factor);
}

/* Parts x into the terms that are multiples of g, and the rest, whose constant is in [0, g). With
 * `plainly`, a term only counts as a multiple if its factor is one. */
static ckj_index multiples_of(ckj_index x, int64_t g, bool plainly, ckj_index *rest)
{
    ckj_sum all, high, low;
    ckj_sum_of(&all, x);
    ckj_sum_start(&high, x->builder, floor_div(all.constant, g) * g);
    ckj_sum_start(&low, x->builder, all.constant - high.constant);
    for (const ckj_addend *a = all.addends; a < all.addends + all.count; a++) {
        const bool divides = plainly ? a->factor % g == 0 : multiple_within(*a, g) == g;
        ckj_sum *part = divides ? &high : &low;
        part->addends[part->count++] = *a;
    }
    *rest = ckj_intern_sum(&low);
    return ckj_intern_sum(&high);
}

/* The greatest divisor of `bound` that divides any term of x and is below `limit`, or 1. */
static int64_t next_step(ckj_index x, int64_t bound, int64_t limit)
{
    int64_t best = 1;
    for (const ckj_addend *a = x->addends; a < x->addends + x->count; a++) {
        const int64_t g = multiple_within(*a, bound);
        best = g < limit ? max64(best, g) : best;
    }
    return best;
}

ckj_index ckj_low_part(ckj_index x, int64_t bound)
{
    for (int64_t g = bound; g > 1; g = next_step(x, bound, g)) {
        ckj_index low;
        multiples_of(x, g, false, &low);
        if (floor_div(low->min, g) == floor_div(low->max, g) && !ckj_is(low, 0))
            return ckj_addi(low, -floor_div(low->min, g) * g);
    }
    return ckj_const(x->builder, 0);
}

/* The greatest divisor of d that divides the constant and every factor of x. */
static int64_t common_factor(ckj_index x, int64_t d)
{
    if (x->op != CKJ_X_SUM && x->op != CKJ_X_CONST)
        return 1;
    d = gcd64(d, llabs(x->constant));
    for (const ckj_addend *a = x->addends; a < x->addends + x->count; a++)
        d = gcd64(d, llabs(a->factor));
    return d;
}

static ckj_index divide_factors(ckj_index x, int64_t g)
{
    ckj_sum sum;
    ckj_sum_of(&sum, x);
    sum.constant /= g;
    for (int i = 0; i < sum.count; i++)
        sum.addends[i].factor /= g;
    return ckj_intern_sum(&sum);
}

/* The constant on the right of x if it is an `op`, else 0. */
static int64_t constant_of(ckj_index x, ckj_index_op op)
{
    return x->op == op && ckj_is_const(x->operand[1]) ? x->operand[1]->constant : 0;
}

static ckj_index divide_by_constant(ckj_index x, int64_t d)
{
    ckj_index rest, high = multiples_of(x, d, true, &rest);
    if (!ckj_is(high, 0)) /* (d a + r) / d = a + r / d */
        return ckj_add(divide_factors(high, d), ckj_divi(rest, d));
    const int64_t g = common_factor(x, d);
    if (g > 1) /* g a / (g d) = a / d */
        return ckj_divi(divide_factors(x, g), d / g);
    const int64_t inner = constant_of(x, CKJ_X_DIV), modulus = constant_of(x, CKJ_X_MOD);
    if (inner && inner < CKJ_UNBOUNDED / d) /* a / c / d = a / (c d) */
        return ckj_divi(x->operand[0], inner * d);
    if (modulus && modulus % d == 0) /* a % (c d) / d = a / d % c */
        return ckj_modi(ckj_divi(x->operand[0], d), modulus / d);
    return ckj_intern(CKJ_X_DIV, x, ckj_const(x->builder, d), NULL);
}

static ckj_index remainder_by_constant(ckj_index x, int64_t d)
{
    ckj_index rest;
    if (!ckj_is(multiples_of(x, d, false, &rest), 0)) /* (d a + r) % d = r % d */
        return ckj_modi(rest, d);
    const int64_t g = common_factor(x, d);
    if (g > 1) /* g a % (g d) = g (a % d) */
        return ckj_muli(ckj_modi(divide_factors(x, g), d / g), g);
    const int64_t modulus = constant_of(x, CKJ_X_MOD);
    if (modulus && modulus % d == 0) /* a % (c d) % d = a % d */
        return ckj_modi(x->operand[0], d);
    return ckj_intern(CKJ_X_MOD, x, ckj_const(x->builder, d), NULL);
}

static bool can_divide(const char *operation, ckj_index x, ckj_index y)
{
    ckj_builder *b = ckj_builder_of(operation, (ckj_index[]){x, y}, 2);
    if (b && y->min < 1)
        ckj_refuse(b, "%s: the divisor %.200s may be below 1", operation, ckj_index_text(y));
    return b && !ckj_failed(b);
}

/* x / y if that is one number over the operands' whole ranges, else NULL. */
static ckj_index known_quotient(ckj_index x, ckj_index y)
{
    if (x->min >= 0 && x->max < y->min)
        return ckj_const(x->builder, 0);
    if (ckj_is_const(y) && floor_div(x->min, y->constant) == floor_div(x->max, y->constant))
        return ckj_const(x->builder, floor_div(x->min, y->constant));
    return NULL;
}

ckj_index ckj_div(ckj_index x, ckj_index y)
{
    if (!can_divide(__func__, x, y))
        return &ckj_no_index;
    ckj_index known = ckj_is(y, 1) ? x : known_quotient(x, y);
    if (known)
        return known;
    ckj_index low = ckj_low_part(x, y->multiple);
    if (!ckj_is(low, 0)) /* (high + low) / y = high / y */
        return ckj_div(ckj_sub(x, low), y);
    return ckj_is_const(y) ? divide_by_constant(x, y->constant) : ckj_intern(CKJ_X_DIV, x, y, NULL);
}

ckj_index ckj_mod(ckj_index x, ckj_index y)
{
    if (!can_divide(__func__, x, y))
        return &ckj_no_index;
    ckj_index known = ckj_is(y, 1) ? x : known_quotient(x, y);
    if (known) /* x % y = x - y (x / y) */
        return ckj_sub(x, ckj_mul(known, y));
    ckj_index low = ckj_low_part(x, y->multiple);
    if (!ckj_is(low, 0)) /* (high + low) % y = high % y + low */
        return ckj_add(ckj_mod(ckj_sub(x, low), y), low);
    return ckj_is_const(y) ? remainder_by_constant(x, y->constant)
                           : ckj_intern(CKJ_X_MOD, x, y, NULL);
}
