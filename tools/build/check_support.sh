# shellcheck shell=sh
# What the check_*.sh scripts share. They run in the repository's root.

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

step() { echo "  check   $1"; }

fail() {
  echo "FAILED: $1" >&2
  exit 1
}

# Usage: expect TEXT COMMAND...
expect() {
  wanted=$1
  shift
  output=$("$@" 2>&1) || fail "$* gave: $output"
  case $output in
    *"$wanted"*) ;;
    *) fail "$* did not print '$wanted', but: $output" ;;
  esac
}

# Usage: copy_objects FOLDER. A build there then compiles only what differs from this one.
copy_objects() {
  rm -rf "$1"
  mkdir -p "$1"
  for part in src tools tests pch options recipes.o; do
    [ ! -e "$BUILD/$part" ] || cp -Rp "$BUILD/$part" "$1"
  done
}

# Usage: same_pixels FILE FILE COUNT. Their last COUNT bytes may differ by rounding alone.
same_pixels() {
  for file in "$1" "$2"; do tail -c "$3" "$file" | od -An -v -tu1 -w1 >"$file.levels"; done
  paste "$1.levels" "$2.levels" | awk -v count="$3" '
    $1 != $2 { ++different }
    NF != 2 || $1 - $2 > 1 || $2 - $1 > 1 { far = 1 }
    END {
      printf "  %d of %d values differ, %s.\n", different, NR, far ? "some by much" : "none by more than 1"
      exit far || NR != count || different > 2 + count / 1000
    }' || fail "$1 and $2 show different pictures"
}
