/* Each scan is written once, and compiled here for every set of primitives. */
#include "simd/scanner.h"

#include <stdlib.h>

#include "simd/fields.h"
#include "simd/json.h"
#include "simd/portable.h"

/* An instruction set's header gives SET_primitives, SET_is_supported, and TARGET to compile for. */
/* NOLINTBEGIN(bugprone-macro-parentheses): TARGET is an attribute */
#define DEFINE_SCANNER(set, TARGET)                                                                \
	TARGET static void set##_index_fields(Text text, char separator, Quoting quoting,              \
	                                      StructuralIndex *structure)                              \
	{                                                                                              \
		index_fields_by_quoting(set##_primitives, text, separator, quoting, structure);            \
	}                                                                                              \
	TARGET static void set##_index_strings(Text text, JsonIndex *index)                            \
	{                                                                                              \
		index_strings(set##_primitives, text, index);                                              \
	}                                                                                              \
	TARGET static void set##_index_tokens(Text text, JsonIndex *index)                             \
	{                                                                                              \
		index_tokens(set##_primitives, text, index);                                               \
	}                                                                                              \
	static const Scanner set##_scanner = {#set, set##_is_supported, set##_index_fields,            \
	                                      set##_index_strings, set##_index_tokens};
/* NOLINTEND(bugprone-macro-parentheses) */

#if defined(__x86_64__)
#include "simd/avx2.h"
#include "simd/avx512.h"
#define INSTRUCTION_SETS(X) X(avx512, AVX512) X(avx2, AVX2) X(portable, )
#elif defined(__AARCH64EL__)
#include "simd/neon.h"
#define INSTRUCTION_SETS(X) X(neon, ) X(portable, )
#else
#define INSTRUCTION_SETS(X) X(portable, )
#endif

INSTRUCTION_SETS(DEFINE_SCANNER)

#define ROW(set, TARGET) &set##_scanner,
static const Scanner *const scanners[] = {INSTRUCTION_SETS(ROW)};

const Scanner *scanner_at(size_t index)
{
	for (size_t i = 0; i < COUNT_OF(scanners); i++)
		if (scanners[i]->is_supported() && index-- == 0)
			return scanners[i];
	return NULL;
}

const Scanner *scanner_choose(void)
{
	const char *setting = getenv("WEIR_SIMD");
	if (setting && strcmp(setting, "off") == 0)
		return &portable_scanner;
	for (size_t i = 0; setting && i < COUNT_OF(scanners); i++)
		if (strcmp(setting, scanners[i]->name) == 0 && scanners[i]->is_supported())
			return scanners[i];
	return scanner_at(0);
}
