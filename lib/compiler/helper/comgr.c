/* Compiles with AMD's code object manager, 2.x or 3.x. Its header is not needed: all of its objects
 * are 64-bit handles, and all of its calls return 0 for success. */
#include "ir/target.h"
#include "lib/compiler/flags.h"
#include "lib/compiler/helper/helper.h"

#include <dlfcn.h>
#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ISA_PREFIX "amdgcn-amd-amdhsa--"

typedef uint64_t handle;

enum { DATA_BITCODE = 6, DATA_RELOCATABLE = 7 };
enum { CODEGEN_IN_2 = 6, CODEGEN_IN_3 = 4 };
enum { MAX_ISA = 64 };

/* Only an LLVM with the pass that inserts gfx12's s_wait_alu accepts this option. */
#define SGPR_HAZARD_OPTION "-amdgpu-sgpr-hazard-wait=1"

#define FUNCTIONS(X)                                                                           \
    X(get_isa_count, size_t *);                                                                \
    X(get_isa_name, size_t, const char **);                                                    \
    X(create_data, int, handle *);                                                             \
    X(set_data, handle, size_t, const char *);                                                 \
    X(set_data_name, handle, const char *);                                                    \
    X(get_data, handle, size_t *, char *);                                                     \
    X(release_data, handle);                                                                   \
    X(create_data_set, handle *);                                                              \
    X(data_set_add, handle, handle);                                                           \
    X(destroy_data_set, handle);                                                               \
    X(create_action_info, handle *);                                                           \
    X(action_info_set_isa_name, handle, const char *);                                         \
    X(action_info_set_option_list, handle, const char **, size_t);                             \
    X(destroy_action_info, handle);                                                            \
    X(do_action, int, handle, handle, handle);                                                 \
    X(action_data_get_data, handle, int, size_t, handle *);                                    \
    X(create_disassembly_info, const char *, uint64_t (*)(uint64_t, char *, uint64_t, void *), \
      void (*)(const char *, void *), void (*)(uint64_t, void *), handle *);                   \
    X(disassemble_instruction, handle, uint64_t, void *, uint64_t *)

#define DECLARE(name, ...) int (*(name))(__VA_ARGS__)
#define LOAD(name, ...) comgr.name = find_symbol(library, "amd_comgr_" #name)

static struct {
    FUNCTIONS(DECLARE);
    int codegen_action;
    int min_llvm_version, max_llvm_version; /* between which its LLVM's version lies */
    char name[CKJ_COMPILER_NAME];
    const ckj_request *unproven_request; /* in progress, and its LLVM may be too old for it */
} comgr;

#define MUST(call) must(comgr.call, #call)

static void must(int status, const char *call)
{
    if (status)
        errx(EXIT_FAILURE, "amd_comgr_%s failed with status %d", call, status);
}

/* AMD's own builds hide their LLVM. ROCm 6.0 and 6.1 have comgr 2.6 and 2.7 on LLVM 17, 6.2 and 6.3
 * have 2.8 on a fork of LLVM 18, and comgr 3 starts with ROCm 6.4 on LLVM 19. */
static void find_llvm_version(void *library, size_t major, size_t minor)
{
    void (*get_version)(unsigned *, unsigned *, unsigned *) = dlsym(library, "LLVMGetVersion");
    if (get_version) {
        unsigned version, minor_version, patch_version;
        get_version(&version, &minor_version, &patch_version);
        comgr.min_llvm_version = comgr.max_llvm_version = (int)version;
    } else if (major == 2) {
        comgr.min_llvm_version = minor < 8 ? 17 : 18;
        comgr.max_llvm_version = minor < 8 ? 17 : 19;
    } else {
        comgr.min_llvm_version = 19;
        comgr.max_llvm_version = INT_MAX;
    }
}

static ckj_status decline_request(const ckj_request *request, ckj_error *error)
{
    const int version = request->min_llvm_version;
    const char *reason = version >= CKJ_LLVM_WITH_SGPR_HAZARD_WAITS ? " for its hazard waits"
                         : version >= CKJ_LLVM_WITH_VECTOR_ATOMICS  ? " for 16-bit atomics"
                                                                    : "";
    return ckj_fail(error, CKJ_UNAVAILABLE,
                    "%s is too old: this kernel for %s needs LLVM %d or later%s; install LLVM 22, "
                    "or a ROCm whose comgr has that version",
                    comgr.name, request->target, version, reason);
}

/* LLVM exits at an option that it does not know. */
static void explain_exit(void)
{
    if (!comgr.unproven_request)
        return;
    ckj_error error;
    decline_request(comgr.unproven_request, &error);
    fprintf(stderr, "%s\n", error.message);
    _exit(CKJ_EXIT_UNLOADABLE);
}

static void open_comgr(void *library, char version[CKJ_COMPILER_NAME])
{
    setenv("AMD_COMGR_CACHE", "0", 1);
    setenv("AMD_COMGR_REDIRECT_LOGS", "stderr", 1);

    void (*get_version)(size_t *, size_t *) = find_symbol(library, "amd_comgr_get_version");
    size_t major, minor;
    get_version(&major, &minor);
    if (major != 2 && major != 3)
        errx(CKJ_EXIT_UNLOADABLE, "comgr %zu.%zu is not 2.8 to 3.x", major, minor);
    snprintf(comgr.name, sizeof comgr.name, "comgr %zu.%u", major, (unsigned)minor);
    memcpy(version, comgr.name, sizeof comgr.name);
    FUNCTIONS(LOAD);
    comgr.codegen_action = major == 2 ? CODEGEN_IN_2 : CODEGEN_IN_3;
    find_llvm_version(library, major, minor);
    atexit(explain_exit);
}

static const char *isa_name(const char *target)
{
    static char name[MAX_ISA];
    snprintf(name, sizeof name, ISA_PREFIX "%s", target);
    return name;
}

static bool knows(const char *target)
{
    size_t count;
    MUST(get_isa_count(&count));
    for (size_t i = 0; i < count; i++) {
        const char *name;
        MUST(get_isa_name(i, &name));
        if (strcmp(name, isa_name(target)) == 0)
            return true;
    }
    return false;
}

/* The IR is already clean, so only the back end runs. Above level 1 it would hoist the additions
 * that are meant to become immediates. */
static handle describe_action(const ckj_request *request)
{
    const char *options[8 + (2 * CKJ_MAX_FLAGS)] = {"-O1", "-nogpulib", "-Xclang",
                                                    "-disable-llvm-passes"};
    size_t count = 4;
    const char *flags[CKJ_MAX_FLAGS];
    const size_t flag_count = ckj_compiler_flags(comgr.min_llvm_version, request->pinned, flags);
    for (size_t i = 0; i < flag_count; i++) {
        options[count++] = "-mllvm";
        options[count++] = flags[i];
    }
    if (request->min_llvm_version >= CKJ_LLVM_WITH_SGPR_HAZARD_WAITS) {
        options[count++] = "-mllvm";
        options[count++] = SGPR_HAZARD_OPTION;
    }
    handle action;
    MUST(create_action_info(&action));
    MUST(action_info_set_isa_name(action, isa_name(request->target)));
    MUST(action_info_set_option_list(action, options, count));
    return action;
}

/* Where it expects bitcode, comgr reads text too. */
static handle wrap_input(ckj_bytes llvm_ir)
{
    handle data, set;
    MUST(create_data(DATA_BITCODE, &data));
    MUST(set_data(data, llvm_ir.size, llvm_ir.data));
    MUST(set_data_name(data, "kernel.bc"));
    MUST(create_data_set(&set));
    MUST(data_set_add(set, data));
    MUST(release_data(data));
    return set;
}

static ckj_bytes unwrap_object(handle set)
{
    handle data;
    size_t size;
    MUST(action_data_get_data(set, DATA_RELOCATABLE, 0, &data));
    MUST(get_data(data, &size, NULL));
    const ckj_bytes object = allocate(size);
    MUST(get_data(data, &size, object.data));
    MUST(release_data(data));
    return object;
}

/* comgr works through files. They are kept in memory if possible, since the disk may be full. */
static int run_action(handle action, handle inputs, handle outputs)
{
    struct stat log = {0};
    fstat(STDERR_FILENO, &log);
    char scratch[64];
    snprintf(scratch, sizeof scratch, CKJ_SCRATCH_FORMAT, (uintmax_t)log.st_ino);
    if (mkdir(scratch, 0700) != 0)
        return comgr.do_action(comgr.codegen_action, action, inputs, outputs);
    scratch_in_use = scratch;
    setenv("TMPDIR", scratch, 1);
    const int status = comgr.do_action(comgr.codegen_action, action, inputs, outputs);
    unsetenv("TMPDIR");
    rmdir(scratch);
    scratch_in_use = NULL;
    return status;
}

static ckj_status compile(const ckj_request *request, ckj_bytes llvm_ir, ckj_bytes *output,
                          ckj_error *error)
{
    if (request->min_llvm_version > comgr.max_llvm_version)
        return decline_request(request, error);
    const bool is_unproven = request->min_llvm_version > comgr.min_llvm_version;
    const handle action = describe_action(request), inputs = wrap_input(llvm_ir);
    handle outputs;
    MUST(create_data_set(&outputs));
    comgr.unproven_request = is_unproven ? request : NULL;
    const int failed = run_action(action, inputs, outputs);
    comgr.unproven_request = NULL;
    if (!failed)
        *output = unwrap_object(outputs);
    MUST(destroy_data_set(outputs));
    MUST(destroy_data_set(inputs));
    MUST(destroy_action_info(action));
    if (failed && is_unproven)
        return decline_request(request, error);
    return failed ? ckj_fail(error, CKJ_COMPILE_FAILED, "comgr failed") : CKJ_OK;
}

typedef struct {
    const char *code;
    size_t size;
    char *text;
} decoding;

static uint64_t read_code(uint64_t from, char *to, uint64_t size, void *user)
{
    const decoding *job = user;
    const size_t count = (size_t)min64((int64_t)size, (int64_t)(job->size - from));
    memcpy(to, job->code + from, count);
    return count;
}

static void keep_text(const char *text, void *user)
{
    snprintf(((decoding *)user)->text, MAX_INSTRUCTION_TEXT, "%s", text);
}

static void ignore_address(uint64_t address, void *user)
{
    (void)address, (void)user;
}

/* A helper belongs to one context, and so to one target. */
static size_t decode(const char *target, const char *code, size_t size,
                     char text[MAX_INSTRUCTION_TEXT])
{
    static handle disassembler;
    if (!disassembler)
        MUST(create_disassembly_info(isa_name(target), read_code, keep_text, ignore_address,
                                     &disassembler));
    text[0] = '\0';
    decoding job = {code, size, text};
    uint64_t used;
    return comgr.disassemble_instruction(disassembler, 0, &job, &used) ? 0 : used;
}

const backend comgr_backend = {"comgr", open_comgr, knows, compile, decode};
