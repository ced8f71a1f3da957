/* A trail's aggregates against aggregating each row's range afresh. */
#include "state/trail.h"

#include "check.h"

enum {
	ROWS = 1500
};

static bool resolve(Scope *scope, const Expr *expr, Use use, const Expr **bound, Error *error)
{
	(void)use, (void)error;
	if (expr->kind == EXPR_NAME)
		*bound = expr_column(scope->arena, expr->name, 0, TYPE_ANY);
	return true;
}

static AggregateSet bind_aggregates(Scope *scope, const char *source)
{
	AggregateSet set = {0};
	ItemList list;
	Error error;
	CHECK(expr_parse_list(scope->arena, "--agg", source, &list, &error));
	for (size_t i = 0, index; i < list.count; i++) {
		CHECK(aggregates_add(&set, scope, list.items[i].expr, &index, &error));
		set.items[index].slot = (Slot)index;
	}
	return set;
}

static void check_same_results(const AggregateSet *set, char *const states[2], Arena *arena)
{
	Batch *results = batch_create(arena, set->count, 2);
	aggregates_finish(set, states, results, arena);
	for (size_t a = 0; a < set->count; a++)
		CHECK(value_compare(results->columns[a][0], results->columns[a][1]) == 0);
	aggregates_release(set, states[0]);
	aggregates_release(set, states[1]);
}

static void check_trail(const char *source, int64_t span)
{
	Arena arena = {0};
	Problems problems = {0};
	Scope scope = {&arena, environment_create(NULL), resolve};
	Evaluator evaluator = {
		.environment = scope.environment, .arena = &arena, .problems = &problems};
	AggregateSet set = bind_aggregates(&scope, source);
	Batch *batch = batch_create(&arena, 1, ROWS);
	Value *values = batch_add_column(batch, &arena, 0);
	int64_t times[ROWS], time = 0;
	for (size_t row = 0; row < ROWS; row++) {
		values[row] = value_integer((int64_t)random_below(1000));
		times[row] = time += (int64_t)random_below(random_below(500) ? 3 : 2 * span);
	}
	const AggregateInput *input = aggregates_evaluate(&set, &evaluator, batch);

	Lane *lane = ARENA_NEW(&arena, Lane);
	Trail *trail = arena_zeroed(&arena, sizeof *trail + set.state_size);
	for (uint32_t row = 0, first = 0; row < ROWS; row++) {
		trail_add(trail, lane, &set, times[row] - span, times[row], input, row);
		char *states[] = {arena_zeroed(&arena, set.state_size),
		                  arena_zeroed(&arena, set.state_size)};
		trail_total(trail, &set, states[0]);
		while (times[first] < times[row] - span)
			first++;
		for (uint32_t other = first; other <= row; other++)
			aggregates_update(&set, input, &states[1], &other, 1);
		check_same_results(&set, states, &arena);
		CHECK(lane->heap_bytes <= (span + 1) * 4096);
	}
	trail_release(trail, lane, &set);
	CHECK(lane->heap_bytes == 0);
	slab_free(&lane->slab);
	evaluator_free(&evaluator);
	problems_free(&problems);
	environment_destroy(scope.environment);
	arena_free(&arena);
}

static void small_states_agree(void)
{
	for (int64_t span = 1; span < 300; span *= 6)
		check_trail("count(*), sum(v), min(v), first(v), last(v)", span);
}

static void growing_states_agree(void)
{
	for (int64_t span = 1; span < 300; span *= 6)
		check_trail("median(v), count(distinct v), collect_list(v)", span);
}

int main(void)
{
	const Test tests[] = {
		{"a trail agrees with aggregating afresh", small_states_agree},
		{"so does one whose states grow with their rows", growing_states_agree},
	};
	return run_tests(tests, COUNT_OF(tests));
}
