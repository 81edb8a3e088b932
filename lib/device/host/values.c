/* The translator's bookkeeping: facts about values, their slots, and the list of steps. */
#include "lib/device/host/translate.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MAX_REGISTER_BYTES = 1 << 30 };

void refuse(translator *t, const char *format, ...)
{
    if (t->status != CKJ_OK)
        return;
    char reason[QUOTE_BYTES], quote[QUOTE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(reason, sizeof reason, format, args);
    va_end(args);
    quote_line(t->kernel, t->instruction, quote);
    t->status = ckj_fail(t->error, CKJ_COMPILE_FAILED, "the host device cannot run %s: %s; at `%s`",
                         t->kernel->signature->name, reason, quote);
}

facts *facts_of(translator *t, LLVMValueRef value)
{
    size_t i = ((uintptr_t)value * 0x9E3779B97F4A7C15U >> 32) % t->table_size;
    while (t->table[i].key && t->table[i].key != value)
        i = (i + 1) % t->table_size;
    if (!t->table[i].key)
        t->table[i] = (facts){.key = value, .pointer = NO_POINTER};
    return &t->table[i];
}

static bool is_made_of_numbers(LLVMTypeRef type)
{
    switch (LLVMGetTypeKind(type)) {
    case LLVMIntegerTypeKind:
        return LLVMGetIntTypeWidth(type) <= 128;
    case LLVMHalfTypeKind:
    case LLVMBFloatTypeKind:
    case LLVMFloatTypeKind:
    case LLVMDoubleTypeKind:
    case LLVMPointerTypeKind:
        return true;
    case LLVMVectorTypeKind:
        return is_made_of_numbers(LLVMGetElementType(type));
    case LLVMStructTypeKind:
        for (unsigned i = 0; i < LLVMCountStructElementTypes(type); i++)
            if (!is_made_of_numbers(LLVMStructGetTypeAtIndex(type, i)))
                return false;
        return LLVMCountStructElementTypes(type) > 0;
    default:
        return false;
    }
}

bool is_supported_type(const translator *t, LLVMTypeRef type)
{
    return is_made_of_numbers(type) && LLVMStoreSizeOfType(t->layout, type) <= MAX_VALUE_BYTES;
}

uint16_t size_of(const translator *t, LLVMValueRef value)
{
    return (uint16_t)LLVMStoreSizeOfType(t->layout, LLVMTypeOf(value));
}

/* The lanes' values lie side by side, as matrix instructions like them. */
slot new_slot(translator *t, LLVMValueRef value)
{
    program *kernel = t->kernel;
    const bool uniform = LLVMIsConstant(value);
    const uint16_t size = size_of(t, value);
    uint16_t stride = 1;
    while (stride < size)
        stride *= 2;
    const int64_t offset = round_up((int64_t)kernel->register_bytes, uniform ? 8 : SLOT_ALIGNMENT);
    kernel->register_bytes =
        (size_t)offset + (size_t)stride * (uniform ? 1 : kernel->chip->wave_size);
    if (kernel->register_bytes > MAX_REGISTER_BYTES)
        refuse(t, "a wave's values take more than %d bytes", MAX_REGISTER_BYTES);
    return (slot){(uint32_t)offset, uniform ? 0 : stride, size};
}

step *add_step(translator *t, operation *run)
{
    step *s = &t->kernel->steps[t->kernel->step_count++];
    *s = (step){.run = run, .instruction = t->instruction};
    return s;
}

static int merge_pointers(int x, int y)
{
    if (x == NO_POINTER || y == NO_POINTER)
        return x == NO_POINTER ? y : x;
    return x == y ? x : UNKNOWN_POINTER;
}

int pointer_behind(translator *t, LLVMValueRef instruction)
{
    int pointer = NO_POINTER;
    for (unsigned i = 0; i < operand_count(instruction); i++)
        pointer = merge_pointers(pointer, facts_of(t, LLVMGetOperand(instruction, i))->pointer);
    return pointer;
}

static bool is_pointer(LLVMValueRef value)
{
    return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMPointerTypeKind;
}

static bool reads_memory(LLVMValueRef instruction)
{
    if (LLVMIsACallInst(instruction))
        return strstr(name_of(LLVMGetCalledValue(instruction)), ".load") != NULL;
    return LLVMIsALoadInst(instruction) || LLVMIsAAtomicRMWInst(instruction) ||
           LLVMIsAAtomicCmpXchgInst(instruction);
}

/* Neither what lies at an address nor how it compares is an address in the same allocation. */
static int pointer_in(translator *t, LLVMValueRef instruction)
{
    if (reads_memory(instruction) || LLVMIsAICmpInst(instruction))
        return is_pointer(instruction) ? UNKNOWN_POINTER : NO_POINTER;
    return pointer_behind(t, instruction);
}

void trace_pointers(translator *t, LLVMValueRef source)
{
    for (unsigned i = 0; i < LLVMCountParams(source) && i < CKJ_MAX_PARAMS; i++)
        if (is_pointer(LLVMGetParam(source, i)))
            facts_of(t, LLVMGetParam(source, i))->pointer = (int)i;
    for (bool changed = true; changed;) {
        changed = false;
        FOR_BLOCKS (block, source)
            FOR_INSTRUCTIONS (instruction, block) {
                facts *known = facts_of(t, instruction);
                const int pointer = pointer_in(t, instruction);
                changed |= pointer != known->pointer;
                known->pointer = pointer;
            }
    }
}
