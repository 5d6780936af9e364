# Finds the libraries' flags, which differ between distributions, and checks their versions.

PKG_CONFIG_MODULES = $(foreach library,$(LIBRARIES),'$(subst >=, >= ,$(library))')

# Fedora's OpenBLAS has no .pc file. Its headers are in a folder of their own, and its build for
# POSIX threads is libopenblasp.
BLAS_CFLAGS ?= $(shell $(PKG_CONFIG) --cflags openblas 2>/dev/null || echo -I/usr/include/openblas)
BLAS_LIBS ?= $(or $(shell $(PKG_CONFIG) --libs openblas 2>/dev/null), \
                  -lopenblas$(if $(filter /%,$(shell $(CC) -print-file-name=libopenblasp.so)),p))

# musl has fts in a library of its own.
MUSL ?= $(findstring musl,$(shell $(CC) -dumpmachine))

INCLUDE_FOLDERS = $(filter -I%,$(shell $(PKG_CONFIG) --cflags $(PKG_CONFIG_MODULES)) $(BLAS_CFLAGS))
FIND_FLAGS = $(INCLUDE_FOLDERS:-I%=-isystem %) -DNCURSES_WIDECHAR=1 \
             $(if $(MUSL),-include engine/base/musl.h)
FIND_LINK_FLAGS = $(shell $(PKG_CONFIG) --libs $(PKG_CONFIG_MODULES)) $(BLAS_LIBS) -lcsv -lm \
                  $(if $(MUSL),-lfts)

# Each is found once, at its first use: `make run` starts before the libraries are installed.
LIBRARY_FLAGS = $(eval LIBRARY_FLAGS := $$(FIND_FLAGS))$(LIBRARY_FLAGS)
LIBRARY_LINK_FLAGS = $(eval LIBRARY_LINK_FLAGS := $$(FIND_LINK_FLAGS))$(LIBRARY_LINK_FLAGS)

$(BUILD)/libraries-found: Makefile .ci/libraries.mk
	@$(PKG_CONFIG) --print-errors --short-errors --exists $(PKG_CONFIG_MODULES) || { \
	    echo 'A library is missing or too old. `.ci/install build` finds what is missing.' >&2; exit 1; }
	@mkdir -p $(@D) && touch $@
