# Looks each of tune's picks up in an exhaustive search, and gives its time against the fastest.
# Usage: jq --rawfile timings TIMINGS.tsv -f judge.jq REPORT.json

def spelled: map(tostring) | join("x");

($timings | split("\n") | map(select(test("^\\w")) | split("\t")
    | {kernel: .[0], grid: .[1], block: .[2], time: (.[3] | tonumber)})) as $all
| [.launches[] | . as $launch
    | ($all | map(select(.kernel == $launch.kernel))) as $rows
    | select($rows | length > 1)
    # A guard may let tune leave out a last block that the exhaustive search launches.
    | ($rows | map(select(.block == ($launch.best.block | spelled)))
        | map(select(.grid == ($launch.best.grid | spelled))) + . | first) as $pick
    | {kernel, shapes: (.candidates | length), pick: $pick.block,
       gain: (.original.time_us / .best.time_us), seconds: (.search_us / 1e6),
       loss: ($pick.time / ($rows | map(.time) | min))}]
| {kernels: ., worst: (map(.loss) | max), mean: (map(.loss | log) | add / length | exp)}
