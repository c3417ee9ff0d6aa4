#!/bin/sh
# Checks what each file includes:
# - A folder in src/ includes only itself and the folders before it in `layers`.
# - A public header belongs to the folder that implements it, and shows nothing internal or from a
#   third party.
# - The program's own code, and the headers that it takes from the other tools, use only the public API.
set -eu

layers='core ranks backend autograd ops nn optim decompose io loading mixture vae inspect capi'
public='axes:core error:core progress:core random:core require:core runtime:core shape:core version:core
  ranks:ranks tensor:autograd autograd:autograd linalg:ops ops:ops nn:nn pytorch:nn
  optim:optim decompose:decompose
  csv_writer:io files:io images:io inputs:io json:io model_file:io table:io text:io
  mixture:mixture moments:mixture vae:vae inspect:inspect polyad:capi'
status=0

grep -rnE '^ *# *include' src include | awk -v layers="$layers" -v public="$(echo "$public" | tr '\n' ' ')" '
  function fail(text) { print place ": " text; failed = 1 }
  function layer_of(path,   parts) {
    split(path, parts, "[/.]")
    return parts[1] == "polyad" ? owner[parts[2]] : parts[1]
  }
  BEGIN {
    for (i = split(layers, names, " "); i > 0; --i) depth[names[i]] = i
    for (i = split(public, names, " "); i > 0; --i) { split(names[i], pair, ":"); owner[pair[1]] = pair[2] }
  }
  {
    split($0, field, ":"); place = field[1] ":" field[2]
    split($0, piece, "[\"<>]"); included = piece[2]
    is_public = field[1] ~ /^include/
    from = layer_of(substr(field[1], index(field[1], "/") + 1))
    to = layer_of(included)
    if (!(from in depth)) fail("this file is in no layer; add it to tools/build/check_layers.sh")
    else if (included ~ /^mpi\.h/ && from != "ranks") fail("only src/ranks may know MPI")
    else if ($0 !~ /include *"/) { if (is_public && included ~ /\./ && included !~ /^std(def|int)\.h$/) fail("a public header includes " included) }
    else if (is_public && included !~ /^polyad\//) fail("a public header includes " included)
    else if (!(to in depth)) fail(included " is in no layer; give its path from src/ or include/")
    else if (depth[to] > depth[from]) fail(from " includes " included ", from the later layer " to)
  }
  END { exit failed }' || status=1

private="include *[\"<](\.\.|$(echo "$layers" | tr ' ' '|'))/|detail::"
if {
  grep -rnE "$private" tools/cli || true
  grep -rnE --include='*.hpp' "$private" tools/plot tools/export tools/experiments || true
  grep -rnE 'include *"cli/' tools/plot tools/export tools/experiments || true
} | grep .; then
  echo "These lines break the rules for tools/, which docs/architecture.md lists."
  status=1
fi
exit $status
