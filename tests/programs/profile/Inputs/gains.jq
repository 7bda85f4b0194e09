# Sets the profile of bench/model/corpus/advice.cu beside its recorded times.
($timings | split("\n") | map(split("\t") | select(.[0] == "advice"))) as $rows
| [.launches[] | . as $launch
    | ($rows[] | select(.[1:4] == [$launch.symbol, ($launch.grid, $launch.block | map(tostring) | join(","))])) as $row
    | . + {measured_us: ($row[4] | tonumber)}] as $launches
# A kind, and the launches before and after following it.
| [["uncoalesced", 0, 1], ["uncoalesced", 2, 3], ["bank-conflict", 4, 5], ["atomic-collision", 6, 7],
   ["constant-conflict", 8, 9], ["divergence", 10, 11], ["uneven-barrier", 12, 13],
   ["local-memory", 14, 15], ["small-grid", 18, 19], ["small-block", 20, 21], ["partial-warp", 22, 23],
   ["tail", 24, 25], ["low-occupancy", 28, 29], ["narrow-access", 30, 31], ["store-in-loop", 34, 35],
   ["reread", 36, 37], ["more-outputs", 37, 38], ["spills", 39, 40]]
| {pairs: map(. as [$kind, $before, $after]
      | {kind: $kind,
         promised: ([$launches[$before].advice[] | select(.kind == $kind).gain] | max // 0),
         measured: ($launches[$before].measured_us / $launches[$after].measured_us)}),
   errors: ($launches | map(.estimated_us / .measured_us | log | fabs))}
