/*
 * Where records begin. A chunk is cut at a line end, which is nearly always a record's end too, so
 * a worker decodes it at once on that guess. Then, in its turn, it checks that the chunk before
 * left nothing over. If it did (a quoted newline, half a line, a row limit), the guess is thrown
 * away and the two are decoded as one.
 */
#include "data/units.h"
#include "engine/run.h"

#define LONGEST_STALL SECOND

static void forget_rows(Reader *reader, Task *task)
{
	reader_clear(reader);
	problems_clear(&task->problems);
}

static void report_long_line(const Input *input, Task *task, Text line, uint32_t number)
{
	Buffer limit = {0};
	size_spell(&limit, input->query->read.max_record);
	Origin origin = {line.bytes, (uint32_t)text_excerpt(line).size, number};
	problem_add(&task->problems, PROBLEM_MALFORMED, &origin,
	            "the record is longer than %s; raise --max-record to read it",
	            buffer_string(&limit));
	buffer_free(&limit);
}

/* Returns how many bytes became rows, or were skipped as too long. */
static size_t decode(const Input *input, Task *task, Text text, uint64_t limit, bool *skipping)
{
	const Hand *hand = &input->hands[task->worker];
	Rows *rows = reader_rows(hand->reader);
	for (Text rest = text;; *skipping = true) {
		if (*skipping) {
			const char *end = rest.size ? memchr(rest.bytes, '\n', rest.size) : NULL;
			if (!end)
				return text.size;
			rest = text_after(rest, end + 1 - rest.bytes);
			rows->lines++;
			*skipping = false;
		}
		rest = text_after(rest, reader_decode(hand->reader, hand->chunk.stream->dialect, rest,
		                                      hand->chunk.ends_stream, limit, &task->problems));
		if (rest.size <= input->query->read.max_record || rows->count >= limit)
			return text.size - rest.size;
		report_long_line(input, task, rest, rows->lines);
	}
}

static void set_listed(StreamList *list, Stream *stream, bool listed)
{
	size_t at = 0;
	while (at < list->count && list->items[at] != stream)
		at++;
	if (listed && at == list->count) {
		RESERVE(list->items, list->capacity, at + 1);
		list->items[list->count++] = stream;
	} else if (!listed && at < list->count) {
		list->count--;
		memmove(&list->items[at], &list->items[at + 1], (list->count - at) * sizeof *list->items);
	}
}

/*
 * On a live stream, whole lines may wait on something that never comes: the start of the next
 * --multiline record, or the partner of a stray quote. One line is left to wait for its quote.
 */
static void watch_for_stall(Input *input, Stream *stream, bool moved)
{
	const Dialect *dialect = stream->dialect;
	bool is_multiline = input->query->read.multiline;
	bool has_quotes = dialect->format == INPUT_CSV || dialect->format == INPUT_TSV;
	Text held = stream_pending(stream);
	bool stalls = !stream->modified && input->quota.rows &&
	              !query_ignores_timing(input->run->query) && held.size &&
	              held.bytes[held.size - 1] == '\n' &&
	              (is_multiline || (has_quotes && memchr(held.bytes, '\n', held.size - 1)));
	if (!stalls)
		stream->flush_at = 0;
	else if (is_multiline || moved || !stream->flush_at)
		stream->flush_at = clock_steady() + LONGEST_STALL;
	set_listed(&input->stalled, stream, stalls);
}

static void set_pending(Stream *stream, Text text)
{
	stream->pending.size = stream->pending_from = 0;
	if (text.size)
		buffer_add(&stream->pending, text);
}

/* Decodes the chunk after its stream's pending bytes, and returns what was used of the two. */
static Text decode_joined(Input *input, Task *task, Chunk *chunk, uint64_t limit)
{
	Stream *stream = chunk->stream;
	bool has_bytes = chunk->bytes.size > 0;
	if (has_bytes) {
		buffer_drop_front(&stream->pending, stream->pending_from);
		stream->pending_from = 0;
		buffer_add(&stream->pending, buffer_text(&chunk->bytes));
	}
	Text text = stream_pending(stream);
	size_t used = limit && text.size ? decode(input, task, text, limit, &stream->skipping) : 0;
	if (used && task->ticket.index + has_bytes > 0) {
		/* The next chunk will add to `pending` while these rows still point into it. */
		Buffer taken = stream->pending;
		stream->pending = chunk->bytes;
		chunk->bytes = taken;
		set_pending(stream, text_after(text, used));
	} else {
		stream->pending_from += used;
	}
	return (Text){text.bytes, used};
}

/* Under --strict, no row after the first malformed one goes on. */
static void halt_at_bad_row(Run *run, Rows *rows, const Problems *problems)
{
	for (size_t i = 0; i < problems->count; i++) {
		if (problems->items[i].kind != PROBLEM_MALFORMED)
			continue;
		while (rows->count && rows->origins[rows->count - 1].raw > problems->items[i].origin.raw)
			rows->count--;
		run->halted = true;
	}
}

static void settle(Input *input, Task *task, size_t guessed, bool guess_skips)
{
	Hand *hand = &input->hands[task->worker];
	Chunk *chunk = &hand->chunk;
	Stream *stream = chunk->stream;
	Rows *rows = reader_rows(hand->reader);
	size_t pending = stream_pending(stream).size;
	if (chunk->withdrawn || chunk->offset != stream->consumed + pending || input->run->halted) {
		forget_rows(hand->reader, task);
		return;
	}
	input_check_header(input, stream);
	stream->ended = chunk->ends_stream;
	task->first_line = stream->lines + 1;

	uint64_t limit = input->quota.rows;
	Text used = {buffer_text(&chunk->bytes).bytes, guessed};
	if (pending == 0 && !stream->skipping && rows->count <= limit && limit > 0) {
		stream->skipping = guess_skips;
		set_pending(stream, text_after(buffer_text(&chunk->bytes), guessed));
	} else {
		forget_rows(hand->reader, task);
		used = decode_joined(input, task, chunk, limit);
	}
	stream_consume(stream, used, rows->lines);
	input->quota.rows -= rows->count;
	set_listed(&input->backlog, stream, input->quota.rows == 0 && stream_pending(stream).size > 0);
	watch_for_stall(input, stream, used.size > 0);
}

static void decode_messages(const Hand *hand, Task *task)
{
	const Chunk *chunk = &hand->chunk;
	for (size_t i = 0; i < chunk->message_count; i++) {
		const Message *message = &chunk->messages[i];
		Text value = {buffer_text(&chunk->bytes).bytes + message->value_at, message->value_size};
		reader_decode(hand->reader, chunk->stream->dialect, value, true, SIZE_MAX, &task->problems);
	}
}

void frame_chunk(Input *input, Task *task)
{
	Hand *hand = &input->hands[task->worker];
	const Chunk *chunk = &hand->chunk;
	Rows *rows = reader_rows(hand->reader);
	uint64_t limit = input->quota.rows;
	size_t guessed = 0;
	bool guess_skips = false;
	reader_clear(hand->reader);
	task->stream_name = chunk->stream->name;
	if (chunk->message_count)
		decode_messages(hand, task);
	else if (chunk->bytes.size && limit && !chunk->withdrawn)
		guessed = decode(input, task, buffer_text(&chunk->bytes), limit, &guess_skips);

	gate_enter(&input->framing, task->ticket);
	if (chunk->message_count == 0)
		settle(input, task, guessed, guess_skips);
	if (input->run->query->strict)
		halt_at_bad_row(input->run, rows, &task->problems);
	input->rows += rows->count;
	gate_leave(&input->framing, task->ticket);
}

const Message *chunk_message_at(const Chunk *chunk, const char *raw)
{
	size_t low = 0, high = chunk->message_count;
	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;
		if (chunk->bytes.bytes + chunk->messages[middle].value_at <= raw)
			low = middle;
		else
			high = middle;
	}
	return &chunk->messages[low];
}
