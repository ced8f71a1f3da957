#include "engine/run.h"

static int64_t whole_milliseconds(int64_t time)
{
	return floor_divide(time, MILLISECOND) * MILLISECOND;
}

static bool is_idle(const Run *run, const Input *input, int64_t now)
{
	return run->query->idle != UNSET && now - input->times.last_row_at >= run->query->idle;
}

static void advance_input(Run *run, Input *input, int64_t now)
{
	InputTimes *times = &input->times;
	for (unsigned worker = 0; worker < run->crew.size; worker++)
		times->latest = GREATER(times->latest, input->hands[worker].latest);
	if (input->rows)
		times->last_row_at = now;
	if (times->latest == TIME_MIN || input->query->watermark == UNSET)
		return;
	/* It goes on from its own latest time, not to the clock's: an old log may have more to come. */
	int64_t latest = times->latest + (is_idle(run, input, now) ? now - times->last_row_at : 0);
	times->watermark =
		GREATER(times->watermark, whole_milliseconds(latest) - input->query->watermark);
}

void watermark_advance(Run *run)
{
	int64_t now = clock_now();
	run->slowest = NULL;
	for (size_t i = 0; i < run->input_count; i++) {
		Input *input = &run->inputs[i];
		if (input->is_table)
			continue;
		advance_input(run, input, now);
		bool never_spoke = input->times.latest == TIME_MIN && is_idle(run, input, now);
		if (!never_spoke &&
		    (!run->slowest || input->times.watermark < run->slowest->times.watermark))
			run->slowest = input;
	}
	if (run->slowest)
		run->watermark = GREATER(run->watermark, run->slowest->times.watermark);
}

int64_t watermark_idle_due(const Run *run)
{
	int64_t idle = run->query->idle, due = TIME_MAX;
	for (size_t i = 0; idle != UNSET && i < run->input_count; i++)
		if (!run->inputs[i].is_table)
			due = LESSER(due, run->inputs[i].times.last_row_at + idle);
	/* Once idle, it moves in steps. */
	return due == TIME_MAX
	           ? due
	           : GREATER(due, run->now + LESSER(GREATER(idle, 10 * MILLISECOND), SECOND));
}
