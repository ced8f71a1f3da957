# Input formats, through the binary. tests/unit/formats.c has the fine points of each.

load helpers

@test "a spreadsheet's export reads as the clean file does" {
	printf '\xef\xbb\xbfSales report;\r\n\r\n Item ;Amount\r\na;1.234,5\r\n;\r\nb;2,25' >sales.csv
	same "$(weir sales.csv --decimal-comma -a 'sum(amount) as total' -o csv 2>&1)" total 1236.75
}

@test "each file has its own separator and order of columns" {
	printf 'a,b\n1,2\n' >1.csv
	printf 'B\tA\n30\t10\n' >2.tsv
	printf '[{"b":500,"a":100}]' >3.json
	same "$(weir 1.csv 2.tsv 3.json -a 'sum(a) as a, sum(b) as b' -o csv)" a,b 111,532
}

@test "a broken line costs only itself, and is reported with its number" {
	printf 'a,n\n"two\nlines",1\n"open,100\nb,2\nc\n"d",4\n' >in.csv
	run -0 --separate-stderr weir in.csv -a 'sum(n) as n' -o csv
	same "$output" n 7
	holds "${stderr?}" 'in.csv:4: a quote is not closed'
	holds "$stderr" 'in.csv:6: 1 field, but the header has 2'
}

@test "a file with no header asks for one" {
	printf '2026-01-01,5\n2026-01-02,6\n' >in.csv
	run -1 weir in.csv
	holds "$output" --header
	same "$(weir in.csv --header day,n -a 'sum(n) as n' -o csv)" n 11
}

@test "what is not UTF-8 text is named, with the remedy" {
	printf 'a,b\né,1\n' | iconv -f utf-8 -t utf-16 >wide.csv
	run -1 weir wide.csv
	holds "$output" '--encoding utf-16'
	same "$(weir wide.csv --encoding utf-16 -o csv)" a,b é,1

	printf 'a,b\n\xe9,1\n' >latin.csv
	run -0 weir latin.csv -g a -o json
	holds "$output" --encoding
	same "$(weir latin.csv -s b -o csv 2>&1)" b 1

	printf 'PK\x03\x04rest' >book.xlsx
	run -1 weir book.xlsx
	holds "$output" 'save the sheet as CSV'
}

@test "csv, tsv and logfmt read back what weir writes" {
	cat >in.json <<'END'
{"a":"tab\there","b":"\"q\" \\ \n"}
{"a":"C:\\temp\\new","b":" \"padded\""}
{"a":"a,b=c","b":"é\r"}
END
	for format in csv tsv logfmt; do
		weir in.json -o "$format" | weir -i "$format" -o json | cmp - in.json
	done
}

@test "records that span chunks read the same with any threads and either scanner" {
	awk 'BEGIN { print "n,note"; for (i = 1; i <= 40000; i++) printf "%d,\"1,2\n3,\"\"4\"\"\n5,6\"\n", i }' >in.csv
	awk 'BEGIN { printf "["; for (i = 1; i <= 40000; i++) printf "{\"n\":%d,\"s\":\"},{\"},", i; printf "{}]" }' >in.json
	awk 'BEGIN { for (i = 1; i <= 40000; i++) printf "n=%d\n at=here\n", i }' >in.log
	for threads in 1 3; do
		for simd in on off; do
			for input in in.csv in.json 'in.log --multiline ^n'; do
				read -ra words <<<"$input"
				same "$(WEIR_SIMD=$simd weir "${words[@]}" -j "$threads" -a 'sum(n) as n' -o csv 2>&1)" \
					n 800020000
			done
		done
	done
}

@test "logs are known by their lines, and bring their own time" {
	echo '::1 - - [01/Jan/2026:10:30:00 +0100] "GET /a HTTP/1.1" 200 5' >access
	echo '<34>1 2026-01-01T09:45:00Z box su 7 - - denied' >messages
	same "$(weir access --window 1h -g path -o csv | tail -1)" \
		2026-01-01T09:00:00Z,2026-01-01T10:00:00Z,/a,1
	same "$(weir messages --window 1h -g app,severity -o csv | tail -1)" \
		2026-01-01T09:00:00Z,2026-01-01T10:00:00Z,su,2,1
}

@test "one line on a live pipe is enough to settle the format" {
	for line in '{"n":7}' 'n=7 level=info' $'n,m\n7,8'; do
		rm -f pipe out
		mkfifo pipe
		weir -s n -o csv <pipe >out &
		exec {feed}>pipe
		echo "$line" >&"$feed"
		eventually grep -qx 7 out
		exec {feed}>&-
		wait "$!"
	done
}

@test "a pattern that does not compile is refused, with the place" {
	run -2 weir --regex '(?<a>[x' /dev/null
	holds "$output" 'at character 7'
}
