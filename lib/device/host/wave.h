/* The state of a running wave, and the operations that steps perform on it. */
#ifndef CKJ_HOST_WAVE_H
#define CKJ_HOST_WAVE_H

#include "lib/device/host/program.h"

#include <setjmp.h>
#include <string.h>

typedef uint64_t lane_mask;

/* A wave's memory instructions finish in order within each of these queues. */
typedef enum { LDS_QUEUE, LOAD_QUEUE, QUEUE_COUNT } queue_kind;

/* Counts of instructions; on NVIDIA the load queue counts committed groups of copies. */
typedef struct {
    uint32_t issued;
    uint32_t finished;  /* as far as the wave has waited */
    uint32_t published; /* had finished when the wave passed its latest barrier */
} queue;

typedef struct workgroup workgroup;

struct wave {
    workgroup *group;
    const chip *chip;
    char *registers;
    int index;
    lane_mask launched, live, active;
    const step *next;      /* for the active lanes; NULL at a barrier and after the end */
    const step *resume;    /* after that barrier */
    int parked[MAX_LANES]; /* the step at which each inactive lane waits */
    queue queues[QUEUE_COUNT];
};

struct workgroup {
    const program *kernel;
    const ckj_launch *launch;
    uint32_t id[3];
    char *lds;
    struct sanitizer *sanitizer; /* or NULL */
    int wave_count;
    wave waves[MAX_WAVES];
    jmp_buf on_failure;
    ckj_error failure;
};

static inline int first_lane(lane_mask lanes)
{
    return __builtin_ctzll(lanes);
}

#define FOR_LANES(lane, mask)                                                               \
    for (lane_mask left_ = (mask), (lane) = 0; left_ && ((lane) = first_lane(left_), true); \
         left_ &= left_ - 1)

static inline void *place(const wave *w, slot value, size_t lane)
{
    return w->registers + value.offset + lane * value.stride;
}

/* memcpy, but without a call for the sizes that are common. */
static inline void copy_value(void *to, const void *from, size_t size)
{
    if (size == 16)
        memcpy(to, from, 16);
    else if (size == 8)
        memcpy(to, from, 8);
    else if (size == 4)
        memcpy(to, from, 4);
    else if (size == 2)
        memcpy(to, from, 2);
    else
        memcpy(to, from, size);
}

/* Values that lie `stride` bytes apart. */
typedef struct {
    void *first;
    size_t stride;
} strided;

static inline strided lanes_of(const wave *w, slot value)
{
    return (strided){place(w, value, 0), value.stride};
}

/* strided.c */
void copy_strided(strided to, strided from, size_t count, size_t size);

/* Gives each active lane its own of these values. */
void set_results(const wave *w, const step *s, strided values);

/* Decodes the first `count` numbers of each of the first `lanes` lanes, lane after lane. */
void decode_lanes(const wave *w, slot value, number_format format, int lanes, int count,
                  float *numbers);

/* A lane's i32 operand, or the low half of a wider one. */
static inline uint32_t word_arg(const wave *w, const step *s, int arg, size_t lane)
{
    return *(const uint32_t *)place(w, s->args[arg], lane);
}

static inline bool flag_arg(const wave *w, const step *s, int arg, size_t lane)
{
    return *(const uint8_t *)place(w, s->args[arg], lane) & 1;
}

static inline void set_word(const wave *w, const step *s, size_t lane, uint32_t word)
{
    *(uint32_t *)place(w, s->result, lane) = word;
}

/* Ends the launch, with a message that also says where: step, workgroup, wave and lane. */
[[noreturn]] void fail_lane(const wave *w, const step *s, size_t lane, const char *format, ...)
    CKJ_PRINTF(4, 5);

/* Fails unless all active lanes agree on the operand. */
void require_uniform(const wave *w, const step *s, int arg);

/* control.c */
operation run_segment, copy_lanes, branch, end_lanes, barrier, release_fence;
operation wait_counts, wait_queue, commit_copies;

/* memory.c */
typedef enum { READ, WRITE, UPDATE, DIRECT_WRITE } access_kind;

/* The bytes that a lane's plain or atomic access reaches through its pointer operand, checked. */
void *reach(wave *w, const step *s, size_t lane, slot pointer, size_t size, access_kind kind);

operation load, store;
operation buffer_load, buffer_store, buffer_load_lds, async_copy, transposing_read, load_matrices;

/* atomics.c */
typedef enum {
    EXCHANGE,
    ADD,
    SUBTRACT,
    AND,
    OR,
    XOR,
    SIGNED_MAX,
    SIGNED_MIN,
    UNSIGNED_MAX,
    UNSIGNED_MIN,
    FLOAT_ADD,
    FLOAT_MAX,
    FLOAT_MIN,
} update_kind;
operation load_atomically, store_atomically, update_atomically, compare_exchange;

#endif
