/* What the operators that keep a Store have in common. */
#ifndef WEIR_OP_KEYED_H
#define WEIR_OP_KEYED_H

#include "op/operators.h"
#include "state/row.h"
#include "state/store.h"

/* A shape with a seed of its own. */
KeyShape keyed_shape(size_t columns);

Key *keyed_keys(const Store *store, ComputedList keys, Task *task, const Batch *batch);

/* Selects the rows with no time, or whose time plus `grace` is past the watermark. */
Selection keyed_drop_late(Task *task, const Batch *batch, Slot time, int64_t grace,
                          int64_t watermark);

/* Gets a lane's share of a batch, in order, with the entry of each row's key. */
typedef void LaneJob(void *context, Lane *lane, Selection rows, void **entries);

/* Takes the rows through the lanes. A key that is new gets a zeroed entry. */
void keyed_pass(Store *store, Task *task, const Batch *batch, const Key *keys, Selection rows,
                LaneJob *job, void *context);

/* As a time for keyed_collect: all entries, with a timer or not. None may then be removed. */
#define EVERY_ENTRY INT64_MAX

/* Adds what it closes to lane->closed. Returns a watermark that is past it, or TIME_MIN. */
typedef int64_t DueJob(void *owner, Lane *lane, Entry *entry, int64_t now);

/* Gives the job each entry whose timer is due, on every core. Returns the most that it returned. */
int64_t keyed_collect(Store *store, Crew *crew, int64_t now, DueJob *job, void *owner);

/* Writes what was collected, in order. Then `written`, unless it is NULL, gets each thing. */
typedef void Written(void *owner, Lane *lane, void *thing);
void keyed_emit(Operator *op, Store *store, Crew *crew, RowMaker *make, Written *written);

/* Methods for an operator whose struct starts with an Operator and then a Store. */
void keyed_close(Operator *op);
void keyed_save(Operator *op, RecordSink sink, bool everything);
bool keyed_load(Operator *op, PartMap parts, Text record);
StateSize keyed_measure(const Operator *op);

/* The watermark at the end of a batch, which an earlier drain may have left ahead of the input's.
 */
static inline int64_t keyed_watermark(const Operator *op, const Tick *tick)
{
	return GREATER(op->watermark, tick->watermark);
}

#endif
