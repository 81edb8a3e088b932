/* A report through the API. The lit tests check its figures. */
#include "lib/compiler/metadata.h"
#include "tests/support/runtime.h"

#include <jansson.h>

static const char kernel_text[] = "kernel k target gfx942 threads 64\n"
                                  "global c f32\n"
                                  "lds tile f32 4096\n"
                                  "%x:f32x1 = load c[lane]\n"
                                  "store set tile[lane * 2], %x\n"
                                  "barrier\n"
                                  "%y:f32x1 = load tile[lane]\n"
                                  "store set c[lane], %y\n";

static ckj_error error;

static ckj_builder *new_builder(void)
{
    return ckj_builder_parse(kernel_text, strlen(kernel_text), NULL);
}

START_TEST(a_cached_kernel_gets_the_same_report)
{
    ckj_context *context = open_context((ckj_options){.device = CKJ_DEVICE_NONE});
    for (int round = 0; round < 2; round++) {
        ckj_builder *b = new_builder();
        ckj_report *report;
        assert_ok(ckj_report_make(context, b, &report, &error));
        ck_assert_int_eq(report->lds_bytes, 16384);
        ck_assert_int_eq(report->hot_loop.instructions, 0);
        ck_assert_uint_eq(report->lds_count, 2);
        ck_assert_int_eq(report->lds[0].conflicts, 2); /* one in each half of the wave */
        ck_assert_int_eq(report->lds[1].conflicts, 0);
        ck_assert_ptr_nonnull(strstr(ckj_report_html(report), "<b>tile</b>, not swizzled"));
        ckj_builder_destroy(b);
    }
    ckj_context_destroy(context);
}
END_TEST

START_TEST(the_callers_text_stays_text)
{
    ckj_context *context = open_context((ckj_options){.device = CKJ_DEVICE_NONE});
    ckj_builder *b = new_builder();
    ckj_report *report;
    assert_ok(ckj_report_make(context, b, &report, &error));
    report->title = report->explanation = "x0<x1 & \"<em>\" %s caf\xC3\xA9";

    const char *page = ckj_report_html(report);
    ck_assert_ptr_null(strstr(page, "<em>"));
    ck_assert_ptr_nonnull(strstr(page, "x0&#60;x1 &#38; &#34;&#60;em&#62;&#34; %s caf\xC3\xA9"));
    json_t *json = json_loads(ckj_report_json(report), 0, NULL);
    ck_assert_pstr_eq(json_string_value(json_object_get(json, "title")), report->title);
    json_decref(json);
    ckj_builder_destroy(b);
    ckj_context_destroy(context);
}
END_TEST

START_TEST(what_cannot_be_reported_says_why)
{
    ckj_context *context = open_context((ckj_options){.device = CKJ_DEVICE_HOST});
    ckj_builder *b = new_builder();
    ckj_report *report;
    assert_fails(ckj_report_make(context, b, &report, &error), CKJ_INVALID, "has no assembly");
    assert_fails(ckj_report_make(context, NULL, &report, &error), CKJ_INVALID, "NULL");
    ck_assert_str_eq(ckj_report_text(report), "");
    ck_assert_str_eq(ckj_report_json(report), "");
    ck_assert_str_eq(ckj_report_html(report), "");
    ckj_builder_destroy(b);
    ckj_context_destroy(context);
}
END_TEST

/* The mock's code objects have no metadata. */
START_TEST(unreadable_metadata_is_reported_as_unknown)
{
    use_mock_comgr();
    ckj_context *context = open_context((ckj_options){.device = CKJ_DEVICE_NONE});
    ck_assert_int_eq(fetch_fill(context, 1).scratch_bytes, CKJ_UNKNOWN);
    ckj_context_destroy(context);

    char text[] = "\xAB.vgpr_count\xCD\x01\x02 and more";
    const ckj_bytes image = {text, sizeof text};
    ck_assert_int_eq(ckj_metadata(image, ".vgpr_count"), 0x102);
    ck_assert_int_eq(ckj_metadata(image, ".sgpr_count"), CKJ_UNKNOWN);
    text[12] = (char)0xC0; /* nil */
    ck_assert_int_eq(ckj_metadata(image, ".vgpr_count"), CKJ_UNKNOWN);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, unreadable_metadata_is_reported_as_unknown);
    tcase_add_test(tests, a_cached_kernel_gets_the_same_report);
    tcase_add_test(tests, the_callers_text_stays_text);
    tcase_add_test(tests, what_cannot_be_reported_says_why);
}
