# make deps      installs the Debian or Ubuntu packages that the other targets need
# make           builds bin/weir; V=1 shows each command in full
# make demo      runs it on a sample log
# make test      runs the linters and the test suite; `make lint` runs only the linters
# make test-all  does that, runs the suite again under the sanitizers, tests NEON in an emulator,
#                and then runs test-spark
# make test-spark  compares weir with Spark, which it installs in .build/ if need be
# make fuzz      runs each fuzzer for FUZZ_SECONDS
# make bench     times weir beside other tools
# make install   honours PREFIX and DESTDIR, as does `make uninstall`
# make dist deb  leave a source archive and a package in .build/

VERSION := 0.1.0
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
FUZZ_SECONDS ?= 60
MAINTAINER ?= The weir project

# Each header that the build needs, and the package that has it.
HEADERS := stdio.h:libc6-dev csv.h:libcsv-dev jansson.h:libjansson-dev pcre2.h:libpcre2-dev \
	zlib.h:zlib1g-dev zstd.h:libzstd-dev xxhash.h:libxxhash-dev sqlite3.h:libsqlite3-dev \
	utf8proc.h:libutf8proc-dev sha2.h:libmd-dev librdkafka/rdkafka.h:librdkafka-dev \
	lzma.h:liblzma-dev bzlib.h:libbz2-dev lz4frame.h:liblz4-dev rocksdb/c.h:librocksdb-dev \
	snappy-c.h:libsnappy-dev brotli/decode.h:libbrotli-dev curl/curl.h:libcurl4-openssl-dev \
	maxminddb.h:libmaxminddb-dev isa-l/igzip_lib.h:libisal-dev
BUILD_PACKAGES := gcc tzdata $(foreach pair,$(HEADERS),$(lastword $(subst :, ,$(pair))))
TEST_PACKAGES := bats bzip2 clang clang-format clang-tidy dpkg-dev fish git jq kcat logrotate lz4 \
	mandoc mypy netcat-openbsd openssl procps python3 shellcheck sqlite3 strace time tmux xz-utils zip zsh zstd \
	$(if $(filter aarch64,$(shell uname -m)),,gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user)

# FLAVOUR=asan, tsan or fuzz builds a checked copy beside the plain one.
FLAVOUR ?= plain
BUILD := .build/$(FLAVOUR)
# Only the checked builds have assertions.
flags_plain := -DNDEBUG
flags_asan := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
flags_tsan := -O1 -fsanitize=thread
flags_fuzz := $(flags_asan) -fsanitize=fuzzer-no-link
# These loop up to `items + count` of lists that may be empty, and clang objects to NULL + 0.
.build/fuzz/src/analyzer/%.o .build/fuzz/src/plan/%.o .build/fuzz/src/cli/%.o: \
	flags_fuzz += -fno-sanitize=pointer-overflow

LIBRARIES := -lcsv -ljansson -lpcre2-8 -lz -lisal -lzstd -lsqlite3 -lutf8proc -lmd -lm
# RocksDB is loaded on demand, by a name that changes with each of its releases.
ROCKSDB_SONAME = $(shell objdump -p "$$($(CC) -print-file-name=librocksdb.so)" | sed -n 's/ *SONAME *//p')
ROCKSDB_PACKAGE = $(subst .so.,,$(ROCKSDB_SONAME))
ROCKSDB_FLAGS = -DROCKSDB_SONAME='"$(ROCKSDB_SONAME)"' -DROCKSDB_PACKAGE='"$(ROCKSDB_PACKAGE)"'
$(BUILD)/src/util/database.o: override CPPFLAGS += $(ROCKSDB_FLAGS)
LANGUAGE := -std=c11 -D_GNU_SOURCE -DWEIR_VERSION='"$(VERSION)"' -Isrc -pthread
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla $(WERROR)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(flags_$(FLAVOUR))
LINK = $(call say,LINK)$(COMPILE) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

# $(call say,WHAT) starts a recipe line. It shows that and the target, in place of the command.
is_silent := $(findstring s,$(firstword -$(MAKEFLAGS)))
say = $(if $(filter 1,$(V))$(is_silent),,@printf '  %-7s %s\n' $(1) $(patsubst $(BUILD)/%,%,$@);)

OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard src/*/*.c src/*/*/*.c)) $(BUILD)/embedded.o
EMBEDDED := $(wildcard src/spark/*.py src/spark/*.properties src/spark/*/*.py src/spark/*/*.sql \
	src/logformat/builtin/*.format)
MAIN := $(BUILD)/src/cli/main.o
UNITS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))

# In `make deps GOAL`, the goal waits for the packages, under -j too.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))

.PHONY: all deps demo test test-all test-spark lint fuzz bench install uninstall dist deb clean \
	formats-page programs units tools run-fuzzers language
.SECONDARY:
.DELETE_ON_ERROR:

all: bin/weir

# Building

bin/weir: $(BUILD)/weir
	$(call say,INSTALL)install -D $< $@

$(BUILD)/weir: $(MAIN) $(BUILD)/libweir.a
	$(LINK)

$(BUILD)/libweir.a: $(filter-out $(MAIN),$(OBJECTS))
	$(call say,AR)$(RM) $@ && $(AR) qcs $@ $^

$(BUILD)/%.o: %.c | .build/headers-found
	@mkdir -p $(@D)
	$(call say,CC)$(COMPILE) -MMD -MP -c -o $@ $<

# The table that src/util/embedded.h declares. The folders are prerequisites so that removing or
# renaming a file remakes it too.
$(BUILD)/embedded.c: $(EMBEDDED) $(sort $(dir $(EMBEDDED)))
	@mkdir -p $(@D)
	$(call say,EMBED)set -e; exec >$@; \
	printf '#include "util/embedded.h"\nconst EmbeddedFile embedded_files[] = {\n'; \
	for file in $(EMBEDDED); do \
		bytes=$$(od -An -v -to1 $$file); \
		path=$${file#src/}; printf '{"%s", "%s", "' $${path%%/*} $${path#*/}; \
		printf '\\%s' $$bytes; printf '"},\n'; \
	done; \
	printf '{0}};\n'

$(BUILD)/embedded.o: $(BUILD)/embedded.c | .build/headers-found
	$(call say,CC)$(COMPILE) -MMD -MP -c -o $@ $<

.build/headers-found: | $(AFTER_DEPS)
	@command -v $(firstword $(CC)) >/dev/null || \
		{ echo "weir needs the package gcc; 'make deps' installs it" >&2; exit 1; }
	@missing=; for pair in $(HEADERS); do \
		$(CC) $(CPPFLAGS) -DPCRE2_CODE_UNIT_WIDTH=8 -include $${pair%:*} -E -xc /dev/null \
			>/dev/null 2>&1 || missing="$$missing $${pair#*:}"; \
	done; [ -z "$$missing" ] || \
		{ echo "weir needs these packages:$$missing; 'make deps' installs them" >&2; exit 1; }
	@mkdir -p $(@D) && touch $@

# Older releases keep the runtime of clang's fuzzer inside clang, and have no libclang-rt-dev.
APT = $(if $(filter 0,$(shell id -u)),,sudo) env DEBIAN_FRONTEND=noninteractive apt-get
deps:
	@echo "installing packages with apt-get"
	$(if $(filter 1,$(V)),,@)$(APT) -qq update
	$(if $(filter 1,$(V)),,@)$(APT) -qq install -y --no-install-recommends --no-upgrade $(BUILD_PACKAGES) $(TEST_PACKAGES) \
		$$(apt-cache --names-only search '^libclang-rt-dev$$' | cut -d' ' -f1)

demo: bin/weir
	bin/weir tests/samples/access.log --window 1h -g status -a 'count(*), sum(bytes)' -o table

# The list in weir-formats(7) is made from the built-in definitions.
formats-page: bin/weir
	tests/tools/formats_page.py bin/weir man/weir-formats.7 >.build/weir-formats.7
	mv .build/weir-formats.7 man/

clean:
	$(RM) -r bin .build

# Testing

# Together or alone, test and test-all make one run with one count at its end.
PARTS ?= lint plain $(if $(filter test-all,$(MAKECMDGOALS)),asan tsan arm spark)

test: | $(AFTER_DEPS)
	@tests/run $(PARTS)

test-all: test
	@:

test-spark: | $(AFTER_DEPS)
	@tests/run spark

lint: | $(AFTER_DEPS)
	@tests/run lint

$(BUILD)/tests/bench/serial: override LDFLAGS += \
	$(foreach name,ordered_lock_acquire ordered_lock_release pacer_take thread_pool_run,-Wl,--wrap=$(name))
$(BUILD)/tests/bench/serial: $(BUILD)/tests/bench/serial.o $(MAIN) $(BUILD)/libweir.a
	$(LINK)

bench: bin/weir $(BUILD)/tests/bench/serial
	tests/bench/run

fuzz: | $(AFTER_DEPS)
	$(MAKE) FLAVOUR=fuzz CC=clang run-fuzzers

run-fuzzers: $(FUZZERS)
	@set -e; for fuzzer in $^; do \
		mkdir -p $$fuzzer.corpus; \
		$$fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=10 -artifact_prefix=$$fuzzer- \
			$$fuzzer.corpus tests/fuzz/seeds tests/samples src/logformat/builtin; \
	done

programs: $(BUILD)/weir units tools
units: $(UNITS)
tools: $(TOOLS) $(BUILD)/tests/tools/disturb.so

$(UNITS) $(TOOLS) $(FUZZERS): %: %.o $(BUILD)/libweir.a
	$(LINK)
$(TOOLS): private LIBRARIES += -Wl,--as-needed -lrdkafka
$(FUZZERS): private LIBRARIES += -fsanitize=fuzzer

$(BUILD)/tests/tools/disturb.so: tests/crash/disturb.c
	@mkdir -p $(@D)
	$(call say,CC)$(CC) $(LANGUAGE) $(WARNINGS) -O1 -shared -fPIC -o $@ $<

.build/arm/tests/unit/scanner: tests/unit/scanner.c $(wildcard src/simd/*)
	@mkdir -p $(@D)
	$(call say,CC)aarch64-linux-gnu-gcc $(LANGUAGE) $(WARNINGS) -O2 -static -o $@ $(filter %.c,$^)

# The flags that clang-tidy needs, one to a line.
language:
	@printf '%s\n' $(LANGUAGE) $(ROCKSDB_FLAGS)

# Installing

SHARE = $(DESTDIR)$(PREFIX)/share
PAGES := $(wildcard man/*.[1-8])
page_path = man/man$(subst .,,$(suffix $(1)))/$(notdir $(1))
completion_bash := bash-completion/completions/weir
completion_zsh := zsh/$(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)/_weir
completion_fish := fish/vendor_completions.d/weir.fish
SHELLS := bash zsh fish

.build/completion.%: bin/weir
	bin/weir --completion $* >$@

install: bin/weir $(SHELLS:%=.build/completion.%)
	install -D bin/weir "$(DESTDIR)$(PREFIX)/bin/weir"
	$(foreach page,$(PAGES),install -Dm644 $(page) "$(SHARE)/$(call page_path,$(page))" &&) true
	$(foreach s,$(SHELLS),install -Dm644 .build/completion.$(s) "$(SHARE)/$(completion_$(s))" &&) true
	install -Dm644 -t "$(SHARE)/doc/weir" README.md
	install -Dm644 -t "$(SHARE)/doc/weir/samples" tests/samples/*.*
	install -Dm644 -t "$(SHARE)/doc/weir/samples/incident" tests/samples/incident/*

uninstall:
	$(RM) "$(DESTDIR)$(PREFIX)/bin/weir"
	$(RM) $(foreach page,$(PAGES),"$(SHARE)/$(call page_path,$(page))")
	$(RM) $(foreach s,$(SHELLS),"$(SHARE)/$(completion_$(s))")
	$(RM) -r "$(SHARE)/doc/weir"

dist:
	@mkdir -p .build
	tar -czf .build/weir-$(VERSION).tar.gz --transform 's,^,weir-$(VERSION)/,' --sort=name \
		--owner=0 --group=0 --numeric-owner --exclude=__pycache__ \
		Makefile README.md .ci .clang-format .clang-tidy .gitignore .mypy.ini .ruff.toml \
		man src tests

# dpkg-shlibdeps works out the libraries, and insists on a debian/control to do it.
STAGE := .build/deb
deb: bin/weir
	$(RM) -r $(STAGE)
	$(MAKE) install PREFIX=/usr DESTDIR=$(STAGE)/root
	strip $(STAGE)/root/usr/bin/weir
	gzip -9n $(STAGE)/root/usr/share/man/*/*
	install -d $(STAGE)/root/DEBIAN $(STAGE)/debian
	touch $(STAGE)/debian/control
	cd $(STAGE) && libraries=$$(dpkg-shlibdeps -O root/usr/bin/weir) && printf '%s\n' \
		'Package: weir' 'Version: $(VERSION)' "Architecture: $$(dpkg --print-architecture)" \
		'Maintainer: $(MAINTAINER)' "Installed-Size: $$(du -sk root/usr | cut -f1)" \
		"Depends: $${libraries#*=}, liblzma5, libbz2-1.0, liblz4-1, libsnappy1v5, $(ROCKSDB_PACKAGE), tzdata" \
		'Recommends: libbrotli1, librdkafka1, libcurl4, libmaxminddb0' \
		'Section: utils' 'Priority: optional' \
		'Description: windows, joins and state over logs and event streams' \
		' weir brings the model of Spark Structured Streaming to a Unix filter: event' \
		' time, watermarks, and checkpoints that count every line exactly once.' \
		>root/DEBIAN/control
	dpkg-deb --root-owner-group --build $(STAGE)/root .build

-include $(OBJECTS:.o=.d) $(UNITS:=.d) $(TOOLS:=.d) $(FUZZERS:=.d)
