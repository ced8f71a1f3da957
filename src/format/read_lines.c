/* Records that are lines, and the two plainest formats of them: text and --regex. */
#include "format/decode.h"

/*
 * Extends a record over the lines that do not start one. A line is judged by what of it falls
 * within max_record, so the answer never waits for more text than that.
 */
static bool join_lines(Reader *reader, Text text, bool final, Line *record, bool *too_long)
{
	bool clipped = text.size > reader->max_record;
	Text rest =
		text_after((Text){text.bytes, clipped ? reader->max_record + 1 : text.size}, record->size);
	while (rest.size) {
		Line line = first_line(rest, final || clipped);
		if (!line.size)
			return false;
		if (matcher_find(reader->matcher, reader->dialects->multiline, line.text, 0) == MATCH_FOUND)
			return true;
		if (clipped && !line.ended) {
			*too_long = true;
			return true;
		}
		if (text_trim(line.text).size)
			record->text = text_between(text.bytes, line.text.bytes + line.text.size);
		record->size += line.size;
		rest = text_after(rest, line.size);
	}
	return final || clipped;
}

size_t take_line(Reader *reader, Text text, bool final)
{
	Line record = first_line(text, final);
	if (!record.size)
		return 0;
	size_t lines = record.ended;
	bool too_long = line_is_too_long(reader, record);
	bool blank = !text_trim(without_byte_order_mark(record.text)).size;
	if (reader->dialects->multiline && !blank && !too_long) {
		if (!join_lines(reader, text, final, &record, &too_long))
			return 0;
		lines = text_count((Text){text.bytes, record.size}, '\n');
	}
	if (too_long)
		reject_too_long(reader, record.text);
	else if (!blank)
		reader->format->parse(reader, record.text);
	reader->rows.lines += lines;
	return record.size;
}

static void parse_text(Reader *reader, Text record)
{
	row_add(reader, record, get_listed, &record);
}

static const char *const text_names[] = {"line"};

const FormatReader text_reader = {
	.name = "text",
	.field_names = text_names,
	.field_count = COUNT_OF(text_names),
	.take = take_line,
	.parse = parse_text,
};

/* Of the groups that share a name, the first that took part. */
static Value get_group(Reader *reader, const void *unused, size_t position)
{
	(void)unused;
	const Dialects *dialects = reader->dialects;
	size_t count = pattern_group_count(dialects->regex);
	for (size_t group = position + 1; group <= count; group++) {
		if (dialects->name_of_group[group] != position)
			continue;
		Text text = matcher_group(reader->matcher, group);
		if (text.bytes)
			return field_value(text);
	}
	return value_null();
}

static void parse_regex(Reader *reader, Text record)
{
	switch (matcher_find(reader->matcher, reader->dialects->regex, record, 0)) {
	case MATCH_FOUND:
		row_add(reader, record, get_group, NULL);
		break;
	case MATCH_NONE:
		reject(reader, record, "the line does not match --regex");
		break;
	case MATCH_TOO_HARD:
		reject(reader, record, "--regex needs too much backtracking here; avoid nested repeats");
		break;
	}
}

const FormatReader regex_reader = {.name = "regex", .take = take_line, .parse = parse_regex};
