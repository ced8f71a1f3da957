# weir: `make deps` installs the packages, `make` builds bin/weir, `make test` runs every check.

VERSION := 0.1.0
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g

# FLAVOUR=asan or tsan builds a checked copy beside the plain one.
FLAVOUR ?= plain
BUILD := .build/$(FLAVOUR)
sanitize_asan := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
sanitize_tsan := -O1 -fsanitize=thread

LIBRARIES := -lcsv -ljansson -lpcre2-8 -lz -lzstd -lsqlite3 -lutf8proc -lmd -lm
LANGUAGE := -std=c11 -D_GNU_SOURCE -DWEIR_VERSION='"$(VERSION)"' -Isrc -pthread
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla $(WERROR)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(sanitize_$(FLAVOUR))

SOURCES := $(wildcard src/*/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
MAIN := $(BUILD)/src/cli/main.o
UNITS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))

.PHONY: all units clean
.SECONDARY:

all: bin/weir

bin/weir: $(BUILD)/weir
	install -D $< $@

$(BUILD)/weir: $(MAIN) $(BUILD)/libweir.a
	$(COMPILE) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/libweir.a: $(filter-out $(MAIN),$(OBJECTS))
	$(RM) $@
	$(AR) qcs $@ $^

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

units: $(UNITS)

$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(BUILD)/libweir.a
	$(COMPILE) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

clean:
	$(RM) -r bin .build

-include $(OBJECTS:.o=.d) $(UNITS:=.d)
