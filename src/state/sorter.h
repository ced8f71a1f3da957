/*
 * Sorts things by byte strings that memcmp orders, so one radix sort serves every ordering. Spell
 * a thing's place with the sorter_by functions, most significant first, then add it. Things with
 * equal places keep the order in which they were added. A zeroed Sorter is empty.
 */
#ifndef WEIR_STATE_SORTER_H
#define WEIR_STATE_SORTER_H

#include "state/key.h"

typedef struct SortItem {
	uint64_t word; /* eight bytes of its place, as a number */
	const struct Placed *placed;
} SortItem;

typedef struct Sorter {
	SortItem *items;
	size_t count, capacity;
	Buffer place; /* of the next thing */
	Arena places;
} Sorter;

void sorter_by_integer(Sorter *sorter, int64_t integer);
void sorter_by_value(Sorter *sorter, Value value, bool descending, bool nulls_last);

/* By each column's value. Keys that differ never tie: their spelling decides. */
void sorter_by_key(Sorter *sorter, KeyShape shape, Key key);

void sorter_add(Sorter *sorter, void *thing);
void sorter_sort(Sorter *sorter);
void *sorter_thing(const Sorter *sorter, size_t index);

void sorter_clear(Sorter *sorter);
void sorter_free(Sorter *sorter);

/* Sorted runs, cut into slices that follow one another, so that threads can merge one each. */
typedef struct Slices {
	const Sorter *runs;
	size_t run_count;
	size_t count;
	size_t *cuts; /* where slice s starts in run r is cuts[s * run_count + r] */
} Slices;

/* Slices have about `size` things. Among equal places, an earlier run's come first. */
void slices_cut(Slices *slices, const Sorter *runs, size_t run_count, size_t size);
void **slices_merge(const Slices *slices, size_t slice, size_t *count, Arena *arena);
void slices_free(Slices *slices);

#endif
