#!/usr/bin/env bats
# A checkpoint of every released format must open, whole, for good. Never remake a fixture.

load helpers

# Each query's checkpoint has read in.csv and right.csv. Going on from it must give what one
# that today's weir made gives.
goes_on() {
	local fixture=$ROOT/tests/fixtures/$1 name query side
	while read -r name query; do
		cp "$fixture"/{in,right}.csv .
		cp -r "$fixture/$name" old
		eval "weir in.csv $query -c new" >/dev/null </dev/null
		for side in in right; do
			cat "$fixture/more-$side.csv" >>"$side.csv"
		done
		eval "weir in.csv $query -c old --drain --batch-column batch" >got </dev/null
		eval "weir in.csv $query -c new --drain --batch-column batch" >expected </dev/null
		diff -u expected got
		grep -q '^1,' got
		rm -r old new
	done <"$fixture/queries"
}

@test "format 1 opens" {
	goes_on format-1
}
