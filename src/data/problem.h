/* What went wrong with a task's rows. The engine reports it, in input order, as the task ends. */
#ifndef WEIR_DATA_PROBLEM_H
#define WEIR_DATA_PROBLEM_H

#include "data/batch.h"

typedef enum ProblemKind {
	PROBLEM_MALFORMED, /* the row is dropped */
	PROBLEM_VALUE,     /* the row goes on, with a null */
	PROBLEM_LATE,      /* the row is dropped */
	PROBLEM_NOTE,      /* a warning that costs no row */
	PROBLEM_KINDS,
} ProblemKind;

typedef struct Problem {
	ProblemKind kind;
	Origin origin; /* raw is NULL when it has none */
	const char *cause;
} Problem;

typedef struct Problems {
	bool keep_all; /* otherwise only the first few of each kind are worded; all are counted */
	uint64_t totals[PROBLEM_KINDS];
	int64_t most_overdue;
	Problem *items;
	size_t count;
	Arena arena;
} Problems;

/* The origin may be NULL. */
void problem_add(Problems *problems, ProblemKind kind, const Origin *origin, const char *format,
                 ...) PRINTF_LIKE(4);

/* A row that is late because `deadline <= watermark`. */
void problem_add_late(Problems *problems, const Origin *origin, int64_t deadline,
                      int64_t watermark);

void problems_clear(Problems *problems);
void problems_free(Problems *problems);

#endif
