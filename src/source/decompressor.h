/* Turns the bytes of a file or pipe into text: first through a codec, then from --encoding. */
#ifndef WEIR_SOURCE_DECOMPRESSOR_H
#define WEIR_SOURCE_DECOMPRESSOR_H

#include "source/codec/codec.h"
#include "source/transcoder.h"

enum {
	DECOMPRESSOR_STEP_SIZE = 64 << 10 /* the most that a codec makes in one step */
};

typedef struct Decompressor Decompressor;

/* `codec`, `encoding` and `log` may be NULL. */
Decompressor *decompressor_create(const Codec *codec, const char *encoding, const char *name,
                                  const Log *log, Error *error);
void decompressor_destroy(Decompressor *decompressor);

/* Whether it can give no more until the caller has added to its input. */
bool decompressor_needs_input(const Decompressor *decompressor);
Buffer *decompressor_input(Decompressor *decompressor);

/* Adds some text to `out`, or none; about a chunk at most, however well the input is packed. */
bool decompressor_run(Decompressor *decompressor, Buffer *out, Error *error);

/* Whether the input so far ends with a whole member and a whole character. */
bool decompressor_is_complete(const Decompressor *decompressor);

/* There will be no more input. Fails if it was cut short. */
bool decompressor_finish(Decompressor *decompressor, Buffer *out, Error *error);

#endif
