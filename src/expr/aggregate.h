/*
 * Aggregate functions, and the set of them that one stage computes. A group's state is a block of
 * `state_size` bytes, aligned to 8, which starts zeroed and may be moved with memcpy.
 */
#ifndef WEIR_EXPR_AGGREGATE_H
#define WEIR_EXPR_AGGREGATE_H

#include "expr/expr.h"

typedef struct AggregateFunction AggregateFunction;
typedef struct AggregateMethods AggregateMethods;

typedef struct Aggregate {
	const AggregateFunction *function;
	const AggregateMethods *methods; /* the function's, or those of `distinct` */
	const Expr *call;                /* bound: its name, args, distinct and filter */
	const char *canonical;
	Type type;
	Slot slot;     /* of its result; the plan sets it */
	size_t offset; /* in a group's state */
	const void *prepared;
	uint64_t seed; /* for its hash sets */
} Aggregate;

typedef struct AggregateSet {
	Aggregate *items;
	size_t count;
	size_t state_size;
	size_t unknown_offset; /* of a bit per aggregate, or 0 */
	bool owns_memory;      /* states must be released */
	bool follows_arrival;  /* some result, such as first(), depends on the order of merging */
} AggregateSet;

bool is_aggregate_name(const char *name);

/* For the manual's test and for suggestions. NULL after the last. */
const char *aggregate_name_at(size_t index);

/* Binds an unbound call in the scope of the rows, and adds it unless the set has it already. */
bool aggregates_add(AggregateSet *set, Scope *scope, const Expr *call, size_t *index, Error *error);

/* The arguments of every aggregate for a batch, evaluated, converted and filtered. */
typedef struct AggregateInput AggregateInput;

const AggregateInput *aggregates_evaluate(const AggregateSet *set, Evaluator *evaluator,
                                          const Batch *batch);

/* Adds row rows[i] to states[i], in that order. It touches nothing else, and reports nothing. */
void aggregates_update(const AggregateSet *set, const AggregateInput *input, char *const *states,
                       const uint32_t *rows, size_t count);

/* As if the rows of `from` came after those of `into`. */
void aggregates_merge(const AggregateSet *set, char *into, const char *from);

/*
 * Fills each aggregate's slot, a row per state. Results may point into the states, which may be
 * rearranged but can go on taking rows.
 */
void aggregates_finish(const AggregateSet *set, char *const *states, Batch *batch, Arena *arena);

void aggregates_release(const AggregateSet *set, char *state);

/* What a state holds on the heap, for --progress and --max-memory. */
size_t aggregates_extra_size(const AggregateSet *set, const char *state);

void aggregates_save(const AggregateSet *set, const char *state, Buffer *out);

/* For each part that a checkpoint holds, its index in today's query, or -1 if it was dropped. */
typedef struct PartMap {
	const int *indexes;
	size_t count;
} PartMap;

/*
 * Loads into a zeroed state; damage sets in->broken, and leaves a state that can be released.
 * An aggregate that the map lacks is null for this group for good, through merges and saves too.
 */
void aggregates_load(const AggregateSet *set, PartMap map, char *state, Unpacker *in);

/* Makes room in each state for saying which are unknown. Comes last, if states will be loaded. */
void aggregates_allow_unknown(AggregateSet *set);

#endif
