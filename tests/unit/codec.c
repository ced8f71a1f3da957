/* How a codec is found, by a file's first bytes or its name; and inflating, against zlib. */
#define ZLIB_CONST
#include <zlib.h>

#include "check.h"
#include "source/decompressor.h"

static void test_magic(void)
{
	static const char *const suffixes[] = {".gz", ".zst", ".xz", ".bz2", ".lz4"};
	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		const Codec *codec = codec_of_suffix(suffixes[i]), *found;
		CHECK(codec);
		for (size_t j = 0; j < COUNT_OF(codec->magics) && codec->magics[j]; j++) {
			Text magic = text_of(codec->magics[j]);
			CHECK(codec_detect(magic, &found) && found == codec);
			/* A pipe may deliver the magic a byte at a time. */
			for (size_t size = 0; size < magic.size; size++)
				CHECK(!codec_detect((Text){magic.bytes, size}, &found) && !found);
		}
	}
}

static void test_plain(void)
{
	const Codec *found;
	CHECK(codec_detect(text_of("a"), &found) && !found);
	CHECK(codec_detect(text_of("(a"), &found) && !found); /* zstd's magic also starts with ( */
	CHECK(codec_detect(text_of("BZh9,"), &found) && !found);
	CHECK(!codec_of_suffix(".log") && !codec_of_suffix(".gzz"));
}

static void add_content(Buffer *plain, size_t size)
{
	size_t variety = 1 + random_below(random_below(2) ? 4 : 256);
	for (size_t end = plain->size + size; plain->size < end;) {
		size_t back = 1 + random_below(plain->size + 1) % 40000,
			   repeated = random_below(4) ? 0 : random_below(600);
		buffer_add_byte(plain, (char)random_below(variety));
		while (repeated-- && plain->size < end)
			buffer_add_byte(plain, plain->bytes[plain->size - LESSER(back, plain->size)]);
	}
}

/* Packed data, and for each flush how much of the plain and of the packed came before it. */
typedef struct Sample {
	Buffer plain, packed;
	size_t flushes[64][2], flush_count;
} Sample;

static void add_member(Sample *sample, bool is_bare)
{
	static Bytef text[] = "a name, a comment or an extra field";
	z_stream packer = {0};
	CHECK(deflateInit2(&packer, (int)random_below(10), Z_DEFLATED,
	                   is_bare ? -MAX_WBITS : 16 + MAX_WBITS, 1 + (int)random_below(9),
	                   (int)random_below(Z_FIXED + 1)) == Z_OK);
	gz_header header = {.name = random_below(2) ? text : NULL,
	                    .comment = random_below(2) ? text : NULL,
	                    .extra = random_below(2) ? text : NULL,
	                    .extra_len = sizeof text,
	                    .hcrc = (int)random_below(2)};
	CHECK(is_bare || deflateSetHeader(&packer, &header) == Z_OK);
	for (size_t left = 1 + random_below(4); left--;) {
		size_t size = random_below(random_below(8) ? 300 : 150000), room = 2 * size + 1000;
		add_content(&sample->plain, size);
		packer.next_in =
			(const Bytef *)buffer_text(&sample->plain).bytes + sample->plain.size - size;
		packer.avail_in = (uInt)size;
		packer.next_out = (Bytef *)buffer_reserve(&sample->packed, room);
		packer.avail_out = (uInt)room;
		deflate(&packer, left ? Z_SYNC_FLUSH : Z_FINISH);
		CHECK(packer.avail_out > 0);
		sample->packed.size += room - packer.avail_out;
		sample->flushes[sample->flush_count][0] = sample->plain.size;
		sample->flushes[sample->flush_count++][1] = sample->packed.size;
	}
	deflateEnd(&packer);
}

static bool feed(Decompressor *decompressor, Text packed, size_t largest_piece, Buffer *out)
{
	Error error;
	while (packed.size || !decompressor_needs_input(decompressor)) {
		size_t most = LESSER(packed.size, largest_piece);
		if (most && decompressor_needs_input(decompressor)) {
			size_t size = 1 + random_below(most);
			buffer_add(decompressor_input(decompressor), (Text){packed.bytes, size});
			packed = text_after(packed, size);
		}
		if (!decompressor_run(decompressor, out, &error))
			return false;
	}
	return true;
}

/* A pipe's writer may flush and then fall silent, so all that it flushed must come out. */
static void test_inflating(void)
{
	for (int round = 0; round < 1500; round++) {
		Error error;
		Sample sample = {0};
		bool is_bare = !random_below(4);
		for (size_t left = is_bare ? 1 : 1 + random_below(4); left; left--)
			add_member(&sample, is_bare);
		Decompressor *decompressor = decompressor_create(
			is_bare ? &deflate_codec : codec_of_suffix(".gz"), NULL, "in", NULL, &error);
		Buffer out = {0};
		size_t largest_piece = (size_t)1 << random_below(18);
		for (size_t i = 0, fed = 0; i < sample.flush_count; i++) {
			if (i + 1 < sample.flush_count && random_below(2))
				continue;
			CHECK(feed(decompressor, (Text){sample.packed.bytes + fed, sample.flushes[i][1] - fed},
			           largest_piece, &out));
			CHECK(out.size == sample.flushes[i][0]);
			fed = sample.flushes[i][1];
		}
		CHECK(decompressor_is_complete(decompressor));
		CHECK(text_equal(buffer_text(&out), buffer_text(&sample.plain)));
		decompressor_destroy(decompressor);
		buffer_free(&out);
		buffer_free(&sample.plain);
		buffer_free(&sample.packed);
	}
}

static void test_damage(void)
{
	for (int round = 0; round < 1500; round++) {
		Error error;
		Sample sample = {0};
		add_member(&sample, false);
		bool is_cut = random_below(2);
		size_t at = 1 + random_below(sample.packed.size - 1);
		if (is_cut)
			sample.packed.size = random_below(2) ? at : sample.packed.size - 1 - at % 12;
		else
			sample.packed.bytes[at] ^= (char)(1 << random_below(8));
		Decompressor *decompressor =
			decompressor_create(codec_of_suffix(".gz"), NULL, "in", NULL, &error);
		Buffer out = {0};
		bool ok =
			feed(decompressor, buffer_text(&sample.packed), (size_t)1 << random_below(18), &out);
		bool is_whole = ok && decompressor_is_complete(decompressor);
		CHECK(!is_cut || (ok && !is_whole && out.size <= sample.plain.size));
		if (is_cut || is_whole)
			CHECK(text_equal(buffer_text(&out), (Text){buffer_text(&sample.plain).bytes,
			                                           is_cut ? out.size : sample.plain.size}));
		decompressor_destroy(decompressor);
		buffer_free(&out);
		buffer_free(&sample.plain);
		buffer_free(&sample.packed);
	}
}

int main(void)
{
	static const Test tests[] = {
		{"each codec is found by its whole magic, and not by a part", test_magic},
		{"plain text is known as soon as it differs from every magic", test_plain},
		{"what zlib packs comes out again, in pieces of any size", test_inflating},
		{"gzip that is damaged or cut short never passes for whole", test_damage},
	};
	return run_tests(tests, COUNT_OF(tests));
}
