/* Spark's patterns for times, such as yyyy-MM-dd'T'HH:mm:ss[.SSS]XXX. */
#ifndef WEIR_EXPR_FUNCTIONS_DATETIME_PATTERN_H
#define WEIR_EXPR_FUNCTIONS_DATETIME_PATTERN_H

#include "expr/call.h"

/* A run of one letter, a bracket, or text that stands for itself (letter 0). */
typedef struct DateTimeField {
	char letter;
	int count;
	Text text;
} DateTimeField;

typedef struct DateTimePattern {
	DateTimeField *fields;
	size_t count;
	int64_t grain; /* local times are written alike within each such span; 0 if there is none */
} DateTimePattern;

/* Returns what is wrong with the pattern, or NULL. */
const char *datetime_pattern_compile(Arena *arena, Text source, DateTimePattern *pattern);

void datetime_pattern_write(Buffer *out, DateTimePattern pattern, int64_t time, const Zone *zone);
bool datetime_pattern_read(Call *call, DateTimePattern pattern, Text text, int64_t *time);

#endif
