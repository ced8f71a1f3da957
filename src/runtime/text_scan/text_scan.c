/*
 * The methods of the text scan. An input has a source for all its files, and one for each pipe,
 * socket or Kafka address. A pass takes chunks from the first source until that has no more, and
 * then from the next. detect.c finds each stream's format, and frame.c decodes the chunks.
 */
#include "runtime/text_scan/text_scan.h"

#include <assert.h>

#include "runtime/input/columns.h"
#include "runtime/interrupt.h"
#include "runtime/text_scan/private.h"

static int64_t first_time(void *context, Stream *stream, Text head, bool is_all);

/* A worker's buffer that has grown past this, for a huge record, is freed after use. */
enum {
	LARGEST_KEPT_CHUNK = 4 * CHUNK_SIZE
};

static void destroy(void *scan);

static void *create(Input *input, const Plan *outline, Error *error)
{
	const ScanContext *context = input->context;
	const Query *query = context->query;
	Dialects *dialects = dialects_create(&input->query->read, error);
	if (!dialects)
		return NULL;
	TextScan *self = allocate_zeroed(1, sizeof *self);
	self->input = input;
	self->dialects = dialects;
	self->detector.name_reader = log_reader_create_for_names(dialects);
	self->options = (SourceOptions){
		.follow = input->follows,
		.durable = context->durable && !input->is_table,
		.drain = query->drain,
		.identity_by_name = input->query->identity == IDENTITY_NAME,
		.settle = query->settle,
		.encoding = input->query->encoding,
		.is_syslog = input->query->read.format == FORMAT_SYSLOG,
		.kafka_from_latest = query->kafka_from_latest,
		.kafka_options = query->kafka_options.items,
		.kafka_option_count = query->kafka_options.count,
		.own_paths = context->own_paths.items,
		.own_path_count = context->own_paths.count,
		.log = context->log,
		.threads = context->pool->thread_count,
		.detect_format = detect_format,
		.choose_part = input_query_has_range(input->query) ? choose_part : NULL,
		.context = self,
	};
	text_scan_set_split_options(self);
	self->options.first_time = first_time;
	pthread_mutex_init(&self->framer.directives_lock, NULL);
	if (detector_init(self, outline, error))
		return self;
	destroy(self);
	return NULL;
}

static void destroy(void *scan)
{
	TextScan *self = scan;
	assert(!self->states);
	for (unsigned worker = 0; self->workers && worker < self->input->context->pool->size;
	     worker++) {
		TextWorker *own = &self->workers[worker];
		chunk_free(&own->chunk);
		buffer_free(&own->guessed_directives);
		for (size_t i = 0; i < own->reader_count; i++)
			log_reader_destroy(own->readers[i].reader);
		free(own->readers);
	}
	log_reader_destroy(self->detector.name_reader);
	dialects_destroy(self->dialects);
	catalog_free(&self->detector.catalog);
	pthread_mutex_destroy(&self->framer.directives_lock);
	free(self->framer.held_back.items);
	free(self->framer.stalled.items);
	free(self);
}

static bool open_sources(void *scan, const json_t *positions, Error *error)
{
	TextScan *self = scan;
	Strings addresses = self->input->query->sources;
	if (!sources_open(&self->sources, addresses.items, addresses.count, &self->options, positions,
	                  error))
		return false;
	self->states = allocate_zeroed(self->sources.count, sizeof(SourceState));
	for (size_t i = 0; i < self->sources.count; i++)
		self->states[i] =
			(SourceState){.source = self->sources.items[i], .status = INPUT_CAUGHT_UP};
	return true;
}

static void close_sources(void *scan)
{
	TextScan *self = scan;
	sources_close(&self->sources);
	free(self->states);
	self->states = NULL;
	self->framer.held_back.count = self->framer.stalled.count = 0;
}

static LogReader *create_reader(const TextScan *self, const char *time_field)
{
	const InputPlan *plan = self->input->plan;
	WantedField *wanted = allocate_zeroed(plan->field_count + 1, sizeof *wanted);
	for (size_t i = 0; i < plan->field_count; i++)
		wanted[i] = (WantedField){plan->fields[i].name, plan->fields[i].type == TYPE_STRING};
	wanted[plan->field_count].name = time_field;
	LogReader *reader =
		log_reader_create(self->dialects, wanted, plan->field_count + (time_field != NULL),
	                      self->input->context->plan->zone);
	free(wanted);
	return reader;
}

static bool are_same_name(const char *a, const char *b)
{
	return a == b || (a && b && strcmp(a, b) == 0);
}

/* There are few names that an event time can have, so a worker keeps a reader for each. */
static LogReader *choose_reader(const TextScan *self, TextWorker *worker, const char *time_field)
{
	size_t i = 0;
	while (i < worker->reader_count && !are_same_name(worker->readers[i].time_field, time_field))
		i++;
	if (i == worker->reader_count) {
		RESERVE(worker->readers, worker->reader_capacity, i + 1);
		worker->readers[worker->reader_count++] =
			(FieldReader){time_field, create_reader(self, time_field)};
	}
	return worker->readers[i].reader;
}

static void attach(void *scan)
{
	TextScan *self = scan;
	Input *input = self->input;
	const InputPlan *plan = input->plan;
	self->options.kafka_headers = plan->provenance[PROVENANCE_HEADERS] != NO_SLOT;
	detector_attach(self);
	unsigned worker_count = input->context->pool->size;
	self->workers = arena_zeroed(&input->arena, worker_count * sizeof(TextWorker));
}

/* Between passes */

static bool is_live(const SourceState *state)
{
	return state->source->kind->is_live && state->status != INPUT_ENDED;
}

static bool poll_sources(void *scan, PollReason reason, Error *error)
{
	TextScan *self = scan;
	/* A poll may free streams, so none is made while one of them has whole records pending. */
	for (size_t i = 0; i < self->sources.count && self->framer.held_back.count == 0; i++) {
		SourceState *state = &self->states[i];
		if (reason == POLL_FOR_FIELDS)
			state->status = INPUT_CAUGHT_UP;
		/* A source that is not live first gives all that its last poll found. */
		if (!is_live(state) && (reason == POLL_LIVE || state->status != INPUT_CAUGHT_UP))
			continue;
		if (!state->has_more)
			state->polled_at = clock_now();
		if (!state->has_more && !state->source->kind->poll(state->source, error))
			return false;
		state->status = INPUT_OPEN;
	}
	for (size_t i = 0; reason == POLL_FOR_BATCH && i < self->sources.count; i++) {
		SourceState *state = &self->states[i];
		const SourceKind *kind = state->source->kind;
		if (state->status == INPUT_OPEN && kind->counts_rows)
			state->has_more = kind->limit_rows(state->source, self->input->limits.rows);
	}
	return true;
}

static void stop(void *scan)
{
	TextScan *self = scan;
	for (size_t i = 0; i < self->sources.count; i++) {
		SourceState *state = &self->states[i];
		if (is_live(state))
			state->source->kind->stop(state->source);
		else
			state->status = INPUT_ENDED;
	}
	/* Records held back from a file can be read by a later run. Those from a pipe cannot. */
	if (!self->input->plan->traits.is_live)
		self->framer.held_back.count = 0;
}

static ScanState scan_state(const void *scan)
{
	const TextScan *self = scan;
	const Input *input = self->input;
	ScanState all = {.status = self->framer.held_back.count ? INPUT_CUT : INPUT_ENDED};
	for (size_t i = 0; i < self->sources.count; i++) {
		const SourceState *state = &self->states[i];
		const Source *source = state->source;
		bool is_cut = state->status <= INPUT_WAITING
		                  ? batch_limits_are_spent(&input->limits)
		                  : state->has_more && state->status != INPUT_ENDED;
		all.status = LESSER(all.status, is_cut ? INPUT_CUT : state->status);
		all.is_live |= is_live(state);
		all.owes_rows |= state->status == INPUT_WAITING && !source->kind->is_live;
		all.may_show_fields |=
			!input->has_sent_data && !source->ended && (source->kind->is_live || input->follows);
		all.has_moved |= source->moved;
	}
	return all;
}

static void watch_sources(const void *scan, bool only_waiting, Watch *watch)
{
	const TextScan *self = scan;
	for (size_t i = 0; i < self->framer.stalled.count; i++)
		watch->poll_at = LESSER(watch->poll_at, self->framer.stalled.items[i]->flush_at);
	for (size_t i = 0; i < self->sources.count; i++) {
		const SourceState *state = &self->states[i];
		if (only_waiting ? state->status == INPUT_WAITING : state->status != INPUT_ENDED)
			watch_add(watch, state->source->descriptor, state->source->poll_at);
	}
}

static bool verify(void *scan, Error *error)
{
	const SourceList *sources = &((TextScan *)scan)->sources;
	for (size_t i = 0; i < sources->count; i++)
		if (sources->items[i]->kind->verify &&
		    !sources->items[i]->kind->verify(sources->items[i], error))
			return false;
	return true;
}

static void save(void *scan, json_t *positions)
{
	TextScan *self = scan;
	for (size_t i = 0; i < self->sources.count; i++) {
		Source *source = self->sources.items[i];
		if (source->kind->can_resume)
			json_object_set_new_nocheck(positions, source->name, source->kind->save(source));
	}
}

static bool has_seen_field(const void *scan, size_t field)
{
	const TextScan *self = scan;
	for (unsigned worker = 0; worker < self->input->context->pool->size; worker++)
		for (size_t i = 0; i < self->workers[worker].reader_count; i++)
			if (log_reader_has_seen(self->workers[worker].readers[i].reader, field))
				return true;
	return false;
}

/* A stream whose pending bytes can be decoded with no more input, or NULL. */
static Stream *next_pending(const Framer *framer)
{
	if (framer->held_back.count)
		return framer->held_back.items[0];
	for (size_t i = 0; i < framer->stalled.count; i++) {
		Stream *stream = framer->stalled.items[i];
		if (stream->flush_at <= clock_steady()) {
			stream->ended = true;
			return stream;
		}
	}
	return NULL;
}

static bool take_pending(void *scan)
{
	TextScan *self = scan;
	Stream *stream = next_pending(&self->framer);
	if (!stream)
		return false;
	Chunk *chunk = &self->workers[0].chunk;
	self->workers[0].source = NULL;
	chunk_clear(chunk);
	chunk->stream = stream;
	chunk->offset = stream->consumed + stream_pending(stream).size;
	chunk->ends_stream = stream->ended;
	return true;
}

/* During a pass */

static ScanTake take_from(TextScan *self, SourceState *state, Chunk *chunk, Error *error)
{
	Source *source = state->source;
	chunk_clear(chunk);
	switch (source->kind->take(source, chunk, self->input->limits.patience, error)) {
	case TAKE_CHUNK:
		return SCAN_TOOK_CHUNK;
	case TAKE_FAILED:
		return SCAN_FAILED;
	case TAKE_WAIT:
		state->status = INPUT_WAITING;
		break;
	case TAKE_CAUGHT_UP:
		state->status =
			self->input->follows || state->has_more || source->kind->is_live || source->disturbed
				? INPUT_CAUGHT_UP
				: INPUT_ENDED;
		break;
	case TAKE_ENDED:
		state->status = INPUT_ENDED;
		break;
	}
	return SCAN_TOOK_NOTHING;
}

static ScanTake take(void *scan, unsigned worker, bool is_first, uint64_t *size, Error *error)
{
	TextScan *self = scan;
	BatchLimits *limits = &self->input->limits;
	Chunk *chunk = &self->workers[worker].chunk;
	size_t count = self->sources.count;
	if (is_first)
		self->sources_left = count;
	for (; self->sources_left; self->sources_left--) {
		SourceState *state =
			&self->states[(self->first_source + count - self->sources_left) % count];
		if (state->status > INPUT_WAITING || (limits->only_live && !is_live(state)))
			continue;
		/* A live source that never pauses must not keep a micro-batch open for ever. */
		if (is_live(state) && !is_first &&
		    (clock_steady() >= limits->deadline || interrupt_is_stopping()))
			continue;
		ScanTake result = take_from(self, state, chunk, error);
		if (result == SCAN_TOOK_NOTHING)
			continue;
		if (result == SCAN_FAILED)
			return result;
		self->workers[worker].source = state->source;
		*size = chunk->bytes.size + chunk->unfilled;
		limits->files -= chunk->ends_file;
		if (state->source->single_log)
			limits->bytes -= LESSER(*size, limits->bytes);
		return result;
	}
	return SCAN_TOOK_NOTHING;
}

static void work_ahead(void *scan, const atomic_bool *is_over)
{
	const SourceList *sources = &((TextScan *)scan)->sources;
	for (size_t i = 0; i < sources->count; i++)
		if (sources->items[i]->kind->work_ahead)
			sources->items[i]->kind->work_ahead(sources->items[i], is_over);
}

/* Gives the worker the reader that its chunk's stream needs. */
static LogReader *prepare_reader(const TextScan *self, TextWorker *worker)
{
	const Dialect *dialect = worker->chunk.stream->dialect;
	LogReader *reader = choose_reader(self, worker, time_field_unplanned(self, dialect));
	worker->reader = log_reader_prepare(reader, dialect);
	return reader;
}

/* In a table or in JSON, a time of day is likely to have its date in another field. */
static const char *log_time_field(const Dialect *dialect)
{
	return dialect && !dialect->open && !input_format_is_table(dialect->format)
	           ? dialect->time_field
	           : NULL;
}

/* Makes a batch of the rows that the task's worker has decoded with that reader. */
static ScanBatch make_batch(const TextScan *self, Task *task, LogReader *reader)
{
	const Input *input = self->input;
	const TextWorker *worker = &self->workers[task->worker];
	Stream *stream = worker->chunk.stream;
	const char *time_field = time_field_unplanned(self, stream->dialect);
	const Value *const *columns = log_reader_columns(reader, &task->arena, &task->errors);
	const Rows *rows = reader_rows(worker->reader);
	RecordBatch *batch =
		record_batch_create(&task->arena, input->context->plan->slot_count, rows->count);
	batch->origins = rows->origins;
	for (size_t i = 0; i < input->plan->field_count; i++)
		batch->columns[input->plan->fields[i].slot] = columns[i];
	provenance_add(self, task, batch);
	ScanBatch read = {
		.batch = batch,
		.modified = stream->modified,
		.last_yearless = &stream->last_time,
		.local_order = worker->chunk.message_count ? NULL : &stream->local_order,
		.log_time = log_time_field(stream->dialect),
		.time_field = time_field,
		.times = time_field ? columns[input->plan->field_count] : NULL,
	};
	if (self->options.has_watermark)
		text_scan_add_spans(self, task, &read);
	return read;
}

static ScanBatch read_chunk(void *scan, Task *task)
{
	TextScan *self = scan;
	TextWorker *worker = &self->workers[task->worker];
	Chunk *chunk = &worker->chunk;
	Error error;
	if (chunk->unfilled && !worker->source->kind->fill(worker->source, chunk, &error)) {
		worker_pool_fail(self->input->context->pool, &error);
		chunk->withdrawn = true;
	}
	task->split.number = chunk->stream->number;
	LogReader *reader = prepare_reader(self, worker);
	frame_chunk(self, task);
	return make_batch(self, task, reader);
}

/* The rows and their errors are thrown away, as they will be read again. Worker 0 is not busy. */
static int64_t first_time(void *context, Stream *stream, Text head, bool is_all)
{
	TextScan *self = context;
	Task task;
	columns_start_peek(self->input, &task);
	TextWorker *worker = &self->workers[0];
	chunk_clear(&worker->chunk);
	worker->chunk.stream = stream;
	worker->first_line = stream->lines + 1;
	LogReader *reader = prepare_reader(self, worker);
	reader_clear(worker->reader);
	Rows *rows = reader_rows(worker->reader);
	rows->skipping = stream->skipping;
	rows->directives.size = 0;
	buffer_add(&rows->directives, buffer_text(&stream->directives));
	reader_decode(worker->reader, stream->dialect, head, is_all, SIZE_MAX, &task.errors);
	int64_t time = columns_earliest_time(self->input, &task, make_batch(self, &task, reader));
	rows->skipping = false;
	rows->directives.size = 0;
	columns_end_peek(&task);
	return time;
}

static RowLocation locate(const void *scan, const Task *task, const Origin *origin)
{
	const TextWorker *worker = &((const TextScan *)scan)->workers[task->worker];
	RowLocation location = {.name = worker->chunk.stream->name,
	                        .line = line_number(worker, origin)};
	if (worker->chunk.message_count) {
		const Message *message = chunk_message_at(&worker->chunk, origin->raw);
		location.topic = message->topic;
		location.partition = message->partition;
		location.offset = message->offset;
		location.is_tombstone = !origin->size && message->is_tombstone;
	}
	return location;
}

static const Value *sample(const void *scan, Task *task, const char *field, size_t *count)
{
	const TextScan *self = scan;
	const Chunk *chunk = &self->workers[task->worker].chunk;
	bool has_whole_file =
		chunk->offset == 0 && chunk->ends_file && !self->input->context->query->batch_rows;
	Buffer lines = {0};
	if (chunk->stream->sample && !has_whole_file)
		chunk->stream->sample(chunk->stream, &lines);
	if (lines.size == 0) {
		buffer_free(&lines);
		return NULL;
	}
	LogReader *reader = log_reader_create(self->dialects, &(WantedField){.name = field}, 1,
	                                      self->input->context->plan->zone);
	RowErrors ignored = {0};
	const Value *column = log_reader_read(reader, chunk->stream->dialect, buffer_text(&lines), true,
	                                      SIZE_MAX, count, &ignored)[0];
	Value *values = ARENA_ARRAY(&task->arena, Value, *count + 1);
	for (size_t row = 0; row < *count; row++)
		values[row] = value_copy(&task->arena, column[row]);
	row_errors_free(&ignored);
	log_reader_destroy(reader);
	buffer_free(&lines);
	return values;
}

static void release(void *scan, unsigned worker)
{
	Buffer *bytes = &((TextScan *)scan)->workers[worker].chunk.bytes;
	if (bytes->capacity > LARGEST_KEPT_CHUNK)
		buffer_free(bytes);
}

static uint64_t bytes_expected(const void *scan)
{
	const TextScan *self = scan;
	uint64_t bytes = 0;
	for (size_t i = 0; i < self->sources.count; i++)
		bytes += self->sources.items[i]->bytes_expected;
	return bytes;
}

const ScanMethods text_scan_methods = {
	.create = create,
	.destroy = destroy,
	.open = open_sources,
	.close = close_sources,
	.attach = attach,
	.poll = poll_sources,
	.stop = stop,
	.state = scan_state,
	.watch = watch_sources,
	.verify = verify,
	.save = save,
	.has_seen_field = has_seen_field,
	.take_pending = take_pending,
	.list_splits = text_scan_list_splits,
	.take = take,
	.take_split = text_scan_take_split,
	.work_ahead = work_ahead,
	.read = read_chunk,
	.locate = locate,
	.sample = sample,
	.release = release,
	.bytes_expected = bytes_expected,
};
