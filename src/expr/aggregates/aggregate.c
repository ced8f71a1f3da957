/* The list of aggregate functions, binding calls of them, and the operations on a whole set. */
#include <assert.h>
#include <math.h>

#include "expr/aggregates/distinct.h"
#include "expr/aggregates/samples.h"
#include "expr/aggregates/state.h"
#include "expr/data_type.h"
#include "util/clock.h"
#include "util/hash.h"

/* Every family. Each is a table that its own file defines, and that ends with {0}. */
// clang-format off
#define FAMILIES(FAMILY) \
	FAMILY(cardinality_aggregates) \
	FAMILY(collection_aggregates) \
	FAMILY(histogram_aggregates) \
	FAMILY(moment_aggregates) \
	FAMILY(percentile_aggregates) \
	FAMILY(pick_aggregates) \
	FAMILY(sketch_aggregates) \
	FAMILY(sum_aggregates) \
	FAMILY(weighted_aggregates)
// clang-format on

#define DECLARE(table) extern const AggregateFunction table[];
#define LIST(table) table,
FAMILIES(DECLARE)
static const AggregateFunction *const families[] = {FAMILIES(LIST)};

static const AggregateFunction *function_at(size_t index)
{
	for (size_t i = 0; i < COUNT_OF(families); i++)
		for (const AggregateFunction *function = families[i]; function->name; function++)
			if (index-- == 0)
				return function;
	return NULL;
}

/* The one that takes so many arguments, or else the first of that name. */
static const AggregateFunction *find_function(const char *name, size_t arg_count)
{
	const AggregateFunction *found = NULL;
	if (percentile_of_name(name, &(double){0}))
		name = "p50";
	for (size_t i = 0; i < COUNT_OF(families); i++)
		for (const AggregateFunction *function = families[i]; function->name; function++)
			if (strcmp(function->name, name) == 0 &&
			    (!found || (arg_count >= function->least && arg_count <= function->most)))
				found = function;
	return found;
}

bool is_aggregate_name(const char *name)
{
	return find_function(name, 0) != NULL;
}

static bool are_synonyms(const AggregateFunction *a, const AggregateFunction *b)
{
	return a->methods == b->methods && a->variant == b->variant && a->prepare == b->prepare &&
	       a->takes == b->takes && a->type == b->type && a->distinct == b->distinct &&
	       a->least == b->least && a->most == b->most;
}

const char *aggregate_usual_name(const char *name, size_t arg_count)
{
	const AggregateFunction *function = find_function(name, arg_count);
	/* Only their names tell p50 from p99. */
	if (!function || percentile_of_name(name, &(double){0}))
		return name;
	size_t first = 0;
	while (!are_synonyms(function_at(first), function))
		first++;
	return function_at(first)->name;
}

const char *aggregate_name_at(size_t index)
{
	const AggregateFunction *function = function_at(index);
	return function ? function->name : NULL;
}

bool constant_flag(const Expr *call, size_t index, bool *flag, Error *error)
{
	*flag = false;
	if (index >= call->arg_count)
		return true;
	const Expr *argument = call->args[index];
	if (argument->kind != EXPR_LITERAL || argument->value.type != VALUE_BOOLEAN)
		return fail_at(error, call, "the last argument of %s must be true or false", call->name);
	*flag = argument->value.integer;
	return true;
}

static bool counts_rows(const AggregateFunction *function, const Expr *call)
{
	return function->takes == TAKES_ROWS && call->arg_count == 1 && !call->distinct &&
	       call->args[0]->kind == EXPR_STAR && !call->args[0]->name;
}

static bool check_call(const AggregateFunction *function, const Expr *call, Error *error)
{
	const char *name = call->name;
	if (call->arg_count < function->least || call->arg_count > function->most)
		return fail_at(error, call, "%s cannot take %zu argument%s; write %s(%s)", name,
		               call->arg_count, call->arg_count == 1 ? "" : "s", name, function->example);
	for (size_t i = 0; i < call->arg_count && !counts_rows(function, call); i++)
		if (call->args[i]->kind == EXPR_STAR)
			return fail_at(error, call, "%s needs a field in place of *; write %s(%s%s)", name,
			               name, call->distinct ? "distinct " : "",
			               function->takes == TAKES_ROWS ? "FIELD" : function->example);
	for (size_t i = 0; i < call->arg_count; i++)
		if (expr_is_call(call->args[i], "->"))
			return fail_at(error, call->args[i], "%s takes no lambda; a JSON field is written a.b",
			               name);
	if (call->distinct && function->distinct == DISTINCT_REFUSED)
		return fail_at(error, call, "%s takes no 'distinct'; write %s(%s)", name, name,
		               function->example);
	return true;
}

static const Expr *bind_argument(Scope *scope, Takes takes, const Expr *call, size_t index,
                                 Error *error)
{
	if (takes == TAKES_CONDITION)
		return expr_bind_condition(scope, call->args[index], error);
	bool orders = (takes == TAKES_ORDERED && index == call->arg_count - 1) ||
	              (takes == TAKES_SORTED_TEXT && index >= FIRST_SORT_KEY);
	return expr_bind(scope, call->args[index], orders ? USE_ORDER : USE_VALUE, error);
}

static const Expr *bind_call(Scope *scope, const AggregateFunction *function, const Expr *call,
                             Error *error)
{
	Expr *bound = ARENA_NEW(scope->arena, Expr);
	*bound = *call;
	bound->arg_count = counts_rows(function, call) ? 0 : call->arg_count;
	bound->args = ARENA_ARRAY(scope->arena, const Expr *, bound->arg_count);
	for (size_t i = 0; i < bound->arg_count; i++) {
		bound->args[i] = bind_argument(scope, function->takes, call, i, error);
		if (!bound->args[i])
			return NULL;
	}
	bound->data_type = data_type_infer(scope->arena, bound);
	if (!call->filter)
		return bound;
	bound->filter = expr_bind_condition(scope, call->filter, error);
	return bound->filter ? bound : NULL;
}

static bool measures_intervals(const Aggregate *aggregate)
{
	Takes takes = aggregate->function->takes;
	return (takes == TAKES_AMOUNT || takes == TAKES_WEIGHTED) &&
	       aggregate->call->args[0]->type == TYPE_INTERVAL;
}

static bool prepare_aggregate(Aggregate *aggregate, Arena *arena, Error *error)
{
	const AggregateFunction *function = aggregate->function;
	const Expr *call = aggregate->call;
	assert(function->methods->state_size % 8 == 0);
	assert(!function->methods->release == !function->methods->extra_size);
	assert(!function->methods->release == !function->methods->moving);
	bool distinct = call->distinct && function->distinct == DISTINCT_APPLIES;
	aggregate->methods = distinct ? &distinct_methods : function->methods;
	aggregate->type = function->type == TYPE_ANY ? call->args[0]->type : function->type;
	if (measures_intervals(aggregate))
		aggregate->type = TYPE_INTERVAL;
	aggregate->seed = random_64();
	return !function->prepare || function->prepare(aggregate, arena, error);
}

/* Under `distinct`, a moving state adds numbers up in an order of its own. */
static bool moving_differs(const Aggregate *aggregate)
{
	const AggregateFunction *function = aggregate->function;
	if (function->methods->moving)
		return function->methods->is_lossy;
	return aggregate->methods->moving &&
	       (function->type == TYPE_NUMBER || function->type == TYPE_DOUBLE);
}

static bool have_same_arguments(const Aggregate *a, const Aggregate *b)
{
	bool same = a->function->takes == b->function->takes &&
	            a->methods->is_bag == b->methods->is_bag &&
	            a->call->arg_count == b->call->arg_count;
	for (size_t i = 0; same && i < a->call->arg_count; i++)
		same = expr_same(a->call->args[i], b->call->args[i]);
	return same;
}

/* An aggregate with a filter has evaluated its arguments for only some rows. */
static void find_shared_input(const AggregateSet *set, Aggregate *aggregate)
{
	const Expr *filter = aggregate->call->filter;
	for (size_t back = 1; back <= set->count; back++) {
		const Aggregate *earlier = &set->items[set->count - back];
		if (!earlier->call->filter && have_same_arguments(earlier, aggregate))
			aggregate->same_arguments = back;
		if (filter && earlier->call->filter && expr_same(earlier->call->filter, filter))
			aggregate->same_filter = back;
	}
	if (aggregate->same_arguments)
		aggregate->seed = set->items[set->count - aggregate->same_arguments].seed;
}

bool aggregates_add(AggregateSet *set, Scope *scope, const Expr *call, size_t *index, Error *error)
{
	Aggregate aggregate = {.function = find_function(call->name, call->arg_count),
	                       .canonical = expr_canonical(scope->arena, call),
	                       .slot = NO_SLOT,
	                       .offset = set->state_size};
	if (!aggregate.function)
		return fail_at(error, call, "%s is not an aggregate", call->name);
	if (!check_call(aggregate.function, call, error))
		return false;
	aggregate.call = bind_call(scope, aggregate.function, call, error);
	if (!aggregate.call)
		return false;
	/* An equal aggregate is reused only if it is also written alike, so each keeps its name. */
	for (*index = 0; *index < set->count; ++*index)
		if (strcmp(set->items[*index].canonical, aggregate.canonical) == 0 &&
		    expr_same(set->items[*index].call, aggregate.call))
			return true;
	if (!prepare_aggregate(&aggregate, scope->arena, error))
		return false;
	find_shared_input(set, &aggregate);
	aggregate.moving_offset = set->moving_size;
	set->moving_size += aggregate.methods->moving ? aggregate.methods->moving->size : 0;
	*ARENA_PUSH(scope->arena, set->items, set->count) = aggregate;
	set->state_size += aggregate.methods->state_size;
	set->owns_memory |= aggregate.methods->release != NULL;
	set->has_slow_updates |= aggregate.methods->release && !aggregate.methods->exact;
	set->has_collections |= aggregate.methods->collection != NULL;
	set->follows_arrival |= aggregate.function->follows_arrival;
	set->lists_rows |=
		aggregate.function->type == TYPE_ARRAY || aggregate.function->takes == TAKES_SORTED_TEXT;
	set->moving_differs |= moving_differs(&aggregate);
	return true;
}

void aggregates_allow_unknown(AggregateSet *set)
{
	set->unknown_offset = set->state_size;
	set->state_size += (set->count + 63) / 64 * 8;
}

static void merge_aggregate(const AggregateSet *set, size_t index, char *into, const char *from)
{
	const Aggregate *aggregate = &set->items[index];
	aggregate->methods->merge(aggregate, into + aggregate->offset, from + aggregate->offset);
	if (is_unknown(set, from, index))
		set_unknown(set, into, index, true);
}

void aggregates_merge(const AggregateSet *set, char *into, const char *from)
{
	for (size_t i = 0; i < set->count; i++)
		merge_aggregate(set, i, into, from);
}

void aggregates_merge_some(const AggregateSet *set, char *into, const char *from, bool collections)
{
	for (size_t i = 0; i < set->count; i++)
		if ((set->items[i].methods->collection != NULL) == collections)
			merge_aggregate(set, i, into, from);
}

void aggregates_swap_collections(const AggregateSet *set, char *a, char *b)
{
	for (size_t i = 0; i < set->count; i++) {
		const Aggregate *aggregate = &set->items[i];
		if (!aggregate->methods->collection)
			continue;
		for (size_t at = 0; at < aggregate->methods->state_size; at++) {
			char byte = a[aggregate->offset + at];
			a[aggregate->offset + at] = b[aggregate->offset + at];
			b[aggregate->offset + at] = byte;
		}
		bool was_unknown = is_unknown(set, a, i);
		set_unknown(set, a, i, is_unknown(set, b, i));
		set_unknown(set, b, i, was_unknown);
	}
}

static Value interval_of(Value micros, Arena *arena)
{
	if (micros.type == VALUE_ARRAY) {
		Value *items = ARENA_ARRAY(arena, Value, micros.size);
		for (size_t i = 0; i < micros.size; i++)
			items[i] = interval_of(micros.items[i], arena);
		return value_of_items(VALUE_ARRAY, items, micros.size);
	}
	if (!value_is_number(micros) || !(fabs(number_to_double(micros)) < (double)TIME_MAX))
		return value_null();
	int64_t length = micros.type == VALUE_DOUBLE ? llround(micros.real) : micros.integer;
	return (Value){.integer = length, .type = VALUE_INTERVAL};
}

void aggregates_finish(const AggregateSet *set, char *const *states, RecordBatch *batch,
                       Arena *arena)
{
	for (size_t i = 0; i < set->count; i++) {
		const Aggregate *aggregate = &set->items[i];
		Value *results = record_batch_add_column(batch, arena, aggregate->slot);
		for (size_t row = 0; row < batch->count; row++)
			results[row] =
				is_unknown(set, states[row], i)
					? value_null()
					: aggregate->methods->finish(aggregate, states[row] + aggregate->offset, arena);
		if (measures_intervals(aggregate))
			for (size_t row = 0; row < batch->count; row++)
				results[row] = interval_of(results[row], arena);
	}
}

void aggregates_release(const AggregateSet *set, char *state)
{
	for (size_t i = 0; set->owns_memory && i < set->count; i++)
		release_aggregate(&set->items[i], state);
}

size_t aggregates_extra_size(const AggregateSet *set, const char *state)
{
	size_t size = 0;
	for (size_t i = 0; i < set->count; i++)
		if (set->items[i].methods->extra_size)
			size += set->items[i].methods->extra_size(state + set->items[i].offset);
	for (size_t i = 0; set->has_collections && i < set->count; i++)
		size += journal_size(journal_of(&set->items[i], state));
	return size;
}

void aggregates_merge_flat(const AggregateSet *set, char *into, const char *from)
{
	for (size_t i = 0; i < set->count; i++) {
		const Aggregate *aggregate = &set->items[i];
		if (!aggregate->methods->moving)
			aggregate->methods->merge(aggregate, into + aggregate->offset,
			                          from + aggregate->offset);
		if (is_unknown(set, from, i))
			set_unknown(set, into, i, true);
	}
}

void aggregates_copy_flat(const AggregateSet *set, char *into, const char *from)
{
	for (size_t i = 0; i < set->count; i++) {
		const Aggregate *aggregate = &set->items[i];
		if (!aggregate->methods->moving)
			memcpy(into + aggregate->offset, from + aggregate->offset,
			       aggregate->methods->state_size);
		set_unknown(set, into, i, is_unknown(set, from, i));
	}
}

void aggregates_moving_add(const AggregateSet *set, char *moving, const char *part)
{
	for (size_t i = 0; i < set->count; i++) {
		const Aggregate *aggregate = &set->items[i];
		const MovingMethods *methods = aggregate->methods->moving;
		if (methods)
			methods->add(aggregate, moving + aggregate->moving_offset, part + aggregate->offset);
	}
}

void aggregates_moving_remove(const AggregateSet *set, char *moving, const char *part)
{
	for (size_t i = 0; i < set->count; i++) {
		const Aggregate *aggregate = &set->items[i];
		const MovingMethods *methods = aggregate->methods->moving;
		if (methods)
			methods->remove(aggregate, moving + aggregate->moving_offset, part + aggregate->offset);
	}
}

size_t aggregates_moving_extra_size(const AggregateSet *set, const char *moving)
{
	size_t size = 0;
	for (size_t i = 0; i < set->count; i++) {
		const Aggregate *aggregate = &set->items[i];
		const MovingMethods *methods = aggregate->methods->moving;
		if (methods)
			size += methods->extra_size(aggregate, moving + aggregate->moving_offset);
	}
	return size;
}

const Value *aggregates_moving_finish(const AggregateSet *set, char *total, char *moving,
                                      Arena *arena)
{
	Value *results = ARENA_ARRAY(arena, Value, set->count);
	for (size_t i = 0; i < set->count; i++) {
		const Aggregate *aggregate = &set->items[i];
		const MovingMethods *methods = aggregate->methods->moving;
		if (is_unknown(set, total, i))
			results[i] = value_null();
		else if (methods)
			results[i] = value_copy(
				arena, methods->finish(aggregate, moving + aggregate->moving_offset, arena));
		else
			results[i] = aggregate->methods->finish(aggregate, total + aggregate->offset, arena);
		if (measures_intervals(aggregate))
			results[i] = interval_of(results[i], arena);
	}
	return results;
}
