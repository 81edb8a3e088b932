/* Compiles with LLVM's own AMDGPU and NVPTX back ends, through its C API. */
#include "lib/compiler/flags.h"
#include "lib/compiler/helper/helper.h"

#include <err.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/Disassembler.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Support.h>
#include <llvm-c/TargetMachine.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define AMDGPU_TRIPLE "amdgcn-amd-amdhsa"
#define PTX_TRIPLE "nvptx64-nvidia-cuda"

#define FUNCTIONS(X)                      \
    X(GetVersion);                        \
    X(ParseCommandLineOptions);           \
    X(ContextCreate);                     \
    X(ContextDispose);                    \
    X(CreateMemoryBufferWithMemoryRange); \
    X(GetBufferStart);                    \
    X(GetBufferSize);                     \
    X(DisposeMemoryBuffer);               \
    X(ParseIRInContext2);                 \
    X(VerifyModule);                      \
    X(DisposeMessage);                    \
    X(GetTargetFromTriple);               \
    X(CreateTargetMachine);               \
    X(TargetMachineEmitToMemoryBuffer);   \
    X(CreateDisasmCPU);                   \
    X(DisasmInstruction)

#define DECLARE(name) typeof (&LLVM##name)(name)
#define LOAD(name) llvm.name = find_symbol(library, "LLVM" #name)

static struct {
    FUNCTIONS(DECLARE);
    int version;
} llvm;

static void open_llvm(void *library, char version[CKJ_COMPILER_NAME])
{
    static const char *const initializers[] = {
        "LLVMInitializeAMDGPUTargetInfo", "LLVMInitializeAMDGPUTarget",
        "LLVMInitializeAMDGPUTargetMC",   "LLVMInitializeAMDGPUAsmPrinter",
        "LLVMInitializeAMDGPUAsmParser",  "LLVMInitializeAMDGPUDisassembler",
        "LLVMInitializeNVPTXTargetInfo",  "LLVMInitializeNVPTXTarget",
        "LLVMInitializeNVPTXTargetMC",    "LLVMInitializeNVPTXAsmPrinter",
    };
    for (size_t i = 0; i < COUNT_OF(initializers); i++)
        ((void (*)(void))find_symbol(library, initializers[i]))();
    FUNCTIONS(LOAD);
    unsigned major, minor, patch;
    llvm.GetVersion(&major, &minor, &patch);
    snprintf(version, CKJ_COMPILER_NAME, "LLVM %u.%u.%u", major, minor, patch);
    llvm.version = (int)major;
}

/* The target table lists nothing that LLVM 22 lacks. */
static bool knows(const char *target)
{
    (void)target;
    return true;
}

/* Version 7.8 is the first with sm_90, and drivers read it since CUDA 11.8; sm_120 needs 8.7. */
static const char *get_ptx_version(const char *target)
{
    return strverscmp(target, "sm_120") < 0 ? "+ptx78" : "+ptx87";
}

/* The flags and the target are those of a helper's first compile, and stay. Keeping the machine
 * saves rebuilding its register tables, which takes milliseconds. */
static LLVMTargetMachineRef target_machine(const ckj_request *request)
{
    static LLVMTargetMachineRef machine;
    if (machine)
        return machine;
    const char *arguments[1 + CKJ_MAX_FLAGS] = {CKJ_HELPER_NAME};
    const size_t count = 1 + ckj_compiler_flags(llvm.version, request->pinned, arguments + 1);
    llvm.ParseCommandLineOptions((int)count, arguments, NULL);

    const bool ptx = request->task == CKJ_TO_PTX;
    const char *triple = ptx ? PTX_TRIPLE : AMDGPU_TRIPLE;
    char *message;
    LLVMTargetRef target;
    if (llvm.GetTargetFromTriple(triple, &target, &message))
        errx(EXIT_FAILURE, "%s", message);
    machine = llvm.CreateTargetMachine(target, triple, request->target,
                                       ptx ? get_ptx_version(request->target) : "",
                                       LLVMCodeGenLevelLess, LLVMRelocPIC, LLVMCodeModelDefault);
    return machine;
}

/* Turns one of LLVM's results into ours, and frees its message. */
static ckj_status check(bool failed, char **message, ckj_error *error)
{
    if (failed)
        ckj_set_error(error, CKJ_COMPILE_FAILED, "LLVM failed: %s", *message);
    llvm.DisposeMessage(*message);
    *message = NULL;
    return failed ? CKJ_COMPILE_FAILED : CKJ_OK;
}

static ckj_status parse(LLVMContextRef context, ckj_bytes llvm_ir, LLVMModuleRef *module,
                        ckj_error *error)
{
    char *message = NULL;
    LLVMMemoryBufferRef text =
        llvm.CreateMemoryBufferWithMemoryRange(llvm_ir.data, llvm_ir.size, "kernel", true);
    const bool failed = llvm.ParseIRInContext2(context, text, module, &message);
    llvm.DisposeMemoryBuffer(text);
    CKJ_TRY(check(failed, &message, error));
    return check(llvm.VerifyModule(*module, LLVMReturnStatusAction, &message), &message, error);
}

static ckj_status emit(const ckj_request *request, LLVMModuleRef module, ckj_bytes *output,
                       ckj_error *error)
{
    const LLVMCodeGenFileType type =
        request->task == CKJ_TO_PTX ? LLVMAssemblyFile : LLVMObjectFile;
    char *message = NULL;
    LLVMMemoryBufferRef buffer;
    const bool failed = llvm.TargetMachineEmitToMemoryBuffer(target_machine(request), module, type,
                                                             &message, &buffer);
    *output = allocate(llvm.GetBufferSize(buffer));
    memcpy(output->data, llvm.GetBufferStart(buffer), output->size);
    llvm.DisposeMemoryBuffer(buffer);
    return check(failed, &message, error);
}

static ckj_status compile(const ckj_request *request, ckj_bytes llvm_ir, ckj_bytes *output,
                          ckj_error *error)
{
    LLVMContextRef context = llvm.ContextCreate();
    LLVMModuleRef module;
    ckj_status status = parse(context, llvm_ir, &module, error);
    if (status == CKJ_OK)
        status = emit(request, module, output, error);
    llvm.ContextDispose(context);
    return status;
}

/* A helper belongs to one context, and so to one target. */
static size_t decode(const char *target, const char *code, size_t size,
                     char text[MAX_INSTRUCTION_TEXT])
{
    static LLVMDisasmContextRef disassembler;
    if (!disassembler)
        disassembler = llvm.CreateDisasmCPU(AMDGPU_TRIPLE, target, NULL, 0, NULL, NULL);
    if (!disassembler)
        errx(EXIT_FAILURE, "LLVM cannot disassemble for %s", target);
    return llvm.DisasmInstruction(disassembler, (uint8_t *)code, size, 0, text,
                                  MAX_INSTRUCTION_TEXT);
}

const backend llvm_backend = {"LLVM", open_llvm, knows, compile, decode};
