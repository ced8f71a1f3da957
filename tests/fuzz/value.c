/* The input as a field, as JSON and as packed values. */
#include "types/json/json.h"
#include "types/number.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool claim)
{
	if (!claim)
		abort();
}

static void check_pair(Value a, Value b)
{
	Buffer first = {0}, second = {0};
	value_to_sortable(&first, a);
	value_to_sortable(&second, b);
	int by_bytes = text_compare(buffer_text(&first), buffer_text(&second));
	int order = value_compare(a, b);
	require((by_bytes < 0) == (order < 0) && (by_bytes > 0) == (order > 0));

	first.size = 0;
	value_to_json(&first, a, NULL);
	size_t size;
	JsonScan scan = json_scan(buffer_text(&first), &size);
	require(scan == JSON_TOO_DEEP || (scan == JSON_WHOLE && size == first.size));
	require(text_is_utf8(buffer_text(&first)));
	buffer_free(&first);
	buffer_free(&second);
}

static void check_number(Value number)
{
	char text[NUMBER_TEXT_SIZE];
	Value again;
	require(number_parse(text_between(text, number_format(text, number)), &again) == READ_OK);
	require(number_to_double(again) == number_to_double(number));
	check_pair(number, value_double(number_to_double(number)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	Text text = {(const char *)data, size};
	Arena arena = {0};
	Unpacker in = {.rest = text};
	Value first = value_unpack(&in, &arena), number;
	check_pair(first, value_unpack(&in, &arena));
	check_pair(value_of_bytes(VALUE_TEXT, text), first);
	if (number_parse(text, &number) == READ_OK)
		check_number(number);
	else
		require(*number_complaint(text));
	if (json_scan(text, &text.size) == JSON_WHOLE) {
		Value json = json_to_value(text_trim(text), &arena);
		check_pair(json, value_member(json, text_of("a"), &arena));
		check_pair(json_open(json, &arena), value_element(json, 1, &arena));
	}
	arena_free(&arena);
	return 0;
}
