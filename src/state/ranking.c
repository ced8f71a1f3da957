/*
 * Rows pile up until there are twice as many as are wanted; then they are sorted and the worse half
 * goes. The last that stays sets a cutoff, which turns most later rows away at one comparison.
 */
#include "state/ranking.h"

enum {
	LEAST_PILE = 256
};

static void hold(Ranking *ranking, Text ranks, Text row)
{
	RankedRow *ranked = ARENA_ARRAY(&ranking->arena, RankedRow, 1);
	*ranked = (RankedRow){arena_copy(&ranking->arena, ranks), row_copy(&ranking->arena, row)};
	Unpacker in = {.rest = ranked->ranks};
	for (size_t i = 0; i < ranking->order.count; i++) {
		const Item *term = &ranking->order.items[i];
		sorter_by_value(&ranking->sorter, value_unpack(&in, &ranking->arena), term->descending,
		                term->nulls_last);
	}
	sorter_add(&ranking->sorter, ranked);
}

static void thin_out(Ranking *ranking)
{
	ranking_settle(ranking);
	Sorter old_sorter = ranking->sorter;
	Arena old_arena = ranking->arena;
	ranking->sorter = (Sorter){0};
	ranking->arena = (Arena){0};
	for (size_t i = 0; i < old_sorter.count; i++) {
		const RankedRow *ranked = sorter_thing(&old_sorter, i);
		hold(ranking, ranked->ranks, row_bytes(ranked->row));
	}
	sorter_free(&old_sorter);
	arena_free(&old_arena);
	const RankedRow *last = sorter_thing(&ranking->sorter, ranking->sorter.count - 1);
	ranking->cutoff = value_unpack(&(Unpacker){.rest = last->ranks}, &ranking->arena);
	ranking->is_full = true;
}

void ranking_add_packed(Ranking *ranking, Text ranks, Text row)
{
	hold(ranking, ranks, row);
	size_t count = ranking->sorter.count;
	if (ranking->keep && count >= LEAST_PILE && count / 2 >= ranking->keep)
		thin_out(ranking);
}

static bool misses_cutoff(const Ranking *ranking, Value rank)
{
	const Item *term = &ranking->order.items[0];
	if (value_is_null(rank) != value_is_null(ranking->cutoff))
		return value_is_null(rank) == term->nulls_last;
	int order = value_compare(rank, ranking->cutoff);
	return order == 0 ? ranking->order.count == 1 : (order < 0) == term->descending;
}

void ranking_offer(Ranking *ranking, const Value *const *ranks, RowShape shape, const Batch *batch,
                   size_t row)
{
	if (ranking->is_full && misses_cutoff(ranking, ranks[0][row]))
		return;
	Buffer *packed = &ranking->packed;
	packed->size = 0;
	for (size_t i = 0; i < ranking->order.count; i++)
		value_pack(packed, ranks[i][row]);
	size_t ranks_size = packed->size;
	row_pack(shape, batch, row, packed);
	Text both = buffer_text(packed);
	ranking_add_packed(ranking, (Text){both.bytes, ranks_size}, text_after(both, ranks_size));
}

void ranking_settle(Ranking *ranking)
{
	sorter_sort(&ranking->sorter);
	if (ranking->keep)
		ranking->sorter.count = LESSER(ranking->sorter.count, ranking->keep);
	ranking->unchanged = 0;
}

void ranking_unpack(RowShape shape, void *const *rows, Batch *batch, Arena *arena)
{
	Moment *moments = ARENA_ARRAY(arena, Moment, batch->count);
	for (size_t i = 0; i < batch->count; i++)
		moments[i] = (Moment){NO_TIME, ((const RankedRow *)rows[i])->row};
	rows_unpack(shape, moments, batch, arena);
}

void ranking_clear(Ranking *ranking)
{
	sorter_clear(&ranking->sorter);
	arena_reset(&ranking->arena);
	ranking->is_full = false;
	ranking->unchanged = 0;
}

void ranking_free(Ranking *ranking)
{
	sorter_free(&ranking->sorter);
	arena_free(&ranking->arena);
	buffer_free(&ranking->packed);
}

size_t ranking_size(const Ranking *ranking)
{
	return ranking->arena.size + ranking->sorter.places.size +
	       ranking->sorter.capacity * sizeof(SortItem);
}
