/* Streams and their chunks. */
#include "source/connector.h"

void stream_consume(Stream *stream, Text bytes, uint64_t lines)
{
	stream->consumed += bytes.size;
	stream->lines += lines;
	Text end = text_after(bytes, bytes.size - LESSER(bytes.size, TAIL_SIZE));
	size_t kept = LESSER(stream->tail.size, TAIL_SIZE - end.size);
	buffer_drop_front(&stream->tail, stream->tail.size - kept);
	buffer_add(&stream->tail, end);
}

void stream_rewind(Stream *stream)
{
	buffer_free(&stream->pending);
	stream->pending_from = 0;
	stream->ended = false;
}

void stream_free(Stream *stream)
{
	buffer_free(&stream->pending);
	buffer_free(&stream->tail);
}

Meeting stream_meet(Stream *stream, const SourceOptions *options, Text head, bool whole,
                    size_t *preamble, Error *error)
{
	*preamble = 0;
	Meeting meeting = options->meet(options->context, stream, head, whole, preamble, error);
	if (meeting == MEETING_DONE)
		stream->lines = text_count((Text){head.bytes, *preamble}, '\n');
	return meeting;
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
	return last ? (size_t)(last - text.bytes) + 1 : 0;
}

size_t leading_nul_count(Text text)
{
	size_t count = 0;
	while (count < text.size && text.bytes[count] == '\0')
		count++;
	return count;
}
