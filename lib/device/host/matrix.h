/* Matrix instructions. Each takes a matrix_form as its step's detail. */
#ifndef CKJ_HOST_MATRIX_H
#define CKJ_HOST_MATRIX_H

#include "lib/device/host/wave.h"

/* On AMD's chips, with x = lane % tile and g = lane / tile, a lane holds A[x][k], B[k][x] and
 * C[i][x]. In every layout the groups g take turns to hold a run of consecutive k or i:
 *
 *     k or i of element e  =  run * groups * (e / run)  +  run * g  +  e % run
 *
 * so the length of that run is all that sets one layout apart from another. */
typedef struct {
    int tile, k;
    number_format a, b;
    int input_run, output_run;
} matrix_form;

operation mfma, mfma_f64, mfma_scaled, wmma, mma_sync;

#endif
