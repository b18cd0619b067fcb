/* Macros for assembly sources. */

	.macro function name
	.globl \name
	.hidden \name
	.type \name, @function
	.p2align 4
\name:	.cfi_startproc
	.endm

	.macro end name
	.cfi_endproc
	.size \name, . - \name
	.endm

	.macro label name
	.globl \name
	.hidden \name
\name:
	.endm

	.section .note.GNU-stack, "", @progbits
	.text
