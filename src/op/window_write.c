/*
 * Writes windows in rounds: many small ones at a time, or one large one. In a round each lane
 * merges its panes and sorts its groups, and the sorted lanes are then merged into rows.
 *
 * Neighbouring sliding windows share most of their panes. So they are taken in blocks, and the core
 * that a block has in common is merged only once.
 */
#include "op/window.h"

enum {
	ROUND_GROUPS = 1 << 15,
	ROUND_WINDOWS = 1 << 12,
	BLOCK_GROUPS = 1 << 17, /* larger windows are not worth the memory of a whole block */
	LONGEST_BLOCK = 16,
	PARALLEL_GROUPS = 1 << 12,
	AHEAD = 16,
	LONGEST_FILL = 1000000,
};

typedef struct Round {
	WindowOperator *self;
	bool only_changed;
	size_t block; /* how many windows share a core; 1 if none do */
	int64_t starts[ROUND_WINDOWS];
	size_t count;
	unsigned lanes[LANES]; /* those with something to write */
	int64_t skipped;       /* empty windows that --fill left out */
} Round;

typedef struct Result {
	int64_t start;
	char *state;
	Key key;
} Result;

/* The panes that make up a window. */
static PaneRange panes_of(const WindowOperator *self, PaneRange range, int64_t start)
{
	return pane_range_within(range, start, start + (self->merges ? self->grid.size : 1));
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

static void add_result(const Round *round, unsigned lane, Result result)
{
	WindowOperator *self = round->self;
	Sorter *run = &self->runs[lane];
	/* Beside its place, so that the merge fetches both at once. */
	Result *kept = ARENA_ARRAY(&run->places, Result, 1);
	*kept = result;
	if (round->count > 1)
		sorter_by_integer(run, result.start);
	sorter_by_key(run, self->shape, result.key);
	sorter_add(run, kept);
}

static char *add_merged_result(const Round *round, unsigned index, int64_t start, Key key)
{
	WindowLane *lane = &round->self->lanes[index];
	const AggregateSet *aggregates = &round->self->spec->aggregates;
	char *state = arena_zeroed(&lane->results, aggregates->state_size);
	if (aggregates->owns_memory) {
		RESERVE(lane->merged.items, lane->merged.capacity, lane->merged.count + 1);
		lane->merged.items[lane->merged.count++] = state;
	}
	key.bytes =
		arena_string(&lane->results, (Text){key.bytes, key.size + round->self->shape.columns});
	add_result(round, index, (Result){start, state, key});
	return state;
}

static void merge_window(const Round *round, unsigned index, int64_t start, PaneRange wanted)
{
	const WindowOperator *self = round->self;
	const AggregateSet *aggregates = &self->spec->aggregates;
	PaneRange panes = panes_of(self, self->lanes[index].all, start);
	Table states;
	table_init(&states, self->shape, sizeof(char *));
	for (size_t p = 0; p < wanted.count; p++) {
		const Pane *pane = wanted.items[p];
		size_t cursor = 0;
		for (void *group; (group = next_group(pane, round->only_changed, &cursor));) {
			Key key = table_key(&pane->groups, group);
			char **state = table_upsert(&states, key);
			bool is_new = !*state;
			if (is_new)
				*state = add_merged_result(round, index, start, key);
			if (!round->only_changed)
				aggregates_merge(aggregates, *state, group);
			/* A changed group takes its share from the panes that did not change, too. */
			for (size_t q = 0; round->only_changed && is_new && q < panes.count; q++) {
				const char *share = table_find(&panes.items[q]->groups, key);
				if (share)
					aggregates_merge(aggregates, *state, share);
			}
		}
	}
	table_free(&states);
}

/* Makes one pane of those in [from, until). Its states own no memory. */
static void merge_core(const WindowOperator *self, PaneRange range, int64_t from, int64_t until,
                       Pane *core)
{
	const AggregateSet *aggregates = &self->spec->aggregates;
	PaneRange panes = pane_range_within(range, from, until);
	table_init(&core->groups, self->shape, aggregates->state_size);
	for (size_t p = 0; p < panes.count; p++) {
		const Table *groups = &panes.items[p]->groups;
		size_t cursor = 0;
		for (void *group; (group = table_next(groups, &cursor));)
			aggregates_merge(aggregates, table_upsert(&core->groups, table_key(groups, group)),
			                 group);
	}
}

static void collect_window(const Round *round, unsigned index, int64_t start, PaneRange wanted)
{
	const WindowOperator *self = round->self;
	if (self->spec->fill && count_groups(wanted, false) == 0) {
		add_merged_result(round, index, start, self->no_key);
	} else if (self->merges) {
		merge_window(round, index, start, wanted);
	} else if (wanted.count) {
		const Pane *pane = wanted.items[0];
		size_t cursor = 0;
		for (void *group; (group = next_group(pane, round->only_changed, &cursor));)
			add_result(round, index, (Result){start, group, table_key(&pane->groups, group)});
	}
}

static void collect_block(const Round *round, unsigned index, const int64_t *starts, size_t count,
                          Arena *arena)
{
	const WindowOperator *self = round->self;
	PaneRange range = self->lanes[index].wanted;
	int64_t from = starts[count - 1], until = starts[0] + self->grid.size;
	if (count == 1 || from >= until) {
		for (size_t w = 0; w < count; w++)
			collect_window(round, index, starts[w], panes_of(self, range, starts[w]));
		return;
	}
	Pane core;
	merge_core(self, range, from, until, &core);
	for (size_t w = 0; w < count; w++) {
		PaneRange before = pane_range_within(range, starts[w], from);
		PaneRange after = pane_range_within(range, until, starts[w] + self->grid.size);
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

static void collect_lane(void *context, Task *task, size_t job)
{
	const Round *round = context;
	WindowOperator *self = round->self;
	unsigned index = round->lanes[job];
	for (size_t w = 0; w < round->count; w += round->block)
		collect_block(round, index, round->starts + w, LESSER(round->block, round->count - w),
		              &task->arena);
	sorter_sort(&self->runs[index]);
	if (round->skipped && job == 0)
		problem_add(&task->problems, PROBLEM_NOTE, NULL,
		            "--fill leaves a gap of %lld empty windows unfilled, as it fills %d at most; "
		            "is there a stray date?",
		            (long long)round->skipped, LONGEST_FILL);
}

static void add_bounds(const WindowOperator *self, Batch *batch, void *const *results, Arena *arena)
{
	Value *starts = batch_add_column(batch, arena, self->spec->start);
	Value *ends = batch_add_column(batch, arena, self->spec->end);
	Value *times = batch_add_column(batch, arena, self->spec->time);
	for (size_t row = 0; row < batch->count; row++) {
		int64_t start = ((const Result *)results[row])->start;
		starts[row] = value_time(grid_to_time(&self->grid, start));
		ends[row] = value_time(grid_to_time(&self->grid, start + self->grid.size));
		times[row] = value_time(ends[row].integer - 1);
	}
}

static Batch *make_rows(Operator *op, Task *task, void **results, size_t count)
{
	const WindowOperator *self = (WindowOperator *)op;
	const AggregateStage *spec = self->spec;
	Arena *arena = &task->arena;
	Batch *batch = batch_create(arena, op->plan->slot_count, count);
	char **states = ARENA_ARRAY(arena, char *, count);
	KeyCursor *keys = ARENA_ARRAY(arena, KeyCursor, count);
	for (size_t row = 0; row < count; row++) {
		const Result *result = results[row];
		prefetch(results[LESSER(row + AHEAD, count - 1)]);
		states[row] = result->state;
		keys[row] = key_cursor(result->key);
		prefetch(result->state);
		prefetch(result->key.bytes);
	}
	if (spec->size)
		add_bounds(self, batch, results, arena);
	operator_add_keys(batch, spec->keys, keys, arena);
	aggregates_finish(&spec->aggregates, states, batch, arena);
	return batch;
}

/* The first window from `from` on that has a group to write; TIME_MAX if there is none. */
static int64_t next_window(const Round *round, size_t lane_count, int64_t from)
{
	const WindowOperator *self = round->self;
	int64_t pane = TIME_MAX;
	for (size_t i = 0; i < lane_count; i++) {
		PaneRange later = pane_range_within(self->lanes[round->lanes[i]].wanted, from, pane);
		if (later.count)
			pane = later.items[0]->start;
	}
	if (pane == TIME_MAX || !self->merges)
		return pane;
	return GREATER(from, grid_first_window(&self->grid, pane));
}

/* The same, but under --fill an empty window will do. */
static int64_t next_filled_window(Round *round, size_t lane_count, int64_t from, int64_t until)
{
	WindowOperator *self = round->self;
	int64_t start = LESSER(next_window(round, lane_count, from), until);
	if (!self->spec->fill || self->next_fill == UNSET)
		return start;
	int64_t gap = (start - self->next_fill) / self->grid.slide;
	if (gap <= LONGEST_FILL)
		return self->next_fill;
	round->skipped = gap;
	return self->next_fill = start;
}

/* Lists the next round's windows, moves *from past them, and returns about how many groups. */
static size_t plan_round(Round *round, size_t lane_count, int64_t *from, int64_t until)
{
	WindowOperator *self = round->self;
	size_t groups = 0;
	round->count = 0;
	round->skipped = 0;
	while (round->count < ROUND_WINDOWS) {
		bool starts_block = round->count % round->block == 0;
		if (groups >= (starts_block ? ROUND_GROUPS : BLOCK_GROUPS))
			break;
		int64_t start = next_filled_window(round, lane_count, *from, until);
		if (start >= until)
			break;
		round->starts[round->count++] = start;
		*from = start + self->grid.slide;
		if (self->spec->fill)
			self->next_fill = *from;
		for (size_t i = 0; starts_block && i < lane_count; i++)
			groups += count_groups(panes_of(self, self->lanes[round->lanes[i]].wanted, start),
			                       round->only_changed);
	}
	return groups;
}

static void end_round(WindowOperator *self, unsigned index)
{
	WindowLane *lane = &self->lanes[index];
	for (size_t i = 0; i < lane->merged.count; i++)
		aggregates_release(&self->spec->aggregates, lane->merged.items[i]);
	lane->merged.count = 0;
	arena_reset(&lane->results);
	sorter_clear(&self->runs[index]);
}

void window_write(WindowOperator *self, Crew *crew, int64_t from, int64_t until, bool only_changed)
{
	Round round; /* too large to clear for each small batch */
	round.self = self;
	round.only_changed = only_changed;
	round.block = 1;
	bool shares = self->merges && !only_changed && !self->spec->aggregates.owns_memory;
	while (shares && round.block < LONGEST_BLOCK &&
	       (int64_t)(round.block * round.block) < self->grid.size / self->grid.slide)
		round.block++;
	size_t lane_count = 0;
	for (unsigned i = 0; i < LANES; i++) {
		WindowLane *lane = &self->lanes[i];
		lane->all = panes_in_order(&lane->panes);
		lane->wanted =
			only_changed ? panes_changed_in_order(&lane->panes, CHANGE_IN_BATCH) : lane->all;
		if (lane->wanted.count || (self->spec->fill && i == key_lane(self->no_key)))
			round.lanes[lane_count++] = i;
	}
	for (;;) {
		size_t groups = plan_round(&round, lane_count, &from, until);
		if (round.count == 0 && round.skipped == 0)
			return;
		crew_run(crew, lane_count, groups >= PARALLEL_GROUPS, collect_lane, &round);
		operator_emit(&self->op, crew, self->runs, LANES, make_rows);
		for (size_t i = 0; i < lane_count; i++)
			end_round(self, round.lanes[i]);
	}
}
