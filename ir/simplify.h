/* The algebra of index expressions, in sum.c, divide.c and compare.c. Each rule's identity stands
 * beside it.
 *
 * The aim is a sum whose terms depend on few things each, so that an address falls apart into a
 * lane's part, a wave's part and a constant, and so that a vector's elements prove adjacent. */
#ifndef CKJ_IR_SIMPLIFY_H
#define CKJ_IR_SIMPLIFY_H

#include "ir/kernel.h"

#define BUILDER_OF(...) \
    ckj_builder_of(__func__, (ckj_index[]){__VA_ARGS__}, COUNT_OF(((ckj_index[]){__VA_ARGS__})))

/* Interns an operation whose operands may come in either order. */
ckj_index ckj_commuted(ckj_index_op op, ckj_index x, ckj_index y);

/* Finds x = high + low, where some divisor g of `bound` divides high, and 0 <= low < g. Then low
 * cannot carry x past a multiple of `bound`. Gives low, which is 0 if there is no such split. */
ckj_index ckj_low_part(ckj_index x, int64_t bound);

#endif
