# make deps      installs the Debian or Ubuntu packages that the other targets need
# make           builds bin/weir
# make demo      runs it on a sample log
# make test      runs every check; `make lint` runs those that only read the code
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
	utf8proc.h:libutf8proc-dev sha2.h:libmd-dev librdkafka/rdkafka.h:librdkafka-dev
BUILD_PACKAGES := gcc tzdata $(foreach pair,$(HEADERS),$(lastword $(subst :, ,$(pair))))
TEST_PACKAGES := bats clang clang-format clang-tidy dpkg-dev fish git jq kcat logrotate mandoc \
	netcat-openbsd procps python3 shellcheck sqlite3 strace time tmux xz-utils zsh zstd

# FLAVOUR=asan, tsan or fuzz builds a checked copy beside the plain one.
FLAVOUR ?= plain
BUILD := .build/$(FLAVOUR)
sanitize_asan := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
sanitize_tsan := -O1 -fsanitize=thread
sanitize_fuzz := $(sanitize_asan) -fsanitize=fuzzer-no-link

LIBRARIES := -lcsv -ljansson -lpcre2-8 -lz -lzstd -lsqlite3 -lutf8proc -lmd -lm
LANGUAGE := -std=c11 -D_GNU_SOURCE -DWEIR_VERSION='"$(VERSION)"' -Isrc -pthread
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla $(WERROR)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(sanitize_$(FLAVOUR))
LINK = $(COMPILE) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard src/*/*.c))
MAIN := $(BUILD)/src/cli/main.o
UNITS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))

# In `make deps GOAL`, the goal waits for the packages, under -j too.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))

.PHONY: all deps demo test test-spark lint fuzz bench install uninstall dist deb clean \
	programs units tools run-fuzzers language
.SECONDARY:
.DELETE_ON_ERROR:

all: bin/weir

# Building

bin/weir: $(BUILD)/weir
	install -D $< $@

$(BUILD)/weir: $(MAIN) $(BUILD)/libweir.a
	$(LINK)

$(BUILD)/libweir.a: $(filter-out $(MAIN),$(OBJECTS))
	$(RM) $@
	$(AR) qcs $@ $^

$(BUILD)/%.o: %.c | .build/headers-found
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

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
	$(APT) update
	$(APT) install -y --no-install-recommends --no-upgrade $(BUILD_PACKAGES) $(TEST_PACKAGES) \
		$$(apt-cache --names-only search '^libclang-rt-dev$$' | cut -d' ' -f1)

demo: bin/weir
	bin/weir tests/samples/access.log --window 1h -g status -a 'count(*), sum(bytes)' -o table

clean:
	$(RM) -r bin .build

# Testing

test: | $(AFTER_DEPS)
	@tests/run $(PARTS)

test-spark: | $(AFTER_DEPS)
	@tests/run spark

lint: | $(AFTER_DEPS)
	@tests/run lint

bench: bin/weir
	tests/bench/run

fuzz: | $(AFTER_DEPS)
	$(MAKE) FLAVOUR=fuzz CC=clang run-fuzzers

run-fuzzers: $(FUZZERS)
	@set -e; for fuzzer in $^; do \
		mkdir -p $$fuzzer.corpus; \
		$$fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=10 -artifact_prefix=$$fuzzer- \
			$$fuzzer.corpus tests/samples; \
	done

programs: $(BUILD)/weir units tools
units: $(UNITS)
tools: $(TOOLS)

$(UNITS) $(TOOLS) $(FUZZERS): %: %.o $(BUILD)/libweir.a
	$(LINK)
$(TOOLS): private LIBRARIES += -Wl,--as-needed -lrdkafka
$(FUZZERS): private LIBRARIES += -fsanitize=fuzzer

# The flags that clang-tidy needs, one to a line.
language:
	@printf '%s\n' $(LANGUAGE)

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
	install -Dm644 -t "$(SHARE)/doc/weir/samples" tests/samples/*

uninstall:
	$(RM) "$(DESTDIR)$(PREFIX)/bin/weir"
	$(RM) $(foreach page,$(PAGES),"$(SHARE)/$(call page_path,$(page))")
	$(RM) $(foreach s,$(SHELLS),"$(SHARE)/$(completion_$(s))")
	$(RM) -r "$(SHARE)/doc/weir"

dist:
	@mkdir -p .build
	tar -czf .build/weir-$(VERSION).tar.gz --transform 's,^,weir-$(VERSION)/,' --sort=name \
		--owner=0 --group=0 --numeric-owner --exclude=__pycache__ \
		Makefile README.md .ci .clang-format .clang-tidy .gitignore man src tests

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
		"Depends: $${libraries#*=}, tzdata" 'Recommends: librdkafka1' \
		'Section: utils' 'Priority: optional' \
		'Description: windows, joins and state over logs and event streams' \
		' weir brings the model of Spark Structured Streaming to a Unix filter: event' \
		' time, watermarks, and checkpoints that count every line exactly once.' \
		>root/DEBIAN/control
	dpkg-deb --root-owner-group --build $(STAGE)/root .build

-include $(OBJECTS:.o=.d) $(UNITS:=.d) $(TOOLS:=.d) $(FUZZERS:=.d)
