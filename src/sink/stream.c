/* Standard output, or any device or FIFO: what is written cannot be looked at or taken back. */
#include "sink/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "sink/sink.h"

typedef struct StreamSink {
	Sink sink;
	int descriptor;
	bool opened, owned;
	bool started;  /* a table has been written */
	Buffer header; /* the last one written */
	Buffer waiting;
} StreamSink;

void die_of_broken_pipe(void)
{
	sigset_t broken_pipe;
	sigemptyset(&broken_pipe);
	sigaddset(&broken_pipe, SIGPIPE);
	signal(SIGPIPE, SIG_DFL);
	pthread_sigmask(SIG_UNBLOCK, &broken_pipe, NULL);
	raise(SIGPIPE);
}

bool write_standard_output(Text bytes, Error *error)
{
	if (write_all(STDOUT_FILENO, bytes))
		return true;
	if (errno == EPIPE)
		die_of_broken_pipe();
	return fail_system(error, "cannot write to standard output");
}

static bool open_stream(StreamSink *stream, Error *error)
{
	Text address = text_of(stream->sink.address);
	if (text_is(address, "-") || text_is(address, "/dev/stdout")) {
		stream->descriptor = STDOUT_FILENO;
	} else if (text_is(address, "/dev/stderr")) {
		stream->descriptor = STDERR_FILENO;
	} else {
		stream->descriptor = open(address.bytes, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
		stream->owned = stream->descriptor >= 0;
	}
	stream->opened = stream->descriptor >= 0;
	return stream->opened || fail_system(error, "cannot write %s", address.bytes);
}

static bool send_bytes(const StreamSink *stream, Text bytes, Error *error)
{
	if (stream->descriptor == STDOUT_FILENO)
		return write_standard_output(bytes, error);
	return write_all(stream->descriptor, bytes) ||
	       fail_system(error, "cannot write %s", stream->sink.address);
}

static bool begin(Sink *sink, Error *error)
{
	StreamSink *stream = (StreamSink *)sink;
	const Delivery *delivery = sink->delivery;
	if (!stream->opened && !open_stream(stream, error))
		return false;
	if (delivery->effect == EFFECT_REPLACE ||
	    !text_equal(delivery->header, buffer_text(&stream->header))) {
		if (stream->started && strcmp(delivery->format, "json") != 0)
			buffer_add_byte(&stream->waiting, '\n');
		buffer_add(&stream->waiting, delivery->header);
		stream->header.size = 0;
		buffer_add(&stream->header, delivery->header);
	}
	stream->started |= delivery->header.size > 0 || delivery->effect == EFFECT_REPLACE;
	return true;
}

static bool flush(Sink *sink, Error *error)
{
	StreamSink *stream = (StreamSink *)sink;
	Text bytes = buffer_text(&stream->waiting);
	stream->waiting.size = 0;
	return send_bytes(stream, bytes, error);
}

static bool write_rows(Sink *sink, Text rows, Error *error)
{
	StreamSink *stream = (StreamSink *)sink;
	if (rows.size >= SINK_BUFFER_SIZE / 2)
		return flush(sink, error) && send_bytes(stream, rows, error);
	buffer_add(&stream->waiting, rows);
	return stream->waiting.size < SINK_BUFFER_SIZE || flush(sink, error);
}

static void close_sink(Sink *sink)
{
	StreamSink *stream = (StreamSink *)sink;
	if (stream->owned)
		close(stream->descriptor);
	buffer_free(&stream->header);
	buffer_free(&stream->waiting);
}

const SinkMethods stream_sink = {
	.name = "stream",
	.size = sizeof(StreamSink),
	.immediate = true,
	.begin = begin,
	.write = write_rows,
	.end = flush,
	.close = close_sink,
};
