; Stands in for a compiled kernel. It needs each kind of relocation that LLVM makes.
target triple = "x86_64-unknown-linux-gnu"

@heddle_kernel = constant [4 x i32] [i32 11, i32 22, i32 33, i32 44]
@pointers = internal constant [2 x ptr] [ptr @heddle_kernel, ptr @floorf]

declare float @floorf(float)
declare float @llvm.fma.f32(float, float, float)

define i32 @heddle_code(i64 %which) nounwind {
  %number = uitofp i64 %which to float
  switch i64 %which, label %other [i64 0, label %table
                                   i64 1, label %call
                                   i64 2, label %pointer
                                   i64 3, label %three
                                   i64 4, label %four]
table:
  %element = load volatile i32, ptr getelementptr (i32, ptr @heddle_kernel, i64 2)
  ret i32 %element
call:
  %fused = call float @llvm.fma.f32(float %number, float 6.0, float 1.0)
  %rounded = fptoui float %fused to i32
  ret i32 %rounded
pointer:
  %function = load volatile ptr, ptr getelementptr (ptr, ptr @pointers, i64 1)
  %floor = call float %function(float 9.5)
  %whole = fptoui float %floor to i32
  ret i32 %whole
three:
  ret i32 300
four:
  ret i32 400
other:
  ret i32 -1
}
