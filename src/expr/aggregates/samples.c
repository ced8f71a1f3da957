/*
 * Sorting and selecting share a partition without branches. Its pivot is picked by a hash of the
 * range, so ordered input is no worse than any other, and equal samples are gathered in one pass.
 * It reads and writes in order, so the samples may be in a file.
 */
#include "expr/aggregates/samples.h"
#include "util/hash.h"

#include <math.h>

enum {
	SORTED_BY_INSERTION = 12
};

/*
 * Reverses the order of negative doubles' bits, so that they sort as integers. It is its own
 * inverse.
 */
static int64_t flip_negative(int64_t bits)
{
	return bits < 0 ? bits ^ INT64_MAX : bits;
}

Sample sample_of(double real)
{
	int64_t bits;
	memcpy(&bits, &real, sizeof bits);
	return isnan(real) ? INT64_MAX : flip_negative(bits);
}

double sample_value(Sample sample)
{
	double real;
	memcpy(&real, &(int64_t){flip_negative(sample)}, sizeof real);
	return real;
}

void samples_append(Samples *samples, const Samples *more)
{
	if (!more->count)
		return;
	REGION_RESERVE(samples->items, samples->capacity, samples->count + more->count);
	memcpy(samples->items + samples->count, more->items, more->count * sizeof(Sample));
	samples->count += more->count;
}

/*
 * Moves the samples less than the pivot (with `equal`, equal to it) to the front, and counts them.
 */
static inline size_t move_forward(Sample *items, size_t count, Sample pivot, bool equal)
{
	size_t front = 0;
	for (size_t i = 0; i < count; i++) {
		Sample sample = items[i];
		items[i] = items[front];
		items[front] = sample;
		front += equal ? sample == pivot : sample < pivot;
	}
	return front;
}

/* Where the samples that equal the pivot start and end. */
typedef struct Middle {
	size_t start, end;
} Middle;

static Middle partition(Sample *items, size_t count)
{
	uint64_t hash = ((uint64_t)items[0] ^ count) * GOLDEN_RATIO;
	Sample pivot = items[(hash ^ hash >> 32) % count];
	size_t less = move_forward(items, count, pivot, false);
	return (Middle){less, less + move_forward(items + less, count - less, pivot, true)};
}

static void sort_by_insertion(Sample *items, size_t count)
{
	for (size_t i = 1, place; i < count; i++) {
		Sample sample = items[i];
		for (place = i; place > 0 && items[place - 1] > sample; place--)
			items[place] = items[place - 1];
		items[place] = sample;
	}
}

/* Recurses into the smaller side only, which bounds the depth. */
static void sort_range(Sample *items, size_t count)
{
	while (count > SORTED_BY_INSERTION) {
		Middle middle = partition(items, count);
		if (middle.start < count - middle.end) {
			sort_range(items, middle.start);
			items += middle.end;
			count -= middle.end;
		} else {
			sort_range(items + middle.end, count - middle.end);
			count = middle.start;
		}
	}
	sort_by_insertion(items, count);
}

/*
 * Often most samples are still sorted from an earlier result. Then only the rest are sorted, and
 * merged in.
 */
void samples_sort(Samples *samples)
{
	Sample *items = samples->items;
	size_t old = LESSER(samples->count, 1);
	while (old < samples->count && items[old - 1] <= items[old])
		old++;
	size_t added = samples->count - old;
	if (added == 0)
		return;
	if (added > old) {
		sort_range(items, samples->count);
		return;
	}
	size_t size = added * sizeof *items;
	Sample *fresh = memcpy(region_allocate(size), items + old, size);
	sort_range(fresh, added);
	while (added > 0) {
		Sample *to = &items[old + added - 1];
		*to = old > 0 && items[old - 1] > fresh[added - 1] ? items[--old] : fresh[--added];
	}
	region_free(fresh, size);
}

Sample samples_select(Samples *samples, size_t index)
{
	for (size_t low = 0, high = samples->count; high - low > 1;) {
		Middle middle = partition(samples->items + low, high - low);
		if (index < low + middle.start)
			high = low + middle.start;
		else if (index >= low + middle.end)
			low += middle.end;
		else
			break;
	}
	return samples->items[index];
}

size_t samples_up_to(const Samples *sorted, Sample limit)
{
	size_t low = 0;
	for (size_t high = sorted->count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (sorted->items[middle] <= limit)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void samples_count_in(const Samples *samples, Multiset *set, int64_t change)
{
	for (size_t i = 0; i < samples->count; i++)
		multiset_change(set, samples->items[i], change);
}

void samples_save(const Samples *samples, Buffer *out)
{
	pack_unsigned(out, samples->count);
	for (size_t i = 0; i < samples->count; i++)
		pack_double(out, sample_value(samples->items[i]));
}

void samples_load(Samples *samples, Unpacker *in)
{
	for (size_t count = unpack_count(in); count > 0; count--)
		samples_add(samples, sample_of(unpack_double(in)));
}

void samples_free(Samples *samples)
{
	REGION_FREE(samples->items, samples->capacity);
	*samples = (Samples){0};
}

bool fractions_prepare(Fractions *fractions, Aggregate *aggregate, Arena *arena, Error *error)
{
	const Expr *call = aggregate->call;
	Value given = call->args[1]->kind == EXPR_LITERAL ? call->args[1]->value : value_null();
	bool as_array = given.type == VALUE_ARRAY;
	size_t count = as_array ? given.size : 1;
	double *items = ARENA_ARRAY(arena, double, count);
	for (size_t i = 0; i < count; i++) {
		Value number = as_array ? given.items[i] : given;
		if (!value_is_number(number))
			return fail_at(error, call,
			               "%s needs a constant fraction; write %s(FIELD, 0.95) or "
			               "%s(FIELD, array(0.5, 0.95))",
			               call->name, call->name, call->name);
		items[i] = number_to_double(number);
		if (!(items[i] >= 0 && items[i] <= 1))
			return fail_at(error, call, "%s needs a fraction from 0 to 1; write %s(FIELD, %g)",
			               call->name, call->name,
			               items[i] > 1 && items[i] <= 100 ? items[i] / 100 : 0.95);
	}
	*fractions = (Fractions){items, count, as_array};
	if (as_array)
		aggregate->type = TYPE_ARRAY;
	return true;
}
