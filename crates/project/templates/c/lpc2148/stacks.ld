/* A stack for each processor mode. The ROM's flash routines own the last 32 bytes of RAM. */
__undefined_stack_top = ORIGIN(RAM) + LENGTH(RAM) - 32;
__abort_stack_top = __undefined_stack_top - 256;
__fiq_stack_top = __abort_stack_top - 256;
__irq_stack_top = __fiq_stack_top - 256;
__supervisor_stack_top = __irq_stack_top - 512;
__stack_top = __supervisor_stack_top - 256;
__stack_limit = __stack_top - 4K;
