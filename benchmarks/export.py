"""The exported C: flash and RAM on a Cortex-M4F, and time per prediction beside onnxruntime.

usage: python -m benchmarks.export        (needs cc and arm-none-eabi-gcc)
"""

import subprocess
import tempfile
import timeit
from pathlib import Path

import numpy as np
import onnxruntime

import skerry
from benchmarks.layers import dense
from skerry.tasks.ends import interface_for
from skerry_common.functions import Function
from skerry_common.genome.genomes import single

CORTEX = "-mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard -Os -ffreestanding"
FIRMWARE = """#include "net.h"
skerry_state state;
void step(const float *inputs, float *outputs) { skerry_step(&state, inputs, outputs); }
"""
TIMER = """#include <stdio.h>
#include <time.h>
void step(const float *, float *);
int main(void) {
    static float inputs[1000], outputs[1000];
    long count = 0;
    for (; clock() < CLOCKS_PER_SEC / 4; count += 1000)
        for (int k = 0; k < 1000; k++) inputs[0] = k / 1e3f, step(inputs, outputs);
    printf("%f", 1e6 * clock() / CLOCKS_PER_SEC / count);
}
"""


def layered(shape: tuple[int, ...], density: float) -> skerry.Network:
    rng, full = np.random.default_rng(0), dense(shape, Function.TANH, Function.TANH)
    links = full.links[rng.random(len(full.links)) < density]
    links["weight"] = rng.normal(0, 0.3, len(links))
    genome = single(shape[0], shape[-1], full.neurons, links)
    return skerry.Network(genome, interface_for(shape[0], shape[-1]))


def measure(name: str, network: skerry.Network, folder: Path) -> None:
    def run(command: str) -> str:
        return subprocess.check_output(command, shell=True, cwd=folder, text=True)

    for file in "net.h", "net.onnx":
        skerry.export(network, folder / file)
    (folder / "net.c").write_text(FIRMWARE)
    (folder / "timer.c").write_text(TIMER)
    sizes = run(f"arm-none-eabi-gcc {CORTEX} -c net.c && arm-none-eabi-size net.o")
    flash, _, ram = map(int, sizes.split()[6:9])
    ours = float(run("cc -O2 -march=native net.c timer.c -o timer && ./timer"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "net.onnx", options)
    feed = {each.name: np.ones((1, each.shape[1]), np.float32) for each in session.get_inputs()}
    theirs = min(timeit.repeat(lambda: session.run(None, feed), number=1000, repeat=9)) * 1e3
    print(f"| {name} | {network.links:,} | {flash:,} | {ram:,} | {ours:.2f} | {theirs:.1f} |")


def main() -> None:
    print("| Network | Links | Flash, bytes | RAM, bytes | C, µs | onnxruntime, µs |")
    with tempfile.TemporaryDirectory() as folder:
        measure("The ant", skerry.evolve("tracker", seed=1, workers=0).network, Path(folder))
        for shape, density in ((8, 8, 1), 1), ((16, 96, 64, 26), 0.2), ((64, 128, 64, 10), 1):
            name = "-".join(map(str, shape)) + ", sparse" * (density < 1)
            measure(name, layered(shape, density), Path(folder))


if __name__ == "__main__":
    main()
