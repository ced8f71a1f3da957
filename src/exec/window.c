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
 *   2. write_windows() takes them in rounds, many small ones or one large one at a time, so that
 *      memory stays bounded. In a round each partition merges the panes of each window and sorts
 *      its groups. The partitions' results are then merged by window and key, and sent on as rows.
 *   3. It drops the panes that no open window needs. A closed window is never written again, so a
 *      row that is late for only some of its windows needs no special care.
 *
 * Neighbouring sliding windows share most of their panes, and there are three ways to merge them.
 * A window of few panes is merged alone. Wider ones are taken in blocks, and the panes common to a
 * block (its core) are merged only once. For the widest, a sweep slides along the panes, adding
 * each once and removing it once (state/sweep.h).
 *
 * Under --fill with keys, each partition remembers the keys of the windows that it has written
 * (state/known_keys.h), and adds an empty result for those that a later window lacks.
 *
 * The last digit of a sum of doubles depends on the order of merging, which must not depend on what
 * else is being written. So the query alone says which way is used, and blocks lie at fixed times.
 */
#include "exec/operator.h"
#include "exec/window_assigner.h"
#include "expr/aggregates/partial.h"
#include "state/known_keys.h"
#include "state/local_groups.h"
#include "state/sweep.h"
#include "util/budget.h"
#include "util/hash.h"
#include "util/region.h"

#include <assert.h>

enum {
	MANY_ROWS = 256,           /* a smaller batch is not worth grouping locally */
	AGGREGATE_LOCKS = 16,      /* any further aggregates share the last */
	TASKS_UNMEASURED = 16,     /* under those locks, while memory is ample */
	ROUND_GROUPS = 1 << 15,    /* a round ends once it has about this many groups */
	ROUND_WINDOWS = 1 << 12,   /* or this many windows */
	BLOCK_GROUPS = 1 << 17,    /* larger windows are not worth the memory of a whole block */
	LONGEST_BLOCK = 16,        /* in windows */
	PARALLEL_GROUPS = 1 << 12, /* a smaller round is not worth waking the workers for */
	AHEAD = 16,                /* how many results ahead to prefetch */
	ROUND_BYTES = 8 << 20,     /* a round also ends once its results may be this large */
	/* A sweep beats merging once it serves this many windows, each of this many slides. */
	SWEEP_WINDOWS = 64,
	FLAT_SWEEP_WINDOWS = 3, /* or so many, if no state owns memory */
};

/* Checkpoints hold these numbers. */
typedef enum WindowRecord {
	RECORD_GROUP,     /* pane start, key, aggregates */
	RECORD_NEXT_FILL, /* window start */
	RECORD_CLEARED,
	RECORD_CHANGED_GROUP, /* one that got a row in the micro-batch that is under way */
	RECORD_AMENDED_GROUP, /* pane start, key, changes to the aggregates */
	RECORD_KNOWN_KEY,     /* start of its last window with rows, key, empty windows to give it */
} WindowRecord;

typedef struct WindowPartition {
	OrderedLock lock;
	Panes panes;
	Sweep *sweep; /* or NULL; only in append mode does it last between micro-batches */
	KnownKeys known;

	/* The rest is used only while windows are written. */
	PaneRange all;
	PaneRange wanted; /* those with groups to write: all, or the changed ones */
	Arena results;    /* the merged states and copied keys of a round */
	GroupList merged; /* states made of several panes, to be released */
} WindowPartition;

typedef struct WindowOperator {
	Operator op;
	const AggregateNode *spec;
	WindowAssigner assigner;
	KeyShape shape;
	Key no_key; /* the one key of an aggregation without --group-by */

	/*
	 * Whether a window is merged from panes. Otherwise it is a pane itself: it tumbles, or it
	 * slides but has an aggregate such as first(), which must see its rows as they arrive.
	 */
	bool merges;

	/*
	 * How many windows were written since a row last came to a pane that a sweep had passed. Sweeps
	 * are used from SWEEP_WINDOWS on, and a round that used one counts as that many.
	 */
	uint64_t undisturbed;

	/* --fill gives an empty window one row, or with keys one for each key that is known. */
	bool fills_windows, fills_keys;
	int64_t next_fill;   /* for the first: the first window that it has yet to write, or UNSET */
	int64_t fill_span;   /* for the second: from a key's last window with rows to its last of all */
	int64_t known_until; /* and the last window that any known key is given, or UNSET */

	int64_t whole_until; /* while it advances: a window that ends later is partial */
	bool cleared;        /* all groups were dropped since the last save */
	OrderedLock aggregate_locks[AGGREGATE_LOCKS];
	WindowPartition partitions[STATE_PARTITIONS];
	Sorter sorters[STATE_PARTITIONS];
} WindowOperator;

/* Whether the windows of a block can share a core. */
static bool shares_core(const WindowOperator *self)
{
	return self->merges && self->op.node->mode != MODE_UPDATE &&
	       !self->spec->aggregates.owns_memory;
}

/* Whether windows have so many panes that a sweep may write them. */
static bool is_wide(const WindowOperator *self)
{
	int64_t most_slides = shares_core(self) ? LONGEST_BLOCK * LONGEST_BLOCK : SWEEP_WINDOWS;
	return self->merges && self->assigner.size / self->assigner.slide > most_slides;
}

static void end_sweeps(WindowOperator *self)
{
	for (unsigned i = 0; i < STATE_PARTITIONS; i++) {
		sweep_destroy(self->partitions[i].sweep);
		self->partitions[i].sweep = NULL;
	}
	self->undisturbed = 0;
}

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
		           op->node->mode == MODE_UPDATE || is_wide(self), operator_is_durable(op));
	}
}

static void close_window(Operator *op)
{
	WindowOperator *self = (WindowOperator *)op;
	end_sweeps(self);
	for (unsigned i = 0; i < STATE_PARTITIONS; i++) {
		panes_free(&self->partitions[i].panes);
		known_keys_free(&self->partitions[i].known);
		arena_free(&self->partitions[i].results);
		REGION_FREE(self->partitions[i].merged.items, self->partitions[i].merged.capacity);
		sorter_free(&self->sorters[i]);
	}
}

/* The start of the first open window. Rows before it are late, and panes before it can go. */
static int64_t first_open(const WindowOperator *self, int64_t watermark)
{
	bool closes = self->spec->size && self->spec->drops_late_rows;
	return closes && watermark > TIME_MIN ? window_assigner_first_open(&self->assigner, watermark)
	                                      : TIME_MIN;
}

/* If windows close, a complete result starts a fixed number of them before the first open one. */
static int64_t first_kept(const WindowOperator *self, int64_t watermark)
{
	int64_t start = first_open(self, watermark);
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

/* Every key is filled up to the last window of any, which a portion could not tell by its own. */
static void note_pane(WindowOperator *self, int64_t pane)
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
	note_pane(self, last);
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
		.first_open = first_open(self, op->watermark),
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

/* Writing windows */

/* Some consecutive windows that are merged, sorted and sent on together. */
typedef struct Round {
	WindowOperator *self;
	bool only_changed;
	int64_t block; /* how many windows share a core; 1 if none do */
	int64_t starts[ROUND_WINDOWS];
	size_t count;
	uint64_t bytes; /* about how large its results are, if they can be large */
	unsigned partitions[STATE_PARTITIONS]; /* those with something to write */
	bool sweeps;
	int64_t swept;   /* the end of the last window that was planned */
	int64_t skipped; /* empty windows that --fill left out */
} Round;

/* One group of one window, which becomes a row. */
typedef struct Result {
	int64_t start;
	union {
		char *state;
		const Value *values; /* from a sweep: one for each aggregate */
	};
	Key key;
} Result;

/* The panes that make up a window. */
static PaneRange panes_of(const WindowOperator *self, PaneRange range, int64_t start)
{
	return pane_range_within(range, start, start + (self->merges ? self->assigner.size : 1));
}

static size_t count_groups(PaneRange panes, bool only_changed)
{
	size_t count = 0;
	for (size_t p = 0; p < panes.count; p++)
		count += only_changed ? panes.items[p]->changed[CHANGE_IN_BATCH].count
		                      : panes.items[p]->groups.count;
	return count;
}

/* Visits a pane's groups, or its changed ones. */
static void *next_group(const Pane *pane, bool only_changed, size_t *cursor)
{
	const GroupList *changed = &pane->changed[CHANGE_IN_BATCH];
	if (only_changed)
		return *cursor < changed->count ? changed->items[(*cursor)++] : NULL;
	return table_next(&pane->groups, cursor);
}

static void add_result(const Round *round, unsigned partition, Result result)
{
	WindowOperator *self = round->self;
	Sorter *sorter = &self->sorters[partition];
	/* The result is put beside its sort key, so that the merge fetches both at once. */
	Result *kept = ARENA_ARRAY(&sorter->arena, Result, 1);
	*kept = result;
	if (round->count > 1 || self->op.is_portion)
		sorter_by_integer(sorter, result.start);
	sorter_by_key(sorter, self->shape, result.key);
	sorter_add(sorter, kept);
}

static Key copy_key(const Round *round, unsigned index, Key key)
{
	WindowOperator *self = round->self;
	Text bytes = key_with_tail(self->shape, key);
	key.bytes = arena_string(&self->partitions[index].results, bytes);
	return key;
}

static char *add_merged_result(const Round *round, unsigned index, int64_t start, Key key)
{
	WindowPartition *partition = &round->self->partitions[index];
	const AggregateSet *aggregates = &round->self->spec->aggregates;
	char *state = arena_zeroed(&partition->results, aggregates->state_size);
	if (aggregates->owns_memory) {
		GroupList *merged = &partition->merged;
		REGION_RESERVE(merged->items, merged->capacity, merged->count + 1);
		merged->items[merged->count++] = state;
	}
	add_result(round, index, (Result){start, {state}, copy_key(round, index, key)});
	return state;
}

/* A key's state in a window, and where its groups in the core are totalled before they join that.
 */
typedef struct MergedKey {
	char *state, *core;
} MergedKey;

static void merge_cores(const AggregateSet *aggregates, const HashTable *keys)
{
	size_t cursor = 0;
	for (const MergedKey *key; (key = table_next(keys, &cursor));)
		if (key->core && key->core != key->state)
			aggregates_merge(aggregates, key->state, key->core);
}

/*
 * Merges the groups of a window's panes by key, for the keys that are in the `wanted` panes. Those
 * of them that are in `core` are merged with each other first, as they would be for a whole block.
 */
static void merge_window(const Round *round, unsigned index, int64_t start, PaneRange wanted,
                         PaneRange core)
{
	const WindowOperator *self = round->self;
	const AggregateSet *aggregates = &self->spec->aggregates;
	PaneRange panes = panes_of(self, self->partitions[index].all, start);
	Arena cores = {0};
	HashTable keys;
	table_init(&keys, self->shape, sizeof(MergedKey));
	for (size_t p = 0, passed = 0; p < wanted.count; p++) {
		const Pane *pane = wanted.items[p];
		bool is_in_core = passed < core.count && pane == core.items[passed];
		size_t cursor = 0;
		for (void *group; (group = next_group(pane, round->only_changed, &cursor));) {
			Key key = table_key(&pane->groups, group);
			MergedKey *merged = table_upsert(&keys, key);
			bool is_new = !merged->state;
			if (is_new)
				merged->state = add_merged_result(round, index, start, key);
			if (is_in_core && !merged->core)
				merged->core =
					is_new ? merged->state : arena_zeroed(&cores, aggregates->state_size);
			if (!round->only_changed)
				aggregates_merge(aggregates, is_in_core ? merged->core : merged->state, group);
			/* A changed group takes its share from the panes that did not change, too. */
			for (size_t q = 0; round->only_changed && is_new && q < panes.count; q++) {
				const char *share = table_find(&panes.items[q]->groups, key);
				if (share)
					aggregates_merge(aggregates, merged->state, share);
			}
		}
		if (is_in_core && ++passed == core.count && cores.size)
			merge_cores(aggregates, &keys);
	}
	table_free(&keys);
	arena_free(&cores);
}

/* Makes one pane of several. Its states own no memory. */
static void merge_core(const WindowOperator *self, PaneRange panes, Pane *core)
{
	const AggregateSet *aggregates = &self->spec->aggregates;
	table_init(&core->groups, self->shape, aggregates->state_size);
	for (size_t p = 0; p < panes.count; p++) {
		const HashTable *groups = &panes.items[p]->groups;
		size_t cursor = 0;
		for (void *group; (group = table_next(groups, &cursor));)
			aggregates_merge(aggregates, table_upsert(&core->groups, table_key(groups, group)),
			                 group);
	}
}

/* One partition's part of one window. */
typedef struct WindowPart {
	const Round *round;
	unsigned index; /* of the partition */
	int64_t start;
} WindowPart;

static char *make_state(void *context, Key key)
{
	const WindowPart *window = context;
	return add_merged_result(window->round, window->index, window->start, key);
}

static void collect_window(const Round *round, unsigned index, int64_t start, PaneRange wanted)
{
	WindowOperator *self = round->self;
	if (self->fills_windows && count_groups(wanted, false) == 0) {
		add_merged_result(round, index, start, self->no_key);
	} else if (is_wide(self)) {
		sweep_merge_alone(&self->partitions[index].panes, start, start + self->assigner.size,
		                  make_state, &(WindowPart){round, index, start});
	} else if (self->merges) {
		merge_window(round, index, start, wanted, (PaneRange){0});
	} else if (wanted.count) {
		const Pane *pane = wanted.items[0];
		size_t cursor = 0;
		for (void *group; (group = next_group(pane, round->only_changed, &cursor));)
			add_result(round, index, (Result){start, {group}, table_key(&pane->groups, group)});
	}
}

/* The start of the first window of a window's block. */
static int64_t block_of(const Round *round, int64_t start)
{
	const WindowAssigner *assigner = &round->self->assigner;
	int64_t length = round->block * assigner->slide;
	return assigner->offset + floor_divide(start - assigner->offset, length) * length;
}

/* The windows are some of one block. */
static void collect_block(const Round *round, unsigned index, const int64_t *starts, size_t count,
                          Arena *arena)
{
	const WindowOperator *self = round->self;
	PaneRange range = self->partitions[index].wanted;
	int64_t first = block_of(round, starts[0]);
	int64_t from = first + (round->block - 1) * self->assigner.slide;
	int64_t until = first + self->assigner.size;
	PaneRange shared = round->block > 1 ? pane_range_within(range, from, until) : (PaneRange){0};
	if (shared.count < 2) {
		for (size_t w = 0; w < count; w++)
			collect_window(round, index, starts[w], panes_of(self, range, starts[w]));
		return;
	}
	if (count == 1) {
		merge_window(round, index, starts[0], panes_of(self, range, starts[0]), shared);
		return;
	}
	Pane core;
	merge_core(self, shared, &core);
	for (size_t w = 0; w < count; w++) {
		PaneRange before = pane_range_within(range, starts[w], from);
		PaneRange after = pane_range_within(range, until, starts[w] + self->assigner.size);
		Pane **parts = ARENA_ARRAY(arena, Pane *, before.count + 1 + after.count), **end = parts;
		for (size_t p = 0; p < before.count; p++)
			*end++ = before.items[p];
		*end++ = &core;
		for (size_t p = 0; p < after.count; p++)
			*end++ = after.items[p];
		collect_window(round, index, starts[w], (PaneRange){parts, end - parts});
	}
	table_free(&core.groups);
}

static void add_swept_result(void *context, Key key, const Value *values)
{
	const WindowPart *window = context;
	key = copy_key(window->round, window->index, key);
	add_result(window->round, window->index, (Result){window->start, {.values = values}, key});
}

static const Value *empty_swept_values(const WindowOperator *self, Arena *arena)
{
	const AggregateSet *aggregates = &self->spec->aggregates;
	char *total = arena_zeroed(arena, aggregates->state_size);
	char *moving = arena_zeroed(arena, aggregates->moving_size);
	return aggregates_moving_finish(aggregates, total, moving, arena);
}

static void add_empty_result(void *context, Key key)
{
	const WindowPart *window = context;
	WindowOperator *self = window->round->self;
	if (window->round->sweeps)
		add_swept_result(context, key,
		                 empty_swept_values(self, &self->partitions[window->index].results));
	else
		make_state(context, key);
}

static void collect_swept(const Round *round, unsigned index, int64_t start)
{
	WindowOperator *self = round->self;
	Arena *arena = &self->partitions[index].results;
	WindowPart window = {round, index, start};
	sweep_window(self->partitions[index].sweep, start, start + self->assigner.size, arena,
	             add_swept_result, &window);
	if (self->fills_windows && sweep_key_count(self->partitions[index].sweep) == 0)
		add_empty_result(&window, self->no_key);
}

/* Goes through a partition's results, which are still in order of window, and adds the empty ones.
 */
static void fill_keys(const Round *round, unsigned index, Task *task)
{
	WindowOperator *self = round->self;
	KnownKeys *known = &self->partitions[index].known;
	const Sorter *sorter = &self->sorters[index];
	bool forgot = false;
	for (size_t w = 0, next = 0, count = sorter->count; w < round->count; w++) {
		int64_t start = round->starts[w];
		for (; next < count; next++) {
			const Result *result = sorter_payload(sorter, next);
			if (result->start != start)
				break;
			known_keys_put(known, result->key, (KnownKey){start, start + self->fill_span, true});
		}
		forgot |= known_keys_pass_window(known, start, add_empty_result,
		                                 &(WindowPart){round, index, start});
	}
	if (forgot && !self->op.node->logical->aggregate.fill_for)
		row_error_note_once(&task->errors, NULL,
		                    "--fill forgets a key after %d empty windows, and has done so; is "
		                    "there a stray date? --fill-for sets how long a key is remembered",
		                    USUAL_KEY_FILL);
}

/* One partition's part in a round: it makes the results of each window, and sorts them. */
static void collect_partition(void *context, Task *task, size_t job)
{
	const Round *round = context;
	WindowOperator *self = round->self;
	unsigned index = round->partitions[job];
	for (size_t w = 0, end = 0; w < round->count; w = end) {
		int64_t next_block =
			block_of(round, round->starts[w]) + round->block * self->assigner.slide;
		do
			end++;
		while (end < round->count && round->starts[end] < next_block);
		if (round->sweeps)
			collect_swept(round, index, round->starts[w]);
		else
			collect_block(round, index, round->starts + w, end - w, &task->arena);
	}
	if (self->fills_keys)
		fill_keys(round, index, task);
	sorter_sort(&self->sorters[index]);
	if (round->skipped && job == 0)
		row_error_add(&task->errors, ROW_ERROR_NOTE, NULL,
		              "--fill leaves a gap of %lld empty windows unfilled, as it fills %d at most; "
		              "is there a stray date?",
		              (long long)round->skipped, LONGEST_FILL);
}

static void add_bounds(const WindowOperator *self, RecordBatch *batch, void *const *results,
                       Arena *arena)
{
	Value *starts = record_batch_add_column(batch, arena, self->spec->start);
	Value *ends = record_batch_add_column(batch, arena, self->spec->end);
	Value *times = record_batch_add_column(batch, arena, self->spec->time);
	for (size_t row = 0; row < batch->count; row++) {
		int64_t start = ((const Result *)results[row])->start;
		starts[row] = value_time(window_assigner_to_time(&self->assigner, start));
		ends[row] =
			value_time(window_assigner_to_time(&self->assigner, start + self->assigner.size));
		times[row] = value_time(ends[row].integer - 1);
	}
	if (!operator_is_asked_for(&self->op, self->spec->partial))
		return;
	Value *partial = record_batch_add_column(batch, arena, self->spec->partial);
	for (size_t row = 0; row < batch->count; row++)
		partial[row] = value_boolean(ends[row].integer > self->whole_until);
}

/* Rows with their windows' bounds and their keys. */
static RecordBatch *start_rows(const WindowOperator *self, void **results, size_t count,
                               Arena *arena)
{
	RecordBatch *batch = record_batch_create(arena, self->op.plan->slot_count, count);
	KeyCursor *keys = ARENA_ARRAY(arena, KeyCursor, count);
	for (size_t row = 0; row < count; row++) {
		const Result *result = results[row];
		prefetch(results[LESSER(row + AHEAD, count - 1)]);
		keys[row] = key_cursor(result->key);
		prefetch(result->state);
		prefetch(result->key.bytes);
	}
	if (self->spec->size)
		add_bounds(self, batch, results, arena);
	operator_add_keys(batch, self->spec->keys, keys, arena);
	return batch;
}

static RecordBatch *make_rows(Operator *op, Task *task, void **results, size_t count)
{
	const WindowOperator *self = (WindowOperator *)op;
	RecordBatch *batch = start_rows(self, results, count, &task->arena);
	char **states = ARENA_ARRAY(&task->arena, char *, count);
	for (size_t row = 0; row < count; row++)
		states[row] = ((const Result *)results[row])->state;
	aggregates_finish(&self->spec->aggregates, states, batch, &task->arena);
	return batch;
}

static RecordBatch *make_swept_rows(Operator *op, Task *task, void **results, size_t count)
{
	const WindowOperator *self = (WindowOperator *)op;
	const AggregateSet *aggregates = &self->spec->aggregates;
	RecordBatch *batch = start_rows(self, results, count, &task->arena);
	for (size_t a = 0; a < aggregates->count; a++) {
		Value *column = record_batch_add_column(batch, &task->arena, aggregates->items[a].slot);
		for (size_t row = 0; row < count; row++)
			column[row] = ((const Result *)results[row])->values[a];
	}
	return batch;
}

/* The first window from `from` on that has a group to write; TIME_MAX if there is none. */
static int64_t next_window(const Round *round, size_t partition_count, int64_t from)
{
	const WindowOperator *self = round->self;
	int64_t pane = TIME_MAX;
	for (size_t i = 0; i < partition_count; i++) {
		PaneRange later =
			pane_range_within(self->partitions[round->partitions[i]].wanted, from, pane);
		if (later.count)
			pane = later.items[0]->start;
	}
	if (pane == TIME_MAX || !self->merges)
		return pane;
	return GREATER(from, window_assigner_first_window(&self->assigner, pane));
}

/* The same, but under --fill an empty window will do. */
static int64_t next_filled_window(Round *round, size_t partition_count, int64_t from, int64_t until)
{
	WindowOperator *self = round->self;
	int64_t start = LESSER(next_window(round, partition_count, from), until);
	if (self->fills_keys) {
		if (start > from && from <= self->known_until)
			return from;
		if (start < until)
			self->known_until = GREATER(self->known_until, start + self->fill_span);
		return start;
	}
	if (!self->fills_windows || self->next_fill == UNSET)
		return start;
	int64_t gap = (start - self->next_fill) / self->assigner.slide;
	if (gap <= LONGEST_FILL)
		return self->next_fill;
	round->skipped = gap;
	return self->next_fill = start;
}

/* The groups to be written in the panes of [from, until). */
static size_t count_wanted(const Round *round, size_t partition_count, int64_t from, int64_t until)
{
	size_t groups = 0;
	for (size_t i = 0; i < partition_count; i++) {
		PaneRange wanted = round->self->partitions[round->partitions[i]].wanted;
		groups += count_groups(pane_range_within(wanted, from, until), round->only_changed);
	}
	return groups;
}

/* The size of the panes of [from, until), if the results may be as large as they are; or else 0. */
static uint64_t weigh_panes(const Round *round, size_t partition_count, int64_t from, int64_t until)
{
	const WindowOperator *self = round->self;
	const AggregateSet *aggregates = &self->spec->aggregates;
	if (!(round->sweeps ? aggregates->lists_rows : aggregates->owns_memory))
		return 0;
	uint64_t bytes = 0;
	for (size_t i = 0; i < partition_count; i++) {
		const WindowPartition *partition = &self->partitions[round->partitions[i]];
		PaneRange panes =
			pane_range_within(self->merges ? partition->all : partition->wanted, from, until);
		for (size_t p = 0; p < panes.count; p++)
			bytes += GREATER(panes.items[p]->bytes, 0);
	}
	return bytes;
}

/* Lists the next round's windows, moves *from past them, and returns about how many groups. */
static size_t plan_round(Round *round, size_t partition_count, int64_t *from, int64_t until)
{
	WindowOperator *self = round->self;
	size_t groups = 0, keys = 0;
	for (size_t i = 0; round->sweeps && i < partition_count; i++)
		keys += sweep_key_count(self->partitions[round->partitions[i]].sweep);
	for (size_t i = 0; i < partition_count; i++)
		keys += self->partitions[round->partitions[i]].known.table.count;
	round->count = 0;
	round->skipped = 0;
	round->bytes = 0;
	while (round->count < ROUND_WINDOWS && round->bytes < ROUND_BYTES) {
		bool starts_block =
			round->count == 0 || round->block == 1 || block_of(round, *from) == *from;
		if (groups >= (starts_block ? ROUND_GROUPS : BLOCK_GROUPS))
			break;
		int64_t start = next_filled_window(round, partition_count, *from, until);
		if (start >= until)
			break;
		starts_block = starts_block || block_of(round, start) >= *from;
		int64_t end = start + (self->merges ? self->assigner.size : 1);
		round->bytes += weigh_panes(round, partition_count, start, end);
		round->starts[round->count++] = start;
		*from = start + self->assigner.slide;
		if (self->fills_windows)
			self->next_fill = *from;
		if (round->sweeps || self->fills_keys) {
			/* Any group that enters may be of a new key. */
			keys += count_wanted(round, partition_count, GREATER(start, round->swept), end);
			round->swept = end;
			groups += keys;
		} else if (starts_block) {
			groups += count_wanted(round, partition_count, start, end);
		}
	}
	return groups;
}

static void end_round(WindowOperator *self, unsigned index)
{
	WindowPartition *partition = &self->partitions[index];
	for (size_t i = 0; i < partition->merged.count; i++)
		aggregates_release(&self->spec->aggregates, partition->merged.items[i]);
	partition->merged.count = 0;
	arena_reset(&partition->results);
	sorter_clear(&self->sorters[index]);
}

/*
 * Chooses among a sweep, blocks, and merging each window alone. A sweep is slow to start, so it
 * must have many windows to write: now, or to judge by the past, in the micro-batches to come.
 * Otherwise a wide window is merged alone, if that gives what a sweep would.
 */
static void choose_method(Round *round, int64_t from, int64_t until)
{
	const WindowOperator *self = round->self;
	const WindowAssigner *assigner = &self->assigner;
	const AggregateSet *aggregates = &self->spec->aggregates;
	int64_t many = aggregates->owns_memory ? SWEEP_WINDOWS : FLAT_SWEEP_WINDOWS;
	round->sweeps =
		is_wide(self) && (from + many * assigner->slide < until ||
	                      self->undisturbed >= SWEEP_WINDOWS || aggregates->moving_differs);
	round->swept =
		round->sweeps && self->undisturbed ? from - assigner->slide + assigner->size : TIME_MIN;
	round->block = 1;
	while (shares_core(self) && !is_wide(self) && round->block < LONGEST_BLOCK &&
	       round->block * round->block < assigner->size / assigner->slide)
		round->block++;
}

/* Lists the partitions that have something to write, and returns how many. */
static size_t open_partitions(Round *round)
{
	WindowOperator *self = round->self;
	size_t count = 0;
	for (unsigned i = 0; i < STATE_PARTITIONS; i++) {
		WindowPartition *partition = &self->partitions[i];
		panes_measure(&partition->panes);
		if (self->merges || !round->only_changed)
			partition->all = panes_in_order(&partition->panes);
		partition->wanted = round->only_changed
		                        ? panes_changed_in_order(&partition->panes, CHANGE_IN_BATCH)
		                        : partition->all;
		bool fills = partition->known.table.count ||
		             (self->fills_windows && i == key_partition(self->no_key));
		if (!partition->wanted.count && !fills) {
			sweep_destroy(partition->sweep);
			partition->sweep = NULL;
			continue;
		}
		round->partitions[count++] = i;
		if (round->sweeps && !partition->sweep) {
			partition->sweep = sweep_create(&partition->panes, round->only_changed);
			round->swept = TIME_MIN;
		}
	}
	return count;
}

/* Writes the windows that start in [from, until): all their groups, or those that got a row. */
static void write_windows(WindowOperator *self, WorkerPool *pool, int64_t from, int64_t until,
                          bool only_changed)
{
	assert(!only_changed || self->op.node->mode == MODE_UPDATE);
	Round round; /* too large to clear for each small micro-batch */
	round.self = self;
	round.only_changed = only_changed;
	choose_method(&round, from, until);
	size_t partition_count = open_partitions(&round);
	/* A later run must know the keys of any windows that a --limit has no room for. */
	bool learns_keys = self->fills_keys && operator_is_durable(&self->op);
	while (learns_keys || !operator_output_is_unwanted(&self->op)) {
		size_t groups = plan_round(&round, partition_count, &from, until);
		if (round.count == 0 && round.skipped == 0)
			break;
		worker_pool_run_round(pool, partition_count, groups >= PARALLEL_GROUPS, collect_partition,
		                      &round);
		operator_emit_sized(&self->op, pool, self->sorters, STATE_PARTITIONS, round.bytes,
		                    round.sweeps ? make_swept_rows : make_rows);
		for (size_t i = 0; i < partition_count; i++)
			end_round(self, round.partitions[i]);
		self->undisturbed += round.sweeps ? SWEEP_WINDOWS : round.count;
	}
	if (self->op.node->mode != MODE_APPEND)
		end_sweeps(self);

	/* --fill goes on after any windows that a --limit had no room for. */
	if (self->fills_windows && operator_output_is_unwanted(&self->op) &&
	    (self->next_fill != UNSET || next_window(&round, partition_count, from) < until))
		self->next_fill = until;
}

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
			end_sweeps(self);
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
	int64_t from = first_open(self, op->watermark);
	int64_t until = first_kept(self, GREATER(progress->watermark, op->watermark));
	int64_t past_last = closes_all || mode == MODE_COMPLETE ? past_last_window(self) : TIME_MIN;
	if (closes_all)
		until = GREATER(until, past_last);

	self->whole_until = operator_whole_until(op, progress);
	if (is_wide(self))
		check_sweeps(self, from);
	if (mode == MODE_COMPLETE) {
		self->next_fill = UNSET;
		write_windows(self, pool, until, past_last, false);
		forget_filling(self);
	} else if (mode == MODE_UPDATE) {
		write_windows(self, pool, from, TIME_MAX, true);
	} else if (until > from) {
		write_windows(self, pool, from, until, false);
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

/* Saving and loading */

typedef struct GroupRecord {
	const Pane *pane;
	const void *group;
	Buffer *bytes;
	RecordSink sink;
} GroupRecord;

static bool is_changed(const void *group)
{
	return entry_header(group)->flags & 1U << CHANGE_IN_BATCH;
}

static Buffer *begin_record(void *context, bool is_amendment)
{
	const GroupRecord *record = context;
	const HashTable *groups = &record->pane->groups;
	WindowRecord whole = is_changed(record->group) ? RECORD_CHANGED_GROUP : RECORD_GROUP;
	record->bytes->size = 0;
	pack_unsigned(record->bytes, is_amendment ? RECORD_AMENDED_GROUP : whole);
	pack_signed(record->bytes, record->pane->start);
	key_pack(groups->shape, table_key(groups, record->group), record->bytes);
	return record->bytes;
}

static void end_record(void *context)
{
	const GroupRecord *record = context;
	record->sink.put(record->sink.context, buffer_text(record->bytes));
}

/* Only a whole record can say that its group has changed in this micro-batch. */
static void save_group(const WindowOperator *self, GroupRecord record, void *group, bool everything)
{
	record.group = group;
	aggregates_save_group(&self->spec->aggregates, group, everything || is_changed(group),
	                      (GroupWriter){begin_record, end_record, &record});
}

static void save_partition(WindowOperator *self, Panes *panes, bool everything, Buffer *bytes,
                           RecordSink sink)
{
	PaneRange range =
		everything ? panes_in_order(panes) : panes_changed_in_order(panes, CHANGE_UNSAVED);
	for (size_t p = 0; p < range.count; p++) {
		const Pane *pane = range.items[p];
		const GroupList *unsaved = &pane->changed[CHANGE_UNSAVED];
		GroupRecord record = {pane, NULL, bytes, sink};
		size_t cursor = 0;
		for (void *group; everything && (group = table_next(&pane->groups, &cursor));)
			save_group(self, record, group, true);
		for (size_t i = 0; !everything && i < unsaved->count; i++)
			save_group(self, record, unsaved->items[i], false);
	}
	panes_forget_changes(panes, CHANGE_UNSAVED);
}

static void save_known_keys(const WindowOperator *self, KnownKeys *keys, bool everything,
                            Buffer *record, RecordSink sink)
{
	for (size_t i = 0; (everything || keys->has_unsaved) && i < keys->table.count; i++) {
		KnownKey *known = keys->items[i];
		if (!everything && !known->is_unsaved)
			continue;
		known->is_unsaved = false;
		record->size = 0;
		pack_unsigned(record, RECORD_KNOWN_KEY);
		pack_signed(record, known->seen);
		key_pack(self->shape, table_key(&keys->table, known), record);
		pack_unsigned(record, (uint64_t)((known->until - known->seen) / self->assigner.slide));
		sink.put(sink.context, buffer_text(record));
	}
	keys->has_unsaved = false;
}

/* Closed panes and forgotten keys need no record: the watermark tells `load` to leave them out. */
static bool save(Operator *op, RecordSink sink, bool everything, Error *error)
{
	(void)error;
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
	for (unsigned i = 0; i < STATE_PARTITIONS; i++) {
		save_partition(self, &self->partitions[i].panes, everything, &record, sink);
		save_known_keys(self, &self->partitions[i].known, everything, &record, sink);
	}
	buffer_free(&record);
	return true;
}

static int64_t unpack_start(const WindowOperator *self, Unpacker *in)
{
	int64_t start = unpack_signed(in);
	in->broken |= start <= TIME_MIN || start >= TIME_MAX ||
	              window_assigner_pane(&self->assigner, start) != start;
	return start;
}

/* A longer --fill-for than the record's must not bring back a key that was forgotten. */
static bool load_known_key(WindowOperator *self, PartMap parts, Unpacker *in)
{
	Arena arena = {0};
	int64_t seen = unpack_start(self, in), slide = self->assigner.slide;
	Key key = key_unpack_reordered(self->shape, parts.key_order, in, &arena);
	uint64_t windows = unpack_unsigned(in);
	int64_t open = first_open(self, self->op.watermark);
	if (!in->broken && self->fills_keys && open > TIME_MIN) {
		int64_t until =
			seen + (int64_t)LESSER(windows, (uint64_t)(self->fill_span / slide)) * slide;
		KnownKeys *keys = &self->partitions[key_partition(key)].known;
		if (until >= open || table_find(&keys->table, key)) {
			known_keys_put(keys, key, (KnownKey){seen, until, false});
			self->known_until = GREATER(self->known_until, until);
		}
	}
	arena_free(&arena);
	return !in->broken;
}

static bool load(Operator *op, PartMap parts, Text record)
{
	WindowOperator *self = (WindowOperator *)op;
	Unpacker in = {.rest = record};
	uint64_t kind = unpack_unsigned(&in);
	switch (kind) {
	case RECORD_GROUP:
	case RECORD_CHANGED_GROUP:
	case RECORD_AMENDED_GROUP: {
		int64_t start = unpack_start(self, &in);
		Arena arena = {0};
		Key key = key_unpack_reordered(self->shape, parts.key_order, &in, &arena);
		Panes *panes = &self->partitions[key_partition(key)].panes;
		if (!in.broken && start >= first_kept(self, op->watermark)) {
			if (kind == RECORD_AMENDED_GROUP)
				panes_load_amendment(panes, start, key, parts, &in);
			else
				panes_load(panes, start, key, parts, &in);
			if (kind == RECORD_CHANGED_GROUP)
				panes_touch(panes, start, key);
			if (self->fills_keys)
				note_pane(self, start);
		}
		arena_free(&arena);
		return !in.broken;
	}
	case RECORD_KNOWN_KEY:
		return load_known_key(self, parts, &in);
	case RECORD_NEXT_FILL:
		self->next_fill = unpack_start(self, &in);
		return !in.broken;
	case RECORD_CLEARED:
		for (unsigned i = 0; i < STATE_PARTITIONS; i++)
			panes_drop_before(&self->partitions[i].panes, TIME_MAX);
		return true;
	default:
		return false;
	}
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

static bool place_record(const Operator *op, PartMap parts, Text record, Arena *arena,
                         KeyPlace *place)
{
	const WindowOperator *self = (const WindowOperator *)op;
	Unpacker in = {.rest = record};
	uint64_t kind = unpack_unsigned(&in);
	if (kind != RECORD_GROUP && kind != RECORD_CHANGED_GROUP && kind != RECORD_AMENDED_GROUP &&
	    kind != RECORD_KNOWN_KEY)
		return false;
	place->pane = unpack_start(self, &in);
	place->key = key_unpack_reordered(self->shape, parts.key_order, &in, arena);
	return !in.broken;
}

/* The checkpoint may be of a run without --fill, which kept no last pane. */
static Text admit_record(Operator *op, PartMap parts, Text record, Arena *arena)
{
	WindowOperator *self = (WindowOperator *)op;
	KeyPlace place;
	if (self->fills_keys && place_record(op, parts, record, arena, &place))
		note_pane(self, place.pane);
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
	               first_open(self, self->op.watermark));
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
			              first_open(self, op->watermark));
	}
}

static int64_t horizon(const Operator *op, const Progress *progress)
{
	const WindowOperator *self = (const WindowOperator *)op;
	if (closes_everything(self, progress) || op->node->mode == MODE_COMPLETE)
		return EVERY_ENTRY;
	int64_t until = first_open(self, GREATER(progress->watermark, op->watermark));
	return GREATER(until - 1, TIME_MIN);
}

static const PagingMethods paging = {
	.layout = layout,
	.place_rows = place_rows,
	.place_record = place_record,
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
	.save = save,
	.load = load,
	.measure = measure,
	.growing_bytes = growing_bytes,
	.paging = &paging,
};
