/*
 * The quickest way to read a time: as one more of a row of texts that differ only in the digits of
 * their clock. Two vector comparisons check every byte, and a few multiplications convert them.
 */
#ifndef WEIR_DATA_TIME_STENCIL_H
#define WEIR_DATA_TIME_STENCIL_H

#include "base/clock.h"
#include "base/memory.h"
#include "data/scan.h"

enum {
	STENCIL_HALF = 16,
	CLOCK_SIZE = 8,
	CLOCK_PLACES = 6
};

typedef uint8_t StencilHalf __attribute__((vector_size(STENCIL_HALF)));
typedef uint64_t StencilWords __attribute__((vector_size(STENCIL_HALF)));

/* The halves are the first and the last 16 bytes, and may overlap. */
typedef struct Stencil {
	size_t size;          /* 0 if it fits nothing */
	StencilHalf zeros[2]; /* the text, with 0 for each digit of its clock */
	StencilHalf most[2];  /* by how much each byte may differ from that */
	size_t clock_at, fraction_at;
	uint64_t fraction_mask, fraction_unit;
} Stencil;

/* From a text in which `clock` is "10:05:03", perhaps with a fraction. */
static inline Stencil stencil_cut(Text text, Text clock)
{
	uint8_t zeros[2 * STENCIL_HALF], most[2 * STENCIL_HALF] = {0};
	if (text.size < STENCIL_HALF || text.size > sizeof zeros || clock.size < CLOCK_SIZE)
		return (Stencil){0};
	size_t clock_at = clock.bytes - text.bytes;
	memcpy(zeros, text.bytes, text.size);
	for (size_t i = 0; i < clock.size; i++) {
		if (!is_digit(clock.bytes[i]))
			continue;
		zeros[clock_at + i] = '0';
		most[clock_at + i] = i == 3 || i == 6 ? 5 : 9;
	}
	Stencil stencil = {text.size, .clock_at = clock_at, .fraction_at = clock_at};
	for (size_t half = 0; half < 2; half++) {
		memcpy(&stencil.zeros[half], zeros + half * (text.size - STENCIL_HALF), STENCIL_HALF);
		memcpy(&stencil.most[half], most + half * (text.size - STENCIL_HALF), STENCIL_HALF);
	}
	if (clock.size > CLOCK_SIZE) {
		/* The word that ends with the last digit that counts. */
		size_t places = LESSER(clock.size - CLOCK_SIZE - 1, CLOCK_PLACES);
		stencil.fraction_at += 1 + places;
		stencil.fraction_mask = EACH_BYTE(0x0f) << 8 * (8 - places);
		for (stencil.fraction_unit = 1; places < CLOCK_PLACES; places++)
			stencil.fraction_unit *= 10;
	}
	return stencil;
}

/* False unless the text fits. *clock is the time since midnight. */
ALWAYS_INLINE bool stencil_read(const Stencil *stencil, Text text, int64_t *clock)
{
	if (text.size != stencil->size || text.size == 0)
		return false;
	StencilHalf first, last;
	memcpy(&first, text.bytes, STENCIL_HALF);
	memcpy(&last, text.bytes + text.size - STENCIL_HALF, STENCIL_HALF);
	StencilWords fits = (StencilWords)(((first ^ stencil->zeros[0]) <= stencil->most[0]) &
	                                   ((last ^ stencil->zeros[1]) <= stencil->most[1]));

	uint64_t digits = load_little_64(text.bytes + stencil->clock_at) ^ load_little_64("00:00:00");
	uint64_t pairs = digits * 10 + (digits >> 8);
	unsigned hour = pairs & 0xff, minute = pairs >> 24 & 0xff, second = pairs >> 48 & 0xff;
	uint64_t fraction = load_little_64(text.bytes + stencil->fraction_at) & stencil->fraction_mask;
	*clock = (hour * 3600 + minute * 60 + second) * SECOND +
	         (int64_t)(join_digits(fraction) * stencil->fraction_unit);
	return (fits[0] & fits[1]) == UINT64_MAX && hour < 24;
}

#endif
