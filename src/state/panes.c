/*
 * Panes are found by hash and sorted by start only on demand: the new ones are sorted, and merged
 * in from the back. So input in any order is cheap, and input in order moves no older pane.
 */
#include "state/panes.h"

#include "util/clock.h"
#include "util/hash.h"
#include "util/region.h"

#include <assert.h>

/* The flags of a group's entry: a bit for each Change, and then this one. */
enum {
	FLAG_COUNTED = 1 << CHANGES /* it is included in `groups` and `bytes` */
};

enum {
	NEIGHBOURS = 256,
	STRETCH = 8192,       /* in slots */
	GROUP_OVERHEAD = 32,  /* beyond its state and key: a header, and slots at their usual load */
	PANE_OVERHEAD = 352,  /* its table's first block and slots, which a few groups do not fill */
	ROWS_PER_MEASURE = 8, /* for each group that is to be measured */
};

void panes_init(Panes *panes, KeyShape shape, const AggregateSet *aggregates, int64_t width,
                bool track_batch, bool track_unsaved)
{
	*panes = (Panes){.shape = shape, .aggregates = aggregates, .wanted_flags = FLAG_COUNTED};
	panes->width = width;
	panes->earliest = INT64_MAX;
	if (aggregates->owns_memory)
		panes->wanted_flags |= 1U << CHANGE_UNMEASURED;
	if (track_batch)
		panes->wanted_flags |= 1U << CHANGE_IN_BATCH;
	if (track_unsaved)
		panes->wanted_flags |= 1U << CHANGE_UNSAVED;
	table_init(&panes->by_start, (KeyShape){0}, sizeof(Pane));
}

static void list_add(PaneList *list, Pane *pane)
{
	REGION_RESERVE(list->items, list->capacity, list->count + 1);
	list->items[list->count++] = pane;
}

static void account(Panes *panes, Pane *pane, int64_t bytes)
{
	pane->bytes += bytes;
	panes->bytes += bytes;
}

static uint32_t mix(const Panes *panes, int64_t number)
{
	return (uint32_t)(((uint64_t)number ^ panes->shape.seed) * GOLDEN_RATIO >> 32);
}

/* Neighbours in time share a stretch of the table, so one that is in a file is used in order. */
Pane *panes_find_or_add(Panes *panes, int64_t start)
{
	uint32_t hash = mix(panes, start / panes->width / NEIGHBOURS) + mix(panes, start) % STRETCH;
	Key key = {(const char *)&start, sizeof start, hash};
	size_t before = panes->by_start.count;
	Pane *pane = table_upsert(&panes->by_start, key);
	if (panes->by_start.count > before) {
		pane->start = start;
		panes->earliest = LESSER(panes->earliest, start);
		const AggregateSet *aggregates = panes->aggregates;
		table_init(&pane->groups, panes->shape,
		           aggregates->state_size + (aggregates->has_collections ? sizeof(int64_t) : 0));
		account(panes, pane, sizeof *pane + PANE_OVERHEAD);
		list_add(&panes->all, pane);
	}
	return *panes_recent(panes, start) = pane;
}

/*
 * What a group holds on the heap is taken out of the count before the group changes, and put back
 * when it is next measured. But a collection may also change its size when it is written or saved,
 * and is too large to leave out meanwhile. So a group with one keeps, after its state, how much of
 * it has been counted.
 */
static void uncount_heap(Panes *panes, Pane *pane, const char *group)
{
	const AggregateSet *aggregates = panes->aggregates;
	if (aggregates->owns_memory && !aggregates->has_collections)
		account(panes, pane, -(int64_t)aggregates_extra_size(aggregates, group));
}

static void count_heap(Panes *panes, Pane *pane, char *group)
{
	const AggregateSet *aggregates = panes->aggregates;
	int64_t size = aggregates->owns_memory ? (int64_t)aggregates_extra_size(aggregates, group) : 0;
	account(panes, pane, size);
	if (aggregates->has_collections) {
		int64_t *counted = (int64_t *)(group + aggregates->state_size);
		account(panes, pane, -*counted);
		*counted = size;
	}
}

static void set_flags(Panes *panes, Pane *pane, void *group, unsigned flags)
{
	EntryHeader *header = entry_header(group);
	unsigned added = flags & ~header->flags;
	header->flags |= added;
	if (added & FLAG_COUNTED) {
		panes->groups++;
		account(panes, pane, GROUP_OVERHEAD + pane->groups.payload_size + header->key_size);
	}
	if (added & 1U << CHANGE_UNMEASURED) {
		panes->unmeasured_groups++;
		uncount_heap(panes, pane, group);
	}
	for (Change change = 0; change < CHANGES; change++) {
		GroupList *list = &pane->changed[change];
		if (!(added & 1U << change))
			continue;
		if (list->count == 0)
			list_add(&panes->changed[change], pane);
		REGION_RESERVE(list->items, list->capacity, list->count + 1);
		list->items[list->count++] = group;
	}
}

void panes_update(Panes *panes, HashTable *const *tables, const Key *keys, const uint32_t *rows,
                  size_t count, const AggregateInput *input)
{
	assert(count <= PANE_UPDATE_ROWS);
	void *groups[PANE_UPDATE_ROWS];
	tables_upsert_many(tables, keys, rows, count, groups);
	for (size_t i = 0; i < count; i++)
		if (entry_header(groups[i])->flags != panes->wanted_flags)
			set_flags(panes, (Pane *)tables[i], groups[i], panes->wanted_flags);
	aggregates_update(panes->aggregates, input, (char *const *)groups, rows, count);
	panes->unmeasured_rows += count;
	if (panes->unmeasured_rows > PANE_UPDATE_ROWS + ROWS_PER_MEASURE * panes->unmeasured_groups)
		panes_measure(panes);
}

void panes_measure(Panes *panes)
{
	panes_forget_changes(panes, CHANGE_UNMEASURED);
	panes->unmeasured_groups = panes->unmeasured_rows = 0;
}

char *panes_touch(Panes *panes, int64_t start, Key key)
{
	Pane *pane = panes_at(panes, start);
	char *group = table_upsert(&pane->groups, key);
	set_flags(panes, pane, group, panes->wanted_flags);
	return group;
}

static void end_load(Panes *panes, Pane *pane, char *group)
{
	if (panes->wanted_flags & 1U << CHANGE_UNSAVED)
		aggregates_note_saved(panes->aggregates, group);
	count_heap(panes, pane, group);
}

void panes_load(Panes *panes, int64_t start, Key key, PartMap parts, Unpacker *in)
{
	panes_measure(panes);
	Pane *pane = panes_at(panes, start);
	void *group = table_upsert(&pane->groups, key);
	bool merges = parts.merges && entry_header(group)->flags;
	set_flags(panes, pane, group, FLAG_COUNTED);
	uncount_heap(panes, pane, group);
	if (merges) {
		aggregates_load_into(panes->aggregates, parts, group, in);
	} else {
		aggregates_release(panes->aggregates, group);
		memset(group, 0, panes->aggregates->state_size);
		aggregates_load(panes->aggregates, parts, group, in);
	}
	end_load(panes, pane, group);
}

void panes_load_amendment(Panes *panes, int64_t start, Key key, PartMap parts, Unpacker *in)
{
	panes_measure(panes);
	Pane *pane = panes_at(panes, start);
	void *group = table_find(&pane->groups, key);
	in->broken |= !group;
	if (!group)
		return;
	uncount_heap(panes, pane, group);
	aggregates_load_amendment(panes->aggregates, parts, group, in);
	end_load(panes, pane, group);
}

static int compare_starts(const void *a, const void *b)
{
	int64_t first = (*(Pane *const *)a)->start, second = (*(Pane *const *)b)->start;
	return (first > second) - (first < second);
}

PaneRange panes_in_order(Panes *panes)
{
	Pane **items = panes->all.items;
	size_t added = panes->all.count - panes->sorted;
	if (added) {
		size_t size = added * sizeof *items;
		Pane **fresh = memcpy(region_allocate(size), items + panes->sorted, size);
		qsort(fresh, added, sizeof *fresh, compare_starts);
		for (size_t old = panes->sorted; added > 0;) {
			Pane **to = &items[old + added - 1];
			bool old_is_later =
				old > panes->first && items[old - 1]->start > fresh[added - 1]->start;
			*to = old_is_later ? items[--old] : fresh[--added];
		}
		region_free(fresh, size);
		panes->sorted = panes->all.count;
	}
	return (PaneRange){items ? items + panes->first : NULL, panes->all.count - panes->first};
}

PaneRange panes_changed_in_order(Panes *panes, Change change)
{
	PaneList *list = &panes->changed[change];
	if (list->count > 1)
		qsort(list->items, list->count, sizeof *list->items, compare_starts);
	return (PaneRange){list->items, list->count};
}

static size_t count_before(PaneRange range, int64_t start)
{
	size_t low = 0, high = range.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (range.items[middle]->start < start)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

PaneRange pane_range_within(PaneRange range, int64_t from, int64_t until)
{
	size_t first = count_before(range, from), end = count_before(range, until);
	return first < end ? (PaneRange){range.items + first, end - first} : (PaneRange){0};
}

bool panes_changed_before(const Panes *panes, int64_t start)
{
	const PaneList *changed = &panes->changed[CHANGE_IN_BATCH];
	for (size_t i = 0; i < changed->count; i++)
		if (changed->items[i]->start < start)
			return true;
	return false;
}

void panes_forget_changes(Panes *panes, Change change)
{
	for (size_t p = 0; p < panes->changed[change].count; p++) {
		Pane *pane = panes->changed[change].items[p];
		GroupList *list = &pane->changed[change];
		for (size_t i = 0; i < list->count; i++) {
			entry_header(list->items[i])->flags &= ~(1U << change);
			if (change == CHANGE_UNMEASURED)
				count_heap(panes, pane, list->items[i]);
		}
		list->count = 0;
	}
	panes->changed[change].count = 0;
}

static void drop(Panes *panes, Pane *pane)
{
	void *group;
	size_t cursor = 0;
	while (panes->aggregates->owns_memory && (group = table_next(&pane->groups, &cursor)))
		aggregates_release(panes->aggregates, group);
	panes->groups -= (int64_t)pane->groups.count;
	panes->bytes -= pane->bytes;
	*panes_recent(panes, pane->start) = NULL;
	table_free(&pane->groups);
	for (Change change = 0; change < CHANGES; change++)
		REGION_FREE(pane->changed[change].items, pane->changed[change].capacity);
	table_remove(&panes->by_start, pane);
}

void panes_drop_before(Panes *panes, int64_t start)
{
	/* Most micro-batches drop nothing, and then the panes need not be put in order. */
	PaneRange range = panes->earliest < start ? panes_in_order(panes) : (PaneRange){0};
	if (!range.items)
		return;
	for (Change change = 0; change < CHANGES; change++) {
		PaneList *list = &panes->changed[change];
		size_t kept = 0;
		for (size_t i = 0; i < list->count; i++)
			if (list->items[i]->start >= start)
				list->items[kept++] = list->items[i];
		list->count = kept;
	}
	size_t dropped = count_before(range, start);
	for (size_t i = 0; i < dropped; i++)
		drop(panes, range.items[i]);

	panes->first += dropped;
	size_t left = range.count - dropped;
	panes->earliest = left ? range.items[dropped]->start : INT64_MAX;
	if (panes->first > left) {
		memmove(panes->all.items, range.items + dropped, left * sizeof *range.items);
		panes->first = 0;
		panes->all.count = panes->sorted = left;
	}
}

void panes_free(Panes *panes)
{
	panes_drop_before(panes, INT64_MAX);
	table_free(&panes->by_start);
	REGION_FREE(panes->all.items, panes->all.capacity);
	for (Change change = 0; change < CHANGES; change++)
		REGION_FREE(panes->changed[change].items, panes->changed[change].capacity);
}
