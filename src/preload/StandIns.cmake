# Writes the assembly of a stand-in for one of NVIDIA's libraries: a function of each name that
# Heddle has, for the shim to patch as it would the real one. Takes NM, RUNTIME, PATTERN and OUTPUT.
execute_process(COMMAND ${NM} ${RUNTIME} OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " row_${PATTERN}[A-Za-z0-9_]*" names "${symbols}")
list(TRANSFORM names REPLACE " row_(.*)" ".globl \\1\n.type \\1, @function\n\\1: .fill 8, 2, 0x0b0f\n.size \\1, 16")
list(JOIN names "\n" text)
file(WRITE ${OUTPUT} ".text\n.balign 16\n${text}\n.section .note.GNU-stack, \"\", @progbits\n")
