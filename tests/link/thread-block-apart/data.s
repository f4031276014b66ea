	.section .tdata, "awT"
	.word 1
	.data
	.word 2
	.section .tbss, "awT", %nobits
	.zero 4
