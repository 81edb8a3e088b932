/* Runs one file's tests, each in a process of its own, away from the user's cache. */
#include "tests/support/test.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

static char root[] = "/tmp/ckjit-test-XXXXXX";

const char *scratch_folder(void)
{
    static char folders[16][sizeof root + 8];
    static size_t count;
    char *folder = folders[count++ % COUNT_OF(folders)];
    snprintf(folder, sizeof folders[0], "%s/XXXXXX", root);
    if (!mkdtemp(folder))
        abort();
    return folder;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int main(void)
{
    if (!mkdtemp(root))
        return EXIT_FAILURE;
    setenv("CKJ_CACHE_DIR", scratch_folder(), 1);
    unsetenv("CKJ_CACHE_PATH");
    unsetenv("CKJ_TUNING_FILE");

    TCase *tests = tcase_create("all");
    tcase_set_timeout(tests, 300);
    add_tests(tests);
    Suite *suite = suite_create("ck-jit");
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    const int failed = srunner_ntests_failed(runner);
    srunner_free(runner);

    nftw(root, remove_one, 16, FTW_DEPTH | FTW_PHYS);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
