/* Finding and binding aggregates, and treating a stage's as one. */
#include <math.h>

#include "base/clock.h"
#include "base/hash.h"
#include "expr/aggregate_function.h"

static const AggregateFunction *const families[] = {
	sum_aggregates,    pick_aggregates,       moment_aggregates,      percentile_aggregates,
	sketch_aggregates, collection_aggregates, cardinality_aggregates,
};

static const AggregateFunction *function_at(size_t index)
{
	for (size_t i = 0; i < COUNT_OF(families); i++)
		for (const AggregateFunction *function = families[i]; function->name; function++)
			if (index-- == 0)
				return function;
	return NULL;
}

static const AggregateFunction *find_function(const char *name)
{
	if (percentile_of_name(name, &(double){0}))
		name = "p50";
	for (size_t i = 0; i < COUNT_OF(families); i++)
		for (const AggregateFunction *function = families[i]; function->name; function++)
			if (strcmp(function->name, name) == 0)
				return function;
	return NULL;
}

bool is_aggregate_name(const char *name)
{
	return find_function(name) != NULL;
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
		if (call->args[i]->kind == EXPR_CALL && strcmp(call->args[i]->name, "->") == 0)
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
	bool orders = takes == TAKES_ORDERED && index == call->arg_count - 1;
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
	if (!call->filter)
		return bound;
	bound->filter = expr_bind_condition(scope, call->filter, error);
	return bound->filter ? bound : NULL;
}

static bool measures_intervals(const Aggregate *aggregate)
{
	return aggregate->function->takes == TAKES_AMOUNT &&
	       aggregate->call->args[0]->type == TYPE_INTERVAL;
}

static bool prepare_aggregate(Aggregate *aggregate, Arena *arena, Error *error)
{
	const AggregateFunction *function = aggregate->function;
	const Expr *call = aggregate->call;
	bool distinct = call->distinct && function->distinct == DISTINCT_APPLIES;
	aggregate->methods = distinct ? &distinct_methods : function->methods;
	aggregate->type = function->type == TYPE_ANY ? call->args[0]->type : function->type;
	if (measures_intervals(aggregate))
		aggregate->type = TYPE_INTERVAL;
	aggregate->seed = random_64();
	return !function->prepare || function->prepare(aggregate, arena, error);
}

bool aggregates_add(AggregateSet *set, Scope *scope, const Expr *call, size_t *index, Error *error)
{
	Aggregate aggregate = {.function = find_function(call->name),
	                       .canonical = expr_canonical(scope->arena, call),
	                       .slot = NO_SLOT,
	                       .offset = set->state_size};
	for (*index = 0; *index < set->count; ++*index)
		if (strcmp(set->items[*index].canonical, aggregate.canonical) == 0)
			return true;
	if (!aggregate.function)
		return fail_at(error, call, "%s is not an aggregate", call->name);
	if (!check_call(aggregate.function, call, error))
		return false;
	aggregate.call = bind_call(scope, aggregate.function, call, error);
	if (!aggregate.call || !prepare_aggregate(&aggregate, scope->arena, error))
		return false;
	*ARENA_PUSH(scope->arena, set->items, set->count) = aggregate;
	set->state_size += aggregate.methods->state_size;
	set->owns_memory |= aggregate.methods->release != NULL;
	set->follows_arrival |= aggregate.function->follows_arrival;
	return true;
}

void aggregates_allow_unknown(AggregateSet *set)
{
	set->unknown_offset = set->state_size;
	set->state_size += (set->count + 63) / 64 * 8;
}

static bool is_unknown(const AggregateSet *set, const char *state, size_t index)
{
	return set->unknown_offset && (uint8_t)state[set->unknown_offset + index / 8] >> index % 8 & 1;
}

static void set_unknown(const AggregateSet *set, char *state, size_t index, bool unknown)
{
	if (is_unknown(set, state, index) != unknown && set->unknown_offset)
		((uint8_t *)state)[set->unknown_offset + index / 8] ^= 1U << index % 8;
}

void aggregates_merge(const AggregateSet *set, char *into, const char *from)
{
	for (size_t i = 0; i < set->count; i++) {
		const Aggregate *aggregate = &set->items[i];
		aggregate->methods->merge(aggregate, into + aggregate->offset, from + aggregate->offset);
		if (is_unknown(set, from, i))
			set_unknown(set, into, i, true);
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

void aggregates_finish(const AggregateSet *set, char *const *states, Batch *batch, Arena *arena)
{
	for (size_t i = 0; i < set->count; i++) {
		const Aggregate *aggregate = &set->items[i];
		Value *results = batch_add_column(batch, arena, aggregate->slot);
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
		if (set->items[i].methods->release)
			set->items[i].methods->release(state + set->items[i].offset);
}

size_t aggregates_extra_size(const AggregateSet *set, const char *state)
{
	size_t size = 0;
	for (size_t i = 0; i < set->count; i++)
		if (set->items[i].methods->extra_size)
			size += set->items[i].methods->extra_size(state + set->items[i].offset);
	return size;
}

/* Fills in the byte at `at`, widening it if need be, with the size of what follows it. */
static void put_size_before(Buffer *out, size_t at)
{
	char prefix[PACKED_INTEGER_SIZE];
	size_t size = out->size - at - 1;
	size_t width = (size_t)(pack_unsigned_at(prefix, size) - prefix);
	if (width > 1) {
		buffer_reserve(out, width - 1);
		memmove(out->bytes + at + width, out->bytes + at + 1, size);
		out->size += width - 1;
	}
	bytes_copy(out->bytes + at, prefix, LESSER(width, sizeof prefix));
}

/* Each part is a packed text, so that a dropped one can be skipped. An unknown one is empty. */
void aggregates_save(const AggregateSet *set, const char *state, Buffer *out)
{
	for (size_t i = 0; i < set->count; i++) {
		size_t at = out->size;
		buffer_add_byte(out, 0);
		if (!is_unknown(set, state, i))
			set->items[i].methods->save(state + set->items[i].offset, out);
		put_size_before(out, at);
	}
}

void aggregates_load(const AggregateSet *set, PartMap map, char *state, Unpacker *in)
{
	for (size_t i = 0; i < set->count; i++)
		set_unknown(set, state, i, true);
	for (size_t i = 0; i < map.count && !in->broken; i++) {
		Unpacker part = {.rest = unpack_text(in)};
		if (map.indexes[i] < 0 || !part.rest.size)
			continue;
		const Aggregate *aggregate = &set->items[map.indexes[i]];
		aggregate->methods->load(aggregate, state + aggregate->offset, &part);
		set_unknown(set, state, map.indexes[i], false);
		in->broken |= part.broken || part.rest.size;
	}
}
