/*
 * Aggregation by tumbling or sliding window, or by key alone. A row goes into one pane, whatever
 * the number of windows that hold it. A closed window is never written again, so a row that is late
 * for only some of its windows needs no care.
 */
#include "op/window.h"

#include "base/hash.h"
#include "state/repeats.h"

/* A live screen keeps this many closed windows on show. */
enum {
	LIVE_HISTORY = 200
};

/* In a smaller batch, repeats are not worth looking for. */
enum {
	MANY_ROWS = 256
};

/* Checkpoints hold these numbers. */
typedef enum WindowRecord {
	RECORD_GROUP,     /* pane start, key, aggregates */
	RECORD_NEXT_FILL, /* window start */
	RECORD_CLEARED,
} WindowRecord;

static void open_window(Operator *op)
{
	WindowOperator *self = (WindowOperator *)op;
	const AggregateStage *spec = &op->stage->aggregate;
	self->spec = spec;
	self->grid = grid_of(spec, op->plan->zone);
	self->shape = (KeyShape){spec->keys.count, random_64()};
	self->no_key = key_of_nothing(self->shape);
	self->merges = spec->slide < spec->size && !spec->aggregates.follows_arrival;
	self->next_fill = UNSET;
	for (unsigned i = 0; i < LANES; i++)
		panes_init(&self->lanes[i].panes, self->shape, &spec->aggregates,
		           op->stage->mode == MODE_UPDATE, op->plan->durable);
}

static void close_window(Operator *op)
{
	WindowOperator *self = (WindowOperator *)op;
	for (unsigned i = 0; i < LANES; i++) {
		panes_free(&self->lanes[i].panes);
		arena_free(&self->lanes[i].results);
		free(self->lanes[i].merged.items);
		sorter_free(&self->runs[i]);
	}
}

/* Rows and panes before this are of no more use. */
static int64_t first_open(const WindowOperator *self, int64_t watermark)
{
	const Operator *op = &self->op;
	bool closes = self->spec->size && (op->stage->mode != MODE_COMPLETE || op->plan->live);
	return closes && watermark > TIME_MIN ? grid_first_open(&self->grid, watermark) : TIME_MIN;
}

/* A batch, made ready so that little is left to do behind the gates. */
typedef struct Arrivals {
	const Key *keys; /* by row, or by kind where repeats were found */
	const int64_t *panes;
	const AggregateInput *input;
	int64_t first_open;
} Arrivals;

/* Finds each row's pane, and lists the rows that have a time and are not late. */
static Selection place_rows(const WindowOperator *self, Task *task, const Batch *batch,
                            Arrivals *arrivals)
{
	int64_t *panes = ARENA_ARRAY(&task->arena, int64_t, batch->count);
	uint32_t *rows = ARENA_ARRAY(&task->arena, uint32_t, batch->count);
	size_t count = 0, total = batch->count;
	arrivals->panes = panes;
	if (self->spec->size == 0) {
		for (; count < total; count++) {
			panes[count] = 0;
			rows[count] = (uint32_t)count;
		}
		return (Selection){rows, count};
	}

	const Grid grid = self->grid;
	const Value *times = batch->columns[self->op.stage->time];
	const int64_t earliest = arrivals->first_open;
	int64_t near = grid.offset;
	for (size_t row = 0; row < total; row++) {
		if (value_is_null(times[row]))
			continue;
		int64_t point = grid_from_time(&grid, times[row].integer);
		if (point < earliest) {
			int64_t end = grid_to_time(&grid, grid_last_window(&grid, point) + grid.size);
			problem_add_late(&task->problems, batch_origin(batch, row), end, self->op.watermark);
			continue;
		}
		panes[row] = grid_pane_near(&grid, point, &near);
		rows[count++] = (uint32_t)row;
	}
	return (Selection){rows, count};
}

static void add_to_panes(Panes *panes, const Arrivals *arrivals, Selection rows)
{
	Table *tables[PANE_UPDATE_ROWS];
	for (size_t done = 0; done < rows.count; done += PANE_UPDATE_ROWS) {
		size_t count = LESSER(rows.count - done, PANE_UPDATE_ROWS);
		for (size_t i = 0; i < count; i++)
			tables[i] = &panes_at(panes, arrivals->panes[rows.rows[done + i]])->groups;
		panes_update(panes, tables, arrivals->keys, rows.rows + done, count, arrivals->input);
	}
}

static void add_to_each_window(Panes *panes, const Grid *grid, const Arrivals *arrivals,
                               Selection rows)
{
	for (size_t i = 0; i < rows.count; i++) {
		int64_t pane = arrivals->panes[rows.rows[i]];
		int64_t start = GREATER(grid_first_window(grid, pane), arrivals->first_open);
		for (; start <= pane; start += grid->slide) {
			Table *table = &panes_at(panes, start)->groups;
			panes_update(panes, &table, arrivals->keys, &rows.rows[i], 1, arrivals->input);
		}
	}
}

static const Key *keys_of_rows(const WindowOperator *self, const Value *const *columns,
                               Selection rows, Arena *arena)
{
	const Value **gathered = ARENA_ARRAY(arena, const Value *, self->shape.columns);
	for (size_t c = 0; c < self->shape.columns; c++) {
		Value *column = ARENA_ARRAY(arena, Value, rows.count);
		for (size_t i = 0; i < rows.count; i++)
			column[i] = columns[c][rows.rows[i]];
		gathered[c] = column;
	}
	return keys_make(self->shape, gathered, rows.count, arena);
}

/* With few groups and plain aggregates, so little is left to do that it takes all lanes at once. */
static void add_repeats(WindowOperator *self, Task *task, const Batch *batch,
                        const Arrivals *arrivals, const Repeats *repeats, Selection rows)
{
	char *groups[MOST_KINDS];
	char **states = ARENA_ARRAY(&task->arena, char *, rows.count);
	for (unsigned i = 0; i < LANES; i++)
		gate_enter(&self->lanes[i].gate, task->ticket);
	for (size_t kind = 0; kind < repeats->count; kind++) {
		Key key = arrivals->keys[kind];
		groups[kind] = panes_touch(&self->lanes[key_lane(key)].panes,
		                           arrivals->panes[repeats->firsts[kind]], key);
	}
	for (size_t i = 0; i < rows.count; i++)
		states[i] = groups[repeats->kinds[rows.rows[i]]];
	aggregates_update(&self->spec->aggregates, arrivals->input, states, rows.rows, rows.count);
	for (unsigned i = 0; i < LANES; i++)
		operator_leave(&self->lanes[i].gate, task, batch);
}

static void push(Operator *op, Task *task, Batch *batch)
{
	WindowOperator *self = (WindowOperator *)op;
	const AggregateStage *spec = self->spec;
	Arena *arena = &task->arena;
	const Value **columns = ARENA_ARRAY(arena, const Value *, spec->keys.count);
	for (size_t c = 0; c < spec->keys.count; c++)
		columns[c] =
			expr_evaluate(spec->keys.items[c].expr, &task->evaluator, batch, select_all(batch));
	Arrivals arrivals = {
		.input = aggregates_evaluate(&spec->aggregates, &task->evaluator, batch),
		.first_open = first_open(self, op->watermark),
	};
	Selection rows = place_rows(self, task, batch, &arrivals);
	bool has_one_pane = self->merges || self->grid.slide == self->grid.size;

	Repeats repeats;
	if (has_one_pane && !spec->aggregates.owns_memory && rows.count >= MANY_ROWS &&
	    repeats_find(&repeats, batch, arrivals.panes, columns, spec->keys.count, rows, arena)) {
		arrivals.keys =
			keys_of_rows(self, columns, (Selection){repeats.firsts, repeats.count}, arena);
		add_repeats(self, task, batch, &arrivals, &repeats, rows);
		return;
	}
	Selection shares[LANES];
	arrivals.keys = keys_make(self->shape, columns, batch->count, arena);
	keys_split(arrivals.keys, rows, shares, arena);
	for (unsigned i = 0; i < LANES; i++) {
		WindowLane *lane = &self->lanes[i];
		gate_enter(&lane->gate, task->ticket);
		if (has_one_pane)
			add_to_panes(&lane->panes, &arrivals, shares[i]);
		else
			add_to_each_window(&lane->panes, &self->grid, &arrivals, shares[i]);
		operator_leave(&lane->gate, task, batch);
	}
}

/* The start of the window after the last that has a row; TIME_MIN if none has. */
static int64_t past_last_window(WindowOperator *self)
{
	int64_t past = TIME_MIN;
	for (unsigned i = 0; i < LANES; i++) {
		PaneRange panes = panes_in_order(&self->lanes[i].panes);
		if (panes.count == 0)
			continue;
		int64_t last = grid_last_window(&self->grid, panes.items[panes.count - 1]->start);
		past = GREATER(past, last + self->grid.slide);
	}
	return past;
}

static bool advance(Operator *op, Crew *crew, Tick *tick, Error *error)
{
	(void)error;
	WindowOperator *self = (WindowOperator *)op;
	const Grid *grid = &self->grid;
	OutputMode mode = op->stage->mode;
	bool windowed = self->spec->size > 0;
	bool closes_all = tick->closing && (mode == MODE_APPEND || (mode == MODE_UPDATE && windowed));
	/* SQL gives one row for an aggregate of no rows. */
	if (!windowed && self->shape.columns == 0 && (closes_all || mode == MODE_COMPLETE)) {
		Panes *panes = &self->lanes[key_lane(self->no_key)].panes;
		if (panes->groups == 0)
			panes_touch(panes, 0, self->no_key);
	}

	int64_t from = first_open(self, op->watermark);
	int64_t until = first_open(self, GREATER(tick->watermark, op->watermark));
	int64_t past_last = closes_all || mode == MODE_COMPLETE ? past_last_window(self) : TIME_MIN;
	if (closes_all)
		until = GREATER(until, past_last);

	if (mode == MODE_COMPLETE) {
		if (op->plan->live && until > TIME_MIN + LIVE_HISTORY * grid->slide)
			until -= LIVE_HISTORY * grid->slide;
		self->next_fill = UNSET;
		window_write(self, crew, until, past_last, false);
	} else if (mode == MODE_UPDATE) {
		window_write(self, crew, from, TIME_MAX, true);
	} else if (until > from) {
		window_write(self, crew, from, until, false);
	}
	for (unsigned i = 0; i < LANES; i++) {
		panes_forget_changes(&self->lanes[i].panes, CHANGE_IN_BATCH);
		panes_drop_before(&self->lanes[i].panes, until);
	}

	if (closes_all && windowed && past_last > TIME_MIN) {
		int64_t last_end = grid_to_time(grid, past_last - grid->slide + grid->size);
		op->watermark = GREATER(op->watermark, last_end);
	}
	self->cleared |= closes_all && !windowed;
	return true;
}

static void save_group(const WindowOperator *self, const Pane *pane, const void *group,
                       Buffer *record, RecordSink sink)
{
	record->size = 0;
	pack_unsigned(record, RECORD_GROUP);
	pack_signed(record, pane->start);
	key_pack(self->shape, table_key(&pane->groups, group), record);
	aggregates_save(&self->spec->aggregates, group, record);
	sink.put(sink.context, buffer_text(record));
}

static void save_lane(WindowOperator *self, Panes *panes, bool everything, Buffer *record,
                      RecordSink sink)
{
	PaneRange range =
		everything ? panes_in_order(panes) : panes_changed_in_order(panes, CHANGE_UNSAVED);
	for (size_t p = 0; p < range.count; p++) {
		const Pane *pane = range.items[p];
		const GroupList *unsaved = &pane->changed[CHANGE_UNSAVED];
		size_t cursor = 0;
		for (void *group; everything && (group = table_next(&pane->groups, &cursor));)
			save_group(self, pane, group, record, sink);
		for (size_t i = 0; !everything && i < unsaved->count; i++)
			save_group(self, pane, unsaved->items[i], record, sink);
	}
	panes_forget_changes(panes, CHANGE_UNSAVED);
}

/* Closed panes need no record: the watermark tells `load` to leave them out. */
static void save(Operator *op, RecordSink sink, bool everything)
{
	WindowOperator *self = (WindowOperator *)op;
	Buffer record = {0};
	if (self->cleared && !everything) {
		pack_unsigned(&record, RECORD_CLEARED);
		sink.put(sink.context, buffer_text(&record));
	}
	self->cleared = false;
	if (self->next_fill != UNSET) {
		record.size = 0;
		pack_unsigned(&record, RECORD_NEXT_FILL);
		pack_signed(&record, self->next_fill);
		sink.put(sink.context, buffer_text(&record));
	}
	for (unsigned i = 0; i < LANES; i++)
		save_lane(self, &self->lanes[i].panes, everything, &record, sink);
	buffer_free(&record);
}

static int64_t unpack_start(const WindowOperator *self, Unpacker *in)
{
	int64_t start = unpack_signed(in);
	in->broken |= start <= TIME_MIN || start >= TIME_MAX || grid_pane(&self->grid, start) != start;
	return start;
}

static bool load(Operator *op, PartMap parts, Text record)
{
	WindowOperator *self = (WindowOperator *)op;
	Unpacker in = {.rest = record};
	switch (unpack_unsigned(&in)) {
	case RECORD_GROUP: {
		int64_t start = unpack_start(self, &in);
		Key key = key_unpack(self->shape, &in);
		if (!in.broken && start >= first_open(self, op->watermark))
			panes_load(&self->lanes[key_lane(key)].panes, start, key, parts, &in);
		return !in.broken;
	}
	case RECORD_NEXT_FILL:
		self->next_fill = unpack_start(self, &in);
		return !in.broken;
	case RECORD_CLEARED:
		for (unsigned i = 0; i < LANES; i++)
			panes_drop_before(&self->lanes[i].panes, TIME_MAX);
		return true;
	default:
		return false;
	}
}

static StateSize measure(const Operator *op)
{
	const WindowOperator *self = (const WindowOperator *)op;
	StateSize size = {0};
	for (unsigned i = 0; i < LANES; i++) {
		size.rows += self->lanes[i].panes.groups;
		size.bytes += GREATER(self->lanes[i].panes.bytes, 0);
	}
	return size;
}

const OperatorMethods window_operator = {
	.size = sizeof(WindowOperator),
	.open = open_window,
	.close = close_window,
	.push = push,
	.advance = advance,
	.save = save,
	.load = load,
	.measure = measure,
};
