/*
 * Aggregates a batch of few groups by itself, so that little is left to do under a lock. That is
 * done only for the aggregates where it changes no digit: a sum of doubles still takes its rows one
 * by one. So the result does not depend on how the input was cut into batches.
 */
#ifndef WEIR_EXPR_AGGREGATES_PARTIAL_H
#define WEIR_EXPR_AGGREGATES_PARTIAL_H

#include "expr/aggregates/aggregate.h"

typedef struct Partials {
	const AggregateSet *set;
	const AggregateInput *input;
	Selection rows;          /* it lists them */
	const int64_t *group_of; /* by row; no two groups have one key */
	size_t group_count;
	Arena *arena;

	/* partials_compute sets the rest. */
	char *states;       /* one for each group */
	bool *is_computed;  /* by aggregate */
	char **row_states;  /* for each of the rows, where it is added */
	bool is_for_groups; /* those are the groups' own states, and not the partial ones */
} Partials;

void partials_compute(Partials *self);

/* Adds the rows to one aggregate of the groups' own states. Those must be the same each time. */
void partials_apply(Partials *self, size_t aggregate, char *const *groups);

void partials_release(const Partials *self);

#endif
