#!/bin/sh
# Usage: dist.sh NAME FOLDER
# Packs the sources as FOLDER/NAME.tar.gz. The same sources give the same bytes.
set -eu

archive=$2/$1.tar.gz
list=$2/$1.files
mkdir -p "$2"
if [ -e .git ]; then
  git ls-files -z >"$list"
  : "${SOURCE_DATE_EPOCH:=$(git log -1 --format=%ct)}"
else
  find .ci .clang-format .clang-tidy .gitignore Makefile README.md polyad.mk data docs include src \
    tests tools \( -name __pycache__ -o -name '*.so' \) -prune -o -type f -print0 >"$list"
  : "${SOURCE_DATE_EPOCH:=$(date -r Makefile +%s)}"
fi
LC_ALL=C sort -z -o "$list" "$list"
tar --create --file "$archive.part" --use-compress-program 'gzip -9n' --transform "s,^,$1/,S" \
  --owner=0 --group=0 --numeric-owner --mode=u+w,go=rX --mtime="@$SOURCE_DATE_EPOCH" \
  --null --files-from "$list"
rm "$list"
mv "$archive.part" "$archive"
echo "  packed $archive"
