#include "data/problem.h"

#include "base/clock.h"
#include "data/units.h"

enum {
	WORDED_PER_KIND = 16
};

static bool is_worded(const Problems *problems, ProblemKind kind)
{
	return problems->keep_all || problems->totals[kind] < WORDED_PER_KIND;
}

void problem_add(Problems *problems, ProblemKind kind, const Origin *origin, const char *format,
                 ...)
{
	if (is_worded(problems, kind)) {
		Problem *problem = ARENA_PUSH(&problems->arena, problems->items, problems->count);
		va_list arguments;
		va_start(arguments, format);
		*problem = (Problem){kind, origin ? *origin : (Origin){0},
		                     arena_vprintf(&problems->arena, format, arguments)};
		va_end(arguments);
	}
	problems->totals[kind]++;
}

void problem_add_late(Problems *problems, const Origin *origin, int64_t deadline, int64_t watermark)
{
	int64_t overdue = watermark - deadline + MILLISECOND;
	problems->most_overdue = GREATER(problems->most_overdue, overdue);
	Buffer by = {0};
	if (is_worded(problems, PROBLEM_LATE))
		duration_spell(&by, overdue);
	problem_add(problems, PROBLEM_LATE, origin, "late by %.*s", TEXT_ARGS(buffer_text(&by)));
	buffer_free(&by);
}

void problems_clear(Problems *problems)
{
	arena_reset(&problems->arena);
	*problems = (Problems){.keep_all = problems->keep_all, .arena = problems->arena};
}

void problems_free(Problems *problems)
{
	arena_free(&problems->arena);
}
