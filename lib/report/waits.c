/* Follows one wave round AMD's hot loop until its queues of loads are in a steady state.
 *
 * Two clocks run. One counts only matrix cycles, and gives the work that lies between a load and
 * its wait: that is a fact of the code. The other adds assumed latencies and issue costs, and feeds
 * the model of how busy the matrix unit is. */
#include "lib/report/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* More trips than any pipeline keeps a load in flight for. */
enum { WARM_TRIPS = 12, MEASURED_TRIPS = 12 };

/* The model's assumptions, in cycles. */
enum { LDS_LATENCY = 100, MEMORY_LATENCY = 600 };

typedef struct {
    int64_t matrix, modelled;
} clocks;

/* What one counter counts. It finishes in order. */
typedef struct {
    ckj_instruction_kind kind;
    int latency;
    struct operation {
        clocks issued;
        bool loads;
    } *operations;
    int issued, finished;
} queue;

typedef struct {
    ckj_analysis *analysis;
    queue memory, lds;
    clocks now;
    int64_t matrix_free;    /* when, in the model, the matrix unit can start again */
    ckj_wait_report *waits; /* NULL except in the trip that is reported */
} wave;

/* The number after `name`, or -1. */
static int number_after(const char *text, const char *name)
{
    const char *at = strstr(text, name);
    return at ? (int)strtol(at + strlen(name), NULL, 0) : -1;
}

/* How many operations of a kind may still be pending after this instruction; -1 for any number. */
static int allowed_by(const char *text, ckj_instruction_kind kind)
{
    const bool memory = kind == CKJ_KIND_VMEM;
    const int both = number_after(text, "s_wait_loadcnt_dscnt ");
    if (both >= 0)
        return memory ? both >> 8 : both & 0xFF;
    return (int)max64(number_after(text, memory ? "vmcnt(" : "lgkmcnt("),
                      number_after(text, memory ? "s_wait_loadcnt " : "s_wait_dscnt "));
}

static void wait_on(wave *w, queue *q, const ckj_listed *inst, int position)
{
    const int allowed = allowed_by(inst->text, q->kind);
    ckj_wait_report wait = {.position = position, .kind = q->kind};
    for (; allowed >= 0 && q->issued - q->finished > allowed; q->finished++) {
        const struct operation *done = &q->operations[q->finished];
        w->now.modelled = max64(w->now.modelled, done->issued.modelled + q->latency);
        wait.loads += done->loads;
        if (done->loads)
            wait.matrix_cycles = (int)(w->now.matrix - done->issued.matrix);
    }
    if (w->waits && wait.loads)
        w->waits[w->analysis->report.hot_loop.wait_count++] = wait;
}

/* A wave64 instruction goes through its SIMD in quarters. */
static int issue_cycles(const ckj_family *family)
{
    return family->wave_size == 64 ? 4 : 1;
}

static void issue(wave *w, const ckj_listed *inst, int position)
{
    const ckj_family *family = w->analysis->builder->family;
    const bool counted_with_loads = inst->loads || family->waits == CKJ_WAITS_GFX9;
    if (inst->kind == CKJ_KIND_MATRIX) {
        w->now.modelled = max64(w->now.modelled, w->matrix_free);
        w->matrix_free = w->now.modelled + w->analysis->mma->cycles;
        w->now.matrix += w->analysis->mma->cycles;
    } else if (inst->kind == CKJ_KIND_WAIT) {
        wait_on(w, &w->memory, inst, position);
        wait_on(w, &w->lds, inst, position);
    } else if (inst->kind == CKJ_KIND_LDS || (inst->kind == CKJ_KIND_VMEM && counted_with_loads)) {
        queue *q = inst->kind == CKJ_KIND_LDS ? &w->lds : &w->memory;
        q->operations[q->issued++] = (struct operation){w->now, inst->loads};
    }
    w->now.modelled += issue_cycles(family);
}

static void run_trips(wave *w, int trips)
{
    const ckj_listing loop = w->analysis->listing;
    for (int trip = 0; trip < trips; trip++)
        for (int i = 0; i < loop.count; i++)
            issue(w, &loop.at[i], i);
}

static queue new_queue(const ckj_analysis *a, ckj_instruction_kind kind, int latency)
{
    const int most = a->report.hot_loop.mix[kind] * (WARM_TRIPS + MEASURED_TRIPS + 1);
    return (queue){kind, latency, CKJ_NEW(a->builder, struct operation, most), 0, 0};
}

static double least_cover(const ckj_loop_report *loop)
{
    double least = CKJ_UNKNOWN;
    for (const ckj_wait_report *w = loop->waits; w < loop->waits + loop->wait_count; w++) {
        const double cover = (double)w->matrix_cycles * loop->k_tiles / loop->matrix_cycles;
        if (w->kind == CKJ_KIND_VMEM && (least < 0 || cover < least))
            least = cover;
    }
    return least;
}

/* The waves of a SIMD fill one another's stalls, but share its arithmetic, and share LDS with the
 * other SIMDs. RDNA's workgroup processor has two halves of LDS, which work apart. */
static double matrix_busy(const ckj_analysis *a, double trip_cycles)
{
    const ckj_family *family = a->builder->family;
    const ckj_loop_report *loop = &a->report.hot_loop;
    const double alone = trip_cycles / (double)max64(a->report.occupancy, 1);
    const int arithmetic = loop->matrix_cycles + loop->mix[CKJ_KIND_VALU] * issue_cycles(family);
    const int lds = a->lds_cycles * family->simds / (family->unit_lds_bytes / family->lds_bytes);
    return loop->matrix_cycles / fmax(alone, fmax(arithmetic, lds));
}

void ckj_analyse_waits(ckj_analysis *a)
{
    ckj_loop_report *report = &a->report.hot_loop;
    wave w = {.analysis = a,
              .memory = new_queue(a, CKJ_KIND_VMEM, MEMORY_LATENCY),
              .lds = new_queue(a, CKJ_KIND_LDS, LDS_LATENCY)};
    run_trips(&w, WARM_TRIPS);
    const clocks warm = w.now;
    run_trips(&w, MEASURED_TRIPS);
    report->matrix_cycles = (int)((w.now.matrix - warm.matrix) / MEASURED_TRIPS);
    report->modelled_matrix_busy =
        matrix_busy(a, (double)(w.now.modelled - warm.modelled) / MEASURED_TRIPS);

    report->waits = w.waits = CKJ_NEW(a->builder, ckj_wait_report, 2 * report->mix[CKJ_KIND_WAIT]);
    run_trips(&w, 1);
    report->load_cover = least_cover(report);
}
