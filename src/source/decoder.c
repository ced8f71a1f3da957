#include "source/decoder.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "source/connector.h"

enum {
	STEP_SIZE = 64 << 10,
	GZIP_WINDOW_BITS = 16 + MAX_WBITS, /* 16 asks for the gzip wrapper */
};

struct Decoder {
	Compression compression;
	const char *name;
	z_stream gzip;
	ZSTD_DStream *zstd;
	bool inside_member;
	bool has_more; /* the last step filled its room, so the library may hold more */
	Buffer input;
	size_t input_from;
	Transcoder *transcoder;
	Buffer encoded; /* unpacked, and not yet transcoded */
};

Compression compression_of(Text start)
{
	static const struct {
		const char *magic;
		Compression compression;
	} kinds[] = {
		{"\x1f\x8b", COMPRESSION_GZIP},
		{"\x28\xb5\x2f\xfd", COMPRESSION_ZSTD},
		{"\x50\x2a\x4d\x18", COMPRESSION_ZSTD}, /* the skippable frame that pzstd starts with */
	};
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		size_t size = strlen(kinds[i].magic);
		if (bytes_equal(start.bytes, kinds[i].magic, LESSER(size, start.size)))
			return start.size < size ? COMPRESSION_UNKNOWN : kinds[i].compression;
	}
	return COMPRESSION_NONE;
}

Decoder *decoder_create(Compression compression, const char *encoding, const char *name,
                        const Log *log, Error *error)
{
	Decoder *decoder = allocate_zeroed(1, sizeof *decoder);
	decoder->compression = compression;
	decoder->name = name;
	bool ok = true;
	if (compression == COMPRESSION_GZIP) {
		ok = inflateInit2(&decoder->gzip, GZIP_WINDOW_BITS) == Z_OK;
	} else if (compression == COMPRESSION_ZSTD) {
		decoder->zstd = ZSTD_createDStream();
		ok = decoder->zstd != NULL;
	}
	if (!ok) {
		error_set(error, STATUS_FAILED, "%s: out of memory", name);
	} else if (encoding) {
		decoder->transcoder = transcoder_create(encoding, name, log, error);
		ok = decoder->transcoder != NULL;
	}
	if (ok)
		return decoder;
	decoder_destroy(decoder);
	return NULL;
}

void decoder_destroy(Decoder *decoder)
{
	if (!decoder)
		return;
	if (decoder->compression == COMPRESSION_GZIP)
		inflateEnd(&decoder->gzip);
	ZSTD_freeDStream(decoder->zstd);
	transcoder_destroy(decoder->transcoder);
	buffer_free(&decoder->input);
	buffer_free(&decoder->encoded);
	free(decoder);
}

bool decoder_is_hungry(const Decoder *decoder)
{
	return decoder->input_from == decoder->input.size && !decoder->has_more;
}

Buffer *decoder_input(Decoder *decoder)
{
	buffer_drop_front(&decoder->input, decoder->input_from);
	decoder->input_from = 0;
	return &decoder->input;
}

static bool unpack_gzip(Decoder *decoder, Text input, Buffer *out, Error *error)
{
	size_t padding = decoder->inside_member ? 0 : leading_nul_count(input);
	if (padding || (!decoder->inside_member && !input.size)) {
		decoder->input_from += padding; /* tape blocks, which gzip also passes over */
		return true;
	}
	z_stream *gzip = &decoder->gzip;
	gzip->next_in = (const Bytef *)input.bytes;
	gzip->avail_in = (uInt)input.size;
	gzip->next_out = (Bytef *)buffer_reserve(out, STEP_SIZE);
	gzip->avail_out = STEP_SIZE;
	int result = inflate(gzip, Z_NO_FLUSH);
	if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
		return fail(error, "%s: damaged gzip data (%s); restore or remove it", decoder->name,
		            gzip->msg ? gzip->msg : zError(result));
	decoder->input_from += input.size - gzip->avail_in;
	out->size += STEP_SIZE - gzip->avail_out;
	decoder->inside_member = result != Z_STREAM_END;
	decoder->has_more = decoder->inside_member && gzip->avail_out == 0;
	if (result == Z_STREAM_END)
		inflateReset(gzip);
	return true;
}

static bool unpack_zstd(Decoder *decoder, Text input, Buffer *out, Error *error)
{
	ZSTD_inBuffer from = {input.bytes, input.size, 0};
	ZSTD_outBuffer to = {buffer_reserve(out, STEP_SIZE), STEP_SIZE, 0};
	size_t result = ZSTD_decompressStream(decoder->zstd, &to, &from);
	if (ZSTD_isError(result))
		return fail(error, "%s: cannot unpack zstd data (%s); restore or remove it", decoder->name,
		            ZSTD_getErrorName(result));
	decoder->input_from += from.pos;
	out->size += to.pos;
	decoder->inside_member = result != 0;
	decoder->has_more = decoder->inside_member && to.pos == to.size;
	return true;
}

static bool unpack(Decoder *decoder, Buffer *out, Error *error)
{
	Text input = text_after(buffer_text(&decoder->input), decoder->input_from);
	if (decoder->compression == COMPRESSION_GZIP)
		return unpack_gzip(decoder, input, out, error);
	if (decoder->compression == COMPRESSION_ZSTD)
		return unpack_zstd(decoder, input, out, error);
	buffer_add(out, input);
	decoder->input_from += input.size;
	return true;
}

static void transcode(Decoder *decoder, bool final, Buffer *out)
{
	Text encoded = buffer_text(&decoder->encoded);
	buffer_drop_front(&decoder->encoded, transcoder_run(decoder->transcoder, encoded, final, out));
}

bool decoder_run(Decoder *decoder, Buffer *out, Error *error)
{
	if (!unpack(decoder, decoder->transcoder ? &decoder->encoded : out, error))
		return false;
	if (decoder->transcoder)
		transcode(decoder, false, out);
	return true;
}

bool decoder_is_complete(const Decoder *decoder)
{
	return !decoder->inside_member && !decoder->encoded.size;
}

bool decoder_finish(Decoder *decoder, Buffer *out, Error *error)
{
	if (decoder->inside_member)
		return fail(error, "%s: the %s data is cut short; it is truncated, or still being written",
		            decoder->name, decoder->zstd ? "zstd" : "gzip");
	if (decoder->transcoder)
		transcode(decoder, true, out);
	return true;
}
