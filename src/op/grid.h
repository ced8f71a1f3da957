/*
 * Where windows lie. They start every `slide` from `offset`, and are cut into panes as wide as the
 * greatest common divisor of size and slide. Windows of whole days under --tz are laid out in wall
 * time, so that each runs from one local midnight to another.
 */
#ifndef WEIR_OP_GRID_H
#define WEIR_OP_GRID_H

#include "plan/plan.h"

typedef struct Grid {
	int64_t size, slide, offset, pane;
	const Zone *zone; /* NULL unless the grid is in wall time */
} Grid;

static inline Grid grid_of(const AggregateStage *stage, const Zone *zone)
{
	/* An aggregation with no window has one, of a single instant. */
	if (stage->size == 0)
		return (Grid){1, 1, 0, 1, NULL};
	int64_t divisor = stage->size;
	for (int64_t rest = stage->slide, next; rest != 0; divisor = rest, rest = next)
		next = divisor % rest;
	return (Grid){stage->size, stage->slide, stage->offset, divisor,
	              divisor % DAY == 0 ? zone : NULL};
}

static inline int64_t grid_from_time(const Grid *grid, int64_t time)
{
	return grid->zone && time > TIME_MIN ? zone_to_wall(grid->zone, time) : time;
}

static inline int64_t grid_to_time(const Grid *grid, int64_t point)
{
	return grid->zone ? zone_from_wall(grid->zone, point) : point;
}

static inline int64_t grid_pane(const Grid *grid, int64_t point)
{
	int64_t into = (point - grid->offset) % grid->pane;
	return point - into - (into < 0 ? grid->pane : 0);
}

/* Rows mostly fall in the pane at *near or the next, and those take no division and no branch. */
static inline int64_t grid_pane_near(const Grid *grid, int64_t point, int64_t *near)
{
	if ((uint64_t)(point - *near) >= 2 * (uint64_t)grid->pane)
		*near = grid_pane(grid, point) - (point > *near ? grid->pane : 0);
	return *near + (grid->pane & -(int64_t)(point - *near >= grid->pane));
}

/* The starts of the last and the first window that hold a point. */
static inline int64_t grid_last_window(const Grid *grid, int64_t point)
{
	return grid->offset + floor_divide(point - grid->offset, grid->slide) * grid->slide;
}

static inline int64_t grid_first_window(const Grid *grid, int64_t point)
{
	return grid_last_window(grid, point - grid->size) + grid->slide;
}

/* The start of the first window that a watermark leaves open. A row before it is late. */
static inline int64_t grid_first_open(const Grid *grid, int64_t watermark)
{
	return grid_first_window(grid, grid_from_time(grid, watermark));
}

#endif
