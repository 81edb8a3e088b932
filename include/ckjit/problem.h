/* GEMMs as text, such as "gemm m=64 n=4096 k=4096 b=u4:col group=128 dynamic=m".
 * docs/problems.md gives the syntax. */
#ifndef CKJIT_PROBLEM_H
#define CKJIT_PROBLEM_H

#include <ckjit/gemm.h>

enum { CKJ_MAX_PROBLEM_BYTES = 1 << 14, CKJ_MAX_LIST_BYTES = 1 << 26 };

/* A description, and the numbers of one launch of it. */
typedef struct ckj_gemm_case {
    ckj_gemm_desc desc; /* what it points to lives as long as the case */

    /* Every size, leading dimension, stride and scalar, dynamic or not; no pointers. B's describe
     * it before any pre-shuffling. What follows from a dynamic size without a value is negative. */
    ckj_gemm_args args;
} ckj_gemm_case;

/* Reads a problem and checks it. Free the case with ckj_free. */
CKJ_API ckj_status ckj_gemm_parse(const char *text, ckj_gemm_case **parsed, ckj_error *error);

/* Checks a description and writes it on one line, without its defaults: descriptions that mean the
 * same give the same text. `args` supplies the dynamic values, and may be NULL to leave them out.
 * Free the text with ckj_free. */
CKJ_API ckj_status ckj_gemm_print(const ckj_gemm_desc *desc, const ckj_gemm_args *args, char **text,
                                  ckj_error *error);

/* The problems of a file, as text. */
typedef struct ckj_problem_list {
    size_t count;
    const char *const *problems;
    const size_t *lines; /* where each stands in the file, from 1 */
} ckj_problem_list;

/* Reads a file with one problem a line, where # starts a comment; "-" is standard input. Every
 * problem is checked, and an error names its line. Free the list with ckj_free. */
CKJ_API ckj_status ckj_problem_list_read(const char *path, ckj_problem_list **list,
                                         ckj_error *error);

#endif
