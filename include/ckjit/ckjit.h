/* All of ck-jit. */
#ifndef CKJIT_CKJIT_H
#define CKJIT_CKJIT_H

#include <ckjit/builder.h>
#include <ckjit/cache.h>
#include <ckjit/context.h>
#include <ckjit/core.h>
#include <ckjit/elementwise.h>
#include <ckjit/formula.h>
#include <ckjit/gemm.h>
#include <ckjit/gemm_views.h>
#include <ckjit/index.h>
#include <ckjit/inspect.h>
#include <ckjit/kernel.h>
#include <ckjit/pack.h>
#include <ckjit/plan.h>
#include <ckjit/problem.h>
#include <ckjit/report.h>
#include <ckjit/tile.h>

#endif
