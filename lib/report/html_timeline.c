/* One trip of the hot loop as a timeline, drawn from the assembly. */
#include "lib/report/html.h"

#include <math.h>

enum { LEFT = 110, WIDTH = 1000, ROW = 22, FLIGHT = 5 };

typedef enum { MATRIX, LDS_READ, LDS_WRITE, BARRIER, GLOBAL, VECTOR, ROWS } row;

static const struct {
    const char *label, *colour;
} rows[ROWS] = {{"matrix", "#0969da"},  {"LDS read", "#1a7f37"},      {"LDS write", "#bf8700"},
                {"barrier", "#cf222e"}, {"global memory", "#8250df"}, {"vector ALU", "#656d76"}};

static row row_of(const ckj_listed *inst)
{
    static const row by_kind[CKJ_KIND_COUNT] = {MATRIX,  VECTOR, LDS_WRITE, GLOBAL,
                                                BARRIER, ROWS,   ROWS};
    return inst->kind == CKJ_KIND_LDS && inst->loads ? LDS_READ : by_kind[inst->kind];
}

/* Where each instruction stands, from 0 to 1. The clock is the matrix unit's, if that is used. */
static const double *positions(const ckj_analysis *a, double *step)
{
    const int matrix = a->report.hot_loop.mix[CKJ_KIND_MATRIX];
    *step = 1.0 / (matrix ? matrix : a->listing.count);
    double *at = CKJ_NEW(a->builder, double, a->listing.count + 1);
    for (int i = 0; i < a->listing.count; i++)
        at[i + 1] = at[i] + (!matrix || row_of(&a->listing.at[i]) == MATRIX ? *step : 0);
    return at;
}

static void write_box(FILE *out, double x, double width, int y, int height, row kind,
                      const char *tip)
{
    fprintf(out, "<rect x=\"%.1f\" width=\"%.1f\" y=\"%d\" height=\"%d\" fill=\"%s\"><title>",
            LEFT + x * WIDTH, fmax(width * WIDTH, 1), y, height, rows[kind].colour);
    ckj_html_escape(out, tip);
    fputs("</title></rect>\n", out);
}

static void write_label(FILE *out, int y, const char *label)
{
    fprintf(out, "<text x=\"0\" y=\"%d\">%s</text>\n", y + 13, label);
}

/* A bar runs from a load to its wait, round the end of the trip if need be. */
static void write_flights(FILE *out, const ckj_analysis *a, const double *at, int y)
{
    const ckj_loop_report *loop = &a->report.hot_loop;
    for (const ckj_wait_report *w = loop->waits; w < loop->waits + loop->wait_count; w++) {
        if (w->kind != CKJ_KIND_VMEM)
            continue;
        const double end = at[w->position];
        const double length = fmin((double)w->matrix_cycles / loop->matrix_cycles, 1);
        const char *tip = ckj_format(a->builder, "%d loads, waited for after %d matrix cycles",
                                     w->loads, w->matrix_cycles);
        write_box(out, fmax(end - length, 0), fmin(length, end), y, FLIGHT - 2, GLOBAL, tip);
        if (length > end)
            write_box(out, 1 + end - length, length - end, y, FLIGHT - 2, GLOBAL, tip);
        y += FLIGHT;
    }
}

void ckj_html_timeline(FILE *out, const ckj_analysis *a)
{
    const ckj_loop_report *loop = &a->report.hot_loop;
    if (!loop->instructions)
        return;
    int flights = 0;
    for (size_t i = 0; i < loop->wait_count; i++)
        flights += loop->waits[i].kind == CKJ_KIND_VMEM;
    fprintf(out,
            "<h2>Pipeline</h2>\n<p>One trip of one wave round the hot loop, in %s. Point at a mark "
            "for its instruction.\n<p><svg viewBox=\"0 0 %d %d\">\n",
            loop->mix[CKJ_KIND_MATRIX] ? "the matrix unit's cycles" : "instructions",
            LEFT + WIDTH + 4, ROWS * ROW + (int)max64((int64_t)flights * FLIGHT, ROW));
    for (int r = 0; r < ROWS; r++)
        write_label(out, r * ROW, rows[r].label);
    double step;
    const double *at = positions(a, &step);
    for (int i = 0; i < a->listing.count; i++) {
        const row r = row_of(&a->listing.at[i]);
        if (r != ROWS)
            write_box(out, at[i], r == MATRIX ? 0.85 * step : 3.0 / WIDTH, (int)r * ROW, ROW - 5, r,
                      a->listing.at[i].text);
    }
    write_label(out, ROWS * ROW, flights ? "loads in flight" : "");
    write_flights(out, a, at, ROWS * ROW + 2);
    fputs("</svg>\n", out);
}
