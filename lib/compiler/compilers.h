/* The compilers that a context may use, and its pool of helper processes. Thread-safe. */
#ifndef CKJ_COMPILER_COMPILERS_H
#define CKJ_COMPILER_COMPILERS_H

#include "ir/signature.h"
#include "ir/target.h"
#include "lib/compiler/protocol.h"

#include <ckjit/context.h>

typedef struct ckj_compilers ckj_compilers;

enum { CKJ_MAKER_SIZE = 24 };

typedef struct {
    ckj_bytes output;
    const char *maker;
    char compiler[CKJ_COMPILER_NAME];
    double start, codegen, link; /* microseconds */
} ckj_compiled;

/* Looks for the compilers' files, but loads and starts nothing. NULL if memory runs out. */
ckj_compilers *ckj_compilers_create(const ckj_target *target, const ckj_options *options);
void ckj_compilers_destroy(ckj_compilers *compilers);

/* How many compiles may run at once. */
int ckj_compilers_jobs(const ckj_compilers *compilers);

/* A maker, such as "comgr-3f9c…", stands in the cache for a compiler's exact build. This gives
 * those of the compilers that are installed, in the order in which they are tried; NULL past the
 * last. */
const char *ckj_compilers_maker(const ckj_compilers *compilers, size_t index);

/* Likewise for what the makers begin with of all that the options allow, installed or not. */
const char *ckj_compilers_allowed(const ckj_compilers *compilers, size_t index);

/* Both give CKJ_UNAVAILABLE if no compiler here knows the target and is recent enough. */
ckj_status ckj_compile(ckj_compilers *compilers, ckj_bytes llvm_ir, const ckj_signature *signature,
                       ckj_compiled *compiled, ckj_error *error);
ckj_status ckj_disassemble(ckj_compilers *compilers, ckj_bytes code_object, char **text,
                           ckj_error *error);

#endif
