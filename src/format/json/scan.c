/*
 * The fast path for valid JSON, which chooses between two ways to read it. While records share a
 * layout, layout.c reads them. From the first that does not, tokens.c reads a stretch of text, and
 * a layout is learnt from that. The stretches grow for as long as layouts keep failing soon.
 */
#include "format/json/indexed.h"

enum {
	LASTING_LAYOUT = 16 << 10, /* one that reads so many bytes was worth learning */
	SHORTEST_STRETCH = 256,
	LONGEST_STRETCH = 4 << 20,
};

struct JsonScanner {
	JsonNames *names;
	JsonLayout *layout;
	bool has_layout;
	size_t done;    /* bytes read in the present way */
	size_t stretch; /* how many are read by their tokens before a layout is tried */
	JsonIndex index;
};

static JsonScanner *json_scanner_create(void)
{
	JsonScanner *self = allocate(sizeof *self);
	self->names = json_names_create();
	self->layout = json_layout_create();
	self->has_layout = false;
	self->done = self->stretch = 0;
	return self;
}

void json_scanner_destroy(JsonScanner *self)
{
	if (!self)
		return;
	free(self->names);
	json_layout_destroy(self->layout);
	free(self);
}

static size_t size_to_last_brace(Text text)
{
	const char *brace = memrchr(text.bytes, '}', text.size);
	return brace ? (size_t)(brace + 1 - text.bytes) : 0;
}

/* Indexes as much of the window as may be whole records, up to the first bad escape. */
static IndexedJson index_window(Reader *reader, void (*scan)(Text, JsonIndex *), Text window)
{
	JsonIndex *index = &reader->json->index;
	/* A record at the very end of the text waits, like any last line. */
	Text text = {window.bytes, size_to_last_brace((Text){window.bytes, window.size - 1})};
	scan(text, index);
	trust_index(reader, index->ascii);
	text.size = index->sure;
	for (const uint32_t *escape = index->escapes; *escape < text.size; escape++) {
		Text rest = text_after(text, *escape);
		if (!take_json_escape(&rest))
			text.size = *escape;
	}
	return (IndexedJson){text.bytes, size_to_last_brace(text), window.bytes + window.size, index};
}

static void lengthen_stretch(JsonScanner *self)
{
	self->stretch = LESSER(2 * self->stretch + SHORTEST_STRETCH, LONGEST_STRETCH);
}

static size_t scan_by_layout(JsonScanner *self, Reader *reader, Text window)
{
	IndexedJson json = index_window(reader, reader->scanner->index_strings, window);
	bool differs;
	size_t taken = json_layout_read(self->layout, reader, json, &differs);
	self->done += taken;
	if (!differs && (taken || !json.size))
		return taken;
	if (self->done >= LASTING_LAYOUT)
		self->stretch = 0;
	lengthen_stretch(self);
	self->has_layout = false;
	self->done = 0;
	return taken;
}

static size_t scan_by_tokens(JsonScanner *self, Reader *reader, Text window)
{
	IndexedJson json = index_window(reader, reader->scanner->index_tokens, window);
	size_t taken = json_read_tokens(reader, self->names, json);
	/* The layout is that of the window's first record, so that must lie past the stretch. */
	bool learns = taken && self->done >= self->stretch;
	self->done = learns ? 0 : self->done + taken;
	self->has_layout = learns && json_layout_learn(self->layout, reader, json);
	if (learns && !self->has_layout)
		lengthen_stretch(self);
	return taken;
}

size_t json_scan_records(Reader *reader, Text window)
{
	if (!reader->json)
		reader->json = json_scanner_create();
	JsonScanner *self = reader->json;
	size_t taken = self->has_layout ? scan_by_layout(self, reader, window) : 0;
	return taken || self->has_layout ? taken : scan_by_tokens(self, reader, window);
}
