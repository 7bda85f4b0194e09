# A kernel in SSA form with 400 small branches, one after another.
BEGIN {
    print "function 32 1 1"
    for (b = 0; b < 800; b += 2) {
        print "b" b ":" (b ? " from b" b - 2 " b" b - 1 : "")
        print "    v" b + 1 ":1 = setp.lt.u32 argument.8:32 " b ":32"
        print "    branch v" b + 1 " b" b + 1 " b" b + 2
        print "b" b + 1 ": from b" b
        print "    st.global.u32 argument.0:64 " b ":32"
        print "    jump b" b + 2
    }
    print "b800: from b798 b799\n    exit"
}
