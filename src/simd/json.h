/*
 * The scans of JSON. Both find its strings. One lists just where those end.
 *
 * The other lists every token, and packs their first bytes side by side. Masks of those bytes then
 * check the grammar of 64 tokens at once, as nearly every rule says only what may follow what. Only
 * the brackets are taken one at a time, to tell objects from arrays. No branch depends on the order
 * or the kinds of a record's members, so records that differ cost no more than those that are
 * alike.
 */
#ifndef WEIR_SIMD_JSON_H
#define WEIR_SIMD_JSON_H

#include "simd/primitives.h"
#include "simd/scanner.h"

/* Strings */

/* What carries over from one block to the next. */
typedef struct StringScan {
	uint64_t in_quotes, in_escape, beyond_ascii;
	size_t sure;
	uint32_t *escapes; /* the end of their list */
} StringScan;

typedef struct StringMasks {
	uint64_t quotes; /* that are not escaped */
	uint64_t inside; /* as quoted_bytes gives it */
	uint64_t sure;
} StringMasks;

ALWAYS_INLINE StringMasks find_strings(Primitives cpu, const char *block, size_t at,
                                       StringScan *scan)
{
	uint64_t quotes = cpu.equal(block, '"'), was_in_quotes = scan->in_quotes;
	uint64_t inside = quoted_bytes(cpu, quotes, &scan->in_quotes);
	/* Outside strings such bytes are white space or errors, which the reader checks. */
	if (__builtin_expect(!((cpu.unusual(block) & inside) | scan->in_escape), true))
		return (StringMasks){quotes, inside, cut_at_unsure(0, at, &scan->sure)};
	uint64_t escaped = escaped_bytes(cpu.equal(block, '\\'), &scan->in_escape);
	scan->beyond_ascii |= cpu.beyond_ascii(block);
	scan->in_quotes = was_in_quotes;
	quotes &= ~escaped;
	inside = quoted_bytes(cpu, quotes, &scan->in_quotes);
	uint64_t sure = cut_at_unsure(cpu.controls(block) & inside, at, &scan->sure);
	scan->escapes += list_few_offsets(cpu, scan->escapes, escaped & sure, at);
	return (StringMasks){quotes, inside, sure};
}

ALWAYS_INLINE void finish_strings(const StringScan *scan, size_t count, JsonIndex *index)
{
	index->sure = scan->sure;
	index->ascii = !scan->beyond_ascii;
	index->count = count;
	index->offsets[count] = index->offsets[count + 1] = scan->sure;
	*scan->escapes = UINT32_MAX;
}

ALWAYS_INLINE void index_strings(Primitives cpu, Text text, JsonIndex *index)
{
	StringScan scan = {.sure = text.size, .escapes = index->escapes};
	size_t count = 0;
	for (size_t at = 0; at < scan.sure; at += 64) {
		StringMasks masks = find_strings(cpu, text.bytes + at, at, &scan);
		uint64_t closing = masks.quotes & ~masks.inside & masks.sure;
		count += list_offsets(cpu, index->offsets + count, closing, at, false);
	}
	finish_strings(&scan, count, index);
}

/* Tokens */

ALWAYS_INLINE void list_tokens(Primitives cpu, Text text, JsonIndex *index)
{
#define N NO_BYTE
	static const ByteSet spaces = {' ', N, N, N, N, N, N, N, N, '\t', '\n', N, N, '\r', N, N};
	static const ByteSet of_objects = {N, N, N, N, N, N, N, N, N, N, ':', '{', ',', '}', N, N};
	static const ByteSet of_arrays = {N, N, N, N, N, N, N, N, N, N, N, '[', N, ']', N, N};
#undef N
	StringScan scan = {.sure = text.size, .escapes = index->escapes};
	uint32_t *newlines = index->newlines;
	uint64_t in_scalar = 0;
	size_t count = 0;
	for (size_t at = 0; at < scan.sure; at += 64) {
		const char *block = text.bytes + at;
		StringMasks strings = find_strings(cpu, block, at, &scan);
		uint64_t marks = cpu.among(block, of_objects) | cpu.among(block, of_arrays);
		uint64_t scalars = ~(marks | cpu.among(block, spaces) | strings.inside | strings.quotes);
		uint64_t tokens = (marks & ~strings.inside) | (strings.quotes & strings.inside) |
		                  (scalars & ~following(scalars, &in_scalar));
		tokens &= strings.sure;
		if (cpu.pick_bytes)
			cpu.pick_bytes(index->tokens + count, block, tokens);
		count += list_offsets(cpu, index->offsets + count, tokens, at, true);
		newlines += list_few_offsets(cpu, newlines, cpu.equal(block, '\n'), at);
	}
	const uint32_t *restrict offsets = index->offsets;
	char *restrict tokens = index->tokens;
	size_t unpicked = cpu.pick_bytes ? 0 : count;
#pragma GCC unroll 4
	for (size_t i = 0; i < unpicked; i++)
		tokens[i] = text.bytes[offsets[i]];
	memset(tokens + count, 0, 64);
	*newlines = UINT32_MAX;
	finish_strings(&scan, count, index);
}

/* Grammar. From here on a block is 64 tokens. */

/*
 * The brackets that are open, as a bit for each, with the innermost lowest: 1 for an array and 0
 * for an object. Above them is a 1, so that between records they seem to be in an array.
 */
typedef uint64_t OpenBrackets;

enum {
	BETWEEN_RECORDS = 1,
	IN_RECORD = 2
};

/* Where each token is. An opening bracket is outside its pair, and a closing one inside. */
typedef struct Places {
	uint64_t in_array, between_records, in_record;
	bool may_be_too_deep; /* for the bits of OpenBrackets */
} Places;

/* The tokens after each marked bracket, up to and with the next bracket. */
ALWAYS_INLINE uint64_t up_to_next(uint64_t marked, bool was_marked, uint64_t brackets)
{
	return ((marked << 1 | was_marked) + ~brackets) ^ ~brackets;
}

ALWAYS_INLINE Places place_tokens(uint64_t opening, uint64_t closing, uint64_t open_arrays,
                                  OpenBrackets *state)
{
	uint64_t brackets = opening | closing, into_array = 0, into_record = 0;
	OpenBrackets first = *state, open = first;
	for (uint64_t left = brackets; left; left &= left - 1) {
		uint64_t bit = left & -left;
		OpenBrackets deeper = 2 * open + ((open_arrays & bit) != 0), shallower = open / 2;
		__asm__("" : "+r"(deeper), "+r"(shallower)); /* or GCC would branch */
		open = opening & bit ? deeper : shallower;
		into_array |= bit * (open & 1);
		into_record |= bit * (open == IN_RECORD);
	}
	*state = open;
	uint64_t in_record = up_to_next(into_record, first == IN_RECORD, brackets);
	return (Places){.in_array = up_to_next(into_array, first & 1, brackets),
	                .between_records =
	                    up_to_next(closing & in_record, first == BETWEEN_RECORDS, brackets),
	                .in_record = in_record,
	                .may_be_too_deep = __builtin_popcountll(opening) > __builtin_clzll(first | 1)};
}

ALWAYS_INLINE void check_grammar(Primitives cpu, JsonIndex *index)
{
	struct {
		uint64_t opening, before_key, key, value;
	} carries = {0};
	OpenBrackets open = BETWEEN_RECORDS;
	size_t sure = index->count, bounds = 0, scalar_count = 0;
	for (size_t at = 0; at < sure; at += 64) {
		const char *block = index->tokens + at;
		uint64_t open_objects = cpu.equal(block, '{'), close_objects = cpu.equal(block, '}');
		uint64_t open_arrays = cpu.equal(block, '['), close_arrays = cpu.equal(block, ']');
		uint64_t colons = cpu.equal(block, ':'), commas = cpu.equal(block, ',');
		uint64_t strings = cpu.equal(block, '"');
		uint64_t opening = open_objects | open_arrays, closing = close_objects | close_arrays;
		uint64_t scalars = ~(opening | closing | colons | commas | strings);
		Places places = place_tokens(opening, closing, open_arrays, &open);

		uint64_t ends_empty = closing & following(opening, &carries.opening);
		uint64_t keys =
			following(open_objects | commas, &carries.before_key) & ~places.in_array & ~ends_empty;
		uint64_t value_ends = (strings & ~keys) | scalars | closing;
		uint64_t after_values = following(value_ends, &carries.value) | ends_empty;

		uint64_t wrong = places.may_be_too_deep;
		wrong |= keys & ~strings;
		wrong |= colons ^ following(keys, &carries.key);
		wrong |= ((commas | closing) ^ after_values) & ~places.between_records;
		wrong |= (close_objects & places.in_array) | (close_arrays & ~places.in_array);
		wrong |= places.between_records & ~(open_objects | commas);
		uint64_t right = cut_at_unsure(wrong, at, &sure);

		uint64_t around_members =
			(open_objects & places.between_records) | ((commas | close_objects) & places.in_record);
		bounds += list_offsets(cpu, index->bounds + bounds, around_members & right, at, true);
		scalar_count +=
			list_offsets(cpu, index->scalars + scalar_count, scalars & right, at, false);
	}
	index->bound_count = bounds;
	index->scalar_count = scalar_count;
}

ALWAYS_INLINE void index_tokens(Primitives cpu, Text text, JsonIndex *index)
{
	list_tokens(cpu, text, index);
	check_grammar(cpu, index);
}

#endif
