.PHONY: install uninstall

BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
HEADERS := $(sort $(wildcard include/polyad/*))
VERSION = $(shell sed -n 's/.*return "\([0-9.]*\)".*/\1/p' src/core/version.cpp)
staged = $(call quote,$(DESTDIR)$(1))

install: all ## Install the program, the library, its headers and polyad.pc under PREFIX
	install -d $(call staged,$(BINDIR)) $(call staged,$(LIBDIR)/pkgconfig) $(call staged,$(INCLUDEDIR)/polyad)
	install -m 755 $(PROGRAM) $(call staged,$(BINDIR))
	install -m 644 $(LIBRARY) $(call staged,$(LIBDIR))
	install -m 644 $(HEADERS) $(call staged,$(INCLUDEDIR)/polyad)
	@printf '%s\n' $(call quote,libdir=$(LIBDIR)) $(call quote,includedir=$(INCLUDEDIR)) '' \
	  'Name: Polyad' \
	  'Description: Tensors, autodiff, multilinear VAEs and Gaussian mixtures' \
	  'Version: $(VERSION)' \
	  'Cflags: -I$${includedir}' \
	  $(call quote,Libs: -L$${libdir} -lpolyad $(strip $(LIBS))) \
	  > $(call staged,$(LIBDIR)/pkgconfig/polyad.pc)
	@chmod 644 $(call staged,$(LIBDIR)/pkgconfig/polyad.pc)

uninstall: ## Remove what `make install` put there
	rm -f $(call staged,$(BINDIR)/polyad) $(call staged,$(LIBDIR)/libpolyad.a) \
	  $(call staged,$(LIBDIR)/pkgconfig/polyad.pc) \
	  $(foreach header,$(HEADERS:include/%=%),$(call staged,$(INCLUDEDIR)/$(header)))
	@rmdir $(call staged,$(INCLUDEDIR)/polyad) 2>/dev/null || true
