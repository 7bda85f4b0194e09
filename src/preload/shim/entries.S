// The exported functions, for x86-64. Each jumps to Heddle's own, leaving arguments and stack alone.
#include "preload/shim/entries.h"

.macro entry name
    .data
1:  .quad 0
    .asciz "\name"
    .org 1b + ENTRY_BYTES
    .text
    .globl \name
    .type \name, @function
\name:
    lea 1b(%rip), %r11
    jmp dispatch
    .size \name, . - \name
    .balign ENTRY_CODE_BYTES
.endm

    .globl entries, entries_end, entry_code
    .hidden entries, entries_end, entry_code

    .data
    .balign 8
entries:
    .text
    .balign ENTRY_CODE_BYTES
entry_code:
    .cfi_startproc
#include "names.inc"
    .data
entries_end:

    .text
#define SAVED_BYTES (8 * 16 + 6 * 8 + 8)
.macro each_argument move
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    \move movaps, %xmm\n, 16 * \n
    .endr
    .set offset, 8 * 16
    .irp register, rdi, rsi, rdx, rcx, r8, r9
    \move mov, %\register, offset
    .set offset, offset + 8
    .endr
.endm
.macro save instruction, register, offset:vararg
    \instruction \register, \offset(%rsp)
.endm
.macro restore instruction, register, offset:vararg
    \instruction \offset(%rsp), \register
.endm

// %r11 is the entry.
dispatch:
    mov (%r11), %rax
    test %rax, %rax
    jz 2f
    jmp *%rax
2:  sub $SAVED_BYTES, %rsp
    .cfi_adjust_cfa_offset SAVED_BYTES
    each_argument save
    mov %r11, %rdi
    mov SAVED_BYTES(%rsp), %rsi
    call shim_resolve
    each_argument restore
    add $SAVED_BYTES, %rsp
    .cfi_adjust_cfa_offset -SAVED_BYTES
    jmp *%rax
    .cfi_endproc

// A function of a library is made to begin with a call to this. Dropping that call's return address
// leaves the stack as the function found it.
    .globl entry_patched
    .hidden entry_patched
entry_patched:
    pop %r11
    .cfi_startproc
    sub $SAVED_BYTES, %rsp
    .cfi_adjust_cfa_offset SAVED_BYTES
    each_argument save
    mov %r11, %rdi
    call shim_resolve_patched
    each_argument restore
    add $SAVED_BYTES, %rsp
    .cfi_adjust_cfa_offset -SAVED_BYTES
    jmp *%rax
    .cfi_endproc

    .section .note.GNU-stack, "", @progbits
