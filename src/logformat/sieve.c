/*
 * Walks a pattern's source with the set of places that a match may have reached, and notes the
 * kinds of byte that it allows at each. It errs only by allowing too much, and a pattern with any
 * syntax that it does not know allows everything.
 */
#include "logformat/sieve.h"

#include <stdlib.h>

enum {
	DIGIT = 1,
	UPPER = 2,
	LOWER = 4,
	OTHER = 8,
	LETTER_T = 16,
	SPACE = 32,
	ANY_KIND = 0xffff
};

/* The bytes that tell layouts apart have kinds of their own. */
static inline uint16_t kind_of(uint8_t byte)
{
	static const uint16_t own[128] = {
		['T'] = LETTER_T, [' '] = SPACE,   ['-'] = 1 << 6,  [':'] = 1 << 7,
		['.'] = 1 << 8,   [','] = 1 << 9,  ['/'] = 1 << 10, ['['] = 1 << 11,
		[']'] = 1 << 12,  ['"'] = 1 << 13, ['{'] = 1 << 14, ['='] = 1 << 15};
	return own[byte]                    ? own[byte]
	       : is_digit((char)byte)       ? DIGIT
	       : byte >= 'a' && byte <= 'z' ? LOWER
	       : byte >= 'A' && byte <= 'Z' ? UPPER
	                                    : OTHER;
}

Traits traits_of_start(Text line)
{
	Traits traits = {0};
	const uint8_t *bytes = (const uint8_t *)line.bytes;
	/* After a character of several bytes, a byte's place is not that of its character. */
	for (size_t i = 0; i < LESSER(line.size, SIEVE_PLACES) && bytes[i] < 0x80; i++)
		traits.kinds[i] = kind_of(bytes[i]);
	return traits;
}

static void note_lacks(Text line, Traits *traits)
{
	const uint8_t *bytes = (const uint8_t *)line.bytes;
	uint8_t has[256] = {0};
	for (size_t i = 0; i < line.size; i++)
		has[bytes[i]] = 1;
	/* The product gathers the low bits of eight bytes. */
	traits->lacks[0] = traits->lacks[1] = UINT64_MAX;
#pragma GCC unroll 16
	for (size_t i = 0; i < 128; i += 8)
		traits->lacks[i / 64] ^= load_64((char *)has + i) * 0x0102040810204080U >> 56 << i % 64;
}

Traits traits_of_bytes(Text line)
{
	Traits traits = {0};
	note_lacks(line, &traits);
	return traits;
}

Traits traits_of(Text line)
{
	Traits traits = traits_of_start(line);
	note_lacks(line, &traits);
	return traits;
}

typedef struct Walk {
	const char *at;
	uint16_t allowed[SIEVE_PLACES];
	bool is_lost; /* it has met syntax that it does not know */
} Walk;

/* How far a match has come. */
typedef struct Progress {
	uint32_t places;  /* where it may be, as a set. Later places are of no interest. */
	uint64_t seen[2]; /* the bytes that the line must have, for it to come so far */
} Progress;

typedef struct Repeat {
	size_t least, most;
} Repeat;

static bool take(Walk *self, char byte)
{
	bool is_next = *self->at == byte;
	self->at += is_next;
	return is_next;
}

static void allow_the_rest(Walk *self, uint32_t places)
{
	for (size_t i = places ? (size_t)__builtin_ctz(places) : SIEVE_PLACES; i < SIEVE_PLACES; i++)
		self->allowed[i] = ANY_KIND;
}

/* One character or escape. Sets *literal to the byte, or to 0 if it stands for several. */
static inline uint16_t take_character(Walk *self, uint8_t *literal)
{
	bool is_escaped = take(self, '\\');
	uint8_t byte = (uint8_t)*self->at++;
	*literal = 0;
	if (byte >= 0x80) {
		self->is_lost = true;
		return ANY_KIND;
	}
	if (!is_escaped || !(kind_of(byte) & (DIGIT | UPPER | LOWER | LETTER_T)))
		return kind_of(*literal = byte);
	switch (byte) {
	case 'd':
		return DIGIT;
	case 'w':
		return DIGIT | UPPER | LOWER | LETTER_T | OTHER;
	case 's':
		return SPACE | OTHER;
	case 'S':
		return ANY_KIND & ~SPACE;
	case 't':
		return kind_of(*literal = '\t');
	case 'e':
	case 'n':
		return OTHER;
	default:
		self->is_lost |= byte != 'W';
		return ANY_KIND;
	}
}

static uint16_t take_class(Walk *self)
{
	bool is_negated = take(self, '^');
	uint16_t kinds = 0;
	do {
		uint8_t first, last;
		self->is_lost |= self->at[0] == '[' && self->at[1] == ':';
		kinds |= take_character(self, &first);
		if (self->at[0] == '-' && self->at[1] != ']') {
			self->at++;
			take_character(self, &last);
			self->is_lost |= !first || !last;
			while (first < last)
				kinds |= kind_of(++first);
		}
	} while (!self->is_lost && !take(self, ']'));
	return is_negated ? ANY_KIND : kinds;
}

static inline Repeat take_repeat(Walk *self)
{
	Repeat repeat = {0, SIZE_MAX};
	if (take(self, '?')) {
		repeat.most = 1;
	} else if (take(self, '+')) {
		repeat.least = 1;
	} else if (take(self, '{')) {
		char *end;
		self->is_lost |= !is_digit(*self->at);
		repeat.least = repeat.most = strtoul(self->at, &end, 10);
		if (*end == ',')
			repeat.most = is_digit(*++end) ? strtoul(end, &end, 10) : SIZE_MAX;
		self->at = end;
		self->is_lost |= !take(self, '}');
	} else if (!take(self, '*')) {
		return (Repeat){1, 1};
	}
	if (!take(self, '+'))
		take(self, '?');
	return repeat;
}

static Progress walk_character(Walk *self, Progress progress)
{
	uint8_t literal = 0;
	uint16_t kinds = take(self, '.')   ? ANY_KIND
	                 : take(self, '[') ? take_class(self)
	                                   : take_character(self, &literal);
	Repeat repeat = take_repeat(self);
	if (literal && repeat.least)
		progress.seen[literal / 64] |= (uint64_t)1 << literal % 64;
	uint32_t places = progress.places, covered = 0;
	if (!places)
		return progress;
	progress.places = repeat.least ? 0 : places;
	bool is_endless = repeat.most == SIZE_MAX;
	for (size_t count = 1; places && count <= (is_endless ? repeat.least : repeat.most); count++) {
		covered |= places;
		places <<= 1;
		progress.places |= count >= repeat.least ? places : 0;
	}
	if (is_endless) {
		uint32_t from_first_on = places | -places;
		covered |= from_first_on;
		progress.places = from_first_on;
	}
	for (; covered; covered &= covered - 1)
		self->allowed[__builtin_ctz(covered)] |= kinds;
	return progress;
}

static Progress walk_branches(Walk *self, Progress before, bool is_outermost);

static Progress walk_group(Walk *self, Progress before)
{
	bool is_assertion = false, is_negative = false;
	if (take(self, '?') && !take(self, ':')) {
		take(self, '<');
		is_assertion = true;
		is_negative = take(self, '!');
		self->is_lost |= !is_negative && !take(self, '=');
	}
	self->is_lost |= *self->at == '*';
	Progress after = before;
	after.places = is_assertion ? 0 : before.places;
	after = walk_branches(self, after, false);
	self->is_lost |= !take(self, ')');
	Repeat repeat = take_repeat(self);
	if (is_negative || !repeat.least)
		memcpy(after.seen, before.seen, sizeof after.seen);
	if (repeat.most > 1) {
		allow_the_rest(self, after.places);
		after.places = 0;
	}
	after.places |= is_assertion || !repeat.least ? before.places : 0;
	return after;
}

static Progress walk_branches(Walk *self, Progress before, bool is_outermost)
{
	Progress after = {0, {UINT64_MAX, UINT64_MAX}};
	do {
		Progress branch = before;
		if (is_outermost && *self->at != '^') {
			allow_the_rest(self, branch.places);
			branch.places = 0;
		}
		while (!self->is_lost && *self->at && *self->at != '|' && *self->at != ')') {
			if (self->at[0] == '\\' && self->at[1] == 'b')
				self->at += 2;
			else if (take(self, '('))
				branch = walk_group(self, branch);
			else if (!take(self, '^') && !take(self, '$'))
				branch = walk_character(self, branch);
		}
		after.places |= branch.places;
		after.seen[0] &= branch.seen[0];
		after.seen[1] &= branch.seen[1];
	} while (!self->is_lost && take(self, '|'));
	return after;
}

void sieve_add(Sieve *sieve, const char *pattern)
{
	Walk walk = {.at = pattern};
	Progress end = walk_branches(&walk, (Progress){.places = 1}, true);
	if (walk.is_lost)
		return;
	allow_the_rest(&walk, end.places);
	for (size_t i = 0; i < SIEVE_PLACES; i++)
		sieve->kinds[i] |= (uint16_t)~walk.allowed[i];
	sieve->lacks[0] |= end.seen[0];
	sieve->lacks[1] |= end.seen[1];
}

Sieve sieve_of_format(const LogFormat *format)
{
	Sieve sieve = {0};
	if (format->is_builtin && format->start.text)
		sieve_add(&sieve, format->start.text);
	if (format->is_builtin && format->recognise.text)
		sieve_add(&sieve, format->recognise.text);
	return sieve;
}
