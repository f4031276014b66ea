	.syntax unified
	.thumb

	.macro function name, section
	.section \section, "ax"
	.global \name
	.type \name, %function
\name:
	.endm

	function start, .text.1
	bl far_away
	function tight, .text.2
	beq.w edge
	function loose, .text.3
	.space 128
	beq.w near
	.space 0x100000 - 134
	function edge, .text.4
	bx lr
	function near, .moved
	bx lr
	function far_away, .ram
	bx lr
