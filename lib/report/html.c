/* A report as one page with no script and no other file, and its pictures of matrix fragments. */
#include "lib/report/html.h"

#include <string.h>

static const char style[] =
    "body{font:15px/1.45 system-ui,sans-serif;margin:2em auto;padding:0 1em;max-width:72em;"
    "color:#1c2128;background:#fff}\n"
    "h1{font:600 1.15em ui-monospace,monospace;overflow-wrap:anywhere}\n"
    "h2{font-size:1.15em;margin-top:1.8em;border-bottom:1px solid #d0d7de}\n"
    "pre{font-size:13px;background:#f6f8fa;padding:1em;overflow:auto;max-height:32em}\n"
    "figure{display:inline-block;vertical-align:top;margin:0 2em 1.2em 0;max-width:100%;"
    "overflow-x:auto}\n"
    "figcaption{font-size:13px;margin-bottom:.3em}\n"
    "table{border-spacing:1px;font:10px ui-monospace,monospace;text-align:center}\n"
    "td{min-width:1.6em;background:hsl(var(--h) 70% 82%)}\n"
    "th{font-weight:400;color:#656d76}\n"
    "td.idle{background:#f6f8fa}td.conflict{background:#cf222e;color:#fff}\n"
    "svg{width:100%;font-size:13px}\n";

void ckj_html_escape(FILE *out, const char *text)
{
    for (; *text; text++)
        fprintf(out, strchr("&<>\"'", *text) ? "&#%d;" : "%c", *text);
}

void ckj_html_cell(FILE *out, int index, int count)
{
    fprintf(out, "<td style=\"--h:%d\"", index * 330 / count);
}

typedef struct {
    int lane, element;
} holder;

/* Where two lanes hold an element, the lower is shown. */
static void write_fragment(FILE *out, ckj_builder *b, const char *caption,
                           const ckj_fragment_layout *layout, int rows, int columns)
{
    const int lanes = b->family->wave_size;
    holder *holders = CKJ_NEW(b, holder, (size_t)rows * columns);
    for (int lane = lanes - 1; lane >= 0; lane--)
        for (int e = 0; e < ckj_fragment_elements(layout); e++)
            holders[ckj_bits_value(layout->row, lane, e) * columns +
                    ckj_bits_value(layout->col, lane, e)] = (holder){lane, e};
    fprintf(out, "<figure><figcaption>%s, %d &times; %d</figcaption><table>", caption, rows,
            columns);
    for (int i = 0; i < rows * columns; i++) {
        fputs(i % columns ? "" : "\n<tr>", out);
        ckj_html_cell(out, holders[i].lane, lanes);
        fprintf(out, " title=\"lane %d, element %d\">%d", holders[i].lane, holders[i].element,
                holders[i].lane);
    }
    fputs("</table></figure>\n", out);
}

static void write_fragments(FILE *out, const ckj_analysis *a)
{
    const ckj_mma *mma = a->mma;
    if (!mma)
        return;
    fprintf(out,
            "<h2>Which lane holds which element</h2>\n<p>The operands of <code>%s</code>. A GEMM "
            "may pass its B as the instruction's A, and may renumber k in both. Point at a cell "
            "for its place within the lane.\n<p>",
            mma->intrinsic);
    write_fragment(out, a->builder, "A: m down, k across", mma->a, mma->m, mma->k);
    write_fragment(out, a->builder, "B: n down, k across", mma->b, mma->n, mma->k);
    write_fragment(out, a->builder, "C: m down, n across", mma->c, mma->m, mma->n);
}

static void write_head(FILE *out, const char *title)
{
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<title>", out);
    ckj_html_escape(out, title);
    fprintf(out, "</title>\n<style>\n%s</style>\n<h1>", style);
    ckj_html_escape(out, title);
    fputs("</h1>\n", out);
}

const char *ckj_report_html(const ckj_report *report)
{
    const ckj_analysis *a = ckj_analysis_of(report);
    const char *figures = ckj_report_figures(report, NULL);
    ckj_text text;
    if (!a || !ckj_text_open(a->builder, &text))
        return "";
    write_head(text.out, report->title ? report->title : report->name);
    fputs("<pre>", text.out);
    ckj_html_escape(text.out, figures);
    fputs("</pre>\n", text.out);
    ckj_html_timeline(text.out, a);
    ckj_html_banks(text.out, a);
    write_fragments(text.out, a);
    fputs("</html>\n", text.out);
    return ckj_text_keep(a->builder, &text);
}
