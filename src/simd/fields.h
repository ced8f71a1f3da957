/*
 * The scan of delimited text. The running parity of the quotes says which bytes are inside quotes,
 * shifted masks check what stands next to each quote, and the separators that remain are listed.
 */
#ifndef WEIR_SIMD_FIELDS_H
#define WEIR_SIMD_FIELDS_H

#include "simd/primitives.h"
#include "simd/scanner.h"

/* For each newline, writes its index among the field ends. */
ALWAYS_INLINE uint32_t *list_ranks(uint32_t *to, uint64_t newlines, uint64_t ends, uint32_t base)
{
	uint32_t *end = to + __builtin_popcountll(newlines);
	do {
		*to++ = base + __builtin_popcountll(ends & (newlines - 1) & ~newlines);
		newlines &= newlines - 1;
	} while (newlines);
	return end;
}

/* The state of quoting that carries over from one block to the next. */
typedef struct Carries {
	uint64_t in_quotes, in_escape, after_closing;
} Carries;

/* Removes the quoted bytes from *ends. Returns the bytes that the scanner is not sure of. */
ALWAYS_INLINE uint64_t apply_quotes(Primitives cpu, const char *block, Quoting quoting,
                                    bool starts_field, uint64_t *ends, Carries *carries)
{
	uint64_t quotes = cpu.equal(block, '"'), newlines = cpu.equal(block, '\n');
	if (quoting == QUOTING_BACKSLASH)
		quotes &= ~escaped_bytes(cpu.equal(block, '\\'), &carries->in_escape);
	else if (!(quotes | carries->in_quotes | carries->after_closing))
		return 0;
	uint64_t inside = quoted_bytes(cpu, quotes, &carries->in_quotes);
	*ends &= ~inside;
	uint64_t starts = *ends << 1 | starts_field;
	uint64_t closed = following(quotes & ~inside, &carries->after_closing);
	uint64_t doubled = quoting == QUOTING_DOUBLED ? closed & quotes : 0;
	uint64_t misplaced = ((quotes & inside & ~starts) | (closed & ~*ends)) & ~doubled;
	if (misplaced)
		misplaced &= ~(cpu.equal(block, '\r') & cpu.equal(block + 1, '\n'));
	return misplaced | (newlines & inside);
}

ALWAYS_INLINE void index_fields(Primitives cpu, Text text, char separator, Quoting quoting,
                                StructuralIndex *structure)
{
	uint32_t *line_end = structure->line_ends + 1;
	uint64_t beyond_ascii = 0, ends = (uint64_t)1 << 63;
	Carries carries = {0};
	size_t sure = text.size, count = 1;
	for (size_t at = 0; at < sure; at += 64) {
		const char *block = text.bytes + at;
		bool starts_field = ends >> 63;
		uint64_t newlines = cpu.equal(block, '\n');
		beyond_ascii |= cpu.beyond_ascii(block);
		ends = cpu.equal(block, separator) | newlines;
		uint64_t unsure = apply_quotes(cpu, block, quoting, starts_field, &ends, &carries);
		ends &= cut_at_unsure(unsure, at, &sure);
		line_end = list_ranks(line_end, newlines & ends, ends, count);
		count += list_offsets(cpu, structure->offsets + count, ends, at, false);
	}
	structure->line_count = line_end - (structure->line_ends + 1);
	structure->line_ends[0] = 0;
	structure->offsets[0] = UINT32_MAX;
	structure->sure = sure;
	structure->ascii = !beyond_ascii;
}

ALWAYS_INLINE void index_fields_by_quoting(Primitives cpu, Text text, char separator,
                                           Quoting quoting, StructuralIndex *structure)
{
	if (quoting == QUOTING_DOUBLED)
		index_fields(cpu, text, separator, QUOTING_DOUBLED, structure);
	else
		index_fields(cpu, text, separator, QUOTING_BACKSLASH, structure);
}

#endif
