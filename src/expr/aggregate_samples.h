/* What exact and approximate percentiles share: a list of numbers, and the fractions asked for. */
#ifndef WEIR_EXPR_AGGREGATE_SAMPLES_H
#define WEIR_EXPR_AGGREGATE_SAMPLES_H

#include "expr/aggregate_function.h"

/* A double, as an integer that sorts in the same order, with NaN last. */
typedef int64_t Sample;

Sample sample_of(double real);
double sample_value(Sample sample);

typedef struct Samples {
	Sample *items;
	size_t count, capacity;
} Samples;

static inline void samples_add(Samples *samples, Sample sample)
{
	RESERVE(samples->items, samples->capacity, samples->count + 1);
	samples->items[samples->count++] = sample;
}

void samples_append(Samples *samples, const Samples *more);
void samples_sort(Samples *samples);

/* Puts in its place the one that sorting would, with none less after it, and returns it. */
Sample samples_select(Samples *samples, size_t index);

void samples_save(const Samples *samples, Buffer *out);
void samples_load(Samples *samples, Unpacker *in);
void samples_free(Samples *samples);

typedef struct Fractions {
	const double *items;
	size_t count;
	bool as_array;
} Fractions;

/* From the second argument. An array of them makes the result an array. */
bool fractions_prepare(Fractions *fractions, Aggregate *aggregate, Arena *arena, Error *error);

/* The result, from a value for each fraction. */
static inline Value fractions_result(const Fractions *fractions, const Value *values)
{
	return fractions->as_array ? value_of_items(VALUE_ARRAY, values, fractions->count) : values[0];
}

#endif
