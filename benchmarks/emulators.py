"""Run a piece of C on an emulated chip: a Cortex-M0 or M4F in QEMU, or an Uno in simavr.

Debian has them as gcc-arm-none-eabi, libnewlib-arm-none-eabi, qemu-system-arm, gcc-avr, avr-libc
and simavr. The C defines `work()`, and may call `report(number)`, `start()` and `elapsed()`.
"""

import re
import subprocess
from pathlib import Path
from typing import NamedTuple

STRICT = ["-Wall", "-Wextra", "-Werror"]
_MEMORY = """
MEMORY { flash : ORIGIN = 0, LENGTH = 4M  ram : ORIGIN = 0x20000000, LENGTH = 256K }
SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text* .rodata*) } > flash
    .data : { *(.data* .bss*) } > ram
}
"""
_HEX = """
static void report(long number) {
    for (int shift = 28; shift >= 0; shift -= 4) {
        const int digit = (int)(number >> shift & 15);
        put((char)(digit + (digit < 10 ? '0' : 'a' - 10)));
    }
    put('\\n');
}
"""
# QEMU's clock advances a nanosecond with each instruction, and SysTick counts it.
_CORTEX = """
static void host(int call, const void *argument) {
    register int r0 __asm__("r0") = call;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}
static void put(char c) { host(3, &c); }
#define TICKS ((volatile long *)0xe000e010)
static long began;
static inline void start(void) { began = TICKS[2]; }
static inline long elapsed(void) { return ((began - TICKS[2]) & 0xffffff) * TWO_TICKS >> 1; }
static __attribute__((noinline)) void work(void); /* It may use floats, which start off. */
void reset(void) {
#ifdef __ARM_FP
    *(volatile long *)0xe000ed88 = 15 << 20;
#endif
    TICKS[1] = 0xffffff, TICKS[2] = 0, TICKS[0] = 5;
    while (!TICKS[2]) continue;
    work();
    host(0x18, (void *)0x20026);
}
__attribute__((section(".vectors"))) void *const vectors[] = {(void *)0x20040000, (void *)reset};
"""
_AVR = """
#include <avr/interrupt.h>
#include <avr/sleep.h>
static void put(char c) {
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = c;
}
static inline void start(void) { TCNT1 = 0; }
static inline long elapsed(void) { return TCNT1 * 64L; }
static void work(void);
int main(void) {
    UCSR0B = 1 << TXEN0, TCCR1B = 3;
    work();
    cli();
    sleep_mode();
}
"""
_QEMU = "qemu-system-arm -nographic -nic none -semihosting -icount shift=0 -kernel work.elf -M"
_LINK = "-mthumb -nostdlib -T memory.ld -e reset -Wl,--gc-sections"


class Chip(NamedTuple):
    tools: str
    flags: str
    opening: str
    emulator: str


CHIPS = {
    # The micro:bit, with more memory so that the peers and the test rows fit.
    "M0": Chip(
        "arm-none-eabi",
        f"-mcpu=cortex-m0 -DTWO_TICKS=125 {_LINK}",
        _CORTEX,
        f"{_QEMU} microbit -global nrf51-soc.flash-size=4194304 -global nrf51-soc.sram-size=262144",
    ),
    "M4F": Chip(
        "arm-none-eabi",
        f"-mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard -DTWO_TICKS=80 {_LINK}",
        _CORTEX,
        f"{_QEMU} mps2-an386",
    ),
    "Uno": Chip("avr", "-mmcu=atmega328p", _AVR, "simavr -m atmega328p -f 16000000 work.elf"),
}


class Ran(NamedTuple):
    numbers: list[int]  # `elapsed` counts instructions on a Cortex-M, and cycles on the Uno.
    flash: int
    ram: int  # Without the stack.


def run_on(name: str, source: str, folder: Path, *flags: str) -> Ran:
    """On a Cortex-M no library is linked unless the flags name it."""
    chip = CHIPS[name]
    (folder / "memory.ld").write_text(_MEMORY)
    (folder / "work.c").write_text(chip.opening + _HEX + source)
    compiler = [f"{chip.tools}-gcc", "-Os", "-ffunction-sections", "-fdata-sections"]
    command = [*compiler, *chip.flags.split(), "work.c", *flags, "-o", "work.elf"]
    subprocess.run(command, cwd=folder, check=True)
    sizes = subprocess.check_output([f"{chip.tools}-size", "work.elf"], cwd=folder)
    text, data, zeros = map(int, sizes.split()[6:9])
    said = subprocess.run(
        chip.emulator.split(), cwd=folder, input="", text=True, capture_output=True, timeout=600
    )
    words = re.findall(r"[0-9a-f]{8}(?=\.?$)", said.stdout + said.stderr, re.MULTILINE)
    numbers = [int.from_bytes(bytes.fromhex(word), signed=True) for word in words]
    return Ran(numbers, text + data, data + zeros)
