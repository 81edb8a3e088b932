/* What every unit test includes. A test file defines add_tests, and is given a main. */
#ifndef CKJ_TESTS_TEST_H
#define CKJ_TESTS_TEST_H

#include "ir/base.h"

#include <check.h>
#include <string.h>

void add_tests(TCase *tests);

/* A new, empty folder, which is removed when the program ends. The last 16 names stay valid. */
const char *scratch_folder(void);

/* Both expect a `ckj_error error` in scope, which `call` is given. */
#define assert_ok(call) ck_assert_msg((call) == CKJ_OK, "%s: %s", #call, error.message)
#define assert_fails(call, expected, words)                                              \
    ck_assert_msg((call) == (expected) && strstr(error.message, words), "%s: %s", #call, \
                  error.message)

#endif
