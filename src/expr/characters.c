/* Counting, cutting and changing the case of UTF-8 text. Bytes that are not UTF-8 are kept. */
#include "expr/characters.h"

#include <utf8proc.h>

#include "types/scan.h"
#include "util/memory.h"

enum {
	SHARP_S = 0xdf
};

size_t count_characters(Text text)
{
	if (text_is_ascii(text))
		return text.size;
	size_t count = 1;
	for (size_t i = 1; i < text.size; i++)
		count += !is_continuation(text.bytes[i]);
	return count;
}

Text skip_characters(Text text, int64_t count)
{
	for (; count > 0 && text.size; count--)
		take_character(&text);
	return text;
}

Text first_characters(Text text, int64_t count)
{
	return text_between(text.bytes, skip_characters(text, count).bytes);
}

const char *find_text(Text text, Text part)
{
	if (part.size == 1)
		return memchr(text.bytes, part.bytes[0], text.size);
	return memmem(text.bytes, text.size, part.bytes, part.size);
}

int32_t character_code(Text character)
{
	int32_t code;
	utf8proc_ssize_t size =
		utf8proc_iterate((const uint8_t *)character.bytes, character.size, &code);
	return size == (utf8proc_ssize_t)character.size ? code : -1;
}

void add_character(Buffer *out, int32_t code)
{
	uint8_t *room = (uint8_t *)buffer_reserve(out, 4);
	out->size += utf8proc_encode_char(code, room);
}

/* Eight bytes of ASCII. Adding to each byte sets its top bit if it is at least some letter. */
static inline uint64_t change_case(uint64_t word, bool upper)
{
	char first = upper ? 'a' : 'A';
	uint64_t changing = (word + EACH_BYTE(0x80 - first)) & ~(word + EACH_BYTE(0x80 - first - 26));
	return word ^ (changing & EACH_BYTE(0x80)) >> 2;
}

static void add_ascii_in_case(Buffer *out, Text text, bool upper)
{
	char *to = buffer_reserve(out, text.size + 8);
	out->size += text.size;
	for (size_t at = 0; at < text.size; at += 8) {
		uint64_t word = load_short((Text){text.bytes + at, LESSER(text.size - at, 8)});
		memcpy(to + at, &(uint64_t){htole64(change_case(word, upper))}, sizeof word);
	}
}

static void add_in_case(Buffer *out, Text text, bool upper)
{
	if (text_is_ascii(text)) {
		add_ascii_in_case(out, text, upper);
		return;
	}
	while (text.size) {
		Text character = take_character(&text);
		char byte = *character.bytes, first = upper ? 'a' : 'A';
		if (character.size == 1) {
			buffer_add_byte(out, byte >= first && byte < first + 26 ? byte ^ ' ' : byte);
			continue;
		}
		int32_t code = character_code(character);
		if (code < 0)
			buffer_add(out, character);
		else if (upper && code == SHARP_S)
			buffer_add_string(out, "SS");
		else
			add_character(out, upper ? utf8proc_toupper(code) : utf8proc_tolower(code));
	}
}

void add_lower_case(Buffer *out, Text text)
{
	add_in_case(out, text, false);
}

void add_upper_case(Buffer *out, Text text)
{
	add_in_case(out, text, true);
}
