/*
 * --key and --state: values that are kept for each key and computed again at each of its rows.
 *
 * A row needs the result of its key's previous row, yet expressions are evaluated a column at a
 * time. So a partition takes its share of a batch in waves: every key's first row, then every key's
 * second row, and so on. A key's entry is read for its first row and written after its last.
 *
 * Under --timeout, a key that falls silent gives one last row and is forgotten. Either its timer
 * fires at the end of a micro-batch, or its next row shows that the silence was too long.
 */
#include "exec/keyed.h"

#define NO_ROW UINT32_MAX

/* When a key last had a row. */
typedef struct LastSeen {
	int64_t time; /* the latest event time, or NO_TIME */
	int64_t clock;
} LastSeen;

typedef struct KeyState {
	Entry entry;
	LastSeen seen;
	uint32_t last_row; /* while a task holds the partition: the key's latest row so far, plus one */
	bool exists;       /* it has had a row, and has not been cleared since */
	Value values[];    /* owned: see value_keep */
} KeyState;

typedef struct KeyedProcessOperator {
	Operator op;
	Store store;
	const KeyedProcessNode *spec;
	bool by_watermark; /* keys time out by it, and not by the clock */
	SlotList read;     /* what the expressions read of a row */
	Arena arena;
	int64_t whole_until, now; /* while it advances */
} KeyedProcessOperator;

/* The last row of a key that has timed out. */
typedef struct TimeoutRow {
	Key key;
	int64_t time; /* of its latest row */
	const Value *values;
	bool is_partial;
} TimeoutRow;

static int64_t heap_size(Value value)
{
	if (value_has_bytes(value))
		return value.size;
	if (value.type != VALUE_ARRAY && value.type != VALUE_RECORD)
		return 0;
	size_t count = value.type == VALUE_RECORD ? 2 * (size_t)value.size : value.size;
	int64_t size = (int64_t)(count * sizeof value);
	for (size_t i = 0; i < count; i++)
		size += heap_size(value.items[i]);
	return size;
}

static void release_values(void *owner, StatePartition *partition, Entry *entry)
{
	const KeyedProcessOperator *self = owner;
	KeyState *key = (KeyState *)entry;
	for (size_t i = 0; i < self->spec->states.count; i++) {
		partition->heap_bytes -= heap_size(key->values[i]);
		value_release(&key->values[i]);
	}
}

/* The first watermark, or time of the clock, at which the key has timed out. */
static int64_t deadline_of(const KeyedProcessOperator *self, const KeyState *key)
{
	return (self->by_watermark ? key->seen.time : key->seen.clock) + self->spec->timeout + 1;
}

static void set_state(const KeyedProcessOperator *self, StatePartition *partition, KeyState *key,
                      LastSeen seen, const Value *values)
{
	release_values((void *)self, partition, &key->entry);
	for (size_t i = 0; i < self->spec->states.count; i++) {
		key->values[i] = value_keep(values[i]);
		partition->heap_bytes += heap_size(values[i]);
	}
	partition->rows += !key->exists;
	bool is_sooner = !key->exists || seen.time < key->seen.time || seen.clock < key->seen.clock;
	key->exists = true;
	key->seen = seen;
	partition_note_change(partition, &key->entry.tracked);
	if (self->spec->timeout != UNSET && is_sooner)
		timers_arm(&partition->timers, &key->entry.timer, deadline_of(self, key));
}

static void forget_key(const KeyedProcessOperator *self, StatePartition *partition, KeyState *key)
{
	release_values((void *)self, partition, &key->entry);
	partition->rows -= key->exists;
	partition_remove(partition, &key->entry);
}

static RecordBatch *make_timeout_rows(Operator *op, Task *task, void **timeout_rows, size_t count)
{
	const PlanNode *node = op->node;
	const KeyedProcessNode *spec = &node->state;
	Arena *arena = &task->arena;
	RecordBatch *batch = record_batch_create(arena, op->plan->slot_count, count);
	const Value *nulls = arena_zeroed(arena, count * sizeof *nulls);
	for (size_t i = 0; i < node->carried.count; i++)
		batch->columns[node->carried.slots[i]] = nulls;

	KeyCursor *keys = ARENA_ARRAY(arena, KeyCursor, count);
	Value *timed_out = record_batch_add_column(batch, arena, spec->timed_out);
	Value *times = node->time == NO_SLOT ? NULL : record_batch_add_column(batch, arena, node->time);
	for (size_t row = 0; row < count; row++) {
		const TimeoutRow *timeout_row = timeout_rows[row];
		keys[row] = key_cursor(timeout_row->key);
		timed_out[row] = value_boolean(true);
		if (times)
			times[row] = timeout_row->time == NO_TIME
			                 ? value_null()
			                 : value_time(timeout_row->time + spec->timeout);
	}
	if (operator_is_asked_for(op, spec->partial)) {
		Value *partial = record_batch_add_column(batch, arena, spec->partial);
		for (size_t row = 0; row < count; row++)
			partial[row] = value_boolean(((const TimeoutRow *)timeout_rows[row])->is_partial);
	}
	operator_add_keys(batch, spec->keys, keys, arena);
	for (size_t s = 0; s < spec->states.count; s++) {
		Value *column = record_batch_add_column(batch, arena, spec->states.items[s].slot);
		for (size_t row = 0; row < count; row++)
			column[row] = ((const TimeoutRow *)timeout_rows[row])->values[s];
	}
	return batch;
}

/* One row's update of its key. */
typedef struct RowUpdate {
	KeyState *key;
	uint32_t previous, next; /* the key's rows in this batch, or NO_ROW */
	LastSeen seen;           /* after this row */
	bool forgets;
	TimeoutRow *timeout_row; /* if the key timed out just before it */
} RowUpdate;

typedef struct PreparedBatch {
	const KeyedProcessOperator *self;
	Task *task;
	const RecordBatch *batch;
	const Key *keys;
	RowUpdate *updates;
	Value *results; /* by row, then by state */
	uint32_t *wave;
	size_t timeout_row_count;
	Evaluator *evaluator;
	Arena scratch; /* for one wave */
} PreparedBatch;

static Value *results_of(const PreparedBatch *prepared, size_t row)
{
	return prepared->results + row * prepared->self->spec->states.count;
}

static bool is_overdue(const KeyedProcessOperator *self, LastSeen before, LastSeen now)
{
	int64_t timeout = self->spec->timeout;
	if (timeout == UNSET)
		return false;
	if (self->op.node->time == NO_SLOT)
		return now.clock > before.clock + timeout;
	return before.time != NO_TIME && now.time > before.time + timeout;
}

static TimeoutRow *make_timeout_row(PreparedBatch *prepared, size_t row, int64_t time,
                                    const Value *values)
{
	Arena *arena = &prepared->task->arena;
	size_t count = prepared->self->spec->states.count;
	Value *copies = ARENA_ARRAY(arena, Value, count);
	for (size_t i = 0; i < count; i++)
		copies[i] = value_copy(arena, values[i]);
	TimeoutRow *timeout_row = ARENA_ARRAY(arena, TimeoutRow, 1);
	*timeout_row = (TimeoutRow){prepared->keys[row], time, copies, false};
	prepared->timeout_row_count++;
	return timeout_row;
}

/* Returns the values that a row starts from, or NULL if they are all null. */
static const Value *begin_update(PreparedBatch *prepared, size_t row)
{
	const KeyedProcessOperator *self = prepared->self;
	RowUpdate *update = &prepared->updates[row];
	const RowUpdate *previous =
		update->previous == NO_ROW ? NULL : &prepared->updates[update->previous];
	bool exists = previous ? !previous->forgets : update->key->exists;
	LastSeen before = previous ? previous->seen : update->key->seen;
	const Value *values = previous ? results_of(prepared, update->previous) : update->key->values;

	update->seen =
		(LastSeen){row_time(prepared->batch, self->op.node->time, row), prepared->evaluator->now};
	if (exists && is_overdue(self, before, update->seen)) {
		update->timeout_row = make_timeout_row(prepared, row, before.time, values);
		exists = false;
	}
	if (exists)
		update->seen.time = GREATER(update->seen.time, before.time);
	else if (update->seen.time == NO_TIME && self->by_watermark)
		update->seen.time = self->op.watermark;
	return exists ? values : NULL;
}

static void evaluate_wave(PreparedBatch *prepared, size_t count)
{
	const KeyedProcessNode *spec = prepared->self->spec;
	ComputedList states = spec->states;
	const uint32_t *rows = prepared->wave;
	Arena *scratch = &prepared->scratch;
	RecordBatch *wave =
		record_batch_gather(prepared->batch, scratch, prepared->self->read, rows, count);
	Value *before = ARENA_ARRAY(scratch, Value, states.count * count);
	for (size_t i = 0; i < count; i++) {
		const Value *values = begin_update(prepared, rows[i]);
		for (size_t s = 0; s < states.count; s++)
			before[s * count + i] = values ? values[s] : value_null();
	}
	for (size_t s = 0; s < states.count; s++)
		wave->columns[states.items[s].slot] = before + s * count;

	for (size_t s = 0; s < states.count; s++) {
		const Value *after =
			expr_evaluate(states.items[s].expr, prepared->evaluator, wave, select_all(wave));
		wave->columns[states.items[s].slot] = after;
		for (size_t i = 0; i < count; i++)
			results_of(prepared, rows[i])[s] = value_copy(&prepared->task->arena, after[i]);
	}
	if (spec->forget) {
		Selection forgotten =
			expr_select(spec->forget, prepared->evaluator, wave, select_all(wave));
		for (size_t i = 0; i < forgotten.count; i++)
			prepared->updates[rows[forgotten.rows[i]]].forgets = true;
	}
	arena_reset(scratch);
}

/* Chains each key's rows, and returns the size of the first wave. */
static size_t chain_rows(PreparedBatch *prepared, Selection rows, void **entries)
{
	size_t count = 0;
	for (size_t i = 0; i < rows.count; i++) {
		uint32_t row = rows.rows[i];
		KeyState *key = entries[i];
		prepared->updates[row] =
			(RowUpdate){.key = key, .previous = key->last_row - 1, .next = NO_ROW};
		if (key->last_row)
			prepared->updates[key->last_row - 1].next = row;
		else
			prepared->wave[count++] = row;
		key->last_row = row + 1;
	}
	return count;
}

static void take_rows(void *context, StatePartition *partition, Selection rows, void **entries)
{
	PreparedBatch *prepared = context;
	for (size_t count = chain_rows(prepared, rows, entries); count;) {
		evaluate_wave(prepared, count);
		size_t going_on = 0;
		for (size_t i = 0; i < count; i++) {
			uint32_t row = prepared->wave[i];
			const RowUpdate *update = &prepared->updates[row];
			if (update->next != NO_ROW) {
				prepared->wave[going_on++] = update->next;
			} else if (update->forgets) {
				forget_key(prepared->self, partition, update->key);
			} else {
				update->key->last_row = 0;
				set_state(prepared->self, partition, update->key, update->seen,
				          results_of(prepared, row));
			}
		}
		count = going_on;
	}
}

/* The rows that were not late, each after its key's timeout row if it has one. */
static RecordBatch *interleave(const PreparedBatch *prepared, Operator *op, Selection rows)
{
	Arena *arena = &prepared->task->arena;
	const RecordBatch *batch = prepared->batch;
	void **timeout_rows = ARENA_ARRAY(arena, void *, prepared->timeout_row_count);
	uint32_t *places = ARENA_ARRAY(arena, uint32_t, prepared->timeout_row_count);
	uint32_t *sources = ARENA_ARRAY(arena, uint32_t, rows.count + prepared->timeout_row_count);
	size_t count = 0, timeout_row_count = 0;
	for (size_t i = 0; i < rows.count; i++) {
		uint32_t row = (uint32_t)selected_row(rows, i);
		if (prepared->updates[row].timeout_row) {
			places[timeout_row_count] = (uint32_t)count;
			timeout_rows[timeout_row_count++] = prepared->updates[row].timeout_row;
			sources[count++] = row;
		}
		sources[count++] = row;
	}
	const RecordBatch *last =
		make_timeout_rows(op, prepared->task, timeout_rows, timeout_row_count);
	RecordBatch *all = record_batch_gather(batch, arena, (SlotList){0}, sources, count);
	for (Slot slot = 0; slot < last->width; slot++) {
		if (!last->columns[slot] || !batch->columns[slot])
			continue;
		Value *column = record_batch_add_column(all, arena, slot);
		for (size_t i = 0; i < count; i++)
			column[i] = batch->columns[slot][sources[i]];
		for (size_t i = 0; i < timeout_row_count; i++)
			column[places[i]] = last->columns[slot][i];
	}
	return all;
}

static Key *add_keys(const KeyedProcessOperator *self, Task *task, RecordBatch *batch)
{
	ComputedList keys = self->spec->keys;
	const Value **columns = ARENA_ARRAY(&task->arena, const Value *, keys.count);
	for (size_t k = 0; k < keys.count; k++) {
		columns[k] = expr_evaluate(keys.items[k].expr, &task->evaluator, batch, select_all(batch));
		batch->columns[keys.items[k].slot] = columns[k];
	}
	return keys_make(self->store.spec.shape, columns, batch, &task->errors, &task->arena);
}

static bool push(Operator *op, Port port, Task *task, RecordBatch *batch)
{
	(void)port;
	KeyedProcessOperator *self = (KeyedProcessOperator *)op;
	ComputedList states = self->spec->states;
	Arena *arena = &task->arena;
	Value *timed_out = record_batch_add_column(batch, arena, self->spec->timed_out);
	for (size_t row = 0; row < batch->count; row++)
		timed_out[row] = value_boolean(false);
	if (operator_is_asked_for(op, self->spec->partial) && !self->spec->keeps_partial)
		batch->columns[self->spec->partial] = timed_out;
	PreparedBatch prepared = {
		.self = self,
		.task = task,
		.batch = batch,
		.keys = add_keys(self, task, batch),
		.updates = ARENA_ARRAY(arena, RowUpdate, batch->count),
		.results = ARENA_ARRAY(arena, Value, batch->count * states.count),
		.wave = ARENA_ARRAY(arena, uint32_t, batch->count),
		.evaluator = &task->evaluator,
	};
	int64_t watermark = self->by_watermark ? op->watermark : TIME_MIN;
	Selection rows = keyed_drop_late(task, batch, op->node->time, 0, watermark);
	task->evaluator.arena = &prepared.scratch;
	keyed_pass(&self->store, task, batch, prepared.keys, rows, take_rows, &prepared);
	task->evaluator.arena = arena;
	arena_free(&prepared.scratch);

	for (size_t s = 0; s < states.count; s++) {
		Value *column = record_batch_add_column(batch, arena, states.items[s].slot);
		for (size_t i = 0; i < rows.count; i++)
			column[selected_row(rows, i)] = results_of(&prepared, selected_row(rows, i))[s];
	}
	bool is_same = rows.count == batch->count && prepared.timeout_row_count == 0;
	return operator_send(op, task, is_same ? batch : interleave(&prepared, op, rows));
}

typedef struct TimedOut {
	TimeoutRow timeout_row;
	KeyState *key;
} TimedOut;

/* Whether the key has not been silent for long enough, so that only closing times it out. */
static bool is_partial(const KeyedProcessOperator *self, const KeyState *key)
{
	if (!self->by_watermark && deadline_of(self, key) <= self->now)
		return false;
	return key->seen.time == NO_TIME || key->seen.time + self->spec->timeout >= self->whole_until;
}

static int64_t collect(void *owner, StatePartition *partition, Entry *entry, int64_t now)
{
	const KeyedProcessOperator *self = owner;
	KeyState *key = (KeyState *)entry;
	int64_t deadline = deadline_of(self, key);
	if (deadline > now) {
		timers_arm(&partition->timers, &entry->timer, deadline);
		return TIME_MIN;
	}
	TimedOut *timed_out = ARENA_ARRAY(&partition->closed.arena, TimedOut, 1);
	*timed_out = (TimedOut){{partition_key(partition, entry), key->seen.time, key->values,
	                         now == EVERY_ENTRY && is_partial(self, key)},
	                        key};
	sorter_by_integer(&partition->closed, key->seen.time);
	sorter_by_key(&partition->closed, partition->entries.shape, timed_out->timeout_row.key);
	sorter_add(&partition->closed, timed_out);
	return self->by_watermark && key->seen.time != NO_TIME ? deadline : TIME_MIN;
}

static void discard(void *owner, StatePartition *partition, void *timed_out)
{
	forget_key(owner, partition, ((TimedOut *)timed_out)->key);
}

static void set_wake_time(Operator *op)
{
	KeyedProcessOperator *self = (KeyedProcessOperator *)op;
	op->wake_at = self->by_watermark ? TIME_MAX : store_earliest_timer(&self->store);
}

static int64_t horizon(const Operator *op, const Progress *progress)
{
	const KeyedProcessOperator *self = (const KeyedProcessOperator *)op;
	if (self->spec->timeout == UNSET)
		return TIME_MIN;
	if (progress->closing)
		return EVERY_ENTRY;
	return self->by_watermark ? keyed_watermark(op, progress) : progress->now;
}

static bool advance(Operator *op, WorkerPool *pool, Progress *progress, Error *error)
{
	(void)error;
	KeyedProcessOperator *self = (KeyedProcessOperator *)op;
	if (self->spec->timeout == UNSET)
		return true;
	self->whole_until = operator_whole_until(op, progress);
	self->now = progress->now;
	int64_t past = keyed_collect(&self->store, pool, horizon(op, progress), collect, self);
	keyed_emit(op, &self->store, pool, make_timeout_rows, progress->closing ? NULL : discard);
	if (progress->closing) {
		store_clear(&self->store);
		op->watermark = GREATER(op->watermark, past);
	}
	set_wake_time(op);
	return true;
}

static void save_key(void *owner, StatePartition *partition, Entry *entry)
{
	const KeyedProcessOperator *self = owner;
	const KeyState *key = (KeyState *)entry;
	Buffer *record = partition_begin_record(partition, RECORD_PUT, entry);
	pack_signed(record, key->seen.time);
	pack_signed(record, key->seen.clock);
	for (size_t i = 0; i < self->spec->states.count; i++)
		value_pack(record, key->values[i]);
	change_log_end(&partition->change_log);
}

static void load_key(void *owner, StatePartition *partition, Entry *entry, RecordKind kind,
                     PartMap parts, Unpacker *in)
{
	const KeyedProcessOperator *self = owner;
	if (kind != RECORD_PUT) {
		in->broken |= kind != RECORD_GONE;
		forget_key(self, partition, (KeyState *)entry);
		return;
	}
	LastSeen seen;
	seen.time = unpack_time(in);
	seen.clock = unpack_time(in);
	/* A key that was saved before the query had a --timeout has been silent only from now. */
	if (seen.time == NO_TIME && self->by_watermark)
		seen.time = self->op.watermark;
	Arena arena = {0};
	Value *values = arena_zeroed(&arena, self->spec->states.count * sizeof *values);
	for (size_t i = 0; i < parts.count; i++) {
		Value value = value_unpack(in, &arena);
		if (parts.indexes[i] >= 0 && !in->broken)
			values[parts.indexes[i]] = value;
	}
	/* Two states cannot be added together, so the one that was set last stays. */
	KeyState *key = (KeyState *)entry;
	bool is_older =
		seen.time != key->seen.time ? seen.time < key->seen.time : seen.clock < key->seen.clock;
	if (!(parts.merges && key->exists && is_older))
		set_state(self, partition, key, seen, values);
	arena_free(&arena);
}

static void note_reads(KeyedProcessOperator *self, const Expr *expr)
{
	for (size_t i = 0; i < expr->arg_count; i++)
		note_reads(self, expr->args[i]);
	if (expr->kind != EXPR_COLUMN)
		return;
	for (size_t i = 0; i < self->spec->states.count; i++)
		if (self->spec->states.items[i].slot == expr->slot)
			return;
	for (size_t i = 0; i < self->read.count; i++)
		if (self->read.slots[i] == expr->slot)
			return;
	*ARENA_PUSH(&self->arena, self->read.slots, self->read.count) = expr->slot;
}

static void open_state(Operator *op)
{
	static const StoreMethods methods = {release_values, save_key, .load = load_key};
	KeyedProcessOperator *self = (KeyedProcessOperator *)op;
	const KeyedProcessNode *spec = self->spec = &op->node->state;
	self->by_watermark =
		spec->timeout != UNSET && op->node->delay != UNSET && op->node->time != NO_SLOT;
	for (size_t i = 0; i < spec->states.count; i++)
		note_reads(self, spec->states.items[i].expr);
	if (spec->forget)
		note_reads(self, spec->forget);
	size_t size = sizeof(KeyState) + spec->states.count * sizeof(Value);
	store_init(&self->store,
	           (StoreSpec){&methods, self, keyed_shape(spec->keys.count, op->node->keys_by_value),
	                       size, operator_is_durable(op), 0});
}

static void close_state(Operator *op)
{
	keyed_close(op);
	arena_free(&((KeyedProcessOperator *)op)->arena);
}

static PageLayout layout(const Operator *op)
{
	const KeyedProcessOperator *self = (const KeyedProcessOperator *)op;
	return (PageLayout){keyed_page_bits(&self->store), .by_clock = !self->by_watermark,
	                    .part_count = self->spec->states.count, .rules = {self->spec->timeout}};
}

static RowPlaces place_rows(Operator *op, Port port, Task *task, RecordBatch *batch)
{
	(void)port;
	return (RowPlaces){.keys = add_keys((KeyedProcessOperator *)op, task, batch)};
}

static const PagingMethods paging = {
	.layout = layout,
	.place_rows = place_rows,
	.place_record = keyed_place_record,
	.survey = keyed_survey,
	.horizon = horizon,
	.passes_rows = keyed_always_passes_rows,
};

const OperatorMethods keyed_process_operator = {
	.size = sizeof(KeyedProcessOperator),
	.open = open_state,
	.close = close_state,
	.push = push,
	.advance = advance,
	.save = keyed_save,
	.load = keyed_load,
	.loaded = set_wake_time,
	.measure = keyed_measure,
	.paging = &paging,
};
