/* Checking formulas, and bringing them to one form so that equal ones have equal bytes. */
#ifndef CKJ_FORMULA_FORMULA_H
#define CKJ_FORMULA_FORMULA_H

#include "ir/type.h"

#include <ckjit/builder.h>
#include <stdio.h>

/* Checks that a formula is well formed and reads only inputs below `inputs`. `canonical` receives
 * the terms that the result needs, each once, operands before their user, and zero elsewhere.
 * Errors call the formula `name`. */
ckj_status ckj_formula_check(const ckj_formula *formula, const char *name, int inputs,
                             ckj_formula *canonical, ckj_error *error);

/* One more than the highest input that a checked formula reads. */
int ckj_formula_inputs(const ckj_formula *formula);

/* A formula of the inputs, in f32, or in f64 if that would lose digits of one of them or of the
 * type that the result is bound for. With no formula it is the first input, as it is. */
ckj_value ckj_combine(const ckj_formula *formula, const ckj_value *inputs, int count,
                      ckj_type result);

/* Drops the last term if an earlier one equals it, and returns the one that remains. */
ckj_term ckj_formula_share_last(ckj_formula *formula);

/* Writes a canonical formula without spaces, as text that parses back to it. */
void ckj_formula_write(FILE *out, const ckj_formula *formula);

/* strtod, and the shortest text that it reads back exactly, whatever the caller's locale. */
double ckj_read_number(const char *text, const char **end);
void ckj_write_number(FILE *out, double number);

/* Closes a stream from open_memstream, and frees its text if any write failed. */
ckj_status ckj_finish_text(FILE *out, char **text, ckj_error *error);

#endif
