/* What a compiled kernel asks of the chip, and what its hot loop does. No GPU is involved: these
 * are counts and one model, and the only times are those of compiling. docs/tools.md defines each.
 */
#ifndef CKJIT_REPORT_H
#define CKJIT_REPORT_H

#include <ckjit/builder.h>
#include <ckjit/kernel.h>

/* A figure that the kernel's form does not give, such as the registers of PTX. */
enum { CKJ_UNKNOWN = -1 };

typedef enum ckj_instruction_kind {
    CKJ_KIND_MATRIX,
    CKJ_KIND_VALU,
    CKJ_KIND_LDS,
    CKJ_KIND_VMEM,
    CKJ_KIND_BARRIER,
    CKJ_KIND_WAIT,
    CKJ_KIND_SALU,
    CKJ_KIND_COUNT
} ckj_instruction_kind;

/* The accesses to LDS that are alike in all of these. */
typedef struct ckj_lds_report {
    const char *buffer;
    const char *operation; /* "load", "store" or "copy" */
    int bytes;             /* for each lane */
    int count;
    int cycles, conflicts; /* of each access; its cycles include its conflicts */
    bool in_hot_loop;
    uint64_t reserved[2];
} ckj_lds_report;

/* A wait in the hot loop that ends some loads. */
typedef struct ckj_wait_report {
    int position;              /* among the loop's instructions, from 0 */
    ckj_instruction_kind kind; /* of the loads: CKJ_KIND_LDS or CKJ_KIND_VMEM */
    int loads;
    int matrix_cycles; /* between the last of those loads and the wait */
    uint64_t reserved[2];
} ckj_wait_report;

typedef struct ckj_loop_report {
    int instructions; /* 0 if the kernel has no loop */
    int mix[CKJ_KIND_COUNT];
    int k_tiles, matrix_cycles, bank_conflicts; /* in one trip of one wave */
    double other_per_mflop;
    double load_cover;           /* K tiles of matrix work before a global load's wait, at least */
    double modelled_matrix_busy; /* a share of the time, from 0 to 1 */
    const ckj_wait_report *waits;
    size_t wait_count;
    uint64_t reserved[4];
} ckj_loop_report;

typedef struct ckj_report {
    const char *name, *target, *compiler;
    int threads, instructions;
    int registers, matrix_registers, scalar_registers; /* the first includes the second */
    int lds_bytes, scratch_bytes;
    int occupancy; /* waves on one SIMD */
    ckj_loop_report hot_loop;
    const ckj_lds_report *lds;
    size_t lds_count;
    const char *assembly; /* with the hot loop and its waits marked */

    /* The caller may fill these in before asking for text: it built the kernel, and knows what for.
     */
    const char *title, *explanation; /* NULL at first */
    ckj_phases microseconds;         /* `build` starts as 0 */
} ckj_report;

/* Compiles the builder's kernel as ckj_kernel_compile does, on any device but the host, and
 * analyses it. The report belongs to the builder. */
CKJ_API ckj_status ckj_report_make(ckj_context *context, ckj_builder *builder, ckj_report **report,
                                   ckj_error *error);

/* These give text that the builder owns. After an error, which is left there, they give "". */
CKJ_API const char *ckj_report_text(const ckj_report *report);
CKJ_API const char *ckj_report_json(const ckj_report *report);

/* One page that needs no other file: the report, LDS by bank, fragments by lane, and the pipeline.
 */
CKJ_API const char *ckj_report_html(const ckj_report *report);

#endif
