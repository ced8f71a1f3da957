/*
 * --rolling. Rows wait in one backlog, by time, until the watermark reaches them. Then they are
 * cut into slices, and each slice goes through the lanes, where a trail for each key has the
 * aggregates. Only the backlog is saved: under a checkpoint it keeps written rows for as long as
 * they count, and a new run makes the trails again from those.
 */
#include "op/keyed.h"
#include "state/backlog.h"
#include "state/trail.h"

enum {
	ROUND_SLICES = 64,
	UNFINISHED_BYTES = 1 << 20
};

typedef struct RollingOperator {
	Operator op;
	const AggregateStage *spec;
	Backlog backlog; /* it has no key columns, so it has one key */
	Key no_key;
	Store trails;
	int64_t reached; /* the trails have had the rows up to this time */

	/* The rows of one round, and where each slice of them starts. */
	Moment *due;
	size_t capacity;
	size_t cuts[ROUND_SLICES + 1];
	bool is_replay; /* an earlier run wrote them */
} RollingOperator;

static Lane *backlog_lane(RollingOperator *self)
{
	return &self->backlog.store.lanes[key_lane(self->no_key)];
}

/* A row with no time is in no range, so it goes on at once, with nulls. */
static void push_timeless(RollingOperator *self, Task *task, const Batch *batch, Selection rows)
{
	const AggregateSet *aggregates = &self->spec->aggregates;
	Batch *timeless =
		batch_gather(batch, &task->arena, self->op.stage->carried, rows.rows, rows.count);
	const Value *nulls = arena_zeroed(&task->arena, rows.count * sizeof *nulls);
	for (size_t i = 0; i < aggregates->count; i++)
		timeless->columns[aggregates->items[i].slot] = nulls;
	operator_push(self->op.next, task, timeless);
}

static void push(Operator *op, Task *task, Batch *batch)
{
	RollingOperator *self = (RollingOperator *)op;
	/* Bad values are reported now, while their rows still know their lines. */
	keyed_keys(&self->trails, self->spec->keys, task, batch);
	aggregates_evaluate(&self->spec->aggregates, &task->evaluator, batch);

	Selection rows = keyed_drop_late(task, batch, op->stage->time, 0, op->watermark);
	const Text *packed = rows_pack(self->backlog.shape, batch, rows, &task->arena);
	uint32_t *timeless = ARENA_ARRAY(&task->arena, uint32_t, rows.count);
	size_t timeless_count = 0;
	Lane *lane = backlog_lane(self);
	gate_enter(&lane->gate, task->ticket);
	KeyRows *all = table_upsert(&lane->entries, self->no_key);
	for (size_t i = 0; i < rows.count; i++) {
		size_t row = selected_row(rows, i);
		int64_t time = row_time(batch, op->stage->time, row);
		if (time == NO_TIME)
			timeless[timeless_count++] = (uint32_t)row;
		else
			backlog_add(&self->backlog, lane, all, time, packed[row], false);
	}
	operator_leave(&lane->gate, task, batch);
	push_timeless(self, task, batch, (Selection){timeless, timeless_count});
}

/* A slice on its way through the lanes. A total serves all the rows of one key and time. */
typedef struct Slice {
	const RollingOperator *self;
	Arena *arena;
	const Moment *rows;
	const AggregateInput *input;
	uint32_t *total_of; /* by row */
	char **totals;
	Value **results; /* by aggregate, then by total */
	size_t count, finished;
	size_t unfinished_bytes;
} Slice;

static void finish_totals(Slice *slice)
{
	const AggregateSet *aggregates = &slice->self->spec->aggregates;
	size_t first = slice->finished, count = slice->count - first;
	Batch *batch = batch_create(slice->arena, slice->self->op.plan->slot_count, count);
	aggregates_finish(aggregates, slice->totals + first, batch, slice->arena);
	for (size_t a = 0; a < aggregates->count; a++) {
		const Value *column = batch->columns[aggregates->items[a].slot];
		for (size_t i = 0; i < count; i++)
			slice->results[a][first + i] = value_copy(slice->arena, column[i]);
	}
	for (size_t i = first; aggregates->owns_memory && i < slice->count; i++)
		aggregates_release(aggregates, slice->totals[i]);
	slice->finished = slice->count;
	slice->unfinished_bytes = 0;
}

static uint32_t take_total(Slice *slice, const Trail *trail)
{
	const AggregateSet *aggregates = &slice->self->spec->aggregates;
	if (slice->unfinished_bytes > UNFINISHED_BYTES)
		finish_totals(slice);
	char *total = slice->totals[slice->count] = arena_zeroed(slice->arena, aggregates->state_size);
	trail_total(trail, aggregates, total);
	if (aggregates->owns_memory)
		slice->unfinished_bytes += aggregates_extra_size(aggregates, total);
	return (uint32_t)slice->count++;
}

static void roll_rows(void *context, Lane *lane, Selection rows, void **entries)
{
	Slice *slice = context;
	const RollingOperator *self = slice->self;
	int64_t size = self->spec->size;
	for (size_t first = 0, end = 0; first < rows.count; first = end) {
		int64_t time = slice->rows[rows.rows[first]].time;
		for (; end < rows.count && slice->rows[rows.rows[end]].time == time; end++) {
			Trail *trail = entries[end];
			trail_add(trail, lane, &self->spec->aggregates, time - size, time, slice->input,
			          rows.rows[end]);
			trail->result = UINT32_MAX;
			if (self->op.stage->delay != UNSET && !trail->entry.timer.position)
				timers_arm(&lane->timers, &trail->entry.timer, time + size);
		}
		for (size_t i = first; i < end && !self->is_replay; i++) {
			Trail *trail = entries[i];
			if (trail->result == UINT32_MAX)
				trail->result = take_total(slice, trail);
			slice->total_of[rows.rows[i]] = trail->result;
		}
	}
}

static void add_results(Slice *slice, Batch *batch)
{
	const AggregateSet *aggregates = &slice->self->spec->aggregates;
	finish_totals(slice);
	for (size_t a = 0; a < aggregates->count; a++) {
		Value *column = batch_add_column(batch, slice->arena, aggregates->items[a].slot);
		for (size_t row = 0; row < batch->count; row++)
			column[row] = slice->results[a][slice->total_of[row]];
	}
}

static void roll_slice(void *context, Task *task, size_t index)
{
	RollingOperator *self = context;
	const AggregateSet *aggregates = &self->spec->aggregates;
	Arena *arena = &task->arena;
	size_t count = self->cuts[index + 1] - self->cuts[index];
	Slice slice = {
		.self = self,
		.arena = arena,
		.rows = self->due + self->cuts[index],
		.total_of = ARENA_ARRAY(arena, uint32_t, count),
		.totals = ARENA_ARRAY(arena, char *, count),
		.results = ARENA_ARRAY(arena, Value *, aggregates->count),
	};
	for (size_t a = 0; a < aggregates->count; a++)
		slice.results[a] = ARENA_ARRAY(arena, Value, count);
	Batch *batch = batch_create(arena, self->op.plan->slot_count, count);
	rows_unpack(self->backlog.shape, slice.rows, batch, arena);
	Key *keys = keyed_keys(&self->trails, self->spec->keys, task, batch);
	slice.input = aggregates_evaluate(aggregates, &task->evaluator, batch);
	problems_clear(&task->problems); /* `push` has reported them */

	keyed_pass(&self->trails, task, batch, keys, select_all(batch), roll_rows, &slice);
	if (self->is_replay)
		return;
	add_results(&slice, batch);
	operator_push(self->op.next, task, batch);
}

/* Lists the next round's rows, with all those of one time in one slice. Returns how many slices. */
static size_t plan_round(RollingOperator *self, const Timeline *rows, int64_t until)
{
	TimelineCursor cursor;
	const Moment *row = timeline_seek(rows, self->reached + 1, &cursor);
	size_t count = 0, slices = 0;
	while (row && row->time <= until && slices < ROUND_SLICES) {
		do {
			RESERVE(self->due, self->capacity, count + 1);
			self->due[count++] = *row;
			self->reached = row->time;
			row = timeline_next(&cursor);
		} while (row && row->time <= until &&
		         (count - self->cuts[slices] < BATCH_ROWS || row->time == self->reached));
		self->cuts[++slices] = count;
	}
	return slices;
}

static void roll(RollingOperator *self, Crew *crew, int64_t until, bool is_replay)
{
	const KeyRows *all = table_find(&backlog_lane(self)->entries, self->no_key);
	self->is_replay = is_replay;
	for (size_t slices; all && (slices = plan_round(self, &all->rows, until));)
		crew_run(crew, slices, true, roll_slice, self);
}

static void release_trail(void *owner, Lane *lane, Entry *entry)
{
	trail_release((Trail *)entry, lane, &((RollingOperator *)owner)->spec->aggregates);
}

static int64_t expire_trail(void *owner, Lane *lane, Entry *entry, int64_t watermark)
{
	int64_t deadline = ((Trail *)entry)->latest + ((RollingOperator *)owner)->spec->size;
	if (deadline > watermark) {
		timers_arm(&lane->timers, &entry->timer, deadline);
	} else {
		release_trail(owner, lane, entry);
		lane_remove(lane, entry);
	}
	return TIME_MIN;
}

static bool advance(Operator *op, Crew *crew, Tick *tick, Error *error)
{
	(void)error;
	RollingOperator *self = (RollingOperator *)op;
	roll(self, crew, op->watermark, true);
	roll(self, crew, tick->closing ? TIME_MAX : tick->watermark, false);
	if (tick->closing)
		op->watermark = GREATER(op->watermark, self->reached);
	if (tick->closing && !op->plan->durable) {
		store_clear(&self->backlog.store);
		return true;
	}
	backlog_expire(&self->backlog, keyed_watermark(op, tick));
	keyed_collect(&self->trails, crew, keyed_watermark(op, tick), expire_trail, self);
	return true;
}

static void open_rolling(Operator *op)
{
	static const StoreMethods flat = {0}, owning = {.release = release_trail};
	RollingOperator *self = (RollingOperator *)op;
	const AggregateStage *spec = self->spec = &op->stage->aggregate;
	Backlog *backlog = &self->backlog;
	backlog->shape = (RowShape){op->stage->carried, op->stage->time, spec->aggregates.count};
	backlog->lifetime = op->plan->durable ? spec->size : 0;
	backlog->superseded = FOREVER;
	backlog->timed = op->stage->delay != UNSET || op->plan->durable;
	backlog_init(backlog, keyed_shape(0), op->plan->durable, 0);
	self->no_key = key_of_nothing(backlog->store.spec.shape);
	store_init(&self->trails, (StoreSpec){spec->aggregates.owns_memory ? &owning : &flat, self,
	                                      keyed_shape(spec->keys.count),
	                                      sizeof(Trail) + spec->aggregates.state_size, false, 0});
	self->reached = TIME_MIN;
}

static void close_rolling(Operator *op)
{
	RollingOperator *self = (RollingOperator *)op;
	store_clear(&self->backlog.store);
	store_clear(&self->trails);
	free(self->due);
}

static void save(Operator *op, RecordSink sink, bool everything)
{
	store_save(&((RollingOperator *)op)->backlog.store, sink, everything);
}

static bool load(Operator *op, PartMap parts, Text record)
{
	return store_load(&((RollingOperator *)op)->backlog.store, parts, record);
}

static void loaded(Operator *op)
{
	backlog_expire(&((RollingOperator *)op)->backlog, op->watermark);
}

static StateSize measure(const Operator *op)
{
	const RollingOperator *self = (const RollingOperator *)op;
	const Store *rows = &self->backlog.store;
	return (StateSize){store_rows(rows), store_bytes(rows) + store_bytes(&self->trails)};
}

const OperatorMethods rolling_operator = {
	.size = sizeof(RollingOperator),
	.open = open_rolling,
	.close = close_rolling,
	.push = push,
	.advance = advance,
	.save = save,
	.load = load,
	.loaded = loaded,
	.measure = measure,
};
