#include "source/feed.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define HEAD_SILENCE (50 * MILLISECOND)
#define LONGEST_HEAD_WAIT (500 * MILLISECOND) /* for a trickle that is never silent */

enum {
	READ_SIZE = 64 << 10,
	LONGEST_FAREWELL = 16 << 20,
};

typedef enum Arrival {
	ARRIVAL_SOME, /* the feed moved on, though perhaps with no text to show */
	ARRIVAL_NONE,
	ARRIVAL_FAILED,
} Arrival;

static ssize_t read_bytes(int descriptor, Buffer *out, size_t size)
{
	ssize_t got = read(descriptor, buffer_reserve(out, size), size);
	out->size += (size_t)GREATER(got, 0);
	return got;
}

Feed *feed_create(int descriptor, const char *name, const SourceOptions *options)
{
	Feed *feed = allocate(sizeof *feed);
	*feed = (Feed){.stream.name = copy_string(name),
	               .options = options,
	               .descriptor = descriptor,
	               .read = read_bytes,
	               .meet_at = TIME_MAX,
	               .head_size = HEAD_SIZE};
	return feed;
}

void feed_destroy(Feed *feed)
{
	if (!feed)
		return;
	if (feed->descriptor >= 0)
		close(feed->descriptor);
	decoder_destroy(feed->decoder);
	buffer_free(&feed->held);
	free((char *)feed->stream.name);
	stream_free(&feed->stream);
	free(feed);
}

/* Asks first, since O_NONBLOCK on standard input would upset whoever shares it. */
static bool is_readable(int descriptor, int64_t wait)
{
	struct pollfd request = {.fd = descriptor, .events = POLLIN};
	struct timespec limit = {wait / SECOND, wait % SECOND * 1000};
	return ppoll(&request, 1, &limit, NULL) > 0;
}

/* A stop takes what had arrived, then single bytes, so as to end with a line if it can. */
static size_t ration_last_read(Feed *feed, size_t size)
{
	if (feed->last_bytes)
		return LESSER(size, feed->last_bytes);
	if (!feed->is_inside_line || !feed->grace || feed->decoder)
		return 0;
	feed->grace--;
	return 1;
}

static Arrival read_raw(Feed *feed, Buffer *out, size_t size, int64_t wait)
{
	if (feed->is_stopping) {
		size = ration_last_read(feed, size);
		feed->is_closed = !size || !is_readable(feed->descriptor, 0);
		if (feed->is_closed)
			return ARRIVAL_SOME;
	} else if (!is_readable(feed->descriptor, wait)) {
		return ARRIVAL_NONE;
	}
	ssize_t got = feed->read(feed->descriptor, out, size);
	if (got < 0 && (errno == EINTR || errno == EAGAIN))
		return ARRIVAL_NONE;
	if (got > 0) {
		feed->is_inside_line = out->bytes[out->size - 1] != '\n';
		feed->last_bytes -= LESSER(feed->last_bytes, (size_t)got);
	} else {
		feed->is_closed = true;
		feed->read_errno = got < 0 ? errno : 0;
	}
	return ARRIVAL_SOME;
}

static bool has_undecoded(const Feed *feed)
{
	return feed->decoder && !decoder_is_hungry(feed->decoder);
}

static bool is_drained(const Feed *feed)
{
	return feed->is_closed && !has_undecoded(feed);
}

static Arrival receive(Feed *feed, Buffer *out, size_t size, int64_t wait, Error *error)
{
	if (is_drained(feed))
		return ARRIVAL_NONE;
	if (!feed->decoder)
		return read_raw(feed, out, size, wait);
	if (has_undecoded(feed))
		return decoder_run(feed->decoder, out, error) ? ARRIVAL_SOME : ARRIVAL_FAILED;
	Arrival arrival = read_raw(feed, decoder_input(feed->decoder), READ_SIZE, wait);
	bool has_ended = feed->is_closed && !feed->is_stopping;
	return !has_ended || decoder_finish(feed->decoder, out, error) ? arrival : ARRIVAL_FAILED;
}

/* Once the first bytes say how the rest is packed, they go back through a decoder. */
static bool choose_decoder(Feed *feed, Error *error)
{
	if (feed->compression == COMPRESSION_UNKNOWN)
		feed->compression = compression_of(buffer_text(&feed->held));
	if (feed->compression == COMPRESSION_UNKNOWN && feed->is_closed)
		feed->compression = COMPRESSION_NONE;
	const char *encoding = feed->options->encoding;
	if (feed->decoder || feed->compression == COMPRESSION_UNKNOWN ||
	    (feed->compression == COMPRESSION_NONE && !encoding))
		return true;
	feed->decoder =
		decoder_create(feed->compression, encoding, feed->stream.name, feed->options->log, error);
	if (!feed->decoder)
		return false;
	buffer_add(decoder_input(feed->decoder), buffer_text(&feed->held));
	feed->held.size = 0;
	return true;
}

static bool gather_head(Feed *feed, Error *error)
{
	Buffer *held = &feed->held;
	/* Counted, so that an endless run of NULs cannot hold everyone up. */
	for (int reads = 0; reads < 16 && held->size < feed->head_size; reads++) {
		Arrival arrival =
			receive(feed, held, LESSER(feed->head_size - held->size, READ_SIZE), 0, error);
		if (arrival == ARRIVAL_FAILED || !choose_decoder(feed, error))
			return false;
		if (arrival == ARRIVAL_NONE)
			break;
		buffer_drop_front(held, leading_nul_count(buffer_text(held)));
		int64_t now = clock_steady();
		if (!feed->began_at)
			feed->began_at = now;
		feed->meet_at = LESSER(now + HEAD_SILENCE, feed->began_at + LONGEST_HEAD_WAIT);
	}
	return true;
}

void feed_catch_up(Feed *feed)
{
	feed->consumed = feed->stream.consumed;
}

bool feed_meet(Feed *feed, Error *error)
{
	if (feed->is_met || feed->is_finished)
		return true;
	if (!gather_head(feed, error))
		return false;
	Text head = buffer_text(&feed->held);
	if (is_drained(feed) && !head.size) {
		feed->is_finished = true;
		return true;
	}
	bool whole = is_drained(feed), is_full = head.size >= feed->head_size;
	if (!whole && !is_full && clock_steady() < feed->meet_at)
		return true;
	feed->meet_at = TIME_MAX;
	if (!head.size || feed->compression == COMPRESSION_UNKNOWN)
		return true;
	size_t preamble;
	Meeting meeting = stream_meet(&feed->stream, feed->options, head, whole, &preamble, error);
	feed->is_met = meeting == MEETING_DONE;
	if (feed->is_met)
		buffer_drop_front(&feed->held, preamble);
	else if (is_full)
		feed->head_size = 2 * head.size;
	return meeting != MEETING_FAILED;
}

static bool fill_chunk(Feed *feed, Buffer *bytes, int64_t patience, Error *error)
{
	int64_t deadline = clock_steady() + patience;
	while (bytes->size < CHUNK_SIZE) {
		size_t before = bytes->size;
		int64_t wait = patience && before ? deadline - clock_steady() : 0;
		Arrival arrival = receive(feed, bytes, CHUNK_SIZE - before, GREATER(wait, 0), error);
		if (arrival != ARRIVAL_SOME)
			return arrival != ARRIVAL_FAILED;
		if (!patience && !feed->decoder && bytes->size > before)
			break;
	}
	return true;
}

Take feed_take(Feed *feed, Chunk *chunk, int64_t patience, Error *error)
{
	if (!feed_meet(feed, error))
		return TAKE_FAILED;
	if (feed->is_finished || !feed->is_met)
		return feed->is_finished ? TAKE_ENDED : TAKE_WAIT;
	Buffer *bytes = &chunk->bytes;
	buffer_add(bytes, buffer_text(&feed->held));
	feed->held.size = 0;
	if (!fill_chunk(feed, bytes, patience, error))
		return TAKE_FAILED;
	feed->is_finished = chunk->ends_stream = is_drained(feed);
	if (!bytes->size && !feed->is_finished)
		return TAKE_WAIT;
	/* With no record left to end, an empty chunk would only cause an empty batch. */
	if (!bytes->size && feed->consumed == feed->offset)
		return TAKE_ENDED;
	/* Behind a full chunk, the rest of its last line has most likely arrived. */
	size_t lines = bytes->size >= CHUNK_SIZE ? whole_lines_size(buffer_text(bytes)) : 0;
	if (lines && !feed->is_finished) {
		buffer_add(&feed->held, text_after(buffer_text(bytes), lines));
		bytes->size = lines;
	} else {
		buffer_free(&feed->held);
	}
	chunk->stream = &feed->stream;
	chunk->offset = feed->offset;
	feed->offset += bytes->size;
	return TAKE_CHUNK;
}

void feed_stop(Feed *feed)
{
	if (feed->is_stopping || feed->is_closed)
		return;
	int arrived;
	bool is_known = ioctl(feed->descriptor, FIONREAD, &arrived) == 0;
	feed->last_bytes = is_known ? (size_t)arrived : LONGEST_FAREWELL;
	feed->grace = READ_SIZE;
	feed->is_stopping = true;
}

int64_t feed_due(const Feed *feed)
{
	if (feed->is_finished)
		return TIME_MAX;
	bool has_work = feed->is_closed || feed->is_stopping || has_undecoded(feed) ||
	                (feed->is_met && feed->held.size);
	return has_work ? 0 : feed->meet_at;
}

bool feed_is_spent(const Feed *feed)
{
	return feed->is_finished && !stream_pending(&feed->stream).size;
}

bool feed_report(const Feed *feed, Source *source, Error *error)
{
	source->descriptor = feed->is_closed ? -1 : feed->descriptor;
	source->look_at = feed_due(feed);
	source->ended = feed->is_finished || (feed->is_closed && feed->is_met);
	errno = feed->read_errno;
	return !errno || fail_system(error, "cannot read %s", feed->stream.name);
}
