/* Timers against an array of deadlines. */
#include "state/timers.h"

#include "check.h"

static void timers_agree_with_an_array(void)
{
	enum {
		COUNT = 300
	};
	Timers timers = {0};
	Timer each[COUNT] = {0};
	int64_t deadlines[COUNT];
	for (size_t i = 0; i < COUNT; i++)
		deadlines[i] = TIME_MAX;
	for (unsigned step = 0; step < 100000; step++) {
		size_t which = random_below(COUNT);
		int64_t time = (int64_t)random_below(1000) - 500, earliest = TIME_MAX;
		for (size_t i = 0; i < COUNT; i++)
			earliest = LESSER(earliest, deadlines[i]);
		CHECK(timers_earliest(&timers) == earliest);

		uint64_t action = random_below(step / 5000 % 2 ? 3 : 6);
		if (action == 0) {
			timers_cancel(&timers, &each[which]);
			deadlines[which] = TIME_MAX;
		} else if (action == 1) {
			Timer *due = timers_take_due(&timers, time);
			CHECK(due ? deadlines[due - each] == earliest && earliest <= time : earliest > time);
			if (due)
				deadlines[due - each] = TIME_MAX;
		} else {
			timers_arm(&timers, &each[which], time);
			deadlines[which] = LESSER(deadlines[which], time);
		}
	}
	timers_free(&timers);
}

int main(void)
{
	const Test tests[] = {{"timers agree with an array of deadlines", timers_agree_with_an_array}};
	return run_tests(tests, COUNT_OF(tests));
}
