/* All that a launch must know about a kernel. It holds no pointers, so a cache stores it as it is.
 *
 * Every argument takes eight bytes. The declared parameters come first; after them come derived
 * ones, such as the multipliers that stand in for divisions, which the launch works out. */
#ifndef CKJ_IR_SIGNATURE_H
#define CKJ_IR_SIGNATURE_H

#include "ir/base.h"

#include <ckjit/kernel.h>

enum { CKJ_MAX_PARAMS = 128, CKJ_MAX_NAME = 24, CKJ_MAX_LAUNCH_STEPS = 256 };
enum { CKJ_MAX_THREADS = 1024 };

/* Along an axis whose length is not a constant and could pass 31 bits. It leaves 32-bit index
 * arithmetic some headroom. */
enum { CKJ_MAX_DYNAMIC_BLOCKS = INT32_MAX - 255 };

/* The workgroups that every driver accepts along an axis in one dispatch. A launch with more takes
 * several dispatches, and passes each the index of its first workgroup. */
static inline int64_t ckj_get_dispatch_limit(int axis, int threads)
{
    return axis ? UINT16_MAX : min64(UINT32_MAX / (uint32_t)threads, INT32_MAX);
}

typedef enum { CKJ_PARAM_BUFFER, CKJ_PARAM_SIZE, CKJ_PARAM_SCALAR } ckj_param_kind;

typedef struct {
    char name[CKJ_MAX_NAME];
    int64_t kind;     /* a ckj_param_kind */
    int64_t min, max; /* of a size */
    int64_t multiple; /* that a size or a buffer's address is of; a power of two */
} ckj_param;

/* The operations of index expressions, and so of the launch's little program. */
typedef enum {
    CKJ_X_CONST,
    CKJ_X_SYMBOL,
    CKJ_X_SUM, /* as a launch step, x + constant * y */
    CKJ_X_MUL,
    CKJ_X_DIV,
    CKJ_X_MOD,
    CKJ_X_XOR,
    CKJ_X_MIN,
    CKJ_X_MAX,
    CKJ_X_LESS,
    CKJ_X_AND,
    CKJ_X_SELECT,

    /* For n and d below 2^31, n / d is (n * multiplier(d)) >> shift(d). */
    CKJ_X_MULTIPLIER,
    CKJ_X_SHIFT,
} ckj_index_op;

/* What an operation from CKJ_X_MUL on gives. Defined for all operands: overflow wraps, and a
 * divisor below 1 counts as 1. */
int64_t ckj_index_compute(ckj_index_op op, int64_t x, int64_t y, int64_t z);

/* One step of the little program that computes the grid and the derived arguments. Slots 0 to
 * CKJ_MAX_PARAMS - 1 are the arguments, and step i leaves its result in the i-th slot after them.
 */
typedef struct {
    int16_t op, x, y, z;
    int64_t constant;
} ckj_launch_step;

typedef struct {
    char name[64];            /* the kernel's symbol */
    int32_t threads;          /* in a workgroup, all along x */
    int32_t lds_bytes;        /* that the kernel uses */
    int32_t launch_lds_bytes; /* the part of those that the launch has to ask for */
    int32_t pinned;           /* the order of its instructions is final */
    int32_t min_llvm_version; /* that compiles it correctly */
    int32_t param_count, derived_count, step_count;
    int64_t max_blocks[3];           /* that the kernel's index arithmetic assumes */
    int16_t grid[3];                 /* slots */
    int16_t first_block_args[3];     /* 1 + an index in `derived`; 0 if one dispatch is enough */
    int16_t derived[CKJ_MAX_PARAMS]; /* slots */
    ckj_param params[CKJ_MAX_PARAMS];
    ckj_launch_step steps[CKJ_MAX_LAUNCH_STEPS];
} ckj_signature;

typedef struct {
    uint32_t grid[3];  /* of the current dispatch; with a zero among them there is nothing to run */
    uint32_t count;    /* of arguments, derived ones included */
    int64_t blocks[3]; /* of the whole launch */
    bool is_split;     /* into several dispatches */
    ckj_arg args[CKJ_MAX_PARAMS + CKJ_MAX_LAUNCH_STEPS];
} ckj_launch;

ckj_status ckj_check_argument(const ckj_param *param, ckj_arg arg, ckj_error *error);

/* Checks `args` against the parameters, and sets up the launch's first dispatch. `args` may be
 * the launch's own. */
ckj_status ckj_signature_bind(const ckj_signature *signature, const ckj_arg *args,
                              ckj_launch *launch, ckj_error *error);

/* Moves on to the launch's next dispatch. False after the last. */
bool ckj_advance_dispatch(const ckj_signature *signature, ckj_launch *launch);

/* Whether a signature that was read from a file is safe to bind. */
bool ckj_signature_is_sound(const ckj_signature *signature);

#endif
