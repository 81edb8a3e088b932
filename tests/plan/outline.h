/* The fast kernels' plans for a problem's text. */
#ifndef CKJ_TESTS_PLAN_OUTLINE_H
#define CKJ_TESTS_PLAN_OUTLINE_H

#include "tests/support/runtime.h"

#include <stdarg.h>
#include <stdio.h>

typedef struct {
    ckj_status status;
    ckj_error error;
    size_t count, all; /* the fast kernels; those and the others */
    ckj_gemm_part parts[CKJ_MAX_PARTS];
} outline;

static inline ckj_gemm_case *parse(const char *text)
{
    ckj_error error;
    ckj_gemm_case *problem = NULL;
    assert_ok(ckj_gemm_parse(text, &problem, &error));
    return problem;
}

CKJ_PRINTF(2, 3) static inline outline outline_of(ckj_context *context, const char *format, ...)
{
    char text[256];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    ckj_gemm_case *problem = parse(text);
    outline o;
    o.status = ckj_gemm_outline(context, &problem->desc, o.parts, &o.count, &o.error);
    ckj_free(problem);
    o.all = o.count;
    while (o.count && o.parts[o.count - 1].role != CKJ_ROLE_FAST)
        o.count--;
    return o;
}

static inline ckj_plan plan_at(outline o, int64_t m)
{
    ck_assert_msg(o.status == CKJ_OK, "%s", o.error.message);
    size_t i = 0;
    while (o.parts[i].max_m < m)
        i++;
    return o.parts[i].plan;
}

#define plan_of(context, ...) plan_at(outline_of(context, __VA_ARGS__), 1)

#endif
