/* Working on JSON as text, without building a tree. */
#ifndef WEIR_TYPES_JSON_JSON_H
#define WEIR_TYPES_JSON_JSON_H

#include "types/value.h"

typedef enum JsonScan {
	JSON_WHOLE,
	JSON_CUT_SHORT, /* valid as far as it goes */
	JSON_INVALID,
	JSON_TOO_DEEP, /* past NESTING_LIMIT */
} JsonScan;

/*
 * Checks the value that starts the text, and sets *size to where it ends or goes wrong. Unlike
 * jansson it takes huge numbers, \u0000, lone surrogates and bytes that are not UTF-8: a log line
 * is worth keeping in spite of them.
 */
JsonScan json_scan(Text text, size_t *size);

/* Whether it is just one valid object or array, as a VALUE_JSON must be. */
bool json_is_nest(Text text);

/* The Value of one valid JSON value, with no space around it. The arena is used only to unescape.
 */
Value json_to_value(Text json, Arena *arena);

/* The inside of a valid string. A lone surrogate becomes U+FFFD. */
Text json_unescape(Text escaped, Arena *arena);

/* Parses one level of a VALUE_JSON into an array or a record. Other values are unchanged. */
Value json_open(Value value, Arena *arena);

/* A record, or null if the value is neither an object nor a text that spells one. */
Value json_open_object(Value value, Arena *arena);

/*
 * A part of a nested value of any kind, or null. A name matches exactly, or else in any letter
 * case, and the last of equal names wins.
 */
Value value_member(Value object, Text name, Arena *arena);
Value value_element(Value array, int64_t index, Arena *arena);

/* Writes a JSON string, with its quotes. Bytes that are not UTF-8 become U+FFFD. */
void json_add_string(Buffer *out, Text text);

/* Writes valid JSON without its white space. Bytes that are not UTF-8 become U+FFFD. */
void json_add_compact(Buffer *out, Text json);

#endif
