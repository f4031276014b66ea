	.syntax unified
	.thumb

	.section .text.first, "ax"
	.global first
first:	.fnstart
	.cantunwind
	nop
	.fnend

	.section .setting, "a"
	.balign 16
	.fill 9, 1, 1

	.section .text.second, "ax"
	.fnstart
	.cantunwind
	nop
	.fnend

	.data
	.global variable
variable: .byte 2

	.section .table, "aw"
