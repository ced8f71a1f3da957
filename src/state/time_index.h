/*
 * Items in order of time, and of arrival among equal times. A few take one small array; a million
 * can still be searched and changed anywhere. A zeroed TimeIndex is empty.
 */
#ifndef WEIR_STATE_TIME_INDEX_H
#define WEIR_STATE_TIME_INDEX_H

#include "state/slab.h"
#include "util/clock.h"

enum {
	TIME_INDEX_FANOUT = 31,
	TIME_INDEX_LEVELS = 16
};

typedef struct TimeIndexEntry {
	int64_t time;
	void *item;
} TimeIndexEntry;

typedef struct TimeIndexNode {
	uint16_t count, capacity;
	uint16_t height; /* above 0, each entry is a child and the last time in it */
	TimeIndexEntry entries[];
} TimeIndexNode;

typedef struct TimeIndex {
	TimeIndexNode *root;
	size_t count;
} TimeIndex;

/* A position in an index: at an entry, or at the end. It is valid until the index changes. */
typedef struct TimeIndexCursor {
	unsigned height;
	struct {
		TimeIndexNode *node;
		unsigned at;
	} path[TIME_INDEX_LEVELS]; /* from the leaf up */
} TimeIndexCursor;

void time_index_add(TimeIndex *index, Slab *slab, TimeIndexEntry entry);

/* Each moves the cursor and returns its entry, or NULL at the end. */
const TimeIndexEntry *time_index_seek(const TimeIndex *index, int64_t from,
                                      TimeIndexCursor *cursor);
const TimeIndexEntry *time_index_next(TimeIndexCursor *cursor);
const TimeIndexEntry *time_index_remove(TimeIndex *index, Slab *slab, TimeIndexCursor *cursor);

static inline const TimeIndexEntry *time_index_first(const TimeIndex *index,
                                                     TimeIndexCursor *cursor)
{
	return time_index_seek(index, INT64_MIN, cursor);
}

/* At the first entry it returns NULL, and the cursor does not move. */
const TimeIndexEntry *time_index_previous(TimeIndexCursor *cursor);

/* TIME_MAX if it is empty. */
static inline int64_t time_index_earliest(const TimeIndex *index)
{
	const TimeIndexNode *node = index->root;
	while (node && node->height)
		node = node->entries[0].item;
	return node ? node->entries[0].time : TIME_MAX;
}

static inline void time_index_prefetch(const TimeIndex *index)
{
	if (!index->root)
		return;
	prefetch_span(index->root,
	              sizeof(TimeIndexNode) + LESSER(index->count, 15) * sizeof(TimeIndexEntry));
}

/* The next step after time_index_prefetch: the start of the first few items. */
static inline void time_index_prefetch_items(const TimeIndex *index)
{
	for (unsigned i = 0; index->root && i < LESSER(index->root->count, 4); i++) {
		prefetch(index->root->entries[i].item);
		prefetch((const char *)index->root->entries[i].item + 63);
	}
}

#endif
