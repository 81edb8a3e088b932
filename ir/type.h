/* Facts about element types and elementwise operations. */
#ifndef CKJ_IR_TYPE_H
#define CKJ_IR_TYPE_H

#include "ir/base.h"

enum { CKJ_TYPE_COUNT = CKJ_BOOL + 1, CKJ_OP_COUNT = CKJ_SELECT + 1 };

typedef struct {
    const char *name;
    int bits;
    int mantissa, bias; /* of a float; the bias is 0 for an integer */
    double largest;     /* finite value */
    bool is_unsigned;
    bool has_infinity;
    bool fnuz; /* 0x80 is the only NaN, and there is no negative zero */
} ckj_type_info;

extern const ckj_type_info ckj_types[CKJ_TYPE_COUNT];

static inline bool ckj_is_type(ckj_type type)
{
    return type > CKJ_NO_TYPE && (int)type < CKJ_TYPE_COUNT;
}

static inline bool ckj_is_float(ckj_type type)
{
    return ckj_types[type].bias != 0;
}

static inline bool ckj_is_fp8(ckj_type type)
{
    return type >= CKJ_E4M3 && type <= CKJ_E5M2FNUZ;
}

/* ckj_type_bits, for a type that is known to be one. */
static inline int ckj_bits_of(ckj_type type)
{
    return ckj_types[type].bits;
}

/* The size of the unit in which a type is addressed: four-bit types come two to a byte. */
static inline int ckj_type_bytes(ckj_type type)
{
    return (ckj_types[type].bits + 7) / 8;
}

/* Ignores letter case. CKJ_NO_TYPE if there is none of that name. */
ckj_type ckj_type_find(const char *name, size_t length);

typedef struct {
    const char *name;
    int arity;
    enum { CKJ_FOR_NUMBERS, CKJ_FOR_FLOATS, CKJ_FOR_INTEGERS } domain;
} ckj_op_info;

extern const ckj_op_info ckj_ops[CKJ_OP_COUNT];

/* "set", "add", "atomic_add" and "atomic_max". */
extern const char *const ckj_update_names[CKJ_ATOMIC_MAX + 1];

#endif
