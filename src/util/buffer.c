/* Growing a Buffer, and the ways of adding to one that are not inline. */
#include "util/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <utf8proc.h>

#include "util/region.h"

void buffer_grow(Buffer *buffer, size_t extra)
{
	size_t size = buffer->capacity + BUFFER_PADDING;
	buffer->capacity = GREATER(GREATER(buffer->size + extra, 64), buffer->capacity * 2);
	buffer->bytes = region_resize(buffer->bytes, size, buffer->capacity + BUFFER_PADDING);
}

void buffer_trim(Buffer *buffer)
{
	buffer->bytes = region_resize(buffer->bytes, buffer->capacity + BUFFER_PADDING,
	                              buffer->size + BUFFER_PADDING);
	buffer->capacity = buffer->size;
}

void buffer_printf(Buffer *buffer, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
	va_end(arguments);
	va_start(arguments, format);
	vsnprintf(buffer_reserve(buffer, size + 1), size + 1, format, arguments);
	va_end(arguments);
	buffer->size += size;
}

/* The C0 and C1 controls, line separators, and the characters that reorder text on a terminal. */
static bool is_control(int32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

void buffer_add_printable(Buffer *buffer, Text text)
{
	while (text.size) {
		int32_t code;
		utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)text.bytes, text.size, &code);
		if (size > 0 && !is_control(code))
			buffer_add(buffer, (Text){text.bytes, size});
		else if (size > 1)
			buffer_printf(buffer, "\\u%04x", (unsigned)code);
		else if (code == '\n' || code == '\r' || code == '\t')
			buffer_add_string(buffer, code == '\n' ? "\\n" : code == '\r' ? "\\r" : "\\t");
		else
			buffer_printf(buffer, "\\x%02x", (unsigned char)text.bytes[0]);
		text = text_after(text, GREATER(size, 1));
	}
}

const char *buffer_string(Buffer *buffer)
{
	*buffer_reserve(buffer, 1) = '\0';
	return buffer->bytes;
}

void buffer_drop_front(Buffer *buffer, size_t size)
{
	buffer->size -= size;
	if (size && buffer->size)
		memmove(buffer->bytes, buffer->bytes + size, buffer->size);
}

void buffer_free(Buffer *buffer)
{
	region_free(buffer->bytes, buffer->capacity + BUFFER_PADDING);
	*buffer = (Buffer){0};
}
