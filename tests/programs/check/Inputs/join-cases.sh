#!/bin/bash
# Prints one program that holds every case, faulty and fixed, since nvcc is slow to start.
# It runs the case that its argument names: "grid-rounds-down" or "grid-rounds-down-fixed".
printf '#include <%s>\n' cmath cstdio cstring cuda/atomic thread vector
for suffix in "" -fixed; do
    for file in "$@"; do
        name=$(basename "$file" .cu)$suffix
        printf 'namespace %s {\n#include "%s"\n}\n' "${name//-/_}" "$file"
        calls+="if (!strcmp(arguments[1], \"$name\")) return ${name//-/_}::main();"$'\n'
    done
    printf '#undef FIXED\n#define FIXED\n'
done
printf 'int main(int, char **arguments) {\n%sreturn 3;\n}\n' "$calls"
