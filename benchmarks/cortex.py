"""The size of a network's C export on a Cortex-M4F."""

import subprocess
import tempfile
from pathlib import Path

import skerry

CORTEX = "-mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard -Os -ffreestanding"
FIRMWARE = """#include "net.h"
skerry_state state;
void step(const float *inputs, float *outputs) { skerry_step(&state, inputs, outputs); }
"""


def flash_and_ram(network: skerry.Network) -> tuple[int, int]:
    """In bytes."""
    with tempfile.TemporaryDirectory() as folder:
        skerry.export(network, Path(folder, "net.h"))
        Path(folder, "net.c").write_text(FIRMWARE)
        command = f"arm-none-eabi-gcc {CORTEX} -c net.c && arm-none-eabi-size net.o"
        flash, _, ram = subprocess.check_output(command, shell=True, cwd=folder).split()[6:9]
    return int(flash), int(ram)
