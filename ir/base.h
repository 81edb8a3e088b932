/* Small things that every folder uses: errors and integer helpers. */
#ifndef CKJ_IR_BASE_H
#define CKJ_IR_BASE_H

#include <ckjit/core.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CKJ_PRINTF(string, first) __attribute__((format(printf, string, first)))

/* Returns from the calling function unless `call` gives CKJ_OK. */
#define CKJ_TRY(call)              \
    do {                           \
        ckj_status tried = (call); \
        if (tried != CKJ_OK)       \
            return tried;          \
    } while (0)

/* Fills in `error`, which may be NULL. */
void ckj_set_error(ckj_error *error, ckj_status status, const char *format, ...) CKJ_PRINTF(3, 4);

/* The same, as an expression whose value is `status`. */
#define ckj_fail(error, status, ...) (ckj_set_error(error, status, __VA_ARGS__), (status))

static inline int64_t min64(int64_t x, int64_t y)
{
    return x < y ? x : y;
}

static inline int64_t max64(int64_t x, int64_t y)
{
    return x > y ? x : y;
}

/* For x >= 0 and y > 0. */
static inline int64_t ceil_div(int64_t x, int64_t y)
{
    return x / y + (x % y != 0);
}

/* For any x and a positive y. */
static inline int64_t floor_div(int64_t x, int64_t y)
{
    return x / y - (x % y < 0);
}

static inline int64_t round_up(int64_t x, int64_t y)
{
    return ceil_div(x, y) * y;
}

/* For x, y >= 0. */
static inline int64_t gcd64(int64_t x, int64_t y)
{
    while (y) {
        const int64_t rest = x % y;
        x = y;
        y = rest;
    }
    return x;
}

/* For x > 0, rounded down. */
static inline int log2_of(int64_t x)
{
    return 63 - __builtin_clzll((uint64_t)x);
}

static inline bool is_pow2(int64_t x)
{
    return x > 0 && (x & (x - 1)) == 0;
}

/* For a count up to 32. */
static inline bool ckj_is_permutation(const int *order, int count)
{
    uint32_t seen = 0;
    for (int i = 0; i < count; i++)
        seen |= order[i] >= 0 && order[i] < count ? 1U << order[i] : 0;
    return __builtin_popcount(seen) == count;
}

/* The largest power of two that divides x, up to `limit`, itself a power of two. */
static inline int64_t pow2_factor(int64_t x, int64_t limit)
{
    const uint64_t bits = (uint64_t)x | (uint64_t)limit;
    return (int64_t)(bits & -bits);
}

#endif
