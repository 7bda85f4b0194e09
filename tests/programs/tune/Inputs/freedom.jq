# For each kernel: whether its block may change, whether its number of threads along x may, and why
# no more is open to it.
.launches | sort_by(.kernel)[]
| (.candidates | map(.block) | unique | length) as $blocks
| (.candidates | map(.grid[0] * .block[0]) | unique | length) as $extents
| "\(.kernel): \(if $extents > 1 then "any" elif $blocks > 1 then "same threads" else "kept" end)"
  + (if .reason then ", \(.reason)" else "." end)
