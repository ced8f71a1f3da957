/* A growable array of bytes that owns its memory. A zeroed Buffer is empty. */
#ifndef WEIR_UTIL_BUFFER_H
#define WEIR_UTIL_BUFFER_H

#include "util/error.h"
#include "util/text.h"

/* This much past the capacity may be read, so that a scanner can load whole vectors. */
enum {
	BUFFER_PADDING = 128
};

typedef struct Buffer {
	char *bytes;
	size_t size;
	size_t capacity;
} Buffer;

void buffer_grow(Buffer *buffer, size_t extra);

/* Returns room for `extra` more bytes. The caller adds to `size` what it uses. */
static inline char *buffer_reserve(Buffer *buffer, size_t extra)
{
	if (!buffer->bytes || extra > buffer->capacity - buffer->size)
		buffer_grow(buffer, extra);
	return buffer->bytes + buffer->size;
}

static inline void buffer_add(Buffer *buffer, Text text)
{
	bytes_copy(buffer_reserve(buffer, text.size), text.bytes, text.size);
	buffer->size += text.size;
}

static inline void buffer_add_byte(Buffer *buffer, char byte)
{
	*buffer_reserve(buffer, 1) = byte;
	buffer->size++;
}

static inline void buffer_add_string(Buffer *buffer, const char *string)
{
	buffer_add(buffer, text_of(string));
}

static inline Text buffer_text(const Buffer *buffer)
{
	return (Text){buffer->bytes ? buffer->bytes : "", buffer->size};
}

void buffer_printf(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

/* For a terminal: control characters and stray bytes become escapes such as \n and \x1b. */
void buffer_add_printable(Buffer *buffer, Text text);

/* The contents as a C string, valid until the buffer next changes. */
const char *buffer_string(Buffer *buffer);

void buffer_drop_front(Buffer *buffer, size_t size);
void buffer_trim(Buffer *buffer); /* gives back the room that it does not use */
void buffer_free(Buffer *buffer);

#endif
