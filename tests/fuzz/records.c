/* Any bytes, under options chosen by the first two, read the same in every way. */
#include "../unit/transcript.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static const char *const names[] = {"in", "in.csv", "in.tsv", "in.json"};
	static const WantedField fields[] = {{"a", true}, {"B", false}, {"", false}, {"path", false}};
	static const InputFormat syntaxes[] = {FORMAT_DETECT, FORMAT_GENERIC, FORMAT_W3C, FORMAT_ZEEK};
	if (size < 2)
		return 0;
	running_test = "records";
	random_state = size;
	InputFormat format = bytes[0] % 16;
	if (format > FORMAT_REGEX || format == FORMAT_PARQUET) /* which has a fuzzer of its own */
		format = FORMAT_DETECT;
	Recipe recipe = {
		.options = {.format = format,
	                .regex = format == FORMAT_REGEX ? "(?<a>\\w+) (?<b>.*)?" : NULL,
	                .multiline = bytes[1] % 8 == 1 ? "^\\S" : NULL,
	                .header = bytes[1] % 8 == 2 ? "a,b" : NULL,
	                .skip = bytes[1] % 8 == 3,
	                .decimal_comma = bytes[1] & 8,
	                .max_record = bytes[1] & 16 ? 40 : 0},
		.syntax = syntaxes[bytes[0] >> 4 & 3],
		.name = names[bytes[0] >> 6],
		.expected = {.names = &fields[0].name,
	                 .name_count = bytes[1] >> 6 & 1,
	                 .is_syslog = bytes[1] >> 7},
		.fields = bytes[1] & 32 ? fields : NULL,
		.field_count = COUNT_OF(fields),
	};
	check_every_way((Text){(const char *)bytes + 2, size - 2}, recipe);
	return 0;
}
