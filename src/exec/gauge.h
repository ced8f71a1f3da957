/*
 * Estimates how much state an operator gains, from a sample of the rows that reach it. Its own
 * `measure` would not do for a decision that shows in the output: that varies with the seeds of its
 * hashes, and sees nothing of deferred rows. The estimate depends only on the rows and their order.
 */
#ifndef WEIR_EXEC_GAUGE_H
#define WEIR_EXEC_GAUGE_H

#include "exec/operator.h"

typedef struct Gauge Gauge;

Gauge *gauge_create(const Operator *op);
void gauge_destroy(Gauge *gauge); /* it may be NULL */

/* Is given each batch before the operator is, while op->gauge points to it. */
void gauge_note(Gauge *gauge, Port port, Task *task, const RecordBatch *batch);

uint64_t gauge_bytes(const Gauge *gauge);

#endif
