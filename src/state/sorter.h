/*
 * Sorts pointers by sort keys, which are byte strings that memcmp orders. So one radix sort serves
 * every ordering. Build a sort key with the sorter_by functions, most significant part first, and
 * then add its payload. The sort is stable. A zeroed Sorter is empty.
 */
#ifndef WEIR_STATE_SORTER_H
#define WEIR_STATE_SORTER_H

#include "state/key.h"

typedef struct SortItem {
	uint64_t word;   /* eight bytes of its sort key, as a number */
	const char *key; /* as pack_text writes it */
} SortItem;

typedef struct Sorter {
	SortItem *items;
	size_t count, capacity;
	Buffer sort_key; /* of the next payload */
	Arena arena;
} Sorter;

void sorter_by_integer(Sorter *sorter, int64_t integer);
void sorter_by_value(Sorter *sorter, Value value, bool descending, bool nulls_last);

/* By each column's value. Keys that differ never tie: their spelling decides. */
void sorter_by_key(Sorter *sorter, KeyShape shape, Key key);

void sorter_add(Sorter *sorter, void *payload);
void sorter_add_with_key(Sorter *sorter, Text sort_key, void *payload); /* one made elsewhere */
void sorter_sort(Sorter *sorter);
void *sorter_payload(const Sorter *sorter, size_t index);
Text sorter_key(const Sorter *sorter, size_t index);

/*
 * Adds a sort key in place, where pack_text wrote it, with no copy and no payload. Eight bytes past
 * its end must be readable.
 */
void sorter_add_packed(Sorter *sorter, const char *packed_key);

void sorter_clear(Sorter *sorter);
void sorter_free(Sorter *sorter);

/* Several sorted Sorters, cut into consecutive slices so that threads can merge one each. */
typedef struct Slices {
	const Sorter *sorters;
	size_t sorter_count;
	size_t count;
	size_t stride;              /* between the samples of a sorter */
	struct Splitter *splitters; /* the item at which each slice starts */
	size_t *sampled; /* sorter i's last sample up to splitter s is at [s * sorter_count + i] */
} Slices;

/* Slices have about `size` items. Among equal sort keys, an earlier sorter's come first. */
void slices_cut(Slices *slices, const Sorter *sorters, size_t sorter_count, size_t size);

/* Gives the payloads in order, and their sort keys too unless `sort_keys` is NULL. */
void **slices_merge(const Slices *slices, size_t slice, size_t *count, Text **sort_keys,
                    Arena *arena);

size_t slices_count_before(const Slices *slices, size_t slice); /* in items */
void slices_free(Slices *slices);

#endif
