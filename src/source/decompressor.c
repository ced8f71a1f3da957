#include "source/decompressor.h"

#include "source/connector.h"

struct Decompressor {
	const Codec *codec; /* NULL if the bytes are only transcoded */
	void *codec_state;
	const char *name;
	bool inside_member;
	bool has_more; /* the last step filled its room, so the library may hold more */
	Buffer input;
	size_t input_from;
	Transcoder *transcoder;
	Buffer encoded; /* unpacked, and not yet transcoded */
};

Decompressor *decompressor_create(const Codec *codec, const char *encoding, const char *name,
                                  const Log *log, Error *error)
{
	Decompressor *decompressor = allocate_zeroed(1, sizeof *decompressor);
	decompressor->codec = codec;
	decompressor->name = name;
	decompressor->codec_state = codec ? codec->create(error) : NULL;
	bool ok = !codec || decompressor->codec_state;
	if (!ok) {
		error_prefix(error, "%s", name);
	} else if (encoding) {
		decompressor->transcoder = transcoder_create(encoding, name, log, error);
		ok = decompressor->transcoder != NULL;
	}
	if (ok)
		return decompressor;
	decompressor_destroy(decompressor);
	return NULL;
}

void decompressor_destroy(Decompressor *decompressor)
{
	if (!decompressor)
		return;
	if (decompressor->codec_state)
		decompressor->codec->destroy(decompressor->codec_state);
	transcoder_destroy(decompressor->transcoder);
	buffer_free(&decompressor->input);
	buffer_free(&decompressor->encoded);
	free(decompressor);
}

bool decompressor_needs_input(const Decompressor *decompressor)
{
	return decompressor->input_from == decompressor->input.size && !decompressor->has_more;
}

Buffer *decompressor_input(Decompressor *decompressor)
{
	buffer_drop_front(&decompressor->input, decompressor->input_from);
	decompressor->input_from = 0;
	return &decompressor->input;
}

static bool unpack(Decompressor *decompressor, Buffer *out, Error *error)
{
	const Codec *codec = decompressor->codec;
	Text input = text_after(buffer_text(&decompressor->input), decompressor->input_from);
	if (!codec) {
		buffer_add(out, input);
		decompressor->input_from += input.size;
		return true;
	}
	if (codec->allows_padding && !decompressor->inside_member) {
		size_t padding = leading_nul_count(input);
		decompressor->input_from += padding;
		if (padding || !input.size)
			return true;
	}
	CodecStep step = {.name = decompressor->name,
	                  .input = input,
	                  .output = buffer_reserve(out, DECOMPRESSOR_STEP_SIZE),
	                  .room = DECOMPRESSOR_STEP_SIZE};
	if (!codec->unpack(decompressor->codec_state, &step, error))
		return false;
	decompressor->input_from += step.used;
	out->size += step.made;
	decompressor->inside_member = !step.ends_member;
	decompressor->has_more = !step.ends_member && step.made == step.room;
	return true;
}

static void transcode(Decompressor *decompressor, bool final, Buffer *out)
{
	Text encoded = buffer_text(&decompressor->encoded);
	buffer_drop_front(&decompressor->encoded,
	                  transcoder_run(decompressor->transcoder, encoded, final, out));
}

bool decompressor_run(Decompressor *decompressor, Buffer *out, Error *error)
{
	if (!unpack(decompressor, decompressor->transcoder ? &decompressor->encoded : out, error))
		return false;
	if (decompressor->transcoder)
		transcode(decompressor, false, out);
	return true;
}

bool decompressor_is_complete(const Decompressor *decompressor)
{
	return !decompressor->inside_member && !decompressor->encoded.size;
}

bool decompressor_finish(Decompressor *decompressor, Buffer *out, Error *error)
{
	if (decompressor->inside_member)
		return fail(error, "%s: the %s data is cut short; it is truncated, or still being written",
		            decompressor->name, decompressor->codec->name);
	if (decompressor->transcoder)
		transcode(decompressor, true, out);
	return true;
}
