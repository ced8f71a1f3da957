# The output formats, and standard output as a sink.
# shellcheck disable=SC2016 # $WEIR is for the inner shell

load helpers

sales() {
	printf '%s\n' ts,shop,amount 2024-01-01T00:00:10Z,north,5 2024-01-01T00:00:20Z,south,1200 \
		2024-01-01T00:01:10Z,north,20 >sales.csv
}

@test "the default format is the input's, or csv for logs" {
	same "$(printf 'a\tb\n1\tx\n' | weir)" $'a\tb' $'1\tx'
	same "$(printf '{"a": 1, "b": [1, 2]}\n' | weir)" '{"a":1,"b":[1,2]}'
	same "$(printf 'a=1 b="x y"\n' | weir -i logfmt)" 'a=1 b="x y"'
	same "$(printf 'x, y\n' | weir -i text)" line '"x, y"'
}

@test "the extension of --to chooses the format, and -o overrides it" {
	sales
	weir sales.csv -g shop --to out.jsonl
	weir sales.csv -g shop --to out.json -o tsv
	same "$(cat out.jsonl)" '{"shop":"north","count":2}' '{"shop":"south","count":1}'
	same "$(cat out.json)" $'shop\tcount' $'north\t2' $'south\t1'
}

@test "a misspelt format gets the nearest" {
	run -2 weir -o jsno </dev/null
	holds "$output" "-o json"
}

@test "csv tells an empty string from null" {
	same "$(echo '{"a":"","b":null,"c":"x,\"y\""}' | weir -o csv)" a,b,c '"",,"x,""y"""'
}

@test "csv, tsv and logfmt read back as they were written" {
	printf '%s\n' '{"a":"tab\there","b":"\"quoted\" \\ line\nend","c":"5\" disk, é"}' >in.json
	for format in csv tsv logfmt; do
		weir in.json -o "$format" | weir -i "$format" -o json | diff in.json -
	done
}

@test "excel has a BOM, and no text that runs as a formula" {
	run -0 weir -o excel <<<'{"=a":"=cmd|x","n":-5,"m":"@x"}'
	same "$output" $'\xef\xbb\xbf'"\"'=a\",n,m" "\"'=cmd|x\",-5,\"'@x\""
}

@test "raw gives the lines that a filter keeps, or the chosen values" {
	printf '%s\n' '{ "a": 1, "b": "x\"y" }' '{ "a": 2 }' >in.json
	same "$(weir in.json -w 'a = 1' -o raw)" '{ "a": 1, "b": "x\"y" }'
	same "$(weir in.json -w 'a = 1' -s b,a -o raw)" $'x"y\t1'
}

@test "a table lines up wide characters and numbers, and shows control characters" {
	run -0 weir -o table <<<'{"k":"東京","n":5}{"k":"\u001b[2J","n":1200}'
	same "$output" 'k           n' '東京        5' '\x1b[2J  1200'
}

@test "a long table has one heading" {
	weir -o table --header n < <(seq 30000) >out
	[[ $(grep -c n out) == 1 && $(wc -l <out) == 30001 ]]
}

@test "a result with no rows has its header" {
	sales
	same "$(weir sales.csv -w false)" ts,shop,amount
	same "$(weir sales.csv -w false -g shop -o table)" 'shop  count'
	[[ -z $(weir sales.csv -w false -o json) ]]
}

@test "the header has every key of the first records, in any order" {
	printf '%s\n' '{"a":1,"b":2}' '{"b":3,"c":4,"a":5}' >in.json
	same "$(weir in.json -o csv)" a,b,c 1,2, 5,3,4
}

@test "a key that comes after the header is named once, with the remedy" {
	mkdir in
	echo '{"a":1}' >in/1.json
	weir in -c checkpoint --to out.csv
	printf '%s\n' '{"a":2,"extra":1}' '{"extra":2,"a":3}' >in/2.json
	run -0 weir in -c checkpoint --to out.csv
	holds "$output" "2.json:1: the field 'extra' is left out"
	holds "$output" "-o json"
	[[ $(grep -c extra <<<"$output") == 1 ]]
	same "$(cat out.csv)" a 1 2 3
}

@test "--batch-column comes first, for columns and for records" {
	sales
	same "$(weir sales.csv --batch-rows 2 --batch-column b -s amount)" b,amount 0,5 0,1200 1,20
	same "$(weir --batch-column b <<<'{"a":1}')" '{"b":0,"a":1}'
}

@test "complete mode puts a blank line between tables, but not in JSON Lines" {
	sales
	same "$(weir sales.csv --batch-rows 2 -m complete -g shop -w 'count > 1')" \
		shop,count '' shop,count north,2
	same "$(weir sales.csv --batch-rows 2 -m complete -a 'count(*)' -o json)" \
		'{"count":2}' '{"count":3}'
}

@test "a chart has bars by key or window, and sparklines for both" {
	sales
	run -0 weir sales.csv -g shop -o chart
	same "$output" 'shop   count' "north      2  $(printf '█%.0s' {1..60})" \
		"south      1  $(printf '█%.0s' {1..30})"
	run -0 weir sales.csv --window 1m -o chart
	holds "${lines[1]}" '2024-01-01T00:00:00Z      2  ██'
	run -0 weir sales.csv --window 1m -g shop -a 'sum(amount) as sum' -o chart
	same "$output" 'shop   peak sum  2024-01-01T00:00:00Z to 2024-01-01T00:01:00Z' \
		'north        20  ▃█' 'south      1200  █'
	run -2 weir sales.csv -o chart
	holds "$output" "needs a number"
}

@test "any number of threads writes the same bytes" {
	seq 200000 | sed 's/.*/{"n":&,"k&":null,"s":"a,&"}/; s/"k[0-9]*\([0-9]\)"/"k\1"/' >in.json
	for format in csv json; do
		weir in.json -o "$format" -j 1 >one
		weir in.json -o "$format" -j 4 >four
		cmp one four
		(($(wc -l <one) >= 200000))
	done
}

@test "a reader that leaves ends weir quietly" {
	seq 300000 >in.txt
	run -141 bash -c 'set -o pipefail; "$WEIR" -i text in.txt | head -1'
	same "$output" line
}

@test "a full disk is an error" {
	run -1 bash -c '"$WEIR" -i text <<<hello >/dev/full'
	same "$output" "weir: cannot write to standard output: No space left on device"
}

@test "a published batch is not printed again" {
	sales
	same "$(weir sales.csv -c checkpoint -s amount)" amount 5 1200 20
	[[ -z $(weir sales.csv -c checkpoint -s amount) ]]
	echo 2024-01-01T00:02:00Z,west,7 >>sales.csv
	same "$(weir sales.csv -c checkpoint -s amount)" amount 7
}
