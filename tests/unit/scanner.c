/*
 * Every instruction set's scans against the portable ones. It needs only src/simd/, so that
 * tests/run can also build it for Arm, and run it in an emulator.
 */
#include "simd/scanner.h"
#include "check.h"

enum {
	ROUNDS = 3000,
	LONGEST_TEXT = 700
};

static char bytes[64 + SCAN_LIMIT + SCAN_SLACK];

/* Words at a random alignment, with a few stray bytes of any value, and noise after the end. */
static Text random_text(const char *const *words, size_t word_count)
{
	size_t size = random_below(100) ? random_below(LONGEST_TEXT) : SCAN_LIMIT;
	size_t stray_odds = size == SCAN_LIMIT ? SIZE_MAX : 10 + random_below(1000);
	char *start = bytes + random_below(64), *end = start + size + SCAN_SLACK;
	for (char *at = start; at < end;) {
		const char *word = words[random_below(word_count)];
		for (; *word && at < end; word++)
			*at++ = random_below(stray_odds) ? *word : (char)random_next();
	}
	return (Text){start, size};
}

static const Scanner *portable(void)
{
	size_t last = 0;
	while (scanner_at(last + 1))
		last++;
	CHECK(strcmp(scanner_at(last)->name, "portable") == 0);
	return scanner_at(last);
}

static bool are_equal(const uint32_t *a, const uint32_t *b, size_t count)
{
	return memcmp(a, b, count * sizeof *a) == 0;
}

/* Of lists that end in UINT32_MAX. */
static bool are_equal_lists(const uint32_t *a, const uint32_t *b)
{
	for (; *a == *b; a++, b++)
		if (*a == UINT32_MAX)
			return true;
	return false;
}

static void fields_are_found_alike(void)
{
	static const char *const words[] = {
		"a,",   ",,,,,,,,,,,,,,,,,,", "lorem ipsum dolor,", "\"b,\\\\\",", "\"\"\r\n", "é,", "c\n",
		"\n\n", "\"\\\"\"\\\"\","};
	static StructuralIndex got, expected;
	size_t lines = 0;
	for (int round = 0; round < ROUNDS; round++) {
		Text text = random_text(words, COUNT_OF(words) - random_below(2));
		Quoting quoting = random_below(2) ? QUOTING_DOUBLED : QUOTING_BACKSLASH;
		portable()->index_fields(text, ',', quoting, &expected);
		lines += expected.line_count;
		for (size_t i = 0; scanner_at(i); i++) {
			scanner_at(i)->index_fields(text, ',', quoting, &got);
			CHECK(got.sure == expected.sure && got.ascii == expected.ascii);
			CHECK(got.line_count == expected.line_count);
			CHECK(are_equal(got.line_ends, expected.line_ends, got.line_count + 1));
			CHECK(are_equal(got.offsets, expected.offsets, got.line_ends[got.line_count] + 1));
		}
	}
	CHECK(lines > ROUNDS);
}

static JsonIndex json, expected_json;

static Text random_json(void)
{
	static const char *const words[] = {"{\"a\":1}\n", "{}",
	                                    "{\"b\": [[],[1,2,{\"c\":null}]],\t\"\":-1.5}\r\n",
	                                    "{\"lorem ipsum dolor sit amet\":\"é\\\"\\\\\"},", " "};
	return random_text(words, COUNT_OF(words));
}

static void check_strings(void)
{
	CHECK(json.sure == expected_json.sure && json.ascii == expected_json.ascii);
	CHECK(json.count == expected_json.count);
	CHECK(are_equal(json.offsets, expected_json.offsets, json.count + 2));
	CHECK(are_equal_lists(json.escapes, expected_json.escapes));
}

static void strings_are_found_alike(void)
{
	size_t strings = 0;
	for (int round = 0; round < ROUNDS; round++) {
		Text text = random_json();
		portable()->index_strings(text, &expected_json);
		strings += expected_json.count;
		for (size_t i = 0; scanner_at(i); i++) {
			scanner_at(i)->index_strings(text, &json);
			check_strings();
		}
	}
	CHECK(strings > ROUNDS);
}

static void tokens_are_found_alike(void)
{
	size_t bounds = 0;
	for (int round = 0; round < ROUNDS; round++) {
		Text text = random_json();
		portable()->index_tokens(text, &expected_json);
		bounds += expected_json.bound_count;
		for (size_t i = 0; scanner_at(i); i++) {
			scanner_at(i)->index_tokens(text, &json);
			check_strings();
			CHECK(memcmp(json.tokens, expected_json.tokens, json.count) == 0);
			CHECK(are_equal_lists(json.newlines, expected_json.newlines));
			CHECK(json.bound_count == expected_json.bound_count);
			CHECK(are_equal(json.bounds, expected_json.bounds, json.bound_count));
			CHECK(json.scalar_count == expected_json.scalar_count);
			CHECK(are_equal(json.scalars, expected_json.scalars, json.scalar_count));
		}
	}
	CHECK(bounds > ROUNDS);
}

static void the_environment_chooses(void)
{
	CHECK(setenv("WEIR_SIMD", "off", true) == 0 && scanner_choose() == portable());
	CHECK(setenv("WEIR_SIMD", "no such set", true) == 0 && scanner_choose() == scanner_at(0));
	for (size_t i = 0; scanner_at(i); i++)
		CHECK(setenv("WEIR_SIMD", scanner_at(i)->name, true) == 0 &&
		      scanner_choose() == scanner_at(i));
#ifdef __AARCH64EL__
	CHECK(strcmp(scanner_at(0)->name, "neon") == 0);
#endif
}

int main(void)
{
	static const Test tests[] = {
		{"fields are found alike", fields_are_found_alike},
		{"JSON strings are found alike", strings_are_found_alike},
		{"JSON tokens are found alike", tokens_are_found_alike},
		{"WEIR_SIMD chooses the scanner", the_environment_chooses},
	};
	return run_tests(tests, COUNT_OF(tests));
}
