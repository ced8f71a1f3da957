/*
 * Regular expressions, by PCRE2. Patterns are UTF-8. A byte of the subject that is not UTF-8 counts
 * as one character, which `.` and negated classes match.
 */
#ifndef WEIR_UTIL_PATTERN_H
#define WEIR_UTIL_PATTERN_H

#include "util/error.h"
#include "util/text.h"

/* A compiled pattern. It never changes, so threads can share it. */
typedef struct Pattern Pattern;

/* The error has STATUS_USAGE, and says what is wrong and at which character. */
Pattern *pattern_compile(Text source, Error *error);

/* The same without the JIT, which takes longer than a few hundred matches do. */
Pattern *pattern_compile_for_few(Text source, Error *error);

void pattern_destroy(Pattern *pattern);

/* Groups count from 1. Group 0 is the whole match. */
size_t pattern_group_count(const Pattern *pattern);

/* NULL for a group that has no name. Under (?J), groups may share one. */
const char *pattern_group_name(const Pattern *pattern, size_t group);

typedef enum Match {
	MATCH_FOUND,
	MATCH_NONE,
	MATCH_TOO_HARD, /* PCRE2 reached its limit on backtracking or on stack */
} Match;

/* One thread's working memory for matching any pattern. It holds the groups of its last match. */
typedef struct Matcher Matcher;

Matcher *matcher_create(void);
void matcher_destroy(Matcher *matcher);

/* Sets the text to search. It must stay as it is while it is searched. */
void matcher_set_subject(Matcher *matcher, Text subject);

/* The same, for text that is known to be ASCII. Its bytes are not NULL. */
void matcher_set_ascii_subject(Matcher *matcher, Text subject);

/* Finds the first match at or after `offset`, which is where a character starts, or the end. */
Match matcher_find_from(Matcher *matcher, const Pattern *pattern, size_t offset);

/* Sets the subject, and finds its first match. */
Match matcher_find(Matcher *matcher, const Pattern *pattern, Text subject);

/* Whether the pattern surely matches no text that starts so. It is ASCII. The subject stays. */
bool matcher_rules_out_prefix(Matcher *matcher, const Pattern *pattern, Text prefix);

/* A part of the subject, after MATCH_FOUND. Its bytes are NULL if the group took no part. */
Text matcher_group(const Matcher *matcher, size_t group);

#endif
