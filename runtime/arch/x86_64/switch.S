#include "runtime/arch/x86_64/macros.inc"

#include <sys/syscall.h>

/* Both stacks hold a struct context, so one set of unwind rules serves both halves. */
function context_switch
	.irp register, rbp, rbx, r12, r13, r14, r15
	push %\register
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset \register, 0
	.endr
	mov %rsp, (%rdi)
	mov %rsi, %rsp
.Lresume:
	.irp register, r15, r14, r13, r12, rbx, rbp
	pop %\register
	.cfi_adjust_cfa_offset -8
	.cfi_restore \register
	.endr
	ret
end context_switch

function context_begin
	.cfi_undefined rip
	mov %r12, %rdi
	call *%rbx
	ud2
end context_begin

function kernel_thread_start
	mov %rdx, %r10
	mov $SYS_clone, %eax
	syscall
	test %rax, %rax
	jz .Lresume
	ret
end kernel_thread_start

/* The x87 status word can be set only as part of the whole environment. */
function float_mode_load
	ldmxcsr (%rdi)
	fnstenv -32(%rsp)
	movzwl 4(%rdi), %eax
	mov %ax, -32(%rsp)
	movzbl 6(%rdi), %eax
	mov %al, -28(%rsp)
	fldenv -32(%rsp)
	ret
end float_mode_load
