/* An elementwise expression, held as plain data: epilogues, fused operands and the elementwise
 * operator all take one. Start from a zeroed ckj_formula; the last term added is the result.
 * A mistake is remembered, and reported when the formula is used. */
#ifndef CKJIT_FORMULA_H
#define CKJIT_FORMULA_H

#include <ckjit/core.h>

enum { CKJ_MAX_TERMS = 128 };

typedef enum ckj_term_kind { CKJ_TERM_INPUT = 1, CKJ_TERM_NUMBER, CKJ_TERM_OP } ckj_term_kind;

typedef int ckj_term; /* a position in `terms` */

typedef struct ckj_formula_term {
    uint8_t kind;       /* a ckj_term_kind */
    uint8_t op;         /* a ckj_op */
    int16_t operand[3]; /* earlier terms; of an input, operand[0] is its number */
    double number;
} ckj_formula_term;

typedef struct ckj_formula {
    int64_t count; /* past CKJ_MAX_TERMS if too many were added */
    ckj_formula_term terms[CKJ_MAX_TERMS];
} ckj_formula;

CKJ_API ckj_term ckj_term_input(ckj_formula *formula, int index);
CKJ_API ckj_term ckj_term_number(ckj_formula *formula, double number);

/* Comparisons give 1 or 0, and select takes any non-zero condition as true. */
CKJ_API ckj_term ckj_term_unary(ckj_formula *formula, ckj_op op, ckj_term x);
CKJ_API ckj_term ckj_term_binary(ckj_formula *formula, ckj_op op, ckj_term x, ckj_term y);
CKJ_API ckj_term ckj_term_ternary(ckj_formula *formula, ckj_op op, ckj_term x, ckj_term y,
                                  ckj_term z);

/* Reads text such as "gelu(x0 + x1) * 0.5", where xN is input N. */
CKJ_API ckj_status ckj_formula_parse(const char *text, ckj_formula *formula, ckj_error *error);

/* Writes text that parses back to an equal formula. Free it with ckj_free. */
CKJ_API ckj_status ckj_formula_print(const ckj_formula *formula, char **text, ckj_error *error);

#endif
