/* Turns a kernel's instructions into steps, in the order of the text.
 *
 * The function has passed LLVM's verifier. Whatever the host cannot run is refused here, so that
 * nothing is left for LLVM's back end to fail on. */
#include "lib/device/host/translate.h"
#include "lib/device/host/wave.h"

#include <stdlib.h>

static bool has_result(LLVMValueRef instruction)
{
    return LLVMGetTypeKind(LLVMTypeOf(instruction)) != LLVMVoidTypeKind;
}

/* A step with the instruction's own operands and result. */
static step *add_instruction(translator *t, LLVMValueRef instruction, operation *run)
{
    step *s = add_step(t, run);
    for (unsigned i = 0; i < operand_count(instruction) && i < MAX_OPERANDS; i++)
        s->args[i] = home_of(t, LLVMGetOperand(instruction, i));
    s->pointer = pointer_behind(t, instruction);
    if (has_result(instruction)) {
        facts *known = facts_of(t, instruction);
        known->home = s->result = new_slot(t, instruction);
        known->ready = t->kernel->step_count;
    }
    return s;
}

static step *add_access(translator *t, LLVMValueRef instruction, unsigned pointer, operation *run)
{
    step *s = add_instruction(t, instruction, run);
    const unsigned space =
        LLVMGetPointerAddressSpace(LLVMTypeOf(LLVMGetOperand(instruction, pointer)));
    s->in_lds = space == LDS_SPACE;
    s->align = (int)LLVMGetAlignment(instruction);
    return s;
}

static step *add_atomic(translator *t, LLVMValueRef instruction, unsigned pointer, operation *run)
{
    step *s = add_access(t, instruction, pointer, run);
    const int size = run == load_atomically ? s->result.size : s->args[1 - pointer].size;
    if (size > 8 || s->align < size)
        refuse(t, "an atomic access must be aligned, and of at most 8 bytes");
    return s;
}

static number_format format_of(LLVMTypeRef type)
{
    switch (LLVMGetTypeKind(type)) {
    case LLVMVectorTypeKind:
        return format_of(LLVMGetElementType(type));
    case LLVMHalfTypeKind:
        return F16;
    case LLVMBFloatTypeKind:
        return BF16;
    default:
        return LLVMGetTypeKind(type) == LLVMFloatTypeKind ? F32 : F64;
    }
}

static void add_atomic_update(translator *t, LLVMValueRef instruction)
{
    static const LLVMAtomicRMWBinOp kinds[] = {
        [EXCHANGE] = LLVMAtomicRMWBinOpXchg,
        [ADD] = LLVMAtomicRMWBinOpAdd,
        [SUBTRACT] = LLVMAtomicRMWBinOpSub,
        [AND] = LLVMAtomicRMWBinOpAnd,
        [OR] = LLVMAtomicRMWBinOpOr,
        [XOR] = LLVMAtomicRMWBinOpXor,
        [SIGNED_MAX] = LLVMAtomicRMWBinOpMax,
        [SIGNED_MIN] = LLVMAtomicRMWBinOpMin,
        [UNSIGNED_MAX] = LLVMAtomicRMWBinOpUMax,
        [UNSIGNED_MIN] = LLVMAtomicRMWBinOpUMin,
        [FLOAT_ADD] = LLVMAtomicRMWBinOpFAdd,
        [FLOAT_MAX] = LLVMAtomicRMWBinOpFMax,
        [FLOAT_MIN] = LLVMAtomicRMWBinOpFMin,
    };
    step *s = add_atomic(t, instruction, 0, update_atomically);
    s->format = format_of(LLVMTypeOf(instruction));
    for (; s->variant < (int)COUNT_OF(kinds); s->variant++)
        if (kinds[s->variant] == LLVMGetAtomicRMWBinOp(instruction))
            return;
    refuse(t, "it has no such atomic operation");
}

static bool is_barrier(const char *text, size_t length)
{
    static const char *const spellings[] = {"s_barrier", "s_barrier_signal -1\ns_barrier_wait -1"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (length == strlen(spellings[i]) && memcmp(text, spellings[i], length) == 0)
            return true;
    return false;
}

static void add_assembly(translator *t, LLVMValueRef call, LLVMValueRef assembly)
{
    size_t length;
    const char *text = LLVMGetInlineAsmAsmString(assembly, &length);
    if (is_barrier(text, length))
        add_step(t, barrier);
    else if (length == 0 && operand_count(call) == 1 &&
             LLVMTypeOf(call) == LLVMTypeOf(LLVMGetOperand(call, 0)))
        add_alias(t, call, LLVMGetOperand(call, 0), 0);
    else if (length != 0 || has_result(call))
        refuse(t, "it does not know this inline assembly");
}

static void add_call(translator *t, LLVMValueRef call)
{
    LLVMValueRef callee = LLVMGetCalledValue(call);
    if (LLVMIsAInlineAsm(callee)) {
        add_assembly(t, call, callee);
        return;
    }
    facts *known = facts_of(t, callee);
    if (!known->row && LLVMIsAFunction(callee) && LLVMGetIntrinsicID(callee))
        known->row = find_intrinsic(name_of(callee) + strlen("llvm."));
    if (!known->row) {
        refuse(t, "it does not know %s", name_of(callee));
    } else if (!(known->row->isas & t->kernel->chip->isa)) {
        refuse(t, "the target has no %s", name_of(callee));
    } else if (known->row->run) {
        step *s = add_instruction(t, call, known->row->run);
        s->variant = known->row->variant;
        s->whole_wave = known->row->whole_wave;
        s->detail = known->row->detail;
    }
}

static void add_copy(translator *t, slot to, slot from)
{
    step *s = add_step(t, copy_lanes);
    s->result = to;
    s->args[0] = from;
}

/* Phis may read each other, so a predecessor leaves their values aside, for them to fetch. */
static slot incoming_slot(translator *t, LLVMValueRef phi)
{
    facts *known = facts_of(t, phi);
    if (!known->incoming.size)
        known->incoming = new_slot(t, phi);
    return known->incoming;
}

static void add_phi(translator *t, LLVMValueRef phi)
{
    facts *known = facts_of(t, phi);
    known->home = new_slot(t, phi);
    add_copy(t, known->home, incoming_slot(t, phi));
    known->ready = t->kernel->step_count;
}

static void feed_phis(translator *t, LLVMBasicBlockRef from, LLVMBasicBlockRef to)
{
    FOR_INSTRUCTIONS (phi, to) {
        if (!LLVMIsAPHINode(phi))
            return;
        unsigned i = 0;
        while (LLVMGetIncomingBlock(phi, i) != from)
            i++;
        add_copy(t, incoming_slot(t, phi), home_of(t, LLVMGetIncomingValue(phi, i)));
    }
}

static void add_branch(translator *t, LLVMValueRef jump)
{
    for (unsigned i = 0; i < LLVMGetNumSuccessors(jump); i++)
        feed_phis(t, LLVMGetInstructionParent(jump), LLVMGetSuccessor(jump, i));
    step *s = add_step(t, branch);
    if (LLVMIsConditional(jump))
        s->args[0] = home_of(t, LLVMGetCondition(jump));
    facts_of(t, jump)->ready = t->kernel->step_count;
}

static void add_effect(translator *t, LLVMValueRef instruction)
{
    switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMLoad:
        if (LLVMIsAtomic(instruction))
            add_atomic(t, instruction, 0, load_atomically);
        else
            add_access(t, instruction, 0, load);
        break;
    case LLVMStore:
        if (LLVMIsAtomic(instruction))
            add_atomic(t, instruction, 1, store_atomically)->variant = EXCHANGE;
        else
            add_access(t, instruction, 1, store);
        break;
    case LLVMAtomicRMW:
        add_atomic_update(t, instruction);
        break;
    case LLVMAtomicCmpXchg:
        add_atomic(t, instruction, 0, compare_exchange);
        break;
    case LLVMFence:
        if (LLVMGetOrdering(instruction) != LLVMAtomicOrderingAcquire)
            add_step(t, release_fence);
        break;
    case LLVMCall:
        add_call(t, instruction);
        break;
    case LLVMPHI:
        add_phi(t, instruction);
        break;
    case LLVMBr:
        add_branch(t, instruction);
        break;
    case LLVMRet:
        add_step(t, end_lanes);
        break;
    default:
        refuse(t, "it does not know this instruction");
    }
}

static void add_steps(translator *t, LLVMValueRef source)
{
    t->instruction = 0;
    FOR_BLOCKS (block, source) {
        facts_of(t, LLVMBasicBlockAsValue(block))->ready = t->kernel->step_count;
        t->open_step = -1;
        FOR_INSTRUCTIONS (instruction, block) {
            if (!is_arithmetic(instruction))
                add_effect(t, instruction);
            else if (!add_as_alias(t, instruction))
                add_arithmetic(t, instruction);
            t->instruction++;
        }
    }
}

static void link_branches(translator *t, LLVMValueRef source)
{
    FOR_BLOCKS (block, source) {
        LLVMValueRef jump = LLVMGetBasicBlockTerminator(block);
        for (unsigned i = 0; i < LLVMGetNumSuccessors(jump); i++)
            t->kernel->steps[facts_of(t, jump)->ready - 1].targets[i] =
                facts_of(t, LLVMBasicBlockAsValue(LLVMGetSuccessor(jump, i)))->ready;
    }
}

static bool is_supported_value(const translator *t, LLVMValueRef value)
{
    return LLVMValueIsBasicBlock(value) ||
           (is_supported_type(t, LLVMTypeOf(value)) && !LLVMIsAGlobalValue(value));
}

/* Refuses odd types. Returns a bound on both the steps and the values that the kernel has. */
static size_t survey(translator *t, LLVMValueRef source)
{
    size_t bound = LLVMCountParams(source) + LLVMCountBasicBlocks(source);
    FOR_BLOCKS (block, source)
        FOR_INSTRUCTIONS (instruction, block) {
            bool supported = !has_result(instruction) || is_supported_value(t, instruction);
            for (unsigned i = 0; i < operand_count(instruction); i++)
                supported &= is_supported_value(t, LLVMGetOperand(instruction, i));
            if (!supported)
                refuse(t, "an operand or the result is not made of plain numbers");
            bound += 1 + (size_t)LLVMGetNumOperands(instruction);
            t->instruction++;
        }
    return bound;
}

static void place_arguments(translator *t, LLVMValueRef source)
{
    t->kernel->argument_count = (int)LLVMCountParams(source);
    t->kernel->register_bytes = sizeof(ckj_arg) * LLVMCountParams(source);
    for (unsigned i = 0; i < LLVMCountParams(source); i++) {
        LLVMValueRef param = LLVMGetParam(source, i);
        if (!is_supported_value(t, param) || size_of(t, param) != sizeof(ckj_arg))
            refuse(t, "parameter %u does not take eight bytes", i);
        facts_of(t, param)->home = (slot){i * sizeof(ckj_arg), 0, sizeof(ckj_arg)};
    }
}

/* The bound was generous, and a loaded kernel may live long. */
static void trim_steps(program *kernel)
{
    step *trimmed = reallocarray(kernel->steps, (size_t)kernel->step_count + 1, sizeof *trimmed);
    if (trimmed)
        kernel->steps = trimmed;
}

ckj_status translate(LLVMValueRef source, program *kernel, LLVMModuleRef module, ckj_error *error)
{
    translator t = {.kernel = kernel,
                    .layout = LLVMGetModuleDataLayout(module),
                    .module = module,
                    .error = error};
    const size_t bound = survey(&t, source);
    CKJ_TRY(t.status);
    t.table_size = bound + 1;
    t.table = calloc(t.table_size, sizeof *t.table);
    kernel->steps = calloc(bound, sizeof *kernel->steps);
    if (t.table && kernel->steps) {
        t.builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
        start_arithmetic(&t);
        place_arguments(&t, source);
        trace_pointers(&t, source);
        add_steps(&t, source);
        if (t.status == CKJ_OK)
            link_branches(&t, source);
        trim_steps(kernel);
        LLVMDisposeBuilder(t.builder);
    } else {
        t.status = ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
    }
    free(t.table);
    return t.status;
}
