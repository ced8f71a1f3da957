/* What weir does by itself and Spark must be taught, in SQL. */
#include "spark/helper.h"

#include "base/memory.h"

typedef struct SqlHelper {
	const char *name, *parameters, *result;
	const char *purpose;
	const char *body; /* @1 is x and @2 is y */
} SqlHelper;

/* clang-format off */
static const SqlHelper sql_helpers[] = {
	[SQL_AS_NUMBER] = {"as_number", "x STRING", "DECIMAL(28, 9)",
		"Text as an exact number, or null",
		"try_cast(@1 AS DECIMAL(28, 9))"},
	[SQL_AS_DOUBLE] = {"as_double", "x STRING", "DOUBLE",
		"Text as a double, or null; a plain cast would take nan and 5d",
		"CASE WHEN @1 RLIKE r'[\\d.]\\s*$' THEN try_cast(@1 AS DOUBLE) END"},
	[SQL_AS_TIME] = {"as_time", "x STRING", "TIMESTAMP",
		"ISO 8601, an epoch number by its size, an access-log time or RFC 2822",
		"CASE\n"
		"  WHEN @1 RLIKE r'^\\s*\\d{4}[-/]\\d' THEN try_cast(\n"
		"    regexp_replace(translate(@1, '/,', '-.'), r' (?=[-+]\\d)', '') AS TIMESTAMP)\n"
		"  WHEN @1 RLIKE r'^\\s*-?\\d+(\\.\\d+)?\\s*$' THEN timestamp_micros(bigint(floor(\n"
		"    try_cast(@1 AS DECIMAL(28, 9)) * CASE\n"
		"      WHEN abs(double(@1)) < 1e11 THEN 1000000\n"
		"      WHEN abs(double(@1)) < 1e14 THEN 1000\n"
		"      WHEN abs(double(@1)) < 1e17 THEN 1\n"
		"      ELSE 0.001 END)))\n"
		"  ELSE coalesce(\n"
		"    try_to_timestamp(@1, 'dd/MMM/yyyy:HH:mm:ss Z'),\n"
		"    try_to_timestamp(regexp_replace(@1, r'^\\w+, ', ''), 'd MMM yyyy HH:mm:ss [Z][z]'))\n"
		"END"},
	[SQL_YEARLESS_TIME] = {"yearless_time", "x STRING, y TIMESTAMP", "TIMESTAMP",
		"A time such as Mar  3 09:04:41, in the last year that puts it before y",
		"array_max(filter(\n"
		"  transform(array(year(@2) - 1, year(@2)), _year -> try_to_timestamp(\n"
		"    concat(_year, ' ', replace(@1, '  ', ' ')), 'yyyy MMM d HH:mm:ss[.SSSSSS]')),\n"
		"  _time -> _time <= @2))"},
	[SQL_PRESENT] = {"present", "x STRING", "STRING",
		"Null for text that stands for no value",
		"CASE WHEN trim(@1) NOT IN ('', '-', 'NA', 'N/A', 'null') THEN @1 END"},
	[SQL_RANKED] = {"ranked", "x STRING",
		"STRUCT<col1: BOOLEAN, col2: DOUBLE, col3: DECIMAL(28, 9), col4: STRING>",
		"A sort key that puts numbers, by value, before other text",
		"CASE\n"
		"  WHEN @1 RLIKE r'^\\s*[-+]?(\\d+\\.?\\d*|\\.\\d+)([eE][-+]?\\d+)?\\s*$'\n"
		"    THEN struct(false, double(@1), try_cast(@1 AS DECIMAL(28, 9)), '')\n"
		"  WHEN @1 IS NOT NULL THEN struct(true, 0D, 0, concat(@1))\n"
		"END"},
	[SQL_SAME_TEXT] = {"same_text", "x STRING, y STRING", "BOOLEAN",
		"7 is 7.0, but it is not 007",
		"@1 = @2 OR (concat(@1, ' ', @2) RLIKE r'^(-?(0|[1-9]\\d{0,14})(\\.\\d+)?( |$)){2}$'\n"
		"  AND double(@1) = double(@2))"},
	[SQL_JSON_MEMBERS] = {"json_members", "x STRING", "MAP<STRING, STRING>",
		"An object's members, each still as JSON",
		"map_zip_with(\n"
		"  from_json(@1, 'map<string, string>'), from_json(@1, 'map<string, variant>'),\n"
		"  (_name, _text, _value) -> if(schema_of_variant(_value) = 'STRING', to_json(_value), _text))"},
	[SQL_JSON_ELEMENTS] = {"json_elements", "x STRING", "ARRAY<STRING>",
		"An array's elements, each still as JSON",
		"zip_with(\n"
		"  from_json(@1, 'array<string>'), from_json(@1, 'array<variant>'),\n"
		"  (_text, _value) -> if(schema_of_variant(_value) = 'STRING', to_json(_value), _text))"},
	[SQL_JSON_TEXT] = {"json_text", "x STRING", "STRING",
		"A JSON value, without the quotes of a string",
		"if(startswith(@1, '\"'), try_variant_get(try_parse_json(@1), '$', 'string'), @1)"},
	[SQL_LOGFMT_FIELDS] = {"logfmt_fields", "x STRING", "MAP<STRING, STRING>",
		"The pairs of a logfmt line, or null; a key alone is true",
		"CASE WHEN @1 RLIKE r'\\S=' THEN map_from_entries(transform(\n"
		"  regexp_extract_all(@1, r'[^\\s=]+(=\"([^\"\\\\]|\\\\.)*+\"|=\\S*)?', 0),\n"
		"  _pair -> struct(substring_index(_pair, '=', 1), CASE\n"
		"    WHEN instr(_pair, '=') = 0 THEN 'true'\n"
		"    WHEN _pair RLIKE '^[^=]*=\"' THEN nullif(coalesce(\n"
		"      string(try_parse_json(substr(_pair, instr(_pair, '=') + 1))),\n"
		"      regexp_extract(_pair, '\"(.*)\"')), '')\n"
		"    ELSE nullif(substr(_pair, instr(_pair, '=') + 1), '')\n"
		"  END))) END"},
	[SQL_TSV_FIELD] = {"tsv_field", "x STRING", "STRING",
		"Undoes the escapes of TSV, unless the field has other backslashes",
		"CASE WHEN @1 RLIKE r'^(?!.:\\\\[^\\\\])([^\\\\]*+\\\\[tnr\\\\])++[^\\\\]*$' THEN array_join(\n"
		"  transform(split(@1, r'\\\\\\\\'), _part ->\n"
		"    replace(replace(replace(_part, r'\\t', '\\t'), r'\\n', '\\n'), r'\\r', '\\r')), '\\\\')\n"
		"ELSE @1 END"},
	[SQL_IPV4] = {"ipv4", "x STRING", "BIGINT",
		"An IPv4 address as a number; -1 for IPv6, and null for neither",
		"CASE\n"
		"  WHEN @1 RLIKE r'(?i)^(::ffff:)?((25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)(\\.(?!$)|$)){4}$'\n"
		"    THEN aggregate(split(substring_index(@1, ':', -1), '[.]'), 0L,\n"
		"                   (_sum, _part) -> 256 * _sum + bigint(_part))\n"
		"  WHEN @1 RLIKE r'^\\p{XDigit}*:[\\p{XDigit}:.]+$' THEN -1\n"
		"END"},
	[SQL_PARSE_DURATION] = {"parse_duration", "x STRING", "DOUBLE",
		"Seconds, from such as 250ms or 1h30m",
		"CASE WHEN @1 RLIKE r'^\\s*([\\d.]+\\s*\\p{L}*\\s*)++$' THEN double(aggregate(\n"
		"  regexp_extract_all(lower(@1), r'[\\d.]+\\s*\\p{L}*', 0), 0D,\n"
		"  (_sum, _part) -> _sum + double(regexp_extract(_part, r'[\\d.]+', 0)) * map(\n"
		"    'ns', 1, 'us', 1e3, '\\u00b5s', 1e3, '\\u03bcs', 1e3, 'ms', 1e6, 's', 1e9,\n"
		"    'm', 6e10, 'h', 36e11, 'd', 864e11, 'w', 6048e11)[regexp_extract(_part, r'\\p{L}+', 0)]\n"
		"  ) / 1e9) END"},
	[SQL_PARSE_SIZE] = {"parse_size", "x STRING", "BIGINT",
		"Bytes, from such as 2KiB or 1.5MB",
		"bigint(round(\n"
		"  double(regexp_extract(@1, r'(?i)^\\s*([\\d.]+)\\s*([kmgtpe]i?)?b?\\s*$')) * pow(\n"
		"    if(@1 RLIKE r'(?i)[kmgtpe]b', 1000, 1024),\n"
		"    instr('bkmgtpe', lower(regexp_extract(@1, r'\\p{L}', 0))) - 1)))"},
	[SQL_TIME_TEXT] = {"time_text", "x TIMESTAMP", "STRING",
		"ISO 8601, with 3 or 6 decimals when the second is not whole",
		"regexp_replace(\n"
		"  date_format(@1, \"yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX\"), r'(\\.000)?000(?=Z|[-+][\\d:]+$)', '')"},
	[SQL_PLACES] = {"places", "x STRING", "INT",
		"How many decimals a number is written with",
		"length(regexp_extract(@1, r'^\\s*[-+]?\\d*\\.(\\d+)\\s*$'))"},
	[SQL_FIXED_TEXT] = {"fixed_text", "x DECIMAL(38, 18), y INT", "STRING",
		"With y decimals",
		"format_number(@1, if(@2 > 0, concat('0.', repeat('0', @2)), '0'))"},
	[SQL_NUMBER_TEXT] = {"number_text", "x DECIMAL(38, 18)", "STRING",
		"With no trailing zeros",
		"format_number(@1, '0.##################')"},
	[SQL_DOUBLE_TEXT] = {"double_text", "x DOUBLE", "STRING",
		"With no exponent from 1e-5 up to 1e16",
		"CASE WHEN abs(@1) >= 1e-5 AND abs(@1) < 1e16\n"
		"  THEN format_number(CAST(@1 AS DECIMAL(38, 22)), '0.0#####################')\n"
		"  ELSE string(@1) END"},
	[SQL_INTERVAL_TEXT] = {"interval_text", "x DECIMAL(28, 6)", "STRING",
		"Seconds as such as 1h30m or 250ms",
		"concat(\n"
		"  if(@1 < 0, '-', ''),\n"
		"  if(abs(@1) >= 86400, (abs(@1) div 86400) || 'd', ''),\n"
		"  if(abs(@1) % 86400 >= 3600, (abs(@1) % 86400 div 3600) || 'h', ''),\n"
		"  if(abs(@1) % 3600 >= 60, (abs(@1) % 3600 div 60) || 'm', ''),\n"
		"  CASE\n"
		"    WHEN abs(@1) % 60 >= 1 OR @1 = 0 THEN format_number(abs(@1) % 60, '0.######') || 's'\n"
		"    WHEN abs(@1) % 60 >= 0.001 THEN format_number(abs(@1) % 60 * 1000, '0.###') || 'ms'\n"
		"    WHEN abs(@1) % 60 > 0 THEN bigint(abs(@1) % 60 * 1000000) || 'us'\n"
		"    WHEN @1 IS NOT NULL THEN ''\n"
		"  END)"},
	[SQL_JSON_STRING] = {"json_string", "x STRING", "STRING",
		"A string as JSON",
		"to_json(CAST(@1 AS VARIANT))"},
	[SQL_JSON_VALUE] = {"json_value", "x STRING, y BOOLEAN", "STRING",
		"Text as JSON: a plain decimal is a number; if y, it was JSON, and may be any",
		"CASE\n"
		"  WHEN @1 RLIKE r'^-?(?=(\\.?\\d){1,15}$)(0|[1-9]\\d*)(\\.\\d+)?$' THEN @1\n"
		"  WHEN @2 AND try_parse_json(@1) IS NOT NULL AND @1 NOT RLIKE r'^[\"\\s]|\\s$|^null' THEN @1\n"
		"  ELSE to_json(CAST(@1 AS VARIANT))\n"
		"END"},
	[SQL_CSV_CELL] = {"csv_cell", "x STRING", "STRING",
		"Quoted where CSV needs it",
		"if(@1 RLIKE r'\\A\\z|[,\"\\r\\n]', concat('\"', replace(@1, '\"', '\"\"'), '\"'), @1)"},
	[SQL_TSV_CELL] = {"tsv_cell", "x STRING", "STRING",
		"Escaped where TSV needs it",
		"replace(replace(replace(replace(\n"
		"  if(startswith(@1, '\"'), concat('\"', replace(@1, '\"', '\"\"'), '\"'), @1),\n"
		"  '\\\\', r'\\\\'), '\\t', r'\\t'), '\\n', r'\\n'), '\\r', r'\\r')"},
	[SQL_LOGFMT_CELL] = {"logfmt_cell", "x STRING", "STRING",
		"Quoted where logfmt needs it",
		"if(@1 RLIKE r'\\A\\z|[\\x00- \"=\\\\]', to_json(CAST(@1 AS VARIANT)), @1)"},
};
/* clang-format on */

const char *helper_name(Helper helper)
{
	return sql_helpers[helper].name;
}

static void add_body(Buffer *out, Helper helper, const char *first, const char *second,
                     const char *line_break)
{
	for (const char *c = sql_helpers[helper].body; *c; c++) {
		if (*c == '@')
			buffer_add_string(out, *++c == '1' ? first : second);
		else if (*c == '\n')
			buffer_add_string(out, line_break);
		else
			buffer_add_byte(out, *c);
	}
}

void helper_expand(Buffer *out, Helper helper, const char *first, const char *second)
{
	add_body(out, helper, first, second, " ");
}

void helpers_define_sql(Buffer *out, const bool uses[static HELPERS])
{
	for (Helper helper = 0; helper < COUNT_OF(sql_helpers); helper++) {
		const SqlHelper *sql = &sql_helpers[helper];
		if (!uses[helper])
			continue;
		buffer_printf(out, "\n# %s.\nspark.sql(r\"\"\"\n", sql->purpose);
		buffer_printf(out, "    CREATE OR REPLACE TEMPORARY FUNCTION %s(%s)\n", sql->name,
		              sql->parameters);
		buffer_printf(out, "    RETURNS %s\n    RETURN ", sql->result);
		add_body(out, helper, "x", "y", "\n    ");
		buffer_add_string(out, "\n\"\"\")\n");
	}
}
