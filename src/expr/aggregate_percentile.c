/* Exact percentiles, which keep every number and interpolate between neighbours. */
#include "expr/aggregate_samples.h"

enum {
	LONGEST_NAME = sizeof "p99999" - 1
};

bool percentile_of_name(const char *name, double *fraction)
{
	size_t size = strlen(name);
	if (name[0] != 'p' || size < 2 || size > LONGEST_NAME ||
	    strspn(name + 1, "0123456789") != size - 1)
		return false;
	size_t places = size <= 3 || strcmp(name, "p100") == 0 ? 2 : size - 1;
	*fraction = strtod(name + 1, NULL) / (double)powers_of_ten[places];
	return true;
}

static bool percentile_prepare(Aggregate *aggregate, Arena *arena, Error *error)
{
	Fractions *fractions = ARENA_NEW(arena, Fractions);
	aggregate->prepared = fractions;
	if (aggregate->call->arg_count > 1)
		return fractions_prepare(fractions, aggregate, arena, error);
	double *fraction = ARENA_NEW(arena, double);
	if (!percentile_of_name(aggregate->call->name, fraction))
		*fraction = 0.5;
	*fractions = (Fractions){.items = fraction, .count = 1};
	return true;
}

static void percentile_update(UNUSED const Aggregate *aggregate, Updates updates)
{
	for (size_t i = 0; i < updates.count; i++) {
		Value number = updates.args.first[updates.rows[i]];
		if (!value_is_null(number))
			samples_add(state_at(updates, i), sample_of(number_to_double(number)));
	}
}

static void percentile_merge(UNUSED const Aggregate *aggregate, void *into, const void *from)
{
	samples_append(into, from);
}

static double interpolate(Samples *samples, double fraction)
{
	double position = (double)(samples->count - 1) * fraction;
	size_t index = (size_t)position;
	Sample lower = samples_select(samples, index), higher = INT64_MAX;
	if (position == (double)index)
		return sample_value(lower);
	for (size_t i = index + 1; i < samples->count; i++)
		higher = LESSER(higher, samples->items[i]);
	if (higher == lower)
		return sample_value(lower);
	return ((double)index + 1 - position) * sample_value(lower) +
	       (position - (double)index) * sample_value(higher);
}

static Value percentile_finish(const Aggregate *aggregate, void *state, Arena *arena)
{
	const Fractions *fractions = aggregate->prepared;
	Samples *samples = state;
	if (!samples->count)
		return value_null();
	Value *values = ARENA_ARRAY(arena, Value, fractions->count);
	for (size_t i = 0; i < fractions->count; i++)
		values[i] = value_double(interpolate(samples, fractions->items[i]));
	return fractions_result(fractions, values);
}

static void percentile_save(const void *state, Buffer *out)
{
	samples_save(state, out);
}

static void percentile_load(UNUSED const Aggregate *aggregate, void *state, Unpacker *in)
{
	samples_load(state, in);
}

static void percentile_release(void *state)
{
	samples_free(state);
}

static size_t percentile_size(const void *state)
{
	return ((const Samples *)state)->capacity * sizeof(Sample);
}

static const AggregateMethods percentile_methods = {
	sizeof(Samples), percentile_update, percentile_merge,   percentile_finish,
	percentile_save, percentile_load,   percentile_release, percentile_size};

#define PERCENTILE(name, example, count)                                                           \
	{                                                                                              \
		name, example, count, count, TAKES_AMOUNT, TYPE_DOUBLE, &percentile_methods,               \
			DISTINCT_APPLIES, .prepare = percentile_prepare                                        \
	}

const AggregateFunction percentile_aggregates[] = {
	PERCENTILE("percentile", "FIELD, 0.95", 2),
	PERCENTILE("median", "FIELD", 1),
	PERCENTILE("p50", "FIELD", 1),
	PERCENTILE("p75", "FIELD", 1),
	PERCENTILE("p90", "FIELD", 1),
	PERCENTILE("p95", "FIELD", 1),
	PERCENTILE("p99", "FIELD", 1),
	PERCENTILE("p999", "FIELD", 1),
	{0},
};
