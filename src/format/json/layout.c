/*
 * Reads JSON records that share a layout. Most programs write the same keys in the same order every
 * time, so their records differ only in their leaves: the strings and scalars among the values.
 * A layout is the text around the leaves of one valid record. Another record is valid too if it has
 * the same text around valid leaves, and comparing that text is much quicker than parsing it.
 *
 * A first pass compares, and notes where each leaf ends. Each wanted member lies at known distances
 * from those ends, so the rows are then made a column at a time.
 */
#include "format/json/indexed.h"

enum {
	MOST_LEAVES = 512,
	MASKED_SIZE = 16,
	NO_MEMBER = -1,
};

typedef enum Leaf {
	LEAF_STRING,
	LEAF_SCALAR,
	LEAF_NONE,
} Leaf;

/* The text before a leaf, such as `,"status":`, or after the last. */
typedef struct Gap {
	uint64_t words[2], masks[2]; /* its first MASKED_SIZE bytes */
	const char *bytes;
	uint32_t size;   /* with the opening quote of a string that follows */
	uint32_t string; /* that string's number among the record's, where keys count too */
	Leaf leaf;
} Gap;

/* A place in any record of the layout: so many bytes after the start of a gap. */
typedef struct Place {
	uint32_t gap, offset;
} Place;

typedef struct Member {
	Place name, start, end;
	uint32_t name_size;
} Member;

struct JsonLayout {
	Arena arena;
	Gap *gaps;
	size_t gap_count;
	uint32_t strings, lines; /* in a record */
	Member *members;
	size_t member_count;
	ptrdiff_t *sources; /* for each wanted field, its member */
	size_t *distinct;   /* the members that make up the whole record, if that is wanted */
	size_t distinct_count;

	uint32_t starts[SCAN_LIMIT + MOST_LEAVES + 1]; /* of the gaps of one record after another */
};

JsonLayout *json_layout_create(void)
{
	JsonLayout *layout = allocate(sizeof *layout);
	layout->arena = (Arena){0};
	return layout;
}

void json_layout_destroy(JsonLayout *layout)
{
	if (layout)
		arena_free(&layout->arena);
	free(layout);
}

/* Learning */

static void add_gap(JsonLayout *layout, Text text, Leaf leaf)
{
	Gap *gap = ARENA_PUSH(&layout->arena, layout->gaps, layout->gap_count);
	*gap = (Gap){.bytes = arena_string(&layout->arena, text), text.size, layout->strings, leaf};
	memcpy(gap->words, text.bytes, LESSER(text.size, MASKED_SIZE));
	memset(gap->masks, 0xff, LESSER(text.size, MASKED_SIZE));
	layout->lines += text_count(text, '\n');
}

static Place place_of(const JsonLayout *layout, const char *gap, const char *at)
{
	return (Place){layout->gap_count, at - gap};
}

/* Goes through the first record's tokens. False if it has too many leaves, or an escaped name. */
static bool find_gaps(JsonLayout *layout, IndexedJson json)
{
	const JsonIndex *index = json.index;
	const uint32_t *offsets = index->offsets, *bound = index->bounds, *escapes = index->escapes;
	const char *gap = json.base + offsets[*bound];
	Member *member = NULL;
	for (size_t token = *bound; layout->gap_count < MOST_LEAVES; token++) {
		const char *at = json.base + offsets[token];
		bool is_bound = token == *bound, is_string = *at == '"';
		if (is_bound && member)
			member->end = place_of(layout, gap, end_before(json, token));
		if (is_bound && *at == '}') {
			add_gap(layout, text_between(gap, at + 1), LEAF_NONE);
			return true;
		}
		if (is_bound && *++bound > token + 1) {
			Text name = member_name(json, token);
			if (has_escape(&escapes, json, name))
				return false;
			member = ARENA_PUSH(&layout->arena, layout->members, layout->member_count);
			member->name = place_of(layout, gap, name.bytes);
			member->name_size = name.size;
			member->start = place_of(layout, gap, json.base + offsets[token + VALUE_TOKEN]);
		} else if (!strchr("{}[]:,", *at) && index->tokens[token + 1] != ':') {
			add_gap(layout, text_between(gap, at + is_string),
			        is_string ? LEAF_STRING : LEAF_SCALAR);
			gap = end_before(json, token + 1);
		}
		layout->strings += is_string;
	}
	return false;
}

/*
 * Finds which member each field gets, by the rules for equal names and for letter case. It makes a
 * row of the members' numbers, and never ends it.
 */
static void find_sources(JsonLayout *layout, Reader *reader)
{
	open_row_begin(reader);
	for (size_t i = 0; i < layout->member_count; i++) {
		const Member *member = &layout->members[i];
		Text name = {layout->gaps[member->name.gap].bytes + member->name.offset, member->name_size};
		open_row_put(reader, name, value_integer((int64_t)i));
	}
	layout->sources = ARENA_ARRAY(&layout->arena, ptrdiff_t, reader->field_count);
	for (size_t i = 0; i < reader->field_count; i++)
		layout->sources[i] = reader->fields[i].found_in == reader->record_serial
		                         ? reader->rows.columns[i][reader->rows.count].integer
		                         : NO_MEMBER;
	layout->distinct_count = merge_equal_names(reader, reader->members, reader->member_count);
	layout->distinct = ARENA_ARRAY(&layout->arena, size_t, layout->distinct_count);
	for (size_t i = 0; i < layout->distinct_count; i++)
		layout->distinct[i] = (size_t)reader->members[2 * i + 1].integer;
}

bool json_layout_learn(JsonLayout *layout, Reader *reader, IndexedJson json)
{
	arena_reset(&layout->arena);
	layout->gaps = NULL;
	layout->members = NULL;
	layout->gap_count = layout->member_count = layout->strings = layout->lines = 0;
	if (!find_gaps(layout, json))
		return false;
	find_sources(layout, reader);
	return true;
}

/* Comparing */

/* Two results of walk_record, which are no record's end. */
enum {
	CUT_SHORT,
	DIFFERS
};

/*
 * Notes where each gap starts, and returns the end of the record. The text's padding makes it safe
 * to compare a short gap at any string's end, so it is checked only later that it lay in the text.
 */
__attribute__((noinline)) static size_t walk_record(const Gap *gap, const char *base, size_t size,
                                                    size_t at, const uint32_t *string_ends,
                                                    uint32_t *starts)
{
	for (;; gap++) {
		if (((load_64(base + at) & gap->masks[0]) ^ gap->words[0]) |
		    ((load_64(base + at + 8) & gap->masks[1]) ^ gap->words[1]))
			break;
		if (__builtin_expect(gap->size > MASKED_SIZE, false) &&
		    (at + gap->size > size ||
		     !bytes_equal(base + at + MASKED_SIZE, gap->bytes + MASKED_SIZE,
		                  gap->size - MASKED_SIZE)))
			break;
		*starts++ = (uint32_t)at;
		if (gap->leaf == LEAF_STRING) {
			at = (size_t)string_ends[gap->string] + 1;
			continue;
		}
		at += gap->size;
		if (gap->leaf == LEAF_NONE || at >= size)
			return gap->leaf == LEAF_NONE && at <= size ? at : CUT_SHORT;
		const char *end = skip_scalar(base + at);
		if (!end)
			return DIFFERS;
		at = (size_t)(end - base);
	}
	return at + gap->size > size ? CUT_SHORT : DIFFERS;
}

/* Notes the origins of the records, and adds their lines. Returns how many there are. */
static size_t walk_records(JsonLayout *layout, Reader *reader, IndexedJson json, size_t *taken,
                           bool *differs)
{
	Rows *rows = &reader->rows;
	const uint32_t *string_ends = json.index->offsets;
	uint32_t *starts = layout->starts, lines = rows->lines;
	size_t most = LESSER(json.size / 2, reader->row_limit - rows->count);
	if (layout->strings)
		most = LESSER(most, json.index->count / layout->strings);
	size_t count = 0, at = 0, end = CUT_SHORT;
	for (; count < most; count++, string_ends += layout->strings, starts += layout->gap_count) {
		uint32_t line = lines;
		size_t start = at;
		for (; start < json.size && (json.base[start] == ',' || is_json_space(json.base[start]));
		     start++)
			line += json.base[start] == '\n';
		end = walk_record(layout->gaps, json.base, json.size, start, string_ends, starts);
		if (end <= DIFFERS)
			break;
		if (rows->count + count == reader->row_capacity)
			rows_grow(reader);
		rows->origins[rows->count + count] =
			(Origin){json.base + start, (uint32_t)(end - start), line};
		at = end + json_line_end_size(text_between(json.base + end, json.text_end));
		lines = line + layout->lines + (at > end);
	}
	rows->lines = lines;
	*taken = at;
	*differs = end == DIFFERS;
	return count;
}

/* Making rows */

static inline const char *find_place(IndexedJson json, const uint32_t *starts, Place place)
{
	return json.base + starts[place.gap] + place.offset;
}

/* Its values go `stride` apart. */
static void fill_member(const JsonLayout *layout, Member member, IndexedJson json, Value *values,
                        size_t stride, size_t count, Arena *arena)
{
	const uint32_t *starts = layout->starts, *escapes = json.index->escapes;
	for (size_t step = layout->gap_count; count--; starts += step, values += stride) {
		Text spelling = text_between(find_place(json, starts, member.start),
		                             find_place(json, starts, member.end));
		*values = indexed_value(json, spelling, &escapes, arena);
	}
}

static void fill_records(const JsonLayout *layout, IndexedJson json, Value *column, size_t count,
                         Arena *arena)
{
	size_t width = 2 * layout->distinct_count;
	Value *pairs = ARENA_ARRAY(arena, Value, count * width);
	for (size_t row = 0; row < count; row++)
		column[row] = value_of_items(VALUE_RECORD, pairs + row * width, layout->distinct_count);
	for (size_t i = 0; i < layout->distinct_count; i++) {
		Member member = layout->members[layout->distinct[i]];
		Value name =
			value_string((Text){find_place(json, layout->starts, member.name), member.name_size});
		for (size_t row = 0; row < count; row++)
			pairs[row * width + 2 * i] = name;
		fill_member(layout, member, json, pairs + 2 * i + 1, width, count, arena);
	}
}

size_t json_layout_read(JsonLayout *layout, Reader *reader, IndexedJson json, bool *differs)
{
	Rows *rows = &reader->rows;
	size_t taken, count = walk_records(layout, reader, json, &taken, differs);
	for (size_t i = 0; count && i < reader->field_count; i++) {
		Value *column = rows->columns[i] + rows->count;
		bool is_all = reader->fields[i].position == POSITION_ALL;
		if (is_all)
			fill_records(layout, json, column, count, &reader->arena);
		else if (layout->sources[i] != NO_MEMBER)
			fill_member(layout, layout->members[layout->sources[i]], json, column, 1, count,
			            &reader->arena);
		else
			for (size_t row = 0; row < count; row++)
				column[row] = value_null();
		rows->seen[i] |= is_all || layout->sources[i] != NO_MEMBER;
	}
	for (size_t i = 0; i < count && !reader->plain; i++)
		row_refine(reader, rows->count + i);
	rows->count += count;
	return taken;
}
