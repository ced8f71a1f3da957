/*
 * Approximate percentiles, by the sketch of Karnin, Lang and Liberty. A sample at level n stands
 * for 2^n rows. When the sketch is over its budget, a level is sorted and every other sample moves
 * up one; the rest are dropped. The lowest level that is over its share goes first, and shares
 * shrink by a third each step down from the top, since light samples matter less. The coin that
 * picks the odd or the even samples is a hash of the row count, so results are repeatable.
 */
#include <math.h>

#include "expr/aggregates/samples.h"
#include "util/hash.h"

enum {
	DEFAULT_BUDGET = 10000,
	SMALLEST_BUDGET = 1000,
	LARGEST_BUDGET = 1000000,
	SMALLEST_SHARE = 16,
	MOST_LEVELS = 56
};

typedef struct SketchOptions {
	Fractions fractions;
	size_t budget; /* of samples */
} SketchOptions;

typedef struct Sketch {
	Samples *levels;
	size_t level_count;
	size_t held;
	uint64_t rows;
	Sample least, greatest;
	bool has_fractions; /* otherwise the results are integers, as the rows were */
} Sketch;

static bool sketch_prepare(Aggregate *aggregate, Arena *arena, Error *error)
{
	const Expr *call = aggregate->call;
	SketchOptions *options = ARENA_NEW(arena, SketchOptions);
	aggregate->prepared = options;
	options->budget = DEFAULT_BUDGET;
	if (call->arg_count > 2) {
		Value accuracy = call->args[2]->value;
		if (call->args[2]->kind != EXPR_LITERAL || accuracy.type != VALUE_INTEGER ||
		    accuracy.integer < 1)
			return fail_at(error, call,
			               "%s needs a constant, positive accuracy; write %s(FIELD, 0.95, %d)",
			               call->name, call->name, DEFAULT_BUDGET);
		options->budget = LESSER(GREATER(accuracy.integer, SMALLEST_BUDGET), LARGEST_BUDGET);
	}
	return fractions_prepare(&options->fractions, aggregate, arena, error);
}

static Samples *level_at(Sketch *sketch, size_t level)
{
	if (level >= sketch->level_count) {
		sketch->levels = reallocate(sketch->levels, (level + 1) * sizeof(Samples));
		while (sketch->level_count <= level)
			sketch->levels[sketch->level_count++] = (Samples){0};
	}
	return &sketch->levels[level];
}

/* The shares add up to no more than the budget, so one level is always over its own. */
static size_t level_to_halve(const Sketch *sketch, size_t budget)
{
	size_t share = (budget - SMALLEST_SHARE * sketch->level_count) / 3, lowest = 0;
	for (size_t level = sketch->level_count; level-- > 0; share = share * 2 / 3)
		if (sketch->levels[level].count > share + SMALLEST_SHARE)
			lowest = level;
	return lowest;
}

static bool toss_coin(const Sketch *sketch)
{
	uint64_t hash = (sketch->rows ^ (uint64_t)sketch->held << 40) * GOLDEN_RATIO;
	return (hash ^ hash >> 31) * 0xbf58476d1ce4e5b9U >> 63;
}

static void halve_level(Sketch *sketch, size_t level)
{
	Samples *above = level_at(sketch, level + 1), halved = sketch->levels[level];
	sketch->levels[level] = (Samples){0};
	samples_sort(&halved);
	if (halved.count % 2)
		samples_add(&sketch->levels[level], halved.items[--halved.count]);
	for (size_t i = toss_coin(sketch); i < halved.count; i += 2)
		samples_add(above, halved.items[i]);
	sketch->held -= halved.count / 2;
	samples_free(&halved);
}

static void keep_within(Sketch *sketch, size_t budget)
{
	while (sketch->held > budget)
		halve_level(sketch, level_to_halve(sketch, budget));
}

static void widen_range(Sketch *sketch, Sample least, Sample greatest)
{
	sketch->least = sketch->rows ? LESSER(sketch->least, least) : least;
	sketch->greatest = sketch->rows ? GREATER(sketch->greatest, greatest) : greatest;
}

static void sketch_update(const Aggregate *aggregate, Updates updates)
{
	const SketchOptions *options = aggregate->prepared;
	for (size_t i = 0; i < updates.count; i++) {
		Value number = updates.args.first[updates.rows[i]];
		if (value_is_null(number))
			continue;
		Sketch *sketch = state_at(updates, i);
		Sample sample = sample_of(number_to_double(number));
		widen_range(sketch, sample, sample);
		samples_add(level_at(sketch, 0), sample);
		sketch->has_fractions |= number.type != VALUE_INTEGER;
		sketch->rows++;
		sketch->held++;
		keep_within(sketch, options->budget);
	}
}

static void sketch_merge(const Aggregate *aggregate, void *into, const void *from)
{
	Sketch *sketch = into;
	const Sketch *other = from;
	if (!other->rows)
		return;
	widen_range(sketch, other->least, other->greatest);
	for (size_t level = 0; level < other->level_count; level++)
		samples_append(level_at(sketch, level), &other->levels[level]);
	sketch->has_fractions |= other->has_fractions;
	sketch->rows += other->rows;
	sketch->held += other->held;
	keep_within(sketch, ((const SketchOptions *)aggregate->prepared)->budget);
}

static uint64_t count_up_to(const Sketch *sketch, Sample limit)
{
	uint64_t rows = 0;
	for (size_t level = 0; level < sketch->level_count; level++)
		rows += (uint64_t)samples_up_to(&sketch->levels[level], limit) << level;
	return rows;
}

/* The least sample with that fraction of the rows at or below it. The levels are sorted. */
static Sample find_quantile(const Sketch *sketch, double fraction)
{
	double rank = ceil(fraction * (double)sketch->rows);
	Sample low = sketch->least, high = sketch->greatest;
	while (low < high && rank < (double)sketch->rows) {
		Sample middle = low + (Sample)(((uint64_t)high - (uint64_t)low) / 2);
		if (rank <= 1 || (double)count_up_to(sketch, middle) >= rank)
			high = middle;
		else
			low = middle + 1;
	}
	return high;
}

static Value result_of(Sample sample, bool has_fractions)
{
	double real = sample_value(sample);
	return !has_fractions && fabs(real) < 0x1p63 ? value_integer((int64_t)real)
	                                             : value_double(real);
}

static Value sketch_finish(const Aggregate *aggregate, void *state, Arena *arena)
{
	const Fractions *fractions = &((const SketchOptions *)aggregate->prepared)->fractions;
	Sketch *sketch = state;
	if (!sketch->rows)
		return value_null();
	for (size_t level = 0; level < sketch->level_count; level++)
		samples_sort(&sketch->levels[level]);
	Value *values = ARENA_ARRAY(arena, Value, fractions->count);
	for (size_t i = 0; i < fractions->count; i++)
		values[i] = result_of(find_quantile(sketch, fractions->items[i]), sketch->has_fractions);
	return fractions_result(fractions, values);
}

static void sketch_save(const void *state, Buffer *out)
{
	const Sketch *sketch = state;
	pack_unsigned(out, sketch->has_fractions);
	pack_double(out, sample_value(sketch->least));
	pack_double(out, sample_value(sketch->greatest));
	pack_unsigned(out, sketch->level_count);
	for (size_t level = 0; level < sketch->level_count; level++)
		samples_save(&sketch->levels[level], out);
}

static void sketch_load(UNUSED const Aggregate *aggregate, void *state, Unpacker *in)
{
	Sketch *sketch = state;
	sketch->has_fractions = unpack_unsigned(in);
	sketch->least = sample_of(unpack_double(in));
	sketch->greatest = sample_of(unpack_double(in));
	size_t level_count = unpack_count(in);
	in->broken |= level_count > MOST_LEVELS;
	for (size_t level = 0; level < level_count && !in->broken; level++) {
		Samples *samples = level_at(sketch, level);
		samples_load(samples, in);
		sketch->held += samples->count;
		sketch->rows += (uint64_t)samples->count << level;
	}
}

static void sketch_release(void *state)
{
	Sketch *sketch = state;
	for (size_t level = 0; level < sketch->level_count; level++)
		samples_free(&sketch->levels[level]);
	free(sketch->levels);
	*sketch = (Sketch){0};
}

static size_t sketch_size(const void *state)
{
	const Sketch *sketch = state;
	size_t size = sketch->level_count * sizeof(Samples);
	for (size_t level = 0; level < sketch->level_count; level++)
		size += sketch->levels[level].capacity * sizeof(Sample);
	return size;
}

/* It drops no samples, so it is exact unless a single part was over the budget. */
typedef struct MovingSketch {
	Multiset samples; /* each counted as the rows that it stands for */
	Multiset ends;    /* the least and greatest of each part that has dropped samples */
	int64_t parts_with_fractions;
} MovingSketch;

static void count_part(MovingSketch *moving, const Sketch *part, int64_t change)
{
	for (size_t level = 0; level < part->level_count; level++)
		samples_count_in(&part->levels[level], &moving->samples, change * (INT64_C(1) << level));
	if (part->held < part->rows) {
		multiset_change(&moving->ends, part->least, change);
		multiset_change(&moving->ends, part->greatest, change);
	}
	moving->parts_with_fractions += part->has_fractions ? change : 0;
}

static void moving_sketch_add(UNUSED const Aggregate *aggregate, void *moving, const void *part)
{
	count_part(moving, part, 1);
}

static void moving_sketch_remove(UNUSED const Aggregate *aggregate, void *moving, const void *part)
{
	count_part(moving, part, -1);
}

static Sample find_moving_quantile(const MovingSketch *sketch, double fraction)
{
	const Multiset *ends = &sketch->ends;
	uint64_t rows = sketch->samples.total, rank = (uint64_t)ceil(fraction * (double)rows);
	rank = LESSER(GREATER(rank, 1), rows);
	Sample sample = multiset_select(&sketch->samples, rank - 1);
	if (!ends->total || (rank > 1 && rank < rows))
		return sample;
	Sample end = multiset_select(ends, rank == 1 ? 0 : ends->total - 1);
	return rank == 1 ? LESSER(sample, end) : GREATER(sample, end);
}

static Value moving_sketch_finish(const Aggregate *aggregate, void *moving, Arena *arena)
{
	const Fractions *fractions = &((const SketchOptions *)aggregate->prepared)->fractions;
	const MovingSketch *sketch = moving;
	if (!sketch->samples.total)
		return value_null();
	Value *values = ARENA_ARRAY(arena, Value, fractions->count);
	for (size_t i = 0; i < fractions->count; i++)
		values[i] = result_of(find_moving_quantile(sketch, fractions->items[i]),
		                      sketch->parts_with_fractions > 0);
	return fractions_result(fractions, values);
}

static size_t moving_sketch_size(UNUSED const Aggregate *aggregate, const void *moving)
{
	const MovingSketch *sketch = moving;
	return multiset_size(&sketch->samples) + multiset_size(&sketch->ends);
}

static const MovingMethods moving_sketch_methods = {sizeof(MovingSketch), moving_sketch_add,
                                                    moving_sketch_remove, moving_sketch_finish,
                                                    moving_sketch_size};

static const AggregateMethods sketch_methods = {
	sizeof(Sketch),  sketch_update, sketch_merge,
	sketch_finish,   sketch_save,   sketch_load,
	sketch_release,  sketch_size,   .moving = &moving_sketch_methods,
	.is_lossy = true};

#define SKETCH(name)                                                                               \
	{                                                                                              \
		name, "FIELD, 0.95", 2, 3, TAKES_AMOUNT, TYPE_NUMBER, &sketch_methods, DISTINCT_APPLIES,   \
			.prepare = sketch_prepare                                                              \
	}

const AggregateFunction sketch_aggregates[] = {
	SKETCH("percentile_approx"),
	SKETCH("approx_percentile"),
	{0},
};
