/* Neither a sieve nor a prefix may stop a line that the pattern matches. PCRE2 is the judge. */
#include "logformat/sieve.h"

#include "check.h"
#include "format/decode.h"
#include "logformat/catalog.h"
#include "logformat/prefix.h"

#define ANY_OF(items) (items)[random_below(COUNT_OF(items))]

static bool passes(const char *pattern, Text line)
{
	Sieve sieve = {0};
	sieve_add(&sieve, pattern);
	Traits traits = traits_of(line);
	return sieve_passes(&sieve, &traits);
}

/* Tries the prefix of the line's first `size` bytes. */
static bool prefix_passes(const char *source, const Pattern *pattern, Text line, size_t size)
{
	char padded[PREFIX_SIZE] = {0};
	size = LESSER(LESSER(size, line.size), PREFIX_SIZE);
	LinePrefix prefix = prefix_of((Text){memcpy(padded, line.bytes, size), size}, FORMAT_DETECT);
	Matcher *matcher = matcher_create();
	bool is_ruled_out = prefix_rules_out(&prefix, source, pattern, matcher);
	matcher_destroy(matcher);
	return !is_ruled_out;
}

static bool starts_well(const char *source, const char *line)
{
	Error error;
	Pattern *pattern = pattern_compile(text_of(source), &error);
	bool may_match = prefix_passes(source, pattern, text_of(line), PREFIX_SIZE);
	pattern_destroy(pattern);
	return may_match;
}

static void a_prefix_rules_out_other_layouts(void)
{
	CHECK(!starts_well("^\\d{4}-\\S+ [A-Z]{3,5} \\[", "2025-04-02 info [x"));
	CHECK(starts_well("^\\d{4}-\\S+ [A-Z]{3,5} \\[", "2025-04-02 IN"));
	CHECK(starts_well("level=", "2025-04-02 "));
	CHECK(starts_well("^[1-5]", "2"));
	CHECK(starts_well("^[{2}]", "2"));
	CHECK(starts_well("^\\x{32}", "2"));
	CHECK(starts_well("^(\\d)(?!\\1)\\d", "12"));
	CHECK(starts_well("^(?<a>\\d)(?!(?P=a))\\d", "12"));
}

static void stops_other_layouts(void)
{
	CHECK(passes("^\\d{4}-\\d\\d \\[", text_of("2025-04 [x")));
	CHECK(!passes("^\\d{4}-\\d\\d \\[", text_of("2025/04 [x-")));
	CHECK(!passes("^(?:<\\d>)?[A-Z]", text_of("abc")));
	CHECK(!passes("\"@(?:t|m)\":", text_of("{\"t\":1}")));
	CHECK(passes("(?i)^a", text_of("A")));
}

static void add_pattern(Buffer *source, int depth)
{
	static const char *const atoms[] = {"a",     "T",    "1",     "-",   " ",
	                                    "\\[",   "\\d",  "\\w",   "\\s", "\\S",
	                                    "[a-z]", "[^a]", "[1 -]", ".",   "[]A-Z]"};
	static const char *const repeats[] = {"", "", "", "?", "*", "++", "*?", "{2}", "{0,2}", "{1,}"};
	static const char *const groups[] = {"(", "(?:", "(?:", "(?=", "(?!"};
	static const char *const marks[] = {"|", "|^", "$", "\\b", "(?<=a)"};
	for (size_t left = 1 + random_below(4); left--;) {
		if (!random_below(8))
			buffer_add_string(source, ANY_OF(marks));
		if (depth && !random_below(3)) {
			buffer_add_string(source, ANY_OF(groups));
			add_pattern(source, depth - 1);
			buffer_add_string(source, ")");
		} else {
			buffer_add_string(source, ANY_OF(atoms));
		}
		buffer_add_string(source, ANY_OF(repeats));
	}
}

static void passes_what_random_patterns_match(void)
{
	static const char *const pieces[] = {"a", "a", "T", "1", "7", "-", " ", "[", "]", "é", "\xff"};
	Matcher *matcher = matcher_create();
	Buffer source = {0}, line = {0};
	for (int round = 0; round < 5000; round++) {
		source.size = 0;
		buffer_add_string(&source, random_below(4) ? "^" : "");
		add_pattern(&source, 2);
		Error error;
		Pattern *pattern = pattern_compile_for_few(buffer_text(&source), &error);
		CHECK(pattern);
		for (int i = 0; i < 30; i++) {
			line.size = 0;
			for (size_t left = 1 + random_below(8); left--;)
				buffer_add_string(&line, ANY_OF(pieces));
			if (matcher_find(matcher, pattern, buffer_text(&line)) != MATCH_FOUND)
				continue;
			CHECK(passes(buffer_string(&source), buffer_text(&line)));
			CHECK(prefix_passes(buffer_string(&source), pattern, buffer_text(&line),
			                    random_below(9)));
		}
		pattern_destroy(pattern);
	}
	buffer_free(&source);
	buffer_free(&line);
	matcher_destroy(matcher);
}

static void check_samples(const Catalog *catalog, Entry entry, Matcher *matcher)
{
	if (!entry.text)
		return;
	Error error;
	Pattern *pattern = log_pattern_compile(entry, true, &error);
	CHECK(pattern);
	for (size_t i = 0; i < catalog->count; i++) {
		for (size_t s = 0; s < catalog->formats[i]->sample_count; s++) {
			Text rest = text_of(catalog->formats[i]->samples[s].text.text);
			for (Line line; (line = first_line(rest, true)).size;
			     rest = text_after(rest, line.size))
				CHECK(matcher_find(matcher, pattern, line.text) != MATCH_FOUND ||
				      (passes(entry.text, line.text) &&
				       prefix_passes(entry.text, pattern, line.text,
				                     1 + random_below(2 * (uint64_t)PREFIX_SIZE))));
		}
	}
	pattern_destroy(pattern);
}

static void passes_what_the_formats_match(void)
{
	Catalog catalog = {0};
	Error error;
	CHECK(catalog_load(&catalog, &error));
	Matcher *matcher = matcher_create();
	for (size_t i = 0; i < catalog.count; i++) {
		check_samples(&catalog, catalog.formats[i]->start, matcher);
		check_samples(&catalog, catalog.formats[i]->recognise, matcher);
		check_samples(&catalog, catalog.formats[i]->signature, matcher);
	}
	matcher_destroy(matcher);
	catalog_free(&catalog);
}

int main(void)
{
	static const Test tests[] = {
		{"a sieve stops lines of other layouts", stops_other_layouts},
		{"a prefix rules out other layouts, and no digit", a_prefix_rules_out_other_layouts},
		{"both pass what a random pattern matches", passes_what_random_patterns_match},
		{"both pass every sample that a format's test matches", passes_what_the_formats_match},
	};
	return run_tests(tests, COUNT_OF(tests));
}
