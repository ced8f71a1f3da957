#include "sink/sink.h"

#include <sys/stat.h>

#include "base/memory.h"

/* These name a descriptor, which is a stream even when a regular file is behind it. */
static bool names_descriptor(Text address)
{
	return text_is(address, "-") || text_starts_with(address, "/dev/std") ||
	       text_starts_with(address, "/dev/fd/") || text_starts_with(address, "/proc/self/fd/");
}

const SinkMethods *sink_choose(const char *address)
{
	Text text = text_of(address ? address : "-");
	if (!address || names_descriptor(text))
		return &stream_sink;
	if (text_starts_with(text, "sqlite:"))
		return &sqlite_sink;
	if (text_starts_with(text, "kafka://"))
		return &kafka_sink;
	if (text.size && text.bytes[text.size - 1] == '/')
		return &directory_sink;
	struct stat status;
	if (stat(address, &status) != 0 || S_ISREG(status.st_mode))
		return &file_sink;
	return S_ISDIR(status.st_mode) ? &directory_sink : &stream_sink;
}

Sink *sink_create(const SinkMethods *methods, const char *address, SinkOptions options)
{
	Sink *sink = allocate_zeroed(1, methods->size);
	*sink = (Sink){methods, address ? address : "-", options, NULL};
	return sink;
}

void sink_destroy(Sink *sink)
{
	if (sink)
		sink->methods->close(sink);
	free(sink);
}
