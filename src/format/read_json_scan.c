/*
 * The quick way through valid JSON. The scanner has listed where every string ends, so a string is
 * crossed in one step, and looked into only if it holds a backslash. The rest of the grammar is
 * checked in full. The window is cut just after a closing brace, which stops every loop, so only
 * strings and closing braces need to check for its end.
 *
 * Records tend to repeat their keys in order, so what stands between two values is first compared
 * with what stood there before. That checks it, and says where the value goes, in one step.
 *
 * Each function returns the place after what it has read, or NULL to leave the record to `take`.
 */
#include <endian.h>

#include "data/json.h"
#include "format/read_json.h"

enum {
	HABIT_COUNT = 128,
	LONGEST_LEAD = 48,
	RECORDS_PER_LESSON = 8 /* learning from every record would slow input whose keys vary */
};

/* What led up to the value, such as `,"status":`, at this place in an earlier record. */
typedef struct Habit {
	char lead[LONGEST_LEAD];
	uint64_t masks[2]; /* of its first 16 bytes */
	uint32_t size, name_at, name_size;
	int32_t target;
	bool is_passed; /* its value is a string that nobody wants, and the lead ends with its quote */
} Habit;

typedef struct JsonHabits {
	Habit members[HABIT_COUNT];
} JsonHabits;

typedef struct Walk {
	const char *base;
	size_t size;
	const uint32_t *string_end; /* the next */
	size_t trouble;             /* the offset of the next backslash, or else the size */
	uint32_t lines;
} Walk;

static size_t find_trouble(const char *base, size_t from, size_t size)
{
	const char *backslash = memchr(base + from, '\\', size - from);
	return backslash ? (size_t)(backslash - base) : size;
}

ALWAYS_INLINE const char *skip_space(Walk *walk, const char *at)
{
	for (; __builtin_expect((uint8_t)*at <= ' ', false); at++) {
		if (*at == '\n')
			walk->lines++;
		else if (*at != ' ' && *at != '\t' && *at != '\r')
			break;
	}
	return at;
}

/* Crosses one byte of punctuation, and the space on both sides. */
ALWAYS_INLINE const char *skip_mark(Walk *walk, const char *at, char mark)
{
	if (__builtin_expect(*at != mark, false) && *(at = skip_space(walk, at)) != mark)
		return NULL;
	return skip_space(walk, at + 1);
}

static bool is_valid_string(Text string)
{
	size_t size;
	return json_scan(string, &size) == JSON_WHOLE;
}

ALWAYS_INLINE const char *skip_string(Walk *walk, const char *at, bool *escaped)
{
	size_t last = *walk->string_end++;
	*escaped = last >= walk->trouble;
	if (__builtin_expect(*escaped, false)) {
		if (last >= walk->size || !is_valid_string(text_between(at, walk->base + last + 1)))
			return NULL;
		walk->trouble = find_trouble(walk->base, last, walk->size);
	}
	return walk->base + last + 1;
}

/* Eight at a time, because the length of a number is hard to predict. */
ALWAYS_INLINE const char *skip_digits(const char *at)
{
	for (;; at += 8) {
		uint64_t word = le64toh(load_64(at)) ^ 0x3030303030303030U;
		uint64_t others = ((word + 0x7676767676767676U) | word) & 0x8080808080808080U;
		if (others)
			return at + (unsigned)__builtin_ctzll(others) / 8;
	}
}

/* It starts at a digit. */
ALWAYS_INLINE const char *skip_unsigned(const char *at)
{
	const char *end = skip_digits(at);
	if (__builtin_expect(*at == '0', false) && end - at > 1)
		return NULL;
	if (*end == ',')
		return end;
	if (*end == '.') {
		at = end + 1;
		if ((end = skip_digits(at)) == at)
			return NULL;
	}
	if ((*end | 0x20) == 'e') {
		at = end + 1 + (end[1] == '+' || end[1] == '-');
		if ((end = skip_digits(at)) == at)
			return NULL;
	}
	return end;
}

ALWAYS_INLINE const char *skip_scalar(const char *at, ValueType *type)
{
	*type = VALUE_NUMERAL;
	if (is_digit(*at))
		return skip_unsigned(at);
	if (*at == '-')
		return is_digit(at[1]) ? skip_unsigned(at + 1) : NULL;
	*type = *at == 'n' ? VALUE_NULL : VALUE_BOOLEAN;
	if (memcmp(at, "true", 4) == 0 || memcmp(at, "null", 4) == 0)
		return at + 4;
	return memcmp(at, "false", 5) == 0 ? at + 5 : NULL;
}

ALWAYS_INLINE bool opens_nest(char byte)
{
	return byte == '{' || byte == '[';
}

/* Takes a copy of the walk, so that its caller's can stay in registers. */
static const char *skip_nested(Walk *outer, const char *at, int depth)
{
	Walk walk = *outer;
	char closer = *at == '{' ? '}' : ']';
	at = skip_space(&walk, at + 1);
	if (depth > NESTING_LIMIT)
		return NULL;
	for (bool more = *at != closer; more;) {
		bool escaped;
		ValueType type;
		if (closer == '}' && (*at != '"' || !(at = skip_string(&walk, at, &escaped)) ||
		                      !(at = skip_mark(&walk, at, ':'))))
			return NULL;
		if (*at == '"') {
			at = skip_string(&walk, at, &escaped);
		} else if (opens_nest(*at)) {
			*outer = walk;
			at = skip_nested(outer, at, depth + 1);
			walk = *outer;
		} else {
			at = skip_scalar(at, &type);
		}
		if (!at)
			return NULL;
		at = skip_space(&walk, at);
		if ((more = *at == ','))
			at = skip_space(&walk, at + 1);
	}
	*outer = walk;
	return *at == closer && at + 1 < walk.base + walk.size ? at + 1 : NULL;
}

ALWAYS_INLINE const char *read_value(Reader *reader, Walk *walk, const char *at, ptrdiff_t target,
                                     const Text *name)
{
	const char *end;
	ValueType type = VALUE_JSON;
	bool escaped = false;
	if (*at == '"') {
		type = VALUE_STRING;
		end = skip_string(walk, at, &escaped);
	} else if (opens_nest(*at)) {
		Walk inner = *walk;
		end = skip_nested(&inner, at, 2);
		*walk = inner;
	} else {
		end = skip_scalar(at, &type);
	}
	if (!end || target == TARGET_NONE)
		return end;

	Value value;
	if (type == VALUE_NUMERAL || type == VALUE_JSON)
		value = value_of_bytes(type, text_between(at, end));
	else if (type == VALUE_STRING && !escaped)
		value = value_string(text_between(at + 1, end - 1));
	else
		value = json_to_value(text_between(at, end), &reader->arena);
	if (target == TARGET_BY_NAME)
		open_row_put(reader, *name, value);
	else
		open_row_set(reader, target, value);
	return end;
}

/* As far as its first 16 bytes. */
ALWAYS_INLINE bool starts_with_lead(const char *at, const Habit *habit)
{
	return !(((load_64(at) ^ load_64(habit->lead)) & habit->masks[0]) |
	         ((load_64(at + 8) ^ load_64(habit->lead + 8)) & habit->masks[1]));
}

ALWAYS_INLINE bool follows_habit(const Walk *walk, const Habit *habit, const char *at)
{
	return starts_with_lead(at, habit) && *walk->string_end < walk->trouble &&
	       (habit->size <= 16 || bytes_equal(at + 16, habit->lead + 16, habit->size - 16));
}

/* Crosses a whole member, if it is a string with no escapes that its habit says to pass over. */
ALWAYS_INLINE bool pass_member(Walk *walk, const Habit *habit, const char **at)
{
	if (!habit->is_passed || !starts_with_lead(*at, habit) || walk->string_end[1] >= walk->trouble)
		return false;
	*at = walk->base + walk->string_end[1] + 1;
	walk->string_end += 2;
	return true;
}

static void form_habit(Reader *reader, Habit *habit, Text lead, Text name)
{
	static const char ones[32] = {-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};
	habit->target = may_be_wanted(reader, name) ? open_row_target(reader, name) : TARGET_NONE;
	habit->is_passed = habit->target == TARGET_NONE && lead.bytes[lead.size] == '"' &&
	                   lead.size < 16 && habit < reader->habits->members + HABIT_COUNT - 1;
	memcpy(habit->masks, ones + 16 - LESSER(lead.size + habit->is_passed, 16), sizeof habit->masks);
	memcpy(habit->lead, lead.bytes, sizeof habit->lead);
	habit->size = lead.size;
	habit->name_at = name.bytes - lead.bytes;
	habit->name_size = name.size;
}

/* Reads from the brace or comma before a member up to its value. */
ALWAYS_INLINE const char *read_lead(Reader *reader, Walk *walk, const char *start, Habit *habit,
                                    Text *name)
{
	bool escaped;
	uint32_t lines = walk->lines;
	const char *at = skip_space(walk, start + 1), *end;
	if (*at != '"' || !(end = skip_string(walk, at, &escaped)))
		return NULL;
	*name = text_between(at + 1, end - 1);
	if (!(at = skip_mark(walk, end, ':')))
		return NULL;
	if (escaped)
		*name = json_unescape(*name, &reader->arena);
	else if (habit && at - start <= LONGEST_LEAD && lines == walk->lines)
		form_habit(reader, habit, text_between(start, at), *name);
	return at;
}

ALWAYS_INLINE const char *read_object(Reader *reader, Walk *walk, const char *at, bool learns)
{
	open_row_begin(reader);
	Habit *habit = reader->habits->members, *last_habit = habit + HABIT_COUNT - 1;
	if (at[1] == '}')
		return at + 2;
	do {
		if (pass_member(walk, habit, &at)) {
			while (pass_member(walk, ++habit, &at))
				continue;
			continue;
		}
		Text name;
		ptrdiff_t target;
		if (__builtin_expect(follows_habit(walk, habit, at), true)) {
			if ((target = habit->target) == TARGET_BY_NAME)
				name = (Text){at + habit->name_at, habit->name_size};
			walk->string_end++;
			at = skip_space(walk, at + habit->size);
		} else if ((at = read_lead(reader, walk, at, learns ? habit : NULL, &name))) {
			target = may_be_wanted(reader, name) ? TARGET_BY_NAME : TARGET_NONE;
		} else {
			return NULL;
		}
		if (!(at = read_value(reader, walk, at, target, &name)))
			return NULL;
		habit += habit < last_habit;
	} while (*at == ',' || *(at = skip_space(walk, at)) == ',');
	return *at == '}' ? at + 1 : NULL;
}

static JsonHabits *habits_create(void)
{
	JsonHabits *habits = allocate_zeroed(1, sizeof *habits);
	for (size_t i = 0; i < HABIT_COUNT; i++)
		habits->members[i].masks[0] = UINT64_MAX; /* no member starts with NUL */
	return habits;
}

size_t json_scan_records(Reader *reader, Text window)
{
	/* A record at the very end of the text waits, like any last line. */
	const char *text_end = window.bytes + window.size--;
	reader->scanner->mark_strings(window, reader->marks);
	trust_marks(reader);
	const char *brace = memrchr(window.bytes, '}', reader->marks->sure);
	if (!brace)
		return 0;
	if (!reader->habits)
		reader->habits = habits_create();
	size_t size = brace + 1 - window.bytes;
	Walk walk = {window.bytes, size, reader->marks->offsets + 1,
	             find_trouble(window.bytes, 0, size), reader->rows.lines};
	const char *at = window.bytes;
	while (at < brace && reader->rows.count < reader->row_limit) {
		at = skip_space(&walk, at + (*at == ','));
		reader->rows.lines = walk.lines;
		bool learns = reader->record_serial % RECORDS_PER_LESSON == 0;
		const char *end = *at == '{' ? read_object(reader, &walk, at, learns) : NULL;
		if (!end)
			break;
		open_row_end(reader, text_between(at, end));
		at = end + json_line_end_size(text_between(end, text_end));
		reader->rows.lines = walk.lines += at != end;
	}
	return at - window.bytes;
}
