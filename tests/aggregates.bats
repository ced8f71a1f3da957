#!/usr/bin/env bats
# Aggregates as a user sees them. tests/unit/aggregate.c holds each to a model.

load helpers

# over LIST VALUE...: the aggregates of a column x that holds the values.
over() {
	local list=$1
	shift
	printf '1,%s\n' "$@" | weir -i csv --header k,x -a "$list" -o tsv | tail -n +2 | tr '\t' ' '
}

@test "sums are exact, and go on as doubles when they overflow" {
	same "$(over 'sum(x), avg(x)' 0.1 0.2)" '0.3 0.15'
	same "$(over 'sum(x)' 9007199254740992 1)" 9007199254740993
	same "$(over 'sum(x)' 9223372036854775807 1)" 9.223372036854776E18
}

@test "min and max go by value, skip what means absent, and keep the spelling" {
	run --separate-stderr over 'min(x), max(x)' 10 N/A 007 - 12.50 9
	same "$output" '007 12.50'
	[ -z "$stderr" ]
}

@test "distinct goes by spelling, but by value where it reads numbers" {
	same "$(over 'count(distinct x), sum(distinct x), mode(x)' 7 007 7.0 2 2)" '4 9 2'
}

@test "a row that a filter excludes is not reported" {
	run --separate-stderr over "sum(x) filter (where x != 'none')" 1 none 2
	same "$output" 3
	[ -z "$stderr" ]
}

@test "a number with a comma is reported with the flag to add" {
	run --separate-stderr over 'sum(x)' 1 '"1,5"'
	holds "$stderr" --decimal-comma
}

@test "percentiles take any fraction, and several at once" {
	same "$(over 'p25(x), percentile(x, array(0, 0.5)), percentile_approx(x, 0.5)' 4 1 3 2)" \
		'1.75 [1.0,2.5] 2'
}

@test "intervals add up to an interval" {
	same "$(over 'sum(timestamp_seconds(x) - timestamp_seconds(0))' 3600 1800)" 1h30m
}

@test "a wrong call says what to type" {
	local call advice
	while IFS='|' read -r call advice; do
		run -2 weir -i csv -a "$call" <<<$'k,x\n1,1'
		holds "$output" "$advice"
	done <<-'END'
		sum(*)|sum(FIELD)
		count()|count(*)
		max_by(x)|max_by(FIELD, ORDER)
		percentile(x, 99)|percentile(FIELD, 0.99)
		percentile(x, k)|constant fraction
		max_by(x, k->k)|takes no lambda
		first(x, k)|true or false
		first(distinct x)|takes no 'distinct'
		approx_count_distinct(x, 0)|relative error
	END
}
