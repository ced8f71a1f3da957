/*
 * Calls with OVER, and top N for each key. Each key's rows are held in order, and written with
 * their results when those are final: see Finality. In complete mode every key is written after
 * each micro-batch, and in update mode the rows whose rank has changed.
 *
 * Ending a micro-batch takes three rounds. Each partition of the state computes the results of its
 * keys that are due. Then those are merged, by key or by time, and sent on. Last, each partition
 * drops what is no longer needed.
 */
#include "exec/analytic_results.h"
#include "exec/analytic_sort.h"
#include "exec/keyed.h"
#include "expr/functions/text_order.h"
#include "util/region.h"

enum {
	STEP_ROWS = 16, /* of one key, that are computed and listed together */
	KEYS_UNCHECKED = 16,
	PARALLEL_ROWS = 1 << 13,
	LARGE_SORT = 1 << 15, /* rows of one key, from which every worker helps to sort them */
	UPDATE_TIME = 0,      /* in update mode, the timer of a key that has changed */
};

/* What follows the key in a RECORD_MATCHED. Checkpoints hold these numbers. */
typedef enum KeyRecord {
	KEY_TRIMMED, /* how many saved rows have left the front, and how many after them stay */
	KEY_CURSOR,  /* how many rows have been written, and the cursor */
	KEY_CHANGED, /* in update mode, within a micro-batch: how many rows have kept their ranks */
} KeyRecord;

typedef struct KeyState {
	Entry entry;
	OrderedRows rows;
	AnalyticCursor *cursor; /* only for FINAL_BY_ORDER, once a row has been due */
	uint32_t best;          /* while a batch is taken in: its best row of this key, plus 1 */
} KeyState;

typedef struct KeyList {
	KeyState **items;
	size_t count, capacity;
} KeyList;

/* What one partition of the state needs while a micro-batch ends. */
typedef struct Share {
	KeyList due, large;
	Arena scratch;
	int64_t latest; /* the greatest time of a row that it has written */
	char own_cache_line[64];
} Share;

typedef struct AnalyticOperator {
	Operator op;
	Store store;
	AnalyticLayout layout;
	const AnalyticNode *spec;
	Finality finality;
	size_t time_column;
	Share shares[STATE_PARTITIONS];
	AnalyticResults results;

	/* While a micro-batch ends. */
	int64_t horizon; /* no row can arrive whose node->time is this or less */
	bool visits_all, is_closing;
} AnalyticOperator;

static int64_t time_of(const AnalyticOperator *self, const KeptRow *row)
{
	Arena arena = {0};
	Value time = kept_row_value(row, self->time_column, &arena);
	arena_free(&arena);
	return time.type == VALUE_TIME ? time.integer : NO_TIME;
}

/* Rows arrive */

typedef struct Arrival {
	const AnalyticOperator *self;
	const Text *packed; /* by row, if all are kept */
	Candidate candidate;
} Arrival;

static bool is_better(ItemList order, const RecordBatch *batch, size_t row, size_t other)
{
	int difference = 0;
	for (size_t i = 0; !difference && i < order.count; i++) {
		const Value *column = batch->columns[order.items[i].expr->slot];
		difference = order_compare_values(&order.items[i], column[row], column[other]);
	}
	return difference < 0;
}

/* Where a key keeps one row, as for its latest, each row might otherwise be packed in its turn. */
static void find_best_rows(ItemList order, const RecordBatch *batch, Selection rows, void **entries)
{
	for (size_t i = 0; i < rows.count; i++) {
		KeyState *key = entries[i];
		if (!key->best || is_better(order, batch, rows.rows[i], key->best - 1))
			key->best = rows.rows[i] + 1;
	}
}

static void hold_rows(void *context, StatePartition *partition, Selection rows, void **entries)
{
	Arrival *arrival = context;
	const AnalyticOperator *self = arrival->self;
	const PlanNode *node = self->op.node;
	bool keeps_one = self->spec->keep == 1 && self->spec->keep_by == ANALYTIC_ROW_NUMBER;
	if (keeps_one)
		find_best_rows(self->spec->order, arrival->candidate.batch, rows, entries);
	for (size_t i = 0; i < rows.count; i++) {
		KeyState *key = entries[i];
		size_t row = arrival->candidate.row = rows.rows[i];
		if (keeps_one && key->best != row + 1)
			continue;
		key->best = 0;
		if (arrival->packed)
			ordered_rows_append(&key->rows, partition, arrival->packed[row]);
		else if (!ordered_rows_offer(&key->rows, partition, &self->layout.order,
		                             &arrival->candidate))
			continue;
		partition_note_change(partition, &key->entry.tracked);
		if (node->mode == MODE_UPDATE)
			timers_arm(&partition->timers, &key->entry.timer, UPDATE_TIME);
		else if (self->finality != FINAL_AT_END)
			timers_arm(&partition->timers, &key->entry.timer,
			           row_time(arrival->candidate.batch, node->time, row));
	}
}

static RowPlaces place_rows(Operator *op, Port port, Task *task, RecordBatch *batch)
{
	(void)port;
	const AnalyticOperator *self = (AnalyticOperator *)op;
	return (RowPlaces){
		.keys = operator_keys(self->store.spec.shape, self->spec->keys.items, task, batch)};
}

static bool push(Operator *op, Port port, Task *task, RecordBatch *batch)
{
	AnalyticOperator *self = (AnalyticOperator *)op;
	const AnalyticNode *spec = self->spec;
	for (size_t i = 0; i < spec->order.count; i++) {
		const Expr *term = spec->order.items[i].expr;
		text_order_check(term, batch->columns[term->slot], select_all(batch), &task->evaluator,
		                 batch);
	}
	/* Bad values are reported now, while their rows still know their lines. */
	for (size_t f = 0; f < spec->function_count; f++)
		if (spec->functions[f].aggregates.count)
			aggregates_evaluate(&spec->functions[f].aggregates, &task->evaluator, batch);

	const Key *keys = place_rows(op, port, task, batch).keys;
	bool none_is_late = self->finality == FINAL_AT_END || spec->is_transient;
	Selection rows = keyed_drop_late(task, batch, op->node->time, -spec->time_offset,
	                                 none_is_late ? TIME_MIN : op->watermark);
	Buffer scratch = {0};
	Arrival arrival = {self,
	                   spec->keep ? NULL : rows_pack(self->layout.shape, batch, rows, &task->arena),
	                   {self->layout.shape, batch, 0, &scratch, &task->arena}};
	keyed_pass(&self->store, task, batch, keys, rows, hold_rows, &arrival);
	buffer_free(&scratch);
	return true;
}

/* Computing results */

/* How many of a key's rows, which are in order of time, are no later than this. */
static size_t count_until(const AnalyticOperator *self, const OrderedRows *rows, int64_t time)
{
	size_t low = rows->written, high = rows->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (time_of(self, rows->items[middle]) <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Under a watermark they leave by time, so that their order does not depend on the batches. */
static void list_rows(AnalyticOperator *self, size_t index, const KeyState *key, ResultRows all)
{
	StatePartition *partition = &self->store.partitions[index];
	Share *share = &self->shares[index];
	size_t length = self->finality == FINAL_BY_ORDER ? 1 : all.count;
	for (size_t at = 0; at < all.count; at += length) {
		ResultRows *some = ARENA_ARRAY(&self->results.shares[index].arena, ResultRows, 1);
		*some = (ResultRows){all.rows + at, all.results + at * self->layout.results.count, length};
		if (self->finality != FINAL_AT_END) {
			int64_t time = time_of(self, some->rows[0]);
			share->latest = GREATER(share->latest, time);
			sorter_by_integer(&partition->closed, time);
		}
		sorter_by_key(&partition->closed, self->store.spec.shape,
		              partition_key(partition, &key->entry));
		sorter_add(&partition->closed, some);
	}
}

/* It goes a few rows at a time, so that the results of a large key can be spilled on the way. */
static void compute_rows(AnalyticOperator *self, size_t index, const KeyState *key,
                         AnalyticCursor *cursor, AnalyticStep *step)
{
	size_t width = self->layout.results.count;
	size_t unchanged = self->op.node->mode == MODE_UPDATE ? key->rows.written : 0;
	for (;;) {
		size_t from = step->from, start = GREATER(from, unchanged);
		size_t wanted = LESSER(step->to - from, STEP_ROWS);
		Value *results = ARENA_ARRAY(step->arena, Value, wanted * width);
		analytic_cursor_advance(cursor, step, wanted, results);
		if (start < step->from)
			list_rows(self, index, key,
			          (ResultRows){key->rows.items + start, results + (start - from) * width,
			                       step->from - start});
		if (step->from == step->to || step->from < from + wanted)
			return;
		if (analytic_results_must_spill(&self->results, index))
			step->previous =
				analytic_results_spill(&self->results, step->task, index, step->previous, width);
	}
}

static void compute_key(AnalyticOperator *self, Task *task, size_t index, KeyState *key)
{
	StatePartition *partition = &self->store.partitions[index];
	const AnalyticLayout *layout = &self->layout;
	OrderedRows *rows = &key->rows;
	ordered_rows_sort(rows, partition, &layout->order, &task->arena);
	AnalyticStep step = {
		.layout = layout,
		.partition = partition,
		.task = task,
		.rows = rows,
		.to = rows->count,
		.sealed = rows->count,
		.is_complete = true,
		.arena = &self->results.shares[index].arena,
		.scratch = &self->shares[index].scratch,
	};
	bool goes_on = self->finality == FINAL_BY_ORDER;
	if (goes_on)
		step.from = rows->written;
	if (goes_on && !self->is_closing) {
		step.to = count_until(self, rows, self->horizon - self->spec->time_ahead);
		step.sealed = count_until(self, rows, self->horizon);
		step.is_complete = false;
	}
	if (step.from == step.to)
		return;

	AnalyticCursor *cursor = key->cursor ? key->cursor : analytic_cursor_create(layout, partition);
	compute_rows(self, index, key, cursor, &step);
	rows->written = (uint32_t)step.from;
	if (goes_on) {
		partition->rows += !key->cursor;
		key->cursor = cursor;
		partition_note_change(partition, &key->entry.tracked);
	} else {
		analytic_cursor_destroy(cursor, layout, partition);
	}
}

static void list_key(KeyList *list, KeyState *key)
{
	REGION_RESERVE(list->items, list->capacity, list->count + 1);
	list->items[list->count++] = key;
}

static void compute_due_keys(void *context, Task *task, size_t index)
{
	AnalyticOperator *self = context;
	StatePartition *partition = &self->store.partitions[index];
	Share *share = &self->shares[index];
	size_t cursor = 0;
	for (KeyState *key;
	     (key = self->visits_all ? table_next(&partition->entries, &cursor)
	                             : (void *)partition_take_due(partition, self->horizon));)
		list_key(&share->due, key);
	for (size_t i = 0; i < share->due.count; i++) {
		KeyState *key = share->due.items[i];
		/* Each step to a key's first row is likely to miss the cache, so they are begun early. */
		if (i + 12 < share->due.count) {
			prefetch(&share->due.items[i + 12]->rows);
			prefetch(share->due.items[i + 6]->rows.items);
		}
		if (key->rows.count - key->rows.sorted >= LARGE_SORT && self->spec->order.count)
			list_key(&share->large, key);
		else
			compute_key(self, task, index, key);
		if (i % KEYS_UNCHECKED < KEYS_UNCHECKED - 1)
			continue;
		arena_reset(&task->arena);
		arena_reset(&share->scratch);
		if (analytic_results_must_spill(&self->results, index))
			analytic_results_spill(&self->results, task, index, NULL, 0);
	}
	analytic_results_end_task(&self->results, task, index, share->large.count == 0);
}

static void compute_large_keys(void *context, Task *task, size_t index)
{
	AnalyticOperator *self = context;
	KeyList *large = &self->shares[index].large;
	for (size_t i = 0; i < large->count; i++) {
		compute_key(self, task, index, large->items[i]);
		arena_reset(&task->arena);
	}
	if (large->count)
		analytic_results_end_task(&self->results, task, index, true);
	large->count = 0;
}

static void compute_results(AnalyticOperator *self, WorkerPool *pool, bool parallel)
{
	worker_pool_run_round(pool, STATE_PARTITIONS, parallel, compute_due_keys, self);
	bool has_large = false;
	for (const Share *share = self->shares; share < self->shares + STATE_PARTITIONS; share++) {
		for (size_t i = 0; i < share->large.count; i++)
			if (ordered_rows_fit_sorter(&share->large.items[i]->rows))
				analytic_sort_new_rows(&share->large.items[i]->rows, &self->layout.order, pool);
		has_large |= share->large.count > 0;
	}
	if (has_large)
		worker_pool_run_round(pool, STATE_PARTITIONS, true, compute_large_keys, self);
}

/* Dropping what has been written */

static void release_cursor(void *owner, StatePartition *partition, Entry *entry)
{
	KeyState *key = (KeyState *)entry;
	if (!key->cursor)
		return;
	analytic_cursor_destroy(key->cursor, &((AnalyticOperator *)owner)->layout, partition);
	key->cursor = NULL;
	partition->rows--;
}

static void remove_key(AnalyticOperator *self, StatePartition *partition, KeyState *key)
{
	release_cursor(self, partition, &key->entry);
	ordered_rows_truncate(&key->rows, partition, 0);
	partition_remove(partition, &key->entry);
}

/* The horizon at which more of a key's rows may be final; TIME_MAX if that takes a new row. */
static int64_t next_due(const AnalyticOperator *self, const OrderedRows *rows)
{
	int64_t due = time_of(self, rows->items[rows->written]) + self->spec->time_ahead;
	if (due > self->horizon)
		return due;
	size_t sealed = count_until(self, rows, self->horizon);
	return sealed < rows->count ? time_of(self, rows->items[sealed]) : TIME_MAX;
}

/* The horizon at which a key that has written all its rows can go; TIME_MAX for never. */
static int64_t forgotten_at(const AnalyticOperator *self, const OrderedRows *rows)
{
	if (self->spec->time_behind == UNSET)
		return TIME_MAX;
	return rows->count ? time_of(self, rows->items[rows->count - 1]) + self->spec->time_behind
	                   : TIME_MIN;
}

static void retire_ordered_rows(AnalyticOperator *self, StatePartition *partition, KeyState *key)
{
	const AnalyticNode *spec = self->spec;
	OrderedRows *rows = &key->rows;
	/* The best rows stay, since it is they that turn later ones away. */
	if (key->cursor && !spec->keep &&
	    analytic_cursor_drop_rows(key->cursor, &self->layout, partition, rows))
		partition_note_change(partition, &key->entry.tracked);
	int64_t due = rows->written < rows->count ? next_due(self, rows) : forgotten_at(self, rows);
	if (due <= self->horizon)
		remove_key(self, partition, key);
	else if (due < TIME_MAX)
		timers_arm(&partition->timers, &key->entry.timer, due);
}

static void retire_keys(void *context, Task *task, size_t index)
{
	(void)task;
	AnalyticOperator *self = context;
	KeyList due = self->shares[index].due;
	for (size_t i = 0; i < due.count; i++)
		(self->finality == FINAL_BY_ORDER ? retire_ordered_rows : remove_key)(
			self, &self->store.partitions[index], due.items[i]);
}

/* The watermark as a value of node->time. */
static int64_t horizon_of(const AnalyticOperator *self, int64_t watermark)
{
	if (self->op.node->mode == MODE_UPDATE)
		return UPDATE_TIME;
	return self->finality == FINAL_AT_END || watermark == TIME_MIN
	           ? TIME_MIN
	           : watermark + self->spec->time_offset;
}

static bool write_due_keys(AnalyticOperator *self, WorkerPool *pool, Error *error)
{
	Operator *op = &self->op;
	bool parallel = store_rows(&self->store) >= PARALLEL_ROWS;
	analytic_results_begin(&self->results, pool);
	compute_results(self, pool, parallel);
	bool ok = analytic_results_send(&self->results, pool, error);
	bool keeps_all = op->node->mode != MODE_APPEND;
	bool goes_on = self->finality == FINAL_BY_ORDER && operator_is_durable(op);
	if (!keeps_all && self->is_closing && !goes_on)
		store_clear(&self->store);
	else if (!keeps_all)
		worker_pool_run_round(pool, STATE_PARTITIONS, parallel, retire_keys, self);
	for (Share *share = self->shares; share < self->shares + STATE_PARTITIONS; share++) {
		share->due.count = 0;
		if (self->is_closing && share->latest != TIME_MIN)
			op->watermark = GREATER(op->watermark, share->latest - self->spec->time_offset);
	}
	return ok;
}

static bool is_closing(const AnalyticOperator *self, const Progress *progress)
{
	return progress->closing || self->spec->is_transient;
}

/* The keys whose timers are at most this are due. */
static int64_t due_until(const Operator *op, const Progress *progress)
{
	const AnalyticOperator *self = (const AnalyticOperator *)op;
	OutputMode mode = op->node->mode;
	return mode == MODE_COMPLETE || (mode == MODE_APPEND && is_closing(self, progress))
	           ? EVERY_ENTRY
	           : horizon_of(self, keyed_watermark(op, progress));
}

static bool advance(Operator *op, WorkerPool *pool, Progress *progress, Error *error)
{
	AnalyticOperator *self = (AnalyticOperator *)op;
	self->is_closing = is_closing(self, progress);
	self->visits_all = due_until(op, progress) == EVERY_ENTRY;
	self->horizon = horizon_of(self, keyed_watermark(op, progress));
	bool has_due = self->visits_all ? store_rows(&self->store) > 0
	                                : self->horizon != TIME_MIN &&
	                                      store_earliest_timer(&self->store) <= self->horizon;
	if (has_due && !write_due_keys(self, pool, error))
		return false;
	if (self->finality != FINAL_AT_END && progress->watermark != TIME_MIN)
		progress->watermark =
			self->spec->awaits_rows ? TIME_MIN : progress->watermark - self->spec->time_ahead;
	return true;
}

/* Saved state */

static Buffer *begin_key_record(StatePartition *partition, const KeyState *key, KeyRecord kind)
{
	Buffer *record = partition_begin_record(partition, RECORD_MATCHED, &key->entry);
	pack_unsigned(record, kind);
	return record;
}

/* It can be so only if the state is saved in the middle of a micro-batch, to be paged. */
static bool awaits_update(const AnalyticOperator *self, const StatePartition *partition,
                          const KeyState *key)
{
	return self->op.node->mode == MODE_UPDATE &&
	       timers_time_of(&partition->timers, &key->entry.timer) == UPDATE_TIME;
}

static void save_from(const AnalyticOperator *self, StatePartition *partition, KeyState *key,
                      size_t first)
{
	OrderedRows *rows = &key->rows;
	for (size_t i = first; i < rows->count; i++) {
		row_save(self->layout.shape, row_bytes(rows->items[i]),
		         partition_begin_record(partition, RECORD_PUT, &key->entry));
		change_log_end(&partition->change_log);
	}
	rows->saved = rows->count;
	rows->dropped = 0;
	if (!key->cursor && !awaits_update(self, partition, key))
		return;
	Buffer *record = begin_key_record(partition, key, key->cursor ? KEY_CURSOR : KEY_CHANGED);
	pack_unsigned(record, rows->written);
	if (key->cursor)
		analytic_cursor_save(key->cursor, &self->layout, record);
	change_log_end(&partition->change_log);
}

static void save_key(void *owner, StatePartition *partition, Entry *entry)
{
	save_from(owner, partition, (KeyState *)entry, 0);
}

static void save_changes(void *owner, StatePartition *partition, Tracked *item)
{
	KeyState *key = (KeyState *)item;
	if (item->saved) {
		Buffer *record = begin_key_record(partition, key, KEY_TRIMMED);
		pack_unsigned(record, key->rows.dropped);
		pack_unsigned(record, key->rows.saved);
		change_log_end(&partition->change_log);
	}
	save_from(owner, partition, key, key->rows.saved);
}

static void load_row(AnalyticOperator *self, StatePartition *partition, KeyState *key,
                     PartMap parts, Unpacker *in)
{
	Buffer packed = {0};
	row_load(self->layout.shape, parts, in, &packed);
	if (!in->broken) {
		ordered_rows_append(&key->rows, partition, buffer_text(&packed));
		const KeptRow *row = key->rows.items[key->rows.count - 1];
		int64_t time = self->finality == FINAL_AT_END ? 0 : time_of(self, row);
		in->broken |= time < TIME_MIN || time >= TIME_MAX;
	}
	buffer_free(&packed);
}

/* The cursor's positions are those of the rows before this, so a new cursor always follows. */
static void load_trimming(AnalyticOperator *self, StatePartition *partition, KeyState *key,
                          Unpacker *in)
{
	uint64_t dropped = unpack_unsigned(in), kept = unpack_unsigned(in);
	in->broken |= dropped > key->rows.count || kept > key->rows.count - dropped;
	if (in->broken)
		return;
	release_cursor(self, partition, &key->entry);
	ordered_rows_drop_first(&key->rows, partition, dropped);
	ordered_rows_truncate(&key->rows, partition, kept);
	key->rows.written = 0;
}

static void load_cursor(AnalyticOperator *self, StatePartition *partition, KeyState *key,
                        Unpacker *in)
{
	uint64_t written = unpack_unsigned(in);
	in->broken |= written > key->rows.count || key->cursor || self->finality != FINAL_BY_ORDER;
	if (in->broken)
		return;
	key->rows.sorted = key->rows.written = (uint32_t)written;
	key->cursor = analytic_cursor_create(&self->layout, partition);
	partition->rows++;
	analytic_cursor_load(key->cursor, &self->layout, &key->rows, in);
}

static void load_change(AnalyticOperator *self, StatePartition *partition, KeyState *key,
                        Unpacker *in)
{
	uint64_t written = unpack_unsigned(in);
	in->broken |= written > key->rows.count || self->op.node->mode != MODE_UPDATE;
	if (in->broken)
		return;
	key->rows.written = (uint32_t)written;
	timers_arm(&partition->timers, &key->entry.timer, UPDATE_TIME);
}

static void load_record(void *owner, StatePartition *partition, Entry *entry, RecordKind kind,
                        PartMap parts, Unpacker *in)
{
	KeyState *key = (KeyState *)entry;
	if (kind == RECORD_GONE) {
		remove_key(owner, partition, key);
		return;
	}
	partition_note_change(partition, &entry->tracked);
	if (kind == RECORD_PUT) {
		load_row(owner, partition, key, parts, in);
		return;
	}
	switch (unpack_unsigned(in)) {
	case KEY_TRIMMED:
		load_trimming(owner, partition, key, in);
		break;
	case KEY_CURSOR:
		load_cursor(owner, partition, key, in);
		break;
	case KEY_CHANGED:
		load_change(owner, partition, key, in);
		break;
	default:
		in->broken = true;
	}
}

/* The timer of a key that was loaded. It may be early, and its unwritten rows are in any order. */
static int64_t first_due(const AnalyticOperator *self, const OrderedRows *rows)
{
	if (rows->written == rows->count)
		return forgotten_at(self, rows);
	int64_t due = TIME_MAX;
	for (size_t i = rows->written; i < rows->count; i++)
		due = LESSER(due, time_of(self, rows->items[i]));
	return due;
}

static void resume_key(AnalyticOperator *self, StatePartition *partition, KeyState *key,
                       Arena *scratch)
{
	OrderedRows *rows = &key->rows;
	uint32_t count = rows->saved = rows->count;
	rows->dropped = 0;
	if (self->spec->keep) {
		rows->sorted = 0;
		ordered_rows_sort(rows, partition, &self->layout.order, scratch);
		arena_reset(scratch);
	}
	if (rows->saved < count)
		partition_note_change(partition, &key->entry.tracked);
	if (self->op.node->mode == MODE_UPDATE && !awaits_update(self, partition, key))
		rows->written = rows->count;
	int64_t due = self->finality == FINAL_AT_END ? TIME_MAX : first_due(self, rows);
	if (due < TIME_MAX)
		timers_arm(&partition->timers, &key->entry.timer, due);
}

static void loaded(Operator *op)
{
	AnalyticOperator *self = (AnalyticOperator *)op;
	for (size_t index = 0; index < STATE_PARTITIONS; index++) {
		StatePartition *partition = &self->store.partitions[index];
		size_t cursor = 0;
		for (KeyState *key; (key = table_next(&partition->entries, &cursor));)
			resume_key(self, partition, key, &self->shares[index].scratch);
	}
}

static PageLayout page_layout(const Operator *op)
{
	const AnalyticOperator *self = (const AnalyticOperator *)op;
	const AnalyticNode *spec = self->spec;
	return (PageLayout){keyed_page_bits(&self->store), .part_count = self->layout.shape.slots.count,
	                    .rules = {spec->time_ahead, spec->time_behind}};
}

static const PagingMethods paging = {
	.layout = page_layout,
	.place_rows = place_rows,
	.place_record = keyed_place_record,
	.survey = keyed_survey,
	.horizon = due_until,
};

static void open_analytic(Operator *op)
{
	static const StoreMethods whole = {NULL, save_key, save_changes, .load = load_record};
	static const StoreMethods by_order = {release_cursor, save_key, save_changes,
	                                      .load = load_record};
	AnalyticOperator *self = (AnalyticOperator *)op;
	const PlanNode *node = op->node;
	self->spec = &node->analytic;
	self->layout = analytic_layout_create(op->plan, node);
	self->results = (AnalyticResults){.op = op, .store = &self->store};
	self->finality = node->analytic.finality;
	if (self->finality != FINAL_AT_END)
		self->time_column = analytic_column(&self->layout, node->time);
	for (size_t i = 0; i < STATE_PARTITIONS; i++)
		self->shares[i].latest = TIME_MIN;
	store_init(&self->store,
	           (StoreSpec){self->finality == FINAL_BY_ORDER ? &by_order : &whole, self,
	                       keyed_shape(self->spec->keys.count, node->keys_by_value),
	                       sizeof(KeyState), operator_is_durable(op), 0});
}

static void close_analytic(Operator *op)
{
	AnalyticOperator *self = (AnalyticOperator *)op;
	store_clear(&self->store);
	analytic_layout_free(&self->layout);
	analytic_results_free(&self->results);
	for (Share *share = self->shares; share < self->shares + STATE_PARTITIONS; share++) {
		REGION_FREE(share->due.items, share->due.capacity);
		REGION_FREE(share->large.items, share->large.capacity);
		arena_free(&share->scratch);
	}
}

const OperatorMethods analytic_operator = {
	.size = sizeof(AnalyticOperator),
	.open = open_analytic,
	.close = close_analytic,
	.push = push,
	.advance = advance,
	.save = keyed_save,
	.load = keyed_load,
	.loaded = loaded,
	.measure = keyed_measure,
	.paging = &paging,
};
