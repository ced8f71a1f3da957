/*
 * Each worker encodes its rows into its own buffer, and then waits at the gate to hand them to the
 * channel in order. Tables and charts need to see many rows together, so they work behind the gate.
 */
#include "engine/outlet.h"

#include <pthread.h>

#include "engine/outlet_channel.h"
#include "engine/outlet_live.h"
#include "engine/outlet_rules.h"
#include "engine/outlet_shape.h"
#include "sink/directory.h"

/* Checkpoints hold these numbers. */
enum {
	SECTION_ROWS,
	SECTION_REJECTS
};

enum {
	PAGE_WIDTH = 80
};

typedef struct Encoder {
	Writer writer;
	Buffer bytes;
	Buffer key, line; /* of one row, where the sink wants them apart */
	char apart[64];
} Encoder;

struct Outlet {
	Operator op;
	const Query *query;
	Checkpoint *checkpoint;
	Log *log;
	Channel rows, rejects;
	Buffer reject;
	json_t *names; /* the header of records, as the checkpoint has it */

	const WriterMethods *format;
	Shape shape;
	_Atomic bool settled; /* the layout is final, and what follows is ready */
	Buffer header;
	Encoder *encoders;
	unsigned encoder_count;
	Sheet sheet;
	Buffer drawing;
	LiveView live;

	uint64_t batch, row_count;
	bool batch_ran; /* since the last commit */
	Gate gate;
	pthread_mutex_t lock; /* over the channels and the failure: rejects do not pass the gate */
	_Atomic bool failed;
	Error failure;
};

static void open_channel(Outlet *outlet, Channel *channel, const SinkMethods *methods,
                         const char *address)
{
	const Query *query = outlet->query;
	SinkOptions options = {
		.checkpoint_id = outlet->checkpoint ? checkpoint_id(outlet->checkpoint) : NULL,
		.kafka_options = query->kafka_options.items,
		.kafka_option_count = query->kafka_options.count,
	};
	channel->sink = sink_create(methods, address, options);
	channel->staged =
		outlet->checkpoint && !(methods->immediate && query->trigger == TRIGGER_CONTINUOUS);
}

static bool publish(Outlet *outlet, bool again, Error *error)
{
	/* Rejects come first, as they alone can be repeated without harm. */
	return channel_publish(&outlet->rejects, again, error) &&
	       channel_publish(&outlet->rows, again, error) &&
	       (!outlet->checkpoint || checkpoint_mark_published(outlet->checkpoint, error));
}

Outlet *outlet_open(const Query *query, Checkpoint *checkpoint, const json_t *saved, Log *log,
                    Error *error)
{
	const OutputQuery *output = &query->output;
	Outlet *outlet = allocate_zeroed(1, sizeof *outlet);
	outlet->query = query;
	outlet->checkpoint = checkpoint;
	outlet->log = log;
	pthread_mutex_init(&outlet->lock, NULL);
	outlet->rows = (Channel){.option = "--to",
	                         .checkpoint = checkpoint,
	                         .section = SECTION_ROWS,
	                         .append = output->append,
	                         .overwrite = output->overwrite};
	outlet->rejects = (Channel){.option = "--rejects",
	                            .checkpoint = checkpoint,
	                            .section = SECTION_REJECTS,
	                            .append = true,
	                            .delivery = {.format = json_writer.name, .extension = ""}};
	open_channel(outlet, &outlet->rows, output_sink(output),
	             output->exec ? output->exec : output->to);
	if (query->rejects)
		open_channel(outlet, &outlet->rejects, sink_choose(query->rejects), query->rejects);

	if (!channel_open(&outlet->rows, json_object_get(saved, "rows"), error) ||
	    !channel_open(&outlet->rejects, json_object_get(saved, "rejects"), error) ||
	    !publish(outlet, true, error)) {
		outlet_close(outlet);
		return NULL;
	}
	if (outlet->rows.claimed)
		outlet->names = json_incref(json_object_get(saved, "names"));
	return outlet;
}

void outlet_close(Outlet *outlet)
{
	if (!outlet)
		return;
	channel_close(&outlet->rows);
	channel_close(&outlet->rejects);
	for (unsigned i = 0; i < outlet->encoder_count; i++) {
		Encoder *encoder = &outlet->encoders[i];
		writer_free(&encoder->writer);
		buffer_free(&encoder->bytes);
		buffer_free(&encoder->key);
		buffer_free(&encoder->line);
	}
	free(outlet->encoders);
	live_free(&outlet->live);
	sheet_free(&outlet->sheet);
	shape_free(&outlet->shape);
	buffer_free(&outlet->reject);
	buffer_free(&outlet->header);
	buffer_free(&outlet->drawing);
	json_decref(outlet->names);
	pthread_mutex_destroy(&outlet->lock);
	free(outlet);
}

static void settle(Outlet *outlet)
{
	const Layout *layout = &outlet->shape.layout;
	if (outlet->format->header)
		outlet->format->header(layout, &outlet->header);
	outlet->rows.delivery.header = buffer_text(&outlet->header);
	for (unsigned i = 0; i < outlet->encoder_count; i++)
		writer_init(&outlet->encoders[i].writer, layout);
	if (outlet->format->draw)
		sheet_init(&outlet->sheet, layout);
	outlet->settled = true;
}

static void send_bytes(Outlet *outlet, Channel *channel, Text bytes)
{
	pthread_mutex_lock(&outlet->lock);
	if (!outlet->failed && !channel_write(channel, bytes, &outlet->failure))
		outlet->failed = true;
	pthread_mutex_unlock(&outlet->lock);
}

static void draw_sheet(Outlet *outlet)
{
	size_t width = outlet->query->output.to_terminal ? terminal_size().columns : PAGE_WIDTH;
	outlet->drawing.size = 0;
	outlet->format->draw(&outlet->sheet, &(Canvas){width - 1, SIZE_MAX, 0}, &outlet->drawing);
	sheet_clear(&outlet->sheet, false);
	send_bytes(outlet, &outlet->rows, buffer_text(&outlet->drawing));
}

static void hold_rows(Outlet *outlet, const Cells *cells)
{
	sheet_add(&outlet->sheet, cells);
	if (sheet_is_full(&outlet->sheet) && !outlet->format->whole_batch && !outlet->live.screen)
		draw_sheet(outlet);
}

/* The columns that --partition-by or --message-key make. */
static const Value **evaluate_keys(const OutputPlan *output, Task *task, const Batch *batch)
{
	const Value **keys = ARENA_ARRAY(&task->arena, const Value *, output->partition_by.count + 1);
	for (size_t i = 0; i < output->partition_by.count; i++)
		keys[i] = expr_evaluate(output->partition_by.items[i].expr, &task->evaluator, batch,
		                        select_all(batch));
	if (output->message_key)
		keys[0] = expr_evaluate(output->message_key, &task->evaluator, batch, select_all(batch));
	return keys;
}

static void spell_key(const Plan *plan, Encoder *encoder, const Value **keys, size_t row)
{
	const ItemList *partition_by = &plan->output.partition_by;
	encoder->key.size = 0;
	if (plan->output.message_key)
		value_spell(&encoder->key, keys[0][row], plan->zone);
	for (size_t i = 0; i < partition_by->count; i++) {
		encoder->line.size = 0;
		value_spell(&encoder->line, keys[i][row], plan->zone);
		partition_spell(&encoder->key, text_of(partition_by->items[i].alias),
		                buffer_text(&encoder->line));
	}
}

static void encode(const Outlet *outlet, Encoder *encoder, Task *task, const Batch *batch,
                   const Cells *cells)
{
	encoder->bytes.size = 0;
	if (!outlet->rows.delivery.keyed) {
		outlet->format->rows(&encoder->writer, cells, 0, cells->count, &encoder->bytes);
		return;
	}
	const Value **keys = evaluate_keys(&outlet->op.plan->output, task, batch);
	for (size_t row = 0; row < cells->count; row++) {
		spell_key(outlet->op.plan, encoder, keys, row);
		encoder->line.size = 0;
		outlet->format->rows(&encoder->writer, cells, row, row + 1, &encoder->line);
		pack_text(&encoder->bytes, buffer_text(&encoder->key));
		pack_text(&encoder->bytes, buffer_text(&encoder->line));
	}
}

static void push_rows(Outlet *outlet, Task *task, const Batch *batch)
{
	/* The first rows in order, on whichever thread, decide the header. */
	if (!outlet->settled)
		gate_enter(&outlet->gate, task->ticket);
	if (!outlet->settled) {
		shape_learn(&outlet->shape, batch);
		settle(outlet);
	}
	Encoder *encoder = &outlet->encoders[task->worker];
	Strays strays;
	strays.count = 0;
	Cells cells = shape_cells(&outlet->shape, batch, outlet->batch, &task->arena, &strays);
	if (outlet->format->rows)
		encode(outlet, encoder, task, batch, &cells);

	gate_enter(&outlet->gate, task->ticket);
	shape_report(&outlet->shape, &strays, &task->problems);
	outlet->row_count += cells.count;
	if (outlet->format->rows)
		send_bytes(outlet, &outlet->rows, buffer_text(&encoder->bytes));
	else
		hold_rows(outlet, &cells);
}

static void push(Operator *op, Task *task, Batch *batch)
{
	Outlet *outlet = (Outlet *)op;
	if (batch->count && !outlet->failed)
		push_rows(outlet, task, batch);
	gate_enter(&outlet->gate, task->ticket);
	operator_leave(&outlet->gate, task, batch);
}

Operator *outlet_attach(Outlet *outlet, const Plan *plan, unsigned workers, Error *error)
{
	static const OperatorMethods methods = {.push = push};
	const WriterMethods *format = output_format(plan, error);
	if (!format)
		return NULL;
	outlet->format = format;
	outlet->op =
		(Operator){.methods = &methods, .plan = plan, .watermark = TIME_MIN, .wake_at = TIME_MAX};
	outlet->encoders = allocate_zeroed(workers, sizeof(Encoder));
	outlet->encoder_count = workers;
	outlet->rows.delivery = (Delivery){
		.batch = outlet->batch,
		.effect = output_effect(plan),
		.format = format->name,
		.extension = format->extension,
		.keyed = plan->output.partition_by.count || outlet->rows.sink->methods == &kafka_sink,
	};
	shape_init(&outlet->shape, plan, format, outlet->names);
	if (!outlet->shape.spreads || outlet->shape.inherited)
		settle(outlet);
	if (plan->live && format->draw)
		live_init(&outlet->live, format, &outlet->sheet, outlet->log);
	return &outlet->op;
}

static bool writes_tables(const Outlet *outlet)
{
	return outlet->rows.delivery.effect == EFFECT_REPLACE;
}

static void begin_table(Outlet *outlet)
{
	if (!outlet->live.screen && !outlet->failed)
		outlet->failed = !channel_begin(&outlet->rows, true, &outlet->failure);
}

void outlet_begin(Outlet *outlet, uint64_t batch)
{
	outlet->batch = outlet->rows.delivery.batch = outlet->rejects.delivery.batch = batch;
	outlet->batch_ran = true;
	outlet->row_count = 0;
	if (!writes_tables(outlet))
		return;
	sheet_clear(&outlet->sheet, true);
	if (outlet->settled)
		begin_table(outlet);
}

void outlet_reject(Outlet *outlet, Text json_line)
{
	if (!outlet->rejects.sink)
		return;
	outlet->reject.size = 0;
	buffer_add(&outlet->reject, json_line);
	buffer_add_byte(&outlet->reject, '\n');
	send_bytes(outlet, &outlet->rejects, buffer_text(&outlet->reject));
}

bool outlet_failed(const Outlet *outlet)
{
	return outlet->failed;
}

static bool flush(Outlet *outlet, Error *error)
{
	if (outlet->failed)
		*error = outlet->failure;
	return !outlet->failed && channel_end_batch(&outlet->rejects, error) &&
	       channel_end_batch(&outlet->rows, error);
}

bool outlet_end(Outlet *outlet, uint64_t *rows_out, Error *error)
{
	/* The first table begins with its first rows, which decide its header; this one has none. */
	if (writes_tables(outlet) && !outlet->settled) {
		settle(outlet);
		begin_table(outlet);
	}
	bool has_drawing = outlet->sheet.row_count || (outlet->sheet.layout && writes_tables(outlet));
	if (has_drawing && !outlet->live.screen)
		draw_sheet(outlet);
	*rows_out += outlet->row_count;
	return flush(outlet, error);
}

/* Rows that may yet come would bring names of their own. */
static bool expects_more_names(const Outlet *outlet)
{
	return outlet->checkpoint && outlet->op.plan->output.may_gain_names;
}

/* A sink that has had no rows is still created, emptied by --overwrite, and given its header. */
static bool introduce(Outlet *outlet, Channel *channel, Error *error)
{
	if (!channel->sink || channel->claimed || channel->begun)
		return true;
	if (channel == &outlet->rows && outlet->format) {
		if (!outlet->settled && !expects_more_names(outlet))
			settle(outlet);
		if (outlet->sheet.layout)
			draw_sheet(outlet);
	}
	if (!channel->delivery.format)
		channel->delivery = (Delivery){.format = "", .extension = ""};
	return channel_begin(channel, false, error);
}

static bool introduce_all(Outlet *outlet, bool staged, Error *error)
{
	Channel *rows = &outlet->rows, *rejects = &outlet->rejects;
	return (rows->staged != staged || outlet->live.screen || introduce(outlet, rows, error)) &&
	       (rejects->staged != staged || introduce(outlet, rejects, error)) && flush(outlet, error);
}

json_t *outlet_stage(Outlet *outlet, Error *error)
{
	/* A delivery needs a batch number of its own. */
	if (outlet->batch_ran && outlet->format && !introduce_all(outlet, true, error))
		return NULL;
	outlet->batch_ran = false;
	json_t *rows = channel_stage(&outlet->rows, error);
	json_t *rejects = rows ? channel_stage(&outlet->rejects, error) : NULL;
	if (!rejects) {
		json_decref(rows);
		return NULL;
	}
	json_t *names = outlet->settled ? shape_save(&outlet->shape) : json_incref(outlet->names);
	return json_pack("{so so so*}", "rows", rows, "rejects", rejects, "names", names);
}

bool outlet_publish(Outlet *outlet, Error *error)
{
	return publish(outlet, false, error);
}

int64_t outlet_show(Outlet *outlet, const Status *status)
{
	int64_t again = TIME_MAX;
	if (outlet->live.screen && !outlet->failed)
		outlet->failed = !live_show(&outlet->live, status, &again, &outlet->failure);
	return again;
}

bool outlet_finish(Outlet *outlet, Error *error)
{
	return introduce_all(outlet, false, error) &&
	       (!outlet->live.screen || live_finish(&outlet->live, error));
}
