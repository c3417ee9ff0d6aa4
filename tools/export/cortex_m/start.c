// Starts a program on qemu's MPS2 boards. newlib's semihosting then gives it the host's files.
#include <stdint.h>

void _start(void);
void reset(void);

void reset(void) {
#ifdef __ARM_FP
  *(volatile uint32_t*)0xE000ED88 |= 0xFU << 20;  // The FPU is off until CPACR allows it.
  __asm__ volatile("dsb; isb");
#endif
  _start();
}

// The first stack pointer, and where to begin. The linker puts these at address 0.
__attribute__((section(".vectors"), used)) static const struct {
  uintptr_t stack;
  void (*begin)(void);
} vectors = {0x20100000, reset};
