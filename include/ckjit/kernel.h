/* Compiling, launching and inspecting a kernel that was described with a builder. */
#ifndef CKJIT_KERNEL_H
#define CKJIT_KERNEL_H

#include <ckjit/context.h>

typedef struct ckj_builder ckj_builder;
typedef struct ckj_kernel ckj_kernel;

/* One argument: a pointer for a buffer, an integer for a size, a number for a scalar. */
typedef union ckj_arg {
    const void *pointer;
    int64_t integer;
    double number;
} ckj_arg;

/* Reports the builder's first error, if any; else finds the kernel in a cache or compiles it.
 * The builder is used up: it may only be destroyed afterwards. */
CKJ_API ckj_status ckj_kernel_compile(ckj_context *context, ckj_builder *builder,
                                      ckj_kernel **kernel, ckj_error *error);
CKJ_API void ckj_kernel_release(ckj_kernel *kernel);

/* Only enqueues. `args` holds one entry for each parameter, in the order of their declaration;
 * each is checked against the range and alignment that it was declared with. */
CKJ_API ckj_status ckj_kernel_launch(const ckj_kernel *kernel, const ckj_arg *args, size_t count,
                                     ckj_stream stream, ckj_error *error);

typedef enum ckj_origin {
    CKJ_COMPILED,
    CKJ_FROM_DISK,
    CKJ_FROM_MEMORY, /* it has been asked for again since it was compiled or read */
} ckj_origin;

/* Where the time went when a kernel entered memory, in microseconds. */
typedef struct ckj_phases {
    double build;   /* describing it as kernel IR */
    double lower;   /* the passes, down to LLVM IR */
    double start;   /* waiting for a helper process, or starting one */
    double codegen; /* the compiler */
    double link;
    double disk; /* looking for it there, and reading or writing it */
    double load; /* by the device */
} ckj_phases;

/* What it points to lasts as long as the kernel. */
typedef struct ckj_kernel_info {
    const char *name, *label, *target;
    const char *compiler; /* such as "comgr 2.8" or "LLVM 22.1.8"; "none" on the host device */
    const void *image;    /* a code object, PTX, or on the host device LLVM IR; a NUL follows it */
    size_t image_size;
    const char *llvm_ir; /* NULL if a code object or PTX came from disk */
    int threads, lds_bytes;

    /* Of each lane, for spilled registers. It is 0 unless the image is a code object, and -1 if
     * that has no readable metadata. */
    int scratch_bytes;
    ckj_origin origin;
    ckj_phases microseconds;
    uint64_t reserved[8];
} ckj_kernel_info;

CKJ_API void ckj_kernel_inspect(const ckj_kernel *kernel, ckj_kernel_info *info);

/* The kernel's assembly, for ckj_free. A code object's has an instruction a line, its address and
 * encoding in a comment, and labels for branch targets. PTX is given as it is. */
CKJ_API ckj_status ckj_kernel_disassemble(const ckj_kernel *kernel, char **text, ckj_error *error);

#endif
