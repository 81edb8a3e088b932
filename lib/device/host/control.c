/* Control flow, barriers and waits.
 *
 * Lanes that part at a branch are parked at their targets, and the wave always goes on with those
 * that are earliest in the text. In structured code that brings them together again at the end of
 * the conditional or loop, as on a GPU. */
#include "lib/device/host/wave.h"

#include <limits.h>

void run_segment(wave *w, const step *s)
{
    lane_function *const arithmetic = w->group->kernel->arithmetic;
    FOR_LANES (lane, w->active)
        arithmetic(w->registers, (int64_t)lane, s->variant);
}

void copy_lanes(wave *w, const step *s)
{
    set_results(w, s, lanes_of(w, s->args[0]));
}

static void wake_earliest_lanes(wave *w)
{
    int earliest = INT_MAX;
    FOR_LANES (lane, w->live)
        earliest = w->parked[lane] < earliest ? w->parked[lane] : earliest;
    w->active = 0;
    FOR_LANES (lane, w->live)
        w->active |= (lane_mask)(w->parked[lane] == earliest) << lane;
    w->next = w->live ? &w->group->kernel->steps[earliest] : NULL;
}

void branch(wave *w, const step *s)
{
    lane_mask not_taken = 0;
    if (s->args[0].size)
        FOR_LANES (lane, w->active)
            not_taken |= (lane_mask)!flag_arg(w, s, 0, lane) << lane;
    if (w->active == w->live && (not_taken == 0 || not_taken == w->active)) {
        w->next = &w->group->kernel->steps[s->targets[not_taken != 0]];
        return;
    }
    FOR_LANES (lane, w->active)
        w->parked[lane] = s->targets[not_taken >> lane & 1];
    wake_earliest_lanes(w);
}

static void wait_until(queue *q, uint32_t outstanding)
{
    if (q->issued - q->finished > outstanding)
        q->finished = q->issued - outstanding;
}

void end_lanes(wave *w, const step *s)
{
    (void)s;
    w->live &= ~w->active;
    wake_earliest_lanes(w);
    if (!w->live)
        wait_until(&w->queues[LDS_QUEUE], 0);
}

/* With variant 1 it also orders the wave's LDS accesses, as NVIDIA's does. */
void barrier(wave *w, const step *s)
{
    if (w->active != w->live)
        fail_lane(w, s, first_lane(w->live & ~w->active), "the lane branched around a barrier");
    if (s->variant)
        wait_until(&w->queues[LDS_QUEUE], 0);
    w->resume = w->next;
    w->next = NULL;
}

/* Not every LLVM waits for direct-to-LDS loads at a fence, so this does not. Global memory needs
 * nothing: the host's atomics are sequentially consistent. */
void release_fence(wave *w, const step *s)
{
    (void)s;
    wait_until(&w->queues[LDS_QUEUE], 0);
}

/* A field of all ones asks for no wait. */
static void wait_for_field(queue *q, uint32_t operand, uint32_t field)
{
    uint32_t count = 0;
    for (int bit = 15; bit >= 0; bit--)
        if (field >> bit & 1)
            count = count << 1 | (operand >> bit & 1);
    if ((operand & field) != field)
        wait_until(q, count);
}

void wait_counts(wave *w, const step *s)
{
    wait_for_field(&w->queues[LOAD_QUEUE], word_arg(w, s, 0, 0), w->chip->waits.loads);
    wait_for_field(&w->queues[LDS_QUEUE], word_arg(w, s, 0, 0), w->chip->waits.lds);
}

void wait_queue(wave *w, const step *s)
{
    wait_until(&w->queues[s->variant], *(const uint16_t *)place(w, s->args[0], 0));
}

void commit_copies(wave *w, const step *s)
{
    (void)s;
    w->queues[LOAD_QUEUE].issued++;
}
