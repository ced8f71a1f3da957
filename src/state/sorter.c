/*
 * A most-significant-digit radix sort. Each item caches eight bytes of its place; a pass spreads
 * items by the first bits in which those differ, and items that agree in all eight load the next
 * eight. No place is a prefix of another, so padding with zeros changes no order.
 */
#include "state/sorter.h"

#include <endian.h>

enum {
	FEW = 24,
	MOST_BITS = 11
};

typedef struct Placed {
	void *thing;
	uint32_t size;
	char place[]; /* and at least eight zeros */
} Placed;

void sorter_by_integer(Sorter *sorter, int64_t integer)
{
	uint64_t bytes = htobe64((uint64_t)integer ^ UINT64_C(1) << 63);
	buffer_add(&sorter->place, (Text){(const char *)&bytes, sizeof bytes});
}

void sorter_by_value(Sorter *sorter, Value value, bool descending, bool nulls_last)
{
	Buffer *place = &sorter->place;
	if (descending != nulls_last)
		buffer_add_byte(place, (char)(value_is_null(value) == nulls_last));
	size_t start = place->size;
	value_spell_sortable(place, value);
	for (size_t i = start; descending && i < place->size; i++)
		place->bytes[i] = (char)~place->bytes[i];
}

void sorter_by_key(Sorter *sorter, KeyShape shape, Key key)
{
	KeyCursor cursor = key_cursor(key);
	for (size_t c = 0; c < shape.columns; c++)
		value_spell_sortable(&sorter->place, key_take_value(&cursor, &sorter->places));
	buffer_add(&sorter->place, (Text){key.bytes, key.size});
}

static void add_item(Sorter *sorter, const Placed *placed)
{
	RESERVE(sorter->items, sorter->capacity, sorter->count + 1);
	sorter->items[sorter->count++] = (SortItem){.placed = placed};
}

void sorter_add(Sorter *sorter, void *thing)
{
	Text place = buffer_text(&sorter->place);
	Placed *placed = arena_allocate(&sorter->places, offsetof(Placed, place) + place.size + 8);
	placed->thing = thing;
	placed->size = (uint32_t)place.size;
	bytes_copy(placed->place, place.bytes, place.size);
	memset(placed->place + place.size, 0, 8);
	add_item(sorter, placed);
	sorter->place.size = 0;
}

static int compare_places(const Placed *a, const Placed *b)
{
	return memcmp(a->place, b->place, LESSER(a->size, b->size));
}

/* False if every place has ended before this depth. */
static bool load_words(SortItem *items, size_t count, size_t depth)
{
	bool more = false;
	for (size_t i = 0; i < count; i++) {
		const Placed *placed = items[i].placed;
		more |= depth < placed->size;
		items[i].word = depth < placed->size ? be64toh(load_64(placed->place + depth)) : 0;
	}
	return more;
}

static void insertion_sort(SortItem *items, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		SortItem item = items[i];
		size_t at = i;
		for (; at > 0 && item.word <= items[at - 1].word; at--) {
			if (item.word == items[at - 1].word &&
			    compare_places(item.placed, items[at - 1].placed) >= 0)
				break;
			items[at] = items[at - 1];
		}
		items[at] = item;
	}
}

static uint64_t differing_bits(const SortItem *items, size_t count)
{
	uint64_t bits = 0;
	for (size_t i = 1; i < count; i++)
		bits |= items[i].word ^ items[0].word;
	return bits;
}

/* Recurses into all buckets but the largest, which keeps the stack shallow on any input. */
static void radix_sort(SortItem *items, SortItem *spare, size_t count, size_t depth)
{
	while (count > FEW) {
		uint64_t differing = differing_bits(items, count);
		if (!differing) {
			depth += 8;
			if (!load_words(items, count, depth))
				return;
			continue;
		}
		unsigned bits = LESSER(MOST_BITS, 64 - __builtin_clzll(count) + 1);
		unsigned shift = GREATER(64 - __builtin_clzll(differing) - (int)bits, 0);
		size_t mask = ((size_t)1 << bits) - 1;

		uint32_t ends[1 << MOST_BITS];
		memset(ends, 0, (mask + 1) * sizeof *ends);
		for (size_t i = 0; i < count; i++)
			ends[items[i].word >> shift & mask]++;
		size_t largest_start = 0, largest_count = 0;
		for (size_t digit = 0, start = 0; digit <= mask; digit++) {
			size_t size = ends[digit];
			if (size > largest_count) {
				largest_start = start;
				largest_count = size;
			}
			ends[digit] = (uint32_t)start;
			start += size;
		}
		for (size_t i = 0; i < count; i++)
			spare[ends[items[i].word >> shift & mask]++] = items[i];
		memcpy(items, spare, count * sizeof *items);

		for (size_t digit = 0, start = 0; digit <= mask; start = ends[digit++])
			if (ends[digit] - start > 1 && start != largest_start)
				radix_sort(items + start, spare, ends[digit] - start, depth);
		items += largest_start;
		count = largest_count;
	}
	insertion_sort(items, count);
}

static void sort_items(SortItem *items, size_t count)
{
	if (count < 2)
		return;
	SortItem *spare = count > FEW ? allocate(count * sizeof *spare) : NULL;
	load_words(items, count, 0);
	radix_sort(items, spare, count, 0);
	free(spare);
}

void sorter_sort(Sorter *sorter)
{
	sort_items(sorter->items, sorter->count);
}

void *sorter_thing(const Sorter *sorter, size_t index)
{
	return sorter->items[index].placed->thing;
}

void sorter_clear(Sorter *sorter)
{
	sorter->count = sorter->place.size = 0;
	arena_reset(&sorter->places);
}

void sorter_free(Sorter *sorter)
{
	free(sorter->items);
	buffer_free(&sorter->place);
	arena_free(&sorter->places);
	*sorter = (Sorter){0};
}

/* An item of a run, at which a slice may start. */
typedef struct Splitter {
	size_t run, index;
} Splitter;

static size_t count_before(const Sorter *runs, size_t run, size_t low, Splitter splitter)
{
	if (run == splitter.run)
		return splitter.index;
	const Placed *placed = runs[splitter.run].items[splitter.index].placed;
	size_t high = runs[run].count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		int order = compare_places(runs[run].items[middle].placed, placed);
		if (order < 0 || (order == 0 && run < splitter.run))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void slices_cut(Slices *slices, const Sorter *runs, size_t run_count, size_t size)
{
	/* Each sample stands for `stride` things, so `run_count` of them make a slice. */
	size_t stride = GREATER(size / GREATER(run_count, 1), 1);
	Sorter samples = {0};
	for (size_t run = 0; run < run_count; run++) {
		for (size_t index = stride; index < runs[run].count; index += stride) {
			const Placed *placed = runs[run].items[index].placed;
			Splitter *splitter = ARENA_NEW(&samples.places, Splitter);
			*splitter = (Splitter){run, index};
			buffer_add(&samples.place, (Text){placed->place, placed->size});
			sorter_add(&samples, splitter);
		}
	}
	sorter_sort(&samples);

	size_t count = samples.count / GREATER(run_count, 1) + 1;
	size_t *cuts = allocate_zeroed((count + 1) * run_count, sizeof *cuts);
	for (size_t run = 0; run < run_count; run++) {
		for (size_t slice = 1; slice < count; slice++) {
			const Splitter *splitter = sorter_thing(&samples, slice * run_count - 1);
			size_t *cut = &cuts[slice * run_count + run];
			*cut = count_before(runs, run, *(cut - run_count), *splitter);
		}
		cuts[count * run_count + run] = runs[run].count;
	}
	sorter_free(&samples);
	*slices = (Slices){runs, run_count, count, cuts};
}

void **slices_merge(const Slices *slices, size_t slice, size_t *count, Arena *arena)
{
	const size_t *starts = &slices->cuts[slice * slices->run_count];
	const size_t *ends = starts + slices->run_count;
	size_t total = 0, runs_used = 0;
	for (size_t run = 0; run < slices->run_count; run++) {
		total += ends[run] - starts[run];
		runs_used += ends[run] > starts[run];
	}
	SortItem *items = ARENA_ARRAY(arena, SortItem, total);
	*count = 0;
	for (size_t run = 0; run < slices->run_count; run++) {
		for (size_t i = starts[run]; i < ends[run]; i++) {
			items[*count] = slices->runs[run].items[i];
			prefetch(items[(*count)++].placed);
		}
	}
	/* Sorting a slice that fits the cache beats a heap's mispredicted comparisons. */
	if (runs_used > 1)
		sort_items(items, *count);
	void **things = ARENA_ARRAY(arena, void *, *count);
	for (size_t i = 0; i < *count; i++)
		things[i] = items[i].placed->thing;
	return things;
}

void slices_free(Slices *slices)
{
	free(slices->cuts);
}
