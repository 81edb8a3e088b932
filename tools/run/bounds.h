/* Arithmetic that carries its error. Whatever a right kernel computes, in whichever order and with
 * whichever of the usual approximations, lies within `radius` of `mid`. */
#ifndef CKJ_RUN_BOUNDS_H
#define CKJ_RUN_BOUNDS_H

#include <ckjit/formula.h>

/* With an infinite radius anything is right; otherwise a `mid` that is NaN asks for NaN. */
typedef struct {
    double mid, radius;
} ball;

/* Twice the unit roundoff of CKJ_F32 or CKJ_F64: that covers truncation, and our own rounding. */
double roundoff(ckj_type precision);

/* A number once the kernel holds it in `precision`. */
ball ball_of(double x, ckj_type precision);

/* What rounding to any type may make of a value. */
ball ball_round(ball x, ckj_type type);

/* One operation, or a formula, computed in `precision`. */
ball ball_apply(ckj_op op, ball x, ball y, ckj_type precision);
ball ball_formula(const ckj_formula *formula, const ball *inputs, ckj_type precision);

#endif
