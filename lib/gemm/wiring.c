#include "lib/gemm/wiring.h"

#include <stdlib.h>

#define ARG(field) {#field, offsetof(ckj_launch_values, args.field), 0}
#define ARGS(field, count) {#field, offsetof(ckj_launch_values, args.field), count}

static const struct {
    const char *name;
    size_t offset;
    long count; /* of an array, whose names end in a position */
} sources[] = {
    ARG(a),
    ARG(b),
    ARG(c),
    ARG(a_im),
    ARG(b_im),
    ARG(c_im),
    ARG(m),
    ARG(n),
    ARG(k),
    ARG(batch),
    ARG(lda),
    ARG(ldb),
    ARG(ldc),
    ARG(stride_a),
    ARG(stride_b),
    ARG(stride_c),
    ARG(alpha),
    ARG(alpha_im),
    ARG(beta),
    ARG(beta_im),
    ARG(scale_a),
    ARG(scale_b),
    ARG(zero_b),
    ARG(scale_a_value),
    ARG(scale_b_value),
    ARG(group_rows),
    ARG(workspace),
    ARGS(a_fused, CKJ_MAX_FUSED),
    ARGS(b_fused, CKJ_MAX_FUSED),
    ARGS(d, CKJ_MAX_D),
    {"reads_c", offsetof(ckj_launch_values, reads_c), 0},
    {"splits", offsetof(ckj_launch_values, splits), 0},
};

static ckj_status find_source(const char *name, uint16_t *offset, ckj_error *error)
{
    const size_t length = strcspn(name, "0123456789");
    const long position = strtol(name + length, NULL, 10);
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        if (strncmp(sources[i].name, name, length) == 0 && !sources[i].name[length] &&
            position < max64(sources[i].count, 1)) {
            *offset = (uint16_t)(sources[i].offset + position * sizeof(ckj_arg));
            return CKJ_OK;
        }
    }
    return ckj_fail(error, CKJ_COMPILE_FAILED, "a GEMM has no argument %s for its kernel", name);
}

ckj_status ckj_wiring_resolve(ckj_wiring *wiring, ckj_error *error)
{
    for (int i = 0; i < wiring->signature->param_count; i++)
        CKJ_TRY(find_source(wiring->signature->params[i].name, &wiring->offsets[i], error));
    return CKJ_OK;
}
