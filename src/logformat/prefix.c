#include "logformat/prefix.h"

#include "types/scan.h"
#include "util/hash.h"

/* The escapes that give a character by its number, recall a group, or quote. */
#define NUMBERING_ESCAPES "cgkNoQx"

enum {
	CACHED_PREFIXES = 1024,
	COMMON = 16, /* a prefix of fewer lines is not worth a shortlist */
};

typedef struct CachedPrefix {
	LinePrefix prefix;
	uint64_t lines;
	Shortlist shortlist;
} CachedPrefix;

struct PrefixCache {
	CachedPrefix items[CACHED_PREFIXES];
};

LinePrefix prefix_of(Text line, InputFormat shown)
{
	Text ascii = {line.bytes, LESSER(line.size, PREFIX_SIZE)};
	LinePrefix prefix = {.size = (uint32_t)text_ascii_size(ascii), .shown = shown};
	for (size_t at = 0; at < prefix.size; at += sizeof(uint64_t)) {
		uint64_t word = load_little_64(line.bytes + at), values = word ^ EACH_BYTE('0');
		uint64_t digits = ~flag_non_digits(values) >> 7 & EACH_BYTE(1);
		word ^= values & digits * 0xf;
		if (prefix.size - at < sizeof word)
			word &= ~(UINT64_MAX << 8 * (prefix.size - at));
		memcpy(prefix.bytes + at, &(uint64_t){htole64(word)}, sizeof word);
	}
	return prefix;
}

/* Steps over a class, such as []a-z], unless it is one that may_tell_digits_apart must stop at. */
static bool take_class(Text *rest)
{
	take_byte(rest, '^');
	do {
		bool is_escaped = take_byte(rest, '\\');
		char byte = peek(*rest, 0);
		if (!byte || is_digit(byte) ||
		    (is_escaped ? strchr(NUMBERING_ESCAPES, byte) != NULL : text_starts_with(*rest, "[:")))
			return false;
		*rest = text_after(*rest, 1);
	} while (!take_byte(rest, ']'));
	return true;
}

static bool take_repeat_counts(Text *rest)
{
	take_while(rest, is_digit);
	if (take_byte(rest, ','))
		take_while(rest, is_digit);
	return take_byte(rest, '}');
}

/* Any digit counts unless it is in a repeat, and so does any other way to name or recall one. */
static bool may_tell_digits_apart(Text source)
{
	while (source.size) {
		if (take_byte(&source, '[')) {
			if (!take_class(&source))
				return true;
		} else if (peek(source, 0) == '{' && is_digit(peek(source, 1))) {
			source = text_after(source, 1);
			if (!take_repeat_counts(&source))
				return true;
		} else {
			bool is_escaped = take_byte(&source, '\\');
			char byte = peek(source, 0);
			if (!byte || is_digit(byte) || text_starts_with(source, "(?P") ||
			    (is_escaped && strchr(NUMBERING_ESCAPES, byte)))
				return true;
			source = text_after(source, 1);
		}
	}
	return false;
}

bool prefix_rules_out(const LinePrefix *prefix, const char *source, const Pattern *pattern,
                      Matcher *matcher)
{
	return !may_tell_digits_apart(text_of(source)) &&
	       matcher_rules_out_prefix(matcher, pattern, prefix_text(prefix));
}

PrefixCache *prefix_cache_create(Arena *arena)
{
	return ARENA_NEW(arena, PrefixCache);
}

Shortlist *prefix_cache_find(PrefixCache *cache, const LinePrefix *prefix, bool *is_due)
{
	Text whole = {(const char *)prefix, sizeof *prefix};
	CachedPrefix *cached = &cache->items[hash_text(whole, 0) % CACHED_PREFIXES];
	if (memcmp(&cached->prefix, prefix, sizeof *prefix) != 0) {
		cached->prefix = *prefix;
		cached->lines = cached->shortlist.count = cached->shortlist.rest = 0;
	}
	*is_due = ++cached->lines == COMMON;
	return &cached->shortlist;
}
