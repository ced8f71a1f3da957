/*
 * Carries an input's chunks through the operators. Workers take chunks in turn, which is all that
 * they do under the lock; reading, decoding and the stages run on every core.
 */
#include "engine/run.h"

/* A worker's buffer grew for a huge record; it need not stay so. */
enum {
	LARGEST_KEPT_CHUNK = 4 * CHUNK_SIZE
};

typedef struct Pump {
	Input *input;
	size_t tap;    /* the next to ask */
	Source *first; /* whose chunk worker 0 holds already, if any */
	Ticket first_ticket;
} Pump;

static bool is_spent(const Quota *quota)
{
	return quota->rows == 0 || quota->files == 0 || quota->bytes == 0;
}

/* Whether a --limit that its rows would reach has had all it takes. */
static bool is_exhausted(const Input *input)
{
	const Run *run = input->run;
	/* Files under a checkpoint are read to their end, so that the next run finds nothing new. */
	if (input->is_table ||
	    (run->checkpoint && !input->options.follow && !input->plan->traits.is_live))
		return false;
	for (size_t i = input->plan->stage; i < run->plan->stage_count; i++)
		if (run->operators[i]->exhausted)
			return true;
	return false;
}

static bool take_from(Input *input, Tap *tap, Chunk *chunk)
{
	Source *source = tap->source;
	Quota *quota = &input->quota;
	bool is_live = source->methods->stop;
	/* A source that never pauses must not keep a batch open for ever. */
	if (is_live && input->taken.index > 0 &&
	    (clock_steady() >= quota->deadline || signals_stopping()))
		return false;
	Error error;
	chunk_clear(chunk);
	switch (source->methods->take(source, chunk, quota->patience, &error)) {
	case TAKE_CHUNK:
		break;
	case TAKE_WAIT:
		tap->flow = FLOW_WAITING;
		return false;
	case TAKE_CAUGHT_UP:
		tap->flow = input->options.follow || tap->has_more || is_live || source->disturbed
		                ? FLOW_CAUGHT_UP
		                : FLOW_ENDED;
		return false;
	case TAKE_ENDED:
		tap->flow = FLOW_ENDED;
		return false;
	case TAKE_FAILED:
		run_fail(input->run, &error);
		return false;
	}
	uint64_t size = chunk->bytes.size + chunk->unfilled;
	quota->files -= chunk->ends_file;
	if (source->single_log)
		quota->bytes -= LESSER(size, quota->bytes);
	input->run->bytes_read += input->is_table ? 0 : size;
	return true;
}

/* Returns the source of the chunk that it took, or NULL. */
static Source *take(Pump *pump, Chunk *chunk, Ticket *ticket)
{
	Input *input = pump->input;
	Source *source = NULL;
	pthread_mutex_lock(&input->lock);
	while (!source && pump->tap < input->sources.count && !is_spent(&input->quota) &&
	       !input->run->failed && !input->run->halted && !is_exhausted(input)) {
		Tap *tap = &input->taps[pump->tap];
		if (tap->flow <= FLOW_WAITING && take_from(input, tap, chunk)) {
			source = tap->source;
			*ticket = input->taken;
			input->taken.index++;
		} else {
			pump->tap++;
		}
	}
	pthread_mutex_unlock(&input->lock);
	return source;
}

static void carry(Input *input, Source *source, unsigned worker, Ticket ticket)
{
	Run *run = input->run;
	Chunk *chunk = &input->hands[worker].chunk;
	Error error;
	if (source && chunk->unfilled && !source->methods->fill(source, chunk, &error)) {
		run_fail(run, &error);
		chunk->withdrawn = true;
	}
	Task *task = crew_start_task(&run->crew, worker, ticket);
	frame_chunk(input, task);
	Batch *batch = columns_make(input, task);
	if (input == run->inputs)
		operator_push(input->target, task, batch);
	else
		input->target->methods->push_right(input->target, task, batch);
	crew_end_task(&run->crew, task);
	if (chunk->bytes.capacity > LARGEST_KEPT_CHUNK)
		buffer_free(&chunk->bytes);
}

static void work(void *context, unsigned worker)
{
	Pump *pump = context;
	Input *input = pump->input;
	if (worker == 0 && pump->first)
		carry(input, pump->first, 0, pump->first_ticket);
	Ticket ticket;
	for (Source *source; (source = take(pump, &input->hands[worker].chunk, &ticket));)
		carry(input, source, worker, ticket);
}

/* A lookup file is read as part of beginning a batch. */
static bool begin(Input *input, Error *error)
{
	if (!input->is_table && !batch_begin(input->run, error))
		return false;
	input->run->reading = input;
	return true;
}

/* A stream whose pending bytes can be decoded with no more input, or NULL. */
static Stream *next_pending(Input *input)
{
	if (input->backlog.count)
		return input->backlog.items[0];
	for (size_t i = 0; i < input->stalled.count; i++) {
		Stream *stream = input->stalled.items[i];
		if (stream->flush_at <= clock_steady()) {
			stream->ended = true;
			return stream;
		}
	}
	return NULL;
}

static bool carry_pending(Input *input, Error *error)
{
	Chunk *chunk = &input->hands[0].chunk;
	Stream *stream;
	while (input->quota.rows && !input->run->failed && !input->run->halted &&
	       (stream = next_pending(input))) {
		if (!begin(input, error))
			return false;
		chunk_clear(chunk);
		chunk->stream = stream;
		chunk->offset = stream->consumed + stream_pending(stream).size;
		chunk->ends_stream = stream->ended;
		carry(input, NULL, 0, (Ticket){crew_start_run(&input->run->crew), 0});
	}
	return true;
}

/* Small chunks are carried by this thread alone: waking another would take longer. */
static bool carry_chunks(Input *input, Error *error)
{
	enum {
		ALONE_AT_MOST = 4
	};
	Crew *crew = &input->run->crew;
	Chunk *chunk = &input->hands[0].chunk;
	Pump pump = {.input = input};
	input->taken = (Ticket){crew_start_run(crew), 0};
	while ((pump.first = take(&pump, chunk, &pump.first_ticket))) {
		if (!begin(input, error))
			return false;
		bool is_large = chunk->bytes.size + chunk->unfilled > CHUNK_SIZE / 2;
		if ((is_large || pump.first_ticket.index >= ALONE_AT_MOST) &&
		    input->quota.rows > BATCH_ROWS) {
			pool_run(crew->pool, work, &pump);
			break;
		}
		carry(input, pump.first, 0, pump.first_ticket);
	}
	return true;
}

static Flow sum_up_flow(const Input *input)
{
	if (is_exhausted(input) || input->run->halted)
		return FLOW_ENDED;
	Flow flow = input->backlog.count ? FLOW_CUT : FLOW_ENDED;
	for (size_t i = 0; i < input->sources.count; i++) {
		const Tap *tap = &input->taps[i];
		bool is_cut = tap->flow <= FLOW_WAITING ? is_spent(&input->quota) : tap->has_more;
		flow = LESSER(flow, is_cut && tap->flow != FLOW_ENDED ? FLOW_CUT : tap->flow);
	}
	return flow;
}

bool input_pump(Input *input, Error *error)
{
	Run *run = input->run;
	bool pumped = carry_pending(input, error) && carry_chunks(input, error);
	run->reading = NULL;
	input->flow = sum_up_flow(input);
	if (pumped && run->failed)
		*error = run->failure;
	return pumped && !run->failed;
}
