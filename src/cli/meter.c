#include "cli/meter.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIRST_DRAWING SECOND
#define BETWEEN_DRAWINGS (100 * MILLISECOND)
#define ERASE_LINE "\r\033[K"

enum {
	BAR_CELLS = 24,
	USUAL_WIDTH = 80,
};

static bool can_draw(void)
{
	const char *terminal = getenv("TERM");
	return isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0;
}

static bool in_background(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	return foreground > 0 && foreground != getpgrp();
}

/* What reads a pipe, or runs under --exec, may well write to the same terminal. */
static bool rows_may_show(const OutputQuery *output)
{
	struct stat status;
	if (output->to)
		return false;
	return output->exec || isatty(STDOUT_FILENO) || fstat(STDOUT_FILENO, &status) != 0 ||
	       !(S_ISREG(status.st_mode) || S_ISCHR(status.st_mode));
}

static bool writes_only_after_reading(const Plan *plan)
{
	for (size_t i = 0; i < plan->stage_count; i++) {
		StageKind kind = plan->stages[i].kind;
		if (kind == STAGE_WINDOW || kind == STAGE_SESSION || kind == STAGE_SORT)
			return true;
	}
	return false;
}

static bool is_one_batch(const Plan *plan)
{
	const Query *query = plan->query;
	for (size_t i = 0; i < plan->input_count; i++)
		if (plan->inputs[i].query->watermark != UNSET || !plan->inputs[i].traits.is_file)
			return false;
	return query->batch_files == 0 && query->batch_rows == 0;
}

static void planned(void *context, const Plan *plan)
{
	Meter *meter = context;
	const Query *query = plan->query;
	bool apart =
		!rows_may_show(&query->output) || (writes_only_after_reading(plan) && is_one_batch(plan));
	meter->wanted = apart && !query->follow && !query->quiet && !plan->live && can_draw();
}

static void erase(Meter *meter)
{
	if (meter->drawn)
		fputs(ERASE_LINE, stderr);
	meter->drawn = false;
}

static void add_rate(Buffer *line, double rate, const char *unit)
{
	static const char *const prefixes[] = {"", "k", "M", "G"};
	size_t prefix = 0;
	for (; rate >= 1000 && prefix + 1 < COUNT_OF(prefixes); prefix++)
		rate /= 1000;
	buffer_printf(line, "  %.1f%s %s/s", rate, prefixes[prefix], unit);
}

static void compose(Buffer *line, const Status *status, double seconds)
{
	double share = (double)status->bytes_read / (double)status->bytes_expected;
	buffer_printf(line, "%3d%% [", (int)(share * 100));
	for (int cell = 0; cell < BAR_CELLS; cell++)
		buffer_add_byte(line, cell < (int)(share * BAR_CELLS) ? '#' : '.');
	buffer_add_byte(line, ']');
	add_rate(line, (double)status->rows_in / seconds, "rows");
	add_rate(line, (double)status->bytes_read / seconds, "bytes");
	int64_t left = (int64_t)LESSER(seconds * (1 - share) / share, 1e9) + 1;
	buffer_printf(line, "  %" PRId64 ":%02" PRId64 " left", left / 60, left % 60);
}

static void draw(Meter *meter, const Status *status, int64_t now)
{
	struct winsize window = {0};
	bool sized = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
	Buffer line = {0};
	compose(&line, status, (double)(now - meter->started) / SECOND);
	fprintf(stderr, ERASE_LINE "%.*s", (sized ? window.ws_col : USUAL_WIDTH) - 1,
	        buffer_string(&line));
	buffer_free(&line);
	meter->drawn = true;
	meter->draw_at = now + BETWEEN_DRAWINGS;
}

static void chunk_read(void *context, const Status *status)
{
	Meter *meter = context;
	if (!meter->wanted)
		return;
	int64_t now = clock_steady();
	pthread_mutex_lock(&meter->lock);
	if (status->bytes_read >= status->bytes_expected)
		erase(meter);
	else if (now >= meter->draw_at && status->bytes_read > 0 && !in_background())
		draw(meter, status, now);
	pthread_mutex_unlock(&meter->lock);
}

static void warn(void *context, const char *line)
{
	Meter *meter = context;
	pthread_mutex_lock(&meter->lock);
	erase(meter);
	fprintf(stderr, "%s\n", line);
	pthread_mutex_unlock(&meter->lock);
}

void meter_start(Meter *meter, bool quiet)
{
	int64_t now = clock_steady();
	*meter = (Meter){
		.observer = {.context = meter, .planned = planned, .chunk_read = chunk_read},
		.log = {.quiet = quiet, .divert = warn, .context = meter},
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.started = now,
		.draw_at = now + FIRST_DRAWING,
	};
}

void meter_finish(Meter *meter)
{
	erase(meter);
	pthread_mutex_destroy(&meter->lock);
}
