#!/bin/sh
# Usage: check [cuda|emulated]. In the bundle: runs the parity tests, times the training step beside
# PyTorch's, and times EM beside the CPU's. It installs nothing.
# shellcheck disable=SC2059,SC2086 # Formats are named, and sizes split into flags.
set -u
cd "$(dirname "$0")" || exit 1
device=${1:-cuda}
python=${PYTHON:-python3}
start=$(date +%s)
failures=
tiny='--size 8 --width 2 --latent 2 --batch 2'
scratch=$(mktemp -d) || exit 1
trap 'rm -rf "$scratch"' EXIT
# Some containers set these, which would make PyTorch's f32 products TF32.
unset NVIDIA_TF32_OVERRIDE TORCH_ALLOW_TF32_CUBLAS_OVERRIDE

if [ "$device" = cuda ]; then
  allowed_seconds=270 peer_device=cuda table_rows='10000 500000' iterations=20
  set -- '--size 32' '--size 64 --latent 64 --batch-norm' '--size 64 --width 64 --latent 128 --batch 512'
else
  allowed_seconds=1800 peer_device=cpu table_rows=3200 iterations=1
  set -- "$tiny --batch-norm"
fi

# All commands share one deadline, since on a cold disk loading cuBLAS or PyTorch may take a minute.
in_time() {
  left=$((start + allowed_seconds - $(date +%s)))
  status=124
  if [ "$left" -gt 0 ]; then
    timeout -k 5 "$left" "$@"
    status=$?
  fi
  [ "$status" != 124 ] || echo "Out of time: $*" >&2
  return "$status"
}

# Usage: figure KEY COMMAND... Prints the number under that key of the command's JSON.
figure() {
  key=$1
  shift
  number=$("$@" | sed -n "s/.*\"$key\": *\([0-9.e+-]*\).*/\1/p")
  if [ -n "$number" ]; then LC_ALL=C printf '%.3f' "$number"; else printf failed; fi
}

# Usage: print_row FORMAT TITLE FIGURE...
print_row() {
  printf "$@"
  case $* in *failed*) failures="$failures, timing $2" ;; esac
}

# PyTorch's wheels bring a cuBLAS, which serves where no toolkit is installed.
wheels=$("$python" -c 'import glob, sys
print(":".join(f for path in sys.path for f in glob.glob(path + "/nvidia/cu*/lib")))' 2>/dev/null)
with_cublas() {
  in_time env "LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${wheels:+$wheels:}/usr/local/cuda/lib64" "$@"
}
polyad() { with_cublas ./polyad "$@" --json --quiet; }

check_parity() {
  echo "== Parity of the $device device with the CPU"
  # Polyad must stay exact in spite of the override.
  with_cublas NVIDIA_TF32_OVERRIDE=1 "POLYAD_TEST_DEVICE=$device" "POLYAD_PROGRAM=$PWD/polyad" OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive \
    ./polyad-tests ${GPU_TEST_ARGUMENTS:+"$GPU_TEST_ARGUMENTS"} || failures="$failures, the parity tests"
}

time_steps() {
  echo "== Milliseconds a training step: the median of 20, each from the host's batch to an idle device"
  has_peer=yes
  in_time "$python" -c "import torch; torch.zeros(1, device='$peer_device'); print('PyTorch', torch.__version__)" \
    2>/dev/null || {
    has_peer=
    echo "$python has no PyTorch for $peer_device, so Polyad is timed alone. Set PYTHON to choose another."
  }
  row='%-55s %11s %12s %12s %13s\n'
  printf "$row" '' 'Polyad f32' 'PyTorch f32' 'Polyad TF32' 'PyTorch TF32'
  for sizes; do
    own=$(figure step_ms polyad bench step $sizes --device "$device")
    rounded=$(figure step_ms polyad bench step $sizes --device "$device" --tf32)
    exact=- fast=-
    if [ -n "$has_peer" ]; then
      exact=$(figure step_ms in_time "$python" torch_peer.py step $sizes --device $peer_device)
      fast=$(figure step_ms in_time "$python" torch_peer.py step $sizes --device $peer_device --tf32)
    fi
    print_row "$row" "$sizes" "$own" "$exact" "$rounded" "$fast"
  done
}

# Usage: em_seconds COVARIANCE DEVICE
em_seconds() {
  figure em_seconds polyad gmm fit "$scratch/rows.npy" -k 8 --covariance "$1" --method em --iterations $iterations \
    --tolerance 0 --device "$2" --out "$scratch/fit.safetensors"
}

time_mixtures() {
  echo "== Seconds of EM, with the upload (components: 8, columns: 32, iterations: $iterations)"
  awk 'BEGIN { for (i = 1; i <= 6400; ++i) printf "%d%s", 1000 * rand(), i % 32 ? "," : "\n" }' >"$scratch/seed.csv"
  polyad gmm fit "$scratch/seed.csv" -k 8 --covariance diag --method em --out "$scratch/source.safetensors" >/dev/null
  row='%-55s %9s %13s\n'
  printf "$row" '' "$device" "$(nproc) CPUs"
  for rows in $table_rows; do
    polyad gmm sample "$scratch/source.safetensors" --count $rows --out "$scratch/rows.npy" >/dev/null
    for covariance in diag full; do
      print_row "$row" "$rows rows, $covariance" "$(em_seconds $covariance "$device")" "$(em_seconds $covariance cpu)"
    done
  done
}

cat version
! command -v nvidia-smi >/dev/null || nvidia-smi --query-gpu=name,driver_version,memory.total --format=csv,noheader
polyad bench step $tiny --steps 1 --device "$device" >"$scratch/first" || {
  cat "$scratch/first" >&2
  echo "FAILED: a first step on the $device device" >&2
  exit 1
}
check_parity
time_steps "$@"
time_mixtures

seconds=$(($(date +%s) - start))
[ -z "$failures" ] || {
  echo "FAILED after $seconds s:${failures#,}" >&2
  exit 1
}
echo "Passed on the $device device, in $seconds s."
