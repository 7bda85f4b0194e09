# Writes the PTX of a kernel that reaches a trap through 30,000 functions, each calling the next.
BEGIN {
    print ".version 8.0\n.target sm_90\n.address_size 64"
    print ".func f0() { trap; }"
    for (i = 1; i <= 30000; i++) printf ".func f%d() { call.uni f%d, (); ret; }\n", i, i - 1
    print ".visible .entry chain() { call.uni f30000, (); ret; }"
}
