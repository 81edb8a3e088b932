/* The body of a kernel: what each thread computes, loads and stores. Calls append to the kernel in
 * order. As in index.h, the builder owns all that they return and remembers the first error. */
#ifndef CKJIT_BUILDER_H
#define CKJIT_BUILDER_H

#include <ckjit/formula.h>
#include <ckjit/index.h>

enum {
    CKJ_MAX_VECTOR = 128,         /* elements in a value */
    CKJ_MAX_NESTING = 16,         /* of loops and conditions */
    CKJ_MAX_INSTRUCTIONS = 200000 /* in a kernel */
};

/* The kernel's IR as text, which the builder owns; "" after an error. */
CKJ_API const char *ckj_builder_print(ckj_builder *builder);

/* ---- Threads ---- */

/* Sets the size of a workgroup, a multiple of the wave's, and gives the thread's index in it. */
CKJ_API ckj_index ckj_threads(ckj_builder *builder, int count);
CKJ_API ckj_index ckj_wave(ckj_builder *builder);
CKJ_API ckj_index ckj_lane(ckj_builder *builder);
CKJ_API int ckj_wave_size(const ckj_builder *builder);

/* Sets the number of workgroups along axis 0, 1 or 2, and gives this one's index there. */
CKJ_API ckj_index ckj_blocks(ckj_builder *builder, int axis, ckj_index count);

/* ---- Values: in each thread, a vector of a power of two of elements ---- */

typedef struct ckj_register *ckj_value;

CKJ_API ckj_type ckj_value_type(ckj_value x);
CKJ_API int ckj_value_count(ckj_value x);

/* Declares the kernel's next parameter, an f64. */
CKJ_API ckj_value ckj_scalar_param(ckj_builder *builder, const char *name);

CKJ_API ckj_value ckj_number(ckj_builder *builder, ckj_type type, int count, double number);

/* Between indices and values: i32, i64 or bool. The value is promised to lie in [min, max]. */
CKJ_API ckj_value ckj_value_of(ckj_index x, ckj_type type);
CKJ_API ckj_index ckj_index_of(ckj_value x, int64_t min, int64_t max);

/* Operands have one type, except select's bool. A single element is repeated to match a vector.
 * Floats narrower than f32 are computed in f32 and rounded. */
CKJ_API ckj_value ckj_unary(ckj_op op, ckj_value x);
CKJ_API ckj_value ckj_binary(ckj_op op, ckj_value x, ckj_value y);
CKJ_API ckj_value ckj_ternary(ckj_op op, ckj_value x, ckj_value y, ckj_value z);

/* Computes a formula in `type`, f32 or f64, to which it converts the inputs. */
CKJ_API ckj_value ckj_apply(const ckj_formula *formula, ckj_type type, const ckj_value *inputs,
                            int count);

/* Rounds to nearest even. Integers and 8-bit floats saturate, and NaN becomes the integer 0. */
CKJ_API ckj_value ckj_convert(ckj_value x, ckj_type type);
CKJ_API ckj_value ckj_bitcast(ckj_value x, ckj_type type);

/* Lays `parts` end to end, and takes the elements at `positions`; with NULL, all of them. */
CKJ_API ckj_value ckj_pick(const ckj_value *parts, int part_count, const int *positions, int count);
CKJ_API ckj_value ckj_extract(ckj_value x, int first, int count);

/* A variable starts as a copy of a value, and carries new ones out of loops and conditions. Only
 * a variable can be assigned, and that changes no value that was derived from it before. */
CKJ_API ckj_value ckj_variable(ckj_value initial);
CKJ_API void ckj_assign(ckj_value variable, ckj_value x);

/* ---- Control ---- */

/* Opens a loop over [begin, end), and gives its variable. */
CKJ_API ckj_index ckj_for(ckj_index begin, ckj_index end);
CKJ_API void ckj_if(ckj_index condition);
CKJ_API void ckj_end(ckj_builder *builder);

/* Waits until every thread of the workgroup is here, with its LDS accesses done. */
CKJ_API void ckj_barrier(ckj_builder *builder);

/* A line for whoever reads the IR. */
CKJ_API void ckj_note(ckj_builder *builder, const char *text);

/* ---- Buffers ---- */

typedef struct ckj_memory *ckj_buffer;

typedef enum ckj_cache_policy {
    CKJ_CACHE_DEFAULT,
    CKJ_CACHE_STREAM, /* will not be used again */
    CKJ_CACHE_DEVICE, /* coherent with the other workgroups */
    CKJ_CACHE_SYSTEM, /* coherent with the host and other devices; assumes fine-grained memory */
} ckj_cache_policy;

/* Declares the kernel's next parameter, a pointer that is a multiple of `align` bytes. */
CKJ_API ckj_buffer ckj_global(ckj_builder *builder, const char *name, ckj_type type, int align);

/* The same memory, accessed under another policy. */
CKJ_API ckj_buffer ckj_with_policy(ckj_buffer global, ckj_cache_policy policy);

/* With `swizzle`, ck-jit permutes the buffer's addresses to avoid bank conflicts. Buffers whose
 * uses are parted by a barrier outside all loops may share their bytes. */
CKJ_API ckj_buffer ckj_lds(ckj_builder *builder, const char *name, ckj_type type, int64_t count,
                           bool swizzle);

/* Private to each thread, and zero at first. Its offsets must be constants. */
CKJ_API ckj_buffer ckj_registers(ckj_builder *builder, ckj_type type, int count);

/* These move `count` consecutive elements, in accesses as wide as their alignment allows. Where
 * the place is invalid a load gives zero, or `fill`, and a store does nothing. A store converts
 * to the buffer's type, after CKJ_ACCUMULATE has added in the value's. */
CKJ_API ckj_value ckj_load(ckj_buffer buffer, ckj_place place, int count);
CKJ_API ckj_value ckj_load_or(ckj_buffer buffer, ckj_place place, int count, double fill);
CKJ_API void ckj_store(ckj_buffer buffer, ckj_place place, ckj_value x, ckj_update update);

/* Copies `count` elements for each thread from global memory to LDS, past the registers; invalid
 * ones become zero. On AMD chips the lanes of a wave must write one after another. The elements
 * are there for all threads after ckj_await and then a barrier. */
CKJ_API void ckj_copy_to_lds(ckj_buffer lds, ckj_index offset, ckj_buffer global, ckj_place place,
                             int count);
CKJ_API void ckj_await(ckj_buffer lds);

/* ---- Views: buffers seen through descriptors ---- */

typedef struct ckj_view {
    ckj_buffer buffer;
    ckj_descriptor descriptor;
    double fill; /* what invalid elements read as */
} ckj_view;

/* These move the elements at `coordinates` and after it along `dim`, in accesses as wide as the
 * descriptor proves to be right. */
CKJ_API ckj_value ckj_read(ckj_view view, const ckj_index *coordinates, int dim, int count);
CKJ_API void ckj_write(ckj_view view, const ckj_index *coordinates, int dim, ckj_value x,
                       ckj_update update);

#endif
