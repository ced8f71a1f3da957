/*
 * The rows start in a group for each pane, and each key column in turn splits those groups: a row's
 * new group is decided by its earlier group and its value in that column.
 */
#include "state/local_groups.h"

#include "types/scan.h"
#include "util/hash.h"

enum {
	SLOT_BITS = 11,
	SLOTS = 1 << SLOT_BITS,
	WORD = 8
};

/* What tells one group from another. Texts longer than a word must be compared as well. */
typedef struct Signature {
	int64_t earlier;
	uint64_t word, form;
} Signature;

/*
 * A short field inside the chunk is loaded as a whole word and masked, which is safe as more bytes
 * follow it. That avoids a branch on its size, which texts like GET and POST would mispredict.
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

static bool refine(LocalGroups *local, const int64_t *earlier, const Value *column, Selection rows,
                   Text padded, int64_t *group_of)
{
	uint8_t slots[SLOTS] = {0}; /* group numbers, from 1 */
	Signature known[MOST_LOCAL_GROUPS + 1];
	size_t count = 0;
	for (const uint32_t *row = rows.rows, *end = row + rows.count; row < end; row++) {
		Value value = column[*row];
		Signature signature = {earlier[*row], word_of(value, padded),
		                       (uint64_t)value.type << 32 | value.size};
		size_t at = (signature.word * GOLDEN_RATIO + (uint64_t)signature.earlier) * GOLDEN_RATIO >>
		            (64 - SLOT_BITS);
		size_t found;
		for (; (found = slots[at]); at = (at + 1) % SLOTS) {
			const Signature *other = &known[found];
			if (other->word == signature.word && other->form == signature.form &&
			    other->earlier == signature.earlier &&
			    (value.size <= WORD || !value_has_bytes(value) ||
			     bytes_equal(value.bytes, column[local->firsts[found - 1]].bytes, value.size)))
				break;
		}
		if (__builtin_expect(!found, false)) {
			if (count == local->most)
				return false;
			local->firsts[count++] = *row;
			found = slots[at] = (uint8_t)count;
			known[found] = signature;
		}
		group_of[*row] = (int64_t)found - 1;
	}
	local->count = count;
	return true;
}

bool local_groups_find(LocalGroups *local, const RecordBatch *batch, const int64_t *panes,
                       const Value *const *columns, size_t column_count, Selection rows,
                       Arena *arena)
{
	int64_t *group_of = ARENA_ARRAY(arena, int64_t, batch->count);
	local->group_of = group_of;
	Text padded = {0};
	if (batch->origins && batch->count && batch->origins->raw)
		padded = text_between(batch->origins->raw, batch->origins[batch->count - 1].raw);
	if (column_count == 0)
		return refine(local, panes, arena_zeroed(arena, batch->count * sizeof(Value)), rows, padded,
		              group_of);
	for (size_t c = 0; c < column_count; c++)
		if (!refine(local, c ? group_of : panes, columns[c], rows, padded, group_of))
			return false;
	return true;
}

void local_groups_join_equals(LocalGroups *local, Key *keys, const int64_t *panes, Selection rows)
{
	uint8_t slots[SLOTS] = {0}, joined[MOST_LOCAL_GROUPS];
	size_t count = 0;
	for (size_t group = 0; group < local->count; group++) {
		Key key = keys[group];
		int64_t pane = panes[local->firsts[group]];
		size_t at = (key.hash + ((uint64_t)pane * GOLDEN_RATIO >> (64 - SLOT_BITS))) % SLOTS, found;
		for (; (found = slots[at]); at = (at + 1) % SLOTS)
			if (panes[local->firsts[found - 1]] == pane &&
			    text_equal((Text){key.bytes, key.size},
			               (Text){keys[found - 1].bytes, keys[found - 1].size}))
				break;
		if (!found) {
			keys[count] = key;
			local->firsts[count] = local->firsts[group];
			found = slots[at] = (uint8_t)++count;
		}
		joined[group] = (uint8_t)(found - 1);
	}
	for (size_t i = 0; count < local->count && i < rows.count; i++)
		local->group_of[rows.rows[i]] = joined[local->group_of[rows.rows[i]]];
	local->count = count;
}
