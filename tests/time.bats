#!/usr/bin/env bats
# Event times as a user sees them. tests/unit/time.c has the table of forms.

load helpers

# starts TIME [OPTION]...: the start of the time's one-second window.
starts() {
	printf 'ts,n\n"%s",1\n' "$1" | weir -i csv --window 1s -s window_start "${@:2}" | tail -n +2
}

@test "times with month names need no format" {
	same "$(starts 'May 1, 2024 3:04 PM')" 2024-05-01T15:04:00Z
	same "$(starts 'Sun Dec 04 04:47:44 2005')" 2005-12-04T04:47:44Z
}

@test "the order of day and month is asked for, never guessed" {
	run starts '03/04/2024 10:05'
	holds "$output" "--time-format '%d/%m/%Y %H:%M' or '%m/%d/%Y %H:%M'"
	same "$(starts '03/04/2024 10:05' --time-format '%d/%m/%Y %H:%M')" 2024-04-03T10:05:00Z
}

@test "a number that looks like a date is not taken for 1970" {
	run starts 20240501
	holds "$output" "--time-format '%Y%m%d'"
	run starts 45413.5
	holds "$output" '--time-format excel'
	same "$(starts 45413.5 --time-format excel)" 2024-05-01T12:00:00Z
	same "$(starts 5)" 1970-01-01T00:00:05Z
}

@test "a format with no year takes it from --year" {
	same "$(starts '0501 10:05:00' --time-format '%m%d %T' --year 2019)" 2019-05-01T10:05:00Z
}

@test "an ambiguous abbreviation is settled by --tz" {
	run starts '2024-05-01 10:05 IST'
	holds "$output" --tz
	same "$(starts '2024-05-01 10:05 IST' --tz Asia/Kolkata)" 2024-05-01T10:05:00+05:30
}

@test "31 February is refused" {
	run starts 2024-02-31
	holds "$output" 'is no day of the calendar'
}

@test "a misspelt zone or format is a usage error" {
	run -2 weir --tz Europe/Berlim </dev/null
	holds "$output" 'did you mean Europe/Berlin?'
	run -2 weir --time-format yyyy-MM-dd </dev/null
	holds "$output" strptime
}

@test "a date and a time of day in two columns get the expression that joins them" {
	printf 'Date,Time\n2024-03-04,10:15:00\n' >in.csv
	run -1 weir in.csv --window 1h
	holds "$output" "'10:15:00' has no date; add one, as in -t \"concat(date, ' ', time)\""
	same "$(weir in.csv --window 1h -t "concat(date, ' ', time)" -s window_start)" \
		window_start 2024-03-04T10:00:00Z
}
