/* Compiles a kernel and puts its report together. */
#include "lib/report/report.h"
#include "ir/float_mode.h"

#include "lib/compiler/metadata.h"

#include <ckjit/inspect.h>
#include <string.h>

/* The analysis takes a few times the listing's size from the builder's arena. */
enum { LONGEST_LISTING = 32 << 20 };

static void read_resources(ckj_report *r, const ckj_target *target, const ckj_kernel_info *info)
{
    const ckj_bytes image = {(char *)info->image, info->image_size};
    r->registers = ckj_metadata(image, ".vgpr_count");
    r->scalar_registers = ckj_metadata(image, ".sgpr_count");
    r->matrix_registers = target->family->matrix_registers ? ckj_metadata(image, ".agpr_count") : 0;
    r->scratch_bytes = info->scratch_bytes;
    r->lds_bytes = ckj_metadata(image, ".group_segment_fixed_size");
    if ((r->registers | r->scalar_registers | r->matrix_registers | r->scratch_bytes |
         r->lds_bytes) < 0) {
        r->registers = r->matrix_registers = r->scalar_registers = CKJ_UNKNOWN;
        r->scratch_bytes = r->occupancy = CKJ_UNKNOWN;
        r->lds_bytes = info->lds_bytes;
        return;
    }
    r->occupancy = ckj_target_occupancy(target, r->threads, r->registers, r->lds_bytes);
    if (!target->family->unified_registers) /* the count is that of the larger file */
        r->registers += r->matrix_registers;
}

static void analyse_loop(ckj_analysis *a)
{
    const ckj_listing loop = a->listing;
    ckj_loop_report *report = &a->report.hot_loop;
    report->instructions = loop.count;
    for (int i = 0; i < loop.count; i++)
        report->mix[loop.at[i].kind]++;
    report->other_per_mflop = report->load_cover = report->modelled_matrix_busy = CKJ_UNKNOWN;
    report->matrix_cycles = CKJ_UNKNOWN;
    const int64_t work = ckj_listing_work(loop);
    if (!work || !a->mma)
        return;
    report->other_per_mflop = (loop.count - report->mix[CKJ_KIND_MATRIX]) * 0x1p20 / (double)work;
    if (a->builder->family->isa == CKJ_ISA_AMDGPU)
        ckj_analyse_waits(a);
}

static const char *copy_up_to(FILE *out, const char *from, const char *end)
{
    fwrite(from, 1, (size_t)(end - from), out);
    return end;
}

static const char *mark_assembly(const ckj_analysis *a, const char *rest)
{
    const ckj_listing loop = a->listing;
    const ckj_loop_report *report = &a->report.hot_loop;
    ckj_text text;
    if (!ckj_text_open(a->builder, &text))
        return "";
    if (loop.count) {
        rest = copy_up_to(text.out, rest, loop.at[0].line);
        fprintf(text.out, "// ---- hot loop: %d instructions ----\n", loop.count);
        for (const ckj_wait_report *w = report->waits; w < report->waits + report->wait_count;
             w++) {
            rest = copy_up_to(text.out, rest, strchrnul(loop.at[w->position].line, '\n'));
            fprintf(text.out, "  <- %d %s, %d matrix cycles ago", w->loads, ckj_kind_names[w->kind],
                    w->matrix_cycles);
        }
        rest = copy_up_to(text.out, rest, strchrnul(loop.at[loop.count - 1].line, '\n'));
        fputs("\n// ---- end of the hot loop ----", text.out);
    }
    fputs(rest, text.out);
    return ckj_text_keep(a->builder, &text);
}

void ckj_analyse_code(ckj_analysis *a, const ckj_kernel_info *info, const char *assembly)
{
    ckj_builder *b = a->builder;
    a->report.name = b->signature->name;
    a->report.target = b->target->name;
    a->report.compiler = ckj_format(b, "%s", info->compiler);
    a->report.threads = info->threads;
    a->report.microseconds = info->microseconds;
    a->report.microseconds.build = 0;
    read_resources(&a->report, b->target, info);
    const ckj_listing all = ckj_listing_read(b, assembly);
    a->report.instructions = all.count;
    a->listing = ckj_listing_hot_loop(all);
    analyse_loop(a);
    a->report.assembly = mark_assembly(a, assembly);
}

static ckj_report *analyse(ckj_builder *b, const ckj_kernel *kernel, const char *assembly)
{
    ckj_kernel_info info;
    ckj_kernel_inspect(kernel, &info);
    ckj_analysis *a = CKJ_NEW(b, ckj_analysis, 1);
    a->builder = b;
    ckj_analyse_accesses(a);
    ckj_analyse_code(a, &info, assembly);
    return &a->report;
}

ckj_status ckj_report_make(ckj_context *context, ckj_builder *b, ckj_report **report,
                           ckj_error *error)
{
    CKJ_USE_DEFAULT_FLOAT_MODE();
    if (!report)
        return ckj_fail(error, CKJ_INVALID, "the place for the report is NULL");
    *report = NULL;
    ckj_kernel *kernel;
    CKJ_TRY(ckj_kernel_compile(context, b, &kernel, error));
    char *assembly;
    const ckj_status status = ckj_kernel_disassemble(kernel, &assembly, error);
    if (status == CKJ_OK && strlen(assembly) > LONGEST_LISTING)
        ckj_refuse(b, "the kernel's assembly is longer than %d MiB", LONGEST_LISTING >> 20);
    ckj_builder_llvm(b); /* a kernel that a cache held has not been through the passes */
    ckj_report *made = status == CKJ_OK && !ckj_failed(b) ? analyse(b, kernel, assembly) : NULL;
    ckj_free(assembly);
    ckj_kernel_release(kernel);
    CKJ_TRY(status);
    CKJ_TRY(ckj_builder_status(b, error));
    *report = made;
    return CKJ_OK;
}
