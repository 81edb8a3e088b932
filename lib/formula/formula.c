/* Builds and checks formulas. Building never fails: a mistake leaves a term that checking refuses.
 */
#include "lib/formula/formula.h"

#include <math.h>
#include <string.h>

enum { NOT_AN_OP = UINT8_MAX, NO_TERM = -1 };

static int16_t narrow(int value)
{
    return (int16_t)(value >= 0 && value <= INT16_MAX ? value : NO_TERM);
}

static ckj_term append(ckj_formula *formula, ckj_formula_term term)
{
    if (formula->count < 0 || formula->count >= CKJ_MAX_TERMS) {
        formula->count = CKJ_MAX_TERMS + 1;
        return NO_TERM;
    }
    formula->terms[formula->count] = term;
    return (ckj_term)formula->count++;
}

static ckj_term append_op(ckj_formula *formula, ckj_op op, int arity, ckj_term x, ckj_term y,
                          ckj_term z)
{
    const bool fits = (unsigned)op < CKJ_OP_COUNT && ckj_ops[op].arity == arity;
    return append(formula, (ckj_formula_term){.kind = CKJ_TERM_OP,
                                              .op = fits ? op : NOT_AN_OP,
                                              .operand = {narrow(x), narrow(y), narrow(z)}});
}

ckj_term ckj_term_input(ckj_formula *formula, int index)
{
    return append(formula, (ckj_formula_term){.kind = CKJ_TERM_INPUT, .operand = {narrow(index)}});
}

ckj_term ckj_term_number(ckj_formula *formula, double number)
{
    return append(formula, (ckj_formula_term){.kind = CKJ_TERM_NUMBER, .number = number});
}

ckj_term ckj_term_unary(ckj_formula *formula, ckj_op op, ckj_term x)
{
    return append_op(formula, op, 1, x, 0, 0);
}

ckj_term ckj_term_binary(ckj_formula *formula, ckj_op op, ckj_term x, ckj_term y)
{
    return append_op(formula, op, 2, x, y, 0);
}

ckj_term ckj_term_ternary(ckj_formula *formula, ckj_op op, ckj_term x, ckj_term y, ckj_term z)
{
    return append_op(formula, op, 3, x, y, z);
}

static bool same_term(const ckj_formula_term *x, const ckj_formula_term *y)
{
    return x->kind == y->kind && x->op == y->op &&
           memcmp(x->operand, y->operand, sizeof x->operand) == 0 && x->number == y->number &&
           !signbit(x->number) == !signbit(y->number);
}

ckj_term ckj_formula_share_last(ckj_formula *formula)
{
    if (formula->count > CKJ_MAX_TERMS)
        return NO_TERM;
    const ckj_term last = (ckj_term)formula->count - 1;
    for (ckj_term earlier = 0; earlier < last; earlier++) {
        if (same_term(&formula->terms[earlier], &formula->terms[last])) {
            formula->terms[--formula->count] = (ckj_formula_term){0};
            return earlier;
        }
    }
    return last;
}

/* What is wrong with a term, or NULL. */
static const char *fault_of(const ckj_formula_term *term, ckj_term position)
{
    if (term->kind == CKJ_TERM_INPUT)
        return term->operand[0] < 0 ? "is an input whose number is out of range" : NULL;
    if (term->kind == CKJ_TERM_NUMBER)
        return isnan(term->number) ? "is NaN" : NULL;
    if (term->kind != CKJ_TERM_OP)
        return "is of no known kind";
    if (term->op >= CKJ_OP_COUNT)
        return "has an unknown operation, or the wrong number of operands for it";
    if (ckj_ops[term->op].domain == CKJ_FOR_INTEGERS)
        return "is an operation on integers";
    for (int i = 0; i < ckj_ops[term->op].arity; i++)
        if (term->operand[i] < 0 || term->operand[i] >= position)
            return "has an operand that is not an earlier term";
    return NULL;
}

/* Copies a term after its operands. `copies` holds each term's new position plus one, or zero. */
static ckj_term copy_term(const ckj_formula *from, ckj_term position, ckj_formula *to,
                          ckj_term *copies)
{
    if (copies[position])
        return copies[position] - 1;
    const ckj_formula_term *term = &from->terms[position];
    if (term->kind == CKJ_TERM_INPUT) {
        ckj_term_input(to, term->operand[0]);
    } else if (term->kind == CKJ_TERM_NUMBER) {
        ckj_term_number(to, term->number);
    } else {
        ckj_term operands[3] = {0};
        const int arity = ckj_ops[term->op].arity;
        for (int i = 0; i < arity; i++)
            operands[i] = copy_term(from, term->operand[i], to, copies);
        append_op(to, term->op, arity, operands[0], operands[1], operands[2]);
    }
    copies[position] = ckj_formula_share_last(to) + 1;
    return copies[position] - 1;
}

ckj_status ckj_formula_check(const ckj_formula *formula, const char *name, int inputs,
                             ckj_formula *canonical, ckj_error *error)
{
    if (formula->count <= 0)
        return ckj_fail(error, CKJ_INVALID, "%s has no terms", name);
    if (formula->count > CKJ_MAX_TERMS)
        return ckj_fail(error, CKJ_INVALID, "%s has more than %d terms", name, CKJ_MAX_TERMS);
    for (ckj_term i = 0; i < formula->count; i++) {
        const char *fault = fault_of(&formula->terms[i], i);
        if (fault)
            return ckj_fail(error, CKJ_INVALID, "term %d of %s %s", i, name, fault);
    }
    ckj_term copies[CKJ_MAX_TERMS] = {0};
    *canonical = (ckj_formula){0};
    copy_term(formula, (ckj_term)formula->count - 1, canonical, copies);
    if (ckj_formula_inputs(canonical) > inputs)
        return ckj_fail(error, CKJ_INVALID, "%s reads x%d, but its last input is x%d", name,
                        ckj_formula_inputs(canonical) - 1, inputs - 1);
    return CKJ_OK;
}

int ckj_formula_inputs(const ckj_formula *formula)
{
    int inputs = 0;
    for (ckj_term i = 0; i < formula->count; i++)
        if (formula->terms[i].kind == CKJ_TERM_INPUT && formula->terms[i].operand[0] >= inputs)
            inputs = formula->terms[i].operand[0] + 1;
    return inputs;
}
