#include "engine/outlet_live.h"

#include <inttypes.h>

#define FRAME_TIME (50 * MILLISECOND)

void live_init(LiveView *view, const WriterMethods *format, Sheet *sheet, Log *log)
{
	*view = (LiveView){
		.screen = screen_create(log),
		.format = format,
		.sheet = sheet,
		.drawn_at = TIME_MIN,
		.sampled_at = clock_steady(),
	};
}

void live_free(LiveView *view)
{
	screen_destroy(view->screen);
	buffer_free(&view->table);
	buffer_free(&view->status);
}

static void measure_rate(LiveView *view, uint64_t rows, int64_t now)
{
	/* While nothing comes nobody asks, so the rows that end a silence are not spread over it. */
	if (view->rate == 0 && now - view->drawn_at > SECOND && view->drawn_at > TIME_MIN)
		view->sampled_at = now - SECOND;
	int64_t elapsed = now - view->sampled_at;
	if (elapsed < SECOND && view->rate > 0 && view->sampled_rows > 0)
		return;
	view->rate = (double)(rows - view->sampled_rows) * SECOND / (double)GREATER(elapsed, SECOND);
	if (elapsed >= SECOND) {
		view->sampled_at = now;
		view->sampled_rows = rows;
	}
}

static void spell_status(LiveView *view, const Status *status)
{
	Buffer *out = &view->status;
	out->size = 0;
	buffer_printf(out, "%" PRIu64 " rows · %.0f rows/s", status->rows_in, view->rate);
	if (status->watermark >= EARLIEST_TIME && status->watermark <= LATEST_TIME) {
		char time[TIME_TEXT_SIZE];
		char *end = time_format(time, status->watermark, view->sheet->layout->zone);
		buffer_printf(out, " · watermark %.*s · %" PRIu64 " late",
		              TEXT_ARGS(text_between(time, end)), status->late);
	}
	if (status->bad)
		buffer_printf(out, " · %" PRIu64 " bad", status->bad);
}

static Text draw_table(LiveView *view, Canvas *canvas)
{
	view->table.size = 0;
	view->sheet->headed = false;
	view->format->draw(view->sheet, canvas, &view->table);
	return buffer_text(&view->table);
}

bool live_show(LiveView *view, const Status *status, int64_t *again, Error *error)
{
	int64_t now = clock_steady();
	*again = view->drawn_at + FRAME_TIME;
	if (now < *again)
		return true;
	measure_rate(view, status->rows_in, now);
	spell_status(view, status);
	view->drawn_at = now;
	*again = view->rate > 0 ? GREATER(view->sampled_at + SECOND, now + FRAME_TIME) : TIME_MAX;

	ScreenSize room = screen_room(view->screen);
	Canvas canvas = {.width = room.columns, .height = room.lines};
	Text table = draw_table(view, &canvas);
	return screen_draw(view->screen, (Frame){table, canvas.left_out, buffer_text(&view->status)},
	                   error);
}

bool live_finish(LiveView *view, Error *error)
{
	Canvas canvas = {.width = screen_room(view->screen).columns, .height = SIZE_MAX};
	return screen_leave(view->screen, draw_table(view, &canvas), error);
}
