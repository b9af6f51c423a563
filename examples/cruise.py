"""Hold a car at 25 m/s over hills. Run: skerry run examples/cruise.py --time 10"""

import skerry


@skerry.task(inputs={"speed": (20, 30)}, outputs={"pedal": (0, 1)}, minimize=True)
def speed_error(net, rng):
    speed, slope, error = 25.0, 0.0, 0.0
    for _ in range(200):
        [pedal] = net.step([speed])
        slope = 0.95 * slope + rng.normal(0, 0.01)
        speed += 0.5 * (3 * pedal - 0.002 * speed**2 - 9.8 * slope)
        error += abs(speed - 25) / 200
    return error
