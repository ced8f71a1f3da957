/* Each column in turn refines the kinds: a new kind is an earlier one and a value. */
#include "state/repeats.h"

#include "data/scan.h"

enum {
	SLOT_BITS = 11,
	SLOTS = 1 << SLOT_BITS,
	WORD = 8
};

/* Equal ones are of equal rows, unless the values are texts longer than a word. */
typedef struct Kind {
	int64_t earlier;
	uint64_t word, form;
} Kind;

/*
 * A field of the chunk can be loaded as a whole word and masked. That spares short texts of mixed
 * sizes, as GET and POST are, a mispredicted branch.
 */
ALWAYS_INLINE uint64_t word_of(Value value, Text padded)
{
	if (!value_has_bytes(value))
		return value_is_null(value) ? 0 : (uint64_t)value.integer;
	if (value.size - 1 >= WORD)
		return value.size ? load_64(value.bytes) * 31 + load_64(value.bytes + value.size - WORD)
		                  : 0;
	if ((uintptr_t)value.bytes - (uintptr_t)padded.bytes < padded.size)
		return load_little_64(value.bytes) & UINT64_MAX >> 8 * (WORD - value.size);
	return load_short(value_bytes(value));
}

static bool refine(Repeats *repeats, const int64_t *earlier, const Value *column, Selection rows,
                   Text padded, int64_t *kinds)
{
	const uint64_t odd = 0x9e3779b97f4a7c15U;
	uint8_t slots[SLOTS] = {0}; /* kinds, from 1 */
	Kind known[MOST_KINDS + 1];
	size_t count = 0;
	for (const uint32_t *row = rows.rows, *end = row + rows.count; row < end; row++) {
		Value value = column[*row];
		Kind kind = {earlier[*row], word_of(value, padded),
		             (uint64_t)value.type << 32 | value.size};
		size_t at = (kind.word * odd + (uint64_t)kind.earlier) * odd >> (64 - SLOT_BITS);
		size_t found;
		for (; (found = slots[at]); at = (at + 1) % SLOTS) {
			const Kind *other = &known[found];
			if (other->word == kind.word && other->form == kind.form &&
			    other->earlier == kind.earlier &&
			    (value.size <= WORD || !value_has_bytes(value) ||
			     bytes_equal(value.bytes, column[repeats->firsts[found - 1]].bytes, value.size)))
				break;
		}
		if (__builtin_expect(!found, false)) {
			if (count == MOST_KINDS)
				return false;
			repeats->firsts[count++] = *row;
			found = slots[at] = (uint8_t)count;
			known[found] = kind;
		}
		kinds[*row] = (int64_t)found - 1;
	}
	repeats->count = count;
	return true;
}

bool repeats_find(Repeats *repeats, const Batch *batch, const int64_t *panes,
                  const Value *const *columns, size_t column_count, Selection rows, Arena *arena)
{
	int64_t *kinds = ARENA_ARRAY(arena, int64_t, batch->count);
	repeats->kinds = kinds;
	Text padded = {0};
	if (batch->origins && batch->count && batch->origins->raw)
		padded = text_between(batch->origins->raw, batch->origins[batch->count - 1].raw);
	if (column_count == 0)
		return refine(repeats, panes, arena_zeroed(arena, batch->count * sizeof(Value)), rows,
		              padded, kinds);
	for (size_t c = 0; c < column_count; c++)
		if (!refine(repeats, c ? kinds : panes, columns[c], rows, padded, kinds))
			return false;
	return true;
}
