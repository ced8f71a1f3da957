/* The order, packing and JSON spelling of random values; JSON against jansson. */
#include <jansson.h>
#include <math.h>

#include "check.h"
#include "types/json/json.h"
#include "types/number.h"
#include "util/clock.h"

#define PICK(array) ((array)[random_below(COUNT_OF(array))])

static const char *const documents[] = {
	"[]",
	"{}",
	"[1, 2.50, -3e2]",
	"[1]",
	"{\"a\": {\"b\": [true, null, false]},\n\"c\": \"x y\"}",
	"[\"a longer string \\\" \\\\ \\u00e9\\ud83d\\ude00\\n\", 0.1]"};

/* Crowded round the places where doubles and exact numbers part ways. */
static Value random_number(void)
{
	static const int64_t centres[] = {0, 1000, INT64_C(1) << 53, 100000000000000000, INT64_MAX - 2};
	static const double odd[] = {NAN, INFINITY, -INFINITY, -0.0, 1e300, 5e-324};
	static const uint32_t scales[] = {0, 0, 1, 4, 18};
	Value number = value_integer((PICK(centres) + ((int64_t)random_below(5) - 2)) *
	                             (random_below(3) ? 1 : -1));
	number.scale = PICK(scales);
	number.type = number.scale ? VALUE_DECIMAL : VALUE_INTEGER;
	return random_below(3) ? number
	                       : value_double(random_below(4) ? number_to_double(number) : PICK(odd));
}

/* Long enough to be copied by words, with a byte anywhere that needs an escape or looks like one.
 */
static Text random_long_text(Arena *arena)
{
	size_t size = 3 + random_below(18);
	char *bytes = memset(arena_allocate(arena, size), '/', size);
	bytes[random_below(size)] = PICK("\1\2\x80\x81");
	return (Text){bytes, size};
}

static Value random_value(Arena *arena, int depth)
{
	static const Text texts[] = {{"", 0},    {"a", 1},      {"a\0", 2}, {"a\1", 2},
	                             {"a\2", 2}, {"\xff\"", 2}, {"007", 3}, {"7", 1},
	                             {"0.1", 3}, {"1e3", 3},    {"-", 1},   {"é\n", 3}};
	int64_t small = (int64_t)random_below(5) - 2;
	ValueType type =
		random_below(2) ? VALUE_DOUBLE : random_below(depth ? VALUE_RECORD + 1 : VALUE_ARRAY);
	switch (type) {
	case VALUE_NULL:
		return value_null();
	case VALUE_BOOLEAN:
		return value_boolean(small > 0);
	case VALUE_TIME:
		return value_time(small * DAY / 2);
	case VALUE_DATE:
		return (Value){.integer = small, .type = type};
	case VALUE_INTERVAL:
		return (Value){
			.integer = small * 15 * DAY, .months = (int)random_below(3) - 1, .type = type};
	case VALUE_TEXT:
	case VALUE_STRING:
		return value_of_bytes(type, random_below(2) ? PICK(texts) : random_long_text(arena));
	case VALUE_NUMERAL:
		return value_of_bytes(type, text_of(small > 0 ? "7.0" : "1e-1"));
	case VALUE_JSON:
		return value_of_bytes(type, text_of(PICK(documents)));
	case VALUE_ARRAY:
	case VALUE_RECORD: {
		Value *items = ARENA_ARRAY(arena, Value, 4),
			  nested = value_of_items(type, items, random_below(3));
		for (size_t i = 0; i < value_item_count(nested); i++)
			items[i] = type == VALUE_RECORD && i % 2 == 0 ? value_string(text_of(i ? "c" : "a"))
			                                              : random_value(arena, depth - 1);
		return nested;
	}
	default:
		return random_number();
	}
}

static int sign(int number)
{
	return (number > 0) - (number < 0);
}

static void sortable_bytes_keep_the_order(void)
{
	Arena arena = {0};
	Buffer first = {0}, second = {0};
	for (int round = 0; round < 200000; round++, first.size = second.size = 0) {
		Value a = random_value(&arena, 2), b = random_value(&arena, 2);
		value_to_sortable(&first, a);
		value_to_sortable(&second, b);
		int order = memcmp(first.bytes, second.bytes, LESSER(first.size, second.size));
		CHECK(sign(order) == sign(value_compare(a, b)));
		CHECK(order || first.size == second.size);
		arena_reset(&arena);
	}
	CHECK(value_compare(value_double(0.1), value_of_bytes(VALUE_TEXT, text_of("0.10"))) == 0);
	CHECK(value_compare(value_double(0x1p53), value_integer((INT64_C(1) << 53) + 1)) < 0);
	buffer_free(&first);
	buffer_free(&second);
	arena_free(&arena);
}

static void check_spelt_as_json(Value value)
{
	Buffer out = {0};
	value_to_json(&out, value, NULL);
	size_t size;
	CHECK(json_scan(buffer_text(&out), &size) == JSON_WHOLE && size == out.size);
	CHECK(text_is_utf8(buffer_text(&out)) && !memchr(out.bytes, '\n', out.size));
	buffer_free(&out);
}

static void packs_survive_and_damage_is_harmless(void)
{
	Arena arena = {0};
	Buffer packed = {0}, again = {0};
	Value kept = value_null();
	for (int round = 0; round < 30000; round++, packed.size = again.size = 0) {
		Value value = random_value(&arena, 3);
		check_spelt_as_json(value);
		value_pack(&packed, value);
		Unpacker in = {.rest = buffer_text(&packed)};
		value_replace(&kept, value_unpack(&in, &arena));
		CHECK(!in.broken && !in.rest.size);
		arena_reset(&arena);
		value_pack(&again, value_copy(&arena, kept));
		CHECK(text_equal(buffer_text(&packed), buffer_text(&again)));

		in = (Unpacker){.rest = {packed.bytes, random_below(packed.size)}};
		CHECK(value_is_null(value_unpack(&in, &arena)) && in.broken);
		packed.bytes[random_below(packed.size)] = (char)random_next();
		check_spelt_as_json(value_unpack(&(Unpacker){.rest = buffer_text(&packed)}, &arena));
	}
	for (int depth = 0; depth < 100000; depth++)
		buffer_add(&packed, (Text){(char[]){VALUE_ARRAY, 1}, 2});
	Unpacker deep = {.rest = buffer_text(&packed)};
	CHECK(value_is_null(value_unpack(&deep, &arena)) && deep.broken);
	value_release(&kept);
	buffer_free(&packed);
	buffer_free(&again);
	arena_free(&arena);
}

static Value open_fully(Value value, Arena *arena)
{
	if (value.type != VALUE_JSON)
		return value;
	value = json_open(value, arena);
	for (size_t i = 0; i < value_item_count(value); i++)
		((Value *)value.items)[i] = open_fully(value.items[i], arena);
	return value;
}

static void check_same_json(Value value, const json_t *expected)
{
	Buffer out = {0};
	value_to_json(&out, value, NULL);
	json_t *got = json_loadb(out.bytes, out.size, JSON_DECODE_ANY, NULL);
	CHECK(json_equal(got, expected));
	json_decref(got);
	buffer_free(&out);
}

static void json_agrees_with_jansson(void)
{
	static const char alphabet[] = "[]{},:\"\\ \n\t01-.eEtx/u";
	Arena arena = {0};
	for (int round = 0; round < 30000; round++, arena_reset(&arena)) {
		Text whole = text_of(PICK(documents));
		size_t size;
		CHECK(json_scan((Text){whole.bytes, random_below(whole.size)}, &size) == JSON_CUT_SHORT);
		char *text = arena_string(&arena, whole);
		text[random_below(whole.size)] = alphabet[random_below(sizeof alphabet - 1)];
		json_error_t error;
		json_t *expected = json_loads(text, JSON_DECODE_ANY, &error);
		bool valid =
			json_scan(text_of(text), &size) == JSON_WHOLE && !text_trim(text_of(text + size)).size;
		if (!expected) {
			CHECK(!valid || strstr(error.text, "Unicode") || strstr(error.text, "overflow"));
			continue;
		}
		CHECK(valid);
		Value value = json_to_value(text_of(text), &arena);
		check_same_json(value, expected);
		check_same_json(open_fully(value, &arena), expected);
		json_decref(expected);
	}
	char deep[NESTING_LIMIT + 1];
	memset(deep, '[', sizeof deep);
	CHECK(json_scan((Text){deep, sizeof deep - 1}, &(size_t){0}) == JSON_CUT_SHORT);
	CHECK(json_scan((Text){deep, sizeof deep}, &(size_t){0}) == JSON_TOO_DEEP);
	arena_free(&arena);
}

static void parts_are_found(void)
{
	Arena arena = {0};
	Value json =
		json_to_value(text_of("{\"id\":1,\"\\u0069d\":2,\"ID\":3,\"l\":[4,\"\\ud800x\"]}"), &arena);
	Value forms[] = {json, open_fully(json, &arena)};
	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		CHECK_TEXT(value_bytes(value_member(forms[i], text_of("id"), &arena)), "2");
		CHECK_TEXT(value_bytes(value_member(forms[i], text_of("Id"), &arena)), "3");
		Value list = value_member(forms[i], text_of("l"), &arena);
		CHECK_TEXT(value_bytes(value_element(list, 1, &arena)), "\ufffdx");
		CHECK(value_is_null(value_element(list, 2, &arena)));
		CHECK(value_is_null(value_element(forms[i], 0, &arena)));
		CHECK(value_is_null(value_member(list, text_of("id"), &arena)));
	}
	arena_free(&arena);
}

static void integers_pack_alike_with_and_without_a_loop(void)
{
	for (int round = 0; round < 100000; round++) {
		char looped[2 * PACKED_INTEGER_SIZE], spread[2 * PACKED_INTEGER_SIZE];
		int64_t number = (int64_t)random_next() >> random_below(64);
		memset(spread, (int)random_below(256), sizeof spread);
		size_t size = (size_t)(pack_unsigned_at(looped, zigzag(number)) - looped);
		CHECK(pack_long_at(spread, zigzag(number)) == spread + size);
		CHECK(memcmp(looped, spread, size) == 0);
		const char *at = spread;
		CHECK(unpack_padded_signed(&at) == number && at == spread + size);
	}
}

int main(void)
{
	static const Test tests[] = {
		{"sortable bytes keep the order of values", sortable_bytes_keep_the_order},
		{"packs read back, and damaged ones do no harm", packs_survive_and_damage_is_harmless},
		{"integers pack alike with a loop and without",
	     integers_pack_alike_with_and_without_a_loop},
		{"JSON is checked and opened as jansson does it", json_agrees_with_jansson},
		{"members and elements are found", parts_are_found},
	};
	return run_tests(tests, COUNT_OF(tests));
}
