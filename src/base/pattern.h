/* Regular expressions, by PCRE2. Patterns are UTF-8; a byte that is not matches nothing. */
#ifndef WEIR_BASE_PATTERN_H
#define WEIR_BASE_PATTERN_H

#include "base/error.h"
#include "base/text.h"

/* It never changes, so threads share it. */
typedef struct Pattern Pattern;

/* The error has STATUS_USAGE, and says what is wrong and at which character. */
Pattern *pattern_compile(Text source, Error *error);
void pattern_destroy(Pattern *pattern);

/* Groups count from 1. Group 0 is the whole match. */
size_t pattern_group_count(const Pattern *pattern);

/* NULL for a group that has no name. Under (?J), groups may share one. */
const char *pattern_group_name(const Pattern *pattern, size_t group);

typedef enum Match {
	MATCH_FOUND,
	MATCH_NONE,
	MATCH_TOO_HARD, /* given up, for the backtracking or the stack that it needs */
} Match;

/* One thread's means of matching any pattern. It holds the groups of its last match. */
typedef struct Matcher Matcher;

Matcher *matcher_create(void);
void matcher_destroy(Matcher *matcher);

/* Finds the first match at or after `offset`, which is at most the subject's size. */
Match matcher_find(Matcher *matcher, const Pattern *pattern, Text subject, size_t offset);

/* A part of the subject, after MATCH_FOUND. Its bytes are NULL if the group took no part. */
Text matcher_group(const Matcher *matcher, size_t group);

#endif
