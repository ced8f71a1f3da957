/* Streams and their chunks. */
#include "source/connector.h"

void tail_add(Buffer *tail, Text bytes)
{
	Text end = text_after(bytes, bytes.size - LESSER(bytes.size, TAIL_SIZE));
	size_t kept = LESSER(tail->size, TAIL_SIZE - end.size);
	buffer_drop_front(tail, tail->size - kept);
	buffer_add(tail, end);
}

void stream_consume(Stream *stream, Text bytes, uint64_t lines)
{
	stream->consumed += bytes.size;
	stream->lines += lines;
	tail_add(&stream->tail, bytes);
}

void stream_rewind(Stream *stream)
{
	buffer_free(&stream->pending);
	stream->pending_from = 0;
	stream->ended = stream->awaits_quiet = false;
}

void stream_free(Stream *stream)
{
	buffer_free(&stream->pending);
	buffer_free(&stream->tail);
	buffer_free(&stream->directives);
}

HeadStatus stream_detect_format(Stream *stream, const SourceOptions *options, Text head, bool whole,
                                size_t *preamble, Error *error)
{
	*preamble = 0;
	return options->detect_format(options->context, stream, head, whole, preamble, error);
}

void chunk_clear(Chunk *chunk)
{
	*chunk = (Chunk){.bytes = {.bytes = chunk->bytes.bytes, .capacity = chunk->bytes.capacity},
	                 .messages = chunk->messages,
	                 .message_capacity = chunk->message_capacity};
}

void chunk_free(Chunk *chunk)
{
	buffer_free(&chunk->bytes);
	free(chunk->messages);
	*chunk = (Chunk){0};
}

size_t whole_lines_size(Text text)
{
	const char *last = memrchr(text.bytes, '\n', text.size);
	if (!last)
		last = memrchr(text.bytes, '\r', text.size);
	return last ? (size_t)(last - text.bytes) + 1 : 0;
}

size_t leading_nul_count(Text text)
{
	size_t count = 0;
	while (count < text.size && text.bytes[count] == '\0')
		count++;
	return count;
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
