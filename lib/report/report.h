/* The analysis behind a report. It reads the kernel twice: as IR after the last pass, which knows
 * buffers and K tiles, and as the compiler's assembly, which is what runs. */
#ifndef CKJ_REPORT_REPORT_H
#define CKJ_REPORT_REPORT_H

#include "passes/pass.h"

#include <ckjit/report.h>

extern const char *const ckj_kind_names[CKJ_KIND_COUNT];

/* One instruction of a listing. */
typedef struct {
    const char *line, *text; /* in the listing; and its mnemonic and operands */
    ckj_instruction_kind kind;
    bool loads;
    int m, n, k; /* of a matrix instruction */
    int target;  /* the instruction that it branches back to, or -1 */
} ckj_listed;

typedef struct {
    const ckj_listed *at;
    int count;
} ckj_listing;

typedef struct {
    ckj_report report;
    ckj_builder *builder;
    ckj_listing listing;       /* the assembly's hot loop */
    ckj_inst *loop;            /* the IR's hot loop, or NULL */
    const ckj_mma *mma;        /* the kernel's main matrix instruction, or NULL */
    int lds_cycles;            /* that one wave takes in one trip */
    ckj_lds_pattern *patterns; /* the first of each of the report's kinds of access */
} ckj_analysis;

static inline const ckj_analysis *ckj_analysis_of(const ckj_report *report)
{
    return (const ckj_analysis *)report;
}

/* ---- listing.c ---- */

ckj_listing ckj_listing_read(ckj_builder *b, const char *assembly);

/* The innermost loop with the most matrix work or, if none has any, the most instructions. */
ckj_listing ckj_listing_hot_loop(ckj_listing all);

/* Floating-point operations of the matrix instructions. */
int64_t ckj_listing_work(ckj_listing listing);

/* Finds the IR's hot loop, and reports the accesses to LDS (accesses.c). */
void ckj_analyse_accesses(ckj_analysis *a);

/* Reports all that the compiled kernel shows, given `mma` and the hot loop's K tiles (report.c). */
void ckj_analyse_code(ckj_analysis *a, const ckj_kernel_info *info, const char *assembly);

/* Reports the waits of AMD's hot loop, and models it (waits.c). */
void ckj_analyse_waits(ckj_analysis *a);

/* The report as plain text, under a title unless that is NULL (text.c). */
const char *ckj_report_figures(const ckj_report *report, const char *title);

#endif
