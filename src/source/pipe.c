/* Standard input, a FIFO or a device. */
#include "source/feed.h"

#include <fcntl.h>
#include <unistd.h>

enum {
	PIPE_SIZE = 1 << 20 /* the most that Linux gives by default */
};

typedef struct Pipe {
	Source source;
	Feed *feed;
} Pipe;

static bool refresh(Source *source, Error *error)
{
	Pipe *pipe = (Pipe *)source;
	feed_catch_up(pipe->feed);
	return feed_meet(pipe->feed, error) && feed_report(pipe->feed, source, error);
}

static Take take(Source *source, Chunk *chunk, int64_t patience, Error *error)
{
	Pipe *pipe = (Pipe *)source;
	Take result = feed_take(pipe->feed, chunk, patience, error);
	return result != TAKE_FAILED && feed_report(pipe->feed, source, error) ? result : TAKE_FAILED;
}

static void stop(Source *source)
{
	feed_stop(((Pipe *)source)->feed);
	source->look_at = 0;
}

static void close_pipe(Source *source)
{
	feed_destroy(((Pipe *)source)->feed);
	free(source);
}

Source *pipe_open(const char *path, const SourceOptions *options, Error *error)
{
	static const SourceMethods methods = {
		.refresh = refresh, .take = take, .stop = stop, .close = close_pipe};
	const char *name = path ? path : STANDARD_INPUT_NAME;
	/* O_NONBLOCK, or opening a FIFO would wait for its writer. */
	int descriptor = path ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
	                      : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	if (descriptor < 0) {
		error_set_system(error, "cannot open %s", name);
		return NULL;
	}
	fcntl(descriptor, F_SETPIPE_SZ, PIPE_SIZE); /* only faster, so it may fail */
	Pipe *pipe = allocate(sizeof *pipe);
	pipe->feed = feed_create(descriptor, name, options);
	pipe->source = (Source){.methods = &methods,
	                        .name = pipe->feed->stream.name,
	                        .descriptor = descriptor,
	                        .look_at = TIME_MAX};
	return &pipe->source;
}
