#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154 # backticks are SQL's, and bats sets $stderr
# What can be known of the Spark engine without Spark. `make test-spark` runs the programs.

load helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp "$ROOT"/tests/samples/* .
	mkdir in bin tmp
	printf 'ts,k,v\n2026-01-01T00:00:00Z,a,1\n' >in/1.csv
	export PYTHONDONTWRITEBYTECODE=1 TMPDIR=$PWD/tmp SPARK_HOME=$PWD
}

emit() {
	weir "$@" --emit spark >job.py && python3 -c 'compile(open("job.py").read(), "job.py", "exec")'
}

# refused PART ARGUMENT...: notes the message, which has that part.
refused() {
	local part=$1
	shift
	run -2 --separate-stderr weir "$@" --engine spark </dev/null
	holds "$stderr" 'Spark cannot take'
	holds "$stderr" "$part"
	[[ -z $output && ! -e started ]]
	echo "${stderr#*Spark cannot take }" >>messages
}

# fake_submit: standard input is the script of a spark-submit.
fake_submit() {
	{
		echo '#!/usr/bin/env bash'
		cat
	} >bin/spark-submit
	chmod +x bin/spark-submit
}

# submit_instead CODE: as Spark does, runs the launcher and merges its outputs, but on this code.
submit_instead() {
	echo "$1" >instead.py
	fake_submit <<-'END'
		cp instead.py "${@: -1}"
		python3 "${@: -2}" >merged 2>&1
	END
}

@test "every case that is compared with Spark gives a program that compiles" {
	PYTHONPATH=$ROOT/tests/spark python3 - <<-'END'
		import tempfile
		import compare, engines
		for part in compare.DEFAULT[1:]:
		    for case in compare.cases(part):
		        with tempfile.TemporaryDirectory() as folder:
		            engines.add_files(folder, case.steps[0])
		            emitted = engines.weir([*case.words, "--emit", "spark"], folder)
		        assert emitted.returncode == 0, (case.words, emitted.stderr)
		        compile(emitted.stdout, case.name, "exec")
	END
}

@test "a program has only the helpers that its query needs" {
	emit in/ -q -a 'count(*)'
	same "$(grep -oE '(FUNCTION|def) \w+' job.py)" 'def delimited'
	emit in/ -q -a 'avg(v)'
	same "$(grep -oE 'FUNCTION \w+' job.py)" 'FUNCTION as_double' 'FUNCTION double_text'
}

@test "input that ends is a batch query, and a checkpoint makes it a stream" {
	emit in/ --window 1m --watermark 5s
	holds "$(<job.py)" 'spark.read.load('
	emit in/ --window 1m --watermark 5s -c state/ --batch-files 2
	holds "$(<job.py)" '.withWatermark("event_time", "5 seconds")'
	holds "$(<job.py)" 'maxFilesPerTrigger=2'
	holds "$(<job.py)" '.trigger(availableNow=True)'
	[[ ! -e state ]]
	emit rate://5 --trigger 10s -m update -g 'value % 2'
	holds "$(<job.py)" '.trigger(processingTime="10 seconds")'
}

@test "names and strings stay data, in Python and in SQL" {
	local folder=$'in"+evil()+"\n\e[2J'
	mkdir "$folder"
	printf '%s\n' '"a`), evil(""""""x",ts' 1,2026-01-01T00:00:00Z >"$folder/1.csv"
	emit "$folder" -w "ts != '\\'); evil(\"\"\" \\\\'" -s $'*, 1 as `\n"""+evil()#`' -o json \
		--spark-conf $'a\nevil()=1' --master 'local"+evil()+"'
	python3 - <<-'END'
		import ast, re
		text = open("job.py").read()
		assert "\x1b" not in text
		nodes = list(ast.walk(ast.parse(text)))
		assert not any(isinstance(node, ast.Name) and node.id == "evil" for node in nodes)
		calls = [node for node in nodes if isinstance(node, ast.Call)]
		sql = [call.args[0].value for call in calls if getattr(call.func, "attr", "") in ("expr", "where")
		       and isinstance(call.args[0], ast.Constant)]
		sql += [word.value.value for call in calls for word in call.keywords if word.arg == "schema"]
		assert sum("evil" in piece for piece in sql) == 3, sql
		for piece in sql:
		    assert "evil" not in re.sub(r"r'[^']*'|'(\\.|[^'\\])*'|`[^`]*`", "", piece), piece
		assert '"spark.sql.variable.substitute", "false"' in text
	END
}

@test "no secret is printed" {
	emit kafka://127.0.0.1:1/in -i json -s a -c state/ --to kafka://127.0.0.1:1/out --message-key a \
		--spark-conf spark.weir.kafka.ssl.key.password=hunter2
	holds "$(<job.py)" 'subscribe="in"'
	holds "$(<job.py)" 'topic="out"'
	[[ $(<job.py) != *hunter2* ]]
	refused password 's3a://key:hunter2/x@bucket/logs/' -i text
	[[ $stderr != *hunter2* ]]
}

@test "remote paths pass through to Spark, and the native engine says so" {
	emit hdfs://namenode:8020/logs/ -i combined -g status --to s3a://bucket/out/
	holds "$(<job.py)" '"hdfs://namenode:8020/logs/"'
	holds "$(<job.py)" '"s3a://bucket/out/"'
	emit 's3a://bucket/*.csv' -t at --window 1h -a 'sum(anything)'
	run -2 weir hdfs://namenode/logs/
	holds "$output" 'add --engine spark'
	run -2 weir in/ --to s3a://bucket/out/
	holds "$output" 'add --engine spark'
	run -2 weir in/ -c hdfs://namenode/state
	holds "$output" 'add --engine spark'
}

@test "each refusal has its cause, comes before anything starts, and is in the manual" {
	local stream=(in/ -c state/ --watermark 1s) bound='r.ts between l.ts and l.ts + interval 1 hour'
	fake_submit <<<'touch started'
	weir in/ -c native/ >/dev/null
	mkdir -p taken/_spark_metadata
	cp in/1.csv _hidden.csv
	refused 'standard input'
	refused udp:// udp://127.0.0.1:1
	refused 'different kinds' in/ rate://1
	refused _hidden.csv _hidden.csv
	refused 'grows' access.log -c state/
	refused password in/ --to s3a://a:b@bucket/out/
	refused '-i FORMAT' tcp://127.0.0.1:1
	refused --header tcp://127.0.0.1:1 -i csv
	refused '-t FIELD' s3a://bucket/in/ -i json --window 1m
	refused --select s3a://bucket/in/ -i csv
	refused 'different formats or headers' in/ users.csv
	refused --multiline server.log --multiline '^2'
	refused %a in/ --window 1m --time-format '%a %F'
	refused --regex server.log --regex '(?<a>.)\k<a>'
	refused _line in/ -s _line
	refused UTF-8 in/ -w $'k = "\xff"'
	refused typeof in/ -s 'typeof(k)'
	refused asof in/ --join in/ --on k --how asof
	refused descending in/ --order-by 'v desc' -a 'first(k)'
	refused 'whole days' in/ --window 1d --tz Europe/Paris
	refused 'no key' "${stream[@]}" --session 1m
	refused 'update or complete' "${stream[@]}" --join in/ --on "k, $bound" -g k -m update
	refused 'no key' "${stream[@]}" --join in/ --on "$bound"
	refused sum "${stream[@]}" --window 1m -a 'sum(distinct v)'
	refused --limit "${stream[@]}" --limit 1
	refused --top "${stream[@]}" --window 1m -g k --top 1 --to out/
	refused --batch-files in/ --batch-files 1
	refused once rate://1 --trigger once
	refused --idle "${stream[@]}" --idle 1m
	refused native/ in/ -c native/
	refused --drain "${stream[@]}" --drain
	refused out.csv in/ --to out.csv
	refused 'into a folder' "${stream[@]}" -g k -m update --to out/
	refused '-c DIR' in/ -f --to out/
	refused taken/ "${stream[@]}" --to taken/
	refused --overwrite in/ --to out/ --overwrite
	refused chart in/ -g k -o chart
	refused raw in/ -o raw
	refused months in/ -s 'make_ym_interval(v)'
	refused --strict in/ --strict
	refused --threads in/ -j 2
	refused --kafka-option kafka://127.0.0.1:1/in -i json --kafka-option a=b
	diff -u <("$ROOT/tests/spark/refusals.py" code) messages
	diff -u <("$ROOT/tests/spark/refusals.py" manual) messages
}

@test "a folder that holds rows is refused, unless --append" {
	weir in/ --to out/
	run -1 weir in/ --to out/ --emit spark
	holds "$output" 'add --append'
	emit in/ --to out/ --append
}

@test "without spark-submit, weir says how to get it" {
	PATH=$PWD/bin run -1 "$WEIR" in/ --engine spark
	holds "$output" 'conda install -c conda-forge pyspark'
}

@test "spark-submit gets the master, the settings and the program, and its status is weir's" {
	fake_submit <<-'END'
		printf '%s\n' "$@" >arguments
		cp "${@: -1}" submitted.py
		exit 42
	END
	SPARK_HOME='' PATH=$PWD/bin:$PATH run -42 weir in/ -g k --engine spark --master 'local[2]' \
		--spark-conf 'a=b c' --spark-conf 'd=;e'
	same "$(grep -v "$TMPDIR" arguments)" --master 'local[2]' --conf --conf 'a=b c' --conf 'd=;e'
	weir in/ -g k --emit spark | cmp - submitted.py
	[[ -z $(ls tmp) ]]
}

@test "signals go on to spark-submit" {
	fake_submit <<-'END'
		trap 'exit 7' TERM
		touch started
		while sleep 0.05; do :; done
	END
	"$WEIR" in/ --engine spark &
	eventually test -e started
	kill -TERM $!
	wait $! || status=$?
	((status == 7))
	[[ -z $(ls tmp) ]]
}

has_ended() {
	[[ $(ps -o stat= -p "$1") != [RSD]* ]]
}

@test "spark-submit does not outlive a weir that is killed" {
	fake_submit <<-'END'
		echo $$ >pid
		while sleep 0.05; do :; done
	END
	"$WEIR" in/ --engine spark &
	eventually test -s pid
	kill -KILL $!
	eventually has_ended "$(<pid)"
}

@test "rows and messages stay apart, and a failure is one line" {
	submit_instead 'print("é"); import sys; sys.stdout.flush(); raise ValueError("no good\n  at x")'
	run -1 --separate-stderr weir in/ --engine spark
	same "$output" é
	same "$stderr" 'weir: Spark failed: no good'
	[[ ! -s merged ]]
}

@test "a reader that has seen enough is no failure" {
	submit_instead 'while True: print("row")'
	set -o pipefail
	weir in/ --engine spark 2>errors | head -n 1 >first
	same "$(cat first errors)" row
}
