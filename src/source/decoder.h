/* Turns the bytes of a file or pipe into text: gzip or zstd if they start so, then --encoding. */
#ifndef WEIR_SOURCE_DECODER_H
#define WEIR_SOURCE_DECODER_H

#include "source/transcoder.h"

typedef enum Compression {
	COMPRESSION_UNKNOWN, /* too few bytes to tell */
	COMPRESSION_NONE,
	COMPRESSION_GZIP,
	COMPRESSION_ZSTD,
} Compression;

Compression compression_of(Text start);

typedef struct Decoder Decoder;

/* `encoding` and `log` may be NULL. */
Decoder *decoder_create(Compression compression, const char *encoding, const char *name,
                        const Log *log, Error *error);
void decoder_destroy(Decoder *decoder);

/* Whether it can give no more until the caller has added to its input. */
bool decoder_is_hungry(const Decoder *decoder);
Buffer *decoder_input(Decoder *decoder);

/* Adds some text to `out`, or none; about a chunk at most, however well the input is packed. */
bool decoder_run(Decoder *decoder, Buffer *out, Error *error);

/* Whether the input so far ends with a whole member and a whole character. */
bool decoder_is_complete(const Decoder *decoder);

/* There will be no more input. Fails if it was cut short. */
bool decoder_finish(Decoder *decoder, Buffer *out, Error *error);

#endif
