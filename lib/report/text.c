/* A report for people to read. */
#include "lib/report/report.h"

static void write_resources(FILE *out, const ckj_report *r)
{
    fprintf(out, "kernel       %s for %s: %d threads, %d instructions\n", r->name, r->target,
            r->threads, r->instructions);
    fprintf(out, "LDS          %d bytes\n", r->lds_bytes);
    if (r->registers == CKJ_UNKNOWN) {
        fputs("registers    unknown, as are spills: it is PTX, or has no readable metadata\n", out);
        return;
    }
    fprintf(out, "registers    %d vector (%d of them matrix), %d scalar\n", r->registers,
            r->matrix_registers, r->scalar_registers);
    fprintf(out, "scratch      %d bytes\n", r->scratch_bytes);
    fprintf(out, "occupancy    %d waves a SIMD\n", r->occupancy);
}

static void write_times(FILE *out, const ckj_report *r)
{
    const ckj_phases *t = &r->microseconds;
    fprintf(out,
            "compiled in  %.1f ms by %s: build %.2f, passes %.2f, helper start %.1f, "
            "codegen %.1f, link %.2f\n",
            (t->build + t->lower + t->start + t->codegen + t->link) / 1e3, r->compiler,
            t->build / 1e3, t->lower / 1e3, t->start / 1e3, t->codegen / 1e3, t->link / 1e3);
}

static void write_loop(FILE *out, const ckj_loop_report *loop)
{
    if (!loop->instructions) {
        fputs("\nhot loop     none\n", out);
        return;
    }
    fprintf(out, "\nhot loop     %d instructions:", loop->instructions);
    for (int kind = 0; kind < CKJ_KIND_COUNT; kind++)
        fprintf(out, "%s %d %s", kind ? "," : "", loop->mix[kind], ckj_kind_names[kind]);
    fprintf(out, "\nconflicts    %d cycles a trip\n", loop->bank_conflicts);
    if (loop->other_per_mflop >= 0)
        fprintf(out, "other/Mflop  %.1f\n", loop->other_per_mflop);
    if (loop->matrix_cycles >= 0)
        fprintf(out, "matrix work  %d cycles a trip, for %d K tile%s\n", loop->matrix_cycles,
                loop->k_tiles, loop->k_tiles == 1 ? "" : "s");
    if (loop->load_cover >= 0)
        fprintf(out, "load cover   at least %.2f of a K tile's matrix work before a load's wait\n",
                loop->load_cover);
    if (loop->modelled_matrix_busy >= 0)
        fprintf(out, "matrix busy  %.0f%% (a model, not a timing)\n",
                100 * loop->modelled_matrix_busy);
}

static void write_waits(FILE *out, const ckj_loop_report *loop)
{
    if (loop->wait_count)
        fputs("\nwait at  for   loads  matrix cycles since\n", out);
    for (const ckj_wait_report *w = loop->waits; w < loop->waits + loop->wait_count; w++)
        fprintf(out, "%7d  %-4s  %5d  %19d\n", w->position, ckj_kind_names[w->kind], w->loads,
                w->matrix_cycles);
}

static void write_accesses(FILE *out, const ckj_report *r)
{
    if (r->lds_count)
        fputs("\nLDS buffer    access  where     bytes  count  cycles  conflicts\n", out);
    for (const ckj_lds_report *a = r->lds; a < r->lds + r->lds_count; a++)
        fprintf(out, "%-12s  %-6s  %-8s  %5d  %5d  %6d  %9d\n", a->buffer, a->operation,
                a->in_hot_loop ? "hot loop" : "outside", a->bytes, a->count, a->cycles,
                a->conflicts);
}

const char *ckj_report_figures(const ckj_report *report, const char *title)
{
    if (!report)
        return "";
    ckj_builder *b = ckj_analysis_of(report)->builder;
    ckj_text text;
    if (!ckj_text_open(b, &text))
        return "";
    if (title)
        fprintf(text.out, "%s\n\n", title);
    write_resources(text.out, report);
    write_times(text.out, report);
    write_loop(text.out, &report->hot_loop);
    write_accesses(text.out, report);
    write_waits(text.out, &report->hot_loop);
    if (report->explanation)
        fprintf(text.out, "\n%s", report->explanation);
    return ckj_text_keep(b, &text);
}

const char *ckj_report_text(const ckj_report *report)
{
    return ckj_report_figures(report, report ? report->title : NULL);
}
