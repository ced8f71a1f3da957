/*
 * Each payload is judged alone, so its fields do not depend on where chunks were cut, and one
 * container may write several formats. The first format that fits it wins, in the order in which a
 * vote breaks ties. A payload that fits none, or is malformed in its format, gives no fields and is
 * no error.
 *
 * The payloads of one format are decoded into one reader, and its rules then run on them together.
 * A format is compiled when it is first needed, so each thread works with copies of its own.
 */
#include "logformat/payload.h"

#include <stdlib.h>

#include "format/decode.h"
#include "format/logs/colours.h"
#include "logformat/prefix.h"
#include "logformat/reader.h"
#include "logformat/sieve.h"
#include "logformat/split.h"

/* Compiling with the JIT pays only after about this many payloads. */
enum {
	FEW_PAYLOADS = 512
};

typedef struct Candidate {
	Sieve sieve;
	LogFormat *format;
	const Pattern **tests;  /* start, recognise, and the patterns; NULL until it is needed */
	const Dialect *dialect; /* NULL until it has won a payload */
	bool has_sieve;
	bool is_broken; /* it does not compile, which --formats reports */

	/* For each row that it has decoded, that row's place in the batch. */
	size_t *rows;
	size_t row_count;
} Candidate;

typedef struct CandidateList {
	Candidate **items;
	size_t count;
} CandidateList;

enum {
	TEST_START,
	TEST_RECOGNISE,
	TEST_PATTERNS
};

struct PayloadReader {
	const Catalog *catalog;
	size_t wanted_count;
	Candidate *candidates; /* NULL until the first payload */
	size_t candidate_count;
	CandidateList by_syntax[FORMAT_COUNT]; /* those that stand for a line that shows the syntax */
	uint64_t judged;
	PrefixCache *prefixes; /* NULL until it has judged FEW_PAYLOADS */
	Dialects *dialects;
	LogReader *reader;
	Matcher *matcher;
	RowErrors ignored;
	Arena arena;
};

PayloadReader *payload_reader_create(const Catalog *catalog, NameList wanted, bool wants_all,
                                     const Zone *zone)
{
	PayloadReader *self = allocate_zeroed(1, sizeof *self);
	Error error;
	self->catalog = catalog;
	self->wanted_count = wanted.count;
	self->dialects = dialects_create(&(ReadOptions){.max_record = SIZE_MAX}, &error);
	self->matcher = matcher_create();
	WantedField *fields = arena_zeroed(&self->arena, (wanted.count + 1) * sizeof *fields);
	for (size_t i = 0; i < wanted.count; i++)
		fields[i].name = wanted.items[i];
	self->reader = log_reader_create(self->dialects, fields, wanted.count + wants_all, zone);
	return self;
}

void payload_reader_destroy(PayloadReader *self)
{
	if (!self)
		return;
	log_reader_destroy(self->reader);
	dialects_destroy(self->dialects);
	for (size_t i = 0; i < self->candidate_count; i++)
		log_format_destroy(self->candidates[i].format);
	matcher_destroy(self->matcher);
	row_errors_free(&self->ignored);
	arena_free(&self->arena);
	free(self);
}

/* Candidates */

/* One line must be enough to read, and must not hold a payload in its turn. */
static bool can_be_payload(const LogFormat *format)
{
	for (size_t i = 0; i < format->rule_count; i++)
		if (format->rules[i].kind == RULE_LOG)
			return false;
	const FormatReader *syntax = format_reader(format->syntax);
	return !syntax->has_directives && (!syntax->is_json || format->syntax == FORMAT_JSON) &&
	       (format->recognise.text || format->patterns.count || !format->signature.text);
}

/* The fallback of a syntax that a line shows comes before the one that takes any line. */
static int rank_of(const LogFormat *format)
{
	return !log_format_is_fallback(format) ? 0 : format->syntax < FORMAT_TEXT ? 1 : 2;
}

static int compare_candidates(const void *left, const void *right)
{
	const LogFormat *a = ((const Candidate *)left)->format, *b = ((const Candidate *)right)->format;
	if (rank_of(a) != rank_of(b))
		return rank_of(a) - rank_of(b);
	if (a->is_builtin != b->is_builtin)
		return a->is_builtin - b->is_builtin;
	return a->priority != b->priority ? b->priority - a->priority : strcmp(a->name, b->name);
}

/* `shown` is as input_format_of_line gives it. */
static bool stands_for(const LogFormat *format, InputFormat shown)
{
	bool is_text = format->syntax >= FORMAT_TEXT || input_format_is_table(format->syntax);
	return format->syntax == shown || (is_text && shown != FORMAT_JSON);
}

static void forget_tests(PayloadReader *self)
{
	for (size_t i = 0; i < self->candidate_count; i++) {
		size_t count = TEST_PATTERNS + self->candidates[i].format->patterns.count;
		self->candidates[i].tests = arena_zeroed(&self->arena, count * sizeof(Pattern *));
	}
}

static void list_candidates(PayloadReader *self)
{
	const Catalog *catalog = self->catalog;
	self->candidates = ARENA_ARRAY(&self->arena, Candidate, catalog->count + 1);
	for (size_t i = 0; i < catalog->count; i++)
		if (can_be_payload(catalog->formats[i]))
			self->candidates[self->candidate_count++] =
				(Candidate){.format = log_format_copy(catalog->formats[i])};
	qsort(self->candidates, self->candidate_count, sizeof(Candidate), compare_candidates);
	forget_tests(self);
}

static CandidateList candidates_for(PayloadReader *self, InputFormat shown)
{
	CandidateList *list = &self->by_syntax[shown];
	if (list->count)
		return *list;
	for (size_t i = 0; i < self->candidate_count; i++) {
		Candidate *candidate = &self->candidates[i];
		if (!stands_for(candidate->format, shown))
			continue;
		if (!candidate->has_sieve)
			candidate->sieve = sieve_of_format(candidate->format);
		candidate->has_sieve = true;
		*ARENA_PUSH(&self->arena, list->items, list->count) = candidate;
	}
	return *list;
}

/* Judging. The payload is the matcher's subject. */

/* NULL if it does not compile. */
static const Pattern *compile_test(PayloadReader *self, Candidate *candidate, size_t test,
                                   Entry entry)
{
	const Pattern **compiled = &candidate->tests[test];
	if (!*compiled) {
		Error error;
		*compiled =
			log_format_pattern(candidate->format, entry, self->judged < FEW_PAYLOADS, &error);
		candidate->is_broken |= !*compiled;
	}
	return *compiled;
}

static bool passes(PayloadReader *self, Candidate *candidate, size_t test, Entry entry)
{
	const Pattern *pattern = compile_test(self, candidate, test, entry);
	return pattern && matcher_find_from(self->matcher, pattern, 0) == MATCH_FOUND;
}

/* As with sieves, a user's format is always tried. */
static bool surely_fails(PayloadReader *self, Candidate *candidate, size_t test, Entry entry,
                         const LinePrefix *prefix)
{
	if (!entry.text || !candidate->format->is_builtin)
		return false;
	const Pattern *pattern = compile_test(self, candidate, test, entry);
	return pattern && prefix_rules_out(prefix, entry.text, pattern, self->matcher);
}

static void fill_shortlist(PayloadReader *self, CandidateList list, const LinePrefix *prefix,
                           Shortlist *shortlist)
{
	Traits traits = traits_of_start(prefix_text(prefix));
	for (; shortlist->rest < list.count && shortlist->count < LONGEST_SHORTLIST;
	     shortlist->rest++) {
		Candidate *candidate = list.items[shortlist->rest];
		if (sieve_passes(&candidate->sieve, &traits) &&
		    !surely_fails(self, candidate, TEST_START, candidate->format->start, prefix) &&
		    !surely_fails(self, candidate, TEST_RECOGNISE, candidate->format->recognise, prefix))
			shortlist->places[shortlist->count++] = shortlist->rest;
	}
}

static const Shortlist *find_shortlist(PayloadReader *self, CandidateList list, Text payload,
                                       InputFormat shown)
{
	static const Shortlist all = {.rest = 0};
	if (!self->prefixes)
		return &all;
	LinePrefix prefix = prefix_of(payload, shown);
	bool is_due;
	Shortlist *shortlist = prefix_cache_find(self->prefixes, &prefix, &is_due);
	if (is_due)
		fill_shortlist(self, list, &prefix, shortlist);
	return shortlist;
}

static bool fits(PayloadReader *self, Candidate *candidate, Text payload, InputFormat shown)
{
	const LogFormat *format = candidate->format;
	if (format->start.text && !passes(self, candidate, TEST_START, format->start))
		return false;
	if (format->recognise.text)
		return passes(self, candidate, TEST_RECOGNISE, format->recognise);
	for (size_t i = 0; i < format->patterns.count; i++)
		if (passes(self, candidate, TEST_PATTERNS + i, format->patterns.items[i]))
			return true;
	return log_format_is_fallback(format) &&
	       (format->syntax == shown || input_format_recognises(format->syntax, payload));
}

/* NULL if the format cannot read it. One line seldom shows whether the day or the month is first.
 */
static const Dialect *dialect_for(PayloadReader *self, Candidate *candidate, Text payload)
{
	LogFormat *format = candidate->format;
	const FormatReader *syntax = format_reader(format->syntax);
	if (candidate->dialect && !syntax->examine)
		return candidate->dialect;
	Error error;
	candidate->is_broken = !log_format_compile(format, &error);
	Dialect dialect = format->dialect;
	if (syntax->field_names) {
		dialect.names = syntax->field_names;
		dialect.name_count = syntax->field_count;
	}
	if (syntax->examine)
		syntax->examine(payload, true, &dialect);
	if (candidate->is_broken || dialect.guesses_date_order)
		return NULL;
	return candidate->dialect = dialects_share(self->dialects, dialect);
}

/* Reading */

/* Returns false unless all of it became one row. A newline follows it, which the scanners need. */
static bool decode(PayloadReader *self, Candidate *candidate, Text payload, size_t row,
                   Arena *arena)
{
	const Dialect *dialect = dialect_for(self, candidate, payload);
	if (!dialect)
		return false;
	Reader *reader = log_reader_prepare(self->reader, dialect);
	Rows *rows = reader_rows(reader);
	if (!candidate->row_count)
		reader_clear(reader);
	size_t taken = reader_decode(reader, dialect, (Text){payload.bytes, payload.size + 1}, true,
	                             candidate->row_count + 1, &self->ignored);
	if (taken < payload.size || rows->count == candidate->row_count) {
		rows->count = candidate->row_count;
		return false;
	}
	*ARENA_PUSH(arena, candidate->rows, candidate->row_count) = row;
	return true;
}

static void read_payload(PayloadReader *self, Text text, size_t row, Arena *arena)
{
	while (text.size && is_space(text.bytes[text.size - 1]))
		text.size--;
	if (!text.size)
		return;
	if (!self->candidates)
		list_candidates(self);
	if (++self->judged == FEW_PAYLOADS) {
		forget_tests(self);
		self->prefixes = prefix_cache_create(&self->arena);
	}
	char *padded = arena_allocate(arena, text.size + 1 + BUFFER_PADDING);
	Text payload = memchr(text.bytes, ESCAPE, text.size)
	                   ? copy_without_colours(padded, text)
	                   : (Text){memcpy(padded, text.bytes, text.size), text.size};
	memset(padded + payload.size, '\n', 1 + BUFFER_PADDING);
	if (!payload.size)
		return;

	InputFormat shown = input_format_of_line(payload);
	matcher_set_subject(self->matcher, payload);
	CandidateList list = candidates_for(self, shown);
	const Shortlist *shortlist = find_shortlist(self, list, payload, shown);
	/* A shortlist has been sifted by the start of the line already. */
	Traits traits = shortlist->rest ? traits_of_bytes(payload) : traits_of(payload);
	for (size_t n = 0, place; (place = shortlist_place(shortlist, n)) < list.count; n++) {
		Candidate *candidate = list.items[place];
		if (sieve_passes(&candidate->sieve, &traits) && !candidate->is_broken &&
		    fits(self, candidate, payload, shown) && decode(self, candidate, payload, row, arena))
			return;
	}
}

static Value without_nulls(Value record, Arena *arena)
{
	Value *pairs = ARENA_ARRAY(arena, Value, value_item_count(record));
	size_t count = 0;
	for (size_t i = 0; i < record.size; i++)
		if (!value_is_null(record.items[2 * i + 1]))
			memcpy(&pairs[2 * count++], &record.items[2 * i], 2 * sizeof(Value));
	return value_of_items(VALUE_RECORD, pairs, count);
}

static void fill_rows(PayloadReader *self, Candidate *candidate, Value **columns, Value *records,
                      Arena *arena)
{
	log_reader_prepare(self->reader, candidate->dialect);
	const Value *const *read = log_reader_columns(self->reader, arena, &self->ignored);
	for (size_t i = 0; i < candidate->row_count; i++) {
		size_t row = candidate->rows[i];
		for (size_t field = 0; field < self->wanted_count; field++)
			if (value_is_null(columns[field][row]))
				columns[field][row] = read[field][i];
		if (records)
			records[row] = without_nulls(read[self->wanted_count][i], arena);
	}
	candidate->rows = NULL;
	candidate->row_count = 0;
}

void payload_reader_run(PayloadReader *self, RecordBatch *batch, Slot field, const Slot *targets,
                        Value *records, Arena *arena)
{
	const Value *payloads = batch->columns[field];
	Value **columns = copy_targets(batch, targets, self->wanted_count, arena);
	for (size_t row = 0; row < batch->count; row++) {
		if (records)
			records[row] = value_null();
		if (value_has_bytes(payloads[row]) &&
		    (records || lacks_a_value(columns, self->wanted_count, row)))
			read_payload(self, value_bytes(payloads[row]), row, arena);
	}
	for (size_t i = 0; i < self->candidate_count; i++)
		if (self->candidates[i].row_count)
			fill_rows(self, &self->candidates[i], columns, records, arena);
	row_errors_clear(&self->ignored);
}
