# LLVM is C++ inside.
set_target_properties(test_jit_compute PROPERTIES LINKER_LANGUAGE CXX)
