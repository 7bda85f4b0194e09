# Prints each figure of a profile that differs from the table $hardware, then how many kernels it saw.
# Wavefronts carry up to 1% of noise on hardware, which also never shows fewer than 16 registers.
def figure($name):
  if $name == "registers" then [.registers, 16] | max
  elif $name == "occupancy_percent" then .occupancy * 10000 | round / 100
  elif $name == "waves" then .waves * 100 | round / 100
  else ($name | split("_")) as $words | .[$words[0] + "_" + $words[1]][$words[2]] end;

($hardware | rtrimstr("\n") | split("\n") | map(split("\t"))) as $table
| INDEX(.launches[]; .kernel) as $launches
| ($table[1:][] as $row
   | range(1; $row | length) as $column
   | $table[0][$column] as $name
   | ($row[$column] | tonumber) as $expected
   | ($launches[$row[0]] | figure($name)) as $counted
   | (if $name | endswith("wavefronts") then $expected / 100 else 0 end) as $slack
   | select($counted < $expected - $slack or $counted > $expected + $slack)
   | "\($row[0]) \($name): \($counted), hardware \($expected)"),
  "compared \($table | length - 1) kernels"
