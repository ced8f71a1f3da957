/* The scanner's primitives in AVX2. */
#ifndef WEIR_SIMD_AVX2_H
#define WEIR_SIMD_AVX2_H

#include <immintrin.h>

#include "simd/primitives.h"

#define AVX2 __attribute__((target("avx2,bmi,popcnt,pclmul,tune=znver2")))

static inline bool avx2_is_supported(void)
{
	return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
	       __builtin_cpu_supports("popcnt") && __builtin_cpu_supports("pclmul");
}

AVX2 static inline __m256i avx2_load(const char *bytes)
{
	return _mm256_loadu_si256((const __m256i *)bytes);
}

AVX2 static inline uint64_t avx2_mask(__m256i low, __m256i high)
{
	return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}

AVX2 static inline uint64_t avx2_equal(const char *block, char byte)
{
	__m256i wanted = _mm256_set1_epi8(byte);
	return avx2_mask(_mm256_cmpeq_epi8(avx2_load(block), wanted),
	                 _mm256_cmpeq_epi8(avx2_load(block + 32), wanted));
}

/* A byte beyond ASCII looks up 0, which it does not equal. */
AVX2 static inline uint64_t avx2_among(const char *block, const ByteSet set)
{
	__m256i table = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)set));
	__m256i low = avx2_load(block), high = avx2_load(block + 32);
	return avx2_mask(_mm256_cmpeq_epi8(_mm256_shuffle_epi8(table, low), low),
	                 _mm256_cmpeq_epi8(_mm256_shuffle_epi8(table, high), high));
}

AVX2 static inline uint64_t avx2_controls(const char *block)
{
	__m256i lift = _mm256_set1_epi8(0x80 - ' ');
	return ~avx2_mask(_mm256_adds_epu8(avx2_load(block), lift),
	                  _mm256_adds_epu8(avx2_load(block + 32), lift));
}

AVX2 static inline uint64_t avx2_beyond_ascii(const char *block)
{
	return avx2_mask(avx2_load(block), avx2_load(block + 32));
}

/* As signed bytes, those beyond ASCII are less than a space too. */
AVX2 static inline __m256i avx2_unusual_half(const char *bytes)
{
	return _mm256_or_si256(_mm256_cmpgt_epi8(_mm256_set1_epi8(' '), avx2_load(bytes)),
	                       _mm256_cmpeq_epi8(_mm256_set1_epi8('\\'), avx2_load(bytes)));
}

AVX2 static inline uint64_t avx2_unusual(const char *block)
{
	return avx2_mask(avx2_unusual_half(block), avx2_unusual_half(block + 32));
}

AVX2 static inline uint64_t avx2_running_parity(uint64_t mask)
{
	return _mm_cvtsi128_si64(_mm_clmulepi64_si128(_mm_cvtsi64_si128(mask), _mm_set1_epi8(-1), 0));
}

AVX2 static inline uint32_t avx2_lowest(uint64_t mask)
{
	return _tzcnt_u64(mask);
}

static const Primitives avx2_primitives = {
	.equal = avx2_equal,
	.among = avx2_among,
	.controls = avx2_controls,
	.beyond_ascii = avx2_beyond_ascii,
	.unusual = avx2_unusual,
	.running_parity = avx2_running_parity,
	.lowest = avx2_lowest,
};

#endif
