/*
 * The scanner's primitives in AVX-512. It needs VBMI2 to pack bytes by a mask. That also leaves out
 * the first processors with AVX-512, which slow their clocks to run it.
 */
#ifndef WEIR_SIMD_AVX512_H
#define WEIR_SIMD_AVX512_H

#include "simd/avx2.h"

#define AVX512 __attribute__((target("avx512bw,avx512vbmi2,bmi,bmi2,popcnt,pclmul,tune=znver2")))

static inline bool avx512_is_supported(void)
{
	return avx2_is_supported() && __builtin_cpu_supports("bmi2") &&
	       __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi2");
}

AVX512 static inline uint64_t avx512_equal(const char *block, char byte)
{
	return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(block), _mm512_set1_epi8(byte));
}

AVX512 static inline uint64_t avx512_among(const char *block, const ByteSet set)
{
	__m512i table = _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)set));
	__m512i bytes = _mm512_loadu_si512(block);
	return _mm512_cmpeq_epi8_mask(_mm512_shuffle_epi8(table, bytes), bytes);
}

AVX512 static inline uint64_t avx512_controls(const char *block)
{
	return _mm512_cmplt_epu8_mask(_mm512_loadu_si512(block), _mm512_set1_epi8(' '));
}

AVX512 static inline uint64_t avx512_beyond_ascii(const char *block)
{
	return _mm512_movepi8_mask(_mm512_loadu_si512(block));
}

/* As signed bytes, those beyond ASCII are less than a space too. */
AVX512 static inline uint64_t avx512_unusual(const char *block)
{
	return _mm512_cmplt_epi8_mask(_mm512_loadu_si512(block), _mm512_set1_epi8(' ')) |
	       avx512_equal(block, '\\');
}

/* The form that zeroes the rest waits, on AMD's processors, for its result register's last value.
 */
AVX512 static inline __m512i avx512_pack(__m512i bytes, uint64_t mask)
{
	return _mm512_mask_compress_epi8(bytes, mask, bytes);
}

/* Writes the first 16 positions as offsets, and returns the rest. */
AVX512 static inline __m512i avx512_put_offsets(uint32_t *to, __m512i positions, uint32_t base)
{
	__m512i widened = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(positions));
	_mm512_storeu_si512(to, _mm512_add_epi32(widened, _mm512_set1_epi32((int)base)));
	return _mm512_alignr_epi32(positions, positions, 4);
}

AVX512 static inline void avx512_list_bits(uint32_t *to, uint64_t mask, uint32_t base,
                                           bool is_dense)
{
	const __m512i each_position = _mm512_set_epi64(
		0x3f3e3d3c3b3a3938, 0x3736353433323130, 0x2f2e2d2c2b2a2928, 0x2726252423222120,
		0x1f1e1d1c1b1a1918, 0x1716151413121110, 0x0f0e0d0c0b0a0908, 0x0706050403020100);
	__m512i positions = avx512_put_offsets(to, avx512_pack(each_position, mask), base);
	if (is_dense)
		positions = avx512_put_offsets(to + 16, positions, base);
	for (int done = is_dense ? 32 : 16; done < __builtin_popcountll(mask); done += 16)
		positions = avx512_put_offsets(to + done, positions, base);
}

AVX512 static inline void avx512_pick_bytes(char *to, const char *block, uint64_t mask)
{
	_mm512_storeu_si512(to, avx512_pack(_mm512_loadu_si512(block), mask));
}

static const Primitives avx512_primitives = {
	.equal = avx512_equal,
	.among = avx512_among,
	.controls = avx512_controls,
	.beyond_ascii = avx512_beyond_ascii,
	.unusual = avx512_unusual,
	.running_parity = avx2_running_parity,
	.lowest = avx2_lowest,
	.list_bits = avx512_list_bits,
	.pick_bytes = avx512_pick_bytes,
};

#endif
