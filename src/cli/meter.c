#include "cli/meter.h"

#include <inttypes.h>
#include <math.h>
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

/* Whether no row comes out while a batch is still being read. */
static bool writes_after_reading(const Plan *plan)
{
	for (size_t i = plan->stage_count; i-- > 0 && plan->stages[i].kind != STAGE_JOIN;) {
		StageKind kind = plan->stages[i].kind;
		if (kind == STAGE_WINDOW || kind == STAGE_SESSION || kind == STAGE_SORT)
			return true;
	}
	return false;
}

static bool reads_only_files(const Plan *plan)
{
	for (size_t i = 0; i < plan->input_count; i++)
		if (!plan->inputs[i].traits.is_file || plan->inputs[i].traits.is_live)
			return false;
	return !plan->query->follow;
}

static void planned(void *context, const Plan *plan)
{
	Meter *meter = context;
	meter->wanted = !meter->log.quiet && reads_only_files(plan) && can_draw() &&
	                (writes_after_reading(plan) || !rows_may_show(&plan->query->output));
}

static void erase(Meter *meter)
{
	if (meter->drawn)
		fputs(ERASE_LINE, stderr);
	meter->drawn = false;
}

static void add_amount(Buffer *line, double amount, const char *unit)
{
	static const char *const prefixes[] = {"", "k", "M", "G"};
	size_t prefix = 0;
	for (; amount >= 1000 && prefix + 1 < COUNT_OF(prefixes); prefix++)
		amount /= 1000;
	buffer_printf(line, "%.1f%s %s  ", amount, prefixes[prefix], unit);
}

static void add_bar(Buffer *line, double share, double seconds)
{
	buffer_printf(line, "%3d%% [", (int)(share * 100));
	for (int cell = 0; cell < BAR_CELLS; cell++)
		buffer_add_byte(line, cell < (int)(share * BAR_CELLS) ? '#' : '.');
	int64_t left = (int64_t)ceil(LESSER(seconds * (1 - share) / share, 1e9));
	buffer_printf(line, "] %" PRId64 ":%02" PRId64 " left  ", left / 60, left % 60);
}

/* How much a compressed file holds is not known, so then it has a count in place of the bar. */
static void compose(Buffer *line, const Status *status, double seconds)
{
	double read = (double)status->bytes_read, expected = (double)status->bytes_expected;
	if (read > 0 && expected > 0)
		add_bar(line, LESSER(read / expected, 1), seconds);
	else
		add_amount(line, (double)status->rows_in, "rows");
	add_amount(line, (double)status->rows_in / seconds, "rows/s");
	add_amount(line, read / seconds, "bytes/s");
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
	int64_t now = meter->wanted ? clock_steady() : TIME_MIN;
	if (now < meter->draw_at || in_background())
		return;
	pthread_mutex_lock(&meter->lock);
	draw(meter, status, now);
	pthread_mutex_unlock(&meter->lock);
}

static void reading_ended(void *context)
{
	erase(context);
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
		.observer = {meter, planned, chunk_read, reading_ended},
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
