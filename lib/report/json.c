/* A report as JSON, under the names of its C fields. What is unknown is null. */
#include "lib/report/report.h"

#include <jansson.h>

static json_t *count(int number)
{
    return number == CKJ_UNKNOWN ? json_null() : json_integer(number);
}

static json_t *real(double number)
{
    return number < 0 ? json_null() : json_real(number);
}

/* A list that an item cannot be added to becomes NULL, which fails whatever it is packed into. */
static json_t *append(json_t *list, json_t *item)
{
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

static json_t *waits(const ckj_loop_report *loop)
{
    json_t *list = json_array();
    for (const ckj_wait_report *w = loop->waits; w < loop->waits + loop->wait_count; w++)
        list = append(list, json_pack("{si ss si si}", "position", w->position, "kind",
                                      ckj_kind_names[w->kind], "loads", w->loads, "matrix_cycles",
                                      w->matrix_cycles));
    return list;
}

static json_t *accesses(const ckj_report *r)
{
    json_t *list = json_array();
    for (const ckj_lds_report *a = r->lds; a < r->lds + r->lds_count; a++)
        list = append(list, json_pack("{ss ss si si si si sb}", "buffer", a->buffer, "operation",
                                      a->operation, "bytes", a->bytes, "count", a->count, "cycles",
                                      a->cycles, "conflicts", a->conflicts, "in_hot_loop",
                                      a->in_hot_loop));
    return list;
}

typedef struct {
    const char *key;
    json_t *value;
} member;

/* Takes over the values, and gives NULL if one is missing. */
static json_t *object(const member *members, size_t size)
{
    json_t *made = json_object();
    bool whole = true;
    for (size_t i = 0; i < size; i++)
        whole &= json_object_set_new(made, members[i].key, members[i].value) == 0;
    if (!whole)
        json_decref(made);
    return whole ? made : NULL;
}

static json_t *hot_loop(const ckj_loop_report *loop)
{
    member mix[CKJ_KIND_COUNT];
    for (int kind = 0; kind < CKJ_KIND_COUNT; kind++)
        mix[kind] = (member){ckj_kind_names[kind], count(loop->mix[kind])};
    const member members[] = {
        {"instructions", count(loop->instructions)},
        {"mix", object(mix, COUNT_OF(mix))},
        {"k_tiles", count(loop->k_tiles)},
        {"matrix_cycles", count(loop->matrix_cycles)},
        {"bank_conflicts", count(loop->bank_conflicts)},
        {"other_per_mflop", real(loop->other_per_mflop)},
        {"load_cover", real(loop->load_cover)},
        {"modelled_matrix_busy", real(loop->modelled_matrix_busy)},
        {"waits", waits(loop)},
    };
    return object(members, COUNT_OF(members));
}

static json_t *phases(const ckj_phases *t)
{
    return json_pack("{sf sf sf sf sf}", "build", t->build, "lower", t->lower, "start", t->start,
                     "codegen", t->codegen, "link", t->link);
}

static json_t *whole_report(const ckj_report *r)
{
    const member members[] = {
        {"title", json_string(r->title ? r->title : r->name)},
        {"name", json_string(r->name)},
        {"target", json_string(r->target)},
        {"compiler", json_string(r->compiler)},
        {"threads", count(r->threads)},
        {"instructions", count(r->instructions)},
        {"registers", count(r->registers)},
        {"matrix_registers", count(r->matrix_registers)},
        {"scalar_registers", count(r->scalar_registers)},
        {"lds_bytes", count(r->lds_bytes)},
        {"scratch_bytes", count(r->scratch_bytes)},
        {"occupancy", count(r->occupancy)},
        {"microseconds", phases(&r->microseconds)},
        {"hot_loop", hot_loop(&r->hot_loop)},
        {"lds", accesses(r)},
        {"explanation", r->explanation ? json_string(r->explanation) : json_null()},
    };
    return object(members, COUNT_OF(members));
}

const char *ckj_report_json(const ckj_report *report)
{
    if (!report)
        return "";
    ckj_builder *b = ckj_analysis_of(report)->builder;
    ckj_text text;
    if (!ckj_text_open(b, &text))
        return "";
    json_t *json = whole_report(report);
    if (json_dumpf(json, text.out, JSON_INDENT(2) | JSON_REAL_PRECISION(6)) != 0)
        ckj_set_error(&b->error, CKJ_NO_MEMORY,
                      "out of memory for JSON, or text that is not UTF-8");
    json_decref(json);
    fputc('\n', text.out);
    return ckj_text_keep(b, &text);
}
