/* A prepared GEMM. Nothing in it changes after it is made, so any thread may launch it. */
#ifndef CKJ_GEMM_OPERATION_H
#define CKJ_GEMM_OPERATION_H

#include "lib/cache/memory.h"
#include "lib/gemm/arguments.h"
#include "lib/gemm/outline.h"
#include "lib/gemm/wiring.h"

struct ckj_gemm {
    ckj_item item;
    ckj_problem problem; /* of the fast parts, before any realignment */
    ckj_realignment realignment;
    ckj_gemm_tensors tensors;
    bool is_dynamic; /* in a size, a leading dimension or a stride */
    size_t count;
    ckj_gemm_part parts[CKJ_MAX_PARTS];
    ckj_wiring wirings[CKJ_MAX_PARTS];
};

#endif
