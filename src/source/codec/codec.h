/* A codec unpacks one compressed format. Each is a file here, and a line in codec.c. */
#ifndef WEIR_SOURCE_CODEC_CODEC_H
#define WEIR_SOURCE_CODEC_CODEC_H

#include "util/buffer.h"
#include "util/error.h"
#include "util/memory.h"

enum {
	LONGEST_MAGIC = 10
};

/* One call of a codec. Compressed data is a series of members, each of which is whole by itself. */
typedef struct CodecStep {
	const char *name; /* of the file, for messages */
	Text input;
	char *output;
	size_t room;

	/* The codec sets these. */
	size_t used, made;
	bool ends_member;
} CodecStep;

typedef struct Codec {
	const char *name;
	const char *suffix;    /* that packing adds to a file's name */
	const char *magics[2]; /* what its data may start with, where ? is any byte; or NULL */
	bool allows_padding;   /* NULs between members are skipped */

	void *(*create)(Error *error);
	void (*destroy)(void *state);

	/* Unpacks some of the input, or at least fills the output. It stops where a member ends. */
	bool (*unpack)(void *state, CodecStep *step, Error *error);
} Codec;

/* What a zip archive holds. It has no magic and no suffix, so it is not in the registry. */
extern const Codec deflate_codec;

/* Sets *codec, to NULL for plain data. Returns false if there are too few bytes to tell. */
bool codec_detect(Text start, const Codec **codec);

/* The codec with this suffix, such as ".gz", or NULL. */
const Codec *codec_of_suffix(const char *suffix);

#endif
