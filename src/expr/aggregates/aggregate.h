/*
 * The set of aggregates that one operator computes. A group's state is a block of `state_size`
 * bytes, aligned to 8, which starts zeroed and may be moved with memcpy. To write a new aggregate,
 * see function.h in this folder.
 */
#ifndef WEIR_EXPR_AGGREGATES_AGGREGATE_H
#define WEIR_EXPR_AGGREGATES_AGGREGATE_H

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
	size_t moving_offset;
	const void *prepared;
	uint64_t seed; /* for its hash sets */

	/* How far back in its set is one whose arguments, or whose filter, it can share; or 0. */
	size_t same_arguments, same_filter;
} Aggregate;

typedef struct AggregateSet {
	Aggregate *items;
	size_t count;
	size_t state_size;
	size_t moving_size;
	size_t unknown_offset; /* of a bit per aggregate, or 0 */
	bool owns_memory;      /* states must be released */
	bool has_slow_updates; /* some state, such as a set or a sketch, is slow to take a row */
	bool has_collections;  /* some state, such as a set, grows with its rows */
	bool follows_arrival;  /* some result, such as first(), depends on the order of merging */
	bool lists_rows;       /* some result, such as collect_list(), grows with its rows */
	bool moving_differs;   /* some result of a moving state is not exactly that of merged parts */
} AggregateSet;

bool is_aggregate_name(const char *name);

/* One name for all of an aggregate's, such as avg for mean. Any other name is returned as it is. */
const char *aggregate_usual_name(const char *name, size_t arg_count);

/* Lists the names, for suggestions and tests. NULL after the last. */
const char *aggregate_name_at(size_t index);

/* Binds an unbound call in the scope of the rows, and adds it unless the set has it already. */
bool aggregates_add(AggregateSet *set, Scope *scope, const Expr *call, size_t *index, Error *error);

/* The arguments of every aggregate for a batch, evaluated, converted and filtered. */
typedef struct AggregateInput AggregateInput;

const AggregateInput *aggregates_evaluate(const AggregateSet *set, Evaluator *evaluator,
                                          const RecordBatch *batch);

/* Adds row rows[i] to states[i], in that order. It touches nothing else, and reports nothing. */
void aggregates_update(const AggregateSet *set, const AggregateInput *input, char *const *states,
                       const uint32_t *rows, size_t count);

/* As if the rows of `from` came after those of `into`. */
void aggregates_merge(const AggregateSet *set, char *into, const char *from);

/* The same for only the collections, or only the others. */
void aggregates_merge_some(const AggregateSet *set, char *into, const char *from, bool collections);
void aggregates_swap_collections(const AggregateSet *set, char *a, char *b);

/*
 * Fills each aggregate's slot, a row per state. Results may point into the states, which may be
 * rearranged but can go on taking rows.
 */
void aggregates_finish(const AggregateSet *set, char *const *states, RecordBatch *batch,
                       Arena *arena);

void aggregates_release(const AggregateSet *set, char *state);

/* What a state holds on the heap, for --progress and --max-memory. */
size_t aggregates_extra_size(const AggregateSet *set, const char *state);

/*
 * These serve a range of rows that moves forward, and that is made of parts, each with a state.
 *
 * A flat aggregate, such as a sum, holds nothing on the heap, so its states are cheap to merge.
 * Every other aggregate has a place in a moving state: `moving_size` bytes, at first zeroed. Parts
 * are added to it and later removed, oldest first. In between, a part must not move, and only its
 * flat aggregates may change. A moving state with no parts holds no memory.
 */
void aggregates_moving_add(const AggregateSet *set, char *moving, const char *part);
void aggregates_moving_remove(const AggregateSet *set, char *moving, const char *part);
size_t aggregates_moving_extra_size(const AggregateSet *set, const char *moving);

/* Adds a row to a part, states[0], and to the flat aggregates of a total, states[1]. */
void aggregates_update_with_total(const AggregateSet *set, const AggregateInput *input,
                                  char *const states[2], uint32_t row);
void aggregates_merge_flat(const AggregateSet *set, char *into, const char *from);
void aggregates_copy_flat(const AggregateSet *set, char *into, const char *from);

/* A value for each aggregate, the flat ones from `total`. They point only into the arena. */
const Value *aggregates_moving_finish(const AggregateSet *set, char *total, char *moving,
                                      Arena *arena);

/* Saves a state whole, however large it is. */
void aggregates_save(const AggregateSet *set, const char *state, Buffer *out);

/* `begin` starts a record with whatever says which group it is for, and `end` puts it. */
typedef struct GroupWriter {
	Buffer *(*begin)(void *context, bool is_amendment);
	void (*end)(void *context);
	void *context;
} GroupWriter;

/*
 * Saves a state in records of bounded size: a whole one, as aggregates_load reads, and amendments
 * to it. Unless `everything` is asked for, a large state gets only amendments, which say what has
 * changed since it was last saved.
 */
void aggregates_save_group(const AggregateSet *set, char *state, bool everything,
                           GroupWriter writer);

/* Says that a state which has been loaded is just as it is saved. */
void aggregates_note_saved(const AggregateSet *set, char *state);

/* For each part that a checkpoint holds, its index in today's query, or -1 if it was dropped. */
typedef struct PartMap {
	const int *indexes;
	size_t count;
	/*
	 * The records are a full save whose keys matched by spelling, and now match by value. So one
	 * whose key is there already adds to its state, where it would otherwise replace it.
	 */
	bool merges;
	/* For each key column, its place in the saved keys; NULL if none has moved. */
	const int *key_order;
} PartMap;

/*
 * Loads into a zeroed state; damage sets in->broken, and leaves a state that can be released.
 * An aggregate that the map lacks is null for this group for good, through merges and saves too.
 */
void aggregates_load(const AggregateSet *set, PartMap map, char *state, Unpacker *in);
void aggregates_load_amendment(const AggregateSet *set, PartMap map, char *state, Unpacker *in);

/* Whether one of them tells values apart, and not by their spelling. */
bool aggregates_match_by_value(const AggregateSet *set);

/* Loads a state, and merges it into one that has rows already. */
void aggregates_load_into(const AggregateSet *set, PartMap map, char *state, Unpacker *in);

/* Makes room in each state for saying which are unknown. Comes last, if states will be loaded. */
void aggregates_allow_unknown(AggregateSet *set);

#endif
