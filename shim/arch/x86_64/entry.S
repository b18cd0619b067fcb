/* The ways into and out of the shim. frame.c knows the labels: a signal may arrive at any instruction here. */
#include "runtime/arch/x86_64/cpu.h"
#include "runtime/arch/x86_64/macros.inc"
#include "shim/arch/x86_64/frame.h"

#include <sys/syscall.h>

#define DEPTH (RED_ZONE + FRAME_BYTES)

	.set offset, 0
	.irp field, r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip, flags
	.set at_\field, offset
	.set offset, offset + 8
	.endr

/* It unwinds like a signal frame, straight into the patched function, whose own rules then apply. The flags are
 * not kept: compilers take them to be lost at a system call, and only compiled code is patched. */
function syscall_entry
	.cfi_signal_frame
	.cfi_def_cfa rsp, 0
	.cfi_register rip, rcx
	lea -DEPTH(%rsp), %rsp
	.cfi_def_cfa_offset DEPTH
	.irp register, r8, r9, r10, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax
	mov %\register, at_\register(%rsp)
	.endr
	mov %rcx, at_rip(%rsp)
	.cfi_offset rip, at_rip - DEPTH
	.cfi_offset rbx, at_rbx - DEPTH
	lea DEPTH(%rsp), %r11
	mov %r11, at_rsp(%rsp)
	cmpb $0, is_green(%rip)
	je .Ldormant
	mov %gs:CARRIER_TASK_OFFSET, %r11
	mov %rsp, THREAD_FRAME_OFFSET(%r11)
	movb $1, %gs:CARRIER_INSIDE_OFFSET
label entry_done
	mov %rsp, %rbx
	.cfi_remember_state
	.cfi_def_cfa_register rbx
	mov %rsp, %rdi
	and $-16, %rsp
	call dispatch_patched
	mov %rbx, %rsp
	.cfi_restore_state
.Lreturn:
	cmpb $0, is_green(%rip)
	je .Lrestore
label exit_begin
	movb $0, %gs:CARRIER_INSIDE_OFFSET
	mov %gs:CARRIER_TASK_OFFSET, %r11
	cmpl $0, TASK_ATTENTION_OFFSET(%r11)
	jne exit_attend
.Lrestore:
	.irp register, r8, r9, r10, rdi, rsi, rbx, rdx, rax
	mov at_\register(%rsp), %\register
	.endr
	mov at_rip(%rsp), %rcx
	lea DEPTH(%rsp), %rsp
	.cfi_remember_state
	.cfi_def_cfa_offset 0
label exit_jump
	jmp *%rcx
	.cfi_restore_state
label exit_attend
	movb $1, %gs:CARRIER_INSIDE_OFFSET
label exit_attend_inside
	mov %rsp, %rbx
	.cfi_remember_state
	.cfi_def_cfa_register rbx
	mov %rsp, %rdi
	and $-16, %rsp
	call dispatch_attend
	.cfi_restore_state
.Ldormant:
	mov %rsp, %rbx
	.cfi_remember_state
	.cfi_def_cfa_register rbx
	mov %rsp, %rdi
	and $-16, %rsp
	call dispatch_dormant
	mov %rbx, %rsp
	.cfi_restore_state
	jmp .Lreturn
end syscall_entry

function frame_return
	.cfi_undefined rip
	mov %rdi, %rsp
	.irp register, r12, r13, r14, r15, rbp
	mov at_\register(%rsp), %\register
	.endr
	jmp .Lreturn
end frame_return

function enter_shim
	mov %rdi, %rax
	mov %rsi, %rdi
	lea 1f(%rip), %rcx
	jmp enter_shim_call
	/* A call that restarts comes back to here, two bytes before the resume address. */
	jmp 2f
1:	ret
2:	lea 1b(%rip), %rcx
enter_shim_call:
	jmp syscall_entry
end enter_shim

function leave_shim
	.cfi_undefined rip
	movb $0, %gs:CARRIER_INSIDE_OFFSET
	mov %gs:CARRIER_TASK_OFFSET, %rax
	cmpl $0, TASK_ATTENTION_OFFSET(%rax)
	jne leave_again
	/* Only iretq loads the flags, the stack pointer and the program counter in one step. */
label frame_resume
	mov %ss, %eax
	push %rax
	push at_rsp(%rdi)
	push at_flags(%rdi)
	mov %cs, %eax
	push %rax
	push at_rip(%rdi)
	.irp register, r8, r9, r10, r11, r12, r13, r14, r15, rsi, rbp, rbx, rdx, rax, rcx, rdi
	mov at_\register(%rdi), %\register
	.endr
	iretq
label leave_again
	movb $1, %gs:CARRIER_INSIDE_OFFSET
label leave_done
	cld
	and $-16, %rsp
	call signal_leave
end leave_shim

function call_on_stack
	.cfi_undefined rip
	mov %rsi, %rsp
	call *%rdi
end call_on_stack

function kernel_sigreturn
	.cfi_undefined rip
	mov %rdi, %rsp
	jmp kernel_restorer
end kernel_sigreturn

/* With no unwind rules, and with these very bytes, so that debuggers know it for the end of a signal handler. */
	nop
label kernel_restorer
	.type kernel_restorer, @function
	mov $SYS_rt_sigreturn, %rax
	syscall
	.size kernel_restorer, . - kernel_restorer

	.macro load_arguments from
	mov 0(\from), %rdi
	mov 8(\from), %rsi
	mov 16(\from), %rdx
	mov 24(\from), %r10
	mov 32(\from), %r8
	mov 40(\from), %r9
	.endm

/* rcx is 0 until the `syscall` has run once, which tells a call that the kernel has rewound from one that never
 * began. */
function interruptible_syscall
	mov %rdi, %rax
	mov %rsi, %rcx
	mov %rdx, %r11
	load_arguments %rcx
	xor %ecx, %ecx
label interruptible_begin
	cmpl $0, (%r11)
	jne 1f
	syscall
label interruptible_end
	ret
1:	mov $-513, %rax
	ret
end interruptible_syscall

	.set plan_arguments, 8
	.set plan_child, 56
	.set plan_context, 64
	.set plan_stack, 72
	.set plan_keep, 80
	.set plan_keep_until, 88

/* Everything that the parent needs afterwards is in registers, as a vfork child may have trampled the stack. */
function clone_by_plan
	.irp register, rbx, rbp, r12, r13, r14, r15
	push %\register
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset \register, 0
	.endr
	mov %rdi, %r11
	mov plan_child(%r11), %r12
	mov plan_context(%r11), %r13
	mov plan_stack(%r11), %r14
	test %r14, %r14
	cmovz %rsp, %r14
	mov plan_keep(%r11), %rbx
	xor %ebp, %ebp
	test %rbx, %rbx
	jz 1f
	mov plan_keep_until(%r11), %rbp
	sub %rsp, %rbp
1:	mov %rsp, %rsi
	mov %rbx, %rdi
	mov %rbp, %rcx
	rep movsb
	mov (%r11), %rax
	add $plan_arguments, %r11
	load_arguments %r11
	syscall
	test %rax, %rax
	jnz 2f
	test %r12, %r12
	jnz 3f
2:	mov %rbx, %rsi
	mov %rsp, %rdi
	mov %rbp, %rcx
	rep movsb
	.irp register, r15, r14, r13, r12, rbp, rbx
	pop %\register
	.cfi_adjust_cfa_offset -8
	.endr
	ret
3:	.cfi_undefined rip
	mov %r13, %rdi
	mov %rsp, %rsi
	mov %r14, %rsp
	and $-16, %rsp
	call *%r12
end clone_by_plan

/* The functions of user.h. A fault anywhere between the two labels resumes at user_fault. */
label user_begin
function user_copy
	cmp $128, %rdx
	jae 3f
1:	cmp $8, %rdx
	jb 2f
	mov (%rsi), %rax
	mov %rax, (%rdi)
	add $8, %rsi
	add $8, %rdi
	sub $8, %rdx
	jmp 1b
2:	test %rdx, %rdx
	jz 4f
	movzbl (%rsi), %eax
	mov %al, (%rdi)
	inc %rsi
	inc %rdi
	dec %rdx
	jmp 2b
3:	mov %rdx, %rcx
	rep movsb
4:	mov $1, %eax
	ret
end user_copy

function user_load32
	mov (%rsi), %eax
	mov %eax, (%rdi)
	mov $1, %eax
	ret
end user_load32

function user_store32
	mov %esi, (%rdi)
	mov $1, %eax
	ret
end user_store32

function user_compare_swap32
	mov (%rsi), %eax
	lock cmpxchg %edx, (%rdi)
	mov %eax, (%rsi)
	mov $1, %eax
	ret
end user_compare_swap32

function user_fault
	xor %eax, %eax
	ret
end user_fault

/* The compiler emits calls to these. libc's would use vector registers, which still hold the program's values. */
function memcpy
	mov %rdi, %rax
	mov %rdx, %rcx
	rep movsb
	ret
end memcpy

function memset
	mov %rdi, %r8
	mov %esi, %eax
	mov %rdx, %rcx
	rep stosb
	mov %r8, %rax
	ret
end memset

function memcmp
	xor %eax, %eax
1:	sub $1, %rdx
	jb 2f
	movzbl (%rdi), %eax
	movzbl (%rsi), %ecx
	inc %rdi
	inc %rsi
	sub %ecx, %eax
	jz 1b
2:	ret
end memcmp
