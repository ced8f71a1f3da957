/*
 * Reads JSON records of any shape. The scanner has checked their grammar, and listed the braces and
 * commas around their members. So whatever is nested in a member is crossed in one step.
 *
 * One pass with no branch picks out the members whose names may be wanted. A second makes rows of
 * those. The order of the members, and those that are not wanted, are then hardly felt.
 */
#include "format/json/indexed.h"
#include "util/hash.h"

enum {
	NAME_BITS = 8,
	SHORT_NAME = 16,
};

typedef struct KnownName {
	uint64_t words[2]; /* its bytes, and then NULs */
	ptrdiff_t target;
} KnownName;

struct JsonNames {
	KnownName known[1 << NAME_BITS];          /* a cache of open_row_target */
	uint32_t picked[SCAN_LIMIT + SCAN_SLACK]; /* indexes of bounds */
};

JsonNames *json_names_create(void)
{
	JsonNames *names = allocate(sizeof *names);
	/* No name that is looked up has a quote in it. */
	for (size_t i = 0; i < COUNT_OF(names->known); i++)
		names->known[i] = (KnownName){{EACH_BYTE('"')}, TARGET_BY_NAME};
	return names;
}

/* The name lies in the text, and has no escape. */
static inline ptrdiff_t find_target(const Reader *reader, JsonNames *names, Text name)
{
	if (name.size > SHORT_NAME)
		return open_row_target(reader, name);
	uint64_t words[2];
	load_padded_16(name, words);
	KnownName *known =
		&names->known[(words[0] * GOLDEN_RATIO + words[1]) * GOLDEN_RATIO >> (64 - NAME_BITS)];
	if (known->words[0] != words[0] || known->words[1] != words[1])
		*known = (KnownName){{words[0], words[1]}, open_row_target(reader, name)};
	return known->target;
}

/* The offset of the first scalar that is misspelt, or else the size of the text. */
static size_t check_scalars(IndexedJson json)
{
	const JsonIndex *index = json.index;
	for (size_t i = 0; i < index->scalar_count; i++) {
		size_t token = index->scalars[i], start = index->offsets[token];
		if (start >= json.size)
			break;
		const char *end = skip_scalar(json.base + start);
		if (end != json.base + index->offsets[token + 1] && !(end && is_json_space(*end)))
			return start;
	}
	return json.size;
}

/* How many of the bounds are those of whole and valid records. */
static size_t count_bounds(IndexedJson json)
{
	const JsonIndex *index = json.index;
	size_t count = index->bound_count, valid = check_scalars(json);
	while (count && (index->tokens[index->bounds[count - 1]] != '}' ||
	                 index->offsets[index->bounds[count - 1]] >= valid))
		count--;
	return count;
}

/* Lists the bounds that end a record, or start a member that may be wanted. Returns how many. */
static size_t pick_bounds(const Reader *reader, IndexedJson json, uint32_t *restrict picked)
{
	const JsonIndex *index = json.index;
	const uint32_t *escapes = index->escapes;
	size_t count = 0;
	for (size_t i = 0, total = count_bounds(json); i < total; i++) {
		size_t token = index->bounds[i];
		Text name = text_between(json.base + index->offsets[token + NAME_TOKEN] + 1,
		                         json.base + index->offsets[token + COLON_TOKEN] - 1);
		/* At a record's end there is no name, and whatever this finds is ignored. */
		bool is_plain =
			(name.bytes[(ptrdiff_t)name.size] == '"') & !has_escape(&escapes, json, name);
		bool is_wanted = may_be_wanted(reader, name);
		picked[count] = (uint32_t)i;
		count += (index->tokens[token] == '}') | is_wanted | !is_plain;
	}
	return count;
}

ALWAYS_INLINE void read_member(Reader *reader, JsonNames *names, IndexedJson json, size_t bound,
                               const uint32_t **escapes)
{
	const JsonIndex *index = json.index;
	size_t token = index->bounds[bound], next = index->bounds[bound + 1];
	if (next == token + 1) /* the record is empty */
		return;
	Text name = member_name(json, token);
	ptrdiff_t target = TARGET_BY_NAME;
	if (has_escape(escapes, json, name))
		name = json_unescape(name, &reader->arena);
	else if ((target = find_target(reader, names, name)) == TARGET_NONE)
		return;
	Text spelling =
		text_between(json.base + index->offsets[token + VALUE_TOKEN], end_before(json, next));
	Value value = indexed_value(json, spelling, escapes, &reader->arena);
	if (target == TARGET_BY_NAME)
		open_row_put(reader, name, value);
	else
		open_row_set(reader, target, value);
}

/* Counts the newlines before an offset. *next runs through the index's list of them. */
static inline void pass_lines(Reader *reader, const uint32_t **next, size_t offset)
{
	for (; **next < offset; ++*next)
		reader->rows.lines++;
}

size_t json_read_tokens(Reader *reader, JsonNames *names, IndexedJson json)
{
	const JsonIndex *index = json.index;
	const uint32_t *picked = names->picked, *escapes = index->escapes, *newlines = index->newlines;
	const uint32_t *picked_end = picked + pick_bounds(reader, json, names->picked);
	size_t taken = 0;
	for (size_t first = 0; picked < picked_end && reader->rows.count < reader->row_limit;) {
		size_t start = index->offsets[index->bounds[first]];
		pass_lines(reader, &newlines, start);
		open_row_begin(reader);
		for (; index->tokens[index->bounds[*picked]] != '}'; picked++)
			read_member(reader, names, json, *picked, &escapes);
		taken = index->offsets[index->bounds[*picked]] + 1;
		open_row_end(reader, (Text){json.base + start, taken - start});
		first = *picked++ + 1;
	}
	if (!taken)
		return 0;
	size_t line_end = json_line_end_size(text_between(json.base + taken, json.text_end));
	pass_lines(reader, &newlines, taken);
	reader->rows.lines += line_end > 0;
	return taken + line_end;
}
