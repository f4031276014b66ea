	.section .text.first, "ax"
	.balign 16
	.global first
first:	nop

	.section .text.second, "ax"
	.balign 16
	.global second
second:	nop
