/* The sections of a report's page. Names that come from the kernel are C identifiers, and so need
 * no escaping; a title does. */
#ifndef CKJ_REPORT_HTML_H
#define CKJ_REPORT_HTML_H

#include "lib/report/report.h"

void ckj_html_escape(FILE *out, const char *text);

/* Opens a table cell in the index-th of `count` colours, and leaves its tag open. */
void ckj_html_cell(FILE *out, int index, int count);

void ckj_html_timeline(FILE *out, const ckj_analysis *a);
void ckj_html_banks(FILE *out, const ckj_analysis *a);

#endif
