#!/bin/sh
# Run by `make check-install`. It unpacks the source package in a scratch folder, builds it as a
# subfolder, installs it, packs it for Debian, and uses the results once the sources are gone.
# shellcheck disable=SC2046,SC2086 # Flags are meant to split into words.
set -eu
# shellcheck source=tools/build/check_support.sh
. tools/build/check_support.sh

source=$scratch/parent/polyad-$VERSION
prefix=$scratch/prefix
examples=$prefix/share/doc/polyad/docs/examples
model=$PWD/tests/vae/format_1.safetensors
make_there() { $MAKE --silent --no-print-directory -C "$source" BUILD=build "$@"; }
draws() { [ "$("$1" "$model" shape=ring | wc -c)" = 203 ] || fail "$1 drew no picture"; }
runs_alone() {
  expect combinations.png "$1" demo --shapes 300 --epochs 1 --out demo --quiet
  expect moments-scale "$1" reproduce
}

step "make dist"
$MAKE --silent --no-print-directory dist >/dev/null
mkdir "$scratch/parent"
# Older than the objects, so that they serve again.
tar -xzf "$BUILD/polyad-$VERSION.tar.gz" -C "$scratch/parent"
find "$source" -type f -exec touch -t 200001010000 {} +
copy_objects "$source/build"
cd "$scratch"

step "as a subfolder"
cp "$source/docs/examples/embedding.c" parent
cat >parent/Makefile <<END
include polyad-$VERSION/polyad.mk
draw: embedding.c \$(POLYAD_LIBRARY)
	\$(CC) -std=c99 -pedantic -Wall -Wextra -Werror \$(POLYAD_CFLAGS) \$< \$(POLYAD_LIBS) -o \$@
END
$MAKE --silent --no-print-directory -C parent SOURCES=its-own.c INCLUDES=-Iits-own >/dev/null
draws parent/draw
touch linked
$MAKE --silent --no-print-directory -C parent
[ -z "$(find parent/draw -newer linked)" ] || fail "the parent was linked again, with nothing changed"

step "rebuilds"
make_there all >/dev/null
make_there --question all || fail "a second make has work to do"
for option in CXXFLAGS=-DOTHER CPPFLAGS=-DOTHER LDFLAGS=-L/other; do
  ! make_there --question all $option || fail "make did not notice $option"
done

step "make install, uninstall and deb"
make_there install PREFIX="$prefix" >/dev/null
make_there install PREFIX='/opt/a b' DESTDIR="$scratch/the stage" >/dev/null
expect 'prefix=/opt/a\ b' cat 'the stage/opt/a b/lib/pkgconfig/polyad.pc'
make_there uninstall PREFIX='/opt/a b' DESTDIR="$scratch/the stage" >/dev/null
[ -z "$(find 'the stage' ! -type d)" ] || fail "make uninstall left $(find 'the stage' ! -type d)"
make_there deb >/dev/null
expect libstdc++ dpkg-deb --field "$source"/build/polyad_*.deb Depends
dpkg-deb --extract "$source"/build/polyad_*.deb unpacked
rm -rf parent

step "the programs, with the sources gone"
runs_alone "$prefix/bin/polyad"
runs_alone unpacked/usr/bin/polyad

step "pkg-config, from C and C++"
export PKG_CONFIG_PATH="$prefix/lib/pkgconfig"
$CC -std=c99 "$examples/embedding.c" $(pkg-config --cflags --libs polyad) -o draw
expect "libpolyad.so.${VERSION%%.*} => $prefix" ldd draw
draws ./draw
$CC -std=c99 "$examples/embedding.c" $(pkg-config --static --cflags --libs polyad) -static -o draw
./draw "$model" shape=ring >/dev/null || fail "a static program failed"
$CXX -std=c++20 "$examples/classifier.cpp" $(pkg-config --cflags --libs polyad) -o classifier
./classifier >/dev/null

step "CMake, with the installation moved"
mv "$prefix" moved
mkdir project
cp moved/share/doc/polyad/docs/examples/embedding.c project
cat >project/CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.13)
project(user C)
find_package(polyad $VERSION REQUIRED)
foreach(kind polyad static)
  add_executable(\${kind} embedding.c)
  target_link_libraries(\${kind} polyad::\${kind})
endforeach()
END
cmake -S project -B project/out -DCMAKE_PREFIX_PATH="$scratch/moved" >/dev/null
MAKEFLAGS='' cmake --build project/out >/dev/null
draws project/out/polyad
draws project/out/static

step "the man page, and bash's completion"
page=moved/share/man/man1/polyad.1
[ -z "$(groff -man -ww -z -k "$page" 2>&1)" ] || fail "groff warns: $(groff -man -ww -z -k "$page" 2>&1)"
expect 'polyad gmm predict MODEL TABLE' groff -man -Tascii -P-cbou "$page"
completes() {
  bash -c 'compopt() { echo paths; }; . moved/share/bash-completion/completions/polyad
    COMP_WORDS=(polyad "$@") COMP_CWORD=$#
    _polyad polyad "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "<${COMPREPLY[*]}>"' bash "$@"
}
expect '<gmm>' completes g
expect '<train transfer>' completes vae tra
expect '<--covariance>' completes --seed 1 gmm fit table.csv --cov
expect '<cp cvae>' completes vae train --prior c
expect '<moments-scale>' completes reproduce moments-s
expect paths completes gmm fit --out ''
