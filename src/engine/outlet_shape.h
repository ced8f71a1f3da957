/*
 * Turns the plan's rows into a writer's cells. Where rows are records and the format has a header,
 * that is the names expected and those of the first rows; it is then settled for good.
 */
#ifndef WEIR_ENGINE_OUTLET_SHAPE_H
#define WEIR_ENGINE_OUTLET_SHAPE_H

#include "format/writer.h"
#include "op/operator.h"

enum {
	MOST_STRAYS = 16
};

/* Fields that the header has no column for. */
typedef struct Strays {
	Text names[MOST_STRAYS];
	const Origin *origins[MOST_STRAYS];
	size_t count;
} Strays;

typedef struct Shape {
	const Plan *plan;
	const WriterMethods *format;
	Arena arena;
	Layout layout;
	size_t leading;    /* 1 for --batch-column */
	bool spreads;      /* records become columns */
	bool passes_lines; /* the rows are the input's records, unchanged */
	bool inherited;    /* the names come from the checkpoint */
	Strays reported;
} Shape;

/* `names` is what shape_save gave for the same sink, or NULL. */
void shape_init(Shape *shape, const Plan *plan, const WriterMethods *format, const json_t *names);
void shape_free(Shape *shape);

/* Adds the names that the first rows bring. */
void shape_learn(Shape *shape, const Batch *batch);

/* Returns a new reference. */
json_t *shape_save(const Shape *shape);

/* Any thread may call it, once the names are settled. */
Cells shape_cells(const Shape *shape, const Batch *batch, uint64_t batch_number, Arena *arena,
                  Strays *strays);

/* Tells the user of each stray name, once. Calls come one at a time. */
void shape_report(Shape *shape, const Strays *strays, Problems *problems);

#endif
