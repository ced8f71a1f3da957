/* Sleeping until input, a deadline or a signal. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/run.h"
#include "sink/stream.h"

/* A handler can reach nothing but globals. */
static _Atomic int64_t stop_asked_at;
static int signalled = -1;

static void note_signal(int number)
{
	int saved_errno = errno;
	if (number != SIGWINCH) {
		/* Asking again gives up on the batch. Not at once, as timeout(1) signals twice. */
		if (stop_asked_at && clock_steady() - stop_asked_at > SECOND) {
			signal(number, SIG_DFL);
			raise(number);
		}
		if (!stop_asked_at)
			stop_asked_at = clock_steady();
	}
	eventfd_write(signalled, 1);
	errno = saved_errno;
}

void signals_catch(void)
{
	signalled = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGWINCH, &action, NULL);
}

bool signals_stopping(void)
{
	return stop_asked_at != 0;
}

typedef struct Watch {
	struct pollfd *items;
	size_t count, capacity;
	int64_t look_at;
} Watch;

static void watch_descriptor(Watch *watch, int descriptor)
{
	RESERVE(watch->items, watch->capacity, watch->count + 1);
	watch->items[watch->count++] = (struct pollfd){descriptor, POLLIN, 0};
}

static void watch_input(Watch *watch, const Input *input, WaitFor what)
{
	if (what == WAIT_FOR_TIME ||
	    (what == WAIT_FOR_FIRST && (input->fields.known || input->fields.silent)) ||
	    (what == WAIT_FOR_MORE && input->flow != FLOW_WAITING))
		return;
	for (size_t i = 0; i < input->stalled.count; i++)
		watch->look_at = LESSER(watch->look_at, input->stalled.items[i]->flush_at);
	for (size_t i = 0; i < input->sources.count; i++) {
		const Tap *tap = &input->taps[i];
		if (tap->flow == FLOW_ENDED || (what == WAIT_FOR_MORE && tap->flow != FLOW_WAITING))
			continue;
		watch_descriptor(watch, tap->source->descriptor);
		watch->look_at = LESSER(watch->look_at, tap->source->look_at);
	}
}

bool output_is_pipe(const OutputQuery *output)
{
	struct stat status;
	return !output->exec && (!output->to || strcmp(output->to, "-") == 0) &&
	       fstat(STDOUT_FILENO, &status) == 0 && S_ISFIFO(status.st_mode);
}

/* It also watches for the reader of the output to leave, as the next write may never come. */
static bool wait_on(const Run *run, Watch *watch, int64_t until)
{
	size_t output = watch->count;
	watch_descriptor(watch, run->writes_to_pipe ? STDOUT_FILENO : -1);
	watch->items[output].events = 0;
	watch_descriptor(watch, signalled);
	int64_t wake_at = LESSER(until, watch->look_at);
	int64_t now = clock_steady(), left = GREATER(wake_at - now, 0);
	struct timespec timeout = {left / SECOND, left % SECOND * 1000};
	int ready = ppoll(watch->items, watch->count, wake_at < TIME_MAX ? &timeout : NULL, NULL);
	if (watch->items[output].revents)
		die_of_broken_pipe();
	eventfd_t signals;
	if (ready > 0 && watch->items[watch->count - 1].revents)
		eventfd_read(signalled, &signals);
	free(watch->items);
	return ready != 0 || wake_at < until;
}

bool run_wait(Run *run, WaitFor what, int64_t until)
{
	Watch watch = {.look_at = TIME_MAX};
	for (size_t i = 0; i < run->input_count; i++)
		if (!run->inputs[i].is_table || what == WAIT_FOR_FIRST)
			watch_input(&watch, &run->inputs[i], what);
	if (run->outlet && run->plan && !run->in_batch) {
		Status status = run_status(run);
		int64_t redraw_at = outlet_show(run->outlet, &status);
		watch.look_at = LESSER(watch.look_at, redraw_at);
	}
	return wait_on(run, &watch, until);
}

void input_wait(Input *input)
{
	Watch watch = {.look_at = TIME_MAX};
	watch_input(&watch, input, WAIT_FOR_MORE);
	wait_on(input->run, &watch, TIME_MAX);
}
