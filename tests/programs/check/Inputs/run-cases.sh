#!/bin/bash
# run-cases.sh PROGRAM CASE...: a case's first line names its kind, and "// FAULT" marks its line.
# The faulty form must give that one error, for any number of workers; the fixed form nothing.
set -euo pipefail
program=$1
shift
for file in "$@"; do
    name=$(basename "$file" .cu)
    kind=$(sed -n '1s|// expect: ||p' "$file")
    echo "$name"
    [ "$(heddle check --gpus 2 --json "$program.json" "$program" "$name-fixed")" = ok ]
    jq -e '.findings == []' "$program.json"
    [ "$kind" = clean ] && continue
    faults=$(grep -n "// FAULT" "$file" | cut -d: -f1 | paste -sd,)
    for threads in 1 3; do
        exits 1 heddle check --gpus 2 --errors "$kind" --threads $threads \
            --json "$program.$threads.json" "$program" "$name"
    done
    jq -e --arg kind "$kind" --argjson faults "[$faults]" '.findings | length == 1 and .[0].kind == $kind
        and any(.[0].locations[:2][]; .line | IN($faults[]))' "$program.1.json"
    diff "$program.1.json" "$program.3.json"
done
