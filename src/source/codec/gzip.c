/*
 * gzip, and the bare deflate data that it wraps. ISA-L inflates, about three times as fast as zlib.
 * But zlib reads each member's header, as ISA-L goes wrong on one that arrives in pieces.
 */
#define ZLIB_CONST
#include <isa-l/igzip_lib.h>
#include <zlib.h>

#include "source/codec/codec.h"

enum {
	GZIP_WINDOW_BITS = 16 + MAX_WBITS, /* 16 asks for the gzip wrapper */
	BETWEEN_BLOCKS = 128,              /* in a z_stream's data_type */
};

typedef struct Inflater {
	z_stream header;
	bool is_past_header;
	struct inflate_state body;
} Inflater;

/* `checksum` is one of ISA-L's crc_flags. */
static void start_member(Inflater *inflater, uint32_t checksum)
{
	isal_inflate_init(&inflater->body);
	inflater->body.crc_flag = checksum;
	inflater->is_past_header = false;
}

static void *create_gzip(Error *error)
{
	Inflater *inflater = allocate(sizeof *inflater);
	inflater->header = (z_stream){0};
	start_member(inflater, ISAL_GZIP_NO_HDR_VER);
	if (inflateInit2(&inflater->header, GZIP_WINDOW_BITS) == Z_OK)
		return inflater;
	free(inflater);
	error_set(error, STATUS_FAILED, "out of memory");
	return NULL;
}

static void destroy_gzip(void *state)
{
	inflateEnd(&((Inflater *)state)->header);
	free(state);
}

static void *create_bare(Error *error)
{
	(void)error;
	Inflater *inflater = allocate(sizeof *inflater);
	start_member(inflater, ISAL_DEFLATE);
	return inflater;
}

static bool fail_damaged(const CodecStep *step, const char *kind, const char *cause, Error *error)
{
	return fail(error, "%s: damaged %s data (%s); restore or remove it", step->name, kind, cause);
}

/* Z_BLOCK makes zlib stop just before the first block. */
static bool read_header(Inflater *inflater, CodecStep *step, Error *error)
{
	z_stream *header = &inflater->header;
	header->next_in = (const Bytef *)step->input.bytes;
	header->avail_in = (uInt)step->input.size;
	header->next_out = (Bytef *)step->output;
	header->avail_out = (uInt)step->room;
	int result = inflate(header, Z_BLOCK);
	if (result != Z_OK && result != Z_BUF_ERROR)
		return fail_damaged(step, "gzip", header->msg ? header->msg : zError(result), error);
	step->used = step->input.size - header->avail_in;
	inflater->is_past_header = header->data_type & BETWEEN_BLOCKS;
	if (inflater->is_past_header)
		inflateReset(header);
	return true;
}

static const char *describe_failure(int result)
{
	switch (result) {
	case ISAL_INCORRECT_CHECKSUM:
		return "wrong checksum or length";
	case ISAL_INVALID_LOOKBACK:
		return "invalid distance";
	case ISAL_INVALID_SYMBOL:
		return "invalid code";
	default:
		return "invalid block";
	}
}

static bool read_body(Inflater *inflater, const char *kind, CodecStep *step, Error *error)
{
	struct inflate_state *body = &inflater->body;
	body->next_in = (uint8_t *)step->input.bytes;
	body->avail_in = (uint32_t)step->input.size;
	body->next_out = (uint8_t *)step->output;
	body->avail_out = (uint32_t)step->room;
	int result = isal_inflate(body);
	if (result != ISAL_DECOMP_OK)
		return fail_damaged(step, kind, describe_failure(result), error);
	step->used = step->input.size - body->avail_in;
	step->made = step->room - body->avail_out;
	step->ends_member = body->block_state == ISAL_BLOCK_FINISH;
	if (step->ends_member)
		start_member(inflater, body->crc_flag);
	return true;
}

static bool unpack_gzip(void *state, CodecStep *step, Error *error)
{
	Inflater *inflater = state;
	return inflater->is_past_header ? read_body(inflater, "gzip", step, error)
	                                : read_header(inflater, step, error);
}

static bool unpack_bare(void *state, CodecStep *step, Error *error)
{
	return read_body(state, "zip", step, error);
}

const Codec gzip_codec = {
	.name = "gzip",
	.suffix = ".gz",
	.magics = {"\x1f\x8b"},
	.allows_padding = true, /* to fill a tape block; gzip(1) skips it too */
	.create = create_gzip,
	.destroy = destroy_gzip,
	.unpack = unpack_gzip,
};

const Codec deflate_codec = {
	.name = "deflate",
	.create = create_bare,
	.destroy = free,
	.unpack = unpack_bare,
};
