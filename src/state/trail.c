/*
 * A queue made of two stacks, with a step for each distinct time. New steps pile up on one, under a
 * running total. When the oldest must go they are turned over onto the other, each taking in the
 * steps after it. So a total is two merges, and a step is merged once more in its life.
 *
 * States that grow with their rows, as a percentile's do, would make that quadratic in memory. So
 * turning over starts a new stretch once a state is large, and a total takes a merge per stretch.
 */
#include "state/trail.h"

enum {
	LARGE_STATE = 512
};

struct TrailStep {
	TrailStep *next;
	TrailStep *next_stretch;
	int64_t time;
	uint32_t heap_bytes;
	_Alignas(8) char state[];
};

static TrailStep *drop_step(Lane *lane, const AggregateSet *set, TrailStep *step)
{
	TrailStep *next = step->next;
	lane->heap_bytes -= step->heap_bytes;
	aggregates_release(set, step->state);
	slab_give(&lane->slab, step, sizeof *step + set->state_size);
	return next;
}

static void clear_total(Trail *trail, Lane *lane, const AggregateSet *set)
{
	aggregates_release(set, trail->newer_total);
	memset(trail->newer_total, 0, set->state_size);
	lane_count_state(lane, set, trail->newer_total, &trail->heap_bytes);
}

static void turn_over(Trail *trail, Lane *lane, const AggregateSet *set, int64_t from)
{
	while (trail->newer && trail->newer->time >= from) {
		TrailStep *step = trail->newer, *later = trail->older;
		trail->newer = step->next;
		step->next = step->next_stretch = later;
		if (later && later->heap_bytes <= LARGE_STATE + 2 * (size_t)step->heap_bytes) {
			aggregates_merge(set, step->state, later->state);
			lane_count_state(lane, set, step->state, &step->heap_bytes);
			step->next_stretch = later->next_stretch;
		}
		trail->older = step;
	}
	while (trail->newer)
		trail->newer = drop_step(lane, set, trail->newer);
	clear_total(trail, lane, set);
}

void trail_add(Trail *trail, Lane *lane, const AggregateSet *set, int64_t from, int64_t time,
               const AggregateInput *input, uint32_t row)
{
	while (trail->older && trail->older->time < from)
		trail->older = drop_step(lane, set, trail->older);
	if (trail->newer && trail->newer_since < from)
		turn_over(trail, lane, set, from);

	TrailStep *step = trail->newer;
	if (!step)
		trail->newer_since = time;
	if (!step || step->time != time) {
		size_t size = sizeof *step + set->state_size;
		step = memset(slab_take(&lane->slab, size), 0, size);
		step->next = trail->newer;
		step->time = trail->latest = time;
		trail->newer = step;
	}
	aggregates_update(set, input, (char *[]){step->state, trail->newer_total},
	                  (uint32_t[]){row, row}, 2);
	lane_count_state(lane, set, step->state, &step->heap_bytes);
	lane_count_state(lane, set, trail->newer_total, &trail->heap_bytes);
}

void trail_total(const Trail *trail, const AggregateSet *set, char *state)
{
	for (const TrailStep *step = trail->older; step; step = step->next_stretch)
		aggregates_merge(set, state, step->state);
	aggregates_merge(set, state, trail->newer_total);
}

void trail_release(Trail *trail, Lane *lane, const AggregateSet *set)
{
	while (trail->older)
		trail->older = drop_step(lane, set, trail->older);
	turn_over(trail, lane, set, TIME_MAX);
}
