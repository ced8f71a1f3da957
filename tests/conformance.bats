#!/usr/bin/env bats
# The recorded cases of tests/conformance.

load helpers

conform() {
	"$ROOT/tests/conformance/run" "$WEIR" "$@"
}

CASES=$ROOT/tests/conformance/cases

@test "plain queries give the rows that Spark gives" {
	conform "$CASES"/plain-*.case
}

@test "windows, watermarks and modes give the rows that Spark gives" {
	conform "$CASES"/stream-*.case
}

@test "expressions give the rows that Spark gives" {
	conform "$CASES"/expr-*.case
}

@test "aggregates give the rows that Spark gives" {
	conform "$CASES"/agg-*.case
}

@test "sessions give the rows that Spark gives" {
	conform "$CASES"/session-*.case
}

@test "dedup stages give the rows that Spark gives" {
	conform "$CASES"/dedup-*.case
}

@test "lookups give the rows that Spark gives" {
	conform "$CASES"/lookup-*.case
}

@test "stream joins give the rows that Spark gives" {
	conform "$CASES"/join-*.case
}

@test "chained stages give the rows that Spark gives" {
	conform "$CASES"/chain-*.case
}

@test "everyday inputs give the expected rows" {
	conform "$ROOT"/tests/conformance/everyday/*.case
}

@test "the runner notices a wrong row" {
	printf '%s\n' '-- args --' in.csv '-- file in.csv --' a,b 1,2 '-- expect --' '{"a":1,"b":3}' >x.case
	run -1 conform x.case
	holds "$output" '- {"a": 1, "b": 3}'
	holds "$output" '+ {"a": 1, "b": 2}'
}
