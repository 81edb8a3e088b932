/* The plugin's entry: parses a kernel, has it translated, compiles its arithmetic and links
 * that with ORC.
 *
 * Every kernel has an LLVM context and a JIT of its own, so loads share nothing and may overlap.
 * No process-wide option or handler of LLVM's is touched, as the caller may be using the same LLVM.
 */
#include "lib/device/host/translate.h"

#include <gnu/lib-names.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/LLJIT.h>
#include <llvm/Config/llvm-config.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* LDS pointers count from here, which keeps them from being null. Accesses use their low half. */
static constexpr uint64_t LDS_ORIGIN = UINT64_C(1) << 32;

static ckj_status fail_with(char *message, ckj_error *error)
{
    ckj_set_error(error, CKJ_COMPILE_FAILED, "the host device's LLVM failed: %s", message);
    LLVMDisposeMessage(message);
    return CKJ_COMPILE_FAILED;
}

static ckj_status check(LLVMErrorRef failure, ckj_error *error)
{
    if (!failure)
        return CKJ_OK;
    char *message = LLVMGetErrorMessage(failure);
    const ckj_status status = fail_with(LLVMCreateMessage(message), error);
    LLVMDisposeErrorMessage(message);
    return status;
}

/* LLVM would print these. What they are about also fails the call that is in progress. */
static void drop_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *user)
{
    (void)diagnostic, (void)user;
}

static void drop_error(void *user, LLVMErrorRef failure)
{
    (void)user;
    LLVMConsumeError(failure);
}

static void start_llvm(void)
{
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
}

static ckj_status create_jit(LLVMOrcLLJITRef *jit, ckj_error *error)
{
    CKJ_TRY(check(LLVMOrcCreateLLJIT(jit, NULL), error));
    LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(*jit), drop_error,
                                            NULL);
    return CKJ_OK;
}

/* A bfloat is returned in the low half of the register that a float would be. */
static float truncate_to_bfloat(float number)
{
    const uint32_t bits = round_to_bf16(number);
    memcpy(&number, &bits, sizeof number);
    return number;
}

/* Compiled code calls these for what the CPU has no instruction. Older libgcc lacks bfloat. */
static ckj_status add_runtime(LLVMOrcLLJITRef jit, ckj_error *error)
{
    static const char *const libraries[] = {LIBM_SO, LIBGCC_S_SO};
    LLVMOrcJITDylibRef symbols = LLVMOrcLLJITGetMainJITDylib(jit);
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        LLVMOrcDefinitionGeneratorRef generator;
        CKJ_TRY(check(LLVMOrcCreateDynamicLibrarySearchGeneratorForPath(&generator, libraries[i], 0,
                                                                        NULL, NULL),
                      error));
        LLVMOrcJITDylibAddGenerator(symbols, generator);
    }
    LLVMOrcCSymbolMapPair bfloat = {
        LLVMOrcLLJITMangleAndIntern(jit, "__truncsfbf2"),
        {(uintptr_t)truncate_to_bfloat, {LLVMJITSymbolGenericFlagsCallable, 0}},
    };
    return check(LLVMOrcJITDylibDefine(symbols, LLVMOrcAbsoluteSymbols(&bfloat, 1)), error);
}

static ckj_status verify(LLVMModuleRef module, ckj_error *error)
{
    char *message;
    if (LLVMVerifyModule(module, LLVMReturnStatusAction, &message))
        return fail_with(message, error);
    LLVMDisposeMessage(message);
    return CKJ_OK;
}

static ckj_status parse(LLVMContextRef context, const char *text, LLVMModuleRef *module,
                        ckj_error *error)
{
    LLVMMemoryBufferRef buffer =
        LLVMCreateMemoryBufferWithMemoryRange(text, strlen(text), "kernel", true);
    char *message;
    const bool failed = LLVMParseIRInContext2(context, buffer, module, &message);
    LLVMDisposeMemoryBuffer(buffer);
    return failed ? fail_with(message, error) : verify(*module, error);
}

static ckj_status place_lds(LLVMModuleRef module, ckj_error *error)
{
    LLVMValueRef lds = LLVMGetFirstGlobal(module);
    if (!lds)
        return CKJ_OK;
    if (LLVMGetNextGlobal(lds) || LLVMGetPointerAddressSpace(LLVMTypeOf(lds)) != LDS_SPACE)
        return ckj_fail(error, CKJ_COMPILE_FAILED,
                        "the host device takes no global variable but one LDS array");
    LLVMTypeRef i64 = LLVMInt64TypeInContext(LLVMGetModuleContext(module));
    LLVMReplaceAllUsesWith(lds,
                           LLVMConstIntToPtr(LLVMConstInt(i64, LDS_ORIGIN, 0), LLVMTypeOf(lds)));
    return CKJ_OK;
}

static ckj_status translate_module(LLVMModuleRef source, program *kernel, LLVMModuleRef host,
                                   ckj_error *error)
{
    LLVMValueRef function = LLVMGetNamedFunction(source, kernel->signature->name);
    if (!function || LLVMIsDeclaration(function))
        return ckj_fail(error, CKJ_COMPILE_FAILED, "the IR does not define the kernel %s",
                        kernel->signature->name);
    CKJ_TRY(place_lds(source, error));
    LLVMSetDataLayout(host, LLVMOrcLLJITGetDataLayoutStr(kernel->jit));
    LLVMSetTarget(host, LLVMOrcLLJITGetTripleString(kernel->jit));
    return translate(function, kernel, host, error);
}

/* Only extensions whose results equal the baseline's: AVX512-BF16's conversion, for one, flushes
 * subnormals. */
static const char *get_cpu_features(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("f16c"))
        return "+avx2,+fma,+f16c";
#endif
    return "";
}

/* Without optimisation, since most kernels take longer to compile than to run. The JIT's own code
 * generator is left unused, because it would hold over a megabyte for as long as the kernel lives.
 */
static ckj_status emit_object(LLVMModuleRef module, LLVMMemoryBufferRef *object, ckj_error *error)
{
    LLVMTargetRef target;
    char *message;
    if (LLVMGetTargetFromTriple(LLVMGetTarget(module), &target, &message))
        return fail_with(message, error);
    LLVMTargetMachineRef machine =
        LLVMCreateTargetMachine(target, LLVMGetTarget(module), "", get_cpu_features(),
                                LLVMCodeGenLevelNone, LLVMRelocPIC, LLVMCodeModelSmall);
    const bool failed =
        LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMObjectFile, &message, object);
    LLVMDisposeTargetMachine(machine);
    return failed ? fail_with(message, error) : CKJ_OK;
}

static ckj_status compile(program *kernel, LLVMModuleRef module, ckj_error *error)
{
    LLVMOrcJITDylibRef symbols = LLVMOrcLLJITGetMainJITDylib(kernel->jit);
    LLVMMemoryBufferRef object;
    LLVMOrcExecutorAddress address;
    CKJ_TRY(emit_object(module, &object, error));
    CKJ_TRY(check(LLVMOrcLLJITAddObjectFile(kernel->jit, symbols, object), error));
    CKJ_TRY(check(LLVMOrcLLJITLookup(kernel->jit, &address, ARITHMETIC_NAME), error));
    memcpy((void *)&kernel->arithmetic, &address, sizeof address);
    return CKJ_OK;
}

static ckj_status build(program *kernel, ckj_error *error)
{
    CKJ_TRY(create_jit(&kernel->jit, error));
    CKJ_TRY(add_runtime(kernel->jit, error));

    LLVMContextRef context = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(context, drop_diagnostic, NULL);
    LLVMModuleRef source = NULL, host = LLVMModuleCreateWithNameInContext("host", context);
    ckj_status status = parse(context, kernel->text, &source, error);
    if (status == CKJ_OK)
        status = translate_module(source, kernel, host, error);
    if (status == CKJ_OK)
        status = compile(kernel, host, error);
    LLVMContextDispose(context); /* and with it both modules */
    return status;
}

static void unload_program(program *kernel)
{
    if (kernel->jit)
        LLVMConsumeError(LLVMOrcDisposeLLJIT(kernel->jit));
    free(kernel->steps);
    free(kernel);
}

static ckj_status check_request(const char *target, const ckj_signature *signature,
                                ckj_error *error)
{
    unsigned major;
    LLVMGetVersion(&major, NULL, NULL);
    if (major != LLVM_VERSION_MAJOR)
        return ckj_fail(error, CKJ_UNAVAILABLE,
                        "the host device needs LLVM %d, but the process exports an unversioned "
                        "LLVM %u",
                        LLVM_VERSION_MAJOR, major);
    if (!find_chip(target))
        return ckj_fail(error, CKJ_INVALID, "the host device cannot stand in for %s", target);
    if (signature->threads < 1 || signature->threads > MAX_THREADS || signature->lds_bytes < 0)
        return ckj_fail(error, CKJ_INVALID, "no workgroup has %d threads and %d bytes of LDS",
                        signature->threads, signature->lds_bytes);
    return CKJ_OK;
}

static ckj_status load_program(const char *target, const ckj_signature *signature, const char *text,
                               program **loaded, ckj_error *error)
{
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    CKJ_TRY(check_request(target, signature, error));
    pthread_once(&started, start_llvm);
    program *kernel = malloc(sizeof *kernel);
    if (!kernel)
        return ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
    *kernel = (program){.chip = find_chip(target), .signature = signature, .text = text};
    const ckj_status status = build(kernel, error);
    if (status == CKJ_OK)
        *loaded = kernel;
    else
        unload_program(kernel);
    return status;
}

CKJ_API const ckj_host_executor ckj_executor;
const ckj_host_executor ckj_executor = {CKJ_VERSION, load_program, unload_program, run_program};
