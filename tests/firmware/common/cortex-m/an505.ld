/* The MPS2 board with a Cortex-M33, at its secure addresses. */
MEMORY
{
  FLASH (rx) : ORIGIN = 0x10000000, LENGTH = 4M
  RAM (rwx)  : ORIGIN = 0x38000000, LENGTH = 2M
}
INCLUDE sections.ld
