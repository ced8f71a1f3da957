/* Where an input's rows come from. Any but CSV files gives lines, in a column called "value". */
#include "base/kafka.h"
#include "spark/address.h"
#include "spark/job.h"

const char *table_separator(Job *job, const Fields *fields)
{
	char separator = fields->separator;
	return FORMAT(job, "%c", separator ? separator : fields->format == INPUT_TSV ? '\t' : ',');
}

const char *table_schema(Job *job, const Fields *fields)
{
	Strings columns = {0};
	for (size_t i = 0; i < fields->names.count; i++)
		list_add(job, &columns, FORMAT(job, "%s STRING", sql_name(job, fields->names.items[i])));
	list_add(job, &columns, "_malformed STRING");
	return list_join(job, columns, ", ");
}

static void add_table_options(Job *job, const Fields *fields, const char *path, Strings *options)
{
	const char *separator = python_string(job, table_separator(job, fields));
	bool has_header = !fields->known || fields->header_lines;
	job->uses[PYTHON_HEADER_OF] |= !fields->known;
	list_add(job, options,
	         fields->known ? FORMAT(job, "schema=%s", python_string(job, table_schema(job, fields)))
	                       : FORMAT(job, "schema=header_of(%s, %s)", path, separator));
	if (*table_separator(job, fields) != ',')
		list_add(job, options, FORMAT(job, "sep=%s", separator));
	if (has_header) {
		list_add(job, options, "header=True");
		list_add(job, options, "enforceSchema=False");
	}
	list_add(job, options, "escape='\"'");
	list_add(job, options, "multiLine=True");
	list_add(job, options, "columnNameOfCorruptRecord=\"_malformed\"");
}

static void add_file_options(Job *job, const Fields *fields, const char *address, Strings *options)
{
	const char *path = python_string(job, address_glob(&job->arena, address));
	bool is_table = fields->format == INPUT_CSV || fields->format == INPUT_TSV;
	const Query *query = job->plan->query;
	list_add(job, options, path);
	list_add(job, options, is_table ? "format=\"csv\"" : "format=\"text\"");
	if (is_table)
		add_table_options(job, fields, path, options);
	/* Otherwise Spark would take a column from each folder's name, and not from its files. */
	if (address_has_partitions(&job->arena, address))
		list_add(job, options, "recursiveFileLookup=True");
	if (query->batch_files && query->trigger != TRIGGER_ONCE)
		list_add(job, options,
		         FORMAT(job, "maxFilesPerTrigger=%llu", (unsigned long long)query->batch_files));
}

static void add_kafka_options(Job *job, const char *address, Strings *options)
{
	const Query *query = job->plan->query;
	KafkaAddress kafka;
	Error ignored; /* the plan has checked it */
	kafka_address_parse(address, &job->arena, &kafka, &ignored);
	const char *topics = list_join(job, (Strings){kafka.topics, kafka.topic_count}, ",");
	job->uses[PYTHON_KAFKA_OPTIONS] = true;
	list_add(job, options, "format=\"kafka\"");
	list_add(job, options, FORMAT(job, "subscribe=%s", python_string(job, topics)));
	list_add(job, options,
	         query->kafka_from_latest ? "startingOffsets=\"latest\""
	                                  : "startingOffsets=\"earliest\"");
	if (query->batch_rows && query->trigger != TRIGGER_ONCE)
		list_add(job, options,
		         FORMAT(job, "maxOffsetsPerTrigger=%llu", (unsigned long long)query->batch_rows));
	list_add(job, options, FORMAT(job, "**kafka_options(%s)", python_string(job, kafka.brokers)));
}

static void add_socket_options(Job *job, const char *endpoint, Strings *options)
{
	const char *colon = strrchr(endpoint, ':');
	const char *host = arena_string(&job->arena, text_between(endpoint, colon));
	list_add(job, options, "format=\"socket\"");
	list_add(job, options, FORMAT(job, "host=%s", python_string(job, host)));
	list_add(job, options, FORMAT(job, "port=%s", python_string(job, colon + 1)));
}

static const char *load_source(Job *job, const InputPlan *input, const Fields *fields,
                               const char *address, unsigned indent)
{
	AddressKind kind = address_kind(address);
	Strings options = {0};
	if (kind == ADDRESS_FILES) {
		add_file_options(job, fields, address, &options);
	} else if (kind == ADDRESS_KAFKA) {
		add_kafka_options(job, address, &options);
	} else if (kind == ADDRESS_SOCKET) {
		add_socket_options(job, address_rest(address), &options);
	} else {
		list_add(job, &options, "format=\"rate\"");
		list_add(job, &options,
		         FORMAT(job, "rowsPerSecond=%lld", strtoll(address_rest(address), NULL, 10)));
	}
	const char *load = python_brackets(
		job, job->streams && !input->is_table ? "spark.readStream.load(" : "spark.read.load(",
		options, ")", indent);
	/* A union has no files of its own to tell of. */
	bool keeps_metadata = kind == ADDRESS_FILES && input->query->sources.count > 1;
	return keeps_metadata ? FORMAT(job, "%s.select(\"*\", \"_metadata\")", load) : load;
}

void add_sources(Job *job, const InputPlan *input, const Fields *fields)
{
	Strings sources = input->query->sources;
	buffer_printf(job->code, "    %s\n",
	              load_source(job, input, fields, sources.items[0], job->indent));
	for (size_t i = 1; i < sources.count; i++)
		add_simple_call(job, "union", "%s",
		                load_source(job, input, fields, sources.items[i], 2 * job->indent));
	if (input->traits.has_messages)
		add_simple_call(job, "withColumn", "\"value\", F.col(\"value\").cast(\"string\")");
}
