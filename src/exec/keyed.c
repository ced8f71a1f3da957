/* Takes batches through a Store's partitions, and collects the entries whose timers are due. */
#include "exec/keyed.h"

#include "util/hash.h"

enum {
	AHEAD = 8,
	PARALLEL_ROWS = 1 << 13
};

KeyShape keyed_shape(size_t columns, const bool *by_value)
{
	return (KeyShape){columns, random_64(), by_value};
}

Key *keyed_keys(const Store *store, ComputedList keys, Task *task, const RecordBatch *batch)
{
	const Expr **exprs = ARENA_ARRAY(&task->arena, const Expr *, keys.count);
	for (size_t i = 0; i < keys.count; i++)
		exprs[i] = keys.items[i].expr;
	return operator_keys(store->spec.shape, exprs, task, batch);
}

Key *keyed_join_keys(const Store *store, const JoinNode *spec, ExprList keys, Task *task,
                     const RecordBatch *batch)
{
	const Value **columns = ARENA_ARRAY(&task->arena, const Value *, keys.count);
	for (size_t c = 0; c < keys.count; c++) {
		const Expr *key = keys.items[c];
		const Value *column = expr_evaluate(key, &task->evaluator, batch, select_all(batch));
		columns[c] =
			column_read_for_equality(key, column, spec->key_types[c], &task->evaluator, batch);
	}
	return keys_make(store->spec.shape, columns, batch, &task->errors, &task->arena);
}

Selection keyed_drop_late(Task *task, const RecordBatch *batch, Slot time, int64_t grace,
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
			row_error_add_late(&task->errors, record_batch_origin(batch, row),
			                   times[row].integer + grace, watermark);
	}
	return (Selection){rows, count};
}

void keyed_pass(Store *store, Task *task, const RecordBatch *batch, const Key *keys, Selection rows,
                PartitionJob *job, void *context)
{
	Selection shares[STATE_PARTITIONS];
	keys_split(keys, rows, shares, &task->arena);
	void **entries = ARENA_ARRAY(&task->arena, void *, rows.count);
	for (unsigned i = 0; i < STATE_PARTITIONS; i++) {
		StatePartition *partition = &store->partitions[i];
		task_acquire(task, &partition->lock);
		if (shares[i].count) {
			table_upsert_many(&partition->entries, keys, shares[i].rows, shares[i].count, entries);
			job(context, partition, shares[i], entries);
		}
		operator_release(&partition->lock, task, batch);
	}
}

typedef struct Collection {
	const Store *store;
	int64_t now;
	DueJob *job;
	void *owner;
	StatePartition *partitions[STATE_PARTITIONS]; /* those with something due */
	int64_t past[STATE_PARTITIONS];
} Collection;

static void collect_partition(void *context, Task *task, size_t index)
{
	(void)task;
	Collection *collection = context;
	StatePartition *partition = collection->partitions[index];
	int64_t now = collection->now, most = TIME_MIN;
	size_t cursor = 0;
	EntryGroup group;
	while (now == EVERY_ENTRY ? store_next_group(collection->store, partition, &cursor, &group)
	                          : store_take_due_group(collection->store, partition, now, &group)) {
		for (size_t i = 0; i < group.count; i++) {
			int64_t past = collection->job(collection->owner, partition, group.items[i], now);
			most = GREATER(most, past);
		}
	}
	sorter_sort(&partition->closed);
	collection->past[index] = most;
}

int64_t keyed_collect(Store *store, WorkerPool *pool, int64_t now, DueJob *job, void *owner)
{
	if (now == TIME_MIN)
		return TIME_MIN;
	Collection collection = {.store = store, .now = now, .job = job, .owner = owner};
	size_t count = 0;
	for (StatePartition *partition = store->partitions;
	     partition < store->partitions + STATE_PARTITIONS; partition++)
		if (partition->entries.count && timers_earliest(&partition->timers) <= now)
			collection.partitions[count++] = partition;
	if (count == 0)
		return TIME_MIN;
	/* Keys are spread evenly, so if some partition has nothing due, little is due in any. */
	bool parallel = count == STATE_PARTITIONS && store_rows(store) >= PARALLEL_ROWS;
	worker_pool_run_round(pool, count, parallel, collect_partition, &collection);
	int64_t most = TIME_MIN;
	for (size_t i = 0; i < count; i++)
		most = GREATER(most, collection.past[i]);
	return most;
}

typedef struct Clearing {
	Operator *op;
	Store *store;
	Written *written;
} Clearing;

static void clear_closed(void *context, Task *task, size_t index)
{
	(void)task;
	const Clearing *clearing = context;
	StatePartition *partition = &clearing->store->partitions[index];
	Sorter *closed = &partition->closed;
	for (size_t i = 0; clearing->written && i < closed->count; i++) {
		prefetch(closed->items[LESSER(i + 2 * AHEAD, closed->count - 1)].key);
		prefetch(sorter_payload(closed, LESSER(i + AHEAD, closed->count - 1)));
		clearing->written(clearing->op, partition, sorter_payload(closed, i));
	}
	sorter_clear(closed);
}

void keyed_emit(Operator *op, Store *store, WorkerPool *pool, RowMaker *make, Written *written)
{
	Sorter sorters[STATE_PARTITIONS];
	size_t count = 0, rows = 0;
	for (unsigned i = 0; i < STATE_PARTITIONS; i++) {
		rows += store->partitions[i].closed.count;
		if (store->partitions[i].closed.count)
			sorters[count++] = store->partitions[i].closed;
	}
	operator_emit(op, pool, sorters, count, make);
	Clearing clearing = {op, store, written};
	if (written && rows >= PARALLEL_ROWS)
		worker_pool_run_round(pool, STATE_PARTITIONS, true, clear_closed, &clearing);
	else
		for (size_t i = 0; count && i < STATE_PARTITIONS; i++)
			clear_closed(&clearing, NULL, i);
}

typedef struct KeyedOperator {
	Operator op;
	Store store;
} KeyedOperator;

void keyed_close(Operator *op)
{
	store_clear(&((KeyedOperator *)op)->store);
}

bool keyed_save(Operator *op, RecordSink sink, bool everything, Error *error)
{
	(void)error;
	store_save(&((KeyedOperator *)op)->store, sink, everything);
	return true;
}

bool keyed_load(Operator *op, PartMap parts, Text record)
{
	return store_load(&((KeyedOperator *)op)->store, parts, record);
}

StateSize keyed_measure(const Operator *op)
{
	const Store *store = &((const KeyedOperator *)op)->store;
	return (StateSize){.rows = store_rows(store), .bytes = store_bytes(store)};
}

bool keyed_place_record(const Operator *op, PartMap parts, Text record, Arena *arena,
                        KeyPlace *place)
{
	place->pane = 0;
	return store_record_key(&((const KeyedOperator *)op)->store, parts, record, arena, &place->key);
}

void keyed_survey_store(const Store *store, KeyVisitor visitor)
{
	for (const StatePartition *partition = store->partitions;
	     partition < store->partitions + STATE_PARTITIONS; partition++) {
		size_t cursor = 0;
		for (const Entry *entry; (entry = table_next(&partition->entries, &cursor));)
			visitor.visit(visitor.context, (KeyPlace){.key = partition_key(partition, entry)},
			              timers_time_of(&partition->timers, &entry->timer));
	}
}

void keyed_survey(Operator *op, KeyVisitor visitor)
{
	keyed_survey_store(&((KeyedOperator *)op)->store, visitor);
}

bool keyed_always_passes_rows(const Operator *op, Port port)
{
	(void)op, (void)port;
	return true;
}
