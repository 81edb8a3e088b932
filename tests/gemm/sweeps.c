/* Seeded random problems against the reference, with the sanitizer on. A failure prints a line that
 * ck-jit-run takes. */
#include "tests/gemm/rig/rig.h"
#include "tools/run/sweep.h"

static const char *const targets[] = {"gfx942",  "gfx950", "gfx1100",
                                      "gfx1201", "gfx90a", "gfx1151"};
enum { MAIN_TARGETS = 4 };

static void sweep(const char *target, int features, int seed, int count)
{
    for (int i = 0; i < count; i++) {
        char text[SWEEP_TEXT_BYTES];
        sweep_problem(host(target), features, seed, i, text);
        assert_right(rig_open(host(target), "%s", text));
    }
}

START_TEST(ragged_shapes_in_every_layout)
{
    sweep(targets[_i], 0, _i, 12);
}

START_TEST(each_feature_alone)
{
    for (int t = 0; t < MAIN_TARGETS; t++)
        sweep(targets[t], 1 << _i, t, 2);
}

START_TEST(features_together)
{
    sweep(ckj_target_name(_i), SWEEP_ALL, _i, 4);
}

/* No general kernel fits the registers here. */
START_TEST(a_problem_that_must_spill_is_not_refused)
{
    assert_right(rig_open(host("gfx1201"),
                          "gemm m=33 n=35 k=99 a=e4m3:col b=e4m3:row batch_invariant=1 "
                          "a_formula=x0+x1+x2+x3 b_formula=x0+x1+x2+x3 dynamic=m,n,k,lda,ldb,ldc"));
}

void add_tests(TCase *tests)
{
    int features = 0, all_targets = 0;
    while (sweep_features[features])
        features++;
    while (ckj_target_name(all_targets))
        all_targets++;
    tcase_add_loop_test(tests, ragged_shapes_in_every_layout, 0, COUNT_OF(targets));
    tcase_add_loop_test(tests, each_feature_alone, 0, features);
    tcase_add_loop_test(tests, features_together, 0, all_targets);
    tcase_add_test(tests, a_problem_that_must_spill_is_not_refused);
}
