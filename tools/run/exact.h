/* Inputs whose sums are small and exact at any k.
 *
 * With random inputs the error bound grows with k until it hides a missing K tile. Here the
 * products along k are 1, 1, -2, 1, 1, -2... times a power of two, so every partial sum is exact,
 * the total is 3, and no aligned range of 2^n products adds up to zero. */
#ifndef CKJ_RUN_EXACT_H
#define CKJ_RUN_EXACT_H

#include "tools/run/operands.h"

/* Rows of A and columns of B take turns among this many signs and magnitudes, so that some results
 * escape whatever the epilogue clamps or rounds away. */
enum { EXACT_GAIN_COUNT = 8, EXACT_MAX_MULTIPLE = 3 };

/* The elements of an operand and of its fused tensors that make one value. */
typedef struct {
    double inputs[1 + CKJ_MAX_FUSED];
} exact_encoding;

typedef struct {
    int slot; /* TENSOR_A or TENSOR_B */
    ckj_type type;
    const ckj_formula *formula;
    int64_t line_count; /* m or n */
    bool has_both_signs, has_zero;
    exact_encoding multiples[EXACT_GAIN_COUNT][2 * EXACT_MAX_MULTIPLE + 1]; /* of each gain */
} exact_operand;

typedef struct {
    exact_operand operands[2];
    int pattern_operand;  /* that holds 1, 1, -2; or -1 if formulas leave neither with both signs */
    bool are_sums_exact;  /* false if the batches of an operand overwrite each other */
    int max_addend_count; /* that C's type can add up atomically, and still show a missing one */

    /* Where C's type cannot resolve all of k at once, each round keeps every window_count-th window
     * of k, and the others are zero. */
    int64_t window_length, first_k;
    int window_count;
    int round_count; /* 0 if the problem's formulas allow no such inputs */
} exact_inputs;

/* `atomic_split_length` is the k of each split that is added to C atomically, or 0. */
void exact_choose_inputs(exact_inputs *e, const ckj_gemm_case *problem, int tile_k,
                         int64_t atomic_split_length);

/* The same for a last K tile that is too short to show among products of one sign. */
void exact_choose_tail_inputs(exact_inputs *e, const ckj_gemm_case *problem, int tile_k);

/* Sets the mirrors of A, B, C, the scales and the zero points. */
void exact_fill_operands(const exact_inputs *e, int round, operands *o);

#endif
