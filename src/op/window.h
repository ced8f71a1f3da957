/* What the two halves of the window operator share: window.c takes rows, window_write.c gives them.
 */
#ifndef WEIR_OP_WINDOW_H
#define WEIR_OP_WINDOW_H

#include "op/grid.h"
#include "op/operators.h"
#include "state/panes.h"

typedef struct WindowLane {
	Gate gate;
	Panes panes;

	/* Used while writing. */
	PaneRange all, wanted;
	Arena results;
	GroupList merged; /* states made of several panes, to be released */
} WindowLane;

typedef struct WindowOperator {
	Operator op;
	const AggregateStage *spec;
	Grid grid;
	KeyShape shape;
	Key no_key; /* the one key of an aggregation without --group-by */

	/*
	 * Whether a window is merged from panes. Otherwise it is a pane itself: it tumbles, or it
	 * slides but has an aggregate such as first(), which must see its rows as they arrive.
	 */
	bool merges;

	int64_t next_fill; /* the first window that --fill has yet to write, or UNSET */
	bool cleared;      /* all groups were dropped since the last save */
	WindowLane lanes[LANES];
	Sorter runs[LANES];
} WindowOperator;

/* Writes the windows that start in [from, until): all their groups, or those that got a row. */
void window_write(WindowOperator *self, Crew *crew, int64_t from, int64_t until, bool only_changed);

#endif
