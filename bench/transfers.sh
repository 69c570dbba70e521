#!/bin/sh
# The cost of the host checks on a workload of transfers and maps: the best of five runs, beside a bare one.
# Usage: bench/transfers.sh [CLGDB]
set -eu
here=$(dirname "$0")
clgdb=${1:-$here/../target/release/clgdb}
program=$(mktemp)
trap 'rm -f "$program"' EXIT
cc -O2 -o "$program" "$here/transfers.c" -lOpenCL

for workload in "write 64 40000" "write 1024 8000" "write 65536 60" "map 64 40000" "map 1024 8000" "map 65536 60"; do
    for _ in 1 2 3 4 5; do
        # shellcheck disable=SC2086
        echo "$("$program" $workload | head -1) $("$clgdb" run --check host -- "$program" $workload 2>/dev/null | head -1)"
    done | awk -v name="$workload" '
        NR == 1 || $1 < bare { bare = $1 }
        NR == 1 || $2 < checked { checked = $2 }
        END { printf "%-16s bare %.3f s  checked %.3f s  %+.1f%%\n", name, bare, checked, 100 * (checked / bare - 1) }'
done
