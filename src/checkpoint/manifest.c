/*
 * A manifest is JSON. It opens with its format and a checksum of every byte after that, spelt in
 * one way, so that neither needs the parser.
 *
 * JSON cannot hold bytes that are not UTF-8, and file names can. Such a byte B, or NUL, is written
 * as the private-use character U+10FF00 + B; so is each byte of a character in that range.
 */
#include "checkpoint/manifest.h"

#include <inttypes.h>
#include <stdio.h>
#include <utf8proc.h>

#include "base/hash.h"

#define OPENING "{\"format\":"
#define HEAD OPENING "%d,\"checksum\":\"%016" PRIx64 "\","
#define ESCAPE_PREFIX "\xf4\x8f"

enum {
	HEAD_SIZE = 42,
	ESCAPED_BYTES = 0x10ff00
};

typedef void Recoder(Buffer *out, Text text);

static void escape(Buffer *out, Text text)
{
	while (text.size) {
		int32_t code;
		utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)text.bytes, text.size, &code);
		if (size > 0 && code > 0 && code < ESCAPED_BYTES) {
			buffer_add(out, (Text){text.bytes, size});
		} else {
			size = 1;
			uint8_t *to = (uint8_t *)buffer_reserve(out, 4);
			out->size += utf8proc_encode_char(ESCAPED_BYTES + (uint8_t)text.bytes[0], to);
		}
		text = text_after(text, size);
	}
}

/* The parser has checked that the text is UTF-8. */
static void unescape(Buffer *out, Text text)
{
	while (text.size) {
		int32_t code;
		utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)text.bytes, text.size, &code);
		if (code >= ESCAPED_BYTES)
			buffer_add_byte(out, (char)(code - ESCAPED_BYTES));
		else
			buffer_add(out, (Text){text.bytes, size});
		text = text_after(text, size);
	}
}

/* Returns a copy in which every string and key has been through `recode`. */
static json_t *recode_strings(json_t *json, Recoder *recode)
{
	Buffer text = {0};
	json_t *copy, *item;
	if (json_is_string(json)) {
		recode(&text, (Text){json_string_value(json), json_string_length(json)});
		copy = json_stringn_nocheck(buffer_text(&text).bytes, text.size);
	} else if (json_is_array(json)) {
		copy = json_array();
		for (size_t i = 0; (item = json_array_get(json, i)); i++)
			json_array_append_new(copy, recode_strings(item, recode));
	} else if (json_is_object(json)) {
		copy = json_object();
		for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
			text.size = 0;
			recode(&text, text_of(json_object_iter_key(at)));
			item = recode_strings(json_object_iter_value(at), recode);
			json_object_set_new_nocheck(copy, buffer_string(&text), item);
		}
	} else {
		copy = json_incref(json);
	}
	buffer_free(&text);
	return copy;
}

static json_t *spell_extent(Extent extent)
{
	char checksum[17];
	snprintf(checksum, sizeof checksum, "%016" PRIx64, extent.checksum);
	return json_pack("{si sI sI ss}", "file", (int)extent.file, "size", (json_int_t)extent.size,
	                 "records", (json_int_t)extent.records, "checksum", checksum);
}

static bool parse_extent(json_t *json, Extent *extent)
{
	int file;
	json_int_t size, records;
	const char *checksum;
	if (json_unpack(json, "{si sI sI ss}", "file", &file, "size", &size, "records", &records,
	                "checksum", &checksum) != 0)
		return false;
	*extent = (Extent){file, size, records, strtoull(checksum, NULL, 16)};
	return extent->file < 2 && size >= 0 && records >= 0;
}

static void spell_head(char head[static HEAD_SIZE + 1], Text rest)
{
	snprintf(head, HEAD_SIZE + 1, HEAD, CHECKPOINT_FORMAT, hash_text(rest, 0));
}

static int add_dumped(const char *bytes, size_t size, void *out)
{
	buffer_add(out, (Text){bytes, size});
	return 0;
}

bool manifest_spell(const Manifest *manifest, Buffer *out, Error *error)
{
	json_t *root = json_pack(
		"{ss so sI so so?}", "id", manifest->id, "state", spell_extent(manifest->state),
		"snapshot_size", (json_int_t)manifest->snapshot_size, "staged",
		spell_extent(manifest->staged), "document", recode_strings(manifest->document, escape));
	Buffer rest = {0};
	bool dumped = json_dump_callback(root, add_dumped, &rest, JSON_COMPACT | JSON_EMBED) == 0;
	buffer_add_string(&rest, "}\n");
	char head[HEAD_SIZE + 1];
	spell_head(head, buffer_text(&rest));
	buffer_add_string(out, head);
	buffer_add(out, buffer_text(&rest));
	buffer_free(&rest);
	json_decref(root);
	return dumped || fail(error, "cannot write the checkpoint's manifest: out of memory");
}

static bool check_head(Text text, const char *path, Error *error)
{
	if (text.size < HEAD_SIZE)
		return fail_damaged(error, path, "is cut short");
	char head[HEAD_SIZE + 1] = {0};
	memcpy(head, text.bytes, HEAD_SIZE);
	long format = text_starts_with(text, OPENING) ? strtol(head + strlen(OPENING), NULL, 10) : 0;
	if (format > CHECKPOINT_FORMAT)
		return fail(error, "%s has format %ld, and this weir reads format %d; use a newer weir",
		            path, format, CHECKPOINT_FORMAT);
	spell_head(head, text_after(text, HEAD_SIZE));
	return text_starts_with(text, head) || fail_damaged(error, path, "fails its checksum");
}

static bool parse_members(Manifest *manifest, json_t *root, bool escaped)
{
	const char *id;
	json_int_t snapshot_size;
	json_t *state, *staged, *document;
	if (json_unpack(root, "{ss so sI so so}", "id", &id, "state", &state, "snapshot_size",
	                &snapshot_size, "staged", &staged, "document", &document) != 0 ||
	    !parse_extent(state, &manifest->state) || !parse_extent(staged, &manifest->staged))
		return false;
	/* The id becomes a part of file names. */
	if (strlen(id) != sizeof manifest->id - 1 || id[strspn(id, "0123456789abcdef")] != '\0')
		return false;
	memcpy(manifest->id, id, sizeof manifest->id);
	manifest->snapshot_size = snapshot_size;
	if (!json_is_null(document))
		manifest->document = escaped ? recode_strings(document, unescape) : json_incref(document);
	return true;
}

bool manifest_parse(Manifest *manifest, Text text, const char *path, Error *error)
{
	*manifest = (Manifest){0};
	if (!check_head(text, path, error))
		return false;
	json_t *root = json_loadb(text.bytes, text.size, 0, NULL);
	bool escaped = memmem(text.bytes, text.size, ESCAPE_PREFIX, strlen(ESCAPE_PREFIX)) != NULL;
	bool parsed = parse_members(manifest, root, escaped);
	json_decref(root);
	return parsed || fail_damaged(error, path, "is not a manifest");
}
