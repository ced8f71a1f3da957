/*
 * A most-significant-digit radix sort. Each item caches eight bytes of its sort key. A pass spreads
 * items by the first bits in which those differ, leaving out the bits between that all share, as
 * digits share half of theirs. Items that agree in all eight bytes load the next eight. No sort key
 * is a prefix of another, so padding with zeros changes no order.
 *
 * An item points to its packed sort key. If the sorter copied that, the payload is just before it.
 */
#include "state/sorter.h"

#include <endian.h>

#include "util/region.h"

enum {
	FEW = 24,
	MOST_BITS = 12,
	STRETCHES = 3,
	AHEAD = 16,
};

void sorter_by_integer(Sorter *sorter, int64_t integer)
{
	uint64_t bytes = htobe64((uint64_t)integer ^ UINT64_C(1) << 63);
	buffer_add(&sorter->sort_key, (Text){(const char *)&bytes, sizeof bytes});
}

void sorter_by_value(Sorter *sorter, Value value, bool descending, bool nulls_last)
{
	Buffer *sort_key = &sorter->sort_key;
	if (descending != nulls_last)
		buffer_add_byte(sort_key, (char)(value_is_null(value) == nulls_last));
	size_t start = sort_key->size;
	value_to_sortable(sort_key, value);
	for (size_t i = start; descending && i < sort_key->size; i += 8) {
		uint64_t word = ~load_64(sort_key->bytes + i); /* the last may run into the padding */
		memcpy(sort_key->bytes + i, &word, sizeof word);
	}
}

void sorter_by_key(Sorter *sorter, KeyShape shape, Key key)
{
	KeyCursor cursor = key_cursor(key);
	for (size_t c = 0; c < shape.columns; c++)
		value_to_sortable(&sorter->sort_key, key_take_value(&cursor, &sorter->arena));
	buffer_add(&sorter->sort_key, (Text){key.bytes, key.size});
}

void sorter_add_packed(Sorter *sorter, const char *packed_key)
{
	REGION_RESERVE(sorter->items, sorter->capacity, sorter->count + 1);
	sorter->items[sorter->count++] = (SortItem){.key = packed_key};
}

void sorter_add_with_key(Sorter *sorter, Text sort_key, void *payload)
{
	size_t length = sort_key.size < 0x80 ? 1 : PACKED_INTEGER_SIZE;
	void **entry = arena_allocate(&sorter->arena, sizeof payload + length + sort_key.size + 8);
	*entry = payload;
	char *key = (char *)(entry + 1);
	bytes_copy(pack_unsigned_at(key, sort_key.size), sort_key.bytes, sort_key.size);
	sorter_add_packed(sorter, key);
}

void sorter_add(Sorter *sorter, void *payload)
{
	sorter_add_with_key(sorter, buffer_text(&sorter->sort_key), payload);
	sorter->sort_key.size = 0;
}

static int compare_keys(SortItem first, SortItem second)
{
	Text a = packed_text(first.key), b = packed_text(second.key);
	return memcmp(a.bytes, b.bytes, LESSER(a.size, b.size));
}

/* False if every sort key has ended before this depth. */
static bool load_words(SortItem *items, size_t count, size_t depth)
{
	bool more = false;
	for (size_t i = 0; i < count; i++) {
		prefetch(items[LESSER(i + AHEAD, count - 1)].key + depth);
		Text key = packed_text(items[i].key);
		size_t left = key.size - LESSER(depth, key.size);
		uint64_t word = left ? be64toh(load_64(key.bytes + depth)) : 0;
		items[i].word = left < 8 ? word & ~(UINT64_MAX >> 8 * left) : word;
		more |= left > 0;
	}
	return more;
}

static void radix_sort(SortItem *items, SortItem *spare, size_t count, size_t depth);

/* For items that are each near their place. Those with equal words are few, and are sorted apart.
 */
static void insertion_sort(SortItem *items, SortItem *spare, size_t count, size_t depth)
{
	bool has_ties = false;
	for (size_t i = 1; i < count; i++) {
		SortItem item = items[i];
		size_t at = i;
		for (; at > 0 && item.word < items[at - 1].word; at--)
			items[at] = items[at - 1];
		items[at] = item;
		has_ties |= at > 0 && item.word == items[at - 1].word;
	}
	for (size_t first = 0, end = 1; has_ties && end < count; first = end++) {
		for (; end < count && items[end].word == items[first].word; end++)
			prefetch(items[LESSER(end + AHEAD, count - 1)].key + depth);
		if (end - first > 1)
			radix_sort(items + first, spare, end - first, depth);
	}
}

static uint64_t differing_bits(const SortItem *items, size_t count)
{
	uint64_t bits = 0;
	for (size_t i = 1; i < count; i++)
		bits |= items[i].word ^ items[0].word;
	return bits;
}

/* How to gather a word's digit from a few stretches of its bits. */
typedef struct DigitShape {
	unsigned shifts[STRETCHES];
	uint32_t masks[STRETCHES];
	size_t buckets;
} DigitShape;

/* The digit is the highest of the differing bits, `most_bits` at most. */
static DigitShape choose_digit(uint64_t differing, unsigned most_bits)
{
	unsigned lows[STRETCHES] = {0}, widths[STRETCHES] = {0}, bits = 0;
	for (size_t i = 0; i < STRETCHES && differing && bits < most_bits; i++) {
		unsigned zeros = (unsigned)__builtin_clzll(differing);
		unsigned ones = (unsigned)__builtin_clzll(~(differing << zeros) | 1);
		widths[i] = LESSER(ones, most_bits - bits);
		lows[i] = 64 - zeros - widths[i];
		bits += widths[i];
		differing &= (UINT64_C(1) << lows[i]) - 1;
	}
	DigitShape shape = {.buckets = (size_t)1 << bits};
	for (size_t i = 0; i < STRETCHES; i++) {
		bits -= widths[i];
		shape.shifts[i] = lows[i] - bits;
		shape.masks[i] = ((1U << widths[i]) - 1) << bits;
	}
	return shape;
}

static inline uint32_t digit_of(uint64_t word, const DigitShape *shape)
{
	return (word >> shape->shifts[0] & shape->masks[0]) |
	       (word >> shape->shifts[1] & shape->masks[1]) |
	       (word >> shape->shifts[2] & shape->masks[2]);
}

/* Orders the items by digit, and says where each bucket ends. Returns the size of the largest. */
static size_t spread(SortItem *items, SortItem *spare, size_t count, DigitShape shape,
                     uint32_t *ends)
{
	memset(ends, 0, shape.buckets * sizeof *ends);
	for (size_t i = 0; i < count; i++) {
		spare[i] = items[i];
		ends[digit_of(items[i].word, &shape)]++;
	}
	uint32_t largest = 0, start = 0;
	for (size_t digit = 0; digit < shape.buckets; digit++) {
		uint32_t size = ends[digit];
		largest = GREATER(largest, size);
		ends[digit] = start;
		start += size;
	}
	for (size_t i = 0; i < count; i++)
		items[ends[digit_of(spare[i].word, &shape)]++] = spare[i];
	return largest;
}

/*
 * Recurses into the large buckets but the largest, which keeps the stack shallow on any input. The
 * small ones between two of them take one insertion sort together.
 */
static void radix_sort(SortItem *items, SortItem *spare, size_t count, size_t depth)
{
	for (;;) {
		uint64_t differing = differing_bits(items, count);
		if (!differing) {
			depth += 8;
			if (!load_words(items, count, depth))
				return;
			continue;
		}
		if (count <= FEW)
			break;
		uint32_t ends[1 << MOST_BITS];
		DigitShape shape =
			choose_digit(differing, LESSER(MOST_BITS, 64 - __builtin_clzll(count) + 1));
		size_t largest = spread(items, spare, count, shape, ends);
		if (largest <= FEW)
			break;

		SortItem *put_off = NULL;
		size_t done = 0;
		for (size_t digit = 0, start = 0; digit < shape.buckets; start = ends[digit++]) {
			size_t size = ends[digit] - start;
			if (size <= FEW)
				continue;
			insertion_sort(items + done, spare, start - done, depth);
			done = ends[digit];
			if (size == largest && !put_off)
				put_off = items + start;
			else
				radix_sort(items + start, spare, size, depth);
		}
		insertion_sort(items + done, spare, count - done, depth);
		items = put_off;
		count = largest;
	}
	insertion_sort(items, spare, count, depth);
}

static void sort_items(SortItem *items, size_t count)
{
	if (count < 2)
		return;
	SortItem *spare = count > FEW ? region_allocate(count * sizeof *spare) : NULL;
	load_words(items, count, 0);
	radix_sort(items, spare, count, 0);
	REGION_FREE(spare, count);
}

void sorter_sort(Sorter *sorter)
{
	sort_items(sorter->items, sorter->count);
}

static void *payload_of(SortItem item)
{
	return ((void *const *)(const void *)item.key)[-1];
}

void *sorter_payload(const Sorter *sorter, size_t index)
{
	return payload_of(sorter->items[index]);
}

Text sorter_key(const Sorter *sorter, size_t index)
{
	return packed_text(sorter->items[index].key);
}

void sorter_clear(Sorter *sorter)
{
	sorter->count = sorter->sort_key.size = 0;
	arena_reset(&sorter->arena);
}

void sorter_free(Sorter *sorter)
{
	REGION_FREE(sorter->items, sorter->capacity);
	buffer_free(&sorter->sort_key);
	arena_free(&sorter->arena);
	*sorter = (Sorter){0};
}

/* An item of one sorter, at which a slice may start. */
typedef struct Splitter {
	size_t source, index;
} Splitter;

void slices_cut(Slices *slices, const Sorter *sorters, size_t sorter_count, size_t size)
{
	/* Each sample stands for `stride` items, so `sorter_count` of them make a slice. */
	size_t stride = GREATER(size / GREATER(sorter_count, 1), 1);
	Sorter samples = {0};
	for (size_t source = 0; source < sorter_count; source++) {
		for (size_t index = stride; index < sorters[source].count; index += stride) {
			prefetch(
				sorters[source].items[LESSER(index + 4 * stride, sorters[source].count - 1)].key);
			Splitter *splitter = ARENA_NEW(&samples.arena, Splitter);
			*splitter = (Splitter){source, index};
			sorter_add_with_key(&samples, sorter_key(&sorters[source], index), splitter);
		}
	}
	sorter_sort(&samples);

	size_t count = samples.count / GREATER(sorter_count, 1) + 1;
	*slices = (Slices){sorters,
	                   sorter_count,
	                   count,
	                   stride,
	                   allocate_zeroed(count, sizeof(Splitter)),
	                   allocate_zeroed(count * sorter_count, sizeof(size_t))};
	for (size_t slice = 1; slice < count; slice++) {
		size_t *sampled = &slices->sampled[slice * sorter_count];
		memcpy(sampled, sampled - sorter_count, sorter_count * sizeof *sampled);
		for (size_t i = (slice - 1) * sorter_count; i < slice * sorter_count; i++) {
			Splitter sample = slices->splitters[slice] = *(Splitter *)sorter_payload(&samples, i);
			sampled[sample.source] = sample.index;
		}
	}
	sorter_free(&samples);
}

/* Where a slice starts in one sorter, which is between two of its samples. */
static size_t find_cut(const Slices *slices, size_t slice, size_t source)
{
	const Sorter *sorter = &slices->sorters[source];
	if (slice == 0 || slice == slices->count)
		return slice ? sorter->count : 0;
	Splitter splitter = slices->splitters[slice];
	if (source == splitter.source)
		return splitter.index;
	SortItem item = slices->sorters[splitter.source].items[splitter.index];
	size_t low = slices->sampled[slice * slices->sorter_count + source];
	size_t high = LESSER(low + slices->stride, sorter->count);
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		prefetch(sorter->items[low + (middle - low) / 2].key);
		prefetch(sorter->items[middle + (high - middle) / 2].key);
		int order = compare_keys(sorter->items[middle], item);
		if (order < 0 || (order == 0 && source < splitter.source))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

size_t slices_count_before(const Slices *slices, size_t slice)
{
	size_t count = 0;
	for (size_t source = 0; source < slices->sorter_count; source++)
		count += find_cut(slices, slice, source);
	return count;
}

void **slices_merge(const Slices *slices, size_t slice, size_t *count, Text **sort_keys,
                    Arena *arena)
{
	size_t *starts = ARENA_ARRAY(arena, size_t, slices->sorter_count);
	size_t *ends = ARENA_ARRAY(arena, size_t, slices->sorter_count);
	size_t total = 0, sorters_used = 0;
	for (size_t source = 0; source < slices->sorter_count; source++) {
		starts[source] = find_cut(slices, slice, source);
		ends[source] = find_cut(slices, slice + 1, source);
		total += ends[source] - starts[source];
		sorters_used += ends[source] > starts[source];
	}
	SortItem *items = ARENA_ARRAY(arena, SortItem, total);
	*count = 0;
	for (size_t source = 0; source < slices->sorter_count; source++) {
		for (size_t i = starts[source]; i < ends[source]; i++) {
			items[*count] = slices->sorters[source].items[i];
			prefetch(items[(*count)++].key);
		}
	}
	/* A slice fits the cache, so sorting it anew is faster than merging with a heap. */
	if (sorters_used > 1)
		sort_items(items, *count);
	void **payloads = ARENA_ARRAY(arena, void *, *count);
	for (size_t i = 0; i < *count; i++)
		payloads[i] = payload_of(items[i]);
	if (sort_keys)
		*sort_keys = ARENA_ARRAY(arena, Text, *count);
	for (size_t i = 0; sort_keys && i < *count; i++)
		(*sort_keys)[i] = packed_text(items[i].key);
	return payloads;
}

void slices_free(Slices *slices)
{
	free(slices->splitters);
	free(slices->sampled);
}
