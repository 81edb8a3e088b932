/* Fills a context's disk cache from a list of problems. */
#ifndef CKJ_TOOLS_CACHE_WARM_H
#define CKJ_TOOLS_CACHE_WARM_H

#include "tools/common/tool.h"

enum { MAX_JOBS = 256 };

/* A problem that fails is reported with its line, and does not stop the others. */
ckj_status warm(ckj_context *context, const char *path, int jobs, ckj_error *error);

#endif
