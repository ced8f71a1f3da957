/*
 * A pass takes chunks from the scan until a limit is reached or the scan has no more. Workers take
 * chunks in turn, and each chunk gets the next ticket. That is all that they do under the lock:
 * reading, decoding and the operators run on every core, and the tickets keep the rows in order.
 * The pacer may end a pass early, to see how far each split has got, and then another follows.
 */
#include "runtime/input/driver.h"

#include <assert.h>
#include <pthread.h>
#include <sched.h>

#include "runtime/input/columns.h"
#include "runtime/input/pacer.h"

/* So many small chunks are read by the calling thread, as waking another would take longer. */
enum {
	MOST_CHUNKS_ALONE = 4,
	SMALL_CHUNK_SIZE = CHUNK_SIZE / 2,
};

#define LONGEST_SPIN MILLISECOND

typedef struct TakenChunk {
	bool exists;
	Ticket ticket;
	uint64_t size;
} TakenChunk;

struct ScanDriver {
	Input *input;
	ColumnTyper *typer;
	Pacer *pacer;
	bool is_in_pass;
	TakenChunk ahead; /* worker 0 has taken it, and not yet read it */

	pthread_mutex_t lock; /* over the scan's `take`, the limits on files and bytes, and the rest */
	Ticket next_ticket;
	atomic_bool is_over; /* the pass has no more chunks to take */
	bool failed;         /* the failure is reported after the chunks that were taken before it */
	Error failure;
};

ScanDriver *driver_create(Input *input)
{
	ScanDriver *self = allocate_zeroed(1, sizeof *self);
	self->input = input;
	self->typer = column_typer_create(input);
	self->pacer = pacer_create(input);
	pthread_mutex_init(&self->lock, NULL);
	return self;
}

void driver_destroy(ScanDriver *self)
{
	if (!self)
		return;
	pthread_mutex_destroy(&self->lock);
	pacer_destroy(self->pacer);
	column_typer_destroy(self->typer);
	free(self);
}

/*
 * Whether a full --limit ends the reading. Files under a checkpoint are still read to their end, so
 * that the next run finds nothing new.
 */
static bool stops_at_limit(const Input *input)
{
	return !input->is_table &&
	       (!input->context->durable || input->follows || input->plan->traits.is_live);
}

static bool is_exhausted(const Input *input)
{
	return stops_at_limit(input) && pipeline_is_exhausted(input->context->pipeline, input->index);
}

static bool is_stopped(const Input *input)
{
	return input->context->pool->failed || input->context->halted;
}

/*
 * A take is usually over far sooner than a sleeping thread could be woken, so a worker yields for a
 * while before it sleeps on the lock. But a pipe's take may be waiting for its writer.
 */
static void lock_scan(ScanDriver *self)
{
	const Input *input = self->input;
	int64_t sleep_at = TIME_MAX;
	while (pthread_mutex_trylock(&self->lock) != 0) {
		int64_t now = clock_steady();
		sleep_at = LESSER(sleep_at, now + LONGEST_SPIN);
		if (now >= sleep_at || input->plan->traits.is_live) {
			pthread_mutex_lock(&self->lock);
			return;
		}
		sched_yield();
	}
}

static TakenChunk take(ScanDriver *self, unsigned worker)
{
	Input *input = self->input;
	lock_scan(self);
	TakenChunk chunk = {.ticket = self->next_ticket};
	if (!self->is_over && !batch_limits_are_spent(&input->limits) && !is_stopped(input) &&
	    !is_exhausted(input)) {
		ScanTake result = pacer_take(self->pacer, worker, &chunk.size, &self->failure);
		chunk.exists = result == SCAN_TOOK_CHUNK;
		self->failed = result == SCAN_FAILED;
	}
	if (!chunk.exists) {
		self->is_over = true;
	} else {
		self->next_ticket.index++;
		input->context->bytes_read += input->is_table ? 0 : chunk.size;
	}
	pthread_mutex_unlock(&self->lock);
	return chunk;
}

static RowLocation locate(const Task *task, const Origin *origin)
{
	return task->input->methods->locate(task->input->scan, task, origin);
}

static void process_chunk(ScanDriver *self, unsigned worker, Ticket ticket)
{
	Input *input = self->input;
	ScanContext *context = input->context;
	Task *task = worker_pool_start_task(context->pool, worker, ticket);
	task->input = input;
	task->locate = locate;
	task->split.input = (uint32_t)input->index;
	ScanBatch read = input->methods->read(input->scan, task);
	size_t count = read.batch->count;
	input->rows += count;
	RecordBatch *batch = columns_finish(self->typer, task, read);
	if (read.is_only_timed)
		batch = record_batch_view(batch, &task->arena, 0, 0);
	pipeline_push(context->pipeline, input->index, task, batch);
	task->is_past_limit &= stops_at_limit(input);
	task->rows_read = input->is_table ? 0 : count;
	worker_pool_end_task(context->pool, task);
	input->methods->release(input->scan, worker);
}

static TakenChunk work_ahead_and_take(ScanDriver *self, unsigned worker)
{
	const Input *input = self->input;
	if (input->methods->work_ahead)
		input->methods->work_ahead(input->scan, &self->is_over);
	return take(self, worker);
}

static void work(void *context, unsigned worker)
{
	ScanDriver *self = context;
	TakenChunk chunk = worker == 0 ? self->ahead : work_ahead_and_take(self, worker);
	for (; chunk.exists; chunk = work_ahead_and_take(self, worker))
		process_chunk(self, worker, chunk.ticket);
}

static Ticket first_ticket(const ScanDriver *self)
{
	return (Ticket){worker_pool_start_round(self->input->context->pool), 0};
}

static bool take_pending(ScanDriver *self)
{
	Input *input = self->input;
	return input->limits.rows && !is_stopped(input) && input->methods->take_pending(input->scan);
}

static void begin_pass(ScanDriver *self)
{
	assert(!self->is_in_pass);
	self->is_in_pass = true;
	self->is_over = self->failed = false;
	self->next_ticket = first_ticket(self);
	pacer_begin_pass(self->pacer);
	self->ahead = take(self, 0);
}

static void finish_pass(ScanDriver *self)
{
	Input *input = self->input;
	pacer_watch(self->pacer, true);
	for (; self->ahead.exists; self->ahead = take(self, 0)) {
		bool is_much =
			self->ahead.size > SMALL_CHUNK_SIZE || self->ahead.ticket.index >= MOST_CHUNKS_ALONE;
		if (is_much && input->limits.rows > RECORD_BATCH_ROWS) {
			thread_pool_run(input->context->pool->threads, work, self);
			break;
		}
		process_chunk(self, 0, self->ahead.ticket);
	}
	pacer_watch(self->pacer, false);
	if (self->failed && !is_exhausted(input))
		worker_pool_fail(input->context->pool, &self->failure);
	self->is_in_pass = false;
}

bool driver_find_work(ScanDriver *self)
{
	assert(self->input->is_open);
	if (take_pending(self))
		return true;
	begin_pass(self);
	return self->ahead.exists;
}

bool driver_run(ScanDriver *self, Error *error)
{
	Input *input = self->input;
	assert(input->is_open);
	if (!self->is_in_pass) {
		while (take_pending(self))
			process_chunk(self, 0, first_ticket(self));
		begin_pass(self);
	}
	finish_pass(self);
	while (!is_stopped(input) && pacer_end_pass(self->pacer)) {
		begin_pass(self);
		finish_pass(self);
	}
	bool is_over = is_exhausted(input) || input->context->halted;
	input->status = is_over ? INPUT_ENDED : input->methods->state(input->scan).status;
	return pipeline_flush(input->context->pipeline, error);
}

int64_t driver_latest_time(const ScanDriver *self)
{
	return column_typer_latest_time(self->typer);
}
