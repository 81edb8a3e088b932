#include "lib/compiler/compilers.h"

#include "lib/cache/key.h"
#include "lib/compiler/pool.h"
#include "lib/runtime/locate.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct kind {
    const char *name;
    const char *setting;    /* the variable that names its library */
    const char *files[2];   /* what that is called otherwise */
    const char *built_with; /* and where it was when ck-jit was built */
    const char *remedy;
} kinds[] = {
    [CKJ_COMPILER_AUTO] = {.remedy = "install ROCm or LLVM 22"},
    [CKJ_COMPILER_COMGR] = {"comgr",
                            "CKJ_COMGR",
                            {"libamd_comgr.so.3", "libamd_comgr.so.2"},
                            CKJ_COMGR_PATH,
                            "install ROCm, or set ROCM_PATH or CKJ_COMGR"},
    [CKJ_COMPILER_LLVM] = {"LLVM",
                           "CKJ_LLVM",
                           {"libLLVM.so.22.1"},
                           CKJ_LLVM_PATH,
                           "install LLVM 22, and build ck-jit with its headers"},
};

typedef struct {
    const char *name;
    char library[PATH_MAX];
    char maker[CKJ_MAKER_SIZE];
    atomic_int
        declined_version; /* it is not asked again for kernels that need this LLVM or later */
} compiler;

struct ckj_compilers {
    const ckj_target *target;
    ckj_compiler choice;
    ckj_pool pool;
    size_t count;
    compiler list[2];
};

static bool locate(const struct kind *kind, char path[PATH_MAX])
{
    const char *named = ckj_setting(kind->setting);
    if (named)
        return realpath(named, path);
    for (size_t i = 0; i < COUNT_OF(kind->files) && kind->files[i]; i++)
        if (ckj_locate_library(kind->files[i], path))
            return true;
    return realpath(kind->built_with, path);
}

/* A library's size and first page, which holds its build id and the size of each segment, tell
 * builds apart without loading them, and survive being copied. */
static bool fingerprint(const char *path, ckj_key *key)
{
    struct {
        off_t size;
        char page[4096];
    } sample = {0};
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    const bool readable = read(file, sample.page, sizeof sample.page) > 0;
    sample.size = lseek(file, 0, SEEK_END);
    close(file);
    *key = ckj_key_extend(*key, &sample, sizeof sample);
    return readable;
}

/* A maker also covers the compilers that were tried first. So what LLVM makes on request is never
 * mistaken for what it makes because comgr declined. */
static void add_if_installed(ckj_compilers *compilers, ckj_compiler kind, ckj_key *so_far)
{
    compiler *next = &compilers->list[compilers->count];
    if ((compilers->choice != CKJ_COMPILER_AUTO && compilers->choice != kind) ||
        !locate(&kinds[kind], next->library) || !fingerprint(next->library, so_far))
        return;
    next->name = kinds[kind].name;
    next->declined_version = INT_MAX;
    snprintf(next->maker, sizeof next->maker, "%s-%016" PRIx64, next->name, so_far->low);
    compilers->count++;
}

static bool is_ptx(const ckj_compilers *compilers)
{
    return compilers->target->family->isa == CKJ_ISA_PTX;
}

ckj_compilers *ckj_compilers_create(const ckj_target *target, const ckj_options *options)
{
    ckj_compilers *compilers = calloc(1, sizeof *compilers);
    if (!compilers)
        return NULL;
    compilers->target = target;
    compilers->choice = options->compiler;
    ckj_pool_init(&compilers->pool, options->compile_jobs, options->compile_seconds);
    ckj_key so_far = {0};
    if (!is_ptx(compilers))
        add_if_installed(compilers, CKJ_COMPILER_COMGR, &so_far);
    if (CKJ_LLVM_PATH[0])
        add_if_installed(compilers, CKJ_COMPILER_LLVM, &so_far);
    return compilers;
}

void ckj_compilers_destroy(ckj_compilers *compilers)
{
    if (compilers)
        ckj_pool_finish(&compilers->pool);
    free(compilers);
}

int ckj_compilers_jobs(const ckj_compilers *compilers)
{
    return compilers->pool.jobs;
}

const char *ckj_compilers_maker(const ckj_compilers *compilers, size_t index)
{
    return index < compilers->count ? compilers->list[index].maker : NULL;
}

const char *ckj_compilers_allowed(const ckj_compilers *compilers, size_t index)
{
    if (compilers->choice != CKJ_COMPILER_AUTO)
        return index == 0 ? kinds[compilers->choice].name : NULL;
    return CKJ_COMPILER_COMGR + index < COUNT_OF(kinds) ? kinds[CKJ_COMPILER_COMGR + index].name
                                                        : NULL;
}

static ckj_status ask(ckj_compilers *compilers, compiler *chosen, const ckj_request *request,
                      const void *input, ckj_compiled *compiled, ckj_error *error)
{
    double mark = ckj_microseconds();
    ckj_reply reply = {0};
    const ckj_status status = ckj_pool_ask(&compilers->pool, chosen->name, chosen->library, request,
                                           input, &reply, &compiled->output, error);
    if (status == CKJ_UNAVAILABLE)
        chosen->declined_version = request->min_llvm_version;
    compiled->maker = chosen->maker;
    memcpy(compiled->compiler, reply.compiler, sizeof reply.compiler - 1);
    compiled->codegen = reply.codegen;
    compiled->link = reply.link;
    compiled->start += ckj_lap(&mark) - reply.codegen - reply.link;
    return status;
}

static ckj_status explain_absence(const ckj_compilers *compilers, ckj_error *error)
{
    const char *remedy = kinds[is_ptx(compilers) ? CKJ_COMPILER_LLVM : compilers->choice].remedy;
    if (is_ptx(compilers) && compilers->choice == CKJ_COMPILER_COMGR)
        remedy = "comgr only compiles for AMD's GPUs";
    return ckj_fail(error, CKJ_UNAVAILABLE, "no compiler for %s was found: %s",
                    compilers->target->name, remedy);
}

static ckj_status ask_in_turn(ckj_compilers *compilers, ckj_request request, ckj_bytes input,
                              ckj_compiled *compiled, ckj_error *error)
{
    if (input.size > CKJ_MAX_MESSAGE)
        return ckj_fail(error, CKJ_INVALID, "the kernel's LLVM IR is over the limit of %d MiB",
                        CKJ_MAX_MESSAGE >> 20);
    request.protocol = CKJ_PROTOCOL;
    request.size = input.size;
    snprintf(request.target, sizeof request.target, "%s", compilers->target->name);
    *compiled = (ckj_compiled){0};

    if (!compilers->count)
        return explain_absence(compilers, error);
    compiler *first = &compilers->list[0], *fallback = &compilers->list[1];
    if (compilers->count == 1 || request.min_llvm_version < first->declined_version) {
        const ckj_status status = ask(compilers, first, &request, input.data, compiled, error);
        if (compilers->count == 1 || status != CKJ_UNAVAILABLE)
            return status;
    }
    return ask(compilers, fallback, &request, input.data, compiled, error);
}

ckj_status ckj_compile(ckj_compilers *compilers, ckj_bytes llvm_ir, const ckj_signature *signature,
                       ckj_compiled *compiled, ckj_error *error)
{
    const ckj_request request = {.task = is_ptx(compilers) ? CKJ_TO_PTX : CKJ_TO_CODE_OBJECT,
                                 .pinned = signature->pinned,
                                 .min_llvm_version = signature->min_llvm_version};
    return ask_in_turn(compilers, request, llvm_ir, compiled, error);
}

ckj_status ckj_disassemble(ckj_compilers *compilers, ckj_bytes code_object, char **text,
                           ckj_error *error)
{
    ckj_compiled listing;
    CKJ_TRY(ask_in_turn(compilers, (ckj_request){.task = CKJ_TO_LISTING, .pinned = true},
                        code_object, &listing, error));
    *text = listing.output.data;
    return CKJ_OK;
}
