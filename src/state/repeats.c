/* Each column in turn refines the kinds: a new kind is an earlier one and a value. */
#include "state/repeats.h"

enum {
	SLOT_BITS = 11,
	SLOTS = 1 << SLOT_BITS,
	WHOLE_PRINT = 8
};

/* Equal prints mean equal values, unless those are texts of more than WHOLE_PRINT bytes. */
typedef struct Print {
	uint64_t word, rest;
} Print;

typedef struct Kind {
	int64_t earlier;
	Print print;
} Kind;

/* Short texts of mixed sizes, as GET and POST are, must not cost a mispredicted branch. */
ALWAYS_INLINE Print print_of(Value value)
{
	if (!value_has_bytes(value) || value.size == 0)
		return (Print){value_is_null(value) || value_has_bytes(value) ? 0 : value.integer,
		               (uint64_t)value.size << 32 | (uint64_t)value.type << 24};
	const uint8_t *bytes = (const uint8_t *)value.bytes;
	size_t size = value.size;
	const char *const choices[] = {"\0\0\0", value.bytes};
	const char *words = choices[size >= 4];
	size_t last = (size - 4) & -(size_t)(size >= 4);
	return (Print){load_32(words) | (uint64_t)load_32(words + last) << 32,
	               size << 32 | VALUE_TEXT << 24 | bytes[0] << 16 | bytes[size / 2] << 8 |
	                   bytes[size - 1]};
}

static bool refine(Repeats *repeats, const int64_t *earlier, const Value *column, Selection rows,
                   int64_t *kinds)
{
	const uint64_t odd = 0x9e3779b97f4a7c15U;
	uint8_t slots[SLOTS] = {0}; /* kinds, from 1 */
	Kind known[MOST_KINDS + 1];
	size_t count = 0;
	for (size_t i = 0; i < rows.count; i++) {
		size_t row = rows.rows[i];
		Value value = column[row];
		Kind kind = {earlier[row], print_of(value)};
		size_t at = ((kind.print.word + kind.print.rest) * odd + (uint64_t)kind.earlier) * odd >>
		            (64 - SLOT_BITS);
		size_t found;
		for (; (found = slots[at]); at = (at + 1) % SLOTS) {
			const Kind *other = &known[found];
			if (other->print.word == kind.print.word && other->print.rest == kind.print.rest &&
			    other->earlier == kind.earlier &&
			    (value.size <= WHOLE_PRINT || !value_has_bytes(value) ||
			     bytes_equal(value.bytes, column[repeats->firsts[found - 1]].bytes, value.size)))
				break;
		}
		if (!found) {
			if (count == MOST_KINDS)
				return false;
			repeats->firsts[count++] = (uint32_t)row;
			found = slots[at] = (uint8_t)count;
			known[found] = kind;
		}
		kinds[row] = (int64_t)found - 1;
	}
	repeats->count = count;
	return true;
}

bool repeats_find(Repeats *repeats, const int64_t *panes, const Value *const *columns,
                  size_t column_count, Selection rows, size_t row_count, Arena *arena)
{
	int64_t *kinds = ARENA_ARRAY(arena, int64_t, row_count);
	repeats->kinds = kinds;
	if (column_count == 0)
		return refine(repeats, panes, arena_zeroed(arena, row_count * sizeof(Value)), rows, kinds);
	for (size_t c = 0; c < column_count; c++)
		if (!refine(repeats, c ? kinds : panes, columns[c], rows, kinds))
			return false;
	return true;
}
