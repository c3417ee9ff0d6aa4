#!/bin/sh
# Usage: install.sh install|uninstall
# One list of files serves both. The Makefile passes the folders in the environment.
# shellcheck disable=SC2153,SC2016 # Upper-case names are those; ${...} in quotes is for other tools.
set -eu
umask 022
action=$1

# `PREFIX=~/.local` reaches make unexpanded from some shells, and pkg-config needs whole paths.
absolute() {
  case $1 in
    '' | /*) echo "$1" ;;
    \~ | \~/*) echo "$HOME${1#\~}" ;;
    *) echo "$PWD/$1" ;;
  esac
}
stage=$(absolute "$DESTDIR")
prefix=$(absolute "$PREFIX")
lib=$(absolute "$LIBDIR")
include=$(absolute "$INCLUDEDIR")
data=$(absolute "$DATADIR")

# Usage: place MODE FILE TARGET. A running program keeps its old file, as that is unlinked first.
place() {
  rm -f "$stage$3"
  [ "$action" = install ] || return 0
  mkdir -p "$(dirname "$stage$3")"
  install -m "$1" "$2" "$stage$3"
}

link() {
  rm -f "$stage$2"
  [ "$action" = uninstall ] || ln -s "$1" "$stage$2"
}

# Usage: write COMMAND TARGET
write() {
  rm -f "$stage$2"
  [ "$action" = install ] || return 0
  mkdir -p "$(dirname "$stage$2")"
  $1 >"$stage$2"
}

is_searched_by_loader() {
  case $lib in
    # Debian lists this one, and Fedora does not.
    /usr/local/lib) grep -qsx "$lib" /etc/ld.so.conf /etc/ld.so.conf.d/*.conf ;;
    /usr/lib | /usr/lib64 | /usr/lib/*-linux-* | /lib | /lib64) ;;
    *) return 1 ;;
  esac
}

pkg_config_file() {
  escaped() { echo "$1" | sed 's/[ #]/\\&/g'; }
  relative() {
    case $1 in
      "$prefix"/*) escaped "\${prefix}${1#"$prefix"}" ;;
      *) escaped "$1" ;;
    esac
  }
  run_path=' -Wl,-rpath,${libdir}'
  ! is_searched_by_loader || run_path=
  cat <<END
prefix=$(escaped "$prefix")
libdir=$(relative "$lib")
includedir=$(relative "$include")

Name: Polyad
Description: Tensors, autodiff, multilinear VAEs and Gaussian mixtures
Version: $VERSION
Cflags: -I\${includedir}
Libs: -L\${libdir}$run_path -lpolyad
Libs.private: $STATIC_RUNTIME_LIBS
END
}

cmake_file() {
  printf 'set(_polyad_%s "%s")\n' libdir "$lib" includedir "$include" version "$VERSION" \
    soname "$SONAME" runtime "$RUNTIME_LIBS"
  cat tools/build/polyad-config.cmake
}

cmake_version_file() {
  echo "set(PACKAGE_VERSION $VERSION)"
  cat tools/build/polyad-config-version.cmake
}

place 755 "$BUILD/polyad" "$(absolute "$BINDIR")/polyad"
place 644 "$BUILD/libpolyad.a" "$lib/libpolyad.a"
place 644 "$BUILD/libpolyad.so.$VERSION" "$lib/libpolyad.so.$VERSION"
link "libpolyad.so.$VERSION" "$lib/$SONAME"
link "$SONAME" "$lib/libpolyad.so"
for file in include/polyad/*; do place 644 "$file" "$include/${file#include/}"; done
write pkg_config_file "$lib/pkgconfig/polyad.pc"
write cmake_file "$lib/cmake/polyad/polyad-config.cmake"
write cmake_version_file "$lib/cmake/polyad/polyad-config-version.cmake"
place 644 "$BUILD/manual/polyad.1" "$(absolute "$MANDIR")/man1/polyad.1"
place 644 "$BUILD/manual/polyad.bash" "$data/bash-completion/completions/polyad"
place 644 "$BUILD/manual/polyad.zsh" "$data/zsh/site-functions/_polyad"
place 644 "$BUILD/manual/polyad.fish" "$data/fish/vendor_completions.d/polyad.fish"
for file in README.md docs/*.* docs/examples/*.*; do place 644 "$file" "$data/doc/polyad/$file"; done

if [ "$action" = uninstall ]; then
  rmdir "$stage$include/polyad" "$stage$lib/cmake/polyad" "$stage$data/doc/polyad/docs/examples" \
    "$stage$data/doc/polyad/docs" "$stage$data/doc/polyad" 2>/dev/null || true
fi
if [ -z "$stage" ] && [ "$(id -u)" = 0 ] && is_searched_by_loader; then
  PATH=$PATH:/sbin ldconfig || echo "ldconfig failed, so programs may not find $SONAME" >&2
fi
echo "  ${action}ed Polyad $VERSION in $stage$prefix"
