/*
 * Detection. The options decide the format if they can. Otherwise JSON is known by how it starts,
 * a table by its file's name, and a log by a vote of its first lines. What is left is a table if
 * it has a header, and text if not. One whole line is enough, for a pipe may send no more today.
 */
#include "format/detect.h"

#include "data/json.h"
#include "format/read_json.h"

enum {
	VOTING_LINES = 32,
	LONG_LINE = 32 << 10
};

static const struct {
	const char *extension;
	InputFormat format;
} extensions[] = {
	{"csv", INPUT_CSV},   {"psv", INPUT_CSV},    {"tsv", INPUT_TSV},     {"tab", INPUT_TSV},
	{"json", INPUT_JSON}, {"jsonl", INPUT_JSON}, {"ndjson", INPUT_JSON}, {"logfmt", INPUT_LOGFMT},
};

/* Looks past the suffixes of rotation and compression, as in x.csv.1.gz or x.csv-20260101. */
static InputFormat format_by_name(const char *path)
{
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
	for (const char *end = name + strlen(name), *dot; (dot = memrchr(name, '.', end - name));
	     end = dot) {
		Text extension = {dot + 1, strcspn(dot + 1, ".-_")};
		for (size_t i = 0; i < COUNT_OF(extensions); i++)
			if (text_equal_ignoring_case(extension, text_of(extensions[i].extension)))
				return extensions[i].format;
		if (!is_digit(dot[1]) && !text_is(extension, "gz") && !text_is(extension, "zst"))
			break;
	}
	return INPUT_DETECT;
}

static bool is_table(InputFormat format)
{
	return format == INPUT_CSV || format == INPUT_TSV;
}

static Text without_leading_space(Text text)
{
	while (text.size && is_space(text.bytes[0]))
		text = text_after(text, 1);
	return text;
}

static bool starts_as_json(Text text)
{
	text = without_leading_space(text);
	if (json_opens_records(text)) {
		text = without_leading_space(text_after(text, 1));
		if (!text_starts_with(text, "{"))
			return text_trim(first_line(text, true).text).size <= 1;
	}
	if (!text_starts_with(text, "{"))
		return false;
	text = without_leading_space(text_after(text, 1));
	return !text.size || text.bytes[0] == '"' || text.bytes[0] == '}';
}

/* Whether there is a whole line, or a whole JSON value, to judge by. */
static bool has_evidence(const Head *head)
{
	Text text = without_leading_space(head->text);
	if (head->whole || text.size > head->options->max_record)
		return true;
	InputFormat format = head->options->format;
	if (!starts_as_json(text) || head->options->multiline ||
	    (format != INPUT_DETECT && format != INPUT_JSON))
		return first_line(text, false).ended;
	size_t size;
	if (text.bytes[0] == '[')
		text = without_leading_space(text_after(text, 1));
	return json_scan(text, &size) != JSON_CUT_SHORT;
}

/* The format that the first line shows, or half of the first lines; INPUT_DETECT if none. */
static InputFormat vote(const Head *head)
{
	static const InputFormat candidates[] = {INPUT_JSON, INPUT_SYSLOG, INPUT_COMBINED,
	                                         INPUT_LOGFMT};
	InputFormat winner = INPUT_DETECT;
	size_t most = 0;
	for (size_t i = head->options->multiline ? 1 : 0; i < COUNT_OF(candidates); i++) {
		size_t lines = 0, votes = 0;
		bool leads = false;
		Text rest = head->text;
		for (Line line; lines < VOTING_LINES && (line = first_line(rest, head->whole)).size;) {
			rest = text_after(rest, line.size);
			if (!text_trim(line.text).size || line.text.bytes[0] == '#')
				continue;
			votes += format_reader(candidates[i])->recognises(line.text);
			leads |= ++lines == 1 && votes;
		}
		if (votes > most && (2 * votes >= lines || (leads && 8 * votes >= lines))) {
			most = votes;
			winner = candidates[i];
		}
	}
	return winner;
}

/* INPUT_CSV stands for any table, and INPUT_DETECT for a table or text. */
static InputFormat choose_format(Head *head, InputFormat usual)
{
	const ReadOptions *options = head->options;
	if (options->format != INPUT_DETECT)
		return options->format;
	if (options->header || options->separator)
		return INPUT_CSV;
	if (usual == INPUT_TEXT && head->hinted == INPUT_DETECT)
		return INPUT_TEXT;
	if (!options->multiline && starts_as_json(head->text))
		return INPUT_JSON;
	if (!options->multiline && is_table(head->hinted))
		return INPUT_CSV;
	InputFormat format = vote(head);
	if (format != INPUT_DETECT)
		return format;
	if (options->multiline)
		return INPUT_TEXT;
	return head->hinted;
}

static InputFormat format_of_last_resort(const Head *head, InputFormat usual)
{
	/* As JSON, a line such as "[info] started" would open an array. */
	if (usual == INPUT_JSON && !text_starts_with(without_leading_space(head->text), "["))
		return usual;
	bool is_log = usual == INPUT_LOGFMT || usual == INPUT_COMBINED || usual == INPUT_SYSLOG;
	return is_log ? usual : INPUT_TEXT;
}

/* The union of the names in the first records, as they first come. */
static void collect_names(Dialects *dialects, Head *head)
{
	Buffer padded = {0};
	buffer_add(&padded, head->text);
	bool final = head->whole || head->dialect.format == INPUT_JSON || head->options->multiline;
	Reader *reader = reader_create(dialects, &(WantedField){0}, 1);
	Problems problems = {0};
	head->dialect.open = true;
	reader_decode(reader, &head->dialect, buffer_text(&padded), final, SIZE_MAX, &problems);

	const Rows *rows = reader_rows(reader);
	size_t count = 0;
	for (size_t i = 0; i < rows->count; i++)
		count += rows->columns[0][i].size;
	Value *pairs = ARENA_ARRAY(&head->arena, Value, 2 * count), *next = pairs;
	for (size_t i = 0; i < rows->count; i++) {
		Value record = rows->columns[0][i];
		next = mempcpy(next, record.items, 2 * sizeof(Value) * record.size);
	}
	count = merge_equal_names(reader, pairs, count);
	const char **names = ARENA_ARRAY(&head->arena, const char *, count);
	for (size_t i = 0; i < count; i++)
		names[i] = arena_string(&head->arena, value_bytes(pairs[2 * i]));
	head->dialect.names = names;
	head->dialect.name_count = count;
	problems_free(&problems);
	reader_destroy(reader);
	buffer_free(&padded);
}

static bool has_priorities(Text text)
{
	return text_starts_with(text, "<") || memmem(text.bytes, text.size, "\n<", 2);
}

static void describe(Dialects *dialects, Head *head, InputFormat format)
{
	const FormatReader *reader = format_reader(format);
	head->dialect = (Dialect){
		.format = format, .names = reader->field_names, .name_count = reader->field_count};
	if (format == INPUT_SYSLOG && !has_priorities(head->text))
		head->dialect.name_count -= SYSLOG_PRIORITY_FIELDS;
	Text start = without_leading_space(head->text);
	if (format == INPUT_JSON && text_starts_with(start, "[")) {
		head->dialect.in_array = starts_as_json(start) || vote(head) != INPUT_JSON;
		if (head->dialect.in_array)
			head->text = text_after(start, 1);
	}
	if (reader->open)
		collect_names(dialects, head);
}

/* As old Macs save. The whole head is then one line. */
static bool has_lone_returns(const Head *head)
{
	Text text = text_trim(head->text);
	return (head->whole || text.size >= LONG_LINE) && !starts_as_json(text) &&
	       !memchr(text.bytes, '\n', text.size) && memchr(text.bytes, '\r', text.size);
}

static bool skip_lines(Head *head)
{
	for (size_t i = 0; i < head->options->skip && (head->text.size || !head->whole); i++) {
		Line line = first_line(head->text, head->whole);
		if (!line.size)
			return false;
		head->text = text_after(head->text, line.size);
	}
	return true;
}

static Detection detect(Dialects *dialects, Head *head, Error *error)
{
	const ReadOptions *options = head->options;
	if (!check_is_text(head->text, options->format != INPUT_DETECT || options->separator, error))
		return DETECTION_FAILED;
	while (text_starts_with(head->text, BYTE_ORDER_MARK))
		head->text = without_byte_order_mark(head->text);
	if (has_lone_returns(head)) {
		error_set(error, STATUS_FAILED,
		          "its lines end in CR alone; pipe it through tr '\\r' '\\n'");
		return DETECTION_FAILED;
	}
	if (!skip_lines(head) || !has_evidence(head))
		return DETECTION_NEEDS_MORE;
	if (dialects->given) {
		head->dialect = *dialects->given;
		return DETECTION_DONE;
	}
	if (!text_trim(head->text).size) {
		head->dialect.format = head->hinted == INPUT_DETECT ? INPUT_CSV : head->hinted;
		head->dialect.separator = head->hinted == INPUT_TSV ? '\t' : ',';
		return DETECTION_DONE;
	}

	bool may_be_table = options->format == INPUT_DETECT || is_table(options->format);
	head->dialect.separator = may_be_table ? take_separator_line(head) : 0;
	InputFormat format = head->dialect.separator ? INPUT_CSV : choose_format(head, dialects->usual);
	if (format == INPUT_DETECT || is_table(format)) {
		if (!is_table(head->hinted))
			head->hinted = format;
		TableFinding finding = find_table(head, error);
		if (finding == TABLE_FOUND)
			return DETECTION_DONE;
		if (finding != TABLE_NONE)
			return finding == TABLE_FAILED ? DETECTION_FAILED : DETECTION_NEEDS_MORE;
		format = format_of_last_resort(head, dialects->usual);
	}
	describe(dialects, head, format);
	return DETECTION_DONE;
}

Detection dialect_detect(Dialects *dialects, const char *name, Text text, bool whole,
                         const Dialect **dialect, size_t *preamble, Error *error)
{
	const ReadOptions *options = &dialects->options;
	Head head = {
		.options = options,
		.text = text.size ? text : text_of(""),
		.whole = whole,
		.hinted = options->format != INPUT_DETECT ? options->format : format_by_name(name),
	};
	Detection detection = detect(dialects, &head, error);
	if (detection == DETECTION_DONE) {
		*dialect = dialects_share(dialects, head.dialect);
		*preamble = text.size - head.text.size;
	} else if (detection == DETECTION_FAILED) {
		error_prefix(error, "%s", name);
	}
	arena_free(&head.arena);
	return detection;
}
