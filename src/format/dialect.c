/* The table of input formats, and the dialects that an input has met. */
#include "format/decode.h"

static const FormatReader *const readers[] = {
	[INPUT_CSV] = &csv_reader,           [INPUT_TSV] = &tsv_reader,
	[INPUT_JSON] = &json_reader,         [INPUT_LOGFMT] = &logfmt_reader,
	[INPUT_COMBINED] = &combined_reader, [INPUT_SYSLOG] = &syslog_reader,
	[INPUT_TEXT] = &text_reader,         [INPUT_REGEX] = &regex_reader,
};

enum {
	DEFAULT_MAX_RECORD = 16 << 20,
	LARGEST_MAX_RECORD = INT32_MAX /* offsets and sizes have 32 bits */
};

const FormatReader *format_reader(InputFormat format)
{
	return readers[format];
}

const char *input_format_name(InputFormat format)
{
	return format == INPUT_DETECT ? "auto" : readers[format]->name;
}

bool input_format_parse(const char *name, InputFormat *format, Error *error)
{
	if (strcmp(name, "jsonl") == 0 || strcmp(name, "ndjson") == 0)
		name = json_reader.name;
	for (InputFormat candidate = INPUT_CSV; candidate < INPUT_REGEX; candidate++) {
		if (text_equal_ignoring_case(text_of(name), text_of(readers[candidate]->name))) {
			*format = candidate;
			return true;
		}
	}
	Buffer known = {0};
	for (InputFormat candidate = INPUT_CSV; candidate < INPUT_REGEX; candidate++)
		buffer_printf(&known, "%s, ", readers[candidate]->name);
	error_set(error, STATUS_USAGE, "unknown input format '%s'; use %sor --regex", name,
	          buffer_string(&known));
	buffer_free(&known);
	return false;
}

static bool are_alike(const Dialect *a, const Dialect *b)
{
	if (a->format != b->format || a->separator != b->separator || a->in_array != b->in_array ||
	    a->padded != b->padded || a->name_count != b->name_count ||
	    !text_equal(a->header, b->header))
		return false;
	for (size_t i = 0; i < a->name_count; i++)
		if (strcmp(a->names[i], b->names[i]) != 0)
			return false;
	return true;
}

const Dialect *dialects_share(Dialects *dialects, Dialect dialect)
{
	for (size_t i = dialects->known_count; i--;)
		if (are_alike(dialects->known[i], &dialect))
			return dialects->known[i];
	Arena *arena = &dialects->arena;
	const char **names = ARENA_ARRAY(arena, const char *, dialect.name_count);
	for (size_t i = 0; i < dialect.name_count; i++)
		names[i] = arena_string(arena, text_of(dialect.names[i]));
	dialect.names = names;
	dialect.header = arena_copy(arena, dialect.header);
	dialect.open = readers[dialect.format]->open;
	dialect.time_field = dialect.name_count ? readers[dialect.format]->time_field : NULL;
	Dialect *copy = ARENA_NEW(arena, Dialect);
	*copy = dialect;
	*ARENA_PUSH(arena, dialects->known, dialects->known_count) = copy;
	return copy;
}

static bool check_options(const ReadOptions *options, Error *error)
{
	InputFormat format = options->format;
	bool delimited = format == INPUT_CSV || format == INPUT_TSV;
	const char *csv_option = options->header      ? "--header"
	                         : options->separator ? "--separator"
	                                              : NULL;
	if (options->regex && format != INPUT_REGEX)
		return fail_usage(error, "--regex is a format of its own; leave out -i %s",
		                  input_format_name(format));
	if (!options->regex && format == INPUT_REGEX)
		return fail_usage(error, "the regex format needs --regex PATTERN");
	if (csv_option && !delimited && format != INPUT_DETECT)
		return fail_usage(error, "%s is for csv and tsv, not %s", csv_option,
		                  input_format_name(format));
	if (options->multiline && (delimited || csv_option || format == INPUT_JSON))
		return fail_usage(error, "--multiline is for logs: csv, tsv and json records can already "
		                         "span lines");
	if (options->separator && strchr("\"\r\n", options->separator))
		return fail_usage(error, "--separator cannot be a quote or a line end");
	if (options->header && !text_trim(text_of(options->header)).size)
		return fail_usage(error, "--header needs names, as in --header time,user,amount");
	return true;
}

static bool compile(const char *option, const char *source, Pattern **pattern, Error *error)
{
	if (!source || (*pattern = pattern_compile(text_of(source), error)))
		return true;
	error_prefix(error, "%s", option);
	return false;
}

static bool name_groups(Dialects *dialects, Error *error)
{
	size_t group_count = pattern_group_count(dialects->regex), count = 0;
	const char **names = ARENA_ARRAY(&dialects->arena, const char *, group_count);
	dialects->name_of_group = ARENA_ARRAY(&dialects->arena, size_t, group_count + 1);
	for (size_t group = 1; group <= group_count; group++) {
		const char *name = pattern_group_name(dialects->regex, group);
		size_t place = name ? 0 : SIZE_MAX;
		while (place < count && strcmp(names[place], name) != 0)
			place++;
		if (place == count)
			names[count++] = name;
		dialects->name_of_group[group] = place;
	}
	if (!count)
		return fail_usage(error, "--regex has no named group; write each field as (?<name>...)");
	dialects->given = dialects_share(
		dialects, (Dialect){.format = INPUT_REGEX, .names = names, .name_count = count});
	return true;
}

Dialects *dialects_create(const ReadOptions *given, Error *error)
{
	Dialects *dialects = allocate_zeroed(1, sizeof *dialects);
	ReadOptions *options = &dialects->options;
	*options = *given;
	options->max_record = LESSER(given->max_record ? given->max_record : DEFAULT_MAX_RECORD,
	                             (size_t)LARGEST_MAX_RECORD);
	if (options->regex && (options->format == INPUT_DETECT || options->format == INPUT_TEXT))
		options->format = INPUT_REGEX;
	if (!check_options(options, error) ||
	    !compile("--regex", options->regex, &dialects->regex, error) ||
	    !compile("--multiline", options->multiline, &dialects->multiline, error) ||
	    (dialects->regex && !name_groups(dialects, error))) {
		dialects_destroy(dialects);
		return NULL;
	}
	if (options->format == INPUT_TEXT || options->format == INPUT_COMBINED) {
		const FormatReader *format = readers[options->format];
		dialects->given = dialects_share(dialects, (Dialect){.format = options->format,
		                                                     .names = format->field_names,
		                                                     .name_count = format->field_count});
	}
	return dialects;
}

void dialects_destroy(Dialects *dialects)
{
	if (!dialects)
		return;
	pattern_destroy(dialects->regex);
	pattern_destroy(dialects->multiline);
	arena_free(&dialects->arena);
	free(dialects);
}

const Dialect *dialects_given(Dialects *dialects)
{
	return dialects->given;
}

void dialects_expect(Dialects *dialects, InputFormat usual)
{
	dialects->usual = usual;
}
