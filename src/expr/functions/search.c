/* Finding things in strings, and cutting them. Positions count characters from 1. */
#include "expr/characters.h"
#include "expr/function.h"

enum {
	MOST_EDIT_STEPS = 100000000
};

static Text cut(Text text, int64_t position, int64_t length)
{
	int64_t start =
		position < 0 ? (int64_t)count_characters(text) + position : GREATER(position - 1, 0);
	text = skip_characters(text, start);
	length += LESSER(start, 0);
	return length >= (int64_t)text.size ? text : first_characters(text, length);
}

static Value substring(Call *call, const Value *args)
{
	return value_string(
		cut(value_bytes(args[0]), args[1].integer, call->count > 2 ? args[2].integer : INT32_MAX));
}

static Value left(Call *call, const Value *args)
{
	(void)call;
	return value_string(first_characters(value_bytes(args[0]), args[1].integer));
}

static Value right(Call *call, const Value *args)
{
	(void)call;
	return value_string(cut(value_bytes(args[0]), -args[1].integer, args[1].integer));
}

static Value overlay(Call *call, const Value *args)
{
	Text text = value_bytes(args[0]), inserted = value_bytes(args[1]);
	int64_t length = call->count > 3 && args[3].integer >= 0 ? args[3].integer
	                                                         : (int64_t)count_characters(inserted);
	call_add(call, first_characters(text, args[2].integer - 1));
	call_add(call, inserted);
	call_add(call, cut(text, args[2].integer + length, INT32_MAX));
	return call_finish(call);
}

static Value locate_from(Text text, Text part, int64_t position)
{
	if (position < 1 || part.size == 0)
		return value_integer(position >= 1);
	const char *found = find_text(skip_characters(text, position - 1), part);
	return value_integer(found ? (int64_t)count_characters(text_between(text.bytes, found)) + 1
	                           : 0);
}

static Value instr(Call *call, const Value *args)
{
	(void)call;
	return locate_from(value_bytes(args[0]), value_bytes(args[1]), 1);
}

static Value locate(Call *call, const Value *args)
{
	if (call->count > 2 && value_is_null(args[2]))
		return value_integer(0);
	if (value_is_null(args[0]) || value_is_null(args[1]))
		return value_null();
	return locate_from(value_bytes(args[1]), value_bytes(args[0]),
	                   call->count > 2 ? args[2].integer : 1);
}

static Value contains(Call *call, const Value *args)
{
	(void)call;
	return value_boolean(find_text(value_bytes(args[0]), value_bytes(args[1])));
}

static Value starts_with(Call *call, const Value *args)
{
	(void)call;
	return value_boolean(args[0].size >= args[1].size &&
	                     bytes_equal(args[0].bytes, args[1].bytes, args[1].size));
}

static Value ends_with(Call *call, const Value *args)
{
	(void)call;
	return value_boolean(
		args[0].size >= args[1].size &&
		bytes_equal(args[0].bytes + args[0].size - args[1].size, args[1].bytes, args[1].size));
}

/*
 * Takes the text up to the next delimiter, and the delimiter. If there is none, it takes all the
 * rest and returns false.
 */
static bool take_part(Text *text, Text delimiter, Text *part)
{
	const char *found = delimiter.size ? find_text(*text, delimiter) : NULL;
	*part = found ? text_between(text->bytes, found) : *text;
	*text = text_after(*text, part->size + (found ? delimiter.size : 0));
	return found;
}

static Value replace(Call *call, const Value *args)
{
	Text text = value_bytes(args[0]), part;
	while (take_part(&text, value_bytes(args[1]), &part)) {
		call_add(call, part);
		if (call->count > 2)
			call_add(call, value_bytes(args[2]));
	}
	call_add(call, part);
	return call_finish(call);
}

/* As in Spark, occurrences of the delimiter may overlap. */
static Value substring_index(Call *call, const Value *args)
{
	(void)call;
	Text text = value_bytes(args[0]), delimiter = value_bytes(args[1]);
	bool forward = args[2].integer > 0;
	int64_t count = forward ? args[2].integer : -args[2].integer;
	if (count == 0 || delimiter.size == 0)
		return value_string(text_of(""));
	for (size_t i = 0; i + delimiter.size <= text.size; i++) {
		size_t at = forward ? i : text.size - delimiter.size - i;
		if (bytes_equal(text.bytes + at, delimiter.bytes, delimiter.size) && --count == 0)
			return value_string(forward ? (Text){text.bytes, at}
			                            : text_after(text, at + delimiter.size));
	}
	return args[0];
}

/*
 * Passes whole words that hold fewer than `most` delimiters in all, and returns how many they held.
 * Parts are short, so this beats a search for each.
 */
static int64_t pass_delimiters(Text *text, char delimiter, int64_t most)
{
	int64_t passed = 0;
	for (; text->size >= sizeof(uint64_t); *text = text_after(*text, sizeof(uint64_t))) {
		uint64_t others = flag_bytes_from(load_64(text->bytes) ^ EACH_BYTE(delimiter), 1);
		int64_t count = (int64_t)((~others >> 7 & EACH_BYTE(1)) * EACH_BYTE(1) >> 56);
		if (passed + count >= most)
			break;
		passed += count;
	}
	return passed;
}

static Value split_part(Call *call, const Value *args)
{
	Text text = value_bytes(args[0]), delimiter = value_bytes(args[1]), part;
	int64_t position = args[2].integer;
	if (position == 0)
		return call_refuse(call, "parts count from 1, or back from -1");
	if (position < 0) {
		position += 2;
		for (Text rest = text; take_part(&rest, delimiter, &part);)
			position++;
	}
	if (delimiter.size == 1 && position > 2)
		position -= pass_delimiters(&text, delimiter.bytes[0], position - 1);
	for (bool more = true; more && position > 0;) {
		more = take_part(&text, delimiter, &part);
		if (--position == 0)
			return value_string(part);
	}
	return value_string(text_of(""));
}

static Value find_in_set(Call *call, const Value *args)
{
	(void)call;
	Text text = value_bytes(args[1]), part;
	for (int64_t position = 1;; position++) {
		bool more = take_part(&text, text_of(","), &part);
		if (text_equal(part, value_bytes(args[0])))
			return value_integer(position);
		if (!more)
			return value_integer(0);
	}
}

static Value levenshtein(Call *call, const Value *args)
{
	if ((uint64_t)args[0].size * args[1].size > MOST_EDIT_STEPS)
		return call_refuse(call, "the texts are too long to compare");
	size_t width = count_characters(value_bytes(args[1]));
	uint32_t *edits = ARENA_ARRAY(call->arena, uint32_t, width + 1);
	for (size_t j = 0; j <= width; j++)
		edits[j] = (uint32_t)j;
	for (Text a = value_bytes(args[0]); a.size;) {
		Text character = take_character(&a), b = value_bytes(args[1]);
		uint32_t diagonal = edits[0]++;
		for (size_t j = 1; j <= width; j++) {
			uint32_t replaced = diagonal + !text_equal(character, take_character(&b));
			diagonal = edits[j];
			edits[j] = LESSER(replaced, LESSER(edits[j], edits[j - 1]) + 1);
		}
	}
	int64_t distance = edits[width];
	return value_integer(call->count > 2 && distance > args[2].integer ? -1 : distance);
}

const Function search_functions[] = {
	{"substring substr", "text, int[, int]", TYPE_STRING, .apply = substring},
	{"left", "text, int", TYPE_STRING, .apply = left},
	{"right", "text, int", TYPE_STRING, .apply = right},
	{"overlay", "text, text, int[, int]", TYPE_STRING, .apply = overlay},
	{"instr", "text, text", TYPE_BIGINT, .apply = instr},
	{"locate position", "text, text[, int]", TYPE_BIGINT, locate, .takes_nulls = true},
	{"contains", "text, text", TYPE_BOOLEAN, .apply = contains},
	{"startswith", "text, text", TYPE_BOOLEAN, .apply = starts_with},
	{"endswith", "text, text", TYPE_BOOLEAN, .apply = ends_with},
	{"replace", "text, text[, text]", TYPE_STRING, .apply = replace},
	{"substring_index", "text, text, int", TYPE_STRING, .apply = substring_index},
	{"split_part", "text, text, int", TYPE_STRING, .apply = split_part},
	{"find_in_set", "text, text", TYPE_BIGINT, .apply = find_in_set},
	{"levenshtein", "text, text[, int]", TYPE_BIGINT, .apply = levenshtein},
	{0},
};
