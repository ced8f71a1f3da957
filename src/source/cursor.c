#include "source/cursor.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "source/connector.h"

enum {
	/* Only a live log is truncated while a shorter copy stays, and then only the bytes of its head
	 * can tell that copy from a new file. Keeping everyone's would swell the manifest. */
	HEADS_KEPT = 4,
	HASH_COUNT = 4,
	HASHES_SIZE = HASH_COUNT * 16, /* in hexadecimal */
};

Mark mark_of(uint64_t size, Text head, Text tail)
{
	Mark mark = {size, EMPTY_HEAD_HASH, hash_text(tail, 0)};
	for (size_t i = 0; i < head.size && i < size; i++)
		mark.head = head_hash_add(mark.head, head.bytes[i]);
	return mark;
}

Cursor *cursor_create(const char *name)
{
	Cursor *cursor = allocate_zeroed(1, sizeof *cursor);
	cursor_rename(cursor, name);
	cursor->mark = cursor->reach = mark_of(0, text_of(""), text_of(""));
	return cursor;
}

void cursor_destroy(Cursor *cursor)
{
	content_close(&cursor->content);
	stream_free(&cursor->stream);
	buffer_free(&cursor->head);
	free(cursor->name);
	free(cursor);
}

void cursor_rename(Cursor *cursor, const char *name)
{
	free(cursor->name);
	cursor->stream.name = cursor->name = copy_string(name);
}

void cursor_catch_up(Cursor *cursor)
{
	const Stream *stream = &cursor->stream;
	if (stream->consumed != cursor->mark.size)
		cursor->mark =
			mark_of(stream->consumed, buffer_text(&cursor->head), buffer_text(&stream->tail));
}

bool cursor_is_stuck(const Cursor *cursor)
{
	size_t pending = stream_pending(&cursor->stream).size;
	return pending && cursor->stream.consumed + pending == cursor->reach.size;
}

void cursors_add(Cursors *cursors, Cursor *cursor)
{
	RESERVE(cursors->items, cursors->capacity, cursors->count + 1);
	cursors->items[cursors->count++] = cursor;
}

void cursors_free(Cursors *cursors)
{
	for (size_t i = 0; i < cursors->count; i++)
		cursor_destroy(cursors->items[i]);
	free(cursors->items);
}

typedef struct Newest {
	const Cursor *cursors[HEADS_KEPT]; /* the latest first */
} Newest;

static Newest newest_heads(const Cursors *cursors)
{
	Newest newest = {0};
	for (size_t i = 0; i < cursors->count; i++) {
		const Cursor *cursor = cursors->items[i];
		if (!cursor->head.size || cursor->content.compression > COMPRESSION_NONE)
			continue;
		for (size_t place = 0; cursor && place < HEADS_KEPT; place++) {
			const Cursor *other = newest.cursors[place];
			if (!other || other->stream.modified <= cursor->stream.modified) {
				newest.cursors[place] = cursor;
				cursor = other;
			}
		}
	}
	return newest;
}

static bool is_among(const Newest *newest, const Cursor *cursor)
{
	for (size_t i = 0; i < HEADS_KEPT; i++)
		if (newest->cursors[i] == cursor)
			return true;
	return false;
}

void cursors_trim(Cursors *cursors)
{
	Newest newest = newest_heads(cursors);
	for (size_t i = 0; i < cursors->count; i++) {
		Cursor *cursor = cursors->items[i];
		if (cursor->content.file)
			continue;
		buffer_free(&cursor->stream.tail);
		stream_rewind(&cursor->stream);
		if (!is_among(&newest, cursor))
			buffer_free(&cursor->head);
	}
}

static json_t *hex_string(Text bytes)
{
	static const char digits[] = "0123456789abcdef";
	char hex[2 * MARK_HEAD_SIZE];
	for (size_t i = 0; i < bytes.size; i++) {
		hex[2 * i] = digits[(uint8_t)bytes.bytes[i] >> 4];
		hex[2 * i + 1] = digits[bytes.bytes[i] & 15];
	}
	return json_stringn_nocheck(hex, 2 * bytes.size);
}

static int hex_digit(char digit)
{
	if (digit >= 'a' && digit <= 'f')
		return digit - 'a' + 10;
	return is_digit(digit) ? digit - '0' : -1;
}

static bool parse_hex(const char *hex, char *bytes, size_t size)
{
	if (strlen(hex) != 2 * size)
		return false;
	for (size_t i = 0; i < size; i++) {
		int high = hex_digit(hex[2 * i]), low = hex_digit(hex[2 * i + 1]);
		if (high < 0 || low < 0)
			return false;
		bytes[i] = (char)(high << 4 | low);
	}
	return true;
}

static void set_unless_zero(json_t *object, const char *key, int64_t number)
{
	if (number)
		json_object_set_new_nocheck(object, key, json_integer(number));
}

static void set_if_true(json_t *object, const char *key, bool flag)
{
	if (flag)
		json_object_set_new_nocheck(object, key, json_true());
}

static json_t *save_cursor(const Cursor *cursor, bool with_head)
{
	const Stream *stream = &cursor->stream;
	/* With a line end in it, what the engine holds may be rows that a limit kept back. */
	bool waiting = cursor->is_waiting ||
	               (cursor_is_stuck(cursor) && !whole_lines_size(stream_pending(stream)));
	bool at_rest = waiting || (!cursor->is_new && cursor->mark.size == cursor->reach.size);
	if (!at_rest && !cursor->mark.size)
		return NULL;
	char hashes[HASHES_SIZE + 1];
	snprintf(hashes, sizeof hashes, "%016" PRIx64 "%016" PRIx64 "%016" PRIx64 "%016" PRIx64,
	         cursor->mark.head, cursor->mark.tail, at_rest ? cursor->stamp : 0,
	         cursor->fingerprint);
	Buffer name = {0};
	buffer_add_printable(&name, text_of(cursor->name));
	json_t *saved = json_pack("{ss sI sI ss}", "name", buffer_string(&name), "offset",
	                          (json_int_t)cursor->mark.size, "lines", (json_int_t)stream->lines,
	                          "hashes", hashes);
	buffer_free(&name);
	set_unless_zero(saved, "preamble", (int64_t)cursor->preamble);
	set_unless_zero(saved, "last_time", stream->last_time);
	set_unless_zero(saved, "missed_at", cursor->missed_at);
	set_if_true(saved, "copy", cursor->is_copy);
	set_if_true(saved, "waiting", waiting);
	set_if_true(saved, "skipping", stream->skipping);
	if (with_head) {
		set_unless_zero(saved, "modified", stream->modified);
		json_object_set_new_nocheck(saved, "head", hex_string(buffer_text(&cursor->head)));
	}
	return saved;
}

json_t *cursors_save(Cursors *cursors)
{
	Newest newest = newest_heads(cursors);
	json_t *list = json_array();
	for (size_t i = 0; i < cursors->count; i++) {
		Cursor *cursor = cursors->items[i];
		cursor_catch_up(cursor);
		json_t *saved = save_cursor(cursor, is_among(&newest, cursor));
		if (saved)
			json_array_append_new(list, saved);
	}
	return json_pack("{sI so}", "looked_at", (json_int_t)cursors->looked_at, "cursors", list);
}

static int64_t integer_at(const json_t *object, const char *key)
{
	int64_t number = json_integer_value(json_object_get(object, key));
	return GREATER(TIME_MIN, LESSER(number, TIME_MAX));
}

static bool load_head(Cursor *cursor, const char *hex)
{
	size_t size = strlen(hex) / 2;
	if (size > MARK_HEAD_SIZE || !parse_hex(hex, buffer_reserve(&cursor->head, size), size))
		return false;
	cursor->head.size = size;
	return true;
}

static bool load_cursor(Cursors *cursors, const json_t *saved)
{
	const char *name = json_string_value(json_object_get(saved, "name"));
	const char *hex = json_string_value(json_object_get(saved, "hashes"));
	const char *head = json_string_value(json_object_get(saved, "head"));
	int64_t offset = integer_at(saved, "offset"), preamble = integer_at(saved, "preamble");
	uint64_t hashes[HASH_COUNT];
	if (!name || !hex || !parse_hex(hex, (char *)hashes, sizeof hashes) || offset < 0 ||
	    preamble < 0)
		return false;
	Cursor *cursor = cursor_create(name);
	cursors_add(cursors, cursor);
	cursor->mark = cursor->reach = (Mark){offset, be64toh(hashes[0]), be64toh(hashes[1])};
	cursor->stamp = be64toh(hashes[2]);
	cursor->fingerprint = be64toh(hashes[3]);
	cursor->preamble = preamble;
	cursor->missed_at = integer_at(saved, "missed_at");
	cursor->is_copy = json_is_true(json_object_get(saved, "copy"));
	cursor->is_waiting = json_is_true(json_object_get(saved, "waiting"));
	cursor->stream.consumed = offset;
	cursor->stream.lines = integer_at(saved, "lines");
	cursor->stream.modified = integer_at(saved, "modified");
	cursor->stream.last_time = integer_at(saved, "last_time");
	cursor->stream.skipping = json_is_true(json_object_get(saved, "skipping"));
	return !head || load_head(cursor, head);
}

bool cursors_load(Cursors *cursors, const json_t *saved, Error *error)
{
	const json_t *list = json_object_get(saved, "cursors");
	bool ok = json_is_array(list);
	for (size_t i = 0; ok && i < json_array_size(list); i++)
		ok = load_cursor(cursors, json_array_get(list, i));
	cursors->looked_at = integer_at(saved, "looked_at");
	return ok || fail(error, "the checkpoint's positions in its files are damaged");
}
