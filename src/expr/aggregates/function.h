/*
 * What an aggregate function provides. A family of them is one file in this folder, with one table.
 *
 * To add an aggregate, write a new file, which the build finds by itself, and add the line
 * FAMILY(zero_aggregates) to the list in aggregate.c. This is a whole file:
 *
 *     #include "expr/aggregates/function.h"
 *
 *     static void update(UNUSED const Aggregate *aggregate, Updates updates)
 *     {
 *         for (size_t i = 0; i < updates.count; i++) {
 *             Value number = updates.args.first[updates.rows[i]];
 *             int64_t *zeros = state_at(updates, i);
 *             *zeros += !value_is_null(number) && number_to_double(number) == 0;
 *         }
 *     }
 *
 *     static void merge(UNUSED const Aggregate *aggregate, void *into, const void *from)
 *     {
 *         *(int64_t *)into += *(const int64_t *)from;
 *     }
 *
 *     static Value finish(UNUSED const Aggregate *aggregate, void *state, UNUSED Arena *arena)
 *     {
 *         return value_integer(*(int64_t *)state);
 *     }
 *
 *     static void save(const void *state, Buffer *out)
 *     {
 *         pack_signed(out, *(const int64_t *)state);
 *     }
 *
 *     static void load(UNUSED const Aggregate *aggregate, void *state, Unpacker *in)
 *     {
 *         *(int64_t *)state = unpack_signed(in);
 *     }
 *
 *     static const AggregateMethods methods = {
 *         sizeof(int64_t), update, merge, finish, save, .load = load};
 *
 *     const AggregateFunction zero_aggregates[] = {
 *         {"count_zeros", "FIELD", 1, 1, TAKES_NUMBER, TYPE_BIGINT, .methods = &methods},
 *         {0},
 *     };
 *
 * It then works in every kind of window, with `filter (where ...)`, and with checkpoints. Describe
 * it under AGGREGATES in weir-expr(7).
 */
#ifndef WEIR_EXPR_AGGREGATES_FUNCTION_H
#define WEIR_EXPR_AGGREGATES_FUNCTION_H

#include "expr/aggregates/aggregate.h"
#include "expr/aggregates/pieces.h"
#include "types/number.h"

#define UNUSED __attribute__((unused))

/*
 * One aggregate's arguments for a record batch, as columns. Any value may be null, which most
 * aggregates skip. Bytes last only as long as the batch: use value_keep to hold one in a state.
 */
typedef struct Arguments {
	const Value *first, *second; /* see Takes */
	const Value *keys;      /* with TAKES_KEYED_VALUE: bytes that equal values share, or null */
	const uint64_t *hashes; /* of those, if the state is a bag */
	const bool *passes; /* by row; NULL without a filter. Rows that fail never reach `update`. */
} Arguments;

/* The rows to add, in input order: row rows[i] of `args` goes into state_at(updates, i). */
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

/*
 * For an aggregate whose states are too large to merge again for every row of a rolling window.
 * The moving state starts zeroed. Parts, which are ordinary states, are added to it and later
 * removed, oldest first; each call should cost about as much as the part holds. A part does not
 * move or change in between. With no parts left, the moving state must hold no memory. queue.h has
 * a ready-made one that only lists the parts.
 */
typedef struct MovingMethods {
	size_t size; /* a multiple of 8 */
	void (*add)(const Aggregate *aggregate, void *moving, const void *part);
	void (*remove)(const Aggregate *aggregate, void *moving, const void *part);
	Value (*finish)(const Aggregate *aggregate, void *moving, Arena *arena);
	size_t (*extra_size)(const Aggregate *aggregate, const void *moving);
} MovingMethods;

/*
 * For a collection (pieces.h), in place of `save`. Its `load` may be called again, to add a piece.
 * Its `update` and `merge` must also write what they add to the journal, if there is one.
 */
typedef struct CollectionMethods {
	void (*write)(const void *state, PieceWriter *writer); /* all of its items */
	size_t journal_offset; /* of a pointer in the state, which others set and free */
} CollectionMethods;

/*
 * For an aggregate whose rows can be added to an empty state, and that state merged into a group's,
 * with the very result of adding them to the group one by one. That holds if both of these say so.
 * Either may be NULL, if it always would.
 */
typedef struct ExactMethods {
	bool (*suits_rows)(Arguments args, Selection rows);
	bool (*suits_merge)(const void *into, const void *from);
} ExactMethods;

extern const ExactMethods always_exact;

/* A state starts as zeros, which must mean "no rows yet". It may be moved with memcpy. */
struct AggregateMethods {
	size_t state_size; /* a multiple of 8 */
	void (*update)(const Aggregate *aggregate, Updates updates);
	/* As if the rows of `from` came after those of `into`. Either may have had no rows. */
	void (*merge)(const Aggregate *aggregate, void *into, const void *from);
	/* The result may point into the state or the arena. The state may take more rows afterwards. */
	Value (*finish)(const Aggregate *aggregate, void *state, Arena *arena);
	/*
	 * Writes at least one byte, with util/pack.h or value_pack. Checkpoints hold these bytes, so
	 * keep their layout. A Value in a state starts as null, since the state starts zeroed.
	 */
	void (*save)(const void *state, Buffer *out);
	/* Fills a zeroed state from exactly those bytes. Sets in->broken if they make no sense. */
	void (*load)(const Aggregate *aggregate, void *state, Unpacker *in);

	/* A state that holds memory on the heap needs all three of these; any other needs none. */
	void (*release)(void *state);
	size_t (*extra_size)(const void *state); /* bytes on the heap */
	const MovingMethods *moving;

	const CollectionMethods *collection;
	const ExactMethods *exact; /* optional */
	bool is_bag;   /* the state starts with a Bag, and so `update` needs Arguments.keys */
	bool is_lossy; /* a merge may drop detail that a moving state would keep */
};

/* How the arguments are converted into `first` and `second`. Any further ones are constants. */
typedef enum Takes {
	TAKES_ROWS,        /* for count: `first` is null where any argument is, and NULL for `*` */
	TAKES_VALUE,       /* any value, unconverted */
	TAKES_KEYED_VALUE, /* the same, and `keys` is set */
	TAKES_CONDITION,   /* a boolean */
	TAKES_INTEGER,
	TAKES_NUMBER, /* an integer, a decimal or a double; see types/number.h */
	TAKES_AMOUNT, /* a number, or an interval as microseconds, and then the result is one too */
	TAKES_TWO_NUMBERS,
	TAKES_WEIGHTED,    /* an amount, and in `second` the third argument, an integer that is not
	                      negative */
	TAKES_SORTED_TEXT, /* text, and in `second` an array of the sort keys, if there are any */
	TAKES_ORDERED, /* `first` is the first argument; `second` is the last, ready for value_compare
	                */
} Takes;

/* With TAKES_SORTED_TEXT the arguments from here on are pairs: a sort key, and its direction. */
enum {
	FIRST_SORT_KEY = 2
};

/* What f(distinct x) means. The function's methods need no code for any of these. */
typedef enum Distinct {
	DISTINCT_REFUSED,
	DISTINCT_APPLIES, /* `update` is given each different value once, in `first` */
	DISTINCT_CHANGES_NOTHING,
} Distinct;

/* The members after `methods` may be left out. Two may share a name, if `least` and `most` differ.
 */
struct AggregateFunction {
	const char *name;    /* in lower case */
	const char *example; /* its arguments, as a message should show them: "FIELD", "X, Y" */
	size_t least, most;  /* how many arguments it takes */
	Takes takes;
	Type type; /* of the result: TYPE_NUMBER for any number, TYPE_ANY for the first argument's */
	const AggregateMethods *methods;
	Distinct distinct;
	int variant; /* tells apart the functions that share their methods */
	/* Called once, at binding. It checks constant arguments, and may set `prepared` and `type`. */
	bool (*prepare)(Aggregate *aggregate, Arena *arena, Error *error);
	bool follows_arrival; /* the result depends on the order of the rows, as first() does */
};

/* For `prepare`: reads an optional argument that must be the literal true or false. */
bool constant_flag(const Expr *call, size_t index, bool *flag, Error *error);

#endif
