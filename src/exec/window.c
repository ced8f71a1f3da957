/*
 * Aggregation by tumbling or sliding window, or by key alone.
 *
 * Time is cut into panes, such that every window is a whole number of them (window_assigner.h). A
 * pane is a hash table from key to aggregate state, and a row updates one pane however many windows
 * hold it. An aggregation with no window has a single pane. Keys are spread by hash over the
 * partitions, each with its own panes and its own lock.
 *
 * push() takes a batch of rows:
 *   1. It evaluates the keys and the aggregates' arguments, finds each row's pane, and drops the
 *      rows whose windows have all closed. This needs no lock.
 *   2. It takes each partition's lock in turn, and updates the groups of that partition's rows.
 *
 * A batch of few groups is aggregated by itself, and takes all the locks only to merge the results.
 * Aggregates such as distinct counts cannot be merged that cheaply. With a group or two they would
 * keep all the work in one partition, so tasks then take a lock for each aggregate in turn instead.
 *
 * advance() ends a micro-batch:
 *   1. It picks the windows to write: in append mode those that the new watermark closes, in update
 *      mode those that got a row, and in complete mode all.
 *   2. It writes them (window_results.c).
 *   3. It drops the panes that no open window needs. A closed window is never written again, so a
 *      row that is late for only some of its windows needs no special care.
 */
#include "exec/window.h"

#include "expr/aggregates/partial.h"
#include "state/local_groups.h"
#include "util/budget.h"
#include "util/hash.h"
#include "util/region.h"

enum {
	MANY_ROWS = 256,       /* a smaller batch is not worth grouping locally */
	TASKS_UNMEASURED = 16, /* under the aggregates' locks, while memory is ample */
};

static void open_window(Operator *op)
{
	WindowOperator *self = (WindowOperator *)op;
	const AggregateNode *spec = &op->node->aggregate;
	self->spec = spec;
	self->assigner = window_assigner_of(spec, op->plan->zone);
	self->shape = (KeyShape){spec->keys.count, random_64(), op->node->keys_by_value};
	self->no_key = key_of_nothing(self->shape);
	self->merges = spec->slide < spec->size && !spec->aggregates.follows_arrival;
	self->fills_keys = spec->fill && spec->keys.count;
	self->fills_windows = spec->fill && !self->fills_keys;
	self->next_fill = self->known_until = UNSET;
	self->fill_span =
		LESSER(spec->fill_for, TIME_MAX / self->assigner.slide) * self->assigner.slide;
	for (unsigned i = 0; i < STATE_PARTITIONS; i++) {
		known_keys_init(&self->partitions[i].known, self->shape);
		panes_init(&self->partitions[i].panes, self->shape, &spec->aggregates, self->assigner.pane,
		           op->node->mode == MODE_UPDATE || window_is_wide(self), operator_is_durable(op));
	}
}

static void close_window(Operator *op)
{
	WindowOperator *self = (WindowOperator *)op;
	window_end_sweeps(self);
	for (unsigned i = 0; i < STATE_PARTITIONS; i++) {
		panes_free(&self->partitions[i].panes);
		known_keys_free(&self->partitions[i].known);
		arena_free(&self->partitions[i].results);
		REGION_FREE(self->partitions[i].merged.items, self->partitions[i].merged.capacity);
		sorter_free(&self->sorters[i]);
	}
}

int64_t window_first_open(const WindowOperator *self, int64_t watermark)
{
	bool closes = self->spec->size && self->spec->drops_late_rows;
	return closes && watermark > TIME_MIN ? window_assigner_first_open(&self->assigner, watermark)
	                                      : TIME_MIN;
}

int64_t window_first_kept(const WindowOperator *self, int64_t watermark)
{
	int64_t start = window_first_open(self, watermark);
	int64_t kept = self->spec->closed_windows_kept * self->assigner.slide;
	return start > TIME_MIN + kept ? start - kept : start;
}

static bool closes_everything(const WindowOperator *self, const Progress *progress)
{
	OutputMode mode = self->op.node->mode;
	return progress->closing && (mode == MODE_APPEND || (mode == MODE_UPDATE && self->spec->size));
}

/* Taking rows */

/* A batch, prepared so that little is left to do under the locks. */
typedef struct PreparedBatch {
	const Key *keys; /* by row, or by local group */
	const int64_t *panes;
	const AggregateInput *input;
	int64_t first_open;
} PreparedBatch;

void window_note_pane(WindowOperator *self, int64_t pane)
{
	int64_t last = self->op.last_pane;
	while (last < pane && !atomic_compare_exchange_weak(&self->op.last_pane, &last, pane))
		continue;
}

static void note_panes(WindowOperator *self, const int64_t *panes, Selection rows)
{
	int64_t last = TIME_MIN;
	for (size_t i = 0; i < rows.count; i++)
		last = GREATER(last, panes[rows.rows[i]]);
	window_note_pane(self, last);
}

/* Finds each row's pane, and lists the rows that have a time and are not late. */
static Selection find_panes(const WindowOperator *self, Task *task, const RecordBatch *batch,
                            PreparedBatch *prepared)
{
	int64_t *panes = ARENA_ARRAY(&task->arena, int64_t, batch->count);
	uint32_t *rows = ARENA_ARRAY(&task->arena, uint32_t, batch->count);
	size_t count = 0, total = batch->count;
	prepared->panes = panes;
	if (self->spec->size == 0) {
		for (; count < total; count++) {
			panes[count] = 0;
			rows[count] = (uint32_t)count;
		}
		return (Selection){rows, count};
	}

	const WindowAssigner assigner = self->assigner;
	const Value *times = batch->columns[self->op.node->time];
	const int64_t earliest = prepared->first_open;
	int64_t near = assigner.offset;
	for (size_t row = 0; row < total; row++) {
		if (value_is_null(times[row]))
			continue;
		int64_t point = window_assigner_from_time(&assigner, times[row].integer);
		if (point < earliest) {
			int64_t end = window_assigner_to_time(
				&assigner, window_assigner_last_window(&assigner, point) + assigner.size);
			row_error_add_late(&task->errors, record_batch_origin(batch, row), end,
			                   self->op.watermark);
			continue;
		}
		panes[row] = window_assigner_pane_near(&assigner, point, &near);
		rows[count++] = (uint32_t)row;
	}
	return (Selection){rows, count};
}

static void add_to_panes(Panes *panes, const PreparedBatch *prepared, Selection rows)
{
	HashTable *tables[PANE_UPDATE_ROWS];
	for (size_t done = 0; done < rows.count; done += PANE_UPDATE_ROWS) {
		size_t count = LESSER(rows.count - done, PANE_UPDATE_ROWS);
		for (size_t i = 0; i < count; i++)
			tables[i] = &panes_at(panes, prepared->panes[rows.rows[done + i]])->groups;
		panes_update(panes, tables, prepared->keys, rows.rows + done, count, prepared->input);
	}
}

/* The rows are at most PANE_UPDATE_ROWS, and their panes start from `least` to `greatest`. */
static void add_run_to_windows(Panes *panes, const WindowAssigner *assigner,
                               const PreparedBatch *prepared, Selection run, int64_t least,
                               int64_t greatest)
{
	HashTable *tables[PANE_UPDATE_ROWS];
	uint32_t inside[PANE_UPDATE_ROWS];
	int64_t start = GREATER(window_assigner_first_window(assigner, least), prepared->first_open);
	for (; start <= greatest; start += assigner->slide) {
		size_t count = 0;
		for (size_t i = 0; i < run.count; i++) {
			inside[count] = run.rows[i];
			count += (uint64_t)(prepared->panes[run.rows[i]] - start) < (uint64_t)assigner->size;
		}
		for (size_t i = 0; i < count; i++)
			tables[i] = &panes_at(panes, start)->groups;
		if (count)
			panes_update(panes, tables, prepared->keys, inside, count, prepared->input);
	}
}

/* Neighbouring rows share most of their windows, so each window is fetched once for a run of them.
 */
static void add_to_each_window(Panes *panes, const WindowAssigner *assigner,
                               const PreparedBatch *prepared, Selection rows)
{
	for (size_t first = 0, end; first < rows.count; first = end) {
		int64_t least = prepared->panes[rows.rows[first]], greatest = least;
		for (end = first + 1; end < LESSER(rows.count, first + PANE_UPDATE_ROWS); end++) {
			int64_t pane = prepared->panes[rows.rows[end]];
			if (GREATER(greatest, pane) - LESSER(least, pane) > assigner->size)
				break;
			least = LESSER(least, pane);
			greatest = GREATER(greatest, pane);
		}
		add_run_to_windows(panes, assigner, prepared, (Selection){rows.rows + first, end - first},
		                   least, greatest);
	}
}

static Key *keys_of_rows(const WindowOperator *self, const Value *const *columns, Task *task,
                         const RecordBatch *batch, Selection rows)
{
	Arena *arena = &task->arena;
	const Value **gathered = ARENA_ARRAY(arena, const Value *, self->shape.columns);
	for (size_t c = 0; c < self->shape.columns; c++) {
		Value *column = ARENA_ARRAY(arena, Value, rows.count);
		for (size_t i = 0; i < rows.count; i++)
			column[i] = columns[c][rows.rows[i]];
		gathered[c] = column;
	}
	batch = record_batch_gather(batch, arena, (SlotList){0}, rows.rows, rows.count);
	return keys_make(self->shape, gathered, batch, &task->errors, arena);
}

static size_t count_aggregate_locks(const WindowOperator *self)
{
	const AggregateSet *aggregates = &self->spec->aggregates;
	return aggregates->has_slow_updates && aggregates->count > 1
	           ? LESSER(aggregates->count, AGGREGATE_LOCKS)
	           : 0;
}

/* Waits until no earlier task is updating an aggregate outside the partitions' locks. */
static void pass_aggregate_locks(WindowOperator *self, Task *task, const RecordBatch *batch)
{
	for (size_t i = 0; i < count_aggregate_locks(self); i++) {
		task_acquire(task, &self->aggregate_locks[i]);
		operator_release(&self->aggregate_locks[i], task, batch);
	}
}

static void release_partitions(WindowOperator *self, const Task *task, const RecordBatch *batch,
                               bool measures)
{
	for (unsigned i = 0; i < STATE_PARTITIONS; i++) {
		if (measures)
			panes_measure(&self->partitions[i].panes);
		operator_release(&self->partitions[i].lock, task, batch);
	}
}

/* A group stays where it is, so once it is found, the aggregates' locks are enough to update it. */
static void add_local_groups(WindowOperator *self, Task *task, const RecordBatch *batch,
                             const PreparedBatch *prepared, const LocalGroups *local,
                             Selection rows)
{
	const AggregateSet *aggregates = &self->spec->aggregates;
	Partials partials = {aggregates,      prepared->input, rows,
	                     local->group_of, local->count,    .arena = &task->arena};
	partials_compute(&partials);
	size_t locks = count_aggregate_locks(self);
	bool measures = aggregates->owns_memory &&
	                (task->ticket.index % TASKS_UNMEASURED == 0 || budget_is_tight());
	bool leaves_early = locks && !measures;

	char *groups[MOST_LOCAL_GROUPS];
	for (unsigned i = 0; i < STATE_PARTITIONS; i++)
		task_acquire(task, &self->partitions[i].lock);
	for (size_t group = 0; group < local->count; group++) {
		Key key = prepared->keys[group];
		groups[group] = panes_touch(&self->partitions[key_partition(key)].panes,
		                            prepared->panes[local->firsts[group]], key);
	}
	if (leaves_early)
		release_partitions(self, task, batch, false);
	for (size_t i = 0; i < aggregates->count; i++) {
		if (i < locks)
			task_acquire(task, &self->aggregate_locks[i]);
		partials_apply(&partials, i, groups);
		if (i + 1 < locks || (locks && i + 1 == aggregates->count))
			operator_release(&self->aggregate_locks[LESSER(i, locks - 1)], task, batch);
	}
	if (!leaves_early)
		release_partitions(self, task, batch, measures);
	partials_release(&partials);
}

static const Value **evaluate_keys(const WindowOperator *self, Task *task, const RecordBatch *batch)
{
	ComputedList keys = self->spec->keys;
	const Value **columns = ARENA_ARRAY(&task->arena, const Value *, keys.count);
	for (size_t c = 0; c < keys.count; c++)
		columns[c] = expr_evaluate(keys.items[c].expr, &task->evaluator, batch, select_all(batch));
	return columns;
}

static bool push(Operator *op, Port port, Task *task, RecordBatch *batch)
{
	(void)port;
	WindowOperator *self = (WindowOperator *)op;
	const AggregateNode *spec = self->spec;
	Arena *arena = &task->arena;
	const Value **columns = evaluate_keys(self, task, batch);
	PreparedBatch prepared = {
		.input = aggregates_evaluate(&spec->aggregates, &task->evaluator, batch),
		.first_open = window_first_open(self, op->watermark),
	};
	Selection rows = find_panes(self, task, batch, &prepared);
	if (self->fills_keys)
		note_panes(self, prepared.panes, rows);
	bool has_one_pane = self->merges || self->assigner.slide == self->assigner.size;

	/* Slow aggregates are better spread over the partitions, if the groups outnumber them. */
	LocalGroups local;
	local.most =
		spec->aggregates.has_slow_updates ? count_aggregate_locks(self) : MOST_LOCAL_GROUPS;
	if (has_one_pane && local.most && rows.count >= MANY_ROWS &&
	    local_groups_find(&local, batch, prepared.panes, columns, spec->keys.count, rows, arena)) {
		Key *keys =
			keys_of_rows(self, columns, task, batch, (Selection){local.firsts, local.count});
		local_groups_join_equals(&local, keys, prepared.panes, rows);
		prepared.keys = keys;
		add_local_groups(self, task, batch, &prepared, &local, rows);
		return true;
	}
	Selection shares[STATE_PARTITIONS];
	prepared.keys = keys_make(self->shape, columns, batch, &task->errors, arena);
	keys_split(prepared.keys, rows, shares, arena);
	pass_aggregate_locks(self, task, batch);
	bool pager_is_watching = spec->aggregates.owns_memory && budget_is_tight();
	for (unsigned i = 0; i < STATE_PARTITIONS; i++) {
		WindowPartition *partition = &self->partitions[i];
		task_acquire(task, &partition->lock);
		if (has_one_pane)
			add_to_panes(&partition->panes, &prepared, shares[i]);
		else
			add_to_each_window(&partition->panes, &self->assigner, &prepared, shares[i]);
		if (pager_is_watching)
			panes_measure(&partition->panes);
		operator_release(&partition->lock, task, batch);
	}
	return true;
}

/* Ending a micro-batch */

/* The start of the window after the last that has a row; TIME_MIN if none has. */
static int64_t past_last_window(WindowOperator *self)
{
	int64_t last = self->fills_keys ? self->op.last_pane : TIME_MIN;
	for (unsigned i = 0; i < STATE_PARTITIONS; i++) {
		PaneRange panes = panes_in_order(&self->partitions[i].panes);
		if (panes.count)
			last = GREATER(last, panes.items[panes.count - 1]->start);
	}
	return last == TIME_MIN
	           ? TIME_MIN
	           : window_assigner_last_window(&self->assigner, last) + self->assigner.slide;
}

/* A complete result is filled afresh each time. */
static void forget_filling(WindowOperator *self)
{
	self->next_fill = self->known_until = UNSET;
	for (unsigned i = 0; self->fills_keys && i < STATE_PARTITIONS; i++)
		known_keys_free(&self->partitions[i].known);
}

/* Ends the sweeps if a pane that they have passed got a row, one that was late for some windows. */
static void check_sweeps(WindowOperator *self, int64_t first_open)
{
	int64_t last_end = first_open - self->assigner.slide + self->assigner.size;
	for (unsigned i = 0; i < STATE_PARTITIONS; i++) {
		if (panes_changed_before(&self->partitions[i].panes, last_end)) {
			window_end_sweeps(self);
			return;
		}
	}
}

/* Frees what the windows that have gone leave behind. */
static void trim(WindowOperator *self)
{
	bool is_tight = budget_is_tight();
	for (unsigned i = 0; i < STATE_PARTITIONS; i++) {
		WindowPartition *partition = &self->partitions[i];
		if (partition->sweep && sweep_is_spent(partition->sweep)) {
			sweep_destroy(partition->sweep);
			partition->sweep = NULL;
		}
		if (is_tight) {
			arena_free(&partition->results);
			sorter_free(&self->sorters[i]);
		}
	}
}

static bool advance(Operator *op, WorkerPool *pool, Progress *progress, Error *error)
{
	(void)error;
	WindowOperator *self = (WindowOperator *)op;
	const WindowAssigner *assigner = &self->assigner;
	OutputMode mode = op->node->mode;
	bool windowed = self->spec->size > 0;
	bool closes_all = closes_everything(self, progress);
	/* SQL gives one row for an aggregate of no rows. */
	if (!windowed && self->shape.columns == 0 && (closes_all || mode == MODE_COMPLETE)) {
		Panes *panes = &self->partitions[key_partition(self->no_key)].panes;
		if (panes->groups == 0)
			panes_touch(panes, 0, self->no_key);
	}
	for (unsigned i = 0; i < STATE_PARTITIONS; i++)
		panes_measure(&self->partitions[i].panes);

	/* The windows that start in [from, until) close now. */
	int64_t from = window_first_open(self, op->watermark);
	int64_t until = window_first_kept(self, GREATER(progress->watermark, op->watermark));
	int64_t past_last = closes_all || mode == MODE_COMPLETE ? past_last_window(self) : TIME_MIN;
	if (closes_all)
		until = GREATER(until, past_last);

	self->whole_until = operator_whole_until(op, progress);
	if (window_is_wide(self))
		check_sweeps(self, from);
	if (mode == MODE_COMPLETE) {
		self->next_fill = UNSET;
		window_write_results(self, pool, until, past_last, false);
		forget_filling(self);
	} else if (mode == MODE_UPDATE) {
		window_write_results(self, pool, from, TIME_MAX, true);
	} else if (until > from) {
		window_write_results(self, pool, from, until, false);
	}
	for (unsigned i = 0; i < STATE_PARTITIONS; i++) {
		panes_forget_changes(&self->partitions[i].panes, CHANGE_IN_BATCH);
		panes_drop_before(&self->partitions[i].panes, until);
	}
	trim(self);

	/* After a drain, rows for the windows just written must be late in the next run. */
	if (closes_all && windowed && past_last > TIME_MIN) {
		int64_t last_end =
			window_assigner_to_time(assigner, past_last - assigner->slide + assigner->size);
		op->watermark = GREATER(op->watermark, last_end);
	}
	self->cleared |= closes_all && !windowed;
	return true;
}

static StateSize measure(const Operator *op)
{
	const WindowOperator *self = (const WindowOperator *)op;
	StateSize size = {0};
	for (unsigned i = 0; i < STATE_PARTITIONS; i++) {
		size.rows += self->partitions[i].panes.groups + self->partitions[i].known.table.count;
		size.bytes += known_keys_size(&self->partitions[i].known);
		size.bytes += GREATER(self->partitions[i].panes.bytes, 0);
		size.bytes += self->partitions[i].sweep ? sweep_size(self->partitions[i].sweep) : 0;
	}
	return size;
}

static uint64_t growing_bytes(const Operator *op)
{
	return op->node->aggregate.aggregates.has_collections ? measure(op).bytes : 0;
}

/* Paging. A deadline is the start of a window, and is due when that window closes. */

/* Tumbling windows have nothing to do with each other, unless one's keys fill the next. */
static bool pages_by_pane(const WindowOperator *self)
{
	return self->spec->size && self->assigner.slide == self->assigner.size && !self->fills_keys;
}

static PageLayout layout(const Operator *op)
{
	const WindowOperator *self = (const WindowOperator *)op;
	unsigned bits = pages_by_pane(self) ? PAGE_BITS_IN_PANE : self->shape.columns ? PAGE_BITS : 0;
	return (PageLayout){self->fills_windows ? 0 : bits, pages_by_pane(self),
	                    .part_count = self->spec->aggregates.count,
	                    .rules = {self->fills_keys ? self->fill_span : 0}};
}

/* A row that is in no pane changes no state, so any page will do for it. */
static RowPlaces place_rows(Operator *op, Port port, Task *task, RecordBatch *batch)
{
	(void)port;
	WindowOperator *self = (WindowOperator *)op;
	const Value **columns = evaluate_keys(self, task, batch);
	RowPlaces places = {.keys =
	                        keys_make(self->shape, columns, batch, &task->errors, &task->arena)};
	if (!pages_by_pane(self) && !self->fills_keys)
		return places;
	PreparedBatch prepared = {.first_open = TIME_MIN};
	Selection timed = find_panes(self, task, batch, &prepared);
	if (self->fills_keys) {
		note_panes(self, prepared.panes, timed);
		return places;
	}
	int64_t *panes = arena_zeroed(&task->arena, batch->count * sizeof *panes);
	for (size_t i = 0; i < timed.count; i++)
		panes[timed.rows[i]] = prepared.panes[timed.rows[i]];
	places.panes = panes;
	return places;
}

/* The checkpoint may be of a run without --fill, which kept no last pane. */
static Text admit_record(Operator *op, PartMap parts, Text record, Arena *arena)
{
	WindowOperator *self = (WindowOperator *)op;
	KeyPlace place;
	if (self->fills_keys && window_place_record(op, parts, record, arena, &place))
		window_note_pane(self, place.pane);
	return record;
}

/* A pane is needed when its next window is written, or else when it is dropped. */
static int64_t deadline_of(const WindowOperator *self, const Pane *pane)
{
	const PlanNode *node = self->op.node;
	if (!self->spec->size || !self->spec->drops_late_rows || node->delay == UNSET)
		return TIME_MAX;
	if (!self->merges || node->mode != MODE_APPEND)
		return pane->start;
	return GREATER(window_assigner_first_window(&self->assigner, pane->start),
	               window_first_open(self, self->op.watermark));
}

static void survey(Operator *op, KeyVisitor visitor)
{
	WindowOperator *self = (WindowOperator *)op;
	for (unsigned i = 0; i < STATE_PARTITIONS; i++) {
		PaneRange range = panes_in_order(&self->partitions[i].panes);
		for (size_t p = 0; p < range.count; p++) {
			const Pane *pane = range.items[p];
			int64_t deadline = deadline_of(self, pane);
			size_t cursor = 0;
			for (void *group; (group = table_next(&pane->groups, &cursor));)
				visitor.visit(visitor.context,
				              (KeyPlace){table_key(&pane->groups, group), pane->start}, deadline);
		}
		const KnownKeys *known = &self->partitions[i].known;
		for (size_t k = 0; k < known->table.count; k++)
			visitor.visit(visitor.context,
			              (KeyPlace){.key = table_key(&known->table, known->items[k])},
			              window_first_open(self, op->watermark));
	}
}

static int64_t horizon(const Operator *op, const Progress *progress)
{
	const WindowOperator *self = (const WindowOperator *)op;
	if (closes_everything(self, progress) || op->node->mode == MODE_COMPLETE)
		return EVERY_ENTRY;
	int64_t until = window_first_open(self, GREATER(progress->watermark, op->watermark));
	return GREATER(until - 1, TIME_MIN);
}

static const PagingMethods paging = {
	.layout = layout,
	.place_rows = place_rows,
	.place_record = window_place_record,
	.survey = survey,
	.horizon = horizon,
	.admit_record = admit_record,
};

const OperatorMethods window_operator = {
	.size = sizeof(WindowOperator),
	.open = open_window,
	.close = close_window,
	.push = push,
	.advance = advance,
	.save = window_save,
	.load = window_load,
	.measure = measure,
	.growing_bytes = growing_bytes,
	.paging = &paging,
};
