"""Learning from the reward of each step, for any genome, in environments and simulations."""
