#include "ir/type.h"

#include <float.h>
#include <string.h>
#include <strings.h>

const ckj_type_info ckj_types[CKJ_TYPE_COUNT] = {
    [CKJ_F16] = {"f16", 16, 10, 15, 65504, .has_infinity = true},
    [CKJ_BF16] = {"bf16", 16, 7, 127, 0x1.FEp127, .has_infinity = true},
    [CKJ_F32] = {"f32", 32, 23, 127, FLT_MAX, .has_infinity = true},
    [CKJ_F64] = {"f64", 64, 52, 1023, DBL_MAX, .has_infinity = true},
    [CKJ_E4M3] = {"e4m3", 8, 3, 7, .largest = 448},
    [CKJ_E5M2] = {"e5m2", 8, 2, 15, 57344, .has_infinity = true},
    [CKJ_E4M3FNUZ] = {"e4m3fnuz", 8, 3, 8, 240, .fnuz = true},
    [CKJ_E5M2FNUZ] = {"e5m2fnuz", 8, 2, 16, 57344, .fnuz = true},
    [CKJ_E2M1] = {"e2m1", 4, 1, 1, .largest = 6},
    [CKJ_E8M0] = {"e8m0", 8, 0, 127, 0x1p127, .is_unsigned = true},
    [CKJ_U4] = {"u4", 4, .largest = 15, .is_unsigned = true},
    [CKJ_U8] = {"u8", 8, .largest = UINT8_MAX, .is_unsigned = true},
    [CKJ_I8] = {"i8", 8, .largest = INT8_MAX},
    [CKJ_I16] = {"i16", 16, .largest = INT16_MAX},
    [CKJ_I32] = {"i32", 32, .largest = INT32_MAX},
    [CKJ_I64] = {"i64", 64, .largest = 0x1p63},
    [CKJ_BOOL] = {"bool", 1, .largest = 1, .is_unsigned = true},
};

const ckj_op_info ckj_ops[CKJ_OP_COUNT] = {
    [CKJ_NEG] = {"neg", 1, CKJ_FOR_NUMBERS},     [CKJ_ABS] = {"abs", 1, CKJ_FOR_NUMBERS},
    [CKJ_SQRT] = {"sqrt", 1, CKJ_FOR_FLOATS},    [CKJ_EXP] = {"exp", 1, CKJ_FOR_FLOATS},
    [CKJ_TANH] = {"tanh", 1, CKJ_FOR_FLOATS},    [CKJ_RELU] = {"relu", 1, CKJ_FOR_NUMBERS},
    [CKJ_GELU] = {"gelu", 1, CKJ_FOR_FLOATS},    [CKJ_GELU_TANH] = {"gelu_tanh", 1, CKJ_FOR_FLOATS},
    [CKJ_SILU] = {"silu", 1, CKJ_FOR_FLOATS},    [CKJ_ADD] = {"add", 2, CKJ_FOR_NUMBERS},
    [CKJ_SUB] = {"sub", 2, CKJ_FOR_NUMBERS},     [CKJ_MUL] = {"mul", 2, CKJ_FOR_NUMBERS},
    [CKJ_DIV] = {"div", 2, CKJ_FOR_FLOATS},      [CKJ_MIN] = {"min", 2, CKJ_FOR_NUMBERS},
    [CKJ_MAX] = {"max", 2, CKJ_FOR_NUMBERS},     [CKJ_LESS] = {"less", 2, CKJ_FOR_NUMBERS},
    [CKJ_EQUAL] = {"equal", 2, CKJ_FOR_NUMBERS}, [CKJ_AND] = {"and", 2, CKJ_FOR_INTEGERS},
    [CKJ_OR] = {"or", 2, CKJ_FOR_INTEGERS},      [CKJ_XOR] = {"xor", 2, CKJ_FOR_INTEGERS},
    [CKJ_SHL] = {"shl", 2, CKJ_FOR_INTEGERS},    [CKJ_SHR] = {"shr", 2, CKJ_FOR_INTEGERS},
    [CKJ_FMA] = {"fma", 3, CKJ_FOR_FLOATS},      [CKJ_SELECT] = {"select", 3, CKJ_FOR_NUMBERS},
};

const char *const ckj_update_names[] = {"set", "add", "atomic_add", "atomic_max"};

const char *ckj_type_name(ckj_type type)
{
    return ckj_is_type(type) ? ckj_types[type].name : NULL;
}

int ckj_type_bits(ckj_type type)
{
    return ckj_is_type(type) ? ckj_bits_of(type) : 0;
}

ckj_type ckj_type_find(const char *name, size_t length)
{
    for (ckj_type type = CKJ_F16; ckj_is_type(type); type++) {
        const char *known = ckj_types[type].name;
        if (strlen(known) == length && strncasecmp(known, name, length) == 0)
            return type;
    }
    return CKJ_NO_TYPE;
}
