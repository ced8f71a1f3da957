#include "spark/refusal.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "checkpoint/manifest.h"
#include "engine/outlet_rules.h"
#include "spark/address.h"

/* Each follows "Spark cannot take". A stream is what weir-spark(7) calls one. */
static const struct {
	const char *subject, *remedy;
} refusals[] = {
	[REFUSE_PIPE] = {"standard input or a pipe", "save it to a file, and name that"},
	[REFUSE_SOURCE] = {"unix://, listen:// or udp://", "use tcp:// or Kafka"},
	[REFUSE_MIXED_SOURCES] = {"sources of different kinds as one input", "run a job for each"},
	[REFUSE_HIDDEN_FILE] = {"a file whose name starts with . or _", "rename it"},
	[REFUSE_GROWING_FILE] = {"a file that grows",
                             "name a folder or a glob, and move whole files into it"},
	[REFUSE_PASSWORD] = {"a password in an address", "give it with --spark-conf"},
	[REFUSE_UNSEEN_FORMAT] = {"unseen input of no stated format", "add -i FORMAT"},
	[REFUSE_UNSEEN_HEADER] = {"CSV with no file to show its header", "add --header NAMES"},
	[REFUSE_UNSEEN_TIME] = {"unseen input with no stated event time", "add -t FIELD"},
	[REFUSE_UNSEEN_FIELDS] = {"every field of unseen input", "name them with --select"},
	[REFUSE_LAYOUT] = {"files with a title, or with different formats or headers",
                       "make them alike first, with weir --to DIR/"},
	[REFUSE_READING] = {"--multiline, --skip, --decimal-comma or --encoding",
                        "convert the input first, with weir --to DIR/"},
	[REFUSE_TIME_FORMAT] = {"a --time-format with no year or no Java equivalent",
                            "use to_timestamp in -t"},
	[REFUSE_PATTERN] = {"a --regex that repeats a name or refers to one", "use group numbers"},
	[REFUSE_PROVENANCE] = {"_line, or _raw of a CSV file", "leave it out"},
	[REFUSE_BYTES] = {"a name or string that is not UTF-8", "respell it"},
	[REFUSE_FUNCTION] = {"a function that it lacks, or that makes an object",
                         "compute it first, with weir --to DIR/"},
	[REFUSE_STAGE] = {"--rolling, --fill, --state, --within or --how asof",
                      "use the native engine"},
	[REFUSE_BACKWARD_ORDER] = {"first, last or collect_list after a descending sort",
                               "use min_by or max_by"},
	[REFUSE_LOCAL_DAYS] = {"windows of whole days under --tz", "use -g 'to_date(TIME)'"},
	[REFUSE_STREAM_SESSION] = {"a stream's sessions with no key", "add -g"},
	[REFUSE_STREAM_JOIN_MODE] = {"a join of streams in update or complete mode", "use -m append"},
	[REFUSE_STREAM_JOIN_BOUND] = {"a join of streams with no key, or an outer or semi one with no "
                                  "time bound",
                                  "add both to --on, and a --watermark"},
	[REFUSE_STREAM_DISTINCT] = {"distinct on a stream, but in count of one value",
                                "use --dedup first"},
	[REFUSE_STREAM_LIMIT] = {"--limit on a stream, but in complete mode", "pipe the rows to head"},
	[REFUSE_STREAM_RANKING] = {"a stream's --top before more state or a folder",
                               "rank in a second job"},
	[REFUSE_BATCHES] =
		{"--batch-column, --batch-rows but on Kafka, or batch limits but on a stream",
         "leave it out"},
	[REFUSE_TRIGGER] = {"--trigger once or available-now on tcp:// or rate://", "leave it out"},
	[REFUSE_CLOCK] = {"--idle or --max-ahead", "leave it out"},
	[REFUSE_NATIVE_CHECKPOINT] = {"a checkpoint of the native engine", "give -c a new folder"},
	[REFUSE_CHECKPOINT_OPTION] = {"--drain or --wait", "leave it out"},
	[REFUSE_SINK] = {"--to FILE, --to sqlite: or --exec", "use standard output or --to DIR/"},
	[REFUSE_FOLDER_MODE] = {"a stream into a folder in update or complete mode",
                            "use -m append, standard output or Kafka"},
	[REFUSE_NO_CHECKPOINT] = {"a stream into a folder or Kafka with no checkpoint", "add -c DIR"},
	[REFUSE_OTHER_STREAM] = {"a folder that another stream has written", "give --to a new one"},
	[REFUSE_OVERWRITE] = {"--overwrite", "remove the folder first"},
	[REFUSE_OUTPUT] = {"-o table, chart or excel", "pipe CSV to weir -o FORMAT"},
	[REFUSE_RAW] = {"-o raw of every field", "name them with --select"},
	[REFUSE_MONTHS] = {"an interval of months as text", "add it to a time"},
	[REFUSE_REPORTS] = {"--rejects, --strict or --progress", "leave it out"},
	[REFUSE_RESOURCES] = {"--threads or --max-memory", "use --master and --spark-conf"},
	[REFUSE_KAFKA_OPTION] = {"--kafka-option", "use --spark-conf spark.weir.kafka.KEY=VALUE"},
};

bool refuse(Error *error, Refusal refusal, const char *culprit)
{
	return fail_usage(error, "%s%sSpark cannot take %s; %s", culprit ? culprit : "",
	                  culprit ? ": " : "", refusals[refusal].subject, refusals[refusal].remedy);
}

typedef struct Flag {
	Refusal refusal;
	bool given;
	const char *name;
} Flag;

static bool check_flags(const Flag *flags, size_t count, Error *error)
{
	for (const Flag *flag = flags; flag < flags + count; flag++)
		if (flag->given)
			return refuse(error, flag->refusal, flag->name);
	return true;
}

static bool check_source(const char *address, Error *error)
{
	SourceTraits traits;
	if (address_has_password(address))
		return refuse(error, REFUSE_PASSWORD, NULL);
	if (!source_classify(address, &traits, error))
		return false;
	if (address_kind(address) == ADDRESS_OTHER)
		return refuse(error, REFUSE_SOURCE, address);
	if (address_kind(address) != ADDRESS_FILES)
		return true;
	if (traits.is_live || strcmp(address, "-") == 0 || strcmp(address, "/dev/stdin") == 0)
		return refuse(error, REFUSE_PIPE, NULL);
	const char *name = basename(address);
	if ((*name == '.' || *name == '_') && address_is_one_file(address))
		return refuse(error, REFUSE_HIDDEN_FILE, address);
	return true;
}

static bool check_input(const InputQuery *input, Error *error)
{
	for (size_t i = 0; i < input->sources.count; i++) {
		const char *address = input->sources.items[i];
		if (!check_source(address, error))
			return false;
		if (address_kind(address) != address_kind(input->sources.items[0]))
			return refuse(error, REFUSE_MIXED_SOURCES, address);
	}
	const Flag flags[] = {
		{REFUSE_READING, input->read.multiline, "--multiline"},
		{REFUSE_READING, input->read.skip, "--skip"},
		{REFUSE_READING, input->read.decimal_comma, "--decimal-comma"},
		{REFUSE_READING, input->encoding, "--encoding"},
	};
	return check_flags(flags, COUNT_OF(flags), error);
}

static bool check_step(const Step *step, Error *error)
{
	const Flag flags[] = {
		{REFUSE_STAGE, step->kind == STEP_AGGREGATE && step->rolling != UNSET, "--rolling"},
		{REFUSE_STAGE, step->fill, "--fill"},
		{REFUSE_STAGE, step->kind == STEP_STATE, "--state"},
		{REFUSE_STAGE, step->kind == STEP_DEDUP && step->within != UNSET, "--within"},
		{REFUSE_STAGE, step->kind == STEP_JOIN && step->how == JOIN_ASOF, "--how asof"},
	};
	return check_flags(flags, COUNT_OF(flags), error) && check_input(&step->input, error);
}

static bool is_native_checkpoint(const char *folder)
{
	char *manifest = path_join(folder, MANIFEST_NAME);
	bool exists = access(manifest, F_OK) == 0;
	free(manifest);
	return exists;
}

bool check_query(const Query *query, Error *error)
{
	const OutputQuery *output = &query->output;
	const SinkMethods *sink = output_sink(output);
	bool has_sink = sink == &directory_sink || sink == &kafka_sink ||
	                (!output->exec && (!output->to || strcmp(output->to, "-") == 0));
	const char *checkpoint = query->checkpoint;
	const Flag flags[] = {
		{REFUSE_PASSWORD, output->to && address_has_password(output->to), "--to"},
		{REFUSE_PASSWORD, checkpoint && address_has_password(checkpoint), "--checkpoint"},
		{REFUSE_NATIVE_CHECKPOINT, checkpoint && is_native_checkpoint(checkpoint), checkpoint},
		{REFUSE_SINK, !has_sink, output->exec ? "--exec" : output->to},
		{REFUSE_OVERWRITE, output->overwrite, NULL},
		{REFUSE_BATCHES, output->batch_column, "--batch-column"},
		{REFUSE_CLOCK, query->idle != UNSET, "--idle"},
		{REFUSE_CLOCK, query->max_ahead != UNSET, "--max-ahead"},
		{REFUSE_CHECKPOINT_OPTION, query->drain, "--drain"},
		{REFUSE_CHECKPOINT_OPTION, query->wait, "--wait"},
		{REFUSE_REPORTS, query->rejects, "--rejects"},
		{REFUSE_REPORTS, query->strict, "--strict"},
		{REFUSE_REPORTS, query->progress, "--progress"},
		{REFUSE_RESOURCES, query->threads, "--threads"},
		{REFUSE_RESOURCES, query->max_memory, "--max-memory"},
		{REFUSE_KAFKA_OPTION, query->kafka_options.count, NULL},
	};
	if (!check_input(&query->input, error))
		return false;
	for (size_t i = 0; i < query->step_count; i++)
		if (!check_step(&query->steps[i], error))
			return false;
	return check_flags(flags, COUNT_OF(flags), error);
}

static bool check_fields(const InputPlan *input, const Fields *fields, Error *error)
{
	const char *source = input->query->sources.items[0];
	bool is_table = fields->format == INPUT_CSV || fields->format == INPUT_TSV;
	bool is_file = address_kind(source) == ADDRESS_FILES;
	const Flag flags[] = {
		{REFUSE_UNSEEN_FORMAT, fields->format == INPUT_DETECT, source},
		{REFUSE_UNSEEN_HEADER, is_table && !fields->known && !input->traits.is_remote, source},
		{REFUSE_UNSEEN_TIME, input->time && !input->query->time && !fields->known, source},
		{REFUSE_LAYOUT, fields->varied || fields->header_lines > 1, source},
		{REFUSE_PROVENANCE, input->provenance[PROVENANCE_LINE] != NO_SLOT, "_line"},
		{REFUSE_PROVENANCE, input->provenance[PROVENANCE_RAW] != NO_SLOT && is_table && is_file,
	     "_raw"},
	};
	return check_flags(flags, COUNT_OF(flags), error);
}

static bool check_stream_input(const Query *query, const InputPlan *input, Error *error)
{
	Strings sources = input->query->sources;
	for (size_t i = 0; i < sources.count; i++)
		if (address_is_one_file(sources.items[i]))
			return refuse(error, REFUSE_GROWING_FILE, sources.items[i]);
	return !query->batch_rows || input->traits.has_messages ||
	       refuse(error, REFUSE_BATCHES, "--batch-rows");
}

static bool join_is_bounded(const Stage *stage)
{
	const JoinStage *join = &stage->join;
	return (join->left_keys.count || join->equal_times) &&
	       (join->how == JOIN_INNER ||
	        (stage->delay != UNSET && join->low.given && join->high.given));
}

/* Spark ranks and sorts no stream, so that is done to each batch as it leaves. */
static bool check_stream_stages(const Plan *plan, Error *error)
{
	bool to_folder = output_sink(&plan->query->output) == &directory_sink, ranked = false;
	if (to_folder && plan->mode != MODE_APPEND)
		return refuse(error, REFUSE_FOLDER_MODE, plan->query->output.to);
	for (size_t i = 0; i < plan->stage_count; i++) {
		const Stage *stage = &plan->stages[i];
		StageKind kind = stage->kind;
		ranked |= kind == STAGE_TOP;
		const Flag flags[] = {
			{REFUSE_STREAM_SESSION, kind == STAGE_SESSION && !stage->aggregate.keys.count,
		     stage->title},
			{REFUSE_STREAM_JOIN_MODE, kind == STAGE_JOIN && plan->mode != MODE_APPEND, "--join"},
			{REFUSE_STREAM_JOIN_BOUND, kind == STAGE_JOIN && !join_is_bounded(stage), "--join"},
			{REFUSE_STREAM_LIMIT, kind == STAGE_LIMIT && stage->mode != MODE_COMPLETE, NULL},
			{REFUSE_STREAM_RANKING, ranked && (to_folder || stage->identity), stage->title},
		};
		if (!check_flags(flags, COUNT_OF(flags), error))
			return false;
	}
	return true;
}

static bool has_local_days(const Plan *plan, const Stage *stage)
{
	return stage->kind == STAGE_WINDOW && plan->zone && stage->aggregate.size &&
	       stage->aggregate.size % DAY == 0 && stage->aggregate.slide % DAY == 0;
}

bool check_plan(const Plan *plan, const Fields *fields, bool streams, Error *error)
{
	const Query *query = plan->query;
	for (size_t i = 0; i < plan->input_count; i++) {
		const InputPlan *input = &plan->inputs[i];
		if (!check_fields(input, &fields[i], error) ||
		    (streams && !input->is_table && !check_stream_input(query, input, error)))
			return false;
	}
	for (size_t i = 0; i < plan->stage_count; i++)
		if (has_local_days(plan, &plan->stages[i]))
			return refuse(error, REFUSE_LOCAL_DAYS, plan->stages[i].title);
	if (streams)
		return check_stream_stages(plan, error);
	return (!query->batch_files && !query->batch_rows) ||
	       refuse(error, REFUSE_BATCHES, query->batch_files ? "--batch-files" : "--batch-rows");
}
