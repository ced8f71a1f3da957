/* Spark's patterns for times, such as yyyy-MM-dd'T'HH:mm:ss[.SSS]XXX. */
#ifndef WEIR_EXPR_PICTURE_H
#define WEIR_EXPR_PICTURE_H

#include "expr/call.h"

/* A run of one letter, a bracket, or text that stands for itself (letter 0). */
typedef struct PictureField {
	char letter;
	int count;
	Text text;
} PictureField;

typedef struct Picture {
	PictureField *fields;
	size_t count;
} Picture;

/* Returns what is wrong with the pattern, or NULL. */
const char *picture_compile(Arena *arena, Text pattern, Picture *picture);

void picture_write(Buffer *out, Picture picture, int64_t time, const Zone *zone);
bool picture_read(Call *call, Picture picture, Text text, int64_t *time);

#endif
