/* What every part of ck-jit shares: statuses, errors, element types and operations. */
#ifndef CKJIT_CORE_H
#define CKJIT_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define CKJ_API extern "C" __attribute__((visibility("default")))
#else
#define CKJ_API extern __attribute__((visibility("default")))
#endif

/* The library's own sources define this, so that they cannot ignore a status. */
#ifndef CKJ_STATUS_ATTRIBUTES
#define CKJ_STATUS_ATTRIBUTES
#endif

/* In every public struct zero means "the default". Those that may grow end in `reserved` words,
 * which must be zero; later releases give them meanings without changing the struct's size. */

typedef enum CKJ_STATUS_ATTRIBUTES ckj_status {
    CKJ_OK,
    CKJ_INVALID,     /* the request is wrong, or past a stated limit */
    CKJ_UNAVAILABLE, /* the device or compiler that it needs is not on this machine */
    CKJ_NO_MEMORY,
    CKJ_COMPILE_FAILED,
    CKJ_DEVICE_FAILED,
    CKJ_IO_FAILED,
} ckj_status;

/* Filled in by a call that fails. Every `ckj_error *` argument may be NULL. */
typedef struct ckj_error {
    ckj_status status;
    char message[1020];
} ckj_error;

typedef enum ckj_type {
    CKJ_NO_TYPE,
    CKJ_F16,
    CKJ_BF16,
    CKJ_F32,
    CKJ_F64,
    CKJ_I8,
    CKJ_I32,
    CKJ_E4M3, /* the OCP encodings */
    CKJ_E5M2,
    CKJ_E4M3FNUZ,
    CKJ_E5M2FNUZ,
    CKJ_U4,   /* quantised weights, two a byte, the even index in the low nibble */
    CKJ_E2M1, /* MXFP4, packed like CKJ_U4 */
    CKJ_E8M0, /* an MX scale: two to the power of (byte - 127) */
    CKJ_U8,
    CKJ_I16,
    CKJ_I64,
    CKJ_BOOL, /* the result of a comparison; never in memory */
} ckj_type;

/* Elementwise operations, for formulas and for the values of a kernel. */
typedef enum ckj_op {
    CKJ_NEG,
    CKJ_ABS,
    CKJ_SQRT,
    CKJ_EXP,
    CKJ_TANH,
    CKJ_RELU,
    CKJ_GELU,      /* x * Phi(x), with the error function */
    CKJ_GELU_TANH, /* its approximation with tanh */
    CKJ_SILU,
    CKJ_ADD,
    CKJ_SUB,
    CKJ_MUL,
    CKJ_DIV,
    CKJ_MIN, /* of a number and a NaN, min and max give the number */
    CKJ_MAX,
    CKJ_LESS,
    CKJ_EQUAL,
    CKJ_AND, /* these five are for integers, and so not for formulas */
    CKJ_OR,
    CKJ_XOR,
    CKJ_SHL,
    CKJ_SHR,    /* shifts zeros in */
    CKJ_FMA,    /* x * y + z */
    CKJ_SELECT, /* x ? y : z */
} ckj_op;

/* What a store does with the value that memory already holds. */
typedef enum ckj_update {
    CKJ_SET,
    CKJ_ACCUMULATE, /* load, add, store */
    CKJ_ATOMIC_ADD,
    CKJ_ATOMIC_MAX,
} ckj_update;

/* The library's version, such as "0.1.0". */
CKJ_API const char *ckj_version(void);

/* A type's name as problems spell it, such as "bf16"; NULL if there is no such type. */
CKJ_API const char *ckj_type_name(ckj_type type);
CKJ_API int ckj_type_bits(ckj_type type);

/* The name of the index-th known target, or NULL past the last. */
CKJ_API const char *ckj_target_name(size_t index);

/* Frees text or bytes that the library handed over. */
CKJ_API void ckj_free(void *memory);

#endif
