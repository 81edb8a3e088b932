/* The number formats, written down apart from the library's so that a mistake there cannot cancel
 * out; and the seeded random numbers of the checks. */
#ifndef CKJ_RUN_NUMBERS_H
#define CKJ_RUN_NUMBERS_H

#include <ckjit/core.h>

int number_bits(ckj_type type);
bool number_is_integer(ckj_type type);

/* The index-th element of an array. What is put is rounded first. */
double number_get(ckj_type type, const void *array, int64_t index);
void number_put(ckj_type type, void *array, int64_t index, double x);

/* To nearest even. Integers and floats of 8 bits or fewer saturate. */
double number_round(ckj_type type, double x);

/* The most that number_round moves a number no larger than `magnitude`, short of saturating. */
double number_slack(ckj_type type, double magnitude);

/* A byte whose repetition is NaN, or in a type without NaN a large number. */
uint8_t number_poison(ckj_type type);

typedef struct {
    uint64_t state;
} dice;

uint64_t dice_bits(dice *d);
int64_t dice_below(dice *d, int64_t limit);
double dice_between(dice *d, double low, double high);

static inline int64_t least(int64_t x, int64_t y)
{
    return x < y ? x : y;
}

static inline int64_t blocks_of(int64_t size, int64_t block)
{
    return (size + block - 1) / block;
}

#endif
