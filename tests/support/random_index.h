/* Random index expressions, each kept twice: as the library simplified it, and as the plain
 * operation that was asked for, which is evaluated here with none of the library's code. */
#ifndef CKJ_TESTS_RANDOM_INDEX_H
#define CKJ_TESTS_RANDOM_INDEX_H

#include <ckjit/builder.h>

/* From min to max, by the generator whose state is `seed`. */
int64_t draw(uint64_t *seed, int64_t min, int64_t max);

/* The symbols come first: the sizes, which are the kernel's first parameters, then the others. */
enum { LANE = 5, WAVE, BLOCK, SYMBOLS };
enum { SIZES = LANE, NODES = 64, THREADS = 128, BLOCKS = 3 };

typedef struct {
    char op; /* C's sign; m and M for min and max, ? for select, c for a constant, s for a symbol */
    int x, y, z;
    int64_t min, max, multiple; /* of a symbol; a constant is its own min */
    double bound;               /* on its magnitude */
    ckj_index index;
} plain_node;

typedef struct {
    uint64_t seed;
    ckj_builder *builder;
    plain_node nodes[NODES];
    int count;
    int64_t values[NODES];
} index_graph;

/* The caller destroys the graph's builder. */
void random_graph(index_graph *graph, const char *target, uint64_t seed);

/* Draws a value for each symbol, often one at an end of its range. */
void draw_symbols(index_graph *graph);

/* Computes the other values from those of the symbols. */
void evaluate_plainly(index_graph *graph);

#endif
