#include "op/keyed.h"

#include "base/hash.h"

enum {
	PARALLEL_ROWS = 1 << 13
};

KeyShape keyed_shape(size_t columns)
{
	return (KeyShape){columns, random_64()};
}

Key *keyed_keys(const Store *store, ComputedList keys, Task *task, const Batch *batch)
{
	const Expr **exprs = ARENA_ARRAY(&task->arena, const Expr *, keys.count);
	for (size_t i = 0; i < keys.count; i++)
		exprs[i] = keys.items[i].expr;
	return operator_keys(store->spec.shape, exprs, task, batch);
}

Selection keyed_drop_late(Task *task, const Batch *batch, Slot time, int64_t grace,
                          int64_t watermark)
{
	if (time == NO_SLOT || watermark == TIME_MIN)
		return select_all(batch);
	const Value *times = batch->columns[time];
	uint32_t *rows = ARENA_ARRAY(&task->arena, uint32_t, batch->count);
	size_t count = 0;
	for (size_t row = 0; row < batch->count; row++) {
		if (value_is_null(times[row]) || times[row].integer + grace > watermark)
			rows[count++] = (uint32_t)row;
		else
			problem_add_late(&task->problems, batch_origin(batch, row), times[row].integer + grace,
			                 watermark);
	}
	return (Selection){rows, count};
}

void keyed_pass(Store *store, Task *task, const Batch *batch, const Key *keys, Selection rows,
                LaneJob *job, void *context)
{
	Selection shares[LANES];
	keys_split(keys, rows, shares, &task->arena);
	void **entries = ARENA_ARRAY(&task->arena, void *, rows.count);
	for (unsigned i = 0; i < LANES; i++) {
		Lane *lane = &store->lanes[i];
		gate_enter(&lane->gate, task->ticket);
		if (shares[i].count) {
			table_upsert_many(&lane->entries, keys, shares[i].rows, shares[i].count, entries);
			job(context, lane, shares[i], entries);
		}
		operator_leave(&lane->gate, task, batch);
	}
}

typedef struct Collection {
	int64_t now;
	DueJob *job;
	void *owner;
	Lane *lanes[LANES]; /* those with something due */
	int64_t past[LANES];
} Collection;

static void collect_lane(void *context, Task *task, size_t index)
{
	(void)task;
	Collection *collection = context;
	Lane *lane = collection->lanes[index];
	int64_t now = collection->now, most = TIME_MIN;
	size_t cursor = 0;
	for (;;) {
		Entry *entry =
			now == EVERY_ENTRY ? table_next(&lane->entries, &cursor) : lane_take_due(lane, now);
		if (!entry)
			break;
		int64_t past = collection->job(collection->owner, lane, entry, now);
		most = GREATER(most, past);
	}
	sorter_sort(&lane->closed);
	collection->past[index] = most;
}

int64_t keyed_collect(Store *store, Crew *crew, int64_t now, DueJob *job, void *owner)
{
	if (now == TIME_MIN)
		return TIME_MIN;
	Collection collection = {.now = now, .job = job, .owner = owner};
	size_t count = 0;
	for (Lane *lane = store->lanes; lane < store->lanes + LANES; lane++)
		if (lane->entries.count && timers_earliest(&lane->timers) <= now)
			collection.lanes[count++] = lane;
	if (count == 0)
		return TIME_MIN;
	/* If some lane has nothing due, then little is due in any. */
	bool parallel = count == LANES && store_rows(store) >= PARALLEL_ROWS;
	crew_run(crew, count, parallel, collect_lane, &collection);
	int64_t most = TIME_MIN;
	for (size_t i = 0; i < count; i++)
		most = GREATER(most, collection.past[i]);
	return most;
}

void keyed_emit(Operator *op, Store *store, Crew *crew, RowMaker *make, Written *written)
{
	Sorter runs[LANES];
	size_t count = 0;
	for (unsigned i = 0; i < LANES; i++)
		if (store->lanes[i].closed.count)
			runs[count++] = store->lanes[i].closed;
	operator_emit(op, crew, runs, count, make);
	for (Lane *lane = store->lanes; count && lane < store->lanes + LANES; lane++) {
		for (size_t i = 0; written && i < lane->closed.count; i++)
			written(op, lane, sorter_thing(&lane->closed, i));
		sorter_clear(&lane->closed);
	}
}

typedef struct KeyedOperator {
	Operator op;
	Store store;
} KeyedOperator;

void keyed_close(Operator *op)
{
	store_clear(&((KeyedOperator *)op)->store);
}

void keyed_save(Operator *op, RecordSink sink, bool everything)
{
	store_save(&((KeyedOperator *)op)->store, sink, everything);
}

bool keyed_load(Operator *op, PartMap parts, Text record)
{
	return store_load(&((KeyedOperator *)op)->store, parts, record);
}

StateSize keyed_measure(const Operator *op)
{
	const Store *store = &((const KeyedOperator *)op)->store;
	return (StateSize){store_rows(store), store_bytes(store)};
}
