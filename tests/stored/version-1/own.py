import skerry


@skerry.task(inputs=1, outputs=1, minimize=True, memory=False)
def bowl(net):
    return sum((net.step([x])[0] - x * x) ** 2 for x in (-1, -0.5, 0, 0.5, 1))


def reset(state):
    state.x = 1.0
    return (state.x,)


def step(state, action):
    state.x += 0.1 * action[0]
    return (state.x,), -abs(state.x), False


drift = skerry.simulation(reset, step, state={"x": float}, inputs=1, outputs=1, steps=20)
