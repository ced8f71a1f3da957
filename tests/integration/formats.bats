# Input formats, through the binary. tests/unit/formats.c has the fine points of each.

load ../helpers

@test "a spreadsheet's export reads as the clean file does" {
	printf '\xef\xbb\xbfSales report;\r\n\r\n Item ;Amount\r\na;1.234,5\r\n;\r\nb;2,25' >sales.csv
	same "$(weir sales.csv --decimal-comma -a 'sum(amount) as total' -o csv 2>err)" total 1236.75
	same "$(<err)" 'weir: sales.csv:5: a row whose fields are all empty is skipped, here and from now on'
}

@test "each file has its own separator and order of columns" {
	printf 'a,b\n1,2\n' >1.csv
	printf 'B\tA\n30\t10\n' >2.tsv
	printf '[{"b":500,"a":100}]' >3.json
	same "$(weir 1.csv 2.tsv 3.json -a 'sum(a) as a, sum(b) as b' -o csv)" a,b 111,532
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
		for simd in on avx2 off; do
			for input in in.csv in.json 'in.log --multiline ^n'; do
				read -ra words <<<"$input"
				same "$(WEIR_SIMD=$simd weir "${words[@]}" -j "$threads" -a 'sum(n) as n' -o csv 2>&1)" \
					n 800020000
			done
		done
	done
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
