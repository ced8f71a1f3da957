/* The aggregates over one key's recent rows, to which rows are added in order of time. */
#ifndef WEIR_STATE_TRAIL_H
#define WEIR_STATE_TRAIL_H

#include "state/store.h"

typedef struct TrailStep TrailStep;

/* It starts zeroed, and an aggregate state follows it. */
typedef struct Trail {
	Entry entry;
	TrailStep *older; /* oldest first; each state covers later steps too */
	TrailStep *newer; /* newest first; each state is the step's own */
	int64_t newer_since, latest;
	uint32_t heap_bytes;
	uint32_t result; /* the owner's */
	char newer_total[];
} Trail;

/* Forgets what came before `from`, and adds a row at `time`, which is not before the last. */
void trail_add(Trail *trail, Lane *lane, const AggregateSet *set, int64_t from, int64_t time,
               const AggregateInput *input, uint32_t row);

/* Merges all its rows into a zeroed state. */
void trail_total(const Trail *trail, const AggregateSet *set, char *state);

void trail_release(Trail *trail, Lane *lane, const AggregateSet *set);

#endif
