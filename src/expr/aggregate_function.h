/* What an aggregate function provides. Each family is a file with a table, listed in aggregate.c.
 */
#ifndef WEIR_EXPR_AGGREGATE_FUNCTION_H
#define WEIR_EXPR_AGGREGATE_FUNCTION_H

#include "data/number.h"
#include "expr/aggregate.h"

#define UNUSED __attribute__((unused))

/* One aggregate's columns for a batch. Only the rows that pass its filter are set. */
typedef struct Arguments {
	const Value *first, *second;
	const Value *keys;  /* where values are told apart: their spelling, or null if any is null */
	const bool *passes; /* NULL without a filter */
} Arguments;

/* Row rows[i] is for the state at states[i] + offset. */
typedef struct Updates {
	Arguments args;
	char *const *states;
	size_t offset;
	const uint32_t *rows;
	size_t count;
} Updates;

static inline void *state_at(Updates updates, size_t index)
{
	return updates.states[index] + updates.offset;
}

/* A zeroed state has seen no row. `load` fills a zeroed one, and says damage by in->broken. */
struct AggregateMethods {
	size_t state_size; /* a multiple of 8 */
	void (*update)(const Aggregate *aggregate, Updates updates);
	void (*merge)(const Aggregate *aggregate, void *into, const void *from);
	Value (*finish)(const Aggregate *aggregate, void *state, Arena *arena);
	void (*save)(const void *state, Buffer *out);
	void (*load)(const Aggregate *aggregate, void *state, Unpacker *in);
	/* Both are NULL if it holds nothing on the heap. */
	void (*release)(void *state);
	size_t (*extra_size)(const void *state);
};

/* What `first` and `second` hold. Any further arguments are constants. */
typedef enum Takes {
	TAKES_ROWS, /* `first` is null where any argument is, and NULL for `*` */
	TAKES_VALUE,
	TAKES_KEYED_VALUE,
	TAKES_CONDITION,
	TAKES_INTEGER,
	TAKES_NUMBER,
	TAKES_AMOUNT, /* a number, or an interval as microseconds, and then the result is one too */
	TAKES_TWO_NUMBERS,
	TAKES_ORDERED, /* `first` is the first argument; `second` is the last, ready to compare */
} Takes;

typedef enum Distinct {
	DISTINCT_REFUSED,
	DISTINCT_APPLIES,
	DISTINCT_CHANGES_NOTHING,
} Distinct;

struct AggregateFunction {
	const char *name;
	const char *example; /* of its arguments, for messages */
	size_t least, most;  /* arguments */
	Takes takes;
	Type type; /* TYPE_ANY is that of the first argument */
	const AggregateMethods *methods;
	Distinct distinct;
	int variant; /* for those that share their methods */
	/* Checks the constants, and may set `prepared` and `type`. */
	bool (*prepare)(Aggregate *aggregate, Arena *arena, Error *error);
	bool follows_arrival;
};

/* Each ends with an entry that has no name. */
extern const AggregateFunction sum_aggregates[], pick_aggregates[], moment_aggregates[],
	percentile_aggregates[], sketch_aggregates[], collection_aggregates[], cardinality_aggregates[];

/* Keeps each different value, and gives them to the function when it is finished. */
extern const AggregateMethods distinct_methods;

/* For p50 and its kin: false if the name is not of that form. */
bool percentile_of_name(const char *name, double *fraction);

/* An optional argument that must be true or false as it is written. */
bool constant_flag(const Expr *call, size_t index, bool *flag, Error *error);

#endif
