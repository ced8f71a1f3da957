/*
 * Items in order of time, and of arrival among equal times. A few take one small array; a million
 * can still be searched and changed anywhere. A zeroed Timeline is empty.
 */
#ifndef WEIR_STATE_TIMELINE_H
#define WEIR_STATE_TIMELINE_H

#include "base/clock.h"
#include "state/slab.h"

enum {
	TIMELINE_FANOUT = 31,
	TIMELINE_LEVELS = 16
};

typedef struct Moment {
	int64_t time;
	void *item;
} Moment;

typedef struct TimelineNode {
	uint16_t count, capacity;
	uint16_t height; /* above 0, each moment is a child and the last time in it */
	Moment moments[];
} TimelineNode;

typedef struct Timeline {
	TimelineNode *root;
	size_t count;
} Timeline;

/* A place in a timeline: a moment, or the end. It lasts until the timeline changes. */
typedef struct TimelineCursor {
	unsigned height;
	struct {
		TimelineNode *node;
		unsigned at;
	} path[TIMELINE_LEVELS]; /* from the leaf up */
} TimelineCursor;

void timeline_add(Timeline *timeline, Slab *slab, Moment moment);

/* Each moves the cursor and returns its moment, or NULL at the end. */
const Moment *timeline_seek(const Timeline *timeline, int64_t from, TimelineCursor *cursor);
const Moment *timeline_next(TimelineCursor *cursor);
const Moment *timeline_remove(Timeline *timeline, Slab *slab, TimelineCursor *cursor);

static inline const Moment *timeline_first(const Timeline *timeline, TimelineCursor *cursor)
{
	return timeline_seek(timeline, INT64_MIN, cursor);
}

/* At the first moment it stays, and returns NULL. */
const Moment *timeline_previous(TimelineCursor *cursor);

static inline void timeline_prefetch(const Timeline *timeline)
{
	if (!timeline->root)
		return;
	const char *start = (const char *)timeline->root;
	const char *last = (const char *)&timeline->root->moments[LESSER(timeline->count, 15)] - 1;
	for (; start < last; start += 64)
		prefetch(start);
	prefetch(last);
}

#endif
