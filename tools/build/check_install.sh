#!/bin/sh
# Installs into a scratch folder, builds the example program from the pkg-config file alone, runs it and
# the installed polyad there, and checks that uninstalling leaves no file behind.
set -eu

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
make --silent install PREFIX="$scratch/prefix"

cp docs/examples/classifier.cpp "$scratch/user.cpp"
(
  cd "$scratch"
  flags=$(PKG_CONFIG_PATH=prefix/lib/pkgconfig pkg-config --cflags --libs polyad)
  # shellcheck disable=SC2086 # The flags are meant to split into words.
  ${CXX:-g++} -std=c++20 user.cpp $flags -o user
  ./user
  prefix/bin/polyad reproduce >/dev/null
)

make --silent uninstall PREFIX="$scratch/prefix"
if find "$scratch/prefix" -type f | grep .; then
  echo "make uninstall left those files behind"
  exit 1
fi
