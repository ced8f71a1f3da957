/*
 * Makes rows of the windows that a window operator has to write. It takes them in rounds, many
 * small ones or one large one at a time, so that memory stays bounded. In a round each partition
 * merges the panes of each window and sorts its groups. The partitions' results are then merged by
 * window and key, and sent on.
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
#include <assert.h>

#include "exec/window.h"
#include "util/region.h"

enum {
	LONGEST_BLOCK = 16,        /* in windows */
	ROUND_GROUPS = 1 << 15,    /* a round ends once it has about this many groups */
	ROUND_WINDOWS = 1 << 12,   /* or this many windows */
	BLOCK_GROUPS = 1 << 17,    /* larger windows are not worth the memory of a whole block */
	PARALLEL_GROUPS = 1 << 12, /* a smaller round is not worth waking the workers for */
	AHEAD = 16,                /* how many results ahead to prefetch */
	ROUND_BYTES = 8 << 20,     /* a round also ends once its results may be this large */
	/* A sweep beats merging once it serves this many windows, each of this many slides. */
	SWEEP_WINDOWS = 64,
	FLAT_SWEEP_WINDOWS = 3, /* or so many, if no state owns memory */
};

/* Whether the windows of a block can share a core. */
static bool shares_core(const WindowOperator *self)
{
	return self->merges && self->op.node->mode != MODE_UPDATE &&
	       !self->spec->aggregates.owns_memory;
}

bool window_is_wide(const WindowOperator *self)
{
	int64_t most_slides = shares_core(self) ? LONGEST_BLOCK * LONGEST_BLOCK : SWEEP_WINDOWS;
	return self->merges && self->assigner.size / self->assigner.slide > most_slides;
}

void window_end_sweeps(WindowOperator *self)
{
	for (unsigned i = 0; i < STATE_PARTITIONS; i++) {
		sweep_destroy(self->partitions[i].sweep);
		self->partitions[i].sweep = NULL;
	}
	self->undisturbed = 0;
}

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
	} else if (window_is_wide(self)) {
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
		window_is_wide(self) && (from + many * assigner->slide < until ||
	                             self->undisturbed >= SWEEP_WINDOWS || aggregates->moving_differs);
	round->swept =
		round->sweeps && self->undisturbed ? from - assigner->slide + assigner->size : TIME_MIN;
	round->block = 1;
	while (shares_core(self) && !window_is_wide(self) && round->block < LONGEST_BLOCK &&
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

void window_write_results(WindowOperator *self, WorkerPool *pool, int64_t from, int64_t until,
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
		window_end_sweeps(self);

	/* --fill goes on after any windows that a --limit had no room for. */
	if (self->fills_windows && operator_output_is_unwanted(&self->op) &&
	    (self->next_fill != UNSET || next_window(&round, partition_count, from) < until))
		self->next_fill = until;
}
